"""Which images are near copies of each other, judged against what is usual among them."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from viswords.data.signatures import strengths_in
from viswords.runtime.workers import SERIAL, Threads, slices
from viswords.validation.near_copies_likeness import likenesses
from viswords.validation.near_copies_search import Shortlister

# A distance is 1 less the likeness. Unrelated neighbours are about 0.6 apart.
_NEAR = 0.28
_CLOSE = 0.1
_SHARE_OF_USUAL = 0.5
_GAP = 0.45
_NOISE = 0.01
_MOST_CLOSE_COPIES = 8
_WORTH_FITTING = 0.55


@dataclass(frozen=True, eq=False)
class NearCopies:
    """Two ways to number the images, so that copies get one number.

    Attributes:
        numbers: for all the near copies.
        close_numbers: only for those that are almost equal, and stand out from all other images.
        alike: whether an image looks like too many others for them to be its copies.
    """

    numbers: np.ndarray
    close_numbers: np.ndarray
    alike: np.ndarray


@dataclass(frozen=True, eq=False)
class _Matches:
    """For some queries, the likest references in order, and what each one is to its query."""

    queries: np.ndarray
    references: np.ndarray
    is_near: np.ndarray
    is_close: np.ndarray
    in_crowd: np.ndarray

    def pairs(self, chosen: np.ndarray) -> np.ndarray:
        return np.array([self.queries[np.nonzero(chosen)[0]], self.references[chosen]])


def near_copy_numbers(signatures: np.ndarray, threads: Threads = SERIAL) -> np.ndarray:
    """Images get one number if they are near copies, or a short chain of those links them."""
    return find_near_copies(signatures, threads).numbers


def find_near_copies(signatures: np.ndarray, threads: Threads = SERIAL) -> NearCopies:
    n_images, most = len(signatures), most_copies(len(signatures))
    near, close = [np.empty((2, 0), np.intp)], [np.empty((2, 0), np.intp)]
    alike = np.zeros(n_images, bool)
    for found in _matches(signatures, signatures, threads):
        near.append(found.pairs(found.is_near))
        close.append(found.pairs(found.is_close))
        alike[found.queries] = found.in_crowd
    near_pairs, close_pairs = np.hstack(near), np.hstack(close)

    close_pairs = close_pairs[:, ~_in_long_chain(close_pairs, n_images, most)[close_pairs[0]]]
    near_pairs = near_pairs[:, ~alike[near_pairs].any(axis=0)]
    alike |= _in_long_chain(np.hstack([near_pairs, close_pairs]), n_images, most)
    pairs = np.hstack([near_pairs[:, ~alike[near_pairs[0]]], close_pairs])
    return NearCopies(_components(pairs, n_images), _components(close_pairs, n_images), alike)


def originals_of(
    queries: np.ndarray, references: np.ndarray, threads: Threads = SERIAL
) -> np.ndarray:
    """For each query, the position of a reference that it is a near copy of, or -1."""
    originals = np.full(len(queries), -1, np.intp)
    for found in _matches(queries, references, threads):
        is_copy = found.is_near[:, 0] | found.is_close[:, 0]
        originals[found.queries[is_copy]] = found.references[is_copy, 0]
    return originals


def most_copies(n_images: int) -> int:
    """More images than this that look alike are a kind of picture, and not copies of one."""
    return min(max(n_images // 8, 8), 40)


def _matches(queries: np.ndarray, references: np.ndarray, threads: Threads) -> Iterator[_Matches]:
    asked, known = np.flatnonzero(queries.any(axis=1)), np.flatnonzero(references.any(axis=1))
    if not len(asked) or not len(known):
        return
    strengths, is_own_set = strengths_in(references[known]), queries is references
    shortlister = Shortlister(strengths)
    count = most_copies(len(references)) + 1

    def match(block: slice) -> _Matches:
        own = strengths_in(queries[asked[block]])
        found, cosines = shortlister.likest(own, count)
        if is_own_set:
            is_other = found != np.arange(block.start, block.stop)[:, None]
            is_other[is_other.all(axis=1), -1] = False
            found, cosines = (each[is_other].reshape(len(own), -1) for each in (found, cosines))
        hopeful = cosines[:, 0] > _WORTH_FITTING
        own, found = own[hopeful], found[hopeful]
        distances = np.ones(found.shape, np.float32)
        for few in slices(len(own), 64):
            distances[few] -= likenesses(own[few], strengths[found[few]]) * (found[few] >= 0)
        order = np.argsort(distances, axis=1, kind="stable")
        found, distances = (np.take_along_axis(each, order, 1) for each in (found, distances))
        return _Matches(asked[block][hopeful], known[found], *_verdicts(distances))

    yield from threads.map(match, slices(len(asked), max(len(known) // 64, 256)))


def _verdicts(distances: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """From each query's sorted distances: the near copies, the close ones, and the crowds.

    The last distance shows what is usual, because no picture has that many copies. In a crowd even
    that one is near. A copy there must be close, with a wide gap between it and the crowd.
    """
    usual = distances[:, -1:]
    in_crowd = usual[:, 0] < _NEAR
    is_near = (distances < np.minimum(_NEAR, _SHARE_OF_USUAL * usual)) & ~in_crowd[:, None]

    first = distances[:, : _MOST_CLOSE_COPIES + 1]
    before_gap = np.zeros(distances.shape, bool)
    before_gap[:, : first.shape[1] - 1] = (first[:, :-1] < _CLOSE) & (
        first[:, :-1] + _NOISE < _GAP * (first[:, 1:] + _NOISE)
    )
    is_close = np.logical_or.accumulate(before_gap[:, ::-1], axis=1)[:, ::-1]
    return is_near, is_close, in_crowd


def _in_long_chain(pairs: np.ndarray, n_images: int, most: int) -> np.ndarray:
    numbers = _components(pairs, n_images)
    return np.asarray(np.bincount(numbers)[numbers] > most)


def _components(pairs: np.ndarray, n_images: int) -> np.ndarray:
    """Numbers in order of first appearance. Each round hangs every tree on a lower neighbour."""
    leaders = np.arange(n_images)
    while (pairs := leaders[pairs][:, leaders[pairs[0]] != leaders[pairs[1]]]).size:
        np.minimum.at(leaders, pairs.max(axis=0), pairs.min(axis=0))
        while (leaders[leaders] != leaders).any():
            leaders = leaders[leaders]
    return np.unique(leaders, return_inverse=True)[1]

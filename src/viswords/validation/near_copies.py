"""Which images are near copies of each other, judged against what is usual among them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from viswords.data.signatures import strengths_in
from viswords.runtime.workers import SERIAL, Threads, slices
from viswords.validation.near_copies_likeness import likenesses, rough_likenesses
from viswords.validation.near_copies_search import Shortlister

# A distance is 1 less the likeness. Unrelated neighbours are about 0.6 apart.
_NEAR = 0.28
_BELOW_USUAL = 0.3
# Each is a distance, and the share that it may be of the next image's distance.
_LONE = 0.36, 0.6
_CLOSE = 0.07, 0.42
_MOST_BEFORE_GAP = 8
# A few bits differ by rounding alone.
_NOISE = 0.01
# Most images are ruled out early: by the cosine of their long waves, and then by a rough likeness.
_WORTH_A_LOOK = 0.5
_N_LOOKS = 12
_WORTH_FITTING = 0.67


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
    for found in _matches(signatures, n_images, threads):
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
    """For each query, the position of a reference that it is a near copy of, or -1.

    They are judged as one set, as they would have been by a split that parted them.
    """
    originals = np.full(len(queries), -1, np.intp)
    if not len(references):
        return originals
    for found in _matches(np.concatenate([queries, references]), len(queries), threads):
        is_original = (found.is_near | found.is_close) & (found.references >= len(queries))
        asked, positions = found.pairs(is_original)[:, ::-1]  # The likest is written last.
        originals[asked] = positions - len(queries)
    return originals


def most_copies(n_images: int) -> int:
    """More images than this that look alike are a kind of picture, and not copies of one."""
    return min(max(n_images // 8, 8), 40)


def _matches(signatures: np.ndarray, n_queries: int, threads: Threads) -> Iterator[_Matches]:
    """The first `n_queries` are each set against all the others."""
    known = np.flatnonzero(signatures.any(axis=1))
    asked = known[known < n_queries]
    if not len(asked):
        return
    strengths = strengths_in(signatures[known])
    shortlister = Shortlister(strengths)
    count = most_copies(len(signatures)) + 1

    def match(block: slice) -> _Matches:
        own = strengths[block]
        found, cosines = shortlister.likest(own, count)
        is_other = found != np.arange(block.start, block.stop)[:, None]
        is_other[is_other.all(axis=1), -1] = False
        found, cosines = (each[is_other].reshape(len(own), -1) for each in (found, cosines))
        hopeful = np.flatnonzero(cosines[:, 0] > _WORTH_A_LOOK)
        rough = _in_batches(rough_likenesses, own[hopeful], strengths, found[hopeful, :_N_LOOKS])
        hopeful = hopeful[rough.max(axis=1) > _WORTH_FITTING]
        own, found = own[hopeful], found[hopeful]
        distances = 1 - _in_batches(likenesses, own, strengths, found)
        order = np.argsort(distances, axis=1, kind="stable")
        found, distances = (np.take_along_axis(each, order, 1) for each in (found, distances))
        return _Matches(asked[block][hopeful], known[found], *_verdicts(distances))

    yield from threads.map(match, slices(len(asked), max(len(known) // 64, 256)))


def _in_batches(
    likeness: Callable[[np.ndarray, np.ndarray], np.ndarray],
    queries: np.ndarray,
    references: np.ndarray,
    found: np.ndarray,
) -> np.ndarray:
    """A batch's warped signatures fit in the processor's cache. Padding is like nothing."""
    result = np.zeros(found.shape, np.float32)
    for few in slices(len(queries), 32):
        result[few] = likeness(queries[few], references[found[few]]) * (found[few] >= 0)
    return result


def _verdicts(distances: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """From each query's sorted distances: the near copies, the close ones, and the crowds.

    The last distance shows what is usual, because no picture has that many copies. In a crowd even
    that one is small. A copy there must be close, with a wide gap between it and the crowd.
    """
    is_near = (distances < _NEAR) | _before_gap(distances, *_LONE)
    stands_out = distances < distances[:, -1:] - _BELOW_USUAL
    # One picture's copies are few, and far from the rest. A crowd thins out slowly.
    in_crowd = (is_near & ~stands_out).sum(axis=1) > (is_near & stands_out).sum(axis=1)
    return is_near & stands_out & ~in_crowd[:, None], _before_gap(distances, *_CLOSE), in_crowd


def _before_gap(distances: np.ndarray, limit: float, share: float) -> np.ndarray:
    """The first few, up to one that is below the limit and below that share of the next."""
    first = distances[:, : _MOST_BEFORE_GAP + 1]
    is_last = np.zeros(distances.shape, bool)
    is_last[:, : first.shape[1] - 1] = (first[:, :-1] < limit) & (
        first[:, :-1] + _NOISE < share * (first[:, 1:] + _NOISE)
    )
    return np.logical_or.accumulate(is_last[:, ::-1], axis=1)[:, ::-1]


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

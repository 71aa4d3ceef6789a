"""k-means, on uint8 or float32 descriptors.

A round proposes a word for every point, in parallel, and then acts on the proposals in order.
By default a proposal is the nearest *other* word on the point's shortlist, and Hartigan's rule
accepts it or not. Lloyd's rounds stall when clusters are small, because each point holds its own
mean near; Hartigan's rule discounts that, which more than repays what the shortlists miss.
"""

from dataclasses import dataclass

import numpy as np

from viswords.runtime.workers import SERIAL, Threads
from viswords.vocabulary import kmeans_kernels as kernels
from viswords.vocabulary import shortlists
from viswords.vocabulary.search import Words, nearest, sort_by_cell, task_slices
from viswords.vocabulary.seeds import choose_seeds

_POINTS_PER_CELL = 256
_CELL_ROUNDS = 6
_SETTLED = 0.005
"""Rounds end once a smaller share of the points than this moves."""


@dataclass(frozen=True, eq=False)
class Clustering:
    """The centroids and each point's word; for many words, also the coarse cells' centres."""

    centroids: np.ndarray
    words: np.ndarray
    n_rounds: int
    cells: np.ndarray | None = None


def kmeans(
    points: np.ndarray,
    n_words: int,
    rng: np.random.Generator,
    max_iter: int = 10,
    lloyd: bool = False,
    threads: Threads = SERIAL,
) -> Clustering:
    """Cluster C-contiguous points. `lloyd` gives the textbook: a random start and exact rounds."""
    seeds = choose_seeds(points, n_words, rng, at_random=lloyd)
    if lloyd:
        return _lloyd(points, seeds, max_iter, threads)
    if n_words < shortlists.FEWEST_WORDS:
        return _hartigan(_EveryWord(points, threads), seeds, max_iter)
    cells = coarse_cells(points, n_words, rng, threads)
    order, bounds = sort_by_cell(nearest(points, cells, threads), len(cells))
    found = _hartigan(_Shortlisted(points[order], threads, cells, bounds), seeds, max_iter)
    words = np.empty_like(found.words)
    words[order] = found.words
    return Clustering(found.centroids, words, found.n_rounds, cells)


def coarse_cells(
    points: np.ndarray, n_words: int, rng: np.random.Generator, threads: Threads
) -> np.ndarray:
    n_cells = shortlists.count_cells(n_words)
    seeds = choose_seeds(points, n_cells, rng, at_random=True)
    some = rng.choice(len(points), min(len(points), n_cells * _POINTS_PER_CELL), replace=False)
    return _lloyd(np.concatenate([seeds, points[some]]), seeds, _CELL_ROUNDS, threads).centroids


@dataclass(frozen=True, eq=False)
class _EveryWord:
    points: np.ndarray
    threads: Threads

    def propose(self, centroids: np.ndarray, barred: np.ndarray) -> np.ndarray:
        words = Words(centroids)
        packed = words.pack_all()

        def search(part: slice) -> np.ndarray:
            return packed.search_all(words.rows(self.points[part]), barred[part])

        parts = task_slices(len(self.points), centroids.size)
        return np.concatenate(list(self.threads.map(search, parts)))


@dataclass(frozen=True, eq=False)
class _Shortlisted:
    """The points are sorted by cell, and cell k's are those between ``bounds[k:k + 2]``."""

    points: np.ndarray
    threads: Threads
    cells: np.ndarray
    bounds: np.ndarray

    def propose(self, centroids: np.ndarray, barred: np.ndarray) -> np.ndarray:
        words, lister = (
            Words(centroids),
            shortlists.Shortlister(centroids, self.cells, self.threads),
        )

        def search(part: slice) -> np.ndarray:
            bounds = self.bounds[part.start : part.stop + 1]
            inside = slice(bounds[0], bounds[-1])
            rows, bounds = words.rows(self.points[inside]), bounds - bounds[0]
            order = np.arange(len(rows), dtype=np.int32)
            packed = words.pack(lister.lists(part))
            return packed.search(rows, order, bounds[:-1], bounds[1:], barred[inside])

        return np.concatenate(list(self.threads.map(search, lister.parts)))


def _hartigan(searcher: _EveryWord | _Shortlisted, seeds: np.ndarray, max_iter: int) -> Clustering:
    points = searcher.points
    words = searcher.propose(seeds, np.full(len(points), -1, np.int32))
    means, sizes = _means(points, words, seeds)
    n_rounds = 1
    while n_rounds < max_iter:
        n_rounds += 1
        proposed = searcher.propose(_like(points, means), words)
        if kernels.accept_moves(points, proposed, words, means, sizes) < _SETTLED * len(points):
            break
    means, _ = _means(points, words, means)  # Recomputing drops the moves' rounding.
    return Clustering(_like(points, means), words, n_rounds)


def _lloyd(
    points: np.ndarray, centroids: np.ndarray, max_iter: int, threads: Threads
) -> Clustering:
    closest, before = nearest(points, centroids, threads), np.full(len(points), -1, np.int32)
    n_rounds = 1
    while True:
        words = closest.copy()  # Filling an empty cluster changes them.
        means = _like(points, _means(points, words, centroids)[0])
        if n_rounds == max_iter or np.mean(words != before) < _SETTLED:
            return Clustering(means, words, n_rounds)
        closest = nearest_again(points, means, closest, (means != centroids).any(axis=1), threads)
        centroids, before, n_rounds = means, words, n_rounds + 1


def nearest_again(
    points: np.ndarray,
    centroids: np.ndarray,
    words: np.ndarray,
    has_moved: np.ndarray,
    threads: Threads = SERIAL,
) -> np.ndarray:
    """As `nearest`, given the `words` that were nearest before some centroids moved.

    A point whose word has stayed can be lost only to one that has moved, and late rounds move few.
    """
    if not 0 < has_moved.mean() <= 0.5:
        return nearest(points, centroids, threads) if has_moved.any() else words
    words, stayed = words.copy(), ~has_moved[words]
    words[~stayed] = nearest(points[~stayed], centroids, threads)
    others, own = points[stayed], words[stayed]
    rivals = np.flatnonzero(has_moved).astype(np.int32)[
        nearest(others, centroids[has_moved], threads)
    ]
    lead = squared_errors(others, centroids, own) - squared_errors(others, centroids, rivals)
    words[stayed] = np.where((lead > 0) | ((lead == 0) & (rivals < own)), rivals, own)
    return words


def _means(
    points: np.ndarray, words: np.ndarray, centroids: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each cluster's mean and size, after changing `words` so that no cluster is empty."""
    sizes = np.bincount(words, minlength=len(centroids))
    if not sizes.all():
        _refill(points, words, centroids, sizes)
    sums = np.zeros(centroids.shape, np.float64)
    kernels.add_up(points, words, sums)
    sums /= sizes[:, None]
    return sums.astype(np.float32), sizes


def _refill(
    points: np.ndarray, words: np.ndarray, centroids: np.ndarray, sizes: np.ndarray
) -> None:
    """Give each empty cluster one of the points that fit worst, no two of them equal."""
    empty = list(np.flatnonzero(sizes == 0))
    taken: set[bytes] = set()
    for row in np.argsort(-squared_errors(points, centroids, words), kind="stable"):
        if sizes[words[row]] > 1 and (key := points[row].tobytes()) not in taken:
            taken.add(key)
            sizes[words[row]] -= 1
            words[row] = empty.pop()
            sizes[words[row]] = 1
            if not empty:
                return


def squared_errors(points: np.ndarray, centroids: np.ndarray, words: np.ndarray) -> np.ndarray:
    errors = np.empty(len(points), np.float32)
    kernels.squared_errors(points, centroids.astype(np.float32), words, errors)
    return errors


def _like(points: np.ndarray, means: np.ndarray) -> np.ndarray:
    """Centroids have their descriptors' type, so that bytes are searched as bytes."""
    return (
        np.rint(means).clip(0, 255).astype(np.uint8) if points.dtype == np.uint8 else means.copy()
    )

"""Shortlists: space is cut into coarse cells, and each cell lists the words worth searching."""

import math

import numpy as np

from viswords.runtime.workers import Threads, slices
from viswords.vocabulary.search import nearest

FEWEST_WORDS = 193
"""With fewer words than this, searching them all is as quick."""


def count_cells(n_words: int) -> int:
    return _whole_tiles(1.9 * math.sqrt(n_words))


def list_length(n_words: int) -> int:
    """Fitted so that unseen SIFT descriptors get under 1% more squared error."""
    return _whole_tiles(max(3.8 * math.sqrt(n_words), 0.62 * n_words**0.72))


def _whole_tiles(size: float) -> int:
    return 32 * max(1, round(size / 32))


class Shortlister:
    """A cell lists the words that are nearest to its border.

    That is the word's squared distance from the cell's centre, less that from its own nearest
    centre. By plain distance, the words at the rim of the data would be on no list at all.
    """

    def __init__(self, centroids: np.ndarray, cells: np.ndarray, threads: Threads) -> None:
        origin = cells.mean(axis=0, dtype=np.float32)
        self._words, self._cells = centroids - origin, cells - origin
        homes = self._cells[nearest(centroids, cells, threads)]
        self._offsets = np.einsum("ij,ij->i", 2 * self._words - homes, homes)
        self.parts = slices(len(cells), 32)

    def lists(self, part: slice) -> np.ndarray:
        """(cells, length) ascending word ids. Of equally near words, the first are listed."""
        length = list_length(len(self._words))
        margins = (-2 * self._cells[part]) @ self._words.T
        margins += self._offsets
        bars = np.partition(margins, length - 1, axis=1)[:, length - 1, None]
        listed = margins <= bars  # quicker than argpartition and a sort
        if np.count_nonzero(listed) > length * len(listed):
            for chosen, tied in zip(listed, margins == bars, strict=True):
                chosen[np.flatnonzero(tied)[::-1][: np.count_nonzero(chosen) - length]] = False
        return (np.flatnonzero(listed) % len(self._words)).reshape(-1, length).astype(np.int32)

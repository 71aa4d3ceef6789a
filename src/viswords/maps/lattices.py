"""Words that were found once for a block, and each window's counts of them.

Dense descriptors lie on a lattice. A window takes as many of the block's as a crop would have, from
the nearest place, and gives them the regions that they would have in the crop.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from viswords.encoders.base import Encoder
from viswords.encoders.grid import grid_of
from viswords.encoders.packed_counts import count_words
from viswords.features.base import Features
from viswords.runtime.jit import kernel


@dataclass(frozen=True, eq=False)
class Lattice:
    """The lattice is cut into equal pieces, and a piece may have several versions.

    Attributes:
        words: (versions, rows, columns) of a piece.
        versions: for each window's row and column, the version of each piece that it touches.
        tops, lefts: each window's first row and column of the whole lattice.
        regions: (rows, columns), the region of each of a window's descriptors.
    """

    words: np.ndarray
    versions: np.ndarray
    tops: np.ndarray
    lefts: np.ndarray
    regions: np.ndarray

    @classmethod
    def in_one_piece(
        cls, words: np.ndarray, tops: np.ndarray, lefts: np.ndarray, regions: np.ndarray
    ) -> Lattice:
        """`tops` and `lefts` need not be whole."""
        tops, lefts = map(nearest_firsts, (tops, lefts), words.shape, regions.shape, strict=False)
        versions = np.zeros((len(tops), len(lefts), 1, 1), np.int32)
        return cls(np.ascontiguousarray(words[None]), versions, tops, lefts, regions)


@dataclass(frozen=True, eq=False)
class WordCounter:
    """One channel's words in any window."""

    encoder: Encoder
    lattices: Sequence[Lattice]

    @cached_property
    def regions(self) -> np.ndarray:
        """The region of each of a window's `words`."""
        parts = [each.regions.ravel() for each in self.lattices]
        return np.concatenate([np.empty(0, np.int32), *parts])

    def words(self, places: np.ndarray) -> np.ndarray:
        """(windows, descriptors), for the windows at some (row, column) places."""
        words, done = np.empty((len(places), len(self.regions)), np.int32), 0
        for each in self.lattices:
            corners, shape = (each.tops, each.lefts), each.regions.shape
            _gather(each.words, each.versions, *corners, *shape, places, done, words)
            done += each.regions.size
        return words

    def __call__(self, row: int, column: int) -> np.ndarray:
        """The window's row, as the encoder would make it."""
        sums = self.encoder.start_grid()
        count_words(self.regions, self.words(np.array([[row, column]]))[0], sums)
        return self.encoder.finish(sums)


def nearest_firsts(places: np.ndarray, n_in_block: int, n_in_window: int) -> np.ndarray:
    return np.asarray(np.floor(places + 0.5).astype(np.intp).clip(0, n_in_block - n_in_window))


def regions_in_crop(encoder: Encoder, xy: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """For positions of the shape (rows, columns, 2)."""
    flat = np.ascontiguousarray(xy.reshape(-1, 2), np.float32)
    regions = grid_of(encoder.grid).regions_of(Features(flat, flat, None, size))
    return regions.reshape(xy.shape[:2])


@kernel
def _gather(
    words: np.ndarray,
    versions: np.ndarray,
    tops: np.ndarray,
    lefts: np.ndarray,
    n_rows: int,
    n_columns: int,
    places: np.ndarray,
    start: int,
    out: np.ndarray,
) -> None:
    _, height, width = words.shape
    for window in range(len(places)):
        row, column = places[window, 0], places[window, 1]
        down, line, first_column = 0, tops[row] % height, lefts[column] % width
        for y in range(n_rows):
            target = out[window, start + y * n_columns : start + (y + 1) * n_columns]
            x, across, first = 0, 0, first_column
            while x < n_columns:
                run = words[
                    versions[row, column, down, across], line, first : first + n_columns - x
                ]
                for at in range(len(run)):
                    target[np.uintp(x + at)] = run[at]
                x, across, first = x + len(run), across + 1, 0
            down, line = (down + 1, 0) if line + 1 == height else (down, line + 1)

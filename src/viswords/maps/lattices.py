"""Words that were found once for a block, and each window's counts of them.

Dense descriptors lie on a lattice. A window takes as many of the block's as a crop would have, from
the nearest place, and gives them the regions that they would have in the crop.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from viswords.encoders.base import Encoder
from viswords.encoders.grid import grid_of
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
    ) -> "Lattice":
        """`tops` and `lefts` need not be whole."""
        firsts = map(nearest_firsts, (tops, lefts), words.shape, regions.shape)
        versions = np.zeros((len(tops), len(lefts), 1, 1), np.int32)
        return cls(np.ascontiguousarray(words[None]), versions, *firsts, regions)


@dataclass(frozen=True, eq=False)
class WordCounter:
    """Makes one channel's row for any window."""

    encoder: Encoder
    lattices: Sequence[Lattice]

    def __call__(self, row: int, column: int) -> np.ndarray:
        sums = self.encoder.start_grid()
        for each in self.lattices:
            top, left = each.tops[row], each.lefts[column]
            _count(each.words, each.versions[row, column], top, left, each.regions, sums)
        return self.encoder.finish(sums)


def nearest_firsts(places: np.ndarray, n_in_block: int, n_in_window: int) -> np.ndarray:
    return np.asarray(np.floor(places + 0.5).astype(np.intp).clip(0, n_in_block - n_in_window))


def regions_in_crop(encoder: Encoder, xy: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """For positions of the shape (rows, columns, 2)."""
    flat = np.ascontiguousarray(xy.reshape(-1, 2), np.float32)
    regions = grid_of(encoder.grid).regions_of(Features(flat, flat, None, size))
    return regions.reshape(xy.shape[:2])


@kernel
def _count(
    words: np.ndarray,
    versions: np.ndarray,
    top: int,
    left: int,
    regions: np.ndarray,
    sums: np.ndarray,
) -> None:
    _, height, width = words.shape
    for y in range(len(regions)):
        down, line = divmod(top % height + y, height)
        its_regions, x, across, first = regions[y], 0, 0, left % width
        while x < len(its_regions):
            run = words[versions[down, across], line, first : first + len(its_regions) - x]
            for at in range(len(run)):
                sums[np.uintp(its_regions[np.uintp(x + at)]), np.uintp(run[at])] += 1
            x, across, first = x + len(run), across + 1, 0

"""Spatial cells.

The levels of a grid, laid over each other, cut the image into *tiles*: 16 for (1, 2, 4). Counts
are kept for tiles, and every cell is a sum of them.
"""

import functools
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from viswords.errors import InputError
from viswords.features.base import Features
from viswords.runtime.jit import kernel


@dataclass(frozen=True, eq=False)
class Grid:
    """`cells_of_tile` is (tiles, levels). Cells are numbered level by level, then row by row."""

    edges: np.ndarray
    cells_of_tile: np.ndarray
    level_of_cell: np.ndarray

    @property
    def n_tiles(self) -> int:
        return len(self.cells_of_tile)

    @property
    def n_cells(self) -> int:
        return len(self.level_of_cell)

    def tiles_of(self, features: Features) -> np.ndarray:
        tiles = np.zeros(len(features), np.int32)
        if self.n_tiles > 1 and len(features):
            corner, size = frame_of(features)
            assert features.xy is not None
            x_edges, y_edges = (corner[:, None] + size[:, None] * self.edges).astype(np.float32)
            _find_tiles(features.xy, x_edges, y_edges, tiles)
        return tiles


def points_of(features: Features) -> np.ndarray:
    """Each descriptor's place in its image, from -0.5 to 0.5 across and down."""
    corner, size = frame_of(features)
    return ((features.xy - corner) / size - 0.5).astype(np.float32)


def frame_of(features: Features) -> tuple[np.ndarray, np.ndarray]:
    """The corner and size of the image, or without a size those of the box around the positions."""
    if features.xy is None:
        raise InputError(
            "Spatial cells and `position` need positions. Give each image as "
            "(descriptors, xy, (width, height)), or use grid=(1,) and position=False."
        )
    if features.image_size is None:
        return features.xy.min(axis=0), np.ptp(features.xy, axis=0).clip(1e-9)
    return np.full(2, -0.5), np.array(features.image_size, float)  # a pixel's centre is whole


@functools.cache
def grid_of(sides: tuple[int, ...]) -> Grid:
    starts = sorted({Fraction(k, side) for side in sides for k in range(side)})
    first_cells = np.cumsum([0, *(side * side for side in sides)])
    cells = [
        [
            first + int(y * side) * side + int(x * side)
            for side, first in zip(sides, first_cells, strict=False)
        ]
        for y in starts
        for x in starts
    ]
    levels = np.repeat(np.arange(len(sides)), np.diff(first_cells))
    return Grid(np.array(starts[1:], float), np.array(cells, np.int32), levels)


@kernel
def _find_tiles(
    xy: np.ndarray, x_edges: np.ndarray, y_edges: np.ndarray, tiles: np.ndarray
) -> None:
    side = np.int32(len(x_edges) + 1)
    for k in range(len(x_edges)):
        x_edge, y_edge = x_edges[k], y_edges[k]
        for row in range(len(xy)):
            tiles[row] += np.int32(xy[row, 0] >= x_edge) + side * np.int32(xy[row, 1] >= y_edge)

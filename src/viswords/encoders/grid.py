"""Regions of an image, and the spatial cells that are made of them.

The levels of a grid, laid over each other, cut an image into *regions*: 16 for (1, 2, 4).
Encoders keep a sum for each region, and a cell, like any other window, is a sum of those.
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
    """Cells are numbered level by level, then row by row.

    Attributes:
        edges: where the regions meet, as shares of the image's side.
        cells_of_region: (regions, levels).
    """

    edges: np.ndarray
    cells_of_region: np.ndarray
    level_of_cell: np.ndarray

    @property
    def n_regions(self) -> int:
        return len(self.cells_of_region)

    @property
    def n_cells(self) -> int:
        return len(self.level_of_cell)

    def regions_of(self, features: Features) -> np.ndarray:
        if self.n_regions == 1 or not len(features):
            return np.zeros(len(features), np.int32)
        corner, size = _frame_of(features)
        assert features.xy is not None
        return regions_between(features.xy, *(corner[:, None] + size[:, None] * self.edges))

    def in_cells(self, sums: np.ndarray) -> np.ndarray:
        """Add up the regions' sums, which run along the first axis, for each cell."""
        if self.n_cells == self.n_regions and self.cells_of_region.shape[1] == 1:
            return sums.copy()
        cells = np.zeros((self.n_cells, *sums.shape[1:]), sums.dtype)
        for region, its_cells in zip(sums, self.cells_of_region, strict=True):
            for cell in its_cells:
                cells[cell] += region
        return cells

    def worth_in_regions(self, cells: np.ndarray, products: np.ndarray) -> np.ndarray:
        """What a unit of each region's sums adds to a score, if the cells' sums gave `products`."""
        products = products.reshape(cells.shape)
        per_unit = np.divide(products, cells, np.zeros(cells.shape), where=cells != 0)
        return np.asarray(per_unit[self.cells_of_region].sum(axis=1))


def regions_between(xy: np.ndarray, x_edges: np.ndarray, y_edges: np.ndarray) -> np.ndarray:
    """Each position's region, counted row by row, when the plane is cut at these edges."""
    regions = np.zeros(len(xy), np.int32)
    _find_regions(xy, x_edges.astype(np.float32), y_edges.astype(np.float32), regions)
    return regions


def places_of(features: Features) -> np.ndarray:
    """Each descriptor's place in its image, from -0.5 to 0.5 across and down."""
    corner, size = _frame_of(features)
    return np.asarray((features.xy - corner) / size - 0.5, np.float32)


def _frame_of(features: Features) -> tuple[np.ndarray, np.ndarray]:
    """The corner and size of the image, or without a size those of the box around the positions."""
    if features.xy is None:
        raise InputError(
            "Spatial cells and `position` need positions. Use grid=(1,) and position=False, or "
            "give them: as an extractor's xy, or each image as (descriptors, xy, (width, height))."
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
def _find_regions(
    xy: np.ndarray, x_edges: np.ndarray, y_edges: np.ndarray, regions: np.ndarray
) -> None:
    n_across = np.int32(len(x_edges) + 1)
    for x_edge in x_edges:
        for row in range(len(xy)):
            regions[row] += np.int32(xy[row, 0] >= x_edge)
    for y_edge in y_edges:
        for row in range(len(xy)):
            regions[row] += n_across * np.int32(xy[row, 1] >= y_edge)

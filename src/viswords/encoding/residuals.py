"""VLAD and Fisher vectors: how an image's descriptors differ from the words that they fall in."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from viswords.encoding import residual_kernels as kernels
from viswords.encoding.grid import grid_of, points_of
from viswords.encoding.mixture import ROWS_AT_ONCE, Mixture
from viswords.encoding.residual_kernels import Memberships
from viswords.errors import InputError, check_width
from viswords.features.base import Features
from viswords.features.pca import Projection
from viswords.runtime.stage import Stage
from viswords.runtime.workers import SERIAL, Threads, slices
from viswords.vocabulary.codebook import Codebook

MOST_VALUES = 1 << 23


@dataclass(frozen=True, eq=False)
class ResidualEncoder(Stage):
    """From an image's features to its vector, as float16.

    A codebook gives VLAD, and a mixture Fisher vectors. Each cell's sums get a signed square
    root if `power` is set, and then a length that gives every level of the grid equal weight.
    Flat patches, whose descriptor is zero, are left out.

    Attributes:
        position_scale: each descriptor gets its place in the image, from -0.5 to 0.5, times this.
    """

    projection: Projection | None
    position_scale: float
    vocabulary: Codebook | Mixture
    grid: tuple[int, ...]
    power: bool

    def __post_init__(self) -> None:
        self.require(self._means.dtype == np.float32, "bad centroids")
        if self.width > MOST_VALUES:
            raise InputError(
                f"A vector would have {self.width:,} values, past the limit of {MOST_VALUES:,}. "
                "Use fewer words, a smaller --pca or a coarser grid."
            )

    @property
    def n_words(self) -> int:
        return len(self._means)

    @property
    def width(self) -> int:
        return grid_of(self.grid).n_cells * self._gains.size * self._means.shape[1]

    def start(self) -> np.ndarray:
        shape = grid_of(self.grid).n_tiles, *self._gains.shape[:2], self._means.shape[1]
        return np.zeros(shape, np.float32)

    def add(self, sums: np.ndarray, features: Features, threads: Threads = SERIAL) -> None:
        for _, points, tiles, found in self._chunks(features, threads):
            kernels.add_residuals(points, tiles, found, self._means, self._precisions, sums)

    def finish(self, sums: np.ndarray) -> np.ndarray:
        return self._normalised(self._in_cells(sums)).astype(np.float16).ravel()

    def words(self, features: Features) -> np.ndarray:
        """Each descriptor's likeliest word, or -1 for a flat patch."""
        words = np.full(len(features), -1, np.int32)
        for chosen, _, _, (rows, components, weights) in self._chunks(features):
            likeliest_last = np.argsort(weights, kind="stable")
            words[chosen[rows[likeliest_last]]] = components[likeliest_last]
        return words

    def worth_of_sums(self, sums: np.ndarray, products: np.ndarray) -> np.ndarray:
        """What one unit of each of `sums` adds to a score that is the total of `products`."""
        cells = self._in_cells(sums)
        per_unit = np.divide(
            products.reshape(cells.shape), cells, np.zeros(cells.shape), where=cells != 0
        )
        return per_unit[grid_of(self.grid).cells_of_tile].sum(axis=1) * self._gains

    def shares(self, features: Features, worth: np.ndarray) -> np.ndarray:
        shares = np.zeros(len(features))
        for chosen, points, tiles, (rows, components, weights) in self._chunks(features):
            z = (points[rows] - self._means[components]) * self._precisions[components]
            terms = np.stack([z, z * z - 1][: worth.shape[2]], axis=1)
            each = weights * np.einsum("ijk,ijk->i", terms, worth[tiles[rows], components])
            shares[chosen] = np.bincount(rows, each, len(chosen))
        return shares

    def _chunks(
        self, features: Features, threads: Threads = SERIAL
    ) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray, Memberships]]:
        """Yield some descriptors' positions in `features`, points, tiles and memberships."""
        used = np.flatnonzero(features.descriptors.any(axis=1))
        tiles = grid_of(self.grid).tiles_of(features)
        places = points_of(features) if self.position_scale and len(used) else None
        for part in slices(len(used), ROWS_AT_ONCE):
            chosen = used[part]
            points = as_points(
                features.descriptors[chosen],
                self.projection,
                None if places is None else places[chosen] * np.float32(self.position_scale),
            )
            check_width(points.shape[1], self._means.shape[1])
            if isinstance(self.vocabulary, Mixture):
                found = self.vocabulary.memberships(points)
            else:
                rows = np.arange(len(points), dtype=np.int32)
                found = (
                    rows,
                    self.vocabulary.assign(points, threads=threads),
                    np.ones(len(rows), np.float32),
                )
            yield chosen, points, tiles[chosen], found

    def _in_cells(self, sums: np.ndarray) -> np.ndarray:
        grid = grid_of(self.grid)
        cells = np.zeros((grid.n_cells, *sums.shape[1:]), np.float32)
        for tile, its_cells in zip(sums, grid.cells_of_tile, strict=True):
            for cell in its_cells:
                cells[cell] += tile
        cells *= self._gains
        return cells

    def _normalised(self, cells: np.ndarray) -> np.ndarray:
        cells = cells.reshape(len(cells), -1)
        if self.power:
            cells = np.copysign(np.sqrt(np.abs(cells)), cells)
        level_sizes = np.square(self.grid, dtype=np.float32)[grid_of(self.grid).level_of_cell]
        lengths = np.sqrt(np.einsum("ij,ij->i", cells, cells) * level_sizes * len(self.grid))
        return cells / lengths.clip(1e-30)[:, None]

    @property
    def _means(self) -> np.ndarray:
        vocabulary = self.vocabulary
        return vocabulary.means if isinstance(vocabulary, Mixture) else vocabulary.centroids

    @functools.cached_property
    def _precisions(self) -> np.ndarray:
        vocabulary = self.vocabulary
        return (
            vocabulary.precisions if isinstance(vocabulary, Mixture) else np.ones_like(self._means)
        )

    @functools.cached_property
    def _gains(self) -> np.ndarray:
        """(words, orders, 1): the Fisher information's scaling of each order, and 1 for VLAD."""
        if isinstance(self.vocabulary, Mixture):
            return 1 / np.sqrt(self.vocabulary.priors[:, None, None] * np.array([[1], [2]], "f4"))
        return np.ones((self.n_words, 1, 1), np.float32)


def as_points(
    descriptors: np.ndarray, projection: Projection | None, places: np.ndarray | None
) -> np.ndarray:
    points = descriptors.astype(np.float32) if projection is None else projection.apply(descriptors)
    return points if places is None else np.hstack([points, places])

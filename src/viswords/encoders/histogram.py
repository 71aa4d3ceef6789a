"""The histogram encoding: count words in each region, then weight, scale and map the counts."""

import dataclasses
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np

from viswords.encoders import packed_counts
from viswords.encoders.base import Encoder, learn_words
from viswords.encoders.grid import grid_of
from viswords.encoders.packed_counts import MOST_SLOTS, count_matrix
from viswords.encoders.sampling import Sample
from viswords.errors import InputError
from viswords.features.base import Features
from viswords.features.pca import Projection
from viswords.runtime.context import Runtime
from viswords.runtime.stage import digest_of, is_array
from viswords.settings import CHOICES, EncoderSettings
from viswords.vocabulary.codebook import Codebook, for_clustering
from viswords.vocabulary.kmeans import squared_errors

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix

_CHI2_STEP = 2 * math.pi / 9.51
"""The distance between the kernel's sampled frequencies: VLFeat's for three values a count."""


@dataclass(frozen=True, eq=False)
class Histogram(Encoder):
    """A row holds the counts of every word. Topics, idf and the kernel map come in `fill`.

    Attributes:
        word_map: each word's column. Equal values merge words, and -1 drops one.
        idf: a weight for each column, or None.
    """

    projection: Projection | None
    codebook: Codebook
    word_map: np.ndarray
    idf: np.ndarray | None = None
    kernel_map: str = "sqrt"

    has_counts = True

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require(isinstance(self.projection, Projection | None), "bad projection")
        self.require(isinstance(self.codebook, Codebook), "bad codebook")
        _check_slots(self.n_words, self.grid)
        self.require(is_array(self.word_map, "int32", self.n_words), "bad word map")
        self.require(0 < self.n_columns <= self.n_words, "bad word map")
        self.require(self.idf is None or is_array(self.idf, "float32", self.n_columns), "bad idf")
        self.require(self.idf is None or self.idf.min() > 0, "bad idf")
        self.require(self.kernel_map in CHOICES["kernel_map"], "unknown kernel map")

    @classmethod
    def fit(cls, sample: Sample, settings: EncoderSettings, runtime: Runtime) -> Self:
        projection = Projection.fit(sample.descriptors, settings.pca) if settings.pca else None
        points = projection.apply(sample.descriptors) if projection else sample.descriptors
        codebook = learn_words(for_clustering(points), sample.bounds, settings, runtime)
        if not settings.exact:
            codebook = codebook.stepped()
        words = np.arange(len(codebook), dtype=np.int32)
        return cls(settings.grid, projection, codebook, words, None, settings.kernel_map)

    @classmethod
    def check_settings(cls, settings: EncoderSettings) -> None:
        _check_slots(settings.n_words, settings.grid)

    def with_codebook(self, codebook: Codebook) -> Self:
        words = np.arange(len(codebook), dtype=np.int32)
        return dataclasses.replace(self, codebook=codebook, word_map=words, idf=None)

    @property
    def counter(self) -> Self:
        return self

    @property
    def n_words(self) -> int:
        return len(self.codebook)

    @cached_property
    def n_columns(self) -> int:
        return int(self.word_map.max()) + 1

    @cached_property
    def n_counts(self) -> int:
        return grid_of(self.grid).n_cells * self.n_columns

    @property
    def width(self) -> int:
        return self.n_counts * (3 if self.kernel_map == "chi2" else 1)

    @property
    def level_of_values(self) -> np.ndarray:
        levels = np.repeat(grid_of(self.grid).level_of_cell.astype(np.int8), self.n_columns)
        return np.tile(levels, self.width // self.n_counts)

    @cached_property
    def row_digest(self) -> bytes:
        return digest_of(
            self.grid, self.projection and self.projection.digest, self.codebook.digest
        )

    def points(self, descriptors: np.ndarray) -> np.ndarray:
        """Descriptors as they are compared with the words."""
        return self.projection.apply(descriptors) if self.projection else descriptors

    def words(self, features: Features) -> np.ndarray:
        return self.codebook.assign(self.points(features.descriptors))

    def misfits(self, features: Features, words: np.ndarray) -> np.ndarray:
        points = np.ascontiguousarray(self.points(features.descriptors))
        return squared_errors(points, self.codebook.centroids, words)

    def start(self, n_regions: int) -> np.ndarray:
        return np.zeros((n_regions, self.n_words), np.uint32)

    def add(self, sums: np.ndarray, features: Features, regions: np.ndarray) -> None:
        packed_counts.count_words(regions, self.words(features), sums)

    def finish(self, sums: np.ndarray) -> np.ndarray:
        return packed_counts.pack_counts(sums)

    def accepts(self, row: np.ndarray) -> bool:
        if not is_array(row, "uint32", None):
            return False
        slots = row >> 8
        in_order = bool((slots[1:] >= slots[:-1]).all())
        return in_order and int(slots[-1]) < grid_of(self.grid).n_regions * self.n_words

    def word_counts(self, rows: Iterable[np.ndarray]) -> csr_matrix:
        """images x words, summed over the whole image."""
        one_cell = np.zeros((grid_of(self.grid).n_regions, 1), np.int32)
        return count_matrix(rows, np.arange(self.n_words, dtype=np.int32), one_cell)

    def region_counts(self, rows: Iterable[np.ndarray]) -> csr_matrix:
        """(images x regions) x words."""
        own_cells = np.arange(grid_of(self.grid).n_regions, dtype=np.int32)[:, None]
        counts = count_matrix(rows, np.arange(self.n_words, dtype=np.int32), own_cells)
        return counts.reshape(-1, self.n_words).tocsr()

    def cell_counts(self, rows: Iterable[np.ndarray]) -> csr_matrix:
        """images x (cells x columns)."""
        return count_matrix(rows, self.word_map, grid_of(self.grid).cells_of_region)

    def fill_counts(self, row: np.ndarray, vector: np.ndarray) -> np.ndarray:
        """Write the counts to the start of `vector`, and give that part as (cells, columns)."""
        counts = vector[: self.n_counts].reshape(-1, self.n_columns)
        counts.fill(0)
        packed_counts.add_to_cells(row, self.word_map, grid_of(self.grid).cells_of_region, counts)
        return counts

    def shares(
        self, views: Sequence[Features], words: np.ndarray, sums: np.ndarray, products: np.ndarray
    ) -> np.ndarray:
        grid = grid_of(self.grid)
        counts = self.fill_counts(self.finish(sums), np.empty(self.n_counts, np.float32))
        worth = grid.worth_in_regions(counts, products.reshape(-1, *counts.shape).sum(axis=0))
        regions = np.concatenate([grid.regions_of(features) for features in views])
        return np.asarray(worth[regions, self.word_map[words]])

    def fill(self, row: np.ndarray, vector: np.ndarray) -> None:
        shares = self.fill_counts(row, vector)
        if self.kernel_map == "cbrt":
            packed_counts.take_cube_roots(vector)
            if self.idf is not None:
                shares *= np.cbrt(self.idf)
            vector *= np.float32(1 / math.sqrt(max(float(vector @ vector), 1e-30)))
            return
        if self.idf is not None:
            shares *= self.idf
        # Every level holds each descriptor once, so this gives all levels equal weight.
        shares *= np.float32(1 / max(float(shares.sum()), 1e-30))
        self._map(vector)

    def sparse(self, rows: Sequence[np.ndarray]) -> csr_matrix:
        """What `fill` gives, as a CSR matrix, at a cost that falls with the number of counts."""
        from scipy.sparse import csr_matrix, hstack

        counts = self.cell_counts(rows)
        if self.idf is not None:
            counts.data *= self.idf[counts.indices % self.n_columns]
        if self.kernel_map == "cbrt":
            np.cbrt(counts.data, out=counts.data)
            lengths = np.sqrt(counts.power(2).sum(axis=1).A1)
            counts.data /= np.repeat(lengths, np.diff(counts.indptr))
            return counts
        totals = np.repeat(counts.sum(axis=1).A1, np.diff(counts.indptr))
        parts = np.empty((self.width // self.n_counts, counts.nnz), np.float32)
        np.divide(counts.data, totals, out=parts[0])
        self._map(parts.ravel())
        places = counts.indices, counts.indptr
        return hstack([csr_matrix((part, *places), counts.shape) for part in parts], "csr")

    def _map(self, values: np.ndarray) -> None:
        """Apply the kernel map, in place, to the shares with which `values` starts."""
        if self.kernel_map == "sqrt":
            np.sqrt(values, out=values)
        elif self.kernel_map == "chi2":
            _map_chi2(*values.reshape(3, -1))


def _check_slots(n_words: int, grid: tuple[int, ...]) -> None:
    if n_words * grid_of(grid).n_regions > MOST_SLOTS:
        raise InputError(
            f"{n_words:,} words in each of {grid_of(grid).n_regions} places is past the limit of "
            f"{MOST_SLOTS:,} counts an image. Use fewer words or a coarser grid."
        )


def _map_chi2(first: np.ndarray, cosines: np.ndarray, sines: np.ndarray) -> None:
    """Vedaldi and Zisserman's homogeneous kernel map of the shares in `first`, in place."""
    phases = np.log(np.maximum(first, np.float32(1e-30)))
    phases *= np.float32(_CHI2_STEP)
    lengths = np.sqrt(np.sqrt(first))  # the power is half of gamma, which is 0.5
    np.multiply(lengths, np.float32(math.sqrt(_CHI2_STEP)), out=first)
    lengths *= np.float32(math.sqrt(2 * _CHI2_STEP / math.cosh(math.pi * _CHI2_STEP)))
    np.multiply(np.cos(phases), lengths, out=cosines)
    np.multiply(np.sin(phases), lengths, out=sines)

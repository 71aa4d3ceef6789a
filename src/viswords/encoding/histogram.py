"""The histogram encoding: count words in each tile, then weight, normalise and map the counts."""

import functools
import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from viswords.encoding.grid import grid_of
from viswords.encoding.rows import MOST_SLOTS, add_to_cells, count_matrix, count_words, pack_counts
from viswords.errors import InputError
from viswords.features.base import Features
from viswords.features.pca import Projection
from viswords.runtime.stage import Stage, is_array
from viswords.runtime.workers import SERIAL, Threads
from viswords.settings import CHOICES
from viswords.vocabulary.codebook import Codebook

_CHI2_STEP = 2 * math.pi / 9.51
"""The distance between the kernel's sampled frequencies: VLFeat's for three values a count."""


@dataclass(frozen=True, eq=False)
class WordCounter(Stage):
    """From an image's features to its row of counts."""

    projection: Projection | None
    codebook: Codebook
    grid: tuple[int, ...]

    def __post_init__(self) -> None:
        check_slots(len(self.codebook), self.grid)

    @property
    def n_words(self) -> int:
        return len(self.codebook)

    def words(self, features: Features, threads: Threads = SERIAL) -> np.ndarray:
        descriptors = features.descriptors
        if self.projection is not None:
            descriptors = self.projection.apply(descriptors)
        return self.codebook.assign(descriptors, threads=threads)

    def start(self) -> np.ndarray:
        return np.zeros((grid_of(self.grid).n_tiles, self.n_words), np.uint32)

    def add(self, counts: np.ndarray, features: Features, threads: Threads = SERIAL) -> None:
        count_words(grid_of(self.grid).tiles_of(features), self.words(features, threads), counts)

    def finish(self, counts: np.ndarray) -> np.ndarray:
        return pack_counts(counts)

    def word_counts(self, rows: Iterable[np.ndarray]) -> Any:
        """A sparse images x words matrix, summed over the whole image."""
        one_cell = np.zeros((grid_of(self.grid).n_tiles, 1), np.int32)
        return count_matrix(rows, np.arange(len(self.codebook), dtype=np.int32), one_cell)


def check_slots(n_words: int, grid: tuple[int, ...]) -> None:
    if n_words * grid_of(grid).n_tiles > MOST_SLOTS:
        raise InputError(
            f"{n_words:,} words in each of {grid_of(grid).n_tiles} places is past the limit of "
            f"{MOST_SLOTS:,} counts an image. Use fewer words or a coarser grid."
        )


@dataclass(frozen=True, eq=False)
class HistogramMap(Stage):
    """From a row of counts to the vector that the classifier sees.

    Attributes:
        word_map: each word's column. Equal values merge words, and -1 drops one.
        idf: a weight for each column, or None.
    """

    word_map: np.ndarray
    grid: tuple[int, ...]
    idf: np.ndarray | None
    kernel_map: str

    def __post_init__(self) -> None:
        self.require(is_array(self.word_map, "int32", None), "bad word map")
        self.require(0 < self.n_columns <= len(self.word_map), "bad word map")
        self.require(self.idf is None or is_array(self.idf, "float32", self.n_columns), "bad idf")
        self.require(self.kernel_map in CHOICES["kernel_map"], "unknown kernel map")

    @functools.cached_property
    def n_columns(self) -> int:
        return int(self.word_map.max()) + 1

    @property
    def n_counts(self) -> int:
        return grid_of(self.grid).n_cells * self.n_columns

    @property
    def width(self) -> int:
        return self.n_counts * (3 if self.kernel_map == "chi2" else 1)

    def reads(self, encoder: Any) -> bool:
        return isinstance(encoder, WordCounter) and (encoder.n_words, encoder.grid) == (
            len(self.word_map),
            self.grid,
        )

    def counts(self, rows: Iterable[np.ndarray]) -> Any:
        """A sparse images x (cells x columns) matrix."""
        return count_matrix(rows, self.word_map, grid_of(self.grid).cells_of_tile)

    def fill_counts(self, row: np.ndarray, vector: np.ndarray) -> np.ndarray:
        """Write the counts to the start of `vector`, and give that part as (cells, columns)."""
        counts = vector[: self.n_counts].reshape(-1, self.n_columns)
        counts.fill(0)
        add_to_cells(row, self.word_map, grid_of(self.grid).cells_of_tile, counts)
        return counts

    def fill(self, row: np.ndarray, vector: np.ndarray) -> None:
        shares = self.fill_counts(row, vector)
        if self.idf is not None:
            shares *= self.idf
        # Every level holds each descriptor once, so this gives all levels equal weight.
        shares *= np.float32(1 / max(float(shares.sum()), 1e-30))
        self._map(vector)

    def sparse(self, rows: Iterable[np.ndarray]) -> Any:
        """What `fill` gives, as a CSR matrix, at a cost that falls with the number of counts."""
        from scipy.sparse import csr_matrix, hstack

        counts = self.counts(rows)
        if self.idf is not None:
            counts.data *= self.idf[counts.indices % self.n_columns]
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


def _map_chi2(first: np.ndarray, cosines: np.ndarray, sines: np.ndarray) -> None:
    """Vedaldi and Zisserman's homogeneous kernel map of the shares in `first`, in place."""
    phases = np.log(np.maximum(first, np.float32(1e-30)))
    phases *= np.float32(_CHI2_STEP)
    lengths = np.sqrt(np.sqrt(first))  # the power is half of gamma, which is 0.5
    np.multiply(lengths, np.float32(math.sqrt(_CHI2_STEP)), out=first)
    lengths *= np.float32(math.sqrt(2 * _CHI2_STEP / math.cosh(math.pi * _CHI2_STEP)))
    np.multiply(np.cos(phases), lengths, out=cosines)
    np.multiply(np.sin(phases), lengths, out=sines)

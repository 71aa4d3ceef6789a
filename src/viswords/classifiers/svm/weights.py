"""The weights of many SVMs, as the streaming solver reads and changes them a block at a time.

`blocks` makes the images' vectors, `products` gives a block's Gram matrix and margins, `add`
adds its vectors times their changes, and `first` gives some problems' weights.
"""

import functools
import operator
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from viswords.classifiers import sparse_vectors
from viswords.classifiers.svm.centred import Centred
from viswords.classifiers.svm.dual import LANES
from viswords.runtime import simd
from viswords.runtime.jit import summing_kernel
from viswords.runtime.simd import load, store
from viswords.runtime.workers import Threads, slices

MOST_DENSITY, _COST_OF_DENSE_BLOCK = 0.02, 110
"""BLAS is quicker above this density, but making its blocks costs as much as so many problems."""
_COLUMNS_PER_TASK = 8192


def weights_for(data: Centred, n_problems: int, threads: Threads) -> "DenseWeights | SparseWeights":
    density = data.vectors.density()
    if density > MOST_DENSITY * (1 + _COST_OF_DENSE_BLOCK / n_problems):
        return DenseWeights(data, n_problems, threads)
    return SparseWeights(data, n_problems, threads, sparse_vectors.fits(data.vectors, density))


class DenseWeights:
    rows_per_block = 96

    def __init__(self, data: Centred, n_problems: int, threads: Threads) -> None:
        self._data, self._threads = data, threads
        self._weights = np.zeros((n_problems, len(data.mean)), np.float32)

    def blocks(self, parts: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
        buffer = np.empty((self.rows_per_block, len(self._data.mean)), np.float32)
        return (self._data.block(rows, self._threads, buffer) for rows in parts)

    def products(self, block: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        def multiply(columns: slice) -> np.ndarray:
            part = block[:, columns]
            return np.hstack([part @ part.T, part @ self._weights[:, columns].T])

        parts = self._threads.map(multiply, slices(block.shape[1], _COLUMNS_PER_TASK))
        sums = functools.reduce(operator.iadd, parts)
        return sums[:, : len(block)], sums[:, len(block) :]

    def add(self, block: np.ndarray, changes: np.ndarray) -> None:
        add_products(self._weights, changes, block, self._threads)

    def first(self, count: int) -> np.ndarray:
        return self._weights[:count]


def add_products(
    weights: np.ndarray, coefficients: np.ndarray, block: np.ndarray, threads: Threads
) -> None:
    def add(columns: slice) -> None:
        weights[:, columns] += coefficients.T @ block[:, columns]

    threads.run(add, slices(block.shape[1], _COLUMNS_PER_TASK))


class SparseWeights:
    """Centring would fill in the zeros, so the weights are kept as ``sums - totals x mean``.

    A block is its uncentred vectors, their products with the mean, and their centred Gram matrix.
    """

    rows_per_block = 32

    def __init__(self, data: Centred, n_problems: int, threads: Threads, hold: bool) -> None:
        self._data, self._threads, self._square = data, threads, data.mean @ data.mean
        self._held = data.vectors.sparse(threads) if hold else None
        self._sums = simd.aligned((len(data.mean), n_problems), np.float32)
        self._sums.fill(0)
        self._totals, self._along_mean = np.zeros((2, n_problems))

    def blocks(self, parts: Iterable[np.ndarray]) -> Iterator[tuple[Any, ...]]:
        def make(rows: np.ndarray) -> tuple[Any, ...]:
            held, mean = self._held, self._data.mean
            vectors = self._data.vectors.take(rows).sparse() if held is None else held[rows]
            entries = vectors.indptr, vectors.indices, vectors.data
            gram, by_mean = np.empty((len(rows), len(rows)), np.float32), vectors @ mean
            _multiply_pairs(*entries, np.zeros_like(mean), gram)
            return entries, by_mean, gram - by_mean - by_mean[:, None] + self._square

        return self._threads.map(make, parts)

    def products(self, block: tuple[Any, ...]) -> tuple[np.ndarray, np.ndarray]:
        entries, by_mean, gram = block
        margins = np.zeros((len(gram), len(self._totals)), np.float32)
        _add_product(*entries, False, self._sums, margins)
        margins -= np.outer(by_mean, self._totals) + self._along_mean
        return gram, margins

    def add(self, block: tuple[Any, ...], changes: np.ndarray) -> None:
        entries, by_mean, _ = block
        _add_product(*entries, True, changes, self._sums)
        self._totals += changes.sum(axis=0)
        self._along_mean += (by_mean - self._square) @ changes

    def first(self, count: int) -> np.ndarray:
        totals = self._totals[:count].astype(np.float32)
        return np.asarray(self._sums[:, :count].T - np.outer(totals, self._data.mean))


@summing_kernel
def _multiply_pairs(
    bounds: np.ndarray, columns: np.ndarray, values: np.ndarray, zeros: np.ndarray, gram: np.ndarray
) -> None:
    for row in range(len(gram)):
        for at in range(bounds[row], bounds[row + 1]):
            zeros[columns[at]] = values[at]
        for other in range(row + 1):
            total = np.float32(0)
            for at in range(np.uintp(bounds[other]), np.uintp(bounds[other + 1])):
                total += values[at] * zeros[np.uintp(columns[at])]
            gram[row, other] = gram[other, row] = total
        for at in range(bounds[row], bounds[row + 1]):
            zeros[columns[at]] = 0


@summing_kernel
def _add_product(
    bounds: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    transposed: bool,
    dense: np.ndarray,
    out: np.ndarray,
) -> None:
    """Add to `out` the product of a sparse matrix, or of its transpose, with `dense`."""
    width = dense.shape[1]
    for row in range(len(bounds) - 1):
        for at in range(np.uintp(bounds[row]), np.uintp(bounds[row + 1])):
            column = np.intp(columns[at])
            source, target = (row, column) if transposed else (column, row)
            for first in range(0, width, LANES):
                term = load(dense, source * width + first, LANES) * values[at]
                store(out, target * width + first, load(out, target * width + first, LANES) + term)

"""The weights of many SVMs, which the streaming solver improves a block of images at a time."""

import functools
import operator
from abc import ABC, abstractmethod
from collections.abc import Iterator

import numpy as np

from viswords.classifiers import sparse_vectors
from viswords.classifiers.svm.centred import Centred
from viswords.classifiers.svm.dual import LANES, Problems, descend_sparse
from viswords.runtime import simd
from viswords.runtime.workers import Threads, slices

MOST_DENSITY, _COST_OF_DENSE_BLOCK = 0.02, 110
"""BLAS is quicker above this density, but making its blocks costs as much as so many problems."""
_COLUMNS_PER_TASK = 8192

_SparseBlock = tuple[slice, tuple[np.ndarray, ...], np.ndarray]


def weights_for(data: Centred, problems: Problems, threads: Threads) -> Weights:
    density = data.vectors.density()
    if density > MOST_DENSITY * (1 + _COST_OF_DENSE_BLOCK / problems.signs.shape[1]):
        return DenseWeights(data, problems, threads)
    return SparseWeights(data, problems, threads, sparse_vectors.fits(data.vectors, density))


class Weights(ABC):
    """`margins` holds each image's score in each problem, as it was when last visited."""

    rows_per_block: int

    def __init__(self, data: Centred, problems: Problems, threads: Threads) -> None:
        self._data, self._problems, self._threads = data, problems, threads
        self._coefficients, self.margins = np.zeros((2, *problems.signs.shape), np.float32)
        self._parts = slices(len(self.margins), self.rows_per_block)

    @abstractmethod
    def epoch(self, rng: np.random.Generator) -> Iterator[tuple[int, np.ndarray]]:
        """Visit every image. After each block, yield its size and its progress."""

    @abstractmethod
    def first(self, count: int) -> np.ndarray:
        """Some problems' weights, with the bias as a last column."""


class DenseWeights(Weights):
    rows_per_block = 96

    def __init__(self, data: Centred, problems: Problems, threads: Threads) -> None:
        super().__init__(data, problems, threads)
        self._weights = np.zeros((self.margins.shape[1], len(data.mean)), np.float32)
        self._biases = np.zeros(len(self._weights), np.float32)

    def epoch(self, rng: np.random.Generator) -> Iterator[tuple[int, np.ndarray]]:
        order, bias_square = rng.permutation(len(self.margins)), self._data.bias_square
        buffer = np.empty((self.rows_per_block, len(self._data.mean)), np.float32)
        for part in self._parts:
            block = self._data.block(rows := order[part], self._threads, buffer)
            gram, products = self._products(block)
            self.margins[rows] = margins = products + self._biases
            changes, progress = self._problems.solve_block(
                rows, gram + bias_square, margins, self._coefficients
            )
            add_products(self._weights, changes, block, self._threads)
            self._biases += bias_square * changes.sum(axis=0)
            yield len(rows), progress

    def first(self, count: int) -> np.ndarray:
        return np.column_stack([self._weights[:count], self._biases[:count]])

    def _products(self, block: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The block's Gram matrix, and its products with the weights."""

        def multiply(columns: slice) -> np.ndarray:
            part = block[:, columns]
            return np.hstack([part @ part.T, part @ self._weights[:, columns].T])

        parts = self._threads.map(multiply, slices(block.shape[1], _COLUMNS_PER_TASK))
        sums = functools.reduce(operator.iadd, parts)
        return sums[:, : len(block)], sums[:, len(block) :]


def add_products(
    weights: np.ndarray, coefficients: np.ndarray, block: np.ndarray, threads: Threads
) -> None:
    def add(columns: slice) -> None:
        weights[:, columns] += coefficients.T @ block[:, columns]

    threads.run(add, slices(block.shape[1], _COLUMNS_PER_TASK))


class SparseWeights(Weights):
    """Centring would fill in the zeros, so the weights are kept as ``sums - total x mean``.

    Each group of `LANES` problems is a task. Its `totals` are the sum of its coefficients, and its
    weights' product with the mean. A block's `centring` holds three numbers for each vector: how
    much of that sum its margin loses, and, once centred, its product with the mean and with itself.
    """

    rows_per_block = 256

    def __init__(self, data: Centred, problems: Problems, threads: Threads, hold: bool) -> None:
        super().__init__(data, problems, threads)
        n_groups = self.margins.shape[1] // LANES
        self._sums = simd.aligned((n_groups, len(data.mean), LANES), np.float32)
        self._sums.fill(0)
        self._totals = np.zeros((n_groups, 2, LANES), np.float32)
        self._held = list(threads.map(self._block, self._parts)) if hold else None

    def epoch(self, rng: np.random.Generator) -> Iterator[tuple[int, np.ndarray]]:
        order = rng.permutation(len(self._parts)).tolist()
        if self._held is None:
            blocks = self._threads.map(self._block, [self._parts[at] for at in order])
        else:
            blocks = map(self._held.__getitem__, order)
        for block in blocks:
            rows = rng.permutation(block[0].stop - block[0].start)
            descend = functools.partial(self._descend, block, rows)
            yield len(rows), np.sum(list(self._threads.map(descend, range(len(self._sums)))), 0)

    def first(self, count: int) -> np.ndarray:
        totals = self._totals[:, 0].ravel()[:count]
        weights = np.outer(-totals, np.append(self._data.mean, -self._data.bias_square))
        for sums, group in zip(self._sums, slices(count, LANES), strict=False):
            weights[group, :-1] += sums.T[: group.stop - group.start]
        return weights

    def _block(self, part: slice) -> _SparseBlock:
        vectors, mean = self._data.vectors.take(part).sparse(), self._data.mean
        by_mean = vectors @ mean
        losses, along_mean = by_mean - self._data.bias_square, by_mean - mean @ mean
        squares = vectors.power(2).sum(axis=1).A1 - losses - along_mean
        centring = np.array([losses, along_mean, squares], np.float32)
        return part, (vectors.indptr, vectors.indices, vectors.data), centring

    def _descend(self, block: _SparseBlock, rows: np.ndarray, group: int) -> tuple[float, float]:
        (part, vectors, centring), problems = block, self._problems
        return descend_sparse(
            rows, vectors, centring, problems.signs[part], problems.image_costs[part],
            problems.positive_costs, group * LANES, self._coefficients[part], self.margins[part],
            self._sums[group], self._totals[group],
        )  # fmt: skip

"""The SVM solver for up to several thousand images, whose inner products all fit in memory."""

from dataclasses import dataclass

import numpy as np

from viswords.classifiers.sparse_vectors import SparseVectors
from viswords.classifiers.svm.centred import Centred
from viswords.classifiers.svm.dual import LANES, Problems, Solution, relative_gap
from viswords.classifiers.svm.weights import add_products
from viswords.runtime.context import Runtime
from viswords.runtime.workers import Threads, slices

_PANEL_BYTES = 600 << 20
_ROWS_PER_TILE = 384
_ROWS_PER_BLOCK = 64
_CLASSES_PER_TASK = 32
_MOST_EPOCHS = 300


def solve(
    data: Centred,
    problems: Problems,
    n_wanted: int,
    tolerance: float,
    rng: np.random.Generator,
    runtime: Runtime,
) -> Solution:
    n_problems, threads = problems.signs.shape[1], runtime.threads
    sparse = SparseVectors.of(data.vectors, threads)
    vectors = _InPanels(data, threads) if sparse is None else _Sparse(data, sparse, threads)
    gram = vectors.gram()
    gram += data.bias_square

    def descend(job: tuple[slice, np.random.Generator]) -> tuple[np.ndarray, np.ndarray, float]:
        coefficients, gap = _descend(gram, problems.take(job[0]), tolerance, job[1])
        return coefficients, gram @ coefficients, gap

    shards = slices(n_problems, LANES * min(max(-(-n_problems // (2 * LANES)), 2), 5))
    solved = threads.map(descend, zip(shards, rng.spawn(len(shards)), strict=True))
    coefficients, margins, gaps = map(np.hstack, zip(*solved, strict=True))
    wanted = np.ascontiguousarray(coefficients[:, :n_wanted])
    biases = data.bias_square * wanted.sum(axis=0, dtype=float)
    return Solution(vectors.combine(wanted), biases, margins, float(gaps.max()))


@dataclass(frozen=True, eq=False)
class _Sparse:
    """Centring would fill in the zeros, so it is applied to the products instead."""

    data: Centred
    sparse: SparseVectors
    threads: Threads

    def gram(self) -> np.ndarray:
        vectors, mean = self.data.vectors, self.data.mean
        gram = np.empty((len(vectors), len(vectors)), np.float32)
        shifts = self.sparse.products(mean[None])[0] - mean @ mean / 2

        def fill(part: slice) -> None:
            gram[part] = self.sparse.products(vectors.block(part)) - shifts - shifts[part, None]

        self.threads.run(fill, slices(len(vectors), vectors.rows_within(1 << 22, 64)))
        return gram

    def combine(self, coefficients: np.ndarray) -> np.ndarray:
        weights = np.outer(-coefficients.sum(axis=0), self.data.mean)

        def add(part: slice) -> None:
            weights[part] += (self.sparse.by_column @ coefficients[:, part]).T

        self.threads.run(add, slices(len(weights), _CLASSES_PER_TASK))
        return weights


class _InPanels:
    """One panel of dense vectors is held at a time, and the later vectors stream past it."""

    def __init__(self, data: Centred, threads: Threads) -> None:
        self._data, self._threads, self._rows = data, threads, np.arange(len(data.vectors))
        n_images = len(self._rows)
        n_panels = -(-n_images // data.vectors.rows_within(_PANEL_BYTES, n_images))
        self._panel = np.empty((-(-n_images // n_panels), len(data.mean)), np.float32)
        self._parts = slices(n_images, len(self._panel))

    def gram(self) -> np.ndarray:
        data, threads, n_images = self._data, self._threads, len(self._rows)
        gram = np.empty((n_images, n_images), np.float32)
        tile = min(_ROWS_PER_TILE, -(-len(self._panel) // 2))
        passing = np.empty((tile if len(self._parts) > 1 else 0, len(data.mean)), np.float32)

        def multiply(job: tuple[int, np.ndarray, int, np.ndarray]) -> None:
            top, left, side, right = job
            rows, columns = slice(top, top + len(left)), slice(side, side + len(right))
            gram[rows, columns] = product = left @ right.T
            gram[columns, rows] = product.T

        for part in self._parts:
            held = data.block(self._rows[part], threads, self._panel)
            tiles = [(part.start + rows.start, held[rows]) for rows in slices(len(held), tile)]
            pairs = [(*tiles[i], *tiles[j]) for i in range(len(tiles)) for j in range(i)]
            threads.run(multiply, pairs + [(*each, *each) for each in tiles])
            for start in range(part.stop, n_images, tile):
                later = data.block(self._rows[start : start + tile], threads, passing)
                threads.run(multiply, [(*each, start, later) for each in tiles])
        return gram

    def combine(self, coefficients: np.ndarray) -> np.ndarray:
        """The sums of the vectors times each column. `gram` has left the last panel in memory."""
        weights = np.zeros((coefficients.shape[1], self._panel.shape[1]), np.float32)
        for part in reversed(self._parts):
            if part is not self._parts[-1]:
                self._data.block(self._rows[part], self._threads, self._panel)
            held = self._panel[: part.stop - part.start]
            add_products(weights, coefficients[part], held, self._threads)
        return weights


def _descend(
    gram: np.ndarray, problems: Problems, tolerance: float, rng: np.random.Generator
) -> tuple[np.ndarray, float]:
    coefficients = np.zeros(problems.signs.shape, np.float32)
    blocks = [(rows, gram[rows, rows].copy()) for rows in slices(len(gram), _ROWS_PER_BLOCK)]
    for _ in range(_MOST_EPOCHS):
        progress = np.zeros(2)
        for at in rng.permutation(len(blocks)):
            rows, inner = blocks[at]
            margins = gram[rows] @ coefficients
            progress += problems.solve_block(rows, inner, margins, coefficients)[1]
        if relative_gap(progress) <= tolerance:
            break
    return coefficients, relative_gap(progress)

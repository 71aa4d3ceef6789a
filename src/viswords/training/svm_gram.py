"""The SVM solver for up to several thousand images, whose inner products all fit in memory."""

import numpy as np

from viswords.runtime.workers import Threads, slices
from viswords.training.centred import Centred
from viswords.training.svm_dual import LANES, Problems

_PANEL_BYTES = 600 << 20
_ROWS_PER_TILE = 384
_ROWS_PER_BLOCK = 64
_COLUMNS_PER_TASK = 8192
_MOST_EPOCHS = 300


def solve(
    data: Centred,
    problems: Problems,
    n_wanted: int,
    tolerance: float,
    rng: np.random.Generator,
    threads: Threads,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Give the first `n_wanted` problems' weights and biases, and every problem's margins."""
    n_images, n_problems = problems.signs.shape
    everything = np.arange(n_images)
    panel = np.empty((data.vectors.rows_within(_PANEL_BYTES, n_images), len(data.mean)), np.float32)
    panels = slices(n_images, -(-n_images // -(-n_images // len(panel))))
    gram = _gram(data, panel, panels, threads)
    gram += data.bias_square

    def descend(job: tuple[slice, np.random.Generator]) -> np.ndarray:
        return _descend(gram, problems.take(job[0]), tolerance, job[1])

    shards = slices(n_problems, LANES * min(max(-(-n_problems // (2 * LANES)), 2), 5))
    jobs = zip(shards, rng.spawn(len(shards)), strict=True)
    solved = list(threads.map(descend, jobs))
    margins = np.hstack(list(threads.map(gram.__matmul__, solved)))
    wanted = np.hstack(solved)[:, :n_wanted]

    weights = np.zeros((n_wanted, len(data.mean)), np.float32)
    for part in reversed(panels):  # the last one is still in memory
        if part is not panels[-1]:
            data.block(everything[part], threads, panel)
        add_products(weights, wanted[part], panel[: part.stop - part.start], threads)
    return weights, data.bias_square * wanted.sum(axis=0, dtype=np.float64), margins


def add_products(
    weights: np.ndarray, coefficients: np.ndarray, block: np.ndarray, threads: Threads
) -> None:
    def add(columns: slice) -> None:
        weights[:, columns] += coefficients.T @ block[:, columns]

    threads.run(add, slices(block.shape[1], _COLUMNS_PER_TASK))


def _gram(data: Centred, panel: np.ndarray, panels: list[slice], threads: Threads) -> np.ndarray:
    """One panel of vectors is held at a time, and the later vectors stream past it."""
    n_images = len(data.vectors)
    everything = np.arange(n_images)
    gram = np.empty((n_images, n_images), np.float32)
    tile = min(_ROWS_PER_TILE, len(panel))
    passing = np.empty((tile if len(panels) > 1 else 0, panel.shape[1]), np.float32)

    def multiply(job: tuple[int, np.ndarray, int, np.ndarray]) -> None:
        top, left, side, right = job
        rows, columns = slice(top, top + len(left)), slice(side, side + len(right))
        gram[rows, columns] = product = left @ right.T
        gram[columns, rows] = product.T

    for part in panels:
        held = data.block(everything[part], threads, panel)
        tiles = [(part.start + rows.start, held[rows]) for rows in slices(len(held), tile)]
        pairs = [(*tiles[i], *tiles[j]) for i in range(len(tiles)) for j in range(i)]
        threads.run(multiply, pairs + [(*each, *each) for each in tiles])
        for start in range(part.stop, n_images, tile):
            later = data.block(everything[start : start + tile], threads, passing)
            threads.run(multiply, [(*each, start, later) for each in tiles])
    return gram


def _descend(
    gram: np.ndarray, problems: Problems, tolerance: float, rng: np.random.Generator
) -> np.ndarray:
    coefficients = np.zeros(problems.signs.shape, np.float32)
    blocks = [(rows, gram[rows, rows].copy()) for rows in slices(len(gram), _ROWS_PER_BLOCK)]
    for _ in range(_MOST_EPOCHS):
        progress = np.zeros(2)
        for at in rng.permutation(len(blocks)):
            rows, inner = blocks[at]
            margins = gram[rows] @ coefficients
            progress += problems.solve_block(rows, inner, margins, coefficients)[1]
        if progress[0] <= tolerance * progress[1]:
            break
    return coefficients

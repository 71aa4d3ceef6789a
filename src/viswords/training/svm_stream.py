"""The SVM solver for many images. It reads them again in each epoch, a block at a time."""

import functools
import operator

import numpy as np

from viswords.runtime.context import Runtime
from viswords.runtime.workers import slices
from viswords.training.centred import Centred
from viswords.training.svm_dual import Problems
from viswords.training.svm_gram import add_products

_ROWS_PER_BLOCK = 96
_COLUMNS_PER_TASK = 8192
_FEWEST_EPOCHS, _MOST_EPOCHS = 6, 60
_VALUES_TO_READ = 10**10


def solve(
    data: Centred,
    problems: Problems,
    n_wanted: int,
    tolerance: float,
    rng: np.random.Generator,
    runtime: Runtime,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Give the first `n_wanted` problems' weights and biases, and every problem's margins.

    Large jobs stop after a few epochs. The weights jitter from block to block until they
    converge, so the result is their mean over the last epoch.
    """
    (n_images, n_problems), width, threads = problems.signs.shape, len(data.mean), runtime.threads
    n_epochs = _VALUES_TO_READ // (n_images * max(width, 2000))
    n_epochs = min(max(n_epochs, _FEWEST_EPOCHS), _MOST_EPOCHS)
    coefficients, margins = np.zeros((2, n_images, n_problems), np.float32)
    weights, biases = np.zeros((n_problems, width), np.float32), np.zeros(n_problems, np.float32)
    buffer = np.empty((_ROWS_PER_BLOCK, width), np.float32)
    blocks = slices(n_images, _ROWS_PER_BLOCK)

    def products(block: np.ndarray, columns: slice) -> np.ndarray:
        part = block[:, columns]
        return np.hstack([part @ part.T, part @ weights[:, columns].T])

    def step(rows: np.ndarray) -> np.ndarray:
        block = data.block(rows, threads, buffer)
        parts = threads.map(functools.partial(products, block), slices(width, _COLUMNS_PER_TASK))
        sums = functools.reduce(operator.iadd, parts)
        margins[rows] = current = sums[:, len(rows) :] + biases
        gram = sums[:, : len(rows)] + data.bias_square
        changes, progress = problems.solve_block(rows, gram, current, coefficients)
        add_products(weights, changes, block, threads)
        biases[:] += data.bias_square * changes.sum(axis=0)
        return progress

    with runtime.progress("Training the classifier", n_epochs * n_images) as advance:
        for _ in range(n_epochs):
            order, progress = rng.permutation(n_images), np.zeros(2)
            snapshots = blocks[:: -max(len(blocks) // 16, 1)]
            weight_sums, bias_sums = np.zeros_like(weights[:n_wanted]), np.zeros(n_wanted)
            for part in blocks:
                progress += step(order[part])
                if part in snapshots:
                    weight_sums += weights[:n_wanted]
                    bias_sums += biases[:n_wanted]
                advance(part.stop - part.start)
            if progress[0] <= tolerance * progress[1]:
                break
    return weight_sums / len(snapshots), bias_sums / len(snapshots), margins

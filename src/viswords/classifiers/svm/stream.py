"""The SVM solver for many images. It reads them again in each epoch, a block at a time."""

from typing import Any

import numpy as np

from viswords.classifiers.svm.centred import Centred
from viswords.classifiers.svm.dual import Problems, Solution, relative_gap
from viswords.classifiers.svm.weights import weights_for
from viswords.runtime.context import Runtime
from viswords.runtime.workers import slices

_FEWEST_EPOCHS, _MOST_EPOCHS = 6, 60
_VALUES_TO_READ = 10**10


def solve(
    data: Centred,
    problems: Problems,
    n_wanted: int,
    tolerance: float,
    rng: np.random.Generator,
    runtime: Runtime,
) -> Solution:
    """Large jobs stop after a few epochs.

    The weights jitter from block to block until they converge, so the result is their mean over
    the last epoch.
    """
    (n_images, n_problems), width, threads = problems.signs.shape, len(data.mean), runtime.threads
    n_epochs = _VALUES_TO_READ // (n_images * max(width, 2000))
    n_epochs = min(max(n_epochs, _FEWEST_EPOCHS), _MOST_EPOCHS)
    coefficients, margins = np.zeros((2, n_images, n_problems), np.float32)
    weights, biases = weights_for(data, n_problems, threads), np.zeros(n_problems, np.float32)
    parts = slices(n_images, weights.rows_per_block)
    snapshots = range(len(parts))[:: -max(len(parts) // 16, 1)]

    def step(rows: np.ndarray, block: Any) -> np.ndarray:
        gram, products = weights.products(block)
        margins[rows] = now = products + biases
        changes, progress = problems.solve_block(rows, gram + data.bias_square, now, coefficients)
        weights.add(block, changes)
        biases[:] += data.bias_square * changes.sum(axis=0)
        return progress

    with runtime.progress("Training the classifier", n_epochs * n_images) as advance:
        for _ in range(n_epochs):
            order, progress = rng.permutation(n_images), np.zeros(2)
            weight_sums, bias_sums = np.zeros((n_wanted, width), np.float32), np.zeros(n_wanted)
            for at, block in enumerate(weights.blocks(order[part] for part in parts)):
                progress += step(rows := order[parts[at]], block)
                if at in snapshots:
                    weight_sums += weights.first(n_wanted)
                    bias_sums += biases[:n_wanted]
                advance(len(rows))
            if relative_gap(progress) <= tolerance:
                break
    count = len(snapshots)
    return Solution(weight_sums / count, bias_sums / count, margins, relative_gap(progress))

"""The SVM solver for many images. It reads them again in each epoch, a block at a time."""

import numpy as np

from viswords.classifiers.svm.centred import Centred
from viswords.classifiers.svm.dual import Problems, Solution, relative_gap
from viswords.classifiers.svm.weights import weights_for
from viswords.runtime.context import Runtime

_FEWEST_EPOCHS, _MOST_EPOCHS = 6, 60
_VALUES_TO_READ = 10**10
_SNAPSHOTS = 16


def solve(
    data: Centred,
    problems: Problems,
    n_wanted: int,
    tolerance: float,
    rng: np.random.Generator,
    runtime: Runtime,
) -> Solution:
    """Large jobs stop after a few epochs.

    The weights jitter from block to block until they converge, so the result is then their mean
    over the last epoch.
    """
    n_images, width = len(data.vectors), len(data.mean)
    n_epochs = _VALUES_TO_READ // (n_images * max(width, 2000))
    n_epochs = min(max(n_epochs, _FEWEST_EPOCHS), _MOST_EPOCHS)
    weights = weights_for(data, problems, runtime.threads)
    n_blocks = -(-n_images // weights.rows_per_block)
    snapshots = range(n_blocks)[:: -max(n_blocks // _SNAPSHOTS, 1)]
    sums = np.zeros((n_wanted, width + 1), np.float32)

    with runtime.progress("Training the classifier", n_epochs * n_images) as advance:
        for epochs_left in reversed(range(n_epochs)):
            progress = np.zeros(2)
            for at, (n_rows, its_progress) in enumerate(weights.epoch(rng)):
                progress += its_progress
                if not epochs_left and at in snapshots:
                    sums += weights.first(n_wanted)
                advance(n_rows)
            if relative_gap(progress) <= tolerance:
                break
    found = weights.first(n_wanted) if epochs_left else sums / len(snapshots)
    return Solution(found[:, :-1], found[:, -1], weights.margins, relative_gap(progress))

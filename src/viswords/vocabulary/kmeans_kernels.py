"""The sequential steps of k-means."""

import numpy as np

from viswords.runtime.jit import helper, summing_kernel


@helper
def _squared_distance(points: np.ndarray, row: int, means: np.ndarray, word: int) -> np.float32:
    result = np.float32(0)
    for at in range(points.shape[1]):
        difference = np.float32(points[row, at]) - means[word, at]
        result += difference * difference
    return result


@summing_kernel
def squared_errors(
    points: np.ndarray, means: np.ndarray, words: np.ndarray, errors: np.ndarray
) -> None:
    for row in range(len(points)):
        errors[row] = _squared_distance(points, row, means, np.uintp(words[row]))


@summing_kernel
def add_up(points: np.ndarray, words: np.ndarray, sums: np.ndarray) -> None:
    for row in range(len(points)):
        word = np.uintp(words[row])
        for at in range(points.shape[1]):
            sums[word, at] += points[row, at]


@summing_kernel
def accept_moves(
    points: np.ndarray,
    proposed: np.ndarray,
    words: np.ndarray,
    means: np.ndarray,
    sizes: np.ndarray,
) -> int:
    """Hartigan's rule: move a point if that lowers the total error once both means have moved.

    Leaving a cluster of n saves n / (n - 1) of the point's squared distance, and joining one
    costs n / (n + 1) of it. A cluster's last point stays, so none is ever emptied.
    """
    moved = 0
    for row in range(len(points)):
        old, new = np.uintp(words[row]), np.uintp(proposed[row])
        if old == new or sizes[old] == 1:
            continue
        saved = _squared_distance(points, row, means, old) * sizes[old] / (sizes[old] - 1)
        cost = _squared_distance(points, row, means, new) * sizes[new] / (sizes[new] + 1)
        if cost >= saved:
            continue
        sizes[old] -= 1
        sizes[new] += 1
        for word, rate in ((old, np.float32(-1 / sizes[old])), (new, np.float32(1 / sizes[new]))):
            mean = means[word]
            for at in range(points.shape[1]):
                mean[at] += rate * (np.float32(points[row, at]) - mean[at])
        words[row] = new
        moved += 1
    return moved

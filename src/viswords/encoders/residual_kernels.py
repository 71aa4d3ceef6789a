"""The sums behind VLAD, Fisher vectors and EM.

A *membership* is a descriptor, a component and a weight. A descriptor has few that matter.
"""

import numpy as np

from viswords.runtime.jit import kernel, summing_kernel

Memberships = tuple[np.ndarray, np.ndarray, np.ndarray]
MOST_PER_DESCRIPTOR = 8
_NEGLIGIBLE = 6.0


@kernel
def posteriors(logits: np.ndarray, peaks: np.ndarray, found: np.ndarray, out: Memberships) -> int:
    """Each row's softmax, over the entries within e^6 of its peak. Give how many there are.

    A row with too many takes a higher bar, so `out` needs `MOST_PER_DESCRIPTOR` for each row.
    `found` is room for one more index than a row has entries.
    """
    rows, components, weights = out
    end = 0
    for row in range(len(logits)):
        values, peak, reach = logits[row], peaks[row], np.float32(_NEGLIGIBLE)
        while True:
            count = 0
            for k in range(len(values)):
                found[np.uintp(count)] = k
                count += values[k] >= peak - reach
            if count <= MOST_PER_DESCRIPTOR or reach < 0.01:
                break
            reach *= np.float32(0.7)
        start, total = end, np.float32(0)
        for k in found[: min(count, MOST_PER_DESCRIPTOR)]:
            rows[end], components[end], weights[end] = row, k, np.exp(values[k] - peak)
            total += weights[end]
            end += 1
        for at in range(start, end):
            weights[at] /= total
    return end


@summing_kernel
def add_residuals(
    points: np.ndarray,
    regions: np.ndarray,
    memberships: Memberships,
    means: np.ndarray,
    precisions: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Add z = (point - mean) x precision, weighted, to `sums` (regions, components, orders, width).

    A second order gets z^2 - 1.
    """
    rows, components, weights = memberships
    for at in range(len(rows)):
        k, weight, point = components[at], weights[at], points[rows[at]]
        mean, precision, first = means[k], precisions[k], sums[regions[rows[at]], k, 0]
        for d in range(len(point)):
            first[d] += weight * (point[d] - mean[d]) * precision[d]
        if sums.shape[2] > 1:
            second = sums[regions[rows[at]], k, 1]
            for d in range(len(point)):
                z = (point[d] - mean[d]) * precision[d]
                second[d] += weight * (z * z - np.float32(1))

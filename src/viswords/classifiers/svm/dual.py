"""The dual of a linear SVM with squared hinge loss, for many yes-or-no problems at once.

The weights are a sum of the training vectors, each times a coefficient with its label's sign.
Coordinate descent (Hsieh et al. 2008) needs only margins and inner products, so a block of
images is solved from its small Gram matrix, and BLAS does the rest.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from viswords.runtime import simd
from viswords.runtime.jit import kernel
from viswords.runtime.simd import load, store

LANES = 16
_SWEEPS = 2


class Solution(NamedTuple):
    """The wanted problems' weights and biases, every problem's margins, and the duality gap."""

    weights: np.ndarray
    biases: np.ndarray
    margins: np.ndarray
    gap: float


def relative_gap(progress: np.ndarray) -> float:
    """The duality gap as a share of the objective, from an epoch's sums of both."""
    return float(progress[0] / max(progress[1], 1e-30))


@dataclass(frozen=True, eq=False)
class Problems:
    """Images x problems, a multiple of `LANES` wide.

    Attributes:
        signs: int8; 1 for a positive, -1 for a negative, 0 for an image that is left out.
        image_costs: (images,), and `positive_costs` (problems,): their product is the C of a
            positive, and the first alone that of a negative.
    """

    signs: np.ndarray
    image_costs: np.ndarray
    positive_costs: np.ndarray

    def reordered(self, order: np.ndarray) -> "Problems":
        return Problems(self.signs[order], self.image_costs[order], self.positive_costs)

    def take(self, part: slice) -> "Problems":
        return Problems(self.signs[:, part], self.image_costs, self.positive_costs[part])

    def solve_block(
        self,
        rows: np.ndarray | slice,
        gram: np.ndarray,
        margins: np.ndarray,
        coefficients: np.ndarray,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Improve ``coefficients[rows]``. Give their change, and the block's progress.

        That is its share of the duality gap and of the objective, which add up over an epoch.
        """
        signs = self.signs[rows].astype(np.float32)
        before = coefficients[rows]
        changes = np.zeros_like(before)
        progress = _descend(
            gram, margins, signs, self.image_costs[rows], self.positive_costs, before, changes
        )
        coefficients[rows] = before + changes
        return changes, np.array(progress)


@kernel
def _descend(
    gram: np.ndarray,
    margins: np.ndarray,
    signs: np.ndarray,
    image_costs: np.ndarray,
    positive_costs: np.ndarray,
    coefficients: np.ndarray,
    changes: np.ndarray,
) -> tuple[float, float]:
    n_rows, width = signs.shape
    zero = gap = objective = simd.repeat(np.float32(0), LANES)
    for first in range(0, width, LANES):
        for step in range(_SWEEPS * n_rows):
            row = step % n_rows
            at = row * width + first
            # Four sums, because one would wait for each addition in turn.
            a, b, c, d = load(margins, at, LANES), zero, zero, zero
            known = min(step, n_rows)
            for other in range(0, known - 3, 4):
                a = a + load(changes, other * width + first, LANES) * gram[row, other]
                b = b + load(changes, (other + 1) * width + first, LANES) * gram[row, other + 1]
                c = c + load(changes, (other + 2) * width + first, LANES) * gram[row, other + 2]
                d = d + load(changes, (other + 3) * width + first, LANES) * gram[row, other + 3]
            for other in range(known - known % 4, known):
                a = a + load(changes, other * width + first, LANES) * gram[row, other]
            sign, before = load(signs, at, LANES), load(coefficients, at, LANES)
            cost = simd.where(sign > 0, load(positive_costs, first, LANES), zero + 1)
            ridge = (zero + 0.5) / (cost * image_costs[row])
            alpha = (before + load(changes, at, LANES)) * sign
            gradient = (a + b + c + d) * sign - 1 + alpha * ridge
            curvature = ridge + gram[row, row]
            better = simd.maximum(alpha - gradient / curvature, 0)
            store(changes, at, better * sign - before)
            if step < n_rows:
                slack = simd.maximum(alpha * ridge - gradient, 0)
                own = slack * slack / (ridge + ridge) + alpha * (gradient - alpha * ridge * 0.5)
                gap, objective = gap + own * sign * sign, objective + alpha * 0.5
    return simd.total(gap), simd.total(objective)

"""The dual of a linear SVM with squared hinge loss, for many yes-or-no problems at once.

The weights are a sum of the training vectors, each times a coefficient with its label's sign.
Coordinate descent (Hsieh et al. 2008) needs only margins and inner products, so a block of
images is solved from its small Gram matrix, and BLAS does the rest. Sparse vectors need neither.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from viswords.runtime import simd
from viswords.runtime.jit import helper, kernel
from viswords.runtime.simd import Lanes, load, store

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

    def reordered(self, order: np.ndarray) -> Problems:
        return Problems(self.signs[order], self.image_costs[order], self.positive_costs)

    def take(self, part: slice) -> Problems:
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
            before = load(coefficients, at, LANES)
            better, its_gap, its_objective = _best_coefficients(
                before + load(changes, at, LANES), a + b + c + d, gram[row, row],
                load(signs, at, LANES), image_costs[row], load(positive_costs, first, LANES),
            )  # fmt: skip
            store(changes, at, better - before)
            if step < n_rows:
                gap, objective = gap + its_gap, objective + its_objective
    return simd.total(gap), simd.total(objective)


@kernel
def descend_sparse(
    order: np.ndarray,
    vectors: tuple[np.ndarray, np.ndarray, np.ndarray],
    centring: np.ndarray,
    signs: np.ndarray,
    image_costs: np.ndarray,
    positive_costs: np.ndarray,
    first: int,
    coefficients: np.ndarray,
    margins: np.ndarray,
    sums: np.ndarray,
    totals: np.ndarray,
) -> tuple[float, float]:
    """One sweep over a block's CSR `vectors`, for `LANES` problems from `first` on.

    `SparseWeights` says what `sums`, the two rows of `totals` and those of `centring` hold.
    """
    (bounds, columns, values), width = vectors, signs.shape[1]
    zero = gap = objective = simd.repeat(np.float32(0), LANES)
    total, along_mean = load(totals, 0, LANES), load(totals, LANES, LANES)
    for row in order:
        at, start, end = row * width + first, np.uintp(bounds[row]), np.uintp(bounds[row + 1])
        margin = zero - along_mean - total * centring[0, row]
        for entry in range(start, end):
            margin = margin + load(sums, columns[entry] * LANES, LANES) * values[entry]
        before = load(coefficients, at, LANES)
        better, its_gap, its_objective = _best_coefficients(
            before, margin, centring[2, row], simd.to_float(load(signs, at, LANES)),
            image_costs[row], load(positive_costs, first, LANES),
        )  # fmt: skip
        gap, objective, change = gap + its_gap, objective + its_objective, better - before
        store(coefficients, at, better)
        store(margins, at, margin)
        if simd.largest(change * change) > 0:
            for entry in range(start, end):
                place = columns[entry] * LANES
                store(sums, place, load(sums, place, LANES) + change * values[entry])
            total, along_mean = total + change, along_mean + change * centring[1, row]
    store(totals, 0, total)
    store(totals, LANES, along_mean)
    return simd.total(gap), simd.total(objective)


@helper
def _best_coefficients(
    now: Lanes, margin: Lanes, square: float, sign: Lanes, cost: float, positive_cost: Lanes
) -> tuple[Lanes, Lanes, Lanes]:
    """For one image, the others being fixed. Also its share of the gap and of the objective."""
    zero = simd.repeat(np.float32(0), LANES)
    ridge = (zero + 0.5) / (simd.where(sign > 0, positive_cost, zero + 1) * cost)
    alpha = now * sign
    gradient = margin * sign - 1 + alpha * ridge
    better = simd.maximum(alpha - gradient / (ridge + square), 0)
    slack = simd.maximum(alpha * ridge - gradient, 0)
    gap = slack * slack / (ridge + ridge) + alpha * (gradient - alpha * ridge * 0.5)
    return better * sign, gap * sign * sign, alpha * 0.5

"""From raw scores to probabilities, fitted on scores that were held out from training."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from viswords.data.labelled import Labels
from viswords.runtime.stage import Stage, is_array, is_number

_SLOPE_WITHOUT_EVIDENCE = 2.0
_LOG_SLOPES = np.array(np.log(0.01)), np.array(np.log(300))


@dataclass(frozen=True, eq=False)
class Calibration(Stage):
    """A softmax of ``slope * scores``, or with `offsets` a sigmoid for each class on its own.

    Attributes:
        n_images: how many held-out images it was fitted on. With none, it is only a guess.
    """

    slope: float
    offsets: np.ndarray | None
    n_images: int

    def __post_init__(self) -> None:
        self.require(is_number(self.slope) and self.slope > 0, "bad slope")
        self.require(self.offsets is None or is_array(self.offsets, "float64", None), "bad offsets")

    @classmethod
    def guess(cls, labels: Labels) -> Self:
        """Its probabilities are in the right order, but no more."""
        offsets = np.zeros(len(labels.classes)) if labels.multilabel else None
        return cls(_SLOPE_WITHOUT_EVIDENCE, offsets, 0)

    @classmethod
    def fit(cls, scores: np.ndarray, truth: Labels, rebalance: bool = False) -> Self:
        """Maximise the likelihood. With `rebalance`, every class weighs the same in it."""
        if not len(scores):
            return cls.guess(truth)
        scores = scores.astype(np.float64)
        if truth.multilabel:
            return cls(*_fit_sigmoids(scores, truth), len(scores))
        errors = _softmax_errors(truth.indicator, rebalance)
        log_slope = _root(lambda at: np.vdot(errors(np.exp(at) * scores), scores), *_LOG_SLOPES)
        return cls(float(np.exp(log_slope)), None, len(scores))

    @property
    def multilabel(self) -> bool:
        return self.offsets is not None

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        logits = self.slope * scores.astype(np.float64)
        return softmax(logits) if self.offsets is None else sigmoid(logits + self.offsets)


def rarity_offsets(scores: np.ndarray, truth: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """What to add to each class's scores, so that small classes are found as often as large ones.

    A classifier fits a small class's few images closely, and scores its new images too low. Those
    are also too few to fit an offset of its own, so all the offsets are one multiple of rarity.
    """
    rarity = -np.log(sizes.clip(1))
    seen = truth.any(axis=0)
    if seen.sum() < 2 or sizes[seen].max() < 1.1 * sizes[seen].min():
        return np.zeros(len(sizes))
    # A class with nothing held out may be rarer still, but nothing shows what it needs.
    rarity = rarity.clip(max=rarity[seen].max())
    rarity = (rarity - rarity[seen].mean()) / np.ptp(rarity[seen])
    scores, errors = scores[:, seen], _softmax_errors(truth[:, seen], rebalance=True)
    reach = 2 * np.ptp(scores)

    def offsets_for(slope: np.ndarray) -> np.ndarray:
        def gradient(amount: np.ndarray) -> np.ndarray:
            return np.asarray(
                errors(slope * (scores + amount * rarity[seen])).sum(0) @ rarity[seen]
            )

        return np.asarray(_root(gradient, -reach, reach) * rarity)

    def slope_gradient(log_slope: np.ndarray) -> np.ndarray:
        shifted = scores + offsets_for(np.exp(log_slope))[seen]
        return np.asarray(np.vdot(errors(np.exp(log_slope) * shifted), shifted))

    return offsets_for(np.exp(_root(slope_gradient, *_LOG_SLOPES, 8)))


def softmax(logits: np.ndarray) -> np.ndarray:
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    return np.asarray(odds / odds.sum(axis=1, keepdims=True))


def sigmoid(logits: np.ndarray) -> np.ndarray:
    return np.asarray(0.5 + 0.5 * np.tanh(logits / 2))


def _softmax_errors(truth: np.ndarray, rebalance: bool) -> Callable[[np.ndarray], np.ndarray]:
    """Give the gradient of the loss, as a function of the logits.

    Targets are softened as Platt did, so that a few images cannot justify certainty.
    """
    weights = 1 / truth.sum(axis=0)[truth.argmax(axis=1)] if rebalance else np.ones(len(truth))
    n_effective = weights.sum() ** 2 / (weights @ weights)
    targets = (truth * n_effective + 2 / truth.shape[1]) / (n_effective + 2)
    return lambda logits: (softmax(logits) - targets) * weights[:, None]


def _fit_sigmoids(scores: np.ndarray, truth: Labels) -> tuple[float, np.ndarray]:
    """One slope for all classes, because a rare class has too few images for its own."""
    counts = truth.counted
    n_counted = counts.sum(axis=0)
    targets = (truth.indicator * n_counted + 1) / (n_counted + 2)

    def errors(slope: float, offsets: np.ndarray) -> np.ndarray:
        return np.asarray((sigmoid(slope * scores + offsets) - targets) * counts)

    def offsets_for(slope: float) -> np.ndarray:
        reach = np.full(len(n_counted), 20 + slope * np.abs(scores).max())
        return _root(lambda offsets: errors(slope, offsets).sum(axis=0), -reach, reach)

    def gradient(log_slope: np.ndarray) -> np.ndarray:
        slope = float(np.exp(log_slope))
        return np.asarray(np.vdot(errors(slope, offsets_for(slope)), scores))

    slope = float(np.exp(_root(gradient, *_LOG_SLOPES)))
    return slope, offsets_for(slope)


def _root(
    rising: Callable[[np.ndarray], np.ndarray], low: np.ndarray, high: np.ndarray, n_steps: int = 16
) -> np.ndarray:
    """Bisection, of many functions at once. SciPy's would cost more to import than to run."""
    for _ in range(n_steps):
        middle = (low + high) / 2
        above = rising(middle) > 0
        low, high = np.where(above, low, middle), np.where(above, middle, high)
    return np.asarray((low + high) / 2)

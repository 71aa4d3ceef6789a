"""From a fold's raw scores to one number, as `evaluate` would count it."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from viswords.data.labelled import Labels
from viswords.errors import InputError
from viswords.model.calibration import Calibration
from viswords.settings import SCORES, check_choice
from viswords.training.workshop import Workshop
from viswords.validation import metrics

Scoring = str | Callable[[Any, Any], float]
_RANKED = "mean_average_precision"


@dataclass(frozen=True)
class Scorer:
    """Higher is always better: a loss is negated.

    Attributes:
        calibrated: whether the answers depend on the probabilities, and not only on their order.
    """

    scoring: Scoring
    calibrated: bool = False

    @classmethod
    def of(cls, scoring: Scoring | None, labels: Labels) -> "Scorer":
        if scoring is None:
            scoring = _RANKED if labels.multilabel else "mean_class_accuracy"
        elif not callable(scoring):
            check_choice("scoring", scoring, SCORES)
        elif type(scoring).__module__.startswith("sklearn."):
            raise InputError("scoring takes a function such as f1_score itself, not make_scorer's.")
        return cls(scoring, labels.multilabel and scoring != _RANKED)

    @property
    def name(self) -> str:
        function = getattr(self.scoring, "func", self.scoring)  # it may be a functools.partial
        return function if isinstance(function, str) else getattr(function, "__name__", "score")

    @property
    def is_loss(self) -> bool:
        return self.name.endswith(("_loss", "_error"))

    def __call__(
        self, shop: Workshop, images: np.ndarray, scores: np.ndarray, calibration: Calibration
    ) -> float:
        """An image with no descriptors gets no answer, and so counts as missed."""
        truth, blank = shop.dataset.labels.take(images), shop.blank[images, None]
        if self.scoring == _RANKED:
            return metrics.mean_average_precision(truth, np.where(blank, -np.inf, scores))
        chances = calibration.probabilities(scores) if self.calibrated else scores
        predicted = metrics.answers(chances, truth.multilabel) & ~blank
        if callable(self.scoring):
            return self._checked(self.scoring(*_as_arguments(truth, predicted)))
        if self.scoring == "accuracy":
            return metrics.mean_of(metrics.wholly_right(truth, predicted))
        tally = metrics.Tally.of(truth, predicted)
        if self.scoring == "macro_f1":
            return tally.macro_f1()
        return tally.mean_class_accuracy(truth.multilabel)

    def _checked(self, value: float) -> float:
        if not math.isfinite(value):
            raise InputError(f"{self.name} gave {value} for a fold. It must give a finite number.")
        return -float(value) if self.is_loss else float(value)


def _as_arguments(truth: Labels, predicted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """As scikit-learn's metrics take them. They need a label, so no answer becomes a wrong one."""
    if truth.multilabel:
        return truth.member.astype(int), predicted.astype(int)
    classes, right = np.array(truth.classes), truth.member.argmax(axis=1)
    answers = np.where(predicted.any(axis=1), predicted.argmax(axis=1), right - 1)
    return classes[right], classes[answers]

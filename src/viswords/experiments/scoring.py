"""From a fold's answers to one number, as `evaluate` would count it."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from viswords.classifiers.answers import Answers
from viswords.data.labelled import Labels
from viswords.errors import InputError
from viswords.settings import SCORES, check_choice
from viswords.training.fitting import Fitted
from viswords.validation import metrics

Scoring = str | Callable[[np.ndarray, np.ndarray], float]


@dataclass(frozen=True)
class Scorer:
    """Higher is always better: a loss is negated.

    Attributes:
        calibrated: whether the score depends on the calibration.
    """

    scoring: Scoring
    calibrated: bool = False

    @classmethod
    def of(cls, scoring: Scoring | None, labels: Labels) -> Scorer:
        if scoring is None:
            scoring = metrics.usual_score(labels)
        elif not callable(scoring):
            check_choice("scoring", scoring, SCORES)
        elif type(scoring).__module__.startswith("sklearn."):
            raise InputError("scoring takes a function such as f1_score itself, not make_scorer's.")
        # With one label an image, calibration can reorder a class's images, so it matters only to
        # the ranked score. With several, it moves the thresholds, so it matters only to the others.
        return cls(scoring, labels.multilabel != (scoring == metrics.RANKED))

    @property
    def name(self) -> str:
        function = getattr(self.scoring, "func", self.scoring)  # it may be a functools.partial
        return function if isinstance(function, str) else getattr(function, "__name__", "score")

    @property
    def is_loss(self) -> bool:
        return self.name.endswith(("_loss", "_error"))

    def __call__(self, fitted: Fitted, held_out: np.ndarray) -> float:
        images = fitted.corpus.readable_of(held_out)
        return self.score(fitted.labels.take(images), fitted.answers(images))

    def score(self, truth: Labels, answers: Answers) -> float:
        if callable(self.scoring):
            return self._checked(self.scoring(*_as_arguments(truth, answers.chosen)))
        return metrics.score(self.scoring, truth, answers)

    def beside(self, truth: Labels, answers: Answers) -> dict[str, float]:
        """Further scores to give with this one: on VOC, its own kind of average precision."""
        if self.scoring != metrics.RANKED or not metrics.is_voc(truth):
            return {}
        return {
            metrics.VOC_RANKED: metrics.voc_mean_average_precision(truth, answers.probabilities)
        }

    def _checked(self, value: float) -> float:
        if not math.isfinite(value):
            raise InputError(f"{self.name} gave {value} for a fold. It must give a finite number.")
        return -float(value) if self.is_loss else float(value)


def _as_arguments(truth: Labels, predicted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """As scikit-learn's metrics take them. They need a label, so no answer becomes a wrong one."""
    if truth.multilabel:
        return truth.indicator.astype(int), predicted.astype(int)
    classes, right = np.array(truth.classes), truth.indicator.argmax(axis=1)
    answers = np.where(predicted.any(axis=1), predicted.argmax(axis=1), right - 1)
    return classes[right], classes[answers]

"""Scores, equal to scikit-learn's. Entries that the labels mark as unsure count neither way."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from viswords.classifiers.answers import Answers
from viswords.data.labelled import Labels

RANKED = "mean_average_precision"
VOC_RANKED = "voc_mean_average_precision"
_CALIBRATION_BINS = 10


@dataclass(frozen=True, eq=False)
class Tally:
    """For each class, how the yes-or-no answers fell."""

    hits: np.ndarray
    false_alarms: np.ndarray
    positives: np.ndarray
    negatives: np.ndarray

    @classmethod
    def of(cls, truth: Labels, predicted: np.ndarray) -> Tally:
        negative = ~truth.indicator & truth.counted
        parts = predicted & truth.indicator, predicted & negative, truth.indicator, negative
        return cls(*(part.sum(axis=0) for part in parts))

    @property
    def recall(self) -> np.ndarray:
        return np.asarray(self.hits / self.positives.clip(1))

    @property
    def precision(self) -> np.ndarray:
        return np.asarray(self.hits / (self.hits + self.false_alarms).clip(1))

    @property
    def f1(self) -> np.ndarray:
        return np.asarray(2 * self.hits / (self.positives + self.hits + self.false_alarms).clip(1))

    def macro_f1(self) -> float:
        return mean_of(self.f1[self.positives + self.false_alarms > 0])

    def mean_class_accuracy(self, multilabel: bool) -> float:
        """The mean recall; with several labels, of each class's positives and negatives."""
        accuracy = self.recall
        if multilabel:
            rejected = 1 - self.false_alarms / self.negatives.clip(1)
            accuracy = np.where(self.negatives > 0, (accuracy + rejected) / 2, accuracy)
        return mean_of(accuracy[self.positives > 0])


def mean_of(values: np.ndarray) -> float:
    return float(values.mean()) if len(values) else 0.0


def wholly_right(truth: Labels, predicted: np.ndarray) -> np.ndarray:
    wrong = (predicted != truth.indicator) & truth.counted
    return np.asarray(~wrong.any(axis=1))


def average_precisions(truth: Labels, scores: np.ndarray) -> np.ndarray:
    """For each class, the mean precision at its positives; NaN if it has none.

    A class that no image is given any chance of gets 0, rather than what guessing would.
    """
    return _for_each_class(truth, scores, lambda _, precisions: np.mean(precisions))


def voc_average_precisions(truth: Labels, scores: np.ndarray) -> np.ndarray:
    """Pascal VOC 2007's kind: the mean of the best precisions at recalls from 0, 0.1, ... 1 on.

    Images with equal scores count together, so that their order never matters.
    """

    def at_eleven_points(hits: np.ndarray, precisions: np.ndarray) -> float:
        reached = 10 * hits >= np.arange(11)[:, None] * len(hits)
        return float((precisions * reached).max(axis=1).mean())

    return _for_each_class(truth, scores, at_eleven_points)


def voc_mean_average_precision(truth: Labels, scores: np.ndarray) -> float:
    precisions = voc_average_precisions(truth, scores)
    return mean_of(precisions[~np.isnan(precisions)])


def is_voc(labels: Labels) -> bool:
    """Only VOC's lists, and the tables that are made from them, mark entries as difficult."""
    return labels.multilabel and labels.unsure is not None


def _for_each_class(
    truth: Labels, scores: np.ndarray, average: Callable[[np.ndarray, np.ndarray], float]
) -> np.ndarray:
    """`average` gets the hits and the precision at the score of each of a class's positives."""
    results = np.full(len(truth.classes), np.nan)
    for at, counts in enumerate(truth.counted.T):
        ranked = np.sort(scores[counts, at])
        positives = np.sort(scores[truth.indicator[:, at], at])
        if len(positives):
            hits = len(positives) - np.searchsorted(positives, positives)
            precisions = hits / (len(ranked) - np.searchsorted(ranked, positives))
            results[at] = average(hits, precisions) * ranked.any()
    return results


def usual_score(labels: Labels) -> str:
    return RANKED if labels.multilabel else "mean_class_accuracy"


def score(name: str, truth: Labels, answers: Answers) -> float:
    """One of `settings.SCORES`."""
    if name == RANKED:
        precisions = average_precisions(truth, answers.probabilities)
        return mean_of(precisions[~np.isnan(precisions)])
    if name == "accuracy":
        return mean_of(wholly_right(truth, answers.chosen))
    tally = Tally.of(truth, answers.chosen)
    return tally.macro_f1() if name == "macro_f1" else tally.mean_class_accuracy(truth.multilabel)


def calibration_error(confidences: np.ndarray, right: np.ndarray) -> float:
    """The mean gap between confidence and accuracy, over ten bins of equal width."""
    bins = np.minimum(confidences * _CALIBRATION_BINS, _CALIBRATION_BINS - 1).astype(np.intp)
    return float(np.abs(np.bincount(bins, confidences - right)).sum() / max(len(bins), 1))

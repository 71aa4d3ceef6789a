"""Scores, equal to scikit-learn's. Entries that the labels mark as unsure count neither way."""

from dataclasses import dataclass

import numpy as np

from viswords.data.labelled import Labels

_CALIBRATION_BINS = 10


@dataclass(frozen=True, eq=False)
class Tally:
    """For each class, how the yes-or-no answers fell."""

    hits: np.ndarray
    false_alarms: np.ndarray
    positives: np.ndarray
    negatives: np.ndarray

    @classmethod
    def of(cls, truth: Labels, predicted: np.ndarray) -> "Tally":
        negative = ~truth.member & counted_entries(truth)
        parts = predicted & truth.member, predicted & negative, truth.member, negative
        return cls(*(part.sum(axis=0) for part in parts))

    @property
    def recall(self) -> np.ndarray:
        return self.hits / self.positives.clip(1)

    @property
    def precision(self) -> np.ndarray:
        return self.hits / (self.hits + self.false_alarms).clip(1)

    @property
    def f1(self) -> np.ndarray:
        return 2 * self.hits / (self.positives + self.hits + self.false_alarms).clip(1)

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


def counted_entries(truth: Labels) -> np.ndarray:
    return np.ones_like(truth.member) if truth.unsure is None else ~truth.unsure


def best_only(scores: np.ndarray) -> np.ndarray:
    return scores.argmax(axis=1)[:, None] == np.arange(scores.shape[1])


def answers(probabilities: np.ndarray, multilabel: bool) -> np.ndarray:
    """The likeliest class, or with several labels all that are as likely as not."""
    return probabilities >= 0.5 if multilabel else best_only(probabilities)


def wholly_right(truth: Labels, predicted: np.ndarray) -> np.ndarray:
    return ~((predicted != truth.member) & counted_entries(truth)).any(axis=1)


def average_precisions(truth: Labels, scores: np.ndarray) -> np.ndarray:
    """For each class, the mean precision at its positives; NaN if it has none."""
    results = np.full(len(truth.classes), np.nan)
    for at, counts in enumerate(counted_entries(truth).T):
        ranked = np.sort(scores[counts, at])
        if len(positives := np.sort(scores[truth.member[:, at], at])):
            hits = len(positives) - np.searchsorted(positives, positives)
            results[at] = np.mean(hits / (len(ranked) - np.searchsorted(ranked, positives)))
    return results


def mean_average_precision(truth: Labels, scores: np.ndarray) -> float:
    precisions = average_precisions(truth, scores)
    return mean_of(precisions[~np.isnan(precisions)])


def headline_score(truth: Labels, scores: np.ndarray) -> float:
    """Mean class accuracy, or with several labels an image, mean average precision."""
    if truth.multilabel:
        return mean_average_precision(truth, scores)
    return Tally.of(truth, best_only(scores)).mean_class_accuracy(False)


def calibration_error(confidences: np.ndarray, right: np.ndarray) -> float:
    """The mean gap between confidence and accuracy, over ten bins of equal width."""
    bins = np.minimum(confidences * _CALIBRATION_BINS, _CALIBRATION_BINS - 1).astype(np.intp)
    return float(np.abs(np.bincount(bins, confidences - right)).sum() / max(len(bins), 1))

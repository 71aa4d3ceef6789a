"""From a fold's raw scores to one number."""

from collections.abc import Callable
from typing import Any

import numpy as np

from viswords.data.labelled import Labels
from viswords.settings import SCORES, check_choice
from viswords.validation import metrics

Scoring = str | Callable[[Any, Any], float]


def chosen_scoring(scoring: Scoring | None, labels: Labels) -> Scoring:
    if scoring is None:
        return "mean_average_precision" if labels.multilabel else "mean_class_accuracy"
    if not callable(scoring):
        check_choice("scoring", scoring, SCORES)
    return scoring


def score_fold(scoring: Scoring, truth: Labels, scores: np.ndarray, classifier: str) -> float:
    if scoring == "mean_average_precision":
        return metrics.mean_average_precision(truth, scores)
    threshold = 0.5 if classifier == "knn" else 0
    predicted = scores > threshold if truth.multilabel else metrics.best_only(scores)
    if callable(scoring):
        if truth.multilabel:
            return float(scoring(truth.member.astype(int), predicted.astype(int)))
        classes = np.array(truth.classes)
        return float(scoring(classes[truth.member.argmax(axis=1)], classes[scores.argmax(axis=1)]))
    if scoring == "accuracy":
        return metrics.mean_of(metrics.wholly_right(truth, predicted))
    tally = metrics.Tally.of(truth, predicted)
    return (
        tally.macro_f1() if scoring == "macro_f1" else tally.mean_class_accuracy(truth.multilabel)
    )

"""Fitting probabilities to scores that were held out from training."""

from collections.abc import Callable

import numpy as np

from viswords.data.labelled import Labels
from viswords.model.calibration import Calibration, sigmoid, softmax

_SLOPE_WITHOUT_EVIDENCE = 2.0
_LOG_SLOPES = (np.log(0.01), np.log(300))


def calibrate(scores: np.ndarray, truth: Labels) -> Calibration:
    """Maximise the likelihood. Targets are softened as Platt did, so that few images cannot
    justify certainty.
    """
    n_images, n_classes = truth.member.shape
    if not n_images:
        offsets = np.zeros(n_classes) if truth.multilabel else None
        return Calibration(_SLOPE_WITHOUT_EVIDENCE, offsets, 0)
    scores = scores.astype(np.float64)
    if truth.multilabel:
        return _sigmoids(scores, truth)
    targets = (truth.member * n_images + 2 / n_classes) / (n_images + 2)
    wanted = np.vdot(targets, scores)
    log_slope = _root(lambda at: np.vdot(softmax(np.exp(at) * scores), scores) - wanted)
    return Calibration(float(np.exp(log_slope)), None, n_images)


def _sigmoids(scores: np.ndarray, truth: Labels) -> Calibration:
    """One slope for all classes, because a rare class has too few images for its own."""
    counts = np.ones_like(truth.member) if truth.unsure is None else ~truth.unsure
    n_counted = counts.sum(axis=0)
    targets = (truth.member * n_counted + 1) / (n_counted + 2)

    def errors(slope: float, offsets: np.ndarray) -> np.ndarray:
        return (sigmoid(slope * scores + offsets) - targets) * counts

    def offsets_for(slope: float) -> np.ndarray:
        reach = np.full(len(n_counted), 20 + slope * np.abs(scores).max())
        return _root(lambda offsets: errors(slope, offsets).sum(axis=0), (-reach, reach))

    def gradient(log_slope: np.ndarray) -> np.ndarray:
        return np.vdot(errors(slope := float(np.exp(log_slope)), offsets_for(slope)), scores)

    slope = float(np.exp(_root(gradient)))
    return Calibration(slope, offsets_for(slope), len(scores))


def _root(rising: Callable[[np.ndarray], np.ndarray], bounds: tuple = _LOG_SLOPES) -> np.ndarray:
    """Bisection, of many functions at once. SciPy's would cost more to import than to run."""
    low, high = bounds
    for _ in range(16):
        middle = (low + high) / 2
        above = rising(middle) > 0
        low, high = np.where(above, low, middle), np.where(above, middle, high)
    return (low + high) / 2

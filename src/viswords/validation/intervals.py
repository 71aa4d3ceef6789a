"""How uncertain a score is, when the images of a group are not independent.

Every score is a weighted mean of credits from 0 to 1. The spread of the groups' sums says how
many independent images the set is worth, and Wilson's interval is taken for that number.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from viswords.classifiers.answers import Answers
from viswords.data.labelled import Labels
from viswords.validation import metrics

_NORMAL_95 = 1.959964


class _Term(NamedTuple):
    """One of the means that a score averages, such as a class's recall. Each array is by image.

    Attributes:
        weights: they sum to 1.
        credits: from 0 to 1.
        side_effects: how much an image changes the mean through the credits of other images.
    """

    weights: np.ndarray
    credits: np.ndarray
    side_effects: np.ndarray | float = 0.0


def interval(name: str, truth: Labels, answers: Answers, groups: np.ndarray) -> tuple[float, float]:
    """The 95% interval of one of `settings.SCORES`. Images with the same number are one group.

    It says what further groups of the same kind would score. One group says little about that,
    so its interval is as wide as one image's.
    """
    score = metrics.score(name, truth, answers)
    return wilson_interval(score, effective_size(name, truth, answers, groups, score))


def wilson_interval(share: float, size: float) -> tuple[float, float]:
    """Wilson's (1927) 95% interval for a share of `size` independent trials."""
    added = _NORMAL_95**2
    centre = (size * share + added / 2) / (size + added)
    margin = _NORMAL_95 * (size * share * (1 - share) + added / 4) ** 0.5 / (size + added)
    # Rounding must not leave a score of 0 or 1 outside its own interval.
    return max(min(centre - margin, share), 0.0), min(max(centre + margin, share), 1.0)


def effective_size(
    name: str, truth: Labels, answers: Answers, groups: np.ndarray, score: float
) -> float:
    """How many independent images would leave these answers' `score` as uncertain as it is."""
    weights, influences = np.zeros(len(groups)), np.zeros(len(groups))
    squared_weights, n_terms = 0.0, 0
    for term in _terms(name, truth, answers):
        weights += term.weights
        # Credits are set against the whole score, because a class that lies in one group would
        # show no spread about its own mean.
        influences += term.weights * (term.credits - score) + term.side_effects
        squared_weights += float(np.square(term.weights).sum())
        n_terms += 1
    if not n_terms:
        return 0.0

    distinct, groups = np.unique(groups, return_inverse=True)
    n_groups = len(distinct)

    def squared_by_group(values: np.ndarray) -> float:
        return float(np.square(np.bincount(groups, values) / n_terms).sum())

    # These three are variances, in units of one image's.
    if_independent = squared_weights / n_terms**2
    if_groups_agree = squared_by_group(weights)
    if n_groups == 1 or not 0 < score < 1:
        return 1 / if_groups_agree
    measured = squared_by_group(influences) * n_groups / (n_groups - 1) / (score * (1 - score))

    # Few groups or few mistakes can show too little spread, so the worst case gets one vote too.
    votes = min(n_groups - 1, min(score, 1 - score) / if_independent)
    variance = (votes * measured + if_groups_agree) / (votes + 1)
    return 1 / min(max(variance, if_independent), 1.0)


def _terms(name: str, truth: Labels, answers: Answers) -> Iterator[_Term]:
    """The means whose average is the score, as `metrics.score` defines it."""
    if name == "accuracy":
        if len(truth):
            yield _mean_over(np.ones(len(truth)), metrics.wholly_right(truth, answers.chosen))
        return
    negatives = ~truth.indicator & truth.counted
    columns = truth.indicator.T, negatives.T, answers.chosen.T, answers.probabilities.T
    for positive, negative, chosen, probabilities in zip(*columns, strict=True):
        if name == "macro_f1":
            involved = positive.astype(float) + (chosen & (positive | negative))
            if involved.any():
                yield _mean_over(involved, positive & chosen)
        elif not positive.any():
            continue
        elif name == metrics.RANKED:
            yield _average_precision(positive, negative, probabilities)
        elif truth.multilabel and negative.any():
            yield _mean_over(
                positive / positive.sum() + negative / negative.sum(), chosen == positive
            )
        else:
            yield _mean_over(positive, chosen)


def _mean_over(weights: np.ndarray, credits: np.ndarray) -> _Term:
    return _Term(weights / weights.sum(), credits)


def _average_precision(positive: np.ndarray, negative: np.ndarray, scores: np.ndarray) -> _Term:
    """An image also changes the precision at every positive that is ranked no higher."""
    counted = positive | negative
    thresholds = np.sort(scores[positive])
    n_positives = len(thresholds)
    reached = np.searchsorted(thresholds, scores, side="right")
    n_above = np.bincount(reached[counted], minlength=n_positives + 1)[:0:-1].cumsum()[::-1]
    precisions = (n_positives - np.searchsorted(thresholds, thresholds)) / n_above

    def summed_below(values: np.ndarray) -> np.ndarray:
        return np.asarray(np.append(0, values.cumsum())[reached] / n_positives)

    side_effects = positive * summed_below(1 / n_above) - summed_below(precisions / n_above)
    credits = precisions[reached - 1] * scores[counted].any()
    return _Term(positive / n_positives, credits, side_effects * counted)

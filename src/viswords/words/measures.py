"""Chang et al.'s (2017) measures of a word.

`counts` is images x words, dense or sparse. `indicator` is images x classes booleans. An image with
several labels counts for each of them.

With whole counts, each value is one division of two exact integers, so equal fractions give
equal floats. That matters, as most values are ties.
"""

import numpy as np
from scipy import sparse

from viswords.words.counts import CountsLike, as_counts


def m1(counts: CountsLike, indicator: np.ndarray) -> np.ndarray:
    """(classes, words): the share of a word's descriptors that come from each class."""
    matrix = as_counts(counts)
    in_class = (sparse.csr_array(indicator.T, dtype=np.float64) @ matrix).toarray()
    totals = matrix.sum(axis=0)
    return np.asarray(in_class / np.where(totals > 0, totals, 1))


def m2(counts: CountsLike, indicator: np.ndarray) -> np.ndarray:
    """(classes, words): how evenly a class's descriptors in a word come from its images.

    It is 1 if all give equally many, and 0 if one gives all, if there are none, or if the class
    has one image. This is the paper's Eq. 3 with ``|a - b| = a + b - 2 min(a, b)``, which removes
    the images that lack the word.
    """
    matrix = as_counts(counts)
    n_words = matrix.shape[1]
    evenness = np.zeros((indicator.shape[1], n_words))
    for result, inside in zip(evenness, indicator.T, strict=True):
        size = inside.sum()
        if size > 1:
            rows = matrix[np.flatnonzero(inside)]
            totals = np.bincount(rows.indices, rows.data, n_words)
            capped = np.minimum(size * rows.data, totals[rows.indices])
            shared = np.bincount(rows.indices, capped, n_words) - totals
            np.divide(shared, (size - 1) * totals, out=result, where=totals > 0)
    return evenness


def m3(measure: np.ndarray) -> np.ndarray:
    """(words,): how far a word's rank in its best class is ahead of its ranks in the others.

    `measure` is M1 or M2. The result runs from 0 to 1, and is 0 with fewer than two classes.
    """
    n_classes, n_words = measure.shape
    if n_classes < 2 or n_words < 2:
        return np.zeros(n_words)
    total, best = np.zeros(n_words), np.full(n_words, np.inf)
    for values in measure:
        ranks = average_ranks(values)
        total += ranks
        np.minimum(best, ranks, out=best)
    return np.asarray((total - n_classes * best) / ((n_classes - 1) * (n_words - 1)))


def borda(*scores: np.ndarray) -> np.ndarray:
    """(words,): Borda points. Of K words, the best by a score gets K, the next K - 1, and so on."""
    return np.asarray(np.sum([len(score) + 1 - average_ranks(score) for score in scores], axis=0))


def average_ranks(values: np.ndarray) -> np.ndarray:
    """Rank 1 for the largest value. Equal values share the mean of their ranks."""
    above_floor = np.flatnonzero(values > values.min())  # usually few, and only they need sorting
    ranks = np.full(len(values), (len(above_floor) + 1 + len(values)) / 2)
    _, kinds, ties = np.unique(-values[above_floor], return_inverse=True, return_counts=True)
    ranks[above_floor] = (np.cumsum(ties) - (ties - 1) / 2)[kinds]
    return ranks

"""Ordering words from best to worst."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy import sparse

from viswords.errors import InputError, counted, some_of
from viswords.runtime.tabular import Tabular, records_of
from viswords.settings import CHOICES, check_choice
from viswords.words import measures
from viswords.words.counts import CountsLike, as_counts, check_classes, images_with_word


@dataclass(frozen=True, eq=False, repr=False)
class Ranking(Tabular):
    """Word indices, best first, with their scores and, for "chang", the measures behind those."""

    order: np.ndarray
    scores: np.ndarray
    measures: dict[str, np.ndarray] = field(default_factory=dict)

    def best(self, count: int) -> np.ndarray:
        """The best words, in their original order."""
        return np.sort(self.order[:count])

    def headline(self) -> str:
        return f"{counted(len(self.order), 'word')}, best first: {some_of(self.order.tolist())}"

    def records(self) -> list[dict[str, Any]]:
        """A row for each word, best first. Measures for each class are left out."""
        values = {"score": self.scores, **self.measures}
        return records_of({
            "rank": range(1, len(self.order) + 1),
            "word": self.order,
            **{name: each[self.order] for name, each in values.items() if each.ndim == 1},
        })  # fmt: skip


def rank(
    counts: CountsLike,
    indicator: np.ndarray | None,
    method: str = "chang",
    random_state: int | np.random.Generator | None = 0,
) -> Ranking:
    """Rank the columns of `counts`. `indicator` is images x classes booleans.

    Of equal words, the one in more images comes first, and then the lower index. A word that no
    image has comes last.
    """
    check_choice("rank_by", method, CHOICES["rank_by"])
    matrix = as_counts(counts)
    parts: dict[str, np.ndarray] = {}
    if method == "frequency":
        scores = matrix.sum(axis=0)
    elif method == "random":
        scores = np.random.default_rng(random_state).random(matrix.shape[1])
    elif indicator is None:
        raise InputError(
            f"Ranking by '{method}' requires y to be passed, but the target y is None."
        )
    else:
        indicator = np.asarray(indicator, bool)
        check_classes(indicator, matrix.shape[0])
        if method == "mi":
            scores = mutual_information(matrix, indicator)
        else:
            parts = _chang_measures(matrix, indicator)
            scores = measures.borda(parts["m3_of_m1"], parts["m3_of_m2"])
    spread = images_with_word(matrix)
    return Ranking(np.lexsort((-spread, -scores, spread == 0)), scores, parts)


def _chang_measures(counts: sparse.csr_array, indicator: np.ndarray) -> dict[str, np.ndarray]:
    m1, m2, sizes = (
        measures.m1(counts, indicator),
        measures.m2(counts, indicator),
        indicator.sum(axis=0),
    )
    m3_of_m1, m3_of_m2 = measures.m3(m1[sizes > 0]), measures.m3(m2[sizes > 1])
    return {"m1": m1, "m2": m2, "m3_of_m1": m3_of_m1, "m3_of_m2": m3_of_m2}


def mutual_information(counts: CountsLike, indicator: np.ndarray) -> np.ndarray:
    """(words,): the bits that "is the word's share of this image above its median?" tells.

    That is about the label, or with several labels the sum over each class's yes or no.
    """
    bits = _above_median(as_counts(counts))
    ones = (sparse.csr_array(indicator.T, dtype=np.float64) @ bits).toarray()
    sizes, all_ones, n_images = indicator.sum(axis=0)[:, None], bits.sum(axis=0), len(indicator)

    def information(ones: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        terms = np.zeros(ones.shape)
        for joint, marginal in ((ones, all_ones), (sizes - ones, n_images - all_ones)):
            ratio = joint * n_images / np.maximum(sizes * marginal, 1)
            terms += joint * np.log2(np.where(joint > 0, ratio, 1))
        # The terms are sorted, so that the order of the classes cannot change the rounding.
        return np.asarray(np.sort(terms, axis=0).sum(axis=0) / n_images)

    if (indicator.sum(axis=1) == 1).all():
        return information(ones, sizes)
    return np.asarray(information(ones, sizes) + information(all_ones - ones, n_images - sizes))


def _above_median(counts: sparse.csr_array) -> sparse.csc_array:
    counts.data /= np.repeat(counts.sum(axis=1), np.diff(counts.indptr))
    shares, n_images = counts.tocsc(), counts.shape[0]
    lengths = np.diff(shares.indptr)
    medians = np.zeros(len(lengths))
    for word in np.flatnonzero(2 * lengths >= n_images):  # any other word's median is 0
        values = shares.data[shares.indptr[word] : shares.indptr[word + 1]]
        # No value lies between the two middle ones, so the lower one cuts as their mean does.
        middle = (n_images - 1) // 2 - (n_images - len(values))
        if middle >= 0:
            medians[word] = np.partition(values, middle)[middle]
    shares.data = (shares.data > np.repeat(medians, lengths)).astype(np.float64)
    return shares

"""Keeping the best words of a count matrix."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_is_fitted

from viswords.estimators.common import checked_counts, membership, seed_of, tag_as_taking_counts
from viswords.settings import count_of
from viswords.words.ranking import rank


class WordSelector(SelectorMixin, BaseEstimator):
    """Ranks the columns of any count matrix, dense or sparse, and keeps the best.

    It can only drop columns. With images, prefer ``ImageClassifier(keep=...)``, which gives a
    dropped word's descriptors to the nearest kept word and is much more accurate.

    Args:
        keep: a number of words, or a share such as 0.1 or "10%".
        rank_by: "chang" (Chang et al. 2017), "mi", "frequency" or "random".
        random_state: the seed for "random".

    Attributes:
        ranking_: word indices, best first.
        scores_: each word's score, which for "chang" is its Borda points.
        m1_, m2_: (n_classes, n_words), for "chang". Classes are in sorted order.
        m3_of_m1_, m3_of_m2_: (n_words,), for "chang".
    """

    def __init__(
        self, keep: int | float | str = 0.1, *, rank_by: str = "chang", random_state: Any = 0
    ) -> None:
        self.keep = keep
        self.rank_by = rank_by
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        """`y` is one label a row, a collection of labels a row, or a 0/1 matrix."""
        counts = checked_counts(self, X, reset=True)
        self.n_kept_ = count_of(self.keep, counts.shape[1], "keep")
        ranking = rank(counts, membership(y), self.rank_by, seed_of(self.random_state))
        self.ranking_, self.scores_ = ranking.order, ranking.scores
        for name in ("m1", "m2", "m3_of_m1", "m3_of_m2"):
            setattr(self, f"{name}_", ranking.measures.get(name))
        return self

    def transform(self, X: Any) -> Any:
        """The kept columns, in their original order."""
        check_is_fitted(self)
        return checked_counts(self, X, reset=False)[:, self.get_support(indices=True)]

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self)
        return np.isin(np.arange(len(self.ranking_)), self.ranking_[: self.n_kept_])

    def __sklearn_tags__(self) -> Any:
        return tag_as_taking_counts(super().__sklearn_tags__(), self.rank_by in ("chang", "mi"))

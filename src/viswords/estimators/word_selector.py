"""Keeping the best words of a count matrix."""

from typing import Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from viswords.data.inputs import LabelsLike, RandomStateLike
from viswords.data.labelled import Labels
from viswords.estimators.common import checked_counts, seed_of, tag_as_taking_counts
from viswords.settings import count_of
from viswords.words.counts import CountMatrix, CountsLike
from viswords.words.ranking import rank


class WordSelector(SelectorMixin, BaseEstimator):
    """Ranks the columns of any count matrix, dense or sparse, and keeps the best.

    It can only drop columns. With images, prefer ``ImageClassifier(keep=...)``, which gives a
    dropped word's descriptors to the nearest kept word and is much more accurate.

    Args:
        keep (int, float or str, default 0.1): A number of words, or a share such as 0.1 or "10%".
        rank_by (str, default "chang"): "chang" (Chang et al. 2017), "mi", "frequency" or "random".
        random_state (int, Generator, RandomState or None, default 0): The seed for "random".

    Attributes:
        ranking_ (ndarray): The words' indices, best first.
        scores_ (ndarray): Each word's score, which for "chang" is its Borda points.
        n_kept_ (int): How many words are kept.
        m1_ (ndarray or None): For "chang", (classes, words): the share of a word's descriptors
            that come from each class. The classes are in sorted order.
        m2_ (ndarray or None): Likewise, how evenly they come from the class's images.
        m3_of_m1_ (ndarray or None): For "chang", (words,): how far a word's rank by `m1_` in its
            best class is ahead of its ranks in the others.
        m3_of_m2_ (ndarray or None): The same for `m2_`.

    Examples:
        >>> import viswords as vw
        >>> counts = [[1, 9, 0], [1, 8, 0], [1, 0, 1], [1, 0, 0]]
        >>> selector = vw.WordSelector(keep=1).fit(counts, ["cat", "cat", "dog", "dog"])
        >>> selector.get_support().tolist()
        [False, True, False]
    """

    def __init__(
        self,
        keep: int | float | str = 0.1,
        *,
        rank_by: str = "chang",
        random_state: RandomStateLike = 0,
    ) -> None:
        self.keep = keep
        self.rank_by = rank_by
        self.random_state = random_state

    def fit(self, X: CountsLike, y: LabelsLike | None = None) -> Self:
        """Rank the words.

        Args:
            X (array or sparse matrix): The counts, (images, words).
            y (sequence or None, default None): One label a row, a collection of labels a row, or
                a 0/1 matrix. "chang" and "mi" need it.

        Returns:
            WordSelector: This estimator, fitted.

        Raises:
            InputError: If `keep` or `rank_by` is wrong, or the labels are missing, too few or of
                one class.
            ValueError: If a count is negative or not finite.

        Examples:
            >>> import viswords as vw
            >>> vw.WordSelector(keep=1, rank_by="frequency").fit([[1, 9, 4]]).ranking_.tolist()
            [1, 2, 0]
        """
        counts = checked_counts(self, X, reset=True)
        self.n_kept_ = count_of(self.keep, counts.shape[1], "keep")
        indicator = None if y is None else Labels.of(y).indicator
        ranking = rank(counts, indicator, self.rank_by, seed_of(self.random_state))
        self.ranking_, self.scores_ = ranking.order, ranking.scores
        measures = ranking.measures
        self.m1_, self.m2_ = measures.get("m1"), measures.get("m2")
        self.m3_of_m1_, self.m3_of_m2_ = measures.get("m3_of_m1"), measures.get("m3_of_m2")
        return self

    def transform(self, X: CountsLike) -> CountMatrix:
        """Drop the words that are not kept.

        Args:
            X (array or sparse matrix): The counts, (images, words).

        Returns:
            ndarray or sparse matrix: The kept columns, in their original order. It is sparse if
            `X` is.

        Raises:
            ValueError: If a count is negative, or `X` is not as wide as in `fit`.
            NotFittedError: If `fit` has not been called.

        Examples:
            >>> import viswords as vw
            >>> selector = vw.WordSelector(keep=2, rank_by="frequency").fit([[1, 9, 4]])
            >>> selector.transform([[5, 6, 7]]).tolist()
            [[6, 7]]
        """
        check_is_fitted(self)
        return checked_counts(self, X, reset=False)[:, self.get_support(indices=True)]

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self)
        return np.isin(np.arange(len(self.ranking_)), self.ranking_[: self.n_kept_])

    def __sklearn_tags__(self) -> Tags:
        return tag_as_taking_counts(super().__sklearn_tags__(), self.rank_by in ("chang", "mi"))

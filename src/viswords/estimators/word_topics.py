"""Merging the words of a count matrix into topics."""

from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from viswords.data.inputs import LabelsLike, RandomStateLike
from viswords.data.labelled import Labels
from viswords.errors import InputError
from viswords.estimators.common import checked_counts, seed_of, tag_as_taking_counts
from viswords.runtime.workers import open_threads
from viswords.settings import check_choice
from viswords.words.coclustering import SearchOptions, cocluster, cocluster_by_labels
from viswords.words.counts import CountMatrix, CountsLike, merge_columns


class WordTopics(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Co-clusters any count matrix, dense or sparse, and sums each topic's columns.

    Args:
        n_topics (int or None, default None): The number of topics. None means a tenth of the
            words.
        n_image_clusters (int or None, default None): The number of clusters of rows. None means a
            quarter of the rows, and at most 256.
        topics_by (str, default "images"): "images" clusters the rows too (Gupta and Bowden 2012).
            "labels" takes the classes as their clusters.
        n_init (int or None, default None): How many starts to try. None means 2 to 20, with more
            for smaller matrices.
        max_iter (int, default 20): The most rounds.
        random_state (int, Generator, RandomState or None, default 0): The seed. None gives
            another result each time.
        n_jobs (int or None, default None): The threads. None uses every core. It does not change
            the result.

    Attributes:
        word_labels_ (ndarray): Each word's topic. A word that no row had gets -1, and is dropped.
        image_labels_ (ndarray): Each training row's cluster, or -1 for an empty row.
        loss_ (float): The mutual information lost, in bits.
        loss_curve_ (ndarray): The loss at the start and after each round.
        cluster_counts_ (ndarray): The summed counts, (image clusters, topics).
        n_iter_ (int): The rounds that were run.

    Examples:
        >>> import viswords as vw
        >>> counts = [[4, 5, 0, 0], [5, 4, 0, 0], [0, 0, 3, 6], [0, 0, 6, 3]]
        >>> first, second, third, fourth = vw.WordTopics(2).fit(counts).word_labels_.tolist()
        >>> first == second != third == fourth
        True
    """

    def __init__(
        self,
        n_topics: int | None = None,
        n_image_clusters: int | None = None,
        *,
        topics_by: str = "images",
        n_init: int | None = None,
        max_iter: int = 20,
        random_state: RandomStateLike = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_topics = n_topics
        self.n_image_clusters = n_image_clusters
        self.topics_by = topics_by
        self.n_init = n_init
        self.max_iter = max_iter
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: CountsLike, y: LabelsLike | None = None) -> Self:
        """Find the topics.

        Args:
            X (array or sparse matrix): The counts, (images, words).
            y (sequence or None, default None): One label a row, a collection of labels a row, or
                a 0/1 matrix. Only ``topics_by="labels"`` uses it.

        Returns:
            WordTopics: This estimator, fitted.

        Raises:
            InputError: If there are more topics than words, every count is zero, or
                ``topics_by="labels"`` has no labels.
            ValueError: If a count is negative or not finite.

        Examples:
            >>> import viswords as vw
            >>> counts = [[4, 5, 0, 0], [5, 4, 0, 0], [0, 0, 3, 6], [0, 0, 6, 3]]
            >>> topics = vw.WordTopics(2, topics_by="labels").fit(counts, ["a", "a", "b", "b"])
            >>> topics.image_labels_.tolist()
            [0, 0, 1, 1]
        """
        check_choice("topics_by", self.topics_by, ("images", "labels"))
        counts = checked_counts(self, X, reset=True)
        n_topics = max(counts.shape[1] // 10, 1) if self.n_topics is None else self.n_topics
        with open_threads(self.n_jobs) as threads:
            options: SearchOptions = {
                "n_init": self.n_init,
                "max_iter": self.max_iter,
                "random_state": seed_of(self.random_state),
                "threads": threads,
            }
            if self.topics_by == "images":
                found = cocluster(counts, n_topics, self.n_image_clusters, **options)
            elif y is not None:
                indicator = Labels.of(y).indicator
                found = cocluster_by_labels(counts, indicator, n_topics, **options)
            else:
                raise InputError(
                    "topics_by='labels' requires y to be passed, but the target y is None."
                )
        self.word_labels_, self.image_labels_ = found.word_labels, found.image_labels
        self.loss_, self.loss_curve_, self.cluster_counts_ = found.loss, found.losses, found.table
        self.n_iter_ = len(found.losses) - 1
        self._n_features_out = n_topics
        return self

    def transform(self, X: CountsLike) -> CountMatrix:
        """Sum the counts of each topic's words.

        Args:
            X (array or sparse matrix): The counts, (images, words).

        Returns:
            ndarray or sparse matrix: The sums, (images, topics). It is sparse if `X` is.

        Raises:
            ValueError: If a count is negative, or `X` is not as wide as in `fit`.
            NotFittedError: If `fit` has not been called.

        Examples:
            >>> import viswords as vw
            >>> counts = [[4, 5, 0, 0], [5, 4, 0, 0], [0, 0, 3, 6], [0, 0, 6, 3]]
            >>> sorted(vw.WordTopics(2).fit(counts).transform([[1, 2, 10, 20]])[0].tolist())
            [3, 30]
        """
        check_is_fitted(self)
        counts = checked_counts(self, X, reset=False)
        if counts.dtype.kind != "f":
            counts = counts.astype(np.int64)  # the sums of small integers would wrap around
        return merge_columns(counts, self.word_labels_, self._n_features_out)

    def __sklearn_tags__(self) -> Tags:
        return tag_as_taking_counts(super().__sklearn_tags__(), self.topics_by == "labels")

"""Merging the words of a count matrix into topics."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from viswords.errors import InputError
from viswords.estimators.common import checked_counts, membership, seed_of, tag_as_taking_counts
from viswords.runtime.workers import open_threads
from viswords.settings import check_choice
from viswords.words.coclustering import cocluster, cocluster_by_labels
from viswords.words.counts import merge_columns


class WordTopics(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Co-clusters any count matrix, dense or sparse, and sums each topic's columns.

    Args:
        n_topics: by default a tenth of the words.
        n_image_clusters: by default a quarter of the rows, and at most 256.
        topics_by: "images" clusters the rows too (Gupta and Bowden 2012); "labels" takes the
            classes as their clusters.
        n_init: how many starts to try. By default 2 to 20, more for smaller matrices.
        max_iter: the most rounds.
        random_state: the seed.
        n_jobs: threads; by default one a core. It does not change the result.

    Attributes:
        word_labels_: each word's topic; -1 for a word that no row had, which is dropped.
        image_labels_: each training row's cluster; -1 for an empty row.
        loss_: the mutual information lost, in bits.
        loss_curve_: the loss at the start and after each round.
        cluster_counts_: (image clusters, topics), the summed counts.
    """

    def __init__(
        self,
        n_topics: int | None = None,
        n_image_clusters: int | None = None,
        *,
        topics_by: str = "images",
        n_init: int | None = None,
        max_iter: int = 20,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_topics = n_topics
        self.n_image_clusters = n_image_clusters
        self.topics_by = topics_by
        self.n_init = n_init
        self.max_iter = max_iter
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None) -> Self:
        """`y` is used only with ``topics_by="labels"``."""
        check_choice("topics_by", self.topics_by, ("images", "labels"))
        counts = checked_counts(self, X, reset=True)
        n_topics = max(counts.shape[1] // 10, 1) if self.n_topics is None else self.n_topics
        with open_threads(self.n_jobs) as threads:
            options: dict[str, Any] = {
                "n_init": self.n_init,
                "max_iter": self.max_iter,
                "random_state": seed_of(self.random_state),
                "threads": threads,
            }
            if self.topics_by == "images":
                found = cocluster(counts, n_topics, self.n_image_clusters, **options)
            elif (indicator := membership(y)) is not None:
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

    def transform(self, X: Any) -> Any:
        """Rows x topics, sparse if `X` is."""
        check_is_fitted(self)
        counts = checked_counts(self, X, reset=False)
        if counts.dtype.kind != "f":
            counts = counts.astype(np.int64)  # the sums of small integers would wrap around
        return merge_columns(counts, self.word_labels_, self._n_features_out)

    def __sklearn_tags__(self) -> Any:
        return tag_as_taking_counts(super().__sklearn_tags__(), self.topics_by == "labels")

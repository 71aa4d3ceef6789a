"""k-means as an estimator."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted, validate_data

from viswords.estimators.common import seed_of
from viswords.features.precomputed import note_packed_bits
from viswords.runtime.workers import open_threads
from viswords.settings import Settings, check_whole
from viswords.vocabulary.codebook import as_descriptors, learn_codebook


class Vocabulary(BaseEstimator):
    """k-means and nearest-word search: on bytes for uint8 descriptors, else on float32.

    Args:
        n_words: the number of centroids.
        max_iter: the most rounds.
        exact: run Lloyd's rounds from a random start, comparing every descriptor with every word.
            The default is far faster, and usually ends at a lower error.
        random_state: the seed.
        n_jobs: threads; by default one a core. It does not change the result.

    Attributes:
        centroids_: (n_words, width), of the type that is searched.
        n_iter_: the rounds that were run.
    """

    def __init__(
        self,
        n_words: int = Settings.n_words,
        *,
        max_iter: int = Settings.max_iter,
        exact: bool = False,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_words = n_words
        self.max_iter = max_iter
        self.exact = exact
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None) -> Self:
        """Cluster descriptors, (n, width)."""
        check_whole("n_words", self.n_words)
        check_whole("max_iter", self.max_iter)
        points = as_descriptors(validate_data(self, X))
        note_packed_bits(points)
        rng = np.random.default_rng(seed_of(self.random_state))
        with open_threads(self.n_jobs) as threads:
            self.codebook_, self.n_iter_ = learn_codebook(
                points, self.n_words, rng, self.max_iter, self.exact, threads
            )
        self.centroids_ = self.codebook_.centroids
        return self

    def predict(self, X: Any, exact: bool = True) -> np.ndarray:
        """Each descriptor's nearest word, or with ``exact=False`` the nearest on its shortlist."""
        check_is_fitted(self)
        points = as_descriptors(validate_data(self, X, reset=False, ensure_min_samples=0))
        with open_threads(self.n_jobs) as threads:
            return self.codebook_.assign(points, exact, threads)

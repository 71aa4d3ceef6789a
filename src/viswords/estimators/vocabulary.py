"""k-means as an estimator."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted, validate_data

from viswords.data.inputs import RandomStateLike
from viswords.estimators.common import seed_of
from viswords.features.precomputed import note_packed_bits
from viswords.runtime.workers import open_threads
from viswords.settings import Settings, check_whole
from viswords.vocabulary.codebook import as_descriptors, learn_codebook


class Vocabulary(BaseEstimator):
    """k-means and nearest-word search: on bytes for uint8 descriptors, else on float32.

    Args:
        n_words (int, default 4096): The number of centroids.
        max_iter (int, default 10): The most rounds.
        exact (bool, default False): Run Lloyd's rounds from a random start, comparing every
            descriptor with every word. The default is far faster, and usually ends at a lower
            error.
        random_state (int, Generator, RandomState or None, default 0): The seed. None gives
            another result each time.
        n_jobs (int or None, default None): The threads. None uses every core. It does not change
            the result.

    Attributes:
        centroids_ (ndarray): The words, (n_words, width), of the type that is searched.
        n_iter_ (int): The rounds that were run.

    Examples:
        >>> import viswords as vw
        >>> descriptors = vw.DenseSIFT().extract("photo.png").descriptors
        >>> vw.Vocabulary(n_words=20).fit(descriptors).centroids_.shape
        (20, 128)
    """

    def __init__(
        self,
        n_words: int = Settings.n_words,
        *,
        max_iter: int = Settings.max_iter,
        exact: bool = False,
        random_state: RandomStateLike = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_words = n_words
        self.max_iter = max_iter
        self.exact = exact
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Cluster descriptors into words.

        Args:
            X (array): The descriptors, (n, width).
            y (any, default None): Not used. A pipeline passes it.

        Returns:
            Vocabulary: This estimator, fitted.

        Raises:
            InputError: If `n_words` or `max_iter` is not a positive whole number.
            ValueError: If `X` is not a matrix of finite numbers.

        Examples:
            >>> import viswords as vw
            >>> vocabulary = vw.Vocabulary(n_words=2).fit([[0], [1], [10], [11]])
            >>> sorted(vocabulary.centroids_.ravel().tolist())
            [0.5, 10.5]
        """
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

    def predict(self, X: ArrayLike, exact: bool = True) -> np.ndarray:
        """Find each descriptor's nearest word.

        Args:
            X (array): The descriptors, (n, width).
            exact (bool, default True): Search every word. False searches only a shortlist, which
                is faster and may give a word that is only nearly the nearest.

        Returns:
            ndarray: (n,), each descriptor's row in `centroids_`.

        Raises:
            ValueError: If `X` is not a matrix of finite numbers, as wide as in `fit`.
            NotFittedError: If `fit` has not been called.

        Examples:
            >>> import viswords as vw
            >>> vocabulary = vw.Vocabulary(n_words=2).fit([[0], [1], [10], [11]])
            >>> vocabulary.centroids_[vocabulary.predict([[9]])].tolist()
            [[10.5]]
        """
        check_is_fitted(self)
        points = as_descriptors(validate_data(self, X, reset=False, ensure_min_samples=0))
        with open_threads(self.n_jobs) as threads:
            return self.codebook_.assign(points, exact, threads)

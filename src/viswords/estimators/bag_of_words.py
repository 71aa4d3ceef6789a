"""Images to word counts."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from viswords.data.labelled import Labels
from viswords.data.sources import as_images
from viswords.encoding.describer import Describer
from viswords.encoding.grid import grid_of
from viswords.encoding.histogram import check_slots
from viswords.encoding.rows import count_matrix
from viswords.errors import InputError
from viswords.estimators.common import model_settings, tag_as_taking_images
from viswords.model.encoding import encode_images, raise_unreadable
from viswords.runtime.context import open_runtime
from viswords.settings import Settings
from viswords.training.vocabulary import learn_encoder, take_sample


class BagOfWords(TransformerMixin, BaseEstimator):
    """Learns a vocabulary, and turns images into a sparse matrix of word counts.

    The settings mean what they do for `ImageClassifier`. By default there are no spatial cells,
    so a column is a word; with a `grid`, the columns run over cells and then words.

    Attributes:
        centroids_: (n_words, width).
    """

    def __init__(
        self,
        features: Any = Settings.features,
        n_words: int = Settings.n_words,
        *,
        grid: Sequence[int] = (1,),
        max_size: int | None = Settings.max_size,
        intensity_range: tuple[float, float] | None = None,
        symmetry: str = "none",
        pca: int | None = None,
        n_samples: int | None = None,
        max_iter: int = Settings.max_iter,
        exact: bool | None = None,
        per_class_vocabulary: bool = False,
        random_state: Any = 0,
        n_jobs: int | None = None,
        cache: bool = True,
        scheduler: Any = None,
        device: str | None = None,
    ) -> None:
        self.features = features
        self.n_words = n_words
        self.grid = grid
        self.max_size = max_size
        self.intensity_range = intensity_range
        self.symmetry = symmetry
        self.pca = pca
        self.n_samples = n_samples
        self.max_iter = max_iter
        self.exact = exact
        self.per_class_vocabulary = per_class_vocabulary
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.cache = cache
        self.scheduler = scheduler
        self.device = device

    def fit(self, X: Any, y: Any = None) -> Self:
        """`y` is used only with `per_class_vocabulary`."""
        settings = Settings.of(**model_settings(self.get_params(deep=False)))
        check_slots(settings.n_words, settings.grid)
        images, self.describer_ = as_images(X), Describer.of(settings)
        if not images:
            raise InputError("There are no images (0 samples) to learn a vocabulary from.")
        labels = Labels.of(y) if self.per_class_vocabulary and y is not None else None
        with open_runtime(self.n_jobs, self.cache, self.scheduler, device=self.device) as runtime:
            sample = take_sample(
                images, labels, self.describer_.on(self.device), settings, runtime, strict=True
            )
            self.counter_ = learn_encoder(sample, settings, runtime)
        self.centroids_ = self.counter_.codebook.centroids
        return self

    def transform(self, X: Any) -> Any:
        """A CSR matrix of whole numbers. It is float32, as some estimators truncate integers."""
        check_is_fitted(self)
        images, counter = as_images(X), self.counter_
        with open_runtime(self.n_jobs, self.cache, self.scheduler, device=self.device) as runtime:
            found = encode_images(self.describer_, counter, images, runtime)
            rows = (each.rows[0] for each in raise_unreadable(found, images))
            words = np.arange(counter.n_words, dtype=np.int32)
            return count_matrix(rows, words, grid_of(counter.grid).cells_of_tile)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        check_is_fitted(self)
        n_cells = grid_of(self.counter_.grid).n_cells
        cells = [f"cell{cell}_" for cell in range(n_cells)] if n_cells > 1 else [""]
        words = range(self.counter_.n_words)
        return np.array([f"{cell}word{word}" for cell in cells for word in words], object)

    def __sklearn_tags__(self) -> Any:
        return tag_as_taking_images(super().__sklearn_tags__())

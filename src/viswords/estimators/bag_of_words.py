"""Images to word counts."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from scipy import sparse
from sklearn.base import TransformerMixin
from sklearn.utils.validation import check_is_fitted

from viswords.data.inputs import ImagesLike, LabelsLike, RandomStateLike, Scheduler
from viswords.data.labelled import Dataset, Labels
from viswords.data.runner import map_images
from viswords.data.sources import as_images
from viswords.encoders.channel import RowMaker, first_words
from viswords.encoders.grid import grid_of
from viswords.errors import InputError
from viswords.estimators.common import FeaturesLike, ImageEstimator, model_settings
from viswords.runtime.context import open_runtime
from viswords.runtime.workers import batches
from viswords.settings import Settings
from viswords.training.corpus import Corpus
from viswords.training.vocabularies import learn_vocabularies, take_samples
from viswords.training.word_counts import cell_counts, counters


class BagOfWords(TransformerMixin, ImageEstimator):
    """Learns a vocabulary, and turns images into a sparse matrix of word counts.

    The settings mean what they do for `ImageClassifier`. By default there are no spatial cells,
    so a column is a word; with a `grid`, the columns run over cells and then words.

    Attributes:
        centroids_: (n_words, width).
    """

    def __init__(
        self,
        features: FeaturesLike = Settings.features,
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
        random_state: RandomStateLike = 0,
        n_jobs: int | None = None,
        cache: bool = True,
        scheduler: Scheduler = None,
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

    def fit(self, X: ImagesLike, y: LabelsLike | None = None) -> Self:
        """`y` is used only with `per_class_vocabulary`."""
        settings = Settings.of(**model_settings(self.get_params(deep=False)))
        images = as_images(X)
        if not images:
            raise InputError("There are no images (0 samples) to learn a vocabulary from.")
        if settings.per_class_vocabulary and y is None:
            raise InputError("A vocabulary for each class needs the labels. Pass y.")
        dataset = Dataset(images, Labels.of(y if self.per_class_vocabulary else [0] * len(images)))
        with (
            open_runtime(self.n_jobs, self.cache, self.scheduler, device=self.device) as runtime,
            Corpus(dataset, settings, runtime) as corpus,
        ):
            samples = take_samples(corpus, settings, np.arange(len(images)), strict=True)
            self.reader_ = corpus.reader
            self.channels_ = learn_vocabularies(corpus, settings, samples)
        centroids = [counter.codebook.centroids for _, counter in counters(self.channels_)]
        self.centroids_ = centroids if len(settings.feature_list) > 1 else centroids[0]
        return self

    def transform(self, X: ImagesLike) -> sparse.csr_matrix:
        """A CSR matrix of whole numbers. It is float32, as some estimators truncate integers."""
        check_is_fitted(self)
        make_rows, n_words = RowMaker(self.reader_, self.channels_), first_words(self.channels_)[-1]
        width = grid_of(self.channels_[0].encoder.grid).n_cells * n_words
        blocks = [sparse.csr_matrix((0, width), dtype=np.float32)]
        with open_runtime(self.n_jobs, self.cache, self.scheduler, device=self.device) as runtime:
            for some in batches(map_images(make_rows, as_images(X), runtime, ""), 256):
                rows = list(zip(*(outcome.value.rows for outcome in some), strict=True))
                blocks.append(cell_counts(self.channels_, rows).reshape(-1, width).tocsr())
        return sparse.vstack(blocks, "csr")

    def get_feature_names_out(self, input_features: FeaturesLike = None) -> np.ndarray:
        check_is_fitted(self)
        n_cells = grid_of(self.channels_[0].encoder.grid).n_cells
        cells = [f"cell{cell}_" for cell in range(n_cells)] if n_cells > 1 else [""]
        words = range(first_words(self.channels_)[-1])
        return np.array([f"{cell}word{word}" for cell in cells for word in words], object)

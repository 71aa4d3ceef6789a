"""Images to word counts."""

from collections.abc import Sequence
from itertools import batched
from typing import Self

import numpy as np
from scipy import sparse
from sklearn.base import TransformerMixin
from sklearn.utils.validation import check_is_fitted

from viswords.data.inputs import ImagesLike, LabelsLike, RandomStateLike, Scheduler
from viswords.data.labelled import Dataset, Labels
from viswords.data.runner import map_images
from viswords.data.sources import as_images
from viswords.encoders.channel import RowMaker, first_words, relocated_channels
from viswords.encoders.grid import grid_of
from viswords.errors import InputError
from viswords.estimators.common import FeaturesLike, ImageEstimator, model_settings
from viswords.runtime.context import open_runtime
from viswords.settings import Settings
from viswords.training.corpus import Corpus
from viswords.training.vocabularies import learn_vocabularies, take_samples
from viswords.training.word_counts import cell_counts, counters


class BagOfWords(TransformerMixin, ImageEstimator):
    """Learns a vocabulary, and turns images into a sparse matrix of word counts.

    By default there are no spatial cells, so a column is a word. With a `grid`, the columns run
    over cells and then words. With several `features`, each has its own vocabulary, and the
    words are numbered through them all.

    Args:
        features (str, Extractor or list of them, default "dense-sift"): "dense-sift", "sift",
            "surf", "dinov2", an extractor such as ``DenseSIFT(step=4)``, or a list of these.
            With "precomputed", each image is given as its descriptors.
        n_words (int, default 4096): The number of words, over all the vocabularies.
        grid (sequence of int, default (1,)): The cells a side at each level, such as (1, 2, 4).
        max_size (int or None, default 320): Larger images are shrunk to this longest side. None
            never shrinks them.
        intensity_range (pair of float or None, default None): The stored values of black and
            white. None takes each image's own.
        bands (sequence of int or None, default None): Use only these bands, numbered from 1. Three
            act as red, green and blue, and one as grey. None uses them all.
        symmetry (str, default "none"): "mirror" counts the mirror image's words too, and "all"
            those of every right-angled turn as well.
        pca (int or None, default None): Project descriptors onto this many principal components.
        n_samples (int or None, default None): About how many descriptors k-means sees. None
            means 25 a word, and at least 150,000.
        max_iter (int, default 10): The most rounds of k-means.
        exact (bool or None, default None): If True, use textbook k-means and search every word.
            Otherwise only a shortlist of words is searched, which is far faster.
        per_class_vocabulary (bool, default False): Learn an equal share of the words from each
            class's own images. `fit` then needs the labels.
        random_state (int, Generator, RandomState or None, default 0): The seed. None gives
            another result each time.
        n_jobs (int or None, default None): The threads. None uses every core. It does not change
            the result.
        cache (bool, default True): Whether to keep slow results on disk between runs.
        scheduler (str, Dask client or None, default None): A scheduler's address or a client, to
            describe the images on a cluster.
        device (str or None, default None): "cuda" or "cuda:N" runs a network on that GPU.

    Attributes:
        centroids_ (ndarray or list of ndarray): The words, (n_words, width). With several
            `features`, it is a list with one such array for each.

    Examples:
        >>> import viswords as vw
        >>> images = vw.load_dataset("photos/train").images
        >>> vw.BagOfWords(n_words=20).fit_transform(images).shape
        (18, 20)
        >>> both = vw.BagOfWords([vw.DenseSIFT(step=4), vw.DenseSIFT(step=8)], n_words=20)
        >>> [centroids.shape for centroids in both.fit(images).centroids_]
        [(10, 128), (10, 128)]
    """

    def __init__(
        self,
        features: FeaturesLike = Settings.features,
        n_words: int = Settings.n_words,
        *,
        grid: Sequence[int] = (1,),
        max_size: int | None = Settings.max_size,
        intensity_range: tuple[float, float] | None = None,
        bands: Sequence[int] | None = None,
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
        self.bands = bands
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
        """Learn the vocabulary.

        Args:
            X (iterable of images, or Dataset): Paths, arrays or Pillow images. With
                "precomputed" features, each image's descriptors.
            y (sequence or None, default None): The labels, which only `per_class_vocabulary` uses.

        Returns:
            BagOfWords: This estimator, fitted.

        Raises:
            InputError: If a setting is wrong, there are no images, one cannot be read, or
                `per_class_vocabulary` has no labels.

        Examples:
            >>> import viswords as vw
            >>> vw.BagOfWords(n_words=20).fit(["photo.png"]).centroids_.shape
            (20, 128)
        """
        settings = Settings.of(**model_settings(self.get_params(deep=False)))
        images = as_images(X)
        if not images:
            raise InputError("There are no images (0 samples) to learn a vocabulary from.")
        if settings.per_class_vocabulary and y is None:
            raise InputError("A vocabulary for each class needs the labels. Pass y.")
        dataset = Dataset(images, Labels.of(y if self.per_class_vocabulary else [0] * len(images)))
        with (
            open_runtime(self.n_jobs, self.cache, self.scheduler, device=self.device) as runtime,
            Corpus(dataset, settings, runtime, in_parts=False) as whole,
        ):
            corpus = whole.scaled_by(np.arange(len(images)))
            samples = take_samples(corpus, settings, np.arange(len(images)), strict=True)
            self.reader_ = corpus.reader
            self.channels_ = corpus.off_device(learn_vocabularies(corpus, settings, samples))
        centroids = [counter.codebook.centroids for _, counter in counters(self.channels_)]
        self.centroids_: np.ndarray | list[np.ndarray] = (
            centroids if len(settings.feature_list) > 1 else centroids[0]
        )
        return self

    def transform(self, X: ImagesLike) -> sparse.csr_matrix:
        """Count each image's words.

        Args:
            X (iterable of images, or Dataset): As for `fit`.

        Returns:
            scipy.sparse.csr_matrix: The counts, (images, cells x words). They are whole numbers,
            held as float32 because some estimators would truncate their results to integers.

        Raises:
            InputError: If an image cannot be read.
            NotFittedError: If `fit` has not been called.

        Examples:
            >>> import viswords as vw
            >>> words = vw.BagOfWords(n_words=20, grid=(2,)).fit(["photo.png"])
            >>> words.transform(["photo.png"]).shape
            (1, 80)
        """
        check_is_fitted(self)
        make_rows = RowMaker(self.reader_, relocated_channels(self.channels_, device=self.device))
        n_words = first_words(self.channels_)[-1]
        width = grid_of(self.channels_[0].encoder.grid).n_cells * n_words
        blocks = [sparse.csr_matrix((0, width), dtype=np.float32)]
        with open_runtime(self.n_jobs, self.cache, self.scheduler, device=self.device) as runtime:
            outcomes = map_images(make_rows, as_images(X), runtime, "")
            for some in batched(outcomes, 256, strict=False):
                rows = list(zip(*(outcome.value.rows for outcome in some), strict=True))
                blocks.append(cell_counts(self.channels_, rows).reshape(-1, width).tocsr())
        return sparse.vstack(blocks, "csr")

    def get_feature_names_out(self, input_features: object = None) -> np.ndarray:
        check_is_fitted(self)
        n_cells = grid_of(self.channels_[0].encoder.grid).n_cells
        cells = [f"cell{cell}_" for cell in range(n_cells)] if n_cells > 1 else [""]
        words = range(first_words(self.channels_)[-1])
        return np.array([f"{cell}word{word}" for cell in cells for word in words], object)

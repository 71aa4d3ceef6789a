"""The whole job as one estimator."""

import contextlib
import copy
import os
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from viswords.classifiers.answers import AnswerRule, Answers
from viswords.data.sources import as_dataset, as_images
from viswords.estimators.common import ImageEstimator, model_settings
from viswords.features.base import Extractor
from viswords.model import prediction
from viswords.model.explanation import Explanation, explain_image
from viswords.model.export import Exporter
from viswords.model.file import load_model, save_model
from viswords.model.fitted import Model
from viswords.report.model_page import write_report
from viswords.report.patches import Gallery
from viswords.runtime.context import Runtime, open_runtime
from viswords.runtime.files import StrPath
from viswords.settings import RUNTIME_OPTIONS, Settings
from viswords.training.train import train_model
from viswords.validation.evaluation import Evaluation, evaluate_model
from viswords.validation.groups import images_by_fingerprint
from viswords.validation.metrics import wholly_right


class ImageClassifier(ClassifierMixin, ImageEstimator):
    """Classifies images: paths, NumPy arrays (grey or RGB) or Pillow images.

    A setting that is left alone takes the preset's value.

    Args:
        preset: "default", "phow", "accurate" or "texture".
        features: "dense-sift", "sift", "surf", "dinov2", an extractor such as
            ``DenseSIFT(step=4)``, or "precomputed" if each image is given as its descriptors.
        weights: for "dinov2", a model's name on huggingface.co or a local folder.
        max_size: larger images are shrunk to this longest side; None never shrinks.
        intensity_range: the stored values of black and white; by default each image's own.
        colour: for "vlad" and "fisher", also encode the patches' colours.
        symmetry: "none"; "mirror" pools the mirror image too; "all" every right-angled turn too.
        encoding: "histogram", "vlad" or "fisher". Only a histogram can keep or merge words.
        position: for "vlad" and "fisher", follow each descriptor with its position.
        pca: project descriptors onto this many principal components; None does not.
        n_words: the size of the k-means vocabulary.
        n_samples: about how many descriptors k-means sees; 25 a word, and at least 150,000.
        max_iter: the most rounds of k-means.
        exact: use textbook k-means and search every word, instead of shortlists.
        per_class_vocabulary: learn an equal share of the words from each class's own images.
        keep: keep only the best words: a count, a share such as 0.1, or "auto".
        rank_by: "chang", "mi", "frequency" or "random".
        n_topics: merge the words into this many topics, or "auto".
        topics_by: "roles", or by co-clustering, "images" or "labels".
        grid: the cells a side at each level, such as (1, 2, 4).
        weighting: "tf" or "tf-idf".
        kernel_map: "sqrt", "chi2" or "none".
        classifier: "svm" or "knn".
        C: the SVM's cost of an error; "auto" scales it to the spread of the vectors.
        n_neighbours: k, or "auto" to choose it by leave-one-out.
        random_state: the seed.
        n_jobs: threads; by default one a core.
        cache: whether to keep slow results on disk between runs.
        scheduler: a Dask client, or a scheduler's address.
        scratch: the folder for encoded images that do not fit in memory.
        progress: show progress bars on a terminal.
        device: for "dinov2", "cuda" or "cpu" runs k-means and the search through PyTorch too.

    Attributes:
        classes_: the labels, sorted.
        model_: the fitted stages.
    """

    def __init__(
        self,
        preset: str = "default",
        *,
        features: Any = None,
        weights: str | None = None,
        max_size: int | str | None = "preset",
        intensity_range: tuple[float, float] | None = None,
        colour: bool | None = None,
        symmetry: str | None = None,
        encoding: str | None = None,
        position: bool | None = None,
        pca: int | str | None = "preset",
        n_words: int | None = None,
        n_samples: int | None = None,
        max_iter: int | None = None,
        exact: bool | None = None,
        per_class_vocabulary: bool | None = None,
        keep: int | float | str | None = None,
        rank_by: str | None = None,
        n_topics: int | str | None = None,
        topics_by: str | None = None,
        grid: Sequence[int] | None = None,
        weighting: str | None = None,
        kernel_map: str | None = None,
        classifier: str | None = None,
        C: float | str | None = None,
        n_neighbours: int | str | None = None,
        random_state: Any = 0,
        n_jobs: int | None = None,
        cache: bool = True,
        scheduler: Any = None,
        scratch: StrPath | None = None,
        progress: bool = False,
        device: str | None = None,
    ) -> None:
        self.preset = preset
        self.features = features
        self.weights = weights
        self.max_size = max_size
        self.intensity_range = intensity_range
        self.colour = colour
        self.symmetry = symmetry
        self.encoding = encoding
        self.position = position
        self.pca = pca
        self.n_words = n_words
        self.n_samples = n_samples
        self.max_iter = max_iter
        self.exact = exact
        self.per_class_vocabulary = per_class_vocabulary
        self.keep = keep
        self.rank_by = rank_by
        self.n_topics = n_topics
        self.topics_by = topics_by
        self.grid = grid
        self.weighting = weighting
        self.kernel_map = kernel_map
        self.classifier = classifier
        self.C = C
        self.n_neighbours = n_neighbours
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.cache = cache
        self.scheduler = scheduler
        self.scratch = scratch
        self.progress = progress
        self.device = device

    def fit(self, X: Any, y: Any = None, groups: Any = None) -> Self:
        """Train on images and their labels, or on a folder, table or data set alone.

        Args:
            y: one label an image; or for several, a collection an image or a 0/1 matrix.
            groups: each image's patient or specimen. Inner validation never splits a group.
        """
        settings = Settings.of(**model_settings(self.get_params(deep=False)))
        dataset = as_dataset(X, y, groups)
        with self._runtime() as runtime:
            return self._adopt(train_model(dataset, settings, runtime))

    def decision_function(self, X: Any) -> np.ndarray:
        """Raw scores, images x classes. With two classes, the second one's margin alone."""
        scores, _ = self._scores(X)
        is_binary = scores.shape[1] == 2 and not self.model_.multilabel
        return (scores[:, 1] - scores[:, 0]) / 2 if is_binary else scores

    def predict_proba(self, X: Any) -> np.ndarray:
        """Calibrated probabilities, images x classes."""
        probabilities = self._answers(X).probabilities
        if not self.model_.multilabel:
            probabilities[~probabilities.any(axis=1)] = 1 / len(self.classes_)
        return probabilities

    def predict(self, X: Any) -> np.ndarray:
        """A label for every image, or with several labels a 0/1 matrix. See also `classify`."""
        chosen = self._answers(X).chosen
        return (
            chosen.astype(int) if self.model_.multilabel else self.classes_[chosen.argmax(axis=1)]
        )

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """The accuracy, as `evaluate` counts it: an image with no descriptors is missed."""
        check_is_fitted(self)
        with self._runtime() as runtime:
            found = evaluate_model(self.model_, as_dataset(X, y), runtime, strict=True)
        return float(np.average(wholly_right(found.truth, found.predicted), weights=sample_weight))

    def classify(
        self, images: Any, *, top: int | None = None, min_score: float | None = None
    ) -> list[prediction.Prediction]:
        """What ``viswords predict`` says: it may abstain, and it goes on past a bad file."""
        check_is_fitted(self)
        with self._runtime() as runtime:
            return list(
                prediction.classify(self.model_, as_images(images), runtime, top, min_score)
            )

    def evaluate(self, X: Any, y: Any = None, groups: Any = None) -> Evaluation:
        """Score labelled images, given as for `fit`. ``.summary()`` has the figures."""
        check_is_fitted(self)
        with self._runtime() as runtime:
            return evaluate_model(self.model_, as_dataset(X, y, groups), runtime)

    def encode(self, images: Any, *, counts: bool = False) -> np.ndarray:
        """The vectors that the classifier sees, or the raw counts in each cell."""
        check_is_fitted(self)
        images, exporter = as_images(images), Exporter(self.model_, counts)
        vectors = np.empty((len(images), exporter.width), exporter.dtype)
        with self._runtime() as runtime:
            for at, outcome in enumerate(exporter.encode(images, runtime)):
                vectors[at] = exporter.vector(outcome.value.rows)
        return vectors

    def explain(self, image: Any, label: Any = None, *, data: Any = None) -> Explanation:
        """Each patch's share of a class's score, by default the predicted class's.

        With kNN it lists the neighbours, and `data`, the training images, lets it show them.
        """
        check_is_fitted(self)
        with self._runtime() as runtime:
            known = None
            if data is not None:
                is_path = isinstance(data, str | os.PathLike)
                dataset = as_dataset(data, None if is_path else [0] * len(data))
                known = images_by_fingerprint(dataset, self.model_.reader, runtime)
            return explain_image(self.model_, image, label, known)

    def telling_words(self, X: Any, y: Any = None, *, count: int = 3) -> dict[Any, dict[int, Any]]:
        """For each class, its most telling words, each as a Pillow strip of patches from `X`."""
        evaluation = self.evaluate(X, y)
        with self._runtime() as runtime:
            gallery = Gallery(self.model_, evaluation, runtime)
        classes = enumerate(self.model_.classes)
        return {name: dict(gallery.telling_words(at, count)) for at, name in classes}

    def report(self, X: Any, y: Any = None, groups: Any = None, *, output: StrPath) -> Evaluation:
        """Write the page of ``viswords report`` for labelled images, given as for `fit`."""
        check_is_fitted(self)
        with self._runtime() as runtime:
            return write_report(self.model_, as_dataset(X, y, groups), output, runtime)

    def save(self, path: StrPath) -> None:
        """Write one file, which `viswords.load` and the commands read."""
        check_is_fitted(self)
        save_model(self.model_, path)

    def _scores(self, images: Any) -> tuple[np.ndarray, np.ndarray]:
        check_is_fitted(self)
        images = as_images(images)
        scores, blank = np.empty((len(images), len(self.classes_))), np.empty(len(images), bool)
        with self._runtime() as runtime:
            for at, outcome in enumerate(prediction.score_images(self.model_, images, runtime)):
                scores[at], blank[at] = outcome.value.scores, outcome.value.blank
        return scores, blank

    def _answers(self, images: Any) -> Answers:
        scores, blank = self._scores(images)
        return AnswerRule(self.model_.calibration).answers(scores, blank)

    def _runtime(self) -> contextlib.AbstractContextManager[Runtime]:
        return open_runtime(**{name: getattr(self, name) for name in RUNTIME_OPTIONS})

    def _adopt(self, model: Model) -> Self:
        self.model_, self.classes_ = model, np.array(model.classes)
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags


def load(
    path: StrPath,
    *,
    weights: str | None = None,
    features: Extractor | Sequence[Extractor | str] = (),
) -> ImageClassifier:
    """Open a saved model. For "dinov2", `weights` says where its weights are on this machine."""
    given = features if isinstance(features, list | tuple) else [features]
    own = [copy.copy(each) for each in given if isinstance(each, Extractor)]
    model = load_model(path, weights=weights, own_extractors=own)
    return ImageClassifier(**model.settings)._adopt(model)

"""The whole job as one estimator."""

import contextlib
import copy
import os
from collections.abc import Mapping, Sequence
from typing import Self

import numpy as np
from PIL import Image
from sklearn.base import ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from viswords.classifiers.answers import AnswerRule
from viswords.data.inputs import (
    DataLike,
    GroupsLike,
    ImageLike,
    ImagesLike,
    LabelsLike,
    RandomStateLike,
    Scheduler,
)
from viswords.data.labelled import Label
from viswords.data.sources import as_dataset, as_images
from viswords.estimators.common import ImageEstimator, model_settings
from viswords.features.base import Extractor
from viswords.maps.mapping import map_image
from viswords.maps.result import Map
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
    """Learns to label images: paths, NumPy arrays (grey or RGB) or Pillow images.

    A setting that is left at None takes the preset's value, or one that suits the chosen features
    and encoding. The values given here are those of the default preset.

    Args:
        preset (str, default "default"): "default", "pretrained", "accurate", "texture" or "phow".
        features (str, Extractor or list of them, default None): the local descriptors, each with
            a vocabulary of its own: "dense-sift", "patches", "colour", "sift", "surf",
            "mobilenet", "efficientnet", "dinov2", or an object such as ``DenseSIFT(step=4)``.
            "precomputed" takes each image as its descriptors. The preset has the first three.
        weights (str or None, default None): a network's name on huggingface.co, or its folder.
        max_size (int or None, default "preset"): larger images are shrunk to this longest side,
            320 in the preset. None never shrinks.
        intensity_range (pair of float or None, default None): the stored values of black and
            white. None takes each image's own.
        bands (sequence of int or None, default None): use only these bands, numbered from 1. Three
            act as red, green and blue, and one as grey. None uses them all.
        colour (bool or None, default None): add "colour" to the features, or remove it.
        symmetry (str or None, default None): "none"; "mirror" pools the mirror image too; "all"
            pools every right-angled turn too.
        encoding (str or None, default None): "histogram", "vlad" or "fisher". Only a histogram
            can keep or merge words.
        position (bool or None, default None): for "vlad" and "fisher", follow each descriptor
            with its position.
        pca (int or None, default "preset"): project descriptors onto this many principal
            components. None, as in the preset, does not.
        n_words (int or None, default None): the words of all the vocabularies together, 3,584.
        n_samples (int or None, default None): about how many descriptors k-means sees in all.
            None gives the largest vocabulary 25 a word, and at least 150,000.
        max_iter (int or None, default None): the most rounds of k-means, 10.
        exact (bool or None, default None): use textbook k-means and search every word, instead
            of shortlists.
        per_class_vocabulary (bool or None, default None): learn an equal share of the words from
            each class's own images.
        keep (int, float, "auto" or None, default None): keep only the best words: a count, or a
            share such as 0.1.
        rank_by (str or None, default None): "chang", "mi", "frequency" or "random".
        n_topics (int, "auto" or None, default None): merge the words into this many topics.
        topics_by (str or None, default None): "roles", or by co-clustering, "images" or "labels".
        grid (sequence of int or None, default None): the cells a side at each level, (1, 2, 4).
        weighting (str or None, default None): "tf" or "tf-idf".
        kernel_map (str or None, default None): "cbrt", "sqrt", "chi2" or "none".
        classifier (str or None, default None): "svm" or "knn".
        C (float, "auto" or None, default None): the SVM's cost of an error. "auto" scales it to
            the spread of the vectors.
        n_neighbours (int, "auto" or None, default None): k. "auto" chooses it by leave-one-out.
        random_state (int, Generator, RandomState or None, default 0): the seed.
        n_jobs (int or None, default None): threads. None uses one for each core.
        cache (bool, default True): whether to keep slow results on disk between runs.
        scheduler (str, Client or None, default None): a Dask scheduler's address, or a client.
        scratch (path or None, default None): the folder for encoded images that do not fit in
            memory. None takes the temporary folder.
        progress (bool, default False): show progress bars on a terminal.
        device (str or None, default None): "cuda" or "cuda:N" runs a network on that GPU.

    Attributes:
        classes_ (ndarray): the labels, sorted.
        model_ (Model): the fitted stages. ``model_.summary()`` is what ``viswords info`` shows.

    Examples:
        >>> import viswords as vw
        >>> clf = vw.ImageClassifier(n_words=100).fit("photos/train")
        >>> clf.predict(["photo.png"]).tolist()
        ['blobs']
        >>> clf.score("photos/test")
        1.0
    """

    classes_: np.ndarray
    model_: Model

    def __init__(
        self,
        preset: str = "default",
        *,
        features: str | Extractor | Sequence[str | Extractor] | None = None,
        weights: StrPath | None = None,
        max_size: int | str | None = "preset",
        intensity_range: tuple[float, float] | None = None,
        bands: Sequence[int] | None = None,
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
        random_state: RandomStateLike = 0,
        n_jobs: int | None = None,
        cache: bool = True,
        scheduler: Scheduler = None,
        scratch: StrPath | None = None,
        progress: bool = False,
        device: str | None = None,
    ) -> None:
        self.preset = preset
        self.features = features
        self.weights = weights
        self.max_size = max_size
        self.intensity_range = intensity_range
        self.bands = bands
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

    def fit(
        self, X: DataLike, y: LabelsLike | None = None, groups: GroupsLike | None = None
    ) -> Self:
        """Learn the vocabularies and the classifier.

        Args:
            X (iterable of images, path or Dataset): the images, or alone a folder, a table, a
                data frame or a data set.
            y (sequence or None, default None): with images, one label for each; or for several
                labels, a collection for each or a 0/1 matrix.
            groups (sequence or None, default None): each image's patient or specimen.
                Validation inside the training images never splits a group.

        Returns:
            ImageClassifier: itself.

        Raises:
            InputError: if a setting cannot be used, or the data has fewer than two classes. A
                file that cannot be read is left out with a warning.

        Examples:
            >>> import viswords as vw
            >>> vw.ImageClassifier(n_words=50).fit("photos/train").classes_.tolist()
            ['across', 'blobs', 'down']
        """
        settings = Settings.of(**model_settings(self.get_params(deep=False)))
        dataset = as_dataset(X, y, groups)
        with self._runtime() as runtime:
            return self._adopt(train_model(dataset, settings, runtime))

    def decision_function(self, X: ImagesLike) -> np.ndarray:
        """Give the raw scores.

        Args:
            X (iterable of images): paths, arrays or Pillow images, or a table or frame.

        Returns:
            ndarray: images x classes. With two classes, the second one's margin alone.

        Raises:
            InputError: if an image cannot be read.

        Examples:
            >>> import viswords as vw
            >>> clf = vw.ImageClassifier(n_words=50).fit("photos/train")
            >>> clf.decision_function(["photo.png"]).shape
            (1, 3)
        """
        scores, *_ = self._scores(X)
        is_binary = scores.shape[1] == 2 and not self.model_.multilabel
        return (scores[:, 1] - scores[:, 0]) / 2 if is_binary else scores

    def predict_proba(self, X: ImagesLike) -> np.ndarray:
        """Give calibrated probabilities.

        Args:
            X (iterable of images): paths, arrays or Pillow images, or a table or frame.

        Returns:
            ndarray: images x classes. They fall towards equal, or with several labels towards 0,
            as an image grows unfamiliar. For a blank image they are just that.

        Raises:
            InputError: if an image cannot be read.

        Examples:
            >>> import viswords as vw
            >>> clf = vw.ImageClassifier(n_words=50).fit("photos/train")
            >>> round(float(clf.predict_proba(["photo.png"]).sum()), 6)
            1.0
        """
        scored = self._scores(X)
        probabilities = AnswerRule(self.model_.calibration).answers(*scored).probabilities
        if not self.model_.multilabel:
            probabilities[~probabilities.any(axis=1)] = 1 / len(self.classes_)
        return probabilities

    def predict(self, X: ImagesLike) -> np.ndarray:
        """Label every image, as scikit-learn expects. `classify` may abstain instead.

        Args:
            X (iterable of images): paths, arrays or Pillow images, or a table or frame.

        Returns:
            ndarray: a label for each image, or with several labels a 0/1 matrix over `classes_`.
            A blank image gets the first class, or with several labels none.

        Raises:
            InputError: if an image cannot be read.

        Examples:
            >>> import viswords as vw
            >>> clf = vw.ImageClassifier(n_words=50).fit("photos/train")
            >>> clf.predict(["photo.png"]).tolist()
            ['blobs']
        """
        scores, blank, _ = self._scores(X)
        chosen = AnswerRule(self.model_.calibration).answers(scores, blank).chosen
        return (
            chosen.astype(int) if self.model_.multilabel else self.classes_[chosen.argmax(axis=1)]
        )

    def score(
        self,
        X: DataLike,
        y: LabelsLike | None = None,
        sample_weight: Sequence[float] | np.ndarray | None = None,
    ) -> float:
        """Give the accuracy, as `evaluate` counts it: a blank image is missed.

        Args:
            X (iterable of images, path or Dataset): the images, or alone a folder, a table, a
                data frame or a data set.
            y (sequence or None, default None): with images, one label for each; or for several
                labels, a collection for each or a 0/1 matrix.
            sample_weight (sequence or None, default None): each image's weight.

        Returns:
            float: the share of images that get exactly their labels.

        Raises:
            InputError: if an image cannot be read, or the model knows none of the labels.

        Examples:
            >>> import viswords as vw
            >>> clf = vw.ImageClassifier(n_words=50).fit("photos/train")
            >>> clf.score("photos/test")
            1.0
        """
        check_is_fitted(self)
        with self._runtime() as runtime:
            found = evaluate_model(self.model_, as_dataset(X, y), runtime, strict=True)
        return float(np.average(wholly_right(found.truth, found.predicted), weights=sample_weight))

    def classify(
        self, images: ImagesLike, *, top: int | None = None, min_score: float | None = None
    ) -> prediction.Predictions:
        """Say what ``viswords predict`` says. It may abstain, and it goes on past a bad file.

        Args:
            images (iterable of images): paths, arrays or Pillow images, or a table or frame.
            top (int or None, default None): list this many labels. None lists the likeliest, or
                with several labels all that are as likely as not.
            min_score (float or None, default None): list no label that is less likely than this.
                An unfamiliar image gets no label unless this is 0.

        Returns:
            Predictions: a list with a `Prediction` for each image.

        Raises:
            InputError: if `top` or `min_score` is out of range.

        Examples:
            >>> import viswords as vw
            >>> clf = vw.ImageClassifier(n_words=50).fit("photos/train")
            >>> clf.classify(["photo.png"])[0].label
            'blobs'
        """
        check_is_fitted(self)
        images = as_images(images)
        with self._runtime() as runtime:
            answers = prediction.classify(self.model_, images, runtime, top, min_score)
            return prediction.Predictions(answers, images)

    def map(
        self,
        image: ImageLike,
        *,
        window: int | None = None,
        step: int | None = None,
        smooth: float = 0,
        min_score: float | None = None,
        pixel_size: float | None = None,
        probabilities: bool = True,
        colours: Mapping[Label, str] | None = None,
    ) -> Map:
        """Label every window of a whole slide, a scene or any large image.

        Args:
            image (path, ndarray or Pillow image): the image. A large file is read by windows.
            window (int or None, default None): a window's side, in the image's pixels. None
                takes the size of the training images, at their scale.
            step (int or None, default None): the image's pixels from one window to the next.
                None takes a quarter of the window.
            smooth (float, default 0): average the probabilities over about this many of the
                image's pixels to each side. Half a window often gets more of the image right.
            min_score (float or None, default None): give no label that is less likely than this.
                An unfamiliar window gets no label unless this is 0.
            pixel_size (float or None, default None): the side of the image's pixels in metres.
                None takes what the file says.
            probabilities (bool, default True): keep them, at 4 bytes for each window and class.
            colours (mapping or None, default None): some classes' colours in the outputs, such as
                ``{"water": "navy", "sand": "#e2c290"}``.

        Returns:
            Map: its `labels`, `probabilities` and `shares`, and methods that save them.

        Raises:
            InputError: if the image cannot be read, or a setting is out of range.

        Examples:
            >>> import viswords as vw
            >>> clf = vw.ImageClassifier(n_words=50).fit("photos/train")
            >>> land = clf.map("photo.png")
            >>> max(land.shares, key=land.shares.get)
            'blobs'
        """
        check_is_fitted(self)
        with self._runtime() as runtime:
            choices = window, step, min_score, pixel_size, probabilities, colours, smooth
            return map_image(self.model_, image, runtime, *choices)

    def evaluate(
        self, X: DataLike, y: LabelsLike | None = None, groups: GroupsLike | None = None
    ) -> Evaluation:
        """Score labelled images. A file that cannot be read is left out with a warning.

        Args:
            X (iterable of images, path or Dataset): the images, or alone a folder, a table, a
                data frame or a data set.
            y (sequence or None, default None): with images, one label for each; or for several
                labels, a collection for each or a 0/1 matrix.
            groups (sequence or None, default None): each image's patient or specimen.
                Those that were in training too are reported.

        Returns:
            Evaluation: the answers beside the truth. ``.summary()`` has the figures.

        Raises:
            InputError: if the model knows none of the labels, or no image can be read.

        Examples:
            >>> import viswords as vw
            >>> clf = vw.ImageClassifier(n_words=50).fit("photos/train")
            >>> clf.evaluate("photos/test").summary()["accuracy"]
            1.0
        """
        check_is_fitted(self)
        with self._runtime() as runtime:
            return evaluate_model(self.model_, as_dataset(X, y, groups), runtime)

    def encode(self, images: ImagesLike, *, counts: bool = False) -> np.ndarray:
        """Give the vectors that the classifier sees.

        Args:
            images (iterable of images): paths, arrays or Pillow images, or a table or frame.
            counts (bool, default False): give the raw counts in each cell instead.

        Returns:
            ndarray: a row for each image. Columns run over the grid's cells, and within each
            over the words of all the histograms. A network's pooled values follow.

        Raises:
            InputError: if an image cannot be read, or counts are asked of a model without any.

        Examples:
            >>> import viswords as vw
            >>> clf = vw.ImageClassifier(n_words=50).fit("photos/train")
            >>> clf.encode(["photo.png"], counts=True).reshape(21, -1).shape
            (21, 50)
        """
        check_is_fitted(self)
        images, exporter = as_images(images), Exporter(self.model_, counts)
        vectors = np.empty((len(images), exporter.width), exporter.dtype)
        with self._runtime() as runtime:
            for at, outcome in enumerate(exporter.encode(images, runtime)):
                vectors[at] = exporter.vector(outcome.value.rows)
        return vectors

    def explain(
        self, image: ImageLike, label: Label | None = None, *, data: DataLike | None = None
    ) -> Explanation:
        """Take a class's score apart into each patch's share.

        Args:
            image (path, ndarray or Pillow image): the image.
            label (label or None, default None): the class. None takes the predicted one.
            data (images, path, Dataset or None, default None): for kNN, the training images, so
                that the neighbours can be shown.

        Returns:
            Explanation: which `plot_explanation` draws.

        Raises:
            InputError: if the image is blank or cannot be read, or the model has no such class.

        Examples:
            >>> import viswords as vw
            >>> clf = vw.ImageClassifier(n_words=50).fit("photos/train")
            >>> clf.explain("photo.png", "down").label
            'down'
        """
        check_is_fitted(self)
        with self._runtime() as runtime:
            known = None
            if data is not None:
                if isinstance(data, str | os.PathLike):
                    dataset = as_dataset(data)
                else:
                    images = as_images(data)
                    dataset = as_dataset(images, [0] * len(images))
                known = images_by_fingerprint(dataset, self.model_.reader, runtime)
            return explain_image(self.model_, image, label, known)

    def telling_words(
        self, X: DataLike, y: LabelsLike | None = None, *, count: int = 3
    ) -> dict[Label, dict[int, Image.Image | None]]:
        """Find real patches of the words that add most to each class's score.

        Args:
            X (iterable of images, path or Dataset): the images, or alone a folder, a table, a
                data frame or a data set.
            y (sequence or None, default None): with images, one label for each; or for several
                labels, a collection for each or a 0/1 matrix.
            count (int, default 3): the most words for each class.

        Returns:
            dict: for each class, a Pillow strip of patches by each word's number.

        Raises:
            InputError: as `evaluate` does.

        Examples:
            >>> import viswords as vw
            >>> clf = vw.ImageClassifier(n_words=50).fit("photos/train")
            >>> len(clf.telling_words("photos/test", count=2)["blobs"])
            2
        """
        evaluation = self.evaluate(X, y)
        with self._runtime() as runtime:
            gallery = Gallery(self.model_, evaluation, runtime)
        classes = enumerate(self.model_.classes)
        return {name: dict(gallery.telling_words(at, count)) for at, name in classes}

    def report(
        self,
        X: DataLike,
        y: LabelsLike | None = None,
        groups: GroupsLike | None = None,
        *,
        output: StrPath,
    ) -> Evaluation:
        """Write the page of ``viswords report``.

        Args:
            X (iterable of images, path or Dataset): the images, or alone a folder, a table, a
                data frame or a data set.
            y (sequence or None, default None): with images, one label for each; or for several
                labels, a collection for each or a 0/1 matrix.
            groups (sequence or None, default None): each image's patient or specimen.
            output (path): the HTML file to write.

        Returns:
            Evaluation: what the page shows.

        Raises:
            InputError: as `evaluate` does, or if `output` holds another kind of file.

        Examples:
            >>> import viswords as vw
            >>> clf = vw.ImageClassifier(n_words=50).fit("photos/train")
            >>> clf.report("photos/test", output="report.html").summary()["n_images"]
            6
        """
        check_is_fitted(self)
        with self._runtime() as runtime:
            return write_report(self.model_, as_dataset(X, y, groups), output, runtime)

    def save(self, path: StrPath) -> None:
        """Write one file, which `load` and the commands read.

        Args:
            path (path): the file. An earlier model there is replaced.

        Raises:
            InputError: if it cannot be written, or holds another kind of file.

        Examples:
            >>> import viswords as vw
            >>> clf = vw.ImageClassifier(n_words=50).fit("photos/train")
            >>> clf.save("model.vw")
        """
        check_is_fitted(self)
        save_model(self.model_, path)

    def _scores(self, images: ImagesLike) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each image's raw scores, whether it is blank, and its strangeness."""
        check_is_fitted(self)
        images = as_images(images)
        scores, blank = np.empty((len(images), len(self.classes_))), np.empty(len(images), bool)
        strangeness = np.empty(len(images))
        with self._runtime() as runtime:
            for at, outcome in enumerate(prediction.score_images(self.model_, images, runtime)):
                scores[at], blank[at] = outcome.value.scores, outcome.value.blank
                strangeness[at] = outcome.value.strangeness.max()
        return scores, blank, strangeness

    def _runtime(self) -> contextlib.AbstractContextManager[Runtime]:
        return open_runtime(**{name: getattr(self, name) for name in RUNTIME_OPTIONS})

    def _adopt(self, model: Model) -> Self:
        self.model_, self.classes_ = model, np.array(model.classes)
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags


def load(
    path: StrPath,
    *,
    weights: StrPath | None = None,
    features: Extractor | Sequence[Extractor | str] = (),
) -> ImageClassifier:
    """Open a saved model.

    Args:
        path (path): a file from `ImageClassifier.save` or ``viswords train``.
        weights (str or None, default None): for "dinov2", where its weights are on this machine.
        features (Extractor or list, default ()): your own extractors, with the settings that they
            had in training. A model holds no code, so it needs them back.

    Returns:
        ImageClassifier: fitted, with the settings that it was trained with.

    Raises:
        InputError: if the file is damaged or too new, or an extractor or its weights are missing.

    Examples:
        >>> import viswords as vw
        >>> vw.ImageClassifier(n_words=50).fit("photos/train").save("model.vw")
        >>> vw.load("model.vw").predict(["photo.png"]).tolist()
        ['blobs']
    """
    given = features if isinstance(features, list | tuple) else [features]
    own = [copy.copy(each) for each in given if isinstance(each, Extractor)]
    model = load_model(
        path, weights=None if weights is None else os.fspath(weights), own_extractors=own
    )
    settings = dict(model.settings)
    # Where the features say it already, `colour` would only overrule a later change of them.
    if Settings.of(features=settings["features"]).colour == settings["colour"]:
        settings["colour"] = None
    return ImageClassifier(**settings)._adopt(model)

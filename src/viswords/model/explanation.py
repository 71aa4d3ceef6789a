"""A class's score, taken apart into each descriptor's share."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from viswords.data.pixels import PixelRule, as_rgb
from viswords.encoding.describer import opened
from viswords.encoding.grid import grid_of
from viswords.encoding.histogram import HistogramMap, WordCounter
from viswords.encoding.passes import Encoder
from viswords.encoding.store import Vectors
from viswords.encoding.views import upright_xy
from viswords.errors import InputError, some_of
from viswords.features.base import Features, to_bytes
from viswords.model.fitted import Model
from viswords.model.neighbours import NeighbourClassifier
from viswords.runtime.workers import SERIAL

_SHOWN_SIZE = 900


@dataclass(frozen=True)
class Neighbour:
    """A training image that voted. `image` is None unless the training data was given."""

    labels: tuple[Any, ...]
    distance: float
    image: Any = None


@dataclass(frozen=True, eq=False)
class Explanation:
    """Why an image gets its score for `label`. For an SVM, ``shares.sum() + constant == score``.

    Attributes:
        picture: the upright image as RGB bytes, shrunk if it is large.
        xy, patch_sizes: each descriptor's centre and side, in the pixels of `picture`.
        shares: what each descriptor adds to the score. With kNN they are all zero.
        constant: the class's bias.
        neighbours: with kNN, the images that voted.
    """

    label: Any
    score: float
    probability: float
    constant: float
    picture: np.ndarray
    xy: np.ndarray
    patch_sizes: np.ndarray
    shares: np.ndarray
    neighbours: tuple[Neighbour, ...] = ()

    def heat_map(self) -> np.ndarray:
        """The shares, each spread over the middle of its patch. It has the picture's shape."""
        from scipy.ndimage import gaussian_filter

        height, width = self.picture.shape[:2]
        reach = self.patch_sizes[:, None] / 3
        low = np.floor(self.xy + 0.5 - reach).astype(int).clip(0, (width - 1, height - 1))
        high = np.maximum(np.ceil(self.xy + 0.5 + reach).astype(int), low + 1).clip(
            0, (width, height)
        )
        density = self.shares / (high - low).prod(axis=1)
        steps = np.zeros((height + 1, width + 1))
        for rows, columns, sign in (
            (low, low, 1),
            (low, high, -1),
            (high, low, -1),
            (high, high, 1),
        ):
            np.add.at(steps, (rows[:, 1], columns[:, 0]), sign * density)
        heat = steps.cumsum(axis=0).cumsum(axis=1)[:-1, :-1]
        return gaussian_filter(heat, np.median(self.patch_sizes) / 10)  # hides the patches' grid


class Reading:
    """One image as a model sees it: its descriptors, their sums and its vector."""

    def __init__(self, model: Model, image: Any) -> None:
        if model.describer.extractor is None:
            raise InputError("This model takes descriptor arrays, so there is no picture to show.")
        self.model, self.image = model, opened(image)
        self.parts = [part for part in model.describer.describe(self.image)[0] if len(part)]
        self.is_blank = all(part.is_blank for part in self.parts)
        encoder: Encoder = model.encoder
        self._sums = encoder.start()
        for part in self.parts:
            encoder.add(self._sums, part, SERIAL)
        self._row = encoder.finish(self._sums)
        self.vector = Vectors.of([self._row], model.vector_map).block(slice(None))[0]

    def picture(self, max_size: int) -> np.ndarray:
        return picture_of(self.image, max_size, self.model.describer.pixel_rule)

    def places(self, picture: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The descriptors' centres and sides in the pixels of `picture`."""
        scale = max(picture.shape[:2]) / max(self.parts[0].image_size or ())
        xy = np.concatenate([upright_xy(part) for part in self.parts])
        sizes = np.concatenate([np.asarray(part.patch_sizes) for part in self.parts])
        return (xy + 0.5) * scale - 0.5, sizes * scale

    def shares(self, weights: np.ndarray, words: list[np.ndarray] | None = None) -> np.ndarray:
        """Each descriptor's part of ``weights @ vector``.

        A value of the vector is a function of a sum over descriptors, and each descriptor gets
        of that value what it gave to the sum. `words` saves searching each part again.
        """
        encoder, vector_map = self.model.encoder, self.model.vector_map
        products = weights.astype(np.float64) * self.vector
        if not isinstance(encoder, WordCounter):
            worth: Any = encoder.worth_of_sums(self._sums, products)
            return np.concatenate([encoder.shares(part, worth) for part in self.parts])
        assert isinstance(vector_map, HistogramMap)
        counts = vector_map.fill_counts(self._row, np.empty(vector_map.n_counts, np.float32))
        grid, per_count = grid_of(encoder.grid), products.reshape(-1, *counts.shape).sum(axis=0)
        worth = (per_count / counts.clip(1))[grid.cells_of_tile].sum(axis=1)

        def shares_of(part: Features, its_words: np.ndarray) -> np.ndarray:
            return worth[grid.tiles_of(part), vector_map.word_map[its_words]]

        return np.concatenate(
            list(map(shares_of, self.parts, words or map(encoder.words, self.parts)))
        )


def picture_of(image: Any, max_size: int, rule: PixelRule | None = None) -> np.ndarray:
    """Upright RGB bytes, by the same intensity rule that a model applies."""
    rule = PixelRule(max_size, rule.intensity_range if rule else None)
    return to_bytes(as_rgb(rule.read(image, colour=True).pixels))


def explain_image(
    model: Model, image: Any, label: Any = None, training_images: dict[bytes, Any] | None = None
) -> Explanation:
    """`training_images`, by fingerprint, lets a kNN explanation show its neighbours."""
    names = [str(name) for name in model.classes]
    if label is not None and str(label) not in names:
        raise InputError(f"The model has no class '{label}'. Its classes are {some_of(names, 20)}.")
    reading, classifier = Reading(model, image), model.classifier
    if reading.is_blank:
        name = getattr(reading.image, "path", "The image")
        raise InputError(f"{name}: it is blank or tiny, so it has no descriptors to explain.")
    scores = classifier.scores(reading.vector[None])
    chances = model.calibration.probabilities(scores)[0]
    at = int(chances.argmax()) if label is None else names.index(str(label))
    picture = reading.picture(_SHOWN_SIZE)
    xy, sizes = reading.places(picture)

    neighbours: list[Neighbour] = []
    if isinstance(classifier, NeighbourClassifier):
        shares, constant = np.zeros(len(xy)), float(scores[0, at])
        near, distances = classifier.neighbours(reading.vector[None], classifier.k)
        for row, distance in zip(near[0], distances[0].tolist(), strict=True):
            labels = tuple(model.classes[k] for k in np.flatnonzero(classifier.member[row]))
            found = (training_images or {}).get(model.diagnostics["fingerprints"][row].tobytes())
            neighbours.append(Neighbour(labels, distance, found))
    else:
        shares, constant = reading.shares(classifier.weights[at]), float(classifier.biases[at])
    return Explanation(
        model.classes[at], float(scores[0, at]), float(chances[at]), constant,
        picture, xy, sizes, shares, tuple(neighbours),
    )  # fmt: skip

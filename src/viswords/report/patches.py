"""Finding real patches of words in a few images of each class."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from PIL import Image

from viswords.encoding.histogram import WordCounter
from viswords.features.base import Features
from viswords.model.explanation import Reading
from viswords.model.fitted import Model
from viswords.model.neighbours import NeighbourClassifier
from viswords.runtime.context import Runtime
from viswords.validation.evaluation import Evaluation
from viswords.vocabulary.kmeans import squared_errors
from viswords.vocabulary.search import nearest

SIDE = 48
_FEWEST_IMAGES, _IMAGES_PER_CLASS = 75, 4
_PICTURE_SIZE = 640
_PATCH = np.dtype(
    [("word", "i4"), ("misfit", "f4"), ("image", "i4"), ("x", "f4"), ("y", "f4"), ("side", "f4")]
)


@dataclass(frozen=True, eq=False)
class _Visit:
    """One image's best patches for each word, and how much each word says for the image's class.

    `extremes` has patches for the ends of a ranking, numbered by their place in those ends.
    """

    picture: Image.Image
    label: int
    patches: np.ndarray
    extremes: np.ndarray
    evidence: np.ndarray


class Gallery:
    """Patches from the images of each class that the model was surest of."""

    def __init__(self, model: Model, evaluation: Evaluation, runtime: Runtime) -> None:
        self._model, self._weights = model, _class_weights(model)
        per_class = max(_IMAGES_PER_CLASS, _FEWEST_IMAGES // len(model.classes))
        chosen = []
        for label in range(len(model.classes)):
            chances = evaluation.probabilities[:, label] * evaluation.truth.member[:, label]
            surest = np.argsort(-chances, kind="stable")[:per_class]
            chosen += [(evaluation.images[row], label) for row in surest if chances[row] > 0]
        self._visits: list[_Visit] = []
        with runtime.progress("Finding patches", len(chosen)) as advance:
            for visit in runtime.threads.map(lambda job: self._visit(*job), enumerate(chosen)):
                self._visits.append(visit)
                advance(1)

    def telling_words(self, label: int, count: int = 3, length: int = 8) -> list[tuple[int, Any]]:
        """The words that add most to the class's score in several of its images, as strips."""
        visits = [visit for visit in self._visits if visit.label == label]
        if not visits:
            return []
        evidence = sum(np.sign(visit.evidence) * np.abs(visit.evidence) ** 0.5 for visit in visits)
        patches = _joined(visit.patches for visit in visits)
        words = np.argsort(-evidence, kind="stable")[:count]
        return [
            (int(word), self._strip(_varied(patches[patches["word"] == word])[:length]))
            for word in words
            if evidence[word] > 0  # type: ignore[index]
        ]

    def extreme_words(self, length: int = 8) -> list[Any]:
        patches = _joined(visit.extremes for visit in self._visits)
        places = range(len(self._model.diagnostics["extreme_words"]))
        return [self._strip(_varied(patches[patches["word"] == at])[:length]) for at in places]

    def side_by_side(self, groups: Iterable[np.ndarray], length: int = 8) -> list[Any]:
        """For each group of words, a strip with the most typical patch of each."""
        patches = _best_of_each(_joined(visit.patches for visit in self._visits))
        return [self._strip(patches[np.isin(patches["word"], words)][:length]) for words in groups]

    def _visit(self, number: int, job: tuple[Any, int]) -> _Visit:
        (image, label), model = job, self._model
        reading = Reading(model, image)
        picture = reading.picture(min(model.describer.pixel_rule.max_size or 10**6, _PICTURE_SIZE))
        xy, sides = reading.places(picture)
        words = [model.encoder.words(part) for part in reading.parts]
        shares = reading.shares(self._weights[label], words)
        found = np.empty(len(xy), _PATCH)
        found["word"], found["image"], found["side"] = np.concatenate(words), number, sides
        found["x"], found["y"], found["misfit"] = *xy.T, -shares
        extremes = found[:0]
        if isinstance(encoder := model.encoder, WordCounter):
            points = np.concatenate([_points(encoder, part) for part in reading.parts])
            found["misfit"] = squared_errors(
                points, encoder.codebook.centroids, found["word"].copy()
            )
            if (ends := model.diagnostics.get("extreme_centroids")) is not None:
                rows = nearest(ends, points)
                extremes = found[rows]
                extremes["word"] = np.arange(len(ends))
                extremes["misfit"] = squared_errors(ends, points[rows], extremes["word"].copy())
        shown = np.concatenate([part.descriptors.any(axis=1) for part in reading.parts])
        shown &= found["word"] >= 0
        found, shares = found[shown], shares[shown]  # a flat patch has nothing to look at
        evidence = np.bincount(found["word"], shares, model.encoder.n_words)
        left = found["x"] < picture.shape[1] / 2
        best = _joined(_best_of_each(found[half]) for half in (left, ~left))
        return _Visit(Image.fromarray(picture), label, best, extremes, evidence)

    def _strip(self, patches: np.ndarray) -> Image.Image | None:
        crops = [crop(self._visits[p["image"]].picture, p["x"], p["y"], p["side"]) for p in patches]
        return strip_of(crops) if crops else None


def crop(picture: Image.Image, x: float, y: float, side: float) -> Image.Image:
    """A square around (x, y), moved inside the picture if need be."""
    side = min(max(float(side), 4), *picture.size)
    left, top = (
        min(max(float(centre) + 0.5 - side / 2, 0), length - side)
        for centre, length in zip((x, y), picture.size, strict=True)
    )
    box = left, top, min(left + side, picture.width), min(top + side, picture.height)
    return picture.resize((SIDE, SIDE), Image.Resampling.BICUBIC, box)


def strip_of(crops: Sequence[Image.Image]) -> Image.Image:
    strip = Image.new("RGB", ((SIDE + 2) * len(crops) - 2, SIDE), "grey")
    for at, patch in enumerate(crops):
        strip.paste(patch, ((SIDE + 2) * at, 0))
    return strip


def _points(counter: WordCounter, part: Features) -> np.ndarray:
    if counter.projection is not None:
        return counter.projection.apply(part.descriptors)
    return part.descriptors.astype(counter.codebook.centroids.dtype, copy=False)


def _joined(parts: Iterable[np.ndarray]) -> np.ndarray:
    return np.concatenate([np.empty(0, _PATCH), *parts])


def _best_of_each(patches: np.ndarray, field: str = "word") -> np.ndarray:
    """The best-fitting patch for each value of `field`, best first."""
    misfits, keys = patches["misfit"].copy(), patches[field].copy()
    least = np.full(keys.max(initial=0) + 1, np.inf, np.float32)
    np.minimum.at(least, keys, misfits)
    rows = np.flatnonzero(misfits == least[keys])
    rows = rows[np.unique(keys[rows], return_index=True)[1]]
    return patches[rows[np.argsort(misfits[rows], kind="stable")]]


def _varied(patches: np.ndarray) -> np.ndarray:
    """Each image's best patch, and only then the others."""
    firsts = _best_of_each(patches, "image")
    others = patches[~np.isin(patches, firsts)]
    return np.concatenate([firsts, others[np.argsort(others["misfit"], kind="stable")]])


def _class_weights(model: Model) -> np.ndarray:
    """kNN has no weights, so each class's mean vector less the mean of all stands in."""
    classifier = model.classifier
    if not isinstance(classifier, NeighbourClassifier):
        return classifier.weights
    known = classifier.vectors
    means = np.zeros((classifier.n_classes, known.width), np.float32)
    for mean, inside in zip(means, classifier.member.T, strict=True):
        if inside.any():
            mean[:] = known.block(np.flatnonzero(inside)[:32]).mean(axis=0)
    return means - means.mean(axis=0)

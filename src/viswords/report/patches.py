"""Finding real patches of words in a few images of each class."""

import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image

from viswords.data.runner import opened
from viswords.encoders.channel import Channel, Channels, first_words
from viswords.encoders.vectors import Vectors
from viswords.errors import check_width
from viswords.model.analysis import Analysis, analyse
from viswords.model.fitted import Model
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

    `extremes` has patches for the ends of a ranking, whose words are counted in ascending order.
    """

    picture: Image.Image
    label: int
    patches: np.ndarray
    extremes: np.ndarray
    evidence: np.ndarray


class Gallery:
    """Patches from the images of each class that the model was surest of."""

    def __init__(self, model: Model, evaluation: Evaluation, runtime: Runtime) -> None:
        self._model, self._weights = model, model.classifier.class_weights()
        ranking = model.diagnostics.ranking
        self._ends = ranking.channels if ranking else ()
        per_class = max(_IMAGES_PER_CLASS, _FEWEST_IMAGES // len(model.classes))
        chosen = []
        for label in range(len(model.classes)):
            chances = evaluation.probabilities[:, label] * evaluation.truth.indicator[:, label]
            surest = np.argsort(-chances, kind="stable")[:per_class]
            chosen += [(evaluation.images[row], label) for row in surest if chances[row] > 0]
        self._visits: list[_Visit] = []
        with runtime.progress("Finding patches", len(chosen)) as advance:
            for visit in runtime.threads.map(lambda job: self._visit(*job), enumerate(chosen)):
                self._visits.append(visit)
                advance(1)

    def telling_words(
        self, label: int, count: int = 3, length: int = 8
    ) -> list[tuple[int, Image.Image | None]]:
        """The words that add most to the class's score in several of its images, as strips.

        The vocabularies take turns, or the few words of a small one would hide all the others.
        """
        visits = [visit for visit in self._visits if visit.label == label]
        if not visits:
            return []
        each = np.array([visit.evidence for visit in visits])
        evidence = (np.sign(each) * np.abs(each) ** 0.5).sum(axis=0)
        patches = _joined(visit.patches for visit in visits)
        turns = np.empty(len(evidence))
        for first, end in itertools.pairwise(first_words(self._model.channels)):
            turns[first:end] = np.argsort(np.argsort(-evidence[first:end], kind="stable"))
        words = np.lexsort((-evidence, turns))
        return [
            (int(word), self._strip(_varied(patches[patches["word"] == word])[:length]))
            for word in words[evidence[words] > 0][:count]
        ]

    def extreme_words(self, ends: np.ndarray, length: int = 8) -> list[Image.Image | None]:
        patches = _joined(visit.extremes for visit in self._visits)
        places = np.unique(ends, return_inverse=True)[1]
        chosen = (_varied(patches[patches["word"] == at])[:length] for at in places)
        return [self._strip(each, self._ends) for each in chosen]

    def side_by_side(
        self, groups: Iterable[np.ndarray], length: int = 8
    ) -> list[Image.Image | None]:
        """For each group of words, a strip with the most typical patch of each."""
        patches = _best_of_each(_joined(visit.patches for visit in self._visits))
        return [self._strip(patches[np.isin(patches["word"], words)][:length]) for words in groups]

    def kind_of(self, word: int) -> str:
        return _channel_of(word, self._model.channels).sees

    def _visit(self, number: int, job: tuple[object, int]) -> _Visit:
        model, image, label = self._model, opened(job[0]), job[1]
        analyses = analyse(model.reader, [*model.channels, *self._ends], image)
        of_model, of_ends = analyses[: len(model.channels)], analyses[len(model.channels) :]
        vector = Vectors.of([[each.row for each in of_model]], model.vector_map).block(slice(1))[0]
        size = min(model.settings["max_size"] or _PICTURE_SIZE, _PICTURE_SIZE)
        picture = model.reader.picture(image, size)

        best, evidence = [], np.zeros(first_words(model.channels)[-1])
        counts_words = any(channel.encoder.has_counts for channel in model.channels)
        spans, firsts = model.vector_map.spans, first_words(model.channels)
        for analysis, span, first in zip(of_model, spans, firsts, strict=False):
            # Where words are counted, the few coarse ones of other encoders would say less.
            if not analysis.can_be_shown or (
                counts_words and not analysis.channel.encoder.has_counts
            ):
                continue
            found, features = _patches(analysis, picture, number), analysis.features
            shares = analysis.shares(self._weights[label, span], vector[span])
            misfits = analysis.channel.encoder.misfits(features, analysis.words)
            found["word"] = analysis.words + first
            found["misfit"] = -shares if misfits is None else misfits
            # A flat patch has nothing to look at.
            shown = features.descriptors.any(axis=1) & (analysis.words >= 0)
            found = found[shown]
            evidence += np.bincount(found["word"], shares[shown], len(evidence))
            left = found["x"] < picture.shape[1] / 2
            best += [_best_of_each(found[half]) for half in (left, ~left)]
        extremes = [
            _nearest_patches(analysis, _patches(analysis, picture, number), first)
            for analysis, first in zip(of_ends, first_words(self._ends), strict=False)
            if analysis.can_be_shown
        ]
        return _Visit(Image.fromarray(picture), label, _joined(best), _joined(extremes), evidence)

    def _strip(self, patches: np.ndarray, channels: Channels = ()) -> Image.Image | None:
        crops = []
        for patch in patches:
            extractor = _channel_of(patch["word"], channels or self._model.channels).extractor
            picture = self._visits[patch["image"]].picture
            crops.append(extractor.as_seen(crop(picture, patch["x"], patch["y"], patch["side"])))
        return strip_of(crops) if crops else None


def _channel_of(word: int, channels: Channels) -> Channel:
    return channels[int(np.searchsorted(first_words(channels), word, "right")) - 1]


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
    strip = Image.new("RGB", ((SIDE + 2) * len(crops) - 2, SIDE), "white")
    for at, patch in enumerate(crops):
        strip.paste(patch, ((SIDE + 2) * at, 0))
    return strip


def _patches(analysis: Analysis, picture: np.ndarray, image: int) -> np.ndarray:
    xy, sides = analysis.places(picture)
    patches = np.zeros(len(xy), _PATCH)
    patches["image"], patches["x"], patches["y"], patches["side"] = image, *xy.T, sides
    return patches


def _nearest_patches(analysis: Analysis, patches: np.ndarray, first_word: int) -> np.ndarray:
    """For each of a histogram's words, the nearest patch, even if another word is nearer to it."""
    counter = analysis.channel.encoder.counter
    assert counter is not None
    centroids, words = counter.codebook.centroids, np.arange(counter.n_words, dtype=np.int32)
    points = counter.points(analysis.features.descriptors).astype(centroids.dtype, copy=False)
    check_width(points.shape[1], centroids.shape[1])
    rows = nearest(centroids, points)
    found: np.ndarray = patches[rows]
    found["word"], found["misfit"] = (
        words + first_word,
        squared_errors(centroids, points[rows], words),
    )
    return found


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

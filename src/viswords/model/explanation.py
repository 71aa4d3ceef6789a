"""A class's score, taken apart into each descriptor's share."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from viswords.classifiers.answers import AnswerRule, likeliest_first
from viswords.classifiers.familiarity import REASONS, reason_for
from viswords.data.labelled import Label
from viswords.data.runner import opened
from viswords.encoders.channel import Channels, ImageSums
from viswords.encoders.vectors import Vectors
from viswords.errors import InputError, counted, some_of
from viswords.features.base import Extractor, Features
from viswords.features.catalogue import name_of
from viswords.model.analysis import Analysis
from viswords.model.fitted import Model
from viswords.runtime.tabular import Tabular, drawn_by, records_of

_SHOWN_SIZE, _POOL_SIZE = 900, 8
_MOST_BYTES_HELD = 150 << 20


@dataclass(frozen=True)
class Neighbour:
    """A training image that voted. `image` is None unless the training data was given."""

    labels: tuple[Label, ...]
    distance: float
    image: object = field(default=None, repr=False)

    @property
    def path(self) -> str | None:
        return os.fspath(self.image) if isinstance(self.image, str | os.PathLike) else None


@dataclass(frozen=True, eq=False, repr=False)
class Explanation(Tabular):
    """Why an image gets its score for a class. `ImageClassifier.explain` gives this.

    A notebook draws it. ``to_frame()`` has a row for each patch, or with kNN for each neighbour.
    In a huge image that the model does not shrink, patches that lie close together count as one.

    Attributes:
        label (str or int): the class.
        score (float): its raw score, which is ``shares.sum() + constant``.
        probability (float): its calibrated probability.
        constant (float): the part of the score that no patch gave: the SVM's bias, or kNN's votes.
        picture (ndarray): the upright image as RGB bytes, shrunk if it is large.
        xy (ndarray): (descriptors, 2), their centres in the pixels of `picture`.
        patch_sizes (ndarray): their sides, likewise.
        shares (ndarray): what each descriptor adds to the score. With kNN they are all zero.
        vocabularies (ndarray): for each descriptor, its position in `extractors`.
        extractors (tuple of Extractor): what found the descriptors.
        neighbours (tuple): with kNN, the images that voted, each with its `labels`, `distance`
            and, if the training data was given, `image`.
        reason (str or None): why the image is unfamiliar, as in `Prediction`. Its probability is
            then low, whatever the patches say.

    Examples:
        >>> import viswords as vw
        >>> why = vw.ImageClassifier(n_words=50).fit("photos/train").explain("photo.png")
        >>> bool(abs(why.shares.sum() + why.constant - why.score) < 1e-3)
        True
        >>> why.heat_map().shape
        (100, 100)
    """

    label: Label
    score: float
    probability: float
    constant: float
    picture: np.ndarray
    xy: np.ndarray
    patch_sizes: np.ndarray
    shares: np.ndarray
    vocabularies: np.ndarray
    extractors: tuple[Extractor, ...]
    neighbours: tuple[Neighbour, ...] = ()
    reason: str | None = None

    def headline(self) -> str:
        evidence = (
            counted(len(self.neighbours), "neighbour")
            if self.neighbours
            else counted(len(self.shares), "patch", "patches")
        )
        doubt = f", but the image is {self.reason}" if self.reason else ""
        return f"{self.label}, probability {self.probability:.1%}, from {evidence}{doubt}"

    def records(self) -> list[dict[str, Any]]:
        if self.neighbours:
            return [
                {"path": each.path, "labels": list(each.labels), "distance": each.distance}
                for each in self.neighbours
            ]
        names = [name_of(extractor) for extractor in self.extractors]
        return records_of({
            "features": [names[vocabulary] for vocabulary in self.vocabularies],
            "x": self.xy[:, 0],
            "y": self.xy[:, 1],
            "size": self.patch_sizes,
            "share": self.shares,
        })  # fmt: skip

    def html_body(self) -> str:
        return drawn_by("explanation_figures:explanation_html", self)

    def heat_map(self) -> np.ndarray:
        """Spread each share over the middle of its patch.

        Returns:
            ndarray: of the picture's height and width. It adds up to the sum of the shares.
        """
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
        # This hides the grid of the patches that matter most.
        blur = np.average(self.patch_sizes, weights=np.abs(self.shares) + 1e-30) / 10
        return np.asarray(gaussian_filter(heat, blur))


def explain_image(
    model: Model,
    image: object,
    label: Label | None = None,
    training_images: Mapping[bytes, object] | None = None,
) -> Explanation:
    """`training_images`, by fingerprint, lets a kNN explanation show its neighbours."""
    names = [str(name) for name in model.classes]
    if label is not None and str(label) not in names:
        raise InputError(f"The model has no class '{label}'. Its classes are {some_of(names, 20)}.")
    image = opened(image)
    picture = model.reader.picture(image, _SHOWN_SIZE)
    extractors = [each.extractor for each in model.channels]
    described = model.reader.describe(image, extractors)
    sums, views = _sum_up(model.channels, described.views)
    if all(sums.is_blank):
        name = getattr(image, "path", "The image")
        raise InputError(f"{name}: it is blank or tiny, so it has no descriptors to explain.")
    vectors = Vectors.of([sums.rows()], model.vector_map).block(slice(None))
    scores = model.classifier.scores(vectors)
    strangeness = np.zeros((1, len(REASONS)))
    if model.familiarity:
        parts, flaws = model.vector_map.parts_of(vectors), described.look.flaws[None]
        strangeness = model.familiarity.strangeness(parts, flaws)
    answers = AnswerRule(model.calibration).answers(scores, None, strangeness.max(axis=1))
    chances = answers.probabilities[0]
    at = int(likeliest_first(scores[0], chances)[0]) if label is None else names.index(str(label))

    reasons = model.classifier.explain(vectors[0], at)
    shown = [k for k, is_blank in enumerate(sums.is_blank) if not is_blank]
    pieces = []
    for view in views or model.reader.describe(image, extractors).views:
        for vocabulary, k in enumerate(shown):
            if len(view[k]):
                analysis, span = Analysis(model.channels[k], [view[k]]), model.vector_map.spans[k]
                shares = analysis.shares(reasons.weights[span], vectors[0, span], sums.sums[k])
                patches = *analysis.places(picture), shares
                patches = patches if views else _pooled(*patches)
                pieces.append((*patches, np.full(len(patches[0]), vocabulary)))
    pieces.sort(key=lambda piece: piece[-1][0])
    xy, sizes, shares, vocabularies = map(np.concatenate, zip(*pieces, strict=True))
    neighbours = []
    for voter in reasons.voters:
        fingerprint = model.diagnostics.fingerprints[voter.image : voter.image + 1].tobytes()
        labels = tuple(model.classes[k] for k in voter.classes)
        neighbours.append(
            Neighbour(labels, voter.distance, (training_images or {}).get(fingerprint))
        )
    return Explanation(
        model.classes[at], float(scores[0, at]), float(chances[at]), reasons.constant,
        picture, xy, sizes, shares, vocabularies, tuple(extractors[k] for k in shown),
        tuple(neighbours), reason_for(strangeness[0]),
    )  # fmt: skip


def _sum_up(
    channels: Channels, views: Iterable[Sequence[Features]]
) -> tuple[ImageSums, list[Sequence[Features]]]:
    """Also give the views, or none if they are too large to hold."""
    sums, held, n_bytes = ImageSums(channels), [], 0
    for view in views:
        sums.add(view)
        held.append(view)
        n_bytes += sum(features.descriptors.nbytes for features in view)
        if n_bytes > _MOST_BYTES_HELD:
            held.clear()
    return sums, held


def _pooled(
    xy: np.ndarray, sizes: np.ndarray, shares: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Patches that are too small to see become one for each little square of the picture."""
    columns, rows = (xy.clip(0) // _POOL_SIZE).astype(np.int64).T
    _, pools, counts = np.unique(rows << 32 | columns, return_inverse=True, return_counts=True)
    x, y, sides = (np.bincount(pools, values) / counts for values in (*xy.T, sizes))
    # The heat map fills the middle two thirds of a patch, and that must cover the square.
    return np.column_stack([x, y]), sides.clip(1.5 * _POOL_SIZE), np.bincount(pools, shares)

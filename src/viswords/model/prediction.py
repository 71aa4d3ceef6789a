"""Running a model over images, a few at a time, so that memory does not grow with their number."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from viswords.classifiers.answers import AnswerRule, likeliest_first
from viswords.classifiers.base import Classifier
from viswords.classifiers.familiarity import REASONS, Familiarity, reason_for
from viswords.data.labelled import Label
from viswords.data.looks import Look
from viswords.data.runner import ImageJob, Outcome, map_images_then, name_of_image
from viswords.encoders.channel import Encoded, RowMaker, relocated_channels
from viswords.encoders.vectors import VectorMap, Vectors
from viswords.errors import counted, warn
from viswords.model.fitted import Model
from viswords.runtime.context import Runtime
from viswords.runtime.tabular import Tabular

_FAR_LARGER = 4


@dataclass(frozen=True)
class Prediction:
    """What a model says about one image. `ImageClassifier.classify` gives these.

    Attributes:
        labels (tuple): its labels, likeliest first. Empty if the model is unsure, or if the image
            is unfamiliar, is blank or could not be read.
        scores (tuple of float): the probability of each of `labels`.
        best_score (float or None): the probability of the likeliest class, even if that is too
            low to be listed.
        error (str or None): why the image could not be read.
        reason (str or None): why it is unfamiliar: "blank", "too dark", "too faint", "burnt out",
            "mostly noise", "blurred" or "unlike the training images".

    Examples:
        >>> import viswords as vw
        >>> clf = vw.ImageClassifier(n_words=50).fit("photos/train")
        >>> [answer] = clf.classify(["photo.png"], top=2)
        >>> answer.label, len(answer.scores)
        ('blobs', 2)
    """

    labels: tuple[Label, ...] = ()
    scores: tuple[float, ...] = ()
    best_score: float | None = None
    error: str | None = None
    reason: str | None = None

    @property
    def label(self) -> Label | None:
        """The likeliest of `labels`, or None."""
        return self.labels[0] if self.labels else None

    def rows(self) -> list[tuple[Label | None, float | None]]:
        """Pair each label with its score, as ``viswords predict`` prints them.

        Returns:
            list of tuple: with no label, the one pair of None and `best_score`.
        """
        return list(zip(self.labels, self.scores, strict=True)) or [(None, self.best_score)]


class Predictions(Tabular, list[Prediction]):
    """A list of `Prediction`, one for each image, that a notebook shows as a table.

    Args:
        predictions (iterable of Prediction, default ()): the answers.
        images (sequence, default ()): the images that they are about.

    Examples:
        >>> import viswords as vw
        >>> answers = vw.ImageClassifier(n_words=50).fit("photos/train").classify(["photo.png"])
        >>> answers.records()[0]["path"], answers[0].label
        ('photo.png', 'blobs')
    """

    def __init__(
        self, predictions: Iterable[Prediction] = (), images: Sequence[object] = ()
    ) -> None:
        super().__init__(predictions)
        # The list may be sorted or cut later, so each name goes with its answer.
        pairs = enumerate(zip(self, images, strict=False))
        self._named = [(each, name_of_image(image, at)) for at, (each, image) in pairs]

    def headline(self) -> str:
        """Count the images that got a label.

        Returns:
            str: One sentence.
        """
        n_labelled = sum(bool(each.labels) for each in self)
        return f"{n_labelled:,} of {counted(len(self), 'image')} labelled."

    def records(self) -> list[dict[str, Any]]:
        """List each label that was given, and each image that got none.

        Returns:
            list of dict: ``path``, ``label``, ``score``, ``reason`` and ``error``.
        """
        names = {id(each): name for each, name in self._named}
        return [
            dict(zip(self.record_columns(), values, strict=True))
            for each in self
            for label, score in each.rows()
            for values in [(names.get(id(each)), label, score, each.reason, each.error)]
        ]

    def record_columns(self) -> Sequence[str]:
        """Name the columns of `records`.

        Returns:
            sequence of str: The names.
        """
        return "path", "label", "score", "reason", "error"


@dataclass(frozen=True, eq=False)
class Scored:
    """One image's raw score for each class, and its strangeness for each of `REASONS`."""

    scores: np.ndarray
    blank: bool
    strangeness: np.ndarray
    look: Look
    fingerprint: bytes = b""


def row_maker(model: Model, runtime: Runtime) -> RowMaker:
    return RowMaker(model.reader, relocated_channels(model.channels, device=runtime.device))


def score_images(
    model: Model, images: Sequence[object], runtime: Runtime, fingerprints: bool = False
) -> Iterator[Outcome[Scored]]:
    scorer = Scorer.of(model, runtime, fingerprints)
    outcomes = map_images_then(scorer.encode, scorer.score, images, runtime, "Classifying")
    largest = model.training.get("largest_side")
    n_far_larger, widest = 0, (0, 0)
    for at, outcome in enumerate(outcomes):
        if largest and outcome.result and max(outcome.value.look.size) >= _FAR_LARGER * largest:
            n_far_larger, widest = n_far_larger + 1, max(widest, (max(outcome.value.look.size), at))
        # A caller that has had every outcome may never come back, so this precedes the last.
        if n_far_larger and at == len(images) - 1:
            side, which = widest
            others = f" (the largest of {n_far_larger:,} such images)" * (n_far_larger > 1)
            warn(
                f"{name_of_image(images[which], which)} has a side of {side:,} pixels{others}, and "
                f"no training image had one over {largest:,}. Such an image gets one answer for "
                "the whole of it. If it is a slide or a scene, `viswords map` labels each part."
            )
        yield outcome


def classify(
    model: Model,
    images: Sequence[object],
    runtime: Runtime,
    top: int | None = None,
    min_score: float | None = None,
) -> Iterator[Prediction]:
    rule = AnswerRule(model.calibration, top, min_score)

    def prediction(outcome: Outcome[Scored]) -> Prediction:
        if outcome.error or outcome.value.blank:
            return Prediction(error=outcome.error, reason=None if outcome.error else "blank")
        scores, strangeness = outcome.value.scores, outcome.value.strangeness
        answers = rule.answers(scores[None], None, strangeness.max(keepdims=True))
        chances = answers.probabilities[0]
        order = likeliest_first(scores, chances)
        listed = order[answers.chosen[0, order]]
        labels = tuple(model.classes[at] for at in listed)
        best, reason = float(chances[order[0]]), reason_for(strangeness)
        return Prediction(labels, tuple(chances[listed].tolist()), best, reason=reason)

    return map(prediction, score_images(model, images, runtime))


@dataclass(frozen=True, eq=False)
class Scorer:
    """All of a model that a worker needs."""

    make_rows: RowMaker
    vector_map: VectorMap
    classifier: Classifier
    familiarity: Familiarity | None
    fingerprints: bool

    @classmethod
    def of(cls, model: Model, runtime: Runtime, fingerprints: bool = False) -> Scorer:
        model.classifier.warm_up()
        stages = model.vector_map, model.classifier, model.familiarity
        return cls(row_maker(model, runtime), *stages, fingerprints)

    def encode(self, job: ImageJob) -> tuple[Encoded, bytes]:
        encoded = self.make_rows(job)
        return encoded, self.make_rows.reader.fingerprint(job.image) if self.fingerprints else b""

    def score(self, images: list[tuple[Encoded, bytes]]) -> Iterator[Scored]:
        if not images:
            return
        vectors = Vectors.of([each.rows for each, _ in images], self.vector_map)
        block, blank = vectors.block(slice(None)), vectors.blank.tolist()
        scores, strangeness = self.classifier.scores(block), np.zeros((len(block), len(REASONS)))
        if self.familiarity:
            flaws = np.array([each.look.flaws for each, _ in images])
            strangeness = self.familiarity.strangeness(self.vector_map.parts_of(block), flaws)
        for at, (each, fingerprint) in enumerate(images):
            yield Scored(scores[at], blank[at], strangeness[at], each.look, fingerprint)

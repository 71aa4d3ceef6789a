"""Running a model over images, a few at a time, so that memory does not grow with their number."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from viswords.classifiers.answers import AnswerRule, likeliest_first
from viswords.classifiers.base import Classifier
from viswords.data.labelled import Label
from viswords.data.runner import ImageJob, Outcome, map_images_then
from viswords.encoders.channel import RowMaker, relocated_channels
from viswords.encoders.vectors import VectorMap, Vectors
from viswords.model.fitted import Model
from viswords.runtime.context import Runtime


@dataclass(frozen=True)
class Prediction:
    """What a model says about one image. `ImageClassifier.classify` gives these.

    Attributes:
        labels (tuple): its labels, likeliest first. Empty if the model is unsure, if the image
            has no descriptors, or if it could not be read.
        scores (tuple of float): the probability of each of `labels`.
        best_score (float or None): the probability of the likeliest class, even if that is too
            low to be listed.
        error (str or None): why the image could not be read.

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

    @property
    def label(self) -> Label | None:
        """The likeliest of `labels`, or None."""
        return self.labels[0] if self.labels else None


@dataclass(frozen=True, eq=False)
class Scored:
    """One image's raw score for each class."""

    scores: np.ndarray
    blank: bool
    fingerprint: bytes = b""


def row_maker(model: Model, runtime: Runtime) -> RowMaker:
    return RowMaker(model.reader, relocated_channels(model.channels, device=runtime.device))


def score_images(
    model: Model, images: Sequence[object], runtime: Runtime, fingerprints: bool = False
) -> Iterator[Outcome[Scored]]:
    model.classifier.warm_up()
    scorer = _Scorer(row_maker(model, runtime), model.vector_map, model.classifier, fingerprints)
    return map_images_then(scorer.encode, scorer.score, images, runtime, "Classifying")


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
            return Prediction(error=outcome.error)
        answers = rule.answers(outcome.value.scores[None])
        chances = answers.probabilities[0]
        order = likeliest_first(outcome.value.scores, chances)
        listed = order[answers.chosen[0, order]]
        labels = tuple(model.classes[at] for at in listed)
        return Prediction(labels, tuple(chances[listed].tolist()), float(chances[order[0]]))

    return map(prediction, score_images(model, images, runtime))


@dataclass(frozen=True, eq=False)
class _Scorer:
    """All of a model that a worker needs."""

    make_rows: RowMaker
    vector_map: VectorMap
    classifier: Classifier
    fingerprints: bool

    def encode(self, job: ImageJob) -> tuple[Sequence[np.ndarray], bytes]:
        rows = self.make_rows(job).rows
        return rows, self.make_rows.reader.fingerprint(job.image) if self.fingerprints else b""

    def score(self, encoded: list[tuple[Sequence[np.ndarray], bytes]]) -> Iterator[Scored]:
        vectors = Vectors.of([rows for rows, _ in encoded], self.vector_map)
        scores = self.classifier.scores(vectors.block(slice(None))) if encoded else np.empty((0, 0))
        for at, (_, fingerprint) in enumerate(encoded):
            yield Scored(scores[at], bool(vectors.blank[at]), fingerprint)

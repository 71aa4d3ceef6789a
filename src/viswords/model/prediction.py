"""Running a model over images, a few at a time, so that memory does not grow with their number."""

import dataclasses
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from viswords.encoding.passes import EncodingTask, for_each_image
from viswords.encoding.store import Vectors
from viswords.errors import InputError
from viswords.model.fitted import Model
from viswords.runtime.cache import Cache
from viswords.runtime.context import Runtime
from viswords.settings import check_whole


@dataclass(frozen=True, eq=False)
class Scored:
    """One image's raw score for each class, or else why it could not be read."""

    scores: np.ndarray | None = None
    blank: bool = False
    fingerprint: bytes | None = None
    error: str | None = None


@dataclass(frozen=True)
class Prediction:
    """What a model says about one image.

    Attributes:
        labels: its labels, likeliest first. Empty if the model is unsure, if the image has no
            descriptors, or if it could not be read.
        scores: the probability of each of `labels`.
        best_score: the probability of the likeliest class, even if that is too low to be listed.
        error: why the image could not be read, or None.
    """

    labels: tuple[Any, ...] = ()
    scores: tuple[float, ...] = ()
    best_score: float | None = None
    error: str | None = None

    @property
    def label(self) -> Any:
        return self.labels[0] if self.labels else None


@dataclass(frozen=True, eq=False)
class _ScoringTask:
    model: Model
    fingerprints: bool
    cache: Cache | None

    def __call__(self, images: list[Any]) -> list[Scored]:
        model = self.model
        found = EncodingTask(
            model.describer, [model.encoder], self.cache, fingerprints=self.fingerprints
        )(images)
        rows = [each.rows[0] for each in found if each.error is None]
        scores = iter(
            model.classifier.scores(Vectors.of(rows, model.vector_map).block(slice(None)))
        )
        return [
            Scored(error=each.error)
            if each.error
            else Scored(next(scores), not len(each.rows[0]), each.fingerprint)
            for each in found
        ]


def score_images(
    model: Model, images: Iterable[Any], runtime: Runtime, fingerprints: bool = False
) -> Iterator[Scored]:
    describer = model.describer.on(runtime.threads.device)
    task = _ScoringTask(
        dataclasses.replace(model, describer=describer, diagnostics={}), fingerprints, runtime.cache
    )
    return for_each_image(task, images, runtime, "Classifying")


def classify(
    model: Model,
    images: Iterable[Any],
    runtime: Runtime,
    top: int | None = None,
    min_score: float | None = None,
) -> Iterator[Prediction]:
    """By default the one likeliest label, or with several labels all that are likelier than not."""
    if top is not None:
        check_whole("top", top)
    if min_score is None:
        min_score = 0.5 if model.multilabel and top is None else 0
    if not 0 <= min_score <= 1:
        raise InputError(f"min_score is a probability, from 0 to 1, not {min_score}.")
    most = top or (None if model.multilabel else 1)

    def decide(scored: Scored) -> Prediction:
        if scored.scores is None or scored.blank:
            return Prediction(error=scored.error)
        chances = model.calibration.probabilities(scored.scores[None])[0]
        order = np.lexsort((-scored.scores, -chances))
        listed = [at for at in order[:most] if chances[at] >= min_score]
        labels = tuple(model.classes[at] for at in listed)
        return Prediction(labels, tuple(chances[listed].tolist()), float(chances[order[0]]))

    return map(decide, score_images(model, images, runtime))

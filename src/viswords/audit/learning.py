"""The checks that need a model of the images: suspect labels and outliers."""

import dataclasses
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from viswords.audit.suspects import held_out_probabilities, judged_classes, suspicion_of
from viswords.data.labelled import Dataset, Labels
from viswords.errors import InputError, some_of
from viswords.runtime.context import Runtime
from viswords.settings import Settings
from viswords.training.corpus import Corpus
from viswords.training.familiarity import outliers
from viswords.training.fitting import Fitted, fit_many
from viswords.training.trial import Trial
from viswords.validation.splits import ONE_SCENE_ADVICE

_BARELY_BETTER = 0.1
"""The share of the way from chance to perfect, below which a model's doubts mean little."""


@dataclass(eq=False)
class Learned:
    """What a model makes of the images. Positions are those in the whole data set.

    Attributes:
        suspects: the fields of each judged image's row, most suspect first.
        unusable: further images that turned out to be of no use, each with a reason.
    """

    suspects: dict[int, dict[str, Any]] = field(default_factory=dict)
    outliers: dict[int, str] = field(default_factory=dict)
    unusable: dict[int, str] = field(default_factory=dict)
    accuracy: float | None = None
    not_checked: list[str] = field(default_factory=list)


def learn_from(
    dataset: Dataset, usable: np.ndarray, settings: Settings, runtime: Runtime
) -> Learned:
    """Data that no model can be fitted to is no error: the result says what was not checked."""
    skipped = "Labels and outliers were not checked."
    if len(usable) < 2:
        return Learned(not_checked=[f"{skipped} Fewer than two images are usable."])
    some = dataset.take(usable)
    has_images = np.asarray(some.labels.indicator.any(axis=0))
    some = dataclasses.replace(some, labels=_of_classes(some.labels, has_images))
    if not some.labels.classes:
        return Learned(not_checked=[f"{skipped} No usable image has a label."])
    with Corpus(some, settings, runtime) as corpus:
        try:
            [fitted] = fit_many(corpus, [Trial(settings, np.arange(len(some)), calibrated=True)])
        except InputError as error:
            return Learned(not_checked=[f"{skipped} {error}"])
        learned = _judge_labels(fitted, usable)
        for at, reason in outliers(fitted).items():
            learned.outliers[int(usable[at])] = reason.replace("training images", "others")
        for at in usable[corpus.blank].tolist():
            learned.unusable[at] = "no descriptors: it is too small or too plain for these features"
        for at in usable[~corpus.readable].tolist():
            learned.unusable[at] = "unreadable: it could not be read a second time"
    return learned


def _judge_labels(fitted: Fitted, places: np.ndarray) -> Learned:
    corpus, learned = fitted.corpus, Learned()
    images = np.flatnonzero(corpus.readable & ~corpus.blank)
    labels = fitted.labels.take(images)
    judged = judged_classes(labels, corpus.groups[images])
    if judged.sum() < (1 if labels.multilabel else 2):
        learned.not_checked.append(
            "Labels were not checked. That needs two classes, each with two images that are "
            "neither copies of each other nor in one group."
            + f" {ONE_SCENE_ADVICE}"
            * bool(corpus.dataset.groups)
        )
        return learned
    if lone := [name for name, is_in in zip(labels.classes, judged, strict=True) if not is_in]:
        learned.not_checked.append(
            f"The labels of {some_of(lone)} were not checked. A class needs two images that are "
            "neither copies of each other nor in one group."
        )
    if not labels.multilabel:
        images = images[labels.indicator[:, judged].any(axis=1)]
    labels, settings = _of_classes(fitted.labels.take(images), judged), fitted.trial.settings
    probabilities = held_out_probabilities(
        fitted.vectors_of(images), labels, corpus.groups[images], settings, corpus.runtime
    )
    suspicion = suspicion_of(probabilities, labels)

    suggested = fitted.labels.take(images)  # a class that was not judged stays as it was given
    suggested.indicator[:, judged] = suspicion.suggested.indicator
    names = suggested.tolist()
    for at in suspicion.order.tolist():
        learned.suspects[int(places[images[at]])] = {
            "suggested": names[at],
            "score": float(suspicion.scores[at]),
            "suggested_score": float(suspicion.suggested_scores[at]),
            "doubtful": bool(suspicion.doubtful[at]),
        }
    if not labels.multilabel:
        right = (suspicion.suggested.indicator & labels.indicator).sum(axis=0)
        learned.accuracy = float(np.mean(right / labels.indicator.sum(axis=0)))
        chance = 1 / len(labels.classes)
        if learned.accuracy < chance + _BARELY_BETTER * (1 - chance):
            learned.not_checked.append(
                "Labels could hardly be checked, because the model does little better than "
                f"chance on them ({learned.accuracy:.0%} against {chance:.0%}). Look at whether "
                "they belong to these images, or try another --preset."
            )
    return learned


def _of_classes(labels: Labels, kept: np.ndarray) -> Labels:
    classes = tuple(name for name, is_kept in zip(labels.classes, kept, strict=True) if is_kept)
    unsure = None if labels.unsure is None else labels.unsure[:, kept]
    return Labels(classes, labels.indicator[:, kept], labels.multilabel, unsure)

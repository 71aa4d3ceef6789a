"""Ranking labels by how unlikely they look to a classifier that has not seen their images."""

from dataclasses import dataclass

import numpy as np

from viswords.classifiers.base import TrainingSet
from viswords.classifiers.calibration import Calibration, rarity_offsets
from viswords.data.labelled import Labels
from viswords.encoders.vectors import Vectors
from viswords.registry import CLASSIFIERS
from viswords.runtime.context import Runtime
from viswords.runtime.seeding import rng_for
from viswords.settings import FOLDS, Settings
from viswords.validation.splits import assign_parts, is_imbalanced

_SHARE_OF_CHANCE = 0.1
"""A label is doubtful if its probability is below this share of what a guess would give it."""
_CONVINCING = 0.9


@dataclass(frozen=True, eq=False)
class Suspicion:
    """What held-out predictions say of each image's label.

    Attributes:
        scores: the probability of the given label; with several, of the least likely yes or no.
        suggested: the likeliest label; with several, the given ones with that answer corrected.
        suggested_scores: the probability of that suggestion.
        order: the images, most suspect first.
    """

    scores: np.ndarray
    suggested: Labels
    suggested_scores: np.ndarray
    doubtful: np.ndarray
    order: np.ndarray


def judged_classes(labels: Labels, groups: np.ndarray) -> np.ndarray:
    """Whether each class keeps an example when any one group is held out."""
    return np.array([np.unique(groups[inside]).size > 1 for inside in labels.indicator.T], bool)


def held_out_probabilities(
    vectors: Vectors, labels: Labels, groups: np.ndarray, settings: Settings, runtime: Runtime
) -> np.ndarray:
    """Each image's probabilities, from a classifier that lacked its whole group."""
    parts = assign_parts(labels, groups, [1] * FOLDS, rng_for(settings.random_state, "check"))
    folds = [np.flatnonzero(parts == part) for part in np.unique(parts)]
    rebalance, kind = is_imbalanced(labels), CLASSIFIERS[settings.classifier].load()
    _, held_out = kind.fit(
        TrainingSet(vectors, labels, groups, folds, rebalance), settings, runtime
    )
    scores = held_out.scores[np.argsort(held_out.images)]
    if rebalance and kind.has_offsets:
        # Without these, every image of a small class would look suspect.
        scores = scores + rarity_offsets(scores, labels.indicator, labels.indicator.sum(axis=0))
    return Calibration.fit(scores, labels, rebalance).probabilities(scores)


def suspicion_of(probabilities: np.ndarray, labels: Labels) -> Suspicion:
    given, rows = labels.indicator, np.arange(len(labels))
    # Calibration on few images never comes near certainty, so the bar is lower for them.
    limit = _SHARE_OF_CHANCE + min(2 / len(labels), _SHARE_OF_CHANCE)
    if labels.multilabel:
        as_given = np.where(given, probabilities, 1 - probabilities)
        # A rare class is unlikely in every image, so each answer is measured against its rate.
        rates = np.where(given, given.mean(axis=0), 1 - given.mean(axis=0))
        ratios = as_given / rates
        if labels.unsure is not None:
            as_given[labels.unsure], ratios[labels.unsure] = 1, np.inf
        worst = ratios.argmin(axis=1)
        scores, against_chance = as_given[rows, worst], ratios[rows, worst]
        suggested, suggested_scores = given.copy(), np.maximum(scores, 1 - scores)
        suggested[rows, worst] ^= scores < 0.5
    else:
        scores, suggested_scores = probabilities[given], probabilities.max(axis=1)
        against_chance = scores * (given.shape[1] - 1)
        suggested = probabilities.argmax(axis=1)[:, None] == np.arange(given.shape[1])
    differs = (suggested != given).any(axis=1)
    doubtful = differs & (against_chance < limit)
    if not labels.multilabel:
        doubtful |= differs & (suggested_scores > _CONVINCING)
    return Suspicion(
        scores,
        Labels(labels.classes, suggested, labels.multilabel),
        suggested_scores,
        doubtful,
        np.lexsort((against_chance, ~doubtful)),
    )

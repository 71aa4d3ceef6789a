"""Learning what is familiar, from training images that are held out in turn."""

import numpy as np

from viswords.classifiers.familiarity import (
    MOST_GIST_VALUES,
    Familiarity,
    Novelty,
    Subspace,
    distances_from,
    gists_of,
    reason_for,
)
from viswords.data.labelled import Labels
from viswords.encoders.grid import grid_of
from viswords.runtime.seeding import rng_for
from viswords.runtime.workers import slices
from viswords.training.fitting import Fitted
from viswords.training.word_counts import some_images

_FEWEST_IMAGES, _MOST_IMAGES = 16, 900
_N_FOLDS = 4


def fit_familiarity(fitted: Fitted) -> tuple[Familiarity, dict[int, np.ndarray]]:
    """Also give the strangeness that each image that it used had when it was held out."""
    corpus, seed = fitted.corpus, fitted.trial.settings.random_state
    images = some_images(corpus, _with_descriptors(fitted), seed, _MOST_IMAGES)
    labels = fitted.labels.take(images)
    weights = _weights(labels)
    subspaces: dict[int, Subspace] = {}
    novelty, scores = None, np.zeros(len(images))
    folds = _folds(labels, corpus.groups[images])
    if len(images) >= _FEWEST_IMAGES and np.ptp(folds):
        # A network's pooled parts tell most, and no training image has shaped any words in them.
        judged = [at for at, each in enumerate(fitted.channels) if not each.encoder.n_words]
        judged = judged or list(range(len(fitted.channels)))
        gists = _gists(fitted, judged, images)

        def without(fold: int) -> list[Subspace]:
            rest, rng = folds != fold, rng_for(seed, "subspaces")
            return [Subspace.fit(its[rest], weights[rest], rng) for its in gists]

        numbers = np.unique(folds).tolist()
        of_all, *of_folds = corpus.runtime.threads.map(without, [-1, *numbers])
        subspaces = dict(zip(judged, of_all, strict=True))
        distances = np.empty((len(images), 2 * len(gists)))
        for fold, its_subspaces in zip(numbers, of_folds, strict=True):
            held = folds == fold
            distances[held] = distances_from(its_subspaces, [its[held] for its in gists])
        for fold in numbers:
            held = folds == fold
            scores[held] = Novelty.fit(distances[~held], weights[~held]).scores(distances[held])
        novelty = Novelty.fit(distances, weights)
    measures = np.column_stack([corpus.flaws[images], scores])
    familiarity = Familiarity.fit(subspaces, novelty, measures, weights)
    return familiarity, dict(zip(images.tolist(), familiarity.scaled(measures), strict=True))


def outliers(fitted: Fitted) -> dict[int, str]:
    """The training images that would be unfamiliar, strangest first, each with the reason."""
    corpus, (familiarity, strangeness) = fitted.corpus, fit_familiarity(fitted)
    others = np.setdiff1d(_with_descriptors(fitted), list(strangeness))
    vectors = corpus.vectors(fitted.channels, others)

    def judge(part: slice) -> np.ndarray:
        of_channels = vectors.vector_map.parts_of(vectors.block(part))
        return familiarity.strangeness(of_channels, corpus.flaws[others[part]])

    parts = slices(len(others), vectors.rows_within(1 << 25, 64))
    for part, found in zip(parts, corpus.runtime.threads.map(judge, parts), strict=True):
        strangeness.update(zip(others[part].tolist(), found, strict=True))
    reasons = {at: reason for at, its in strangeness.items() if (reason := reason_for(its))}
    return dict(sorted(reasons.items(), key=lambda item: -strangeness[item[0]].max()))


def _with_descriptors(fitted: Fitted) -> np.ndarray:
    images = fitted.corpus.readable_of(fitted.trial.train)
    return np.asarray(images[~fitted.corpus.blank[images]])


def _folds(labels: Labels, groups: np.ndarray) -> np.ndarray:
    """Each fold is a run of every class, because neighbouring files are often related.

    Overlapping tiles on both sides of a fold would make new images seem stranger than they are.
    """
    classes, places = labels.indicator.argmax(axis=1), np.empty(len(labels))
    for inside in (classes == each for each in np.unique(classes)):
        places[inside] = (np.arange(inside.sum()) + 0.5) / inside.sum()
    _, groups, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    ranks = np.argsort(np.argsort(np.bincount(groups, places) / sizes, kind="stable"))
    return np.asarray((ranks * _N_FOLDS // len(ranks))[groups])


def _weights(labels: Labels) -> np.ndarray:
    """Half of the weight is shared among the classes, or a rare one would seem foreign."""
    by_class = labels.indicator @ (1 / labels.indicator.sum(axis=0).clip(1))
    return np.asarray(1 / len(labels) + by_class / max(by_class.sum(), 1))


def _gists(fitted: Fitted, judged: list[int], images: np.ndarray) -> list[np.ndarray]:
    channels = [fitted.channels[at] for at in judged]
    vectors = fitted.corpus.vectors(channels, images)
    widths = [
        min(channel.encoder.width // grid_of(channel.encoder.grid).n_cells, MOST_GIST_VALUES)
        for channel in channels
    ]

    def of_some(part: slice) -> list[np.ndarray]:
        of_channels = vectors.vector_map.parts_of(vectors.block(part))
        return list(map(gists_of, of_channels, widths, strict=True))

    parts = slices(len(images), vectors.rows_within(1 << 23, 32))
    found = fitted.corpus.runtime.threads.map(of_some, parts)
    return [np.concatenate(its) for its in zip(*found, strict=True)]

"""From a workshop's rows to a model: the word map, weights, classifier and calibration."""

import dataclasses
from dataclasses import dataclass
from typing import Any

import numpy as np

from viswords.encoding.dense import DenseMap
from viswords.encoding.histogram import HistogramMap, WordCounter
from viswords.encoding.store import Vectors
from viswords.features.catalogue import name_of
from viswords.model.calibration import Calibration
from viswords.model.fitted import Model
from viswords.model.linear import LinearClassifier
from viswords.model.neighbours import NeighbourClassifier
from viswords.runtime.stage import fields_of
from viswords.runtime.workers import slices
from viswords.training.calibration import calibrate
from viswords.training.knn import fit_knn
from viswords.training.seeding import rng_for
from viswords.training.svm import fit_svm
from viswords.training.topics import Topics, find_topics
from viswords.training.workshop import Trial, Workshop
from viswords.validation.splits import calibration_folds

Classifier = LinearClassifier | NeighbourClassifier
HeldOut = list[tuple[np.ndarray, np.ndarray]]
"""Pairs of positions among the training images, and their scores from a model that lacked them."""


@dataclass(frozen=True, eq=False)
class Fitted:
    model: Model
    topics: Topics | None


def fit_trial(shop: Workshop, trial: Trial, calibrated: bool = False) -> Fitted:
    """Without `calibrated`, the model's probabilities are in the right order but no more."""
    shop.prepare([trial])
    settings, train = trial.settings, trial.train[shop.readable[trial.train]]
    labels, counter = shop.dataset.labels.take(train), shop.counter(trial)
    vector_map, topics = fit_vector_map(shop, trial, counter, train)
    vectors = shop.vectors(counter, vector_map, train)

    # Topics that have seen a fold's labels would flatter its scores, so they are fitted anew.
    refit = calibrated and topics is not None and settings.topics_by != "images"
    classifier, held_out = fit_classifier(shop, trial, vectors, train, calibrated and not refit)
    if refit:
        inner = dataclasses.replace(trial, word_images=trial.source)
        held_out = [
            (fold, held_out_scores(shop, dataclasses.replace(inner, train=rest), train[fold]))
            for fold in _folds(shop, trial, train)
            if _has_classes(shop, rest := np.delete(train, fold), classifier)
        ]
    calibration = fit_calibration(shop, train, held_out)
    model = Model(
        shop.plain_describer, counter, vector_map, classifier, calibration,
        labels.classes, fields_of(settings) | {"features": name_of(shop.describer.extractor)},
    )  # fmt: skip
    return Fitted(model, topics)


def held_out_scores(shop: Workshop, trial: Trial, images: np.ndarray) -> np.ndarray:
    return scores_of(shop, fit_trial(shop, trial).model, images)


def scores_of(shop: Workshop, model: Model, images: np.ndarray) -> np.ndarray:
    return score_vectors(
        shop, model.classifier, shop.vectors(model.encoder, model.vector_map, images)
    )


def score_vectors(shop: Workshop, classifier: Classifier, vectors: Vectors) -> np.ndarray:
    parts = slices(len(vectors), vectors.rows_within(1 << 25, 64))
    scores = shop.runtime.threads.map(lambda part: classifier.scores(vectors.block(part)), parts)
    return np.concatenate([np.empty((0, classifier.n_classes), np.float32), *scores])


def fit_vector_map(
    shop: Workshop, trial: Trial, counter: Any, train: np.ndarray
) -> tuple[HistogramMap | DenseMap, Topics | None]:
    if not isinstance(counter, WordCounter):
        return DenseMap(counter.width), None
    settings, topics = trial.settings, None
    word_map = np.arange(counter.n_words, dtype=np.int32)
    images = shop.some_readable(train, settings)
    if trial.drop_words and (kept := shop.kept_words(trial)) is not None:
        word_map.fill(-1)
        word_map[kept] = np.arange(len(kept))
    elif settings.n_topics is not None:
        with shop.runtime.progress("Merging words into topics", None):
            topics = find_topics(shop, trial, counter, images)
        word_map = topics.word_map
    idf = None
    if settings.weighting == "tf-idf":
        idf = _inverse_frequencies(shop.word_counts(counter, images), word_map)
    return HistogramMap(word_map, settings.grid, idf, settings.kernel_map), topics


def _inverse_frequencies(counts: Any, word_map: np.ndarray) -> np.ndarray:
    """Smoothed as in scikit-learn: dense words are in nearly every image, and must not weigh 0."""
    from viswords.words.counts import images_with_word, merge_columns

    spread = images_with_word(merge_columns(counts, word_map, int(word_map.max()) + 1))
    return (np.log((1 + counts.shape[0]) / (1 + spread)) + 1).astype(np.float32)


def fit_classifier(
    shop: Workshop, trial: Trial, vectors: Vectors, train: np.ndarray, validate: bool
) -> tuple[Classifier, HeldOut]:
    settings, labels = trial.settings, shop.dataset.labels.take(train)
    rng, runtime = rng_for(settings, "classifier"), shop.runtime
    if settings.classifier == "knn":
        k, groups = settings.n_neighbours, shop.groups[train]
        neighbours, rows, scores = fit_knn(
            vectors, labels, k, groups, validate, rng, runtime.threads
        )
        return neighbours, [(rows, scores)]
    folds = _folds(shop, trial, train) if validate else []
    linear, fold_scores = fit_svm(vectors, labels, settings.C, folds, rng, runtime)
    return linear, list(zip(folds, fold_scores, strict=True))


def _folds(shop: Workshop, trial: Trial, train: np.ndarray) -> list[np.ndarray]:
    rng = rng_for(trial.settings, "calibration")
    return calibration_folds(shop.dataset.labels.take(train), shop.groups[train], rng)


def _has_classes(shop: Workshop, images: np.ndarray, classifier: Classifier) -> bool:
    enough = len(images) >= getattr(classifier, "k", 1) and not shop.blank[images].all()
    return enough and shop.dataset.labels.member[images].any(axis=0).sum() > 1


def fit_calibration(shop: Workshop, train: np.ndarray, held_out: HeldOut) -> Calibration:
    """An image says nothing about the probabilities if its class was held out with it."""
    labels = shop.dataset.labels.take(train)
    rows = np.concatenate([np.empty(0, np.intp), *(fold for fold, _ in held_out)])
    scores = np.concatenate([np.empty((0, len(labels.classes))), *(part for _, part in held_out)])
    telling = ~shop.blank[train[rows]]
    if len(rows) and not labels.multilabel:
        groups = shop.groups[train]
        alone = np.array([np.unique(groups[inside]).size < 2 for inside in labels.member.T])
        telling &= ~labels.member[rows][:, alone].any(axis=1)
    return calibrate(scores[telling], labels.take(rows[telling]))

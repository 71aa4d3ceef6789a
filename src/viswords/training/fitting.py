"""Fitting models. Every command that fits one, or many, goes through `fit_many`."""

import dataclasses
import functools
import itertools
from collections.abc import Generator, Sequence
from dataclasses import dataclass

import numpy as np

from viswords.classifiers.answers import AnswerRule, Answers
from viswords.classifiers.base import Classifier, HeldOut, TrainingSet
from viswords.classifiers.calibration import Calibration, rarity_offsets
from viswords.data.labelled import Labels
from viswords.encoders.channel import Channels
from viswords.features.base import Extractor
from viswords.model.fitted import Model
from viswords.registry import CLASSIFIERS
from viswords.runtime.seeding import rng_for
from viswords.runtime.stage import fields_of
from viswords.settings import Settings
from viswords.training.corpus import Corpus
from viswords.training.kept_words import keep_best_words
from viswords.training.topics import TopicSettings, merge_into_topics
from viswords.training.trial import Trial, VectorsOf
from viswords.training.vocabularies import Samples, learn_vocabularies, take_samples
from viswords.training.weighting import choose_mix, weighted
from viswords.training.word_counts import some_images, with_idf
from viswords.validation.splits import calibration_folds, is_imbalanced


@dataclass(frozen=True, eq=False)
class Fitted:
    """A trial's stages. `vocabularies` are its channels as they were before any shrinking.

    Attributes:
        held_out: what its calibration was fitted on.
    """

    corpus: Corpus
    trial: Trial
    vocabularies: Channels
    channels: Channels
    topic_table: np.ndarray | None
    vectors_of: VectorsOf
    classifier: Classifier
    calibration: Calibration
    held_out: HeldOut | None = None

    @property
    def labels(self) -> Labels:
        return _labels(self.corpus, self.trial)

    def scores(self, images: np.ndarray) -> np.ndarray:
        return self.classifier.score_all(self.vectors_of(images), self.corpus.runtime.threads)

    def answers(self, images: np.ndarray) -> Answers:
        """What `evaluate` would say. A class that it was not trained on has no chance."""
        known = self.labels.indicator[self.trial.train].any(axis=0)
        scores = np.where(known, self.scores(images), -np.inf)
        blank = self.corpus.vectors(self.channels, images).blank
        return AnswerRule(self.calibration).answers(scores, blank)

    def model(self) -> Model:
        corpus, settings = self.corpus, self.trial.settings
        # The corpus has its own copies of a user's extractors, and those are the model's.
        features = tuple(
            copy if isinstance(given, Extractor) else given
            for given, copy in zip(settings.feature_list, corpus.features, strict=True)
        )
        values = fields_of(settings) | {"features": features if len(features) > 1 else features[0]}
        classes, reader = corpus.dataset.labels.classes, corpus.reader
        if corpus.grey[corpus.readable_of(self.trial.train)].all():
            reader = reader.in_grey()
        return Model(
            reader,
            corpus.off_device(self.channels),
            self.classifier,
            self.calibration,
            classes,
            values,
        )


def fit_many(corpus: Corpus, trials: Sequence[Trial]) -> Generator[Fitted]:
    """Fit each trial. They share every stage that they have in common, and every pass."""

    def corpus_of(trial: Trial) -> Corpus:
        return corpus.scaled_by(trial.images_for_vocabulary)

    for shared, its_trials in itertools.groupby(trials, corpus_of):
        yield from _fit_together(shared, list(its_trials))


def _fit_together(corpus: Corpus, trials: Sequence[Trial]) -> Generator[Fitted]:
    samples: dict[Trial, Samples] = {}

    # 1. Sample descriptors, and learn a vocabulary for each extractor.
    def learn(trial: Trial) -> Channels:
        samples[trial] = take_samples(corpus, trial.settings, trial.images_for_vocabulary)
        learned = learn_vocabularies(corpus, trial.settings, samples[trial])
        unwanted = {id(corpus.extractors[at]) for at in trial.without}
        return tuple(channel for channel in learned if id(channel.extractor) not in unwanted)

    vocabularies = {trial: learn(trial) for trial in trials}

    # 2. Encode the images. That shows which can be read, and so which can be held out.
    corpus.encode(vocabularies.values())
    folds = {trial: _folds(corpus, trial) for trial in trials}
    refits = {trial: _refits(corpus, trial, folds[trial]) for trial in trials}
    vocabularies |= {refit: learn(refit) for each in refits.values() for refit, _ in each}
    corpus.encode(vocabularies.values())

    # 3. Keep the best words. They take over the others' descriptors, which needs another pass.
    kept = {t: keep_best_words(corpus, t, vocabularies[t], samples[t]) for t in vocabularies}
    corpus.encode(kept.values())

    def finish(trial: Trial, its_folds: Sequence[np.ndarray] = ()) -> tuple[Fitted, HeldOut]:
        # 4. Merge words into topics, and weight the words and the vocabularies.
        channels, topic_table = _merge_and_weight(corpus, trial, kept[trial], vocabularies[trial])
        train = corpus.readable_of(trial.train)
        vectors_of: VectorsOf = functools.partial(corpus.vectors, channels)
        if trial.transform:
            vectors_of = trial.transform(corpus, channels, train)

        # 5. Fit the classifier, which scores the folds as it goes.
        labels, groups = _labels(corpus, trial).take(train), corpus.groups[train]
        data = TrainingSet(vectors_of(train), labels, groups, its_folds, _rebalances(trial, labels))
        kind = CLASSIFIERS[trial.settings.classifier].load()
        classifier, held_out = kind.fit(data, _with_cost(corpus, trial, len(train)), corpus.runtime)
        stages = vocabularies[trial], channels, topic_table, vectors_of, classifier
        return Fitted(corpus, trial, *stages, Calibration.guess(labels)), held_out

    # One trial alone shows its stages' own bars instead.
    with corpus.runtime.progress("Fitting" if len(trials) > 1 else "", len(trials)) as advance:
        for trial in trials:
            fitted, held_out = finish(trial, () if trial.words_use_labels else folds[trial])

            # 6. Calibrate. Words that have seen a fold's labels would flatter its scores, so
            # such trials are fitted again without each fold.
            if trial.words_use_labels:
                train = corpus.readable_of(trial.train)
                scores = [finish(refit)[0].scores(train[fold]) for refit, fold in refits[trial]]
                its_folds = [fold for _, fold in refits[trial]]
                held_out = HeldOut.of(its_folds, scores, fitted.classifier.n_classes)
            yield _calibrated(fitted, held_out) if folds[trial] else fitted
            advance(1)


def _labels(corpus: Corpus, trial: Trial) -> Labels:
    return corpus.dataset.labels if trial.labels is None else trial.labels


def _rebalances(trial: Trial, labels: Labels) -> bool:
    return trial.rebalance and is_imbalanced(labels)


def _with_cost(corpus: Corpus, trial: Trial, n_images: int) -> Settings:
    """Weighted vocabularies gain from a closer fit than one alone, while their images are few."""
    if trial.settings.C != "auto" or len(corpus.extractors) == 1 or trial.transform:
        return trial.settings
    # Their spread is 1, so the cost needs no scaling.
    return trial.settings.replace(C=min(max(16_000 / n_images, 2.0), 8.0))


def _folds(corpus: Corpus, trial: Trial) -> list[np.ndarray]:
    """Positions among the trial's readable images; none if it needs no held-out scores."""
    train = corpus.readable_of(trial.train)
    labels, kind = _labels(corpus, trial).take(train), CLASSIFIERS[trial.settings.classifier].load()
    if not trial.calibrated and not (kind.has_offsets and _rebalances(trial, labels)):
        return []
    rng = rng_for(trial.settings.random_state, "calibration")
    return calibration_folds(labels, corpus.groups[train], rng)


def _refits(
    corpus: Corpus, trial: Trial, folds: Sequence[np.ndarray]
) -> list[tuple[Trial, np.ndarray]]:
    """If its words use labels, a trial without each fold that leaves enough to learn from."""
    settings, train, refits = trial.settings, corpus.readable_of(trial.train), []
    shared = None if settings.per_class_vocabulary else trial.images_for_vocabulary
    fewest = 1 if settings.n_neighbours == "auto" else int(settings.n_neighbours)
    for fold in folds if trial.words_use_labels else ():
        rest = np.delete(train, fold)
        n_classes = corpus.dataset.labels.indicator[rest].any(axis=0).sum()
        if len(rest) >= fewest and n_classes > 1 and not corpus.blank[rest].all():
            refits.append((dataclasses.replace(trial, train=rest, vocabulary_images=shared), fold))
    return refits


def _merge_and_weight(
    corpus: Corpus, trial: Trial, channels: Channels, learned: Channels
) -> tuple[Channels, np.ndarray | None]:
    settings, seed, table = trial.settings, trial.settings.random_state, None

    def in_proportion(channels: Channels) -> Channels:
        if len(corpus.extractors) == 1:
            return channels
        # The mix is chosen on all the words, because those that labels chose would flatter it.
        mix = corpus.once(choose_mix, learned, trial.images_for_vocabulary, seed)
        return corpus.once(weighted, channels, learned, mix, trial.images_for_words, seed)

    if settings.n_topics is not None:
        topics = TopicSettings(int(settings.n_topics), settings.topics_by, trial.random_start, seed)
        images = some_images(corpus, trial.images_for_words, seed)
        with corpus.runtime.progress("Merging words into topics", None):
            channels, table = corpus.once(
                merge_into_topics, in_proportion(channels), images, topics
            )
    if settings.weighting == "tf-idf":
        channels = with_idf(corpus, channels, some_images(corpus, trial.train, seed))
    return in_proportion(channels), table


def _calibrated(fitted: Fitted, held_out: HeldOut) -> Fitted:
    corpus, classifier = fitted.corpus, fitted.classifier
    train = corpus.readable_of(fitted.trial.train)
    labels, groups = fitted.labels.take(train), corpus.groups[train]
    telling = ~corpus.blank[train[held_out.images]]
    if not labels.multilabel:
        # An image says nothing about the probabilities if its whole class was held out with it.
        alone = np.array([np.unique(groups[inside]).size < 2 for inside in labels.indicator.T])
        telling &= ~labels.indicator[held_out.images][:, alone].any(axis=1)
    scores, truth = held_out.scores[telling], labels.take(held_out.images[telling])
    rebalance = _rebalances(fitted.trial, labels)
    if rebalance and classifier.has_offsets:
        offsets = rarity_offsets(scores, truth.indicator, labels.indicator.sum(axis=0))
        classifier, scores = classifier.shifted(offsets), scores + offsets
    calibration = Calibration.fit(scores, truth, rebalance)
    used = HeldOut(held_out.images[telling], scores)
    return dataclasses.replace(
        fitted, classifier=classifier, calibration=calibration, held_out=used
    )

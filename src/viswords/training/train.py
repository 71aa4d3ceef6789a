"""Training one model on all of a data set."""

import dataclasses
import logging

import numpy as np

from viswords.classifiers.answers import AnswerRule
from viswords.data.labelled import Dataset
from viswords.data.runner import name_of_image
from viswords.encoders.channel import first_words
from viswords.errors import InputError, some_of, warn
from viswords.model.diagnostics import Diagnostics
from viswords.model.fitted import Model
from viswords.rasters.pixel_size import common_pixel_size
from viswords.runtime.context import Runtime
from viswords.settings import Settings
from viswords.training.auto_size import choose_size
from viswords.training.corpus import Corpus
from viswords.training.familiarity import fit_familiarity
from viswords.training.fitting import Fitted, fit_many
from viswords.training.kept_words import ranked_words, ranking_for
from viswords.training.trial import Trial
from viswords.validation.evaluation import scores_with_intervals
from viswords.validation.groups import as_digest_array, group_digest
from viswords.validation.overlap import source_digests
from viswords.validation.splits import ONE_SCENE_ADVICE


def train_model(dataset: Dataset, settings: Settings, runtime: Runtime) -> Model:
    check_trainable(dataset)
    with Corpus(dataset, settings, runtime) as corpus:
        _note_conflicting_copies(corpus)
        facts: dict[str, object] = {}
        trial = Trial(settings, np.arange(len(dataset)), calibrated=True)
        if "auto" in (settings.keep, settings.n_topics):
            trial, facts = choose_size(corpus, trial)
        [fitted] = fit_many(corpus, [trial])
        _note_fewer_words(fitted)
        if not fitted.calibration.n_images:
            warn(
                "No class has an image or group to hold out, so the probabilities are a guess."
                + f" {ONE_SCENE_ADVICE}" * bool(dataset.groups)
            )
        facts |= fitted.classifier.facts() | {
            "n_images": int(corpus.readable.sum()),
            "n_unreadable": int((~corpus.readable).sum()),
            "n_shrunk": int(corpus.shrunk.sum()),
            "n_without_descriptors": int(corpus.blank.sum()),
            "images_per_class": dataset.labels.indicator[corpus.readable].sum(axis=0).tolist(),
            "grouped_by": list(dataset.groups),
            "group_by": dataset.group_by,
            "held_out": _held_out_scores(fitted),
            "image_size": np.median(corpus.sizes[corpus.readable], axis=0).astype(int).tolist(),
            "pixel_size": common_pixel_size(dataset.images),
            "largest_side": int(corpus.sizes.max()),
        }
        return dataclasses.replace(
            fitted.model(),
            training=facts,
            diagnostics=_diagnostics(fitted),
            familiarity=fit_familiarity(fitted)[0],
        )


def check_trainable(dataset: Dataset) -> None:
    classes = dataset.labels.classes
    if not len(dataset):
        raise InputError("There are no images (0 samples) to train on.")
    if len(classes) < 2:
        raise InputError(
            f"There is only one class ({some_of(classes)}) in {dataset.name}, and a classifier "
            "needs at least two. Give each class its own subfolder or label."
        )


def _note_conflicting_copies(corpus: Corpus) -> None:
    indicator, images = corpus.dataset.labels.indicator, corpus.dataset.images
    first: dict[bytes, int] = {}
    pairs = [
        f"{name_of_image(images[other], other)} and {name_of_image(images[at], at)}"
        for at, digest in enumerate(corpus.fingerprints)
        if digest
        and (other := first.setdefault(digest, at)) != at
        and (indicator[other] != indicator[at]).any()
    ]
    if pairs:
        warn(f"Identical images have different labels: {some_of(pairs, 2)}.")


def _note_fewer_words(fitted: Fitted) -> None:
    n_words = first_words(fitted.vocabularies)[-1]
    if n_words < fitted.trial.settings.n_words and not fitted.trial.without:
        logging.getLogger("viswords").info(
            f"The images have distinct descriptors for only {n_words:,} of the "
            f"{fitted.trial.settings.n_words:,} words."
        )


def _held_out_scores(fitted: Fitted) -> dict[str, object] | None:
    """The scores of the folds that calibration used. It warns if guessing would do as well."""
    if fitted.held_out is None or not len(fitted.held_out.images):
        return None
    images = fitted.corpus.readable_of(fitted.trial.train)[fitted.held_out.images]
    truth = fitted.labels.take(images)
    answers = AnswerRule(fitted.calibration).answers(fitted.held_out.scores)
    scores = scores_with_intervals(truth, answers, fitted.corpus.groups[images])
    # This score has the same chance level however large each class is.
    score, low = scores["mean_class_accuracy"], scores["intervals"]["mean_class_accuracy"][0]
    chance = 1 / 2 if truth.multilabel else 1 / len(truth.classes)
    # Few groups give so wide an interval that it would hold chance even for a good score.
    if low <= chance and score < chance + (1 - chance) / 3:
        warn(
            f"The model is no better than chance, as far as {len(images):,} held-out images can "
            f"tell: its mean class accuracy is {score:.0%}, and guessing gives {chance:.0%}. "
            "Add images, check the labels with `viswords check`, or try another preset."
        )
    return scores


def _diagnostics(fitted: Fitted) -> Diagnostics:
    corpus, trial, ranking = fitted.corpus, fitted.trial, None
    files = [corpus.fingerprints[at] for at in np.flatnonzero(corpus.readable)]
    groups = [
        group_digest(kind, name)
        for kind, names in corpus.dataset.groups.items()
        for name in set(names) - {""}
    ]
    groups += set(source_digests(corpus.dataset)) - {b""}
    if trial.settings.keep is not None:
        ranking = ranked_words(ranking_for(corpus, trial, fitted.vocabularies), fitted.vocabularies)
    digests = as_digest_array(files), as_digest_array(sorted(groups))
    return Diagnostics(*digests, fitted.topic_table, ranking, corpus.signatures[corpus.readable])

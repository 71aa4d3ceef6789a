"""Training one model on all of a data set."""

import dataclasses
from typing import Any

import numpy as np

from viswords.data.labelled import Dataset
from viswords.encoding.passes import name_of_image
from viswords.errors import InputError, some_of, warn
from viswords.model.fitted import Model
from viswords.model.neighbours import NeighbourClassifier
from viswords.runtime.context import Runtime
from viswords.settings import Settings
from viswords.training.auto_size import choose_size
from viswords.training.fitting import fit_trial
from viswords.training.workshop import Trial, Workshop
from viswords.validation.groups import as_digest_array, group_digest

_EXTREME_WORDS = 12


def train_model(dataset: Dataset, settings: Settings, runtime: Runtime) -> Model:
    check_trainable(dataset)
    with Workshop(dataset, settings, runtime) as shop:
        _note_conflicting_copies(shop)
        facts: dict[str, Any] = {}
        if "auto" in (settings.keep, settings.n_topics):
            settings, facts["score_by_size"] = choose_size(shop, settings)
        trial = Trial(settings, np.arange(len(dataset)))
        fitted = fit_trial(shop, trial, calibrated=True)
        model, diagnostics = fitted.model, _what_it_saw(shop) | _ranking_details(shop, trial)
        if fitted.topics is not None:
            diagnostics["topic_table"] = fitted.topics.table.astype(np.float32)
        if isinstance(model.classifier, NeighbourClassifier):
            facts["n_neighbours"] = model.classifier.k
        if not model.calibration.n_images:
            warn("No class has an image or group to hold out, so the probabilities are a guess.")
        facts |= {
            "n_images": int(shop.readable.sum()),
            "n_unreadable": int((~shop.readable).sum()),
            "n_shrunk": int(shop.shrunk.sum()),
            "n_without_descriptors": int(shop.blank.sum()),
            "images_per_class": dataset.labels.member[shop.readable].sum(axis=0).tolist(),
            "grouped_by": list(dataset.groups),
            "group_by": dataset.group_by,
        }
    return dataclasses.replace(model, training=facts, diagnostics=diagnostics)


def check_trainable(dataset: Dataset) -> None:
    classes = dataset.labels.classes
    if not len(dataset):
        raise InputError("There are no images (0 samples) to train on.")
    if len(classes) < 2:
        raise InputError(
            f"There is only one class ({some_of(classes)}) in {dataset.name}, and a classifier "
            "needs at least two. Give each class its own subfolder or label."
        )


def _note_conflicting_copies(shop: Workshop) -> None:
    member, images = shop.dataset.labels.member, shop.dataset.images
    first: dict[bytes, int] = {}
    pairs = [
        f"{name_of_image(images[other], other)} and {name_of_image(images[at], at)}"
        for at, digest in enumerate(shop.fingerprints)
        if digest
        and (other := first.setdefault(digest, at)) != at
        and (member[other] != member[at]).any()
    ]
    if pairs:
        warn(f"Identical images have different labels: {some_of(pairs, 2)}.")


def _what_it_saw(shop: Workshop) -> dict[str, np.ndarray]:
    files = [shop.fingerprints[at] for at in np.flatnonzero(shop.readable)]
    groups = [
        group_digest(kind, name)
        for kind, names in shop.dataset.groups.items()
        for name in set(names) - {""}
    ]
    return {"fingerprints": as_digest_array(files), "groups": as_digest_array(sorted(groups))}


def _ranking_details(shop: Workshop, trial: Trial) -> dict[str, np.ndarray]:
    """The whole ranking, and for its two ends what a report shows."""
    if trial.settings.keep is None:
        return {}
    ranking = shop.ranking(trial)
    count = max(min(_EXTREME_WORDS, len(ranking.order) // 2), 1)
    ends = np.concatenate([ranking.order[:count], ranking.order[-count:]])
    details = {
        "ranking": ranking.order.astype(np.int32),
        "ranking_scores": ranking.scores.astype(np.float32),
        "extreme_words": ends.astype(np.int32),
        "extreme_centroids": shop.full_counter(trial).codebook.centroids[ends],
    }
    for name, values in ranking.measures.items():
        details[f"extreme_{name}"] = np.atleast_2d(values)[:, ends].max(axis=0)
    return details

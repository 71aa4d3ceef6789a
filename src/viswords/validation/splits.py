"""Splits that keep each group together and spread each class evenly."""

from collections.abc import Sequence

import numpy as np

from viswords.data.labelled import Labels
from viswords.errors import InputError, some_of
from viswords.settings import check_whole

_IMBALANCE = 1.5

ONE_SCENE_ADVICE = "For tiles of a single slide or scene, give --group-by block."

Split = tuple[np.ndarray, np.ndarray]
"""The positions of the training images, and of the held-out ones."""


def assign_parts(
    labels: Labels, groups: np.ndarray, shares: Sequence[float], rng: np.random.Generator
) -> np.ndarray:
    """Give each image a part, so that part k gets about ``shares[k]`` of every class.

    Groups are placed one at a time, the large ones and those of rare classes first, each to the
    part that is furthest short of its classes. Any part that lacks a class comes before that.
    """
    _, groups, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    images, classes = np.nonzero(labels.indicator)
    n_classes = len(labels.classes)
    pairs, counts = np.unique(groups[images] * n_classes + classes, return_counts=True)
    owners, classes = np.divmod(pairs, n_classes)
    bounds = np.searchsorted(owners, np.arange(len(sizes) + 1))
    totals = labels.indicator.sum(axis=0)
    weights = np.bincount(owners, counts / totals[classes], len(sizes))

    wanted = np.asarray(shares, float)
    held, filled = np.zeros((len(wanted), n_classes)), np.zeros(len(wanted))
    parts = np.empty(len(sizes), np.intp)
    for group in np.lexsort((rng.random(len(sizes)), -weights.round(12))):
        span = slice(bounds[group], bounds[group + 1])
        its, count = classes[span], counts[span]
        lacking = (held[:, its] == 0) @ (1 / totals[its])
        crowding = (held[:, its] + count / 2) @ (count / totals[its] ** 2) / wanted
        parts[group] = part = np.lexsort((filled / wanted, crowding, -lacking))[0]
        held[part, its] += count
        filled[part] += sizes[group]
    return parts[groups]


def make_folds(
    labels: Labels, groups: np.ndarray, n_folds: int, rng: np.random.Generator, purpose: str = ""
) -> list[Split]:
    """Give each fold's training and held-out positions. Every class must reach every fold."""
    check_whole("folds", n_folds, least=2)
    check_groups_per_class(labels, groups, n_folds, purpose or f"{n_folds} folds")
    parts = assign_parts(labels, groups, [1] * n_folds, rng)
    return [(np.flatnonzero(parts != k), np.flatnonzero(parts == k)) for k in range(n_folds)]


def check_groups_per_class(labels: Labels, groups: np.ndarray, least: int, purpose: str) -> None:
    counts = [len(np.unique(groups[inside])) for inside in labels.indicator.T]
    short = [
        f"'{name}' has {n}" for name, n in zip(labels.classes, counts, strict=True) if n < least
    ]
    if short:
        unit = "images" if len(np.unique(groups)) == len(groups) else "groups or distinct images"
        raise InputError(
            f"Every class needs at least {least} {unit} for {purpose}, but {some_of(short)}. "
            f"Add images or leave those classes out{', or lower --folds' * ('folds' in purpose)}."
            + f" {ONE_SCENE_ADVICE}"
            * (min(counts) == 1 and unit != "images")
        )


def calibration_folds(
    labels: Labels, groups: np.ndarray, rng: np.random.Generator, enough: int = 600
) -> list[np.ndarray]:
    """Cut the images into five folds, and give only as many as hold `enough` images together.

    That is plenty for fitting one slope. If the classes differ much in size, folds are added
    until they also hold a sixth of `enough` from the smaller classes.
    """
    sizes = labels.indicator.sum(axis=0)
    small = sizes**2 < sizes.max() * sizes[sizes > 0].min(initial=len(labels))
    counted = labels.indicator[:, small].any(axis=1) if is_imbalanced(labels) else True
    counted = np.broadcast_to(counted, len(labels))
    parts = assign_parts(labels, groups, [1] * 5, rng)
    folds: list[np.ndarray] = []
    for k in range(5):
        so_far = parts < k
        is_enough = so_far.sum() >= enough and counted[so_far].sum() >= enough / 6
        if 0 < (parts == k).sum() < len(parts) and not is_enough:
            folds.append(np.flatnonzero(parts == k))
    return folds


def is_imbalanced(labels: Labels) -> bool:
    """Whether the classes of single labels differ enough in size to hide the smaller ones."""
    sizes = labels.indicator.sum(axis=0)
    return not labels.multilabel and bool(
        sizes.max() >= _IMBALANCE * sizes[sizes > 0].min(initial=len(labels))
    )

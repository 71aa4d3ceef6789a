"""Splits that keep each group together and spread each class evenly."""

from collections.abc import Sequence

import numpy as np

from viswords.data.labelled import Labels
from viswords.errors import InputError, some_of
from viswords.settings import check_whole

Split = tuple[np.ndarray, np.ndarray]
"""The positions of the training images, and of the held-out ones."""


def deal(
    labels: Labels, groups: np.ndarray, shares: Sequence[float], rng: np.random.Generator
) -> np.ndarray:
    """Give each image a part, so that part k gets about ``shares[k]`` of every class.

    Groups are dealt one at a time, the large ones and those of rare classes first, each to the
    part that is furthest short of its classes. Any part that lacks a class comes before that.
    """
    _, groups, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    images, classes = np.nonzero(labels.member)
    n_classes = len(labels.classes)
    pairs, counts = np.unique(groups[images] * n_classes + classes, return_counts=True)
    owners, classes = np.divmod(pairs, n_classes)
    bounds = np.searchsorted(owners, np.arange(len(sizes) + 1))
    totals = labels.member.sum(axis=0)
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
    """Every class must reach every fold."""
    check_whole("folds", n_folds, least=2)
    check_groups_per_class(labels, groups, n_folds, purpose or f"{n_folds} folds")
    parts = deal(labels, groups, [1] * n_folds, rng)
    return [(np.flatnonzero(parts != k), np.flatnonzero(parts == k)) for k in range(n_folds)]


def check_groups_per_class(labels: Labels, groups: np.ndarray, least: int, purpose: str) -> None:
    counts = [len(np.unique(groups[inside])) for inside in labels.member.T]
    short = [
        f"'{name}' has {n}" for name, n in zip(labels.classes, counts, strict=True) if n < least
    ]
    if short:
        unit = "images" if len(np.unique(groups)) == len(groups) else "groups or distinct images"
        raise InputError(
            f"Every class needs at least {least} {unit} for {purpose}, but {some_of(short)}. "
            f"Add images or leave those classes out{', or lower --folds' * ('folds' in purpose)}."
        )


def calibration_folds(
    labels: Labels, groups: np.ndarray, rng: np.random.Generator, enough: int = 600
) -> list[np.ndarray]:
    """As many of five folds as hold `enough` images, which is plenty for fitting one slope."""
    parts = deal(labels, groups, [1] * 5, rng)
    folds: list[np.ndarray] = []
    for k in range(5):
        if 0 < (parts == k).sum() < len(parts) and sum(map(len, folds)) < enough:
            folds.append(np.flatnonzero(parts == k))
    return folds

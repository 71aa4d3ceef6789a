"""Joining near copies only so far that every class can still be split."""

import logging
from collections.abc import Sequence

import numpy as np

from viswords.data.labelled import Dataset
from viswords.data.linking import linked_numbers
from viswords.data.runner import name_of_image
from viswords.errors import counted, some_of, warn
from viswords.validation.near_copies import NearCopies

_MOST_OF_A_CLASS = 2 / 3
# Among many tiles, a few chance likenesses would otherwise chain all the patients together.
_MOST_NAMED_GROUPS = 3
_WORTH_A_WARNING = 0.05


def with_near_copies(
    dataset: Dataset, groups: np.ndarray, copies: NearCopies, sources: Sequence[object]
) -> np.ndarray:
    """Join the groups that hold near copies, or variants of one source, and say what was done.

    Where that would join too much, only close copies and variants count, then only variants, and
    at last nothing.
    """
    near, close, variants = copies.numbers + 1, copies.close_numbers + 1, list(sources)
    # A picture that many groups hold is a placeholder, even if each saved it in its own way.
    is_placeholder = _chains_named_groups(dataset, groups, close)
    doubts = 2 * is_placeholder
    while True:
        links = [
            np.where(doubts < 1, near, 0).tolist(),
            np.where(doubts < 2, close, 0).tolist(),
            [source if doubt < 3 else "" for source, doubt in zip(variants, doubts, strict=True)],
        ]
        joined = linked_numbers(len(groups), [(groups + 1).tolist(), *links])
        too_wide = _swallows_a_class(dataset, groups, joined)
        too_wide |= (doubts == 0) & _chains_named_groups(dataset, groups, joined)
        if not too_wide.any():
            break
        doubts += too_wide
    _tell(dataset, groups, joined, _left_apart(near, joined) | _left_apart(close, joined), copies)
    return joined


def _swallows_a_class(dataset: Dataset, before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """For each image, whether its new group has joined most of the groups of some class."""
    swallows = np.zeros(len(after), bool)
    for inside in dataset.labels.indicator.T:
        numbers, n_joined = _groups_joined(before[inside], after[inside])
        swallows[numbers[n_joined > max(_MOST_OF_A_CLASS * n_joined.sum(), 1)]] = True
    return np.asarray(swallows[after])


def _chains_named_groups(dataset: Dataset, before: np.ndarray, after: np.ndarray) -> np.ndarray:
    is_named = np.zeros(len(after), bool)
    for names in dataset.groups.values():
        is_named |= np.array([bool(name) for name in names], bool)
    numbers, n_joined = _groups_joined(before[is_named], after[is_named])
    return np.isin(after, numbers[n_joined > _MOST_NAMED_GROUPS])


def _groups_joined(before: np.ndarray, after: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The new groups, and how many of the old ones each reaches."""
    width = before.max(initial=0) + 1
    return np.unique(np.unique(after * width + before) // width, return_counts=True)


def _left_apart(copies: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """For each image, whether one of its copies lies in another group."""
    _, firsts, sets = np.unique(copies, return_index=True, return_inverse=True)
    return np.isin(sets, sets[groups != groups[firsts][sets]])


def _tell(
    dataset: Dataset, before: np.ndarray, after: np.ndarray, apart: np.ndarray, copies: NearCopies
) -> None:
    log = logging.getLogger("viswords")
    numbers, n_joined = _groups_joined(before, after)
    if n_sets := int((n_joined > 1).sum()):
        n_images = int(np.isin(after, numbers[n_joined > 1]).sum())
        log.info(
            f"Near copies join {n_images:,} images into {counted(n_sets, 'group')}, "
            "each of which stays on one side of any split."
        )
    alike = np.flatnonzero(apart | copies.alike)
    if len(np.unique(after[alike])) < 2:
        return
    names = some_of([name_of_image(dataset.images[at], at) for at in alike.tolist()], 3)
    tell = warn if len(alike) >= _WORTH_A_WARNING * len(dataset) else log.info
    tell(
        f"{len(alike):,} of {len(dataset):,} images look much alike ({names}), as aligned parts or "
        "the frames of a fixed camera do. They are too many, or span too much of a class or too "
        "many groups, to be kept together as near copies, so they may lie on both sides of a "
        "split. If some are copies, remove those or give them one group."
    )

"""A user's own splits, checked for leaks."""

from collections.abc import Iterable
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from viswords.data.labelled import Dataset
from viswords.errors import InputError, some_of, warn
from viswords.validation.groups import group_numbers
from viswords.validation.splits import Split


class Splitter(Protocol):
    """Such as scikit-learn's ``GroupKFold``."""

    def split(
        self, X: np.ndarray, y: np.ndarray, groups: np.ndarray | None, /
    ) -> Iterable[Iterable[ArrayLike]]: ...


type SplitsLike = Splitter | Iterable[Iterable[ArrayLike]]
"""A splitter, or pairs of training and held-out positions."""


def checked_splits(splits: SplitsLike, dataset: Dataset, groups: np.ndarray) -> list[Split]:
    labels, everything = dataset.labels, np.arange(len(dataset))
    if hasattr(splits, "split"):
        targets = labels.indicator if labels.multilabel else labels.indicator.argmax(axis=1)
        uses_groups = dataset.groups or "Group" in type(splits).__name__
        splits = splits.split(everything, targets, groups if uses_groups else None)
    if not isinstance(splits, Iterable):
        raise InputError(f"splits must list (training, held-out) pairs. For {splits!r}, use folds.")
    stated, checked = group_numbers(dataset, ()), []
    for number, parts in enumerate(splits):
        try:
            train, test = (np.unique(everything[np.asarray(part)]) for part in parts)
        except IndexError, TypeError, ValueError:
            raise InputError(
                f"Split {number} must be two lists of positions below {len(dataset)}."
            ) from None
        if np.isin(stated[test], stated[train]).any():
            raise InputError(
                f"Split {number} has an image or a group on both sides. Keep it on one. If the "
                "groups mean nothing, use load_dataset(..., group_by='none')."
            )
        copies = np.isin(groups[test], groups[train]).sum()
        if copies:
            warn(f"Split {number} holds out {copies} images that have a copy in its training part.")
        known, asked = (labels.indicator[part].any(axis=0) for part in (train, test))
        unseen = [labels.classes[at] for at in np.flatnonzero(asked & ~known)]
        if unseen:
            warn(f"Split {number} trains on no image of {some_of(unseen)}, so those are missed.")
        checked.append((train, test))
    if not checked:
        raise InputError("splits is empty. Give at least one.")
    return checked

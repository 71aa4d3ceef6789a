"""How many folds the subfolders and near copies of a data set allow."""

import numpy as np

from viswords.data.labelled import Dataset
from viswords.errors import warn
from viswords.validation.groups import group_numbers


def fold_count(dataset: Dataset, groups: np.ndarray, wanted: int) -> int:
    """Give `wanted`, or fewer folds if a class has fewer subfolders or originals than that.

    That applies only to groups that nobody asked for. Fewer folds still give an honest score, and
    the only other choices are to refuse or to split a group.
    """
    fewest = _fewest_in_a_class(dataset, groups)
    if not 2 <= fewest < wanted:
        return wanted
    if _fewest_in_a_class(dataset, group_numbers(dataset, ())) >= wanted:
        reason = "distinct images or groups, and the copies of an image stay in one fold."
    elif dataset.group_by is None and list(dataset.groups) == ["folder"]:
        reason = (
            "subfolders or images, and a subfolder stays in one fold. "
            "--group-by none turns that off."
        )
    else:
        return wanted
    warn(f"Using {fewest} folds instead of {wanted}, because a class has only {fewest} {reason}")
    return fewest


def _fewest_in_a_class(dataset: Dataset, groups: np.ndarray) -> int:
    return min(len(np.unique(groups[inside])) for inside in dataset.labels.indicator.T)

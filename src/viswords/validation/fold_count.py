"""How many folds the subfolders of a data set allow."""

import numpy as np

from viswords.data.labelled import Dataset
from viswords.errors import warn


def fold_count(dataset: Dataset, groups: np.ndarray, wanted: int) -> int:
    """Give `wanted`, or fewer folds if a class has fewer subfolders than that.

    That applies only if nobody asked to group by subfolder. Fewer folds still give an honest
    score, and the only other choices are to refuse or to split a subfolder.
    """
    if dataset.group_by is not None or list(dataset.groups) != ["folder"]:
        return wanted
    fewest = min(len(np.unique(groups[inside])) for inside in dataset.labels.indicator.T)
    if not 2 <= fewest < wanted:
        return wanted
    warn(
        f"Using {fewest} folds instead of {wanted}, because a class has only {fewest} subfolders "
        "or images, and a subfolder stays in one fold. --group-by none turns that off."
    )
    return fewest

"""Ranking the words of a count matrix, with labels in any of their usual forms."""

import numpy as np

from viswords.data.inputs import LabelsLike
from viswords.data.labelled import Labels
from viswords.words.counts import CountsLike
from viswords.words.ranking import Ranking, rank


def rank_words(
    counts: CountsLike,
    member: LabelsLike | None = None,
    method: str = "chang",
    random_state: int | np.random.Generator | None = 0,
) -> Ranking:
    """Order the columns of a count matrix from the best word to the worst.

    Of equal words, the one in more images comes first, and then the lower index. A word that no
    image has comes last.

    Args:
        counts (array or sparse matrix): images x words.
        member (sequence or None, default None): the labels: one for each image, a collection for
            each image, or a 0/1 matrix of images x classes. "chang" and "mi" need them.
        method (str, default "chang"): "chang" (Chang et al. 2017), "mi", "frequency" or "random".
        random_state (int, Generator or None, default 0): the seed for "random".

    Returns:
        Ranking: `order` has the words, best first, and `scores` each word's score. For "chang",
        `measures` has "m1", "m2", "m3_of_m1" and "m3_of_m2".

    Raises:
        InputError: if a count is negative, or the labels are missing, too few or of one class.

    Examples:
        >>> import viswords as vw
        >>> counts = [[1, 9, 0], [1, 8, 0], [1, 0, 1], [1, 0, 0]]
        >>> int(vw.rank_words(counts, ["cat", "cat", "dog", "dog"]).order[0])
        1
    """
    indicator = None if member is None else Labels.of(member).indicator
    return rank(counts, indicator, method, random_state)

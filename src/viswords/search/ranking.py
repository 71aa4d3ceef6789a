"""From a query's keypoints to scored candidates."""

from dataclasses import dataclass

import numpy as np

from viswords.search.geometry import Inliers, find_inliers
from viswords.search.index_data import IndexData
from viswords.search.keypoints import IndexedImage
from viswords.search.overlays import Confirmed, find_overlay

_CHECKED_HITS = 30
_INLIERS_FOR_HALF = 20
_MOST_ROUNDS = 5


@dataclass(frozen=True)
class Candidate:
    """`image` is a position in the index."""

    image: int
    score: float
    inliers: int


def score_candidates(data: IndexData, query: IndexedImage, top: int) -> list[Candidate]:
    """Score the images that are most like the query, apart from its captions and watermarks."""
    keypoints, copies = query.keypoints, data.copies_of(query.fingerprint)
    overlay = np.zeros(len(keypoints), bool)
    candidates, confirmed = _checked(data, keypoints, overlay, copies, top)
    for _ in range(_MOST_ROUNDS):
        larger = find_overlay(keypoints, confirmed, overlay)
        if np.array_equal(larger, overlay):
            break
        # The search starts again, because the overlay may have crowded out the true matches.
        overlay = larger
        candidates, confirmed = _checked(data, keypoints, overlay, copies, top)
    return candidates


def _checked(
    data: IndexData, query: np.ndarray, overlay: np.ndarray, copies: np.ndarray, top: int
) -> tuple[list[Candidate], list[Confirmed]]:
    rows = np.flatnonzero(~overlay)
    keypoints = query[rows]
    similarities = data.inverted.similarities(keypoints)
    similarities[copies] = np.inf
    count = min(max(top, _CHECKED_HITS), int(np.count_nonzero(similarities)))
    if not count:
        return [], []
    candidates, confirmed = [], []
    for image in np.union1d(np.argpartition(-similarities, count - 1)[:count], copies).tolist():
        indexed = data.keypoints_of(image)
        inliers = find_inliers(keypoints, indexed)
        # The similarity orders the unconfirmed hits, and those with equally many inliers.
        support = len(inliers) + float(min(similarities[image], 1))
        score = 1.0 if image in copies else support / (support + _INLIERS_FOR_HALF)
        candidates.append(Candidate(image, score, len(inliers)))
        if len(inliers):
            in_query = Inliers(rows[inliers.query_rows], inliers.indexed_rows)
            confirmed.append(Confirmed(indexed, in_query))
    return candidates, confirmed

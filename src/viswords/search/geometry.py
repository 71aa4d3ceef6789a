"""Checking that two images' matching keypoints agree on one transformation."""

import numpy as np

from viswords.features.sift import opencv
from viswords.search.inverted import MOST_BITS_APART
from viswords.search.keypoints import STEPS_PER_PIXEL

_FEWEST_INLIERS = 6
_PIXELS_OFF = 4
_MOST_STRETCH, _MOST_ZOOM = 2.5, 12


def count_inliers(query: np.ndarray, indexed: np.ndarray) -> int:
    """How many matches one plausible affine map explains, or 0 if it could be chance."""
    source, target = _matches(query, indexed)
    if len(source) < _FEWEST_INLIERS:
        return 0
    cv2 = opencv()
    mapping, inliers = cv2.estimateAffine2D(
        source, target, method=cv2.RANSAC, ransacReprojThreshold=_PIXELS_OFF, maxIters=500
    )
    if mapping is None or inliers.sum() < _FEWEST_INLIERS or not np.isfinite(mapping).all():
        return 0
    larger, smaller = np.linalg.svd(mapping[:, :2], compute_uv=False)
    is_plausible = (
        np.linalg.det(mapping[:, :2]) > 0
        and larger < min(_MOST_STRETCH * smaller, _MOST_ZOOM)
        and smaller > 1 / _MOST_ZOOM
    )
    return int(inliers.sum()) if is_plausible else 0


def _matches(query: np.ndarray, indexed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The positions of matching keypoints, both sorted by word. No position is used twice."""
    starts, ends = (
        np.searchsorted(indexed["word"], query["word"], side) for side in ("left", "right")
    )
    lengths = ends - starts
    ours = np.repeat(np.arange(len(query)), lengths)
    theirs = np.arange(len(ours)) + np.repeat(ends - np.cumsum(lengths), lengths)
    apart = np.bitwise_count(query["signature"][ours] ^ indexed["signature"][theirs])
    close = np.flatnonzero(apart <= MOST_BITS_APART)
    close = close[np.argsort(apart[close], kind="stable")]
    pairs = [query[ours[close]], indexed[theirs[close]]]
    for side in range(2):
        places = pairs[side]["x"].astype(np.uint32) << 16 | pairs[side]["y"]
        firsts = np.sort(np.unique(places, return_index=True)[1])
        pairs = [each[firsts] for each in pairs]
    source, target = (np.column_stack([each["x"], each["y"]]) for each in pairs)
    return source / np.float32(STEPS_PER_PIXEL), target / np.float32(STEPS_PER_PIXEL)

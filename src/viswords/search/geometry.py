"""Checking that two images' matching keypoints agree on one transformation."""

from dataclasses import dataclass

import numpy as np

from viswords.features.sift import opencv
from viswords.search.inverted import MOST_BITS_APART
from viswords.search.keypoints import STEPS_PER_PIXEL

FEWEST_INLIERS = 6
_PIXELS_OFF = 4
_MOST_STRETCH, _MOST_ZOOM = 2.5, 12


@dataclass(frozen=True, eq=False)
class Inliers:
    """Keypoint ``query_rows[i]`` of the query matches ``indexed_rows[i]`` of an indexed image."""

    query_rows: np.ndarray
    indexed_rows: np.ndarray

    def __len__(self) -> int:
        return len(self.query_rows)


_NONE = Inliers(np.empty(0, np.intp), np.empty(0, np.intp))


def find_inliers(query: np.ndarray, indexed: np.ndarray) -> Inliers:
    """The matches that one plausible affine map explains, or none if it could be chance."""
    ours, theirs = matching_rows(query, indexed)
    if len(ours) < FEWEST_INLIERS:
        return _NONE
    source, target = positions(query[ours]), positions(indexed[theirs])
    cv2 = opencv()
    mapping, inliers = cv2.estimateAffine2D(
        source, target, method=cv2.RANSAC, ransacReprojThreshold=_PIXELS_OFF, maxIters=500
    )
    if mapping is None or inliers.sum() < FEWEST_INLIERS or not np.isfinite(mapping).all():
        return _NONE
    larger, smaller = np.linalg.svd(mapping[:, :2], compute_uv=False)
    is_plausible = (
        np.linalg.det(mapping[:, :2]) > 0
        and larger < min(_MOST_STRETCH * smaller, _MOST_ZOOM)
        and smaller > 1 / _MOST_ZOOM
    )
    agrees = inliers.ravel().astype(bool)
    return Inliers(ours[agrees], theirs[agrees]) if is_plausible else _NONE


def positions(keypoints: np.ndarray) -> np.ndarray:
    """Each keypoint's x and y, in pixels."""
    steps = np.column_stack([keypoints["x"], keypoints["y"]])
    return np.asarray(steps / np.float32(STEPS_PER_PIXEL))


def matching_rows(query: np.ndarray, indexed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows of matching keypoints, given both sorted by word. No position is used twice."""
    starts, ends = (
        np.searchsorted(indexed["word"], query["word"], side) for side in ("left", "right")
    )
    lengths = ends - starts
    ours = np.repeat(np.arange(len(query)), lengths)
    theirs = np.arange(len(ours)) + np.repeat(ends - np.cumsum(lengths), lengths)
    apart = np.bitwise_count(query["signature"][ours] ^ indexed["signature"][theirs])
    close = np.flatnonzero(apart <= MOST_BITS_APART)
    close = close[np.argsort(apart[close], kind="stable")]
    ours, theirs = ours[close], theirs[close]
    firsts = _first_at_each_position(query[ours])
    ours, theirs = ours[firsts], theirs[firsts]
    firsts = _first_at_each_position(indexed[theirs])
    return ours[firsts], theirs[firsts]


def _first_at_each_position(keypoints: np.ndarray) -> np.ndarray:
    places = keypoints["x"].astype(np.uint32) << 16 | keypoints["y"]
    return np.sort(np.unique(places, return_index=True)[1])

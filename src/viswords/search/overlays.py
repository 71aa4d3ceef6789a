"""Finding the part of a query that is a caption, a logo or a watermark.

Being in many images does not make an overlay, because every part of a still scene is in all its
frames. An overlay is a part that several images share, upright, while they differ elsewhere.
It is as thin as a line of text, or keeps its place in the frame. Two such images are called
strangers here.
"""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from viswords.search.geometry import FEWEST_INLIERS, Inliers, matching_rows, positions

_FEWEST_IMAGES, _MOST_IMAGES = 3, 30
_PIXELS_OFF, _LEAST_UPRIGHT_SHARE = 2, 0.7
# Areas are measured in squares, of which this many fit along the longer side.
_GRID = 24
# At least this share of each stranger's detail lies more than some squares from the shared part.
_LEAST_REST, _REACH = 0.2, 2
# A shared part below this share of the area is taken as a box.
_COMPACT_AREA = 0.3
# These are shares of the longer side.
_THICKEST_TEXT, _MOST_DRIFT = 0.12, 0.05
# Chance is measured by moving one image a few pixels.
_SAME_PLACE, _DEVIATIONS, _WRONG_OFFSETS = 1.5, 2.5, ((4, 3), (-3, 4), (-4, -3))
_MARGIN, _LEAST_ON_OVERLAY = 0.04, 0.25
_SUBJECT_KEYPOINTS, _SUBJECT_AREA = 0.9, 0.3


@dataclass(frozen=True, eq=False)
class Confirmed:
    """An indexed image's keypoints, and those of them that agree with the query."""

    keypoints: np.ndarray
    inliers: Inliers


def find_overlay(
    query: np.ndarray, confirmed: Sequence[Confirmed], known: np.ndarray
) -> np.ndarray:
    """Which of the query's keypoints lie on an overlay, including those already `known` to."""
    if len(confirmed) < _FEWEST_IMAGES and not known.any():
        return known
    every_row = np.arange(len(query))
    itself = Confirmed(query, Inliers(every_row, every_row))
    is_shared = _shared_by_several(itself, confirmed)
    if not (is_shared.any() or known.any()):
        return known
    # The margin takes in what varies within a caption, such as the digits of a time.
    places = positions(query)
    margin = _MARGIN * places.max()
    overlay = known | _are_near(places, places[is_shared], margin)
    # Once there is an overlay, one stranger that has it is enough to show more of it.
    for image in confirmed:
        rows = _agreement_of_strangers(itself, image)
        if overlay[rows].sum() > _LEAST_ON_OVERLAY * len(rows):
            is_shared[rows] = is_shared[image.inliers.query_rows] = True
    overlay = known | _are_near(places, places[is_shared], margin)
    return known if _is_the_subject(places, overlay) else np.asarray(overlay)


def _shared_by_several(query: Confirmed, confirmed: Sequence[Confirmed]) -> np.ndarray:
    """Which of the query's keypoints are in several images that are strangers to it or another."""
    # Neighbours in this order are alike in detail, and only detailed images can be seen to differ.
    images = sorted(confirmed, key=lambda image: len(image.keypoints))
    images = images[:: math.ceil(len(images) / _MOST_IMAGES) or 1]
    is_shared = np.zeros((len(images), len(query.keypoints)), bool)
    for at, image in enumerate(images):
        is_shared[at, _agreement_of_strangers(query, image)] = True
    # A query that is turned, or has little else in it, is a stranger to nothing.
    for first, second in _some_pairs(len(images)):
        if len(_agreement_of_strangers(images[first], images[second])):
            rows = np.intersect1d(
                images[first].inliers.query_rows, images[second].inliers.query_rows
            )
            is_shared[first, rows] = is_shared[second, rows] = True
    return np.asarray(is_shared.sum(axis=0) >= _FEWEST_IMAGES)


def _some_pairs(count: int) -> Iterator[tuple[int, int]]:
    """Pair each image with its neighbour and with a distant one. All pairs would be slow."""
    for first, step in itertools.product(range(count), sorted({1, max(count // 3, 2)})):
        yield first, (first + step) % count


def _agreement_of_strangers(first: Confirmed, second: Confirmed) -> np.ndarray:
    """The rows of `first` that `second` has too, upright, or none unless they differ elsewhere."""
    rows, in_first, in_second = np.intersect1d(
        first.inliers.query_rows, second.inliers.query_rows, return_indices=True
    )
    nothing: np.ndarray = rows[:0]
    if len(rows) < FEWEST_INLIERS // 2:
        return nothing
    ours, theirs = positions(first.keypoints), positions(second.keypoints)
    source = ours[first.inliers.indexed_rows[in_first]]
    target = theirs[second.inliers.indexed_rows[in_second]]
    scale = np.sqrt(target.var(axis=0).sum() / source.var(axis=0).sum())
    shift = np.median(target - scale * source, axis=0)
    # Photographs of one object differ by some turn or perspective, and an overlay does not.
    if _coincide(scale * source + shift, target).mean() < _LEAST_UPRIGHT_SHARE:
        return nothing
    ours = scale * ours + shift
    our_rows, their_rows = matching_rows(first.keypoints, second.keypoints)
    agreed: np.ndarray = our_rows[_coincide(ours[our_rows], theirs[their_rows])]
    if not len(agreed) or _is_a_moved_object(ours, theirs, ours[agreed], shift):
        return nothing
    return agreed if _differ(ours, theirs, ours[agreed]) else nothing


def _is_a_moved_object(
    ours: np.ndarray, theirs: np.ndarray, agreed: np.ndarray, shift: np.ndarray
) -> bool:
    """Whether the shared part is thicker than text, and lies elsewhere in each frame.

    A stamp is placed from an edge or from the middle, so aligning it aligns one of those too.
    """
    side = theirs.max()
    # The index does not hold an image's size, so its last keypoints stand in for the far edges.
    far_shift = ours.max(axis=0) - theirs.max(axis=0)
    drift = np.abs([shift, far_shift, (shift + far_shift) / 2]).min(axis=0)
    is_thick = np.ptp(agreed, axis=0).min() > _THICKEST_TEXT * side
    return bool(is_thick and drift.max() > _MOST_DRIFT * side)


def _differ(ours: np.ndarray, theirs: np.ndarray, agreed: np.ndarray) -> bool:
    """Whether two aligned images have unrelated detail in most of the area where they overlap."""
    low = np.maximum(ours.min(axis=0), theirs.min(axis=0))
    high = np.minimum(ours.max(axis=0), theirs.max(axis=0))
    step = max((high - low).max() / _GRID, _PIXELS_OFF)
    is_compact = np.ptp(agreed, axis=0).prod() < _COMPACT_AREA * np.prod(high - low)
    rests = []
    for places in (ours, theirs):
        inside = _one_a_square(places[_are_within(places, low, high)], _PIXELS_OFF)
        if is_compact:
            # A faint watermark has gaps between its matches, so all of its box is shared.
            box = agreed.min(axis=0) - _REACH * step, agreed.max(axis=0) + _REACH * step
            rest = distant = inside[~_are_within(inside, *box)]
        else:
            rest = inside[~_are_near(inside, agreed, step)]
            # Copies at two sizes match sparsely, and the gaps between matches are no difference.
            distant = rest[~_are_near(rest, agreed, _REACH * step)]
        # Text is dense with keypoints, so this counts area and not keypoints.
        if len(_one_a_square(distant, step)) <= _LEAST_REST * len(_one_a_square(inside, step)):
            return False
        rests.append(rest)
    return not _line_up(*rests)


def _line_up(ours: np.ndarray, theirs: np.ndarray) -> bool:
    """Whether more keypoints share a position than chance explains.

    Blur, noise or other light changes the words of one scene, but leaves many keypoints in place.
    """
    found, *by_chance = (
        _are_near(ours + offset, theirs, _SAME_PLACE).sum() for offset in ((0, 0), *_WRONG_OFFSETS)
    )
    expected = np.mean(by_chance)
    return bool(found > expected + _DEVIATIONS * np.sqrt(expected + 1))


def _are_within(places: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    return np.asarray(((places >= low) & (places <= high)).all(axis=1))


def _is_the_subject(places: np.ndarray, overlay: np.ndarray) -> bool:
    """Whether the shared part fills the query, as when someone searches for the logo itself."""
    side = 8
    area = len(_one_a_square(places[overlay], places.max() / side)) / side**2
    return bool(overlay.mean() > _SUBJECT_KEYPOINTS and area > _SUBJECT_AREA)


def _one_a_square(places: np.ndarray, step: float) -> np.ndarray:
    columns, rows = (places // step).T
    chosen: np.ndarray = places[np.unique(columns + 1j * rows, return_index=True)[1]]
    return chosen


def _coincide(places: np.ndarray, others: np.ndarray) -> np.ndarray:
    coincide: np.ndarray = np.hypot(*(places - others).T) <= _PIXELS_OFF
    return coincide


def _are_near(places: np.ndarray, others: np.ndarray, distance: float) -> np.ndarray:
    across, down = (np.subtract.outer(places[:, axis], others[:, axis]) for axis in range(2))
    return np.asarray((across**2 + down**2 <= distance**2).any(axis=1))

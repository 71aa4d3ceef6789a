"""The connected regions of a map, and the rings that bound them."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from viswords.runtime.jit import kernel


@dataclass(frozen=True, eq=False)
class Outlines:
    """Rings run along the edges of cells. None touches itself, so the polygons are valid.

    Attributes:
        corners: the (column, row) of every corner, ring after ring.
        ends: where each ring stops in `corners`.
        regions: each ring's region. A region's first ring is its outer one, which runs clockwise
            on the screen. The others are its holes.
    """

    corners: np.ndarray
    ends: np.ndarray
    regions: np.ndarray


def number_regions(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Number from 1 the groups of cells that share sides and a label, and give each one's label."""
    regions, labels_of = np.zeros(labels.shape, np.int32), [0]
    for label, box in enumerate(ndimage.find_objects(labels), 1):
        if box is not None:
            found, count = ndimage.label(labels[box] == label)
            np.add(found, len(labels_of) - 1, out=regions[box], where=found > 0)
            labels_of += [label] * count
    return regions, np.array(labels_of)


def trace(regions: np.ndarray) -> Outlines:
    cells, width = np.pad(regions, 1).ravel(), regions.shape[1] + 2
    turning, ends = _turning_edges(cells, np.array([1, width, -1, -width]))
    corners = np.empty((len(turning), 2), np.int32)
    # A corner is where the edge that turns ends. The padding is taken off again.
    corners[:, 0] = turning // 4 % width - np.array([0, 0, 1, 1], np.int8)[turning % 4]
    corners[:, 1] = turning // 4 // width - np.array([1, 0, 0, 1], np.int8)[turning % 4]
    return Outlines(corners, ends, cells[turning[ends - 1] // 4])


def _turning_edges(cells: np.ndarray, moves: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """An edge is a cell and a heading (east, south, west or north), with the cell on its right."""
    is_edge = np.empty((len(cells), 4), bool)
    for heading in range(4):
        is_edge[:, heading] = (cells > 0) & (cells != np.roll(cells, -moves[heading - 1]))
    edges = np.flatnonzero(is_edge)
    turning, is_last = np.empty_like(edges), np.zeros(len(edges), bool)
    _walk(cells, moves, edges, np.zeros(len(edges), bool), turning, is_last)
    ends = np.flatnonzero(is_last) + 1
    return turning[: ends.max(initial=0)], ends


@kernel
def _walk(
    cells: np.ndarray,
    moves: np.ndarray,
    edges: np.ndarray,
    seen: np.ndarray,
    turning: np.ndarray,
    is_last: np.ndarray,
) -> None:
    """List, ring after ring, the edges at whose end the outline turns."""
    count = 0
    for first in range(len(edges)):
        if seen[first]:
            continue
        at = first
        while not seen[at]:
            seen[at] = True
            cell, heading = edges[at] // 4, edges[at] % 4
            left, ahead = (heading + 3) % 4, cell + moves[heading]
            # Turning left first parts a hole from an outline that it touches at one point.
            if cells[ahead + moves[left]] == cells[cell]:
                following = 4 * (ahead + moves[left]) + left
            elif cells[ahead] == cells[cell]:
                following = 4 * ahead + heading
            else:
                following = 4 * cell + (heading + 1) % 4
            if following % 4 != heading:
                turning[count] = edges[at]
                count += 1
            at, end = 0, len(edges)
            while end - at > 1:
                middle = (at + end) // 2
                at, end = (middle, end) if edges[middle] <= following else (at, middle)
        is_last[count - 1] = True

"""Which pixels lie inside a polygon."""

from collections.abc import Sequence

import numpy as np

from viswords.tiling.annotation import Window


def pixels_inside(rings: Sequence[np.ndarray], window: Window) -> np.ndarray:
    """A pixel is inside if an odd number of edges lie left of its centre, which leaves holes."""
    # In these coordinates, the centres of the window's pixels are whole numbers.
    origin = np.array([window.left, window.top]) + 0.5
    x0, y0 = (np.concatenate(rings) - origin).T
    x1, y1 = (np.concatenate([np.roll(ring, -1, axis=0) for ring in rings]) - origin).T
    first, stop = np.sort(np.ceil([y0, y1]).clip(0, window.height).astype(np.intp), axis=0)

    n_rows = stop - first
    edges = np.repeat(np.arange(len(first)), n_rows)
    rows = np.arange(len(edges)) + (stop - n_rows.cumsum())[edges]
    xs = x0[edges] + (rows - y0[edges]) * (x1 - x0)[edges] / (y1 - y0)[edges]
    crossings = np.zeros((window.height, window.width + 1), bool)
    np.logical_xor.at(crossings, (rows, np.ceil(xs).clip(0, window.width).astype(np.intp)), True)
    return np.logical_xor.accumulate(crossings[:, :-1], axis=1)


def area_of(ring: np.ndarray) -> float:
    xs, ys = (ring - ring[0]).T
    return abs(float(xs @ np.roll(ys, -1) - ys @ np.roll(xs, -1))) / 2

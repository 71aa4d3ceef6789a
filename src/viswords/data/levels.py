"""The black and the white of an image, or of its windows: values near the ends of their range."""

import numpy as np

from viswords.runtime.jit import helper, kernel

_RUN = 32
_CORNER = np.zeros(1, np.int64)


def levels_of(values: np.ndarray, tail: int) -> tuple[float, float]:
    """Of float32 values in one dimension, those that `tail` others lie below and above."""
    black, white = window_levels(values[None], _CORNER, _CORNER, (len(values), 1), tail).flat
    return float(black), float(white)


def window_levels(
    plane: np.ndarray, tops: np.ndarray, lefts: np.ndarray, size: tuple[int, int], tail: int
) -> np.ndarray:
    """(2, rows, columns): in each window, the values that `tail` others lie below and above."""
    levels = np.empty((2, len(tops), len(lefts)), np.float32)
    extremes = np.empty((2, tail + 1), np.float32)
    _find_levels(np.ascontiguousarray(plane), tops, lefts, *size, extremes, levels)
    return levels


@kernel
def _find_levels(
    plane: np.ndarray,
    tops: np.ndarray,
    lefts: np.ndarray,
    width: int,
    height: int,
    extremes: np.ndarray,
    levels: np.ndarray,
) -> None:
    """Two heaps hold the largest values and the largest negated ones, each with its least first."""
    darkest, brightest = extremes[0], extremes[1]
    for row in range(len(tops)):
        for column in range(len(lefts)):
            for at in range(len(darkest)):
                darkest[at] = brightest[at] = -np.inf
            for y in range(tops[row], tops[row] + height):
                line = plane[y, lefts[column] : lefts[column] + width]
                for first in range(0, width, _RUN):
                    run, low, high = line[first : first + _RUN], -darkest[0], brightest[0]
                    # Few runs hold a new extreme, and counting them takes vector instructions.
                    n_beyond = np.int32(0)
                    for at in range(len(run)):
                        n_beyond += np.int32((run[at] < low) | (run[at] > high))
                    if n_beyond:
                        for at in range(len(run)):
                            _offer(darkest, -run[at])
                            _offer(brightest, run[at])
            levels[0, row, column], levels[1, row, column] = -darkest[0], brightest[0]


@helper
def _offer(heap: np.ndarray, value: float) -> None:
    if value > heap[0]:
        at, child = 0, 1
        while child < len(heap):
            if child + 1 < len(heap) and heap[child + 1] < heap[child]:
                child += 1
            if heap[child] >= value:
                break
            heap[at] = heap[child]
            at, child = child, 2 * child + 1
        heap[at] = value

"""Plain measures of what can go wrong with a frame: too dark, burnt out, noisy or blurred.

Each one rises with its flaw, and none changes when the stored values are multiplied, so a picture
has the same ones at any bit depth. Only other images can say how much is too much.
"""

import numpy as np

from viswords.runtime.jit import helper, kernel, summing_kernel

FLAWS = ("too dark", "too faint", "burnt out", "mostly noise", "blurred")

_SAMPLE_SIZE = 4096
_ENOUGH_SHADES = 48
"""More shades than this are no better, so that 8 bits are not flawed beside 16."""
_NEARLY_WHITE = 0.005
_SMALLEST_SIDE = 32
_TINY = 1e-9


def exposure_flaws(stored: np.ndarray) -> np.ndarray:
    """The first three of `FLAWS`, from stored (rows, columns, bands), before a stretch hides them.

    A pixel counts by its brightest band, because a stain may show in only one.
    """
    stride = int(np.sqrt(stored.shape[0] * stored.shape[1] / _SAMPLE_SIZE)) | 1
    with np.errstate(over="ignore"):
        bands = np.moveaxis(stored[::stride, ::stride], 2, 0).astype(np.float32, order="C")
    sample = bands.max(axis=0).ravel()
    sample.sort()
    flaws = np.zeros(3, np.float32)
    _measure_exposure(sample, flaws)
    return flaws


def detail_flaws(grey: np.ndarray) -> np.ndarray:
    """The last two of `FLAWS`, from stretched pixels. A tiny picture has neither."""
    flaws = np.zeros(2, np.float32)
    if min(grey.shape) >= _SMALLEST_SIDE:
        room = np.empty((grey.shape[0] // 2, grey.shape[1] // 2), np.float32)
        _measure_detail(np.ascontiguousarray(grey), room, flaws)
    return flaws


@kernel
def _measure_exposure(ordered: np.ndarray, flaws: np.ndarray) -> None:
    first, end = 0, len(ordered)
    while first < end and not np.isfinite(ordered[first]):
        first += 1
    while first < end and not np.isfinite(ordered[end - 1]):
        end -= 1
    if first == end:
        return
    tail = (end - first) // 1000
    darkest, brightest = ordered[first + tail], ordered[end - 1 - tail]
    # The smallest gap between values is one shade, whatever the units are.
    shade, shortfall = np.inf, 0.0
    for at in range(first + 1, end):
        gap = ordered[at] - ordered[at - 1]
        if 0 < gap < shade:
            shade = gap
        shortfall += max(brightest - ordered[at], 0)
    reach = brightest - min(darkest, 0)
    is_even_light = shade == np.inf and reach > 0
    flaws[0] = -np.log(1 + min(np.inf if is_even_light else reach / shade, _ENOUGH_SHADES))
    flaws[1] = -np.log(1 + min((brightest - darkest) / shade, _ENOUGH_SHADES))
    flaws[2] = -np.log(_NEARLY_WHITE + shortfall / (end - first) / max(reach, 1e-30))


@summing_kernel
def _measure_detail(grey: np.ndarray, small: np.ndarray, flaws: np.ndarray) -> None:
    """Noise has little left at an eighth of its size, and a blur has little detail at a half."""
    # Both sizes must cover the same pixels, or an edge that only one saw would pass for noise.
    height, width = grey.shape[0] // 8 * 4, grey.shape[1] // 8 * 4
    _halve(grey, small, height, width)
    fine_variance, fine_detail = _variance_and_detail(small, height, width)
    for _ in range(2):
        height, width = height // 2, width // 2
        _halve(small, small, height, width)
    coarse_variance, coarse_detail = _variance_and_detail(small, height, width)
    flaws[0] = np.log((fine_variance + _TINY) / (coarse_variance + _TINY))
    flaws[1] = np.log((coarse_detail + _TINY) / (fine_detail + _TINY))


@helper
def _halve(source: np.ndarray, target: np.ndarray, height: int, width: int) -> None:
    for y in range(height):
        upper, lower, out = source[2 * y], source[2 * y + 1], target[y]
        for x in range(width):
            total = upper[2 * x] + upper[2 * x + 1] + lower[2 * x] + lower[2 * x + 1]
            out[x] = total * np.float32(0.25)


@helper
def _variance_and_detail(plane: np.ndarray, height: int, width: int) -> tuple[float, float]:
    """Detail is the mean square of the Laplacian, which leaves out the border."""
    total = squares = bends = 0.0
    for y in range(height):
        for value in plane[y, :width]:
            total, squares = total + value, squares + value * value
    for y in range(1, height - 1):
        above, row, below = plane[y - 1], plane[y], plane[y + 1]
        for x in range(width - 2):
            bend = row[x] + row[x + 2] + above[x + 1] + below[x + 1] - np.float32(4) * row[x + 1]
            bends += bend * bend
    count = height * width
    return max(squares / count - (total / count) ** 2, 0.0), bends / ((height - 2) * (width - 2))

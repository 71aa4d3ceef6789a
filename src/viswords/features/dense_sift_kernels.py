"""Dense SIFT at one scale, on arrays alone.

With a flat window, a spatial bin is the image of gradient energy in one orientation, filtered
with a triangle as wide as two bins. A triangle is the second difference of a double running sum,
so its cost does not depend on the bin size. The sums are 32-bit integers: they may wrap around,
yet their differences are exact, and a flat region stays exactly zero.

A pixel's 8 orientations lie side by side as one vector, and rows pass through small rings, so
the working set stays in the processor's cache.
"""

import numpy as np

from viswords.runtime import simd
from viswords.runtime.jit import helper, kernel
from viswords.runtime.simd import aligned, load, store

LANES = 16
"""Rows are processed this many pixels at a time, so every buffer has as many to spare."""

# Orientation is measured in eighths of a turn, from -4 to 4.
_ORIENTATIONS = np.array([0, 1, 2, 3, 4, -3, -2, -1], np.float32)
_LARGEST_GRADIENT = 32
_ROOM = 2.0**30 / _LARGEST_GRADIENT


@kernel
def pad(pixels: np.ndarray, margin: int, padded: np.ndarray) -> None:
    """Copy the pixels to (`margin`, `margin`), and repeat their edges all around."""
    height, width = pixels.shape
    for y in range(len(padded)):
        row, target = pixels[min(max(y - margin, 0), height - 1)], padded[y]
        for x in range(margin):
            target[x] = row[0]
        for x in range(width):
            target[np.uintp(margin + x)] = row[x]
        for x in range(margin + width, len(target)):
            target[x] = row[width - 1]


@kernel
def smooth(
    padded: np.ndarray,
    margin: int,
    width: int,
    taps: np.ndarray,
    line: np.ndarray,
    smoothed: np.ndarray,
) -> None:
    """Filter with the symmetric `taps`, centre first. `smoothed` gets a one-pixel border.

    The border continues each edge's slope, which turns central differences into one-sided ones.
    `line` is room for a row of `padded`.
    """
    stride, out_stride = padded.shape[1], smoothed.shape[1]
    height = len(smoothed) - 2
    for y in range(1, height + 1):
        for x in range(0, width + 2 * margin, LANES):
            at = (y - 1 + margin) * stride + x
            store(line, x, _filter(padded, at, stride, taps))
        for x in range(0, width, LANES):
            store(smoothed, y * out_stride + 1 + x, _filter(line, x + margin, 1, taps))
        smoothed[y, 0] = 2 * smoothed[y, 1] - smoothed[y, 2]
        smoothed[y, width + 1] = 2 * smoothed[y, width] - smoothed[y, width - 1]
    for x in range(width + 2):
        smoothed[0, x] = 2 * smoothed[1, x] - smoothed[2, x]
        smoothed[height + 1, x] = 2 * smoothed[height, x] - smoothed[height - 1, x]


@helper
def _filter(values: np.ndarray, at: int, stride: int, taps: np.ndarray) -> simd.Lanes:
    result = load(values, at, LANES) * taps[0]
    for k in range(1, len(taps)):
        pair = load(values, at - k * stride, LANES) + load(values, at + k * stride, LANES)
        result = result + pair * taps[k]
    return result


@helper
def _gradients(smoothed: np.ndarray, y: int, width: int, gain: float, polar: np.ndarray) -> None:
    """Write row `y`'s gradient lengths to `polar[0]`, and its orientations to `polar[1]`."""
    stride = smoothed.shape[1]
    for x in range(0, width, LANES):
        at = (y + 1) * stride + 1 + x
        dx = load(smoothed, at + 1, LANES) - load(smoothed, at - 1, LANES)
        dy = load(smoothed, at + stride, LANES) - load(smoothed, at - stride, LANES)
        length = simd.minimum(simd.sqrt(dx * dx + dy * dy) * 0.5, _LARGEST_GRADIENT)
        store(polar, x, length * gain)
        # A cubic in this ratio is within 0.4 degrees of the arctangent in the first quadrant.
        across, down = simd.absolute(dx), simd.absolute(dy) + 1e-12
        ratio = (across - down) / (across + down)
        angle = (ratio * ratio * 0.23186 - 1.23186) * ratio + 1
        angle = simd.where(dx < 0, angle * -1 + 4, angle)
        store(polar, polar.shape[1] + x, simd.where(dy < 0, angle * -1, angle))


@helper
def _sum_along_row(polar: np.ndarray, width: int, size: int, sums: np.ndarray) -> None:
    """Share each gradient between its two nearest orientations, and take double running sums."""
    orientations = load(_ORIENTATIONS, 0, 8)
    once = twice = simd.repeat(np.int32(0), 8)
    for at in range(width + 2 * size):
        # Clamped by hand, because min and max would each be compiled as a function.
        x = np.uintp(0 if at < size else at - size if at - size < width else width - 1)
        apart = simd.absolute(orientations - polar[1, x])
        share = simd.maximum(simd.absolute(apart - 4) - 3, 0)
        store(sums, 8 * at, twice)
        once = once + simd.to_int(share * polar[0, x])
        twice = twice + once


@helper
def _second_difference(sums: np.ndarray, before: int, middle: int, after: int) -> simd.Lanes:
    centre = load(sums, middle, LANES)
    return load(sums, before, LANES) + load(sums, after, LANES) - centre - centre


@helper
def _four_bins(bins: np.ndarray, at: int, apart: int) -> simd.Lanes:
    left = simd.join(load(bins, at, 8), load(bins, at + apart, 8))
    return simd.join(left, simd.join(load(bins, at + 2 * apart, 8), load(bins, at + 3 * apart, 8)))


@helper
def _normalise(raw: simd.Lanes, least_mass: float, root: bool) -> simd.Lanes:
    """SIFT's unit length, clipping at 0.2 and unit length again, as bytes."""
    if simd.total(raw) <= least_mass:
        return simd.repeat(np.uint8(0), 128)
    clipped = simd.minimum(raw, np.float32(0.2) * np.sqrt(simd.total(raw * raw)))
    gain, tiny = np.float32(512), np.float32(1e-20)
    if root:
        scaled = simd.sqrt(clipped) * (gain / np.sqrt(simd.total(clipped) + tiny))
    else:
        scaled = clipped * (gain / np.sqrt(simd.total(clipped * clipped) + tiny))
    return simd.to_byte(simd.to_int(simd.minimum(scaled, 255)))


def rings_for(width: int, size: int) -> tuple[np.ndarray, ...]:
    """The rows that `describe` works in, for bins up to `size`."""
    stride = LANES * (width // 2 + size + 2)
    sums, bins = aligned((2 * size + 3, stride), np.int32), aligned((3 * size + 3, stride), "f4")
    return bins[:2], sums[0], sums[1], sums[2:], bins[2:]


@kernel
def describe(
    smoothed: np.ndarray,
    width: int,
    size: int,
    step: int,
    first: int,
    window: np.ndarray,
    least_mass: float,
    spans: np.ndarray,
    root: bool,
    rings: tuple[np.ndarray, ...],
    out: np.ndarray,
) -> None:
    """Fill `out` (rows, columns, 128). The first descriptor's first bin is at (`first`, `first`).

    `window` weighs the 128 values. A descriptor whose values sum to `least_mass` or less is zero.
    That is multiplied by its entry in `spans`, if there are any.
    """
    height = len(smoothed) - 2
    shift = 0
    while 1 << shift < size * size:
        shift += 1
    gain = _ROOM / (1 << shift)
    weights = load(window, 0, 128) * (1 / (gain * (size * size)) * (1 << shift))

    polar, row_sums, once, twice, bins = rings
    stride, n_sums, n_bins = len(once), 2 * size + 1, 3 * size + 1
    for at in range(0, n_sums * stride, LANES):
        store(twice, at, simd.repeat(np.int32(0), LANES))
    for at in range(stride):
        once[at] = 0

    start = first - size + 1
    for y in range(start, first + (len(out) - 1) * step + 4 * size):
        if y == start or 0 < y < height:  # rows beyond an edge repeat it
            _gradients(smoothed, y if y > 0 else 0, width, gain, polar)
            _sum_along_row(polar, width, size, row_sums)
        turn = y - start + n_sums
        newest, previous = turn % n_sums * stride, (turn - 1) % n_sums * stride
        for at in range(0, 8 * width, LANES):
            filtered = _second_difference(row_sums, at, at + 8 * size, at + 16 * size) >> shift
            running = load(once, at, LANES) + filtered
            store(once, at, running)
            store(twice, newest + at, load(twice, previous + at, LANES) + running)

        ready = y - size + 1 - first
        if ready < 0:
            continue
        middle, oldest = (turn - size) % n_sums * stride, (turn + 1) % n_sums * stride
        target = ready % n_bins * stride
        for at in range(0, 8 * width, LANES):
            filtered = _second_difference(twice, oldest + at, middle + at, newest + at)
            store(bins, target + at, simd.to_float(filtered))

        top = ready - 3 * size
        if top < 0 or top % step:
            continue
        row0, row1 = top % n_bins * stride, (top + size) % n_bins * stride
        row2, apart = (top + 2 * size) % n_bins * stride, 8 * size
        written = top // step * out.shape[1]
        for column in range(out.shape[1]):
            x = 8 * (first + column * step)
            upper = simd.join(_four_bins(bins, row0 + x, apart), _four_bins(bins, row1 + x, apart))
            lower = simd.join(
                _four_bins(bins, row2 + x, apart), _four_bins(bins, target + x, apart)
            )
            raw = simd.join(upper, lower) * weights
            least = least_mass * spans[written + column] if len(spans) else least_mass
            store(out, 128 * (written + column), _normalise(raw, least, root))

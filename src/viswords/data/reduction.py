"""Averaging a huge image's stored values in squares, before anything costly is done with them."""

import math

import numpy as np

_FEWEST_PIXELS = 4_000_000
"""So many are left that black and white, which are percentiles, hardly change."""
_HEADROOM = 3


def reduced(bands: np.ndarray, final_size: tuple[int, int]) -> np.ndarray:
    """(height, width, bands) that are still far larger than `final_size`, a (width, height)."""
    height, width, n_bands = bands.shape
    factor = min(
        math.isqrt(height * width // _FEWEST_PIXELS),
        width // (_HEADROOM * final_size[0]),
        height // (_HEADROOM * final_size[1]),
    )
    if factor < 2:
        return bands
    starts = np.arange(0, width, factor)
    widths = np.diff(starts, append=width)[:, None]
    means = np.empty((-(-height // factor), len(starts), n_bands), np.float32)
    with np.errstate(over="ignore", invalid="ignore"):  # What is not finite is dealt with later.
        for top, row in zip(range(0, height, factor), means, strict=True):
            strip = bands[top : top + factor]
            counts = widths * len(strip)
            if strip.dtype.kind == "f" and not (known := np.isfinite(strip)).all():
                strip, counts = np.where(known, strip, 0), np.add.reduceat(known.sum(0), starts)
            row[...] = np.add.reduceat(strip.sum(axis=0, dtype=np.float32), starts) / counts
    return means

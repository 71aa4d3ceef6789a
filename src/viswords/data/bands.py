"""Multispectral and fluorescence images, whose bands are measurements and not red, green and blue.

Each band is put on a scale of its own, because one may hold thousands and the next hundredths.
"""

from collections.abc import Sequence

import numpy as np

from viswords.errors import ImageError, counted

type BandLevels = tuple[tuple[float, float], ...]
"""The stored values of black and white, for each band."""

RGB = 3
MOST_ORDINARY_BANDS = 4
"""Up to this many are grey or RGB, with or without alpha."""

_SAMPLED_PIXELS = 2048
_TAIL_PERCENT = 0.5
_DARKEST, _BRIGHTEST = -1.0, 3.0
_LARGEST = 1e37


def is_same_kind(count: int, other: int, picked: Sequence[int] | None) -> bool:
    """Whether one model can take both counts of bands. Grey, RGB and RGBA stand for each other."""
    if picked is None:
        return count == other or max(count, other) <= MOST_ORDINARY_BANDS
    return count == other or ({count, other} <= {1, 3, 4} and max(picked) <= RGB)


def check_band_count(count: int, expected: int, picked: Sequence[int] | None) -> None:
    if is_same_kind(count, expected, picked):
        return
    if expected <= MOST_ORDINARY_BANDS < count and picked is None:
        raise ImageError(
            f"it has {count} bands, but grey or RGB is expected. Save three of them as RGB, or "
            "train on images like it, with --bands if only some bands should count."
        )
    raise ImageError(
        f"it has {counted(count, 'band')}, but the model's training images had {expected}. "
        "Give it the same bands, in the same order."
    )


def pick_bands(bands: np.ndarray, picked: Sequence[int]) -> np.ndarray:
    count = bands.shape[2]
    if max(picked) > count:
        raise ImageError(
            f"it has {counted(count, 'band')}, but bands (--bands) asks for band {max(picked)}. "
            "Bands are numbered from 1."
        )
    return bands[..., [number - 1 for number in picked]]


def band_sample(bands: np.ndarray) -> np.ndarray:
    """(pixels, bands): evenly spread values, and last each band's least and greatest."""
    stride = int(np.sqrt(bands.shape[0] * bands.shape[1] / _SAMPLED_PIXELS)) | 1
    extremes = [extreme.reduce(bands, axis=(0, 1)) for extreme in (np.fmin, np.fmax)]
    with np.errstate(over="ignore"):
        return np.vstack([*bands[::stride, ::stride], *extremes], dtype=np.float32)


def band_levels(samples: Sequence[np.ndarray]) -> BandLevels:
    """Black and white are near the ends of each band's values, over all the samples."""
    spread = np.concatenate([sample[:-2] for sample in samples])
    extremes = np.concatenate([sample[-2:] for sample in samples])
    return tuple(map(_black_and_white, spread.T, extremes.T, strict=True))


def _black_and_white(spread: np.ndarray, extremes: np.ndarray) -> tuple[float, float]:
    black = 0.0
    # A few spots on a plain ground show only in the extremes.
    for values, tail in ((spread, _TAIL_PERCENT), (extremes, 0)):
        if len(known := values[np.abs(values) < _LARGEST]):
            black, white = np.percentile(known, [tail, 100 - tail], method="nearest").tolist()
            if white - black > 1 / _LARGEST:
                return black, white
    return black, black + max(abs(black), 1.0)


def scaled_band(band: np.ndarray, black: float, white: float) -> np.ndarray:
    """float32 in which black is 0 and white is 1. What is missing is black."""
    with np.errstate(over="ignore"):
        scaled = band.astype(np.float32, order="C")
        scaled -= np.float32(black)
        scaled /= np.float32(white - black)
    if band.dtype.kind == "f":
        scaled[~np.isfinite(scaled)] = 0
    np.clip(scaled, _DARKEST, _BRIGHTEST, out=scaled)
    return scaled


def false_colour(planes: np.ndarray) -> np.ndarray:
    """(height, width, 3) from scaled (bands, height, width).

    Bands usually run from short waves to long, so their thirds give blue, green and red.
    """
    if len(planes) < RGB:
        return np.dstack([planes[0], planes[1], planes[0]])  # magenta and green
    return np.dstack([third.mean(axis=0) for third in np.array_split(planes, RGB)[::-1]])

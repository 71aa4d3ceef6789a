"""The contrast rule, for all the windows of a block at once.

`predict` stretches each crop by its own black and white, so one pixel has another value in each
window that holds it. Every such stretch is linear, and is kept here as a gain and an offset.
"""

from dataclasses import dataclass

import numpy as np

from viswords.data.levels import window_levels
from viswords.data.pixels import FAINT_CHROMA, PEDESTAL, PixelRule, luminance
from viswords.maps.block import Block, window_means

_CHROMA_STRIDE = 4


@dataclass(frozen=True, eq=False)
class Lighting:
    """A block's planes, and for each window what the rule would do to them.

    Attributes:
        planes: grey, and with any colour red less grey and blue less grey.
        spans: white less black, by which shapes are judged flat.
        stretches: (rows, columns, 3), the gain and offset of lightness, and the gain of colour.
        is_plain: whether this describes the window. Others are flat, or have no zero for colour.
    """

    planes: np.ndarray
    spans: np.ndarray
    stretches: np.ndarray
    is_plain: np.ndarray


def lighting_of(block: Block, bands: np.ndarray, rule: PixelRule) -> Lighting:
    """`bands` are the one or three that the model uses."""
    grey = luminance(bands)
    planes = grey[None]
    if bands.shape[2] == 3 and not rule.drops_colour:
        chroma = [np.subtract(bands[..., band], grey, dtype=np.float32) for band in (0, 2)]
        planes = np.stack([grey, *chroma]) if any(map(np.any, chroma)) else planes
    if block.valid is not None:
        planes[:, ~block.valid] = 0

    tail = rule.tail_of(block.size[0] * block.size[1])
    black, white = window_levels(planes[0], block.tops, block.lefts, block.size, tail)
    is_plain, share_kept = white > black, np.zeros(block.shape, np.float32)
    if rule.intensity_range:
        low, high = rule.intensity_range
        is_plain &= (white > low) & (black < high)
        np.clip(planes[0], low, high, out=planes[0])
        black, white = np.full_like(black, low), np.full_like(white, high)
        full = white - black
    else:
        full = white
        if len(planes) > 1:
            is_plain &= (black >= 0) & (black <= PEDESTAL * white)
    spans, full = (np.where(is_plain, each, 1) for each in (white - black, full))
    if len(planes) > 1 and not rule.intensity_range:
        colourfulness = np.minimum(_mean_chroma(planes, block) / full / FAINT_CHROMA, 1)
        share_kept = np.where(is_plain, black / full * colourfulness, 0)
    gains = (1 - share_kept) / spans
    stretches = np.dstack([gains, share_kept - gains * black, 1 / full]).astype(np.float32)
    if is_plain.any():
        # Their neighbours share pixels with the other windows, and need a sane stretch there.
        stretches[~is_plain] = np.median(stretches[is_plain], axis=0)
        spans[~is_plain] = np.median(spans[is_plain])
    return Lighting(planes, spans, stretches, is_plain)


def _mean_chroma(planes: np.ndarray, block: Block) -> np.ndarray:
    chroma = np.abs(planes[1:, ::_CHROMA_STRIDE, ::_CHROMA_STRIDE]).mean(axis=0)
    width, height = (max(side // _CHROMA_STRIDE, 1) for side in block.size)
    corners = block.tops // _CHROMA_STRIDE, block.lefts // _CHROMA_STRIDE
    return window_means(chroma, *corners, (width, height))


def nearest_windows(starts: np.ndarray, side: float, places: np.ndarray) -> np.ndarray:
    """Along one axis, the window whose middle is nearest to each place."""
    middles = starts + side / 2
    return np.asarray(np.searchsorted((middles[1:] + middles[:-1]) / 2, places))

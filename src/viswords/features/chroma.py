"""The colour of another extractor's patches, which models of format 1 use."""

import dataclasses
from dataclasses import dataclass

import numpy as np

from viswords.features.base import Extractor, Features
from viswords.features.views import View
from viswords.runtime.jit import kernel

_WIDTH = 16
_GAIN = 250


@dataclass
class Chroma(Extractor):
    """The mean chroma of each quarter of each patch that `patches_of` describes."""

    patches_of: Extractor

    wants_colour = True
    is_slow = False
    sees = "colour"

    def describe(self, pixels: np.ndarray) -> Features:
        return self.describe_as_view(pixels)

    def describe_view(self, view: View) -> Features:
        found, (width, height) = self.patches_of.features_of(view), view.size
        sums = np.zeros((height + 1, width + 1, 2))
        np.cumsum(view.pixels[..., 1:], axis=0, dtype=np.float64, out=sums[1:, 1:])
        np.cumsum(sums, axis=1, out=sums)
        colours = np.empty((len(found), _WIDTH), np.uint8)
        _describe_colour(sums, found.xy, found.patch_sizes, colours)
        # Byte descriptors are 512 long, and float ones 1.
        scaled = colours if found.descriptors.dtype == np.uint8 else colours / np.float32(512)
        return dataclasses.replace(found, descriptors=scaled)

    @property
    def cache_key(self) -> bytes | None:
        return self.patches_of.cache_key and super().cache_key


@kernel
def _describe_colour(sums: np.ndarray, xy: np.ndarray, sides: np.ndarray, out: np.ndarray) -> None:
    """Fill `out` with the mean chroma of each quarter of each patch.

    Each of the two axes gets a byte for its positive part and one for its negative part, so grey
    is all zeros. The square root spreads the weak colours that are most common.
    """
    height, width = sums.shape[0] - 1, sums.shape[1] - 1
    for row in range(len(xy)):
        x = min(max(int(xy[row, 0] + 0.5), 0), width)
        y = min(max(int(xy[row, 1] + 0.5), 0), height)
        half = max(int(sides[row]) // 2, 1)
        for quarter in range(4):
            left, right = (x, min(x + half, width)) if quarter & 1 else (max(x - half, 0), x)
            top, bottom = (y, min(y + half, height)) if quarter & 2 else (max(y - half, 0), y)
            per_pixel = 1 / max((right - left) * (bottom - top), 1)
            for axis in range(2):
                total = sums[bottom, right, axis] - sums[bottom, left, axis]
                total -= sums[top, right, axis] - sums[top, left, axis]
                level = np.uint8(min(_GAIN * np.sqrt(np.float32(abs(total) * per_pixel)), 255))
                at = 4 * quarter + 2 * axis
                out[row, at], out[row, at + 1] = level * (total > 0), level * (total < 0)

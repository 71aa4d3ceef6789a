"""The colour at each place in the image, and how rough it is there."""

import copy
import dataclasses
from dataclasses import dataclass
from typing import Self

import numpy as np

from viswords.data.bands import RGB
from viswords.features.lab import LabExtractor, holds_bands, turns_of_bands
from viswords.runtime.jit import kernel
from viswords.settings import EncoderSettings

WIDTH, _N_VALUES = 8, 6
_SIDE, _SMALLEST_IMAGE = 3, 5
_FLAT_RANGE = 0.01
_HALF_WAY_CHROMA = 64.0
"""Chroma is squeezed so that any amount fits a byte, and this much gets half of the room."""
_OF_BAND = (0, 3)
"""Where the mean and the roughness of lightness are."""
_BAND_GAIN, _BAND_BLACK = np.float32(1.5), np.float32(30)
_ROUGHNESS_GAIN, _LEAST_DEVIATION = 70.0, 0.1
_ROUGHNESS_OF_FLAT = _LEAST_DEVIATION**0.25


@dataclass
class Colour(LabExtractor):
    """The mean and the roughness of each band of Lab, over 3 x 3 pixels.

    Descriptors come row by row. Their 8 bytes hold lightness, where white is 100; the two colour
    axes, with 128 for grey; the fourth root of each band's deviation; and 2 of padding. A flat
    picture gets descriptors only if it has a hue, and one under 5 pixels a side gets none.
    With many bands, they hold two bytes for each band: its mean and its roughness. In odd rows
    the bands take turns, and the others have zeros.

    Args:
        step (int, default 2): pixels between windows, after shrinking. It is halved for an image
            of at most 80 x 80 pixels.
        max_size (int or None, default 160): a larger image is shrunk until its longest side is
            this long. None keeps its scale.

    Raises:
        InputError: if a setting is not a whole number above 0.

    Examples:
        >>> import viswords as vw
        >>> vw.Colour(step=4).extract("photo.png").descriptors.shape
        (625, 8)
    """

    side = _SIDE
    word_share, usual_share = 0.25, 0.4
    sees = "colour"
    _n_values = _N_VALUES

    def for_bands(self, n_bands: int) -> Self:
        twin = copy.copy(self)
        twin._n_values = len(_OF_BAND) * n_bands
        return twin

    def encoder_settings(self, shared: EncoderSettings) -> EncoderSettings:
        if shared.has_counts:
            return shared
        pca = min(shared.pca or self._n_values, self._n_values)  # it drops the padding
        return dataclasses.replace(shared, grid=(1,), pca=pca, position=False)

    def skips(self, lab: np.ndarray, image_size: tuple[int, int]) -> bool:
        is_flat_grey = len(lab) != RGB and np.ptp(lab) < _FLAT_RANGE
        return bool(is_flat_grey) or min(image_size) < _SMALLEST_IMAGE

    def describe_at(self, lab: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        if not holds_bands(lab):
            return _measures(lab, rows, columns).reshape(-1, WIDTH)
        # A band is measured as lightness is, with room below its black.
        planes = lab[:, None] * _BAND_GAIN + _BAND_BLACK
        descriptors = np.zeros((len(rows), len(columns), len(lab), len(_OF_BAND)), np.uint8)
        together = ((band, slice(0, None, 2), slice(None)) for band in range(len(lab)))
        for band, down, across in (*together, *turns_of_bands(len(lab), len(rows), len(columns))):
            found = _measures(planes[band], rows[down], columns[across])
            descriptors[down, across, band] = found[..., _OF_BAND]
        return descriptors.reshape(-1, len(_OF_BAND) * len(lab))


def _measures(lab: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    descriptors = np.zeros((len(rows) * len(columns), WIDTH), np.uint8)
    _describe(lab, rows - _SIDE // 2, columns - _SIDE // 2, descriptors)
    return descriptors.reshape(len(rows), len(columns), WIDTH)


@kernel
def _describe(lab: np.ndarray, tops: np.ndarray, lefts: np.ndarray, out: np.ndarray) -> None:
    """Fill `out`, which comes as zeros, for the windows with corners at `tops` by `lefts`."""
    per_pixel, zero = np.float32(1 / _SIDE**2), np.float32(0)
    for row in range(len(tops)):
        for column in range(len(lefts)):
            top, left, at = tops[row], lefts[column], row * len(lefts) + column
            a = b = zero
            for band in range(len(lab)):
                # Sums of differences from one pixel keep a flat window's variance exactly zero.
                corner, total, squares = lab[band, top, left], zero, zero
                for y in range(_SIDE):
                    for x in range(_SIDE):
                        difference = lab[band, np.uintp(top + y), np.uintp(left + x)] - corner
                        total += difference
                        squares += difference * difference
                shift = total * per_pixel
                deviation = np.sqrt(abs(squares * per_pixel - shift * shift))
                root = np.sqrt(np.sqrt(deviation + np.float32(_LEAST_DEVIATION)))
                out[at, 3 + band] = min(_ROUGHNESS_GAIN * (root - _ROUGHNESS_OF_FLAT) + 0.5, 255.0)
                if band == 0:
                    out[at, 0] = min(max(corner + shift + 0.5, 0.0), 255.0)
                elif band == 1:
                    a = corner + shift
                else:
                    b = corner + shift
            squeeze = 127 / (np.sqrt(a * a + b * b) + _HALF_WAY_CHROMA)
            out[at, 1], out[at, 2] = a * squeeze + 128.5, b * squeeze + 128.5

"""Small patches of the image, which see fine texture, its contrast, and edges between colours."""

import dataclasses
import functools
from dataclasses import dataclass

import numpy as np
from PIL import Image

from viswords.features.lab import LabExtractor, holds_bands, turns_of_bands
from viswords.runtime import simd
from viswords.runtime.jit import kernel
from viswords.runtime.simd import load, store
from viswords.settings import EncoderSettings

WIDTH = 32
_SIDE = 5
_TERMS_OF_BAND = (24, 3, 3)
_N_TERMS = sum(_TERMS_OF_BAND)
_GAIN, _WHITENING_POWER = 71.0, 0.75
_FLAT_VARIANCE = 0.01
_FAINT_VARIANCE = 36.0
"""A patch that varies less than this keeps its contrast, and a bolder one is evened out."""


@dataclass
class Patches(LabExtractor):
    """The cosine transform of 5 x 5 patches in Lab, without their means.

    Descriptors come row by row. Their 32 bytes hold 24 terms of lightness, 3 of each colour axis
    and 2 of padding, with 128 for nothing. Finer terms are amplified, because pictures have less
    of them. A flat patch gets a zero descriptor, and an image narrower than a patch gets none.
    With many bands, even rows describe the bands' mean, and in odd rows the bands take turns.

    Args:
        step (int, default 2): pixels between windows, after shrinking. It is halved for an image
            of at most 80 x 80 pixels.
        max_size (int or None, default 160): a larger image is shrunk until its longest side is
            this long. None keeps its scale.

    Raises:
        InputError: if a setting is not a whole number above 0.

    Examples:
        >>> import viswords as vw
        >>> vw.Patches(step=4).extract("photo.png").descriptors.shape
        (576, 32)
    """

    side = _SIDE
    word_share, usual_share = 0.5, 0.6
    sees = "pattern"

    def encoder_settings(self, shared: EncoderSettings) -> EncoderSettings:
        if shared.has_counts:
            return shared
        # Cells would multiply the vector's width and gain nothing, and PCA drops the padding.
        return dataclasses.replace(shared, grid=(1,), pca=min(shared.pca or WIDTH, _N_TERMS))

    def as_seen(self, patch: Image.Image) -> Image.Image:
        """It sees how the pixels differ, and not their mean brightness or colour."""
        values = np.asarray(super().as_seen(patch), np.float32) / 2.55
        values = values - values.mean(axis=(0, 1))
        shown = 128 + 64 * values / np.sqrt(values.var() + _FAINT_VARIANCE)
        return Image.fromarray(shown.clip(0, 255).astype(np.uint8))

    def describe_at(self, lab: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        if not holds_bands(lab):
            return _terms(lab, rows, columns).reshape(-1, WIDTH)
        descriptors = np.empty((len(rows), len(columns), WIDTH), np.uint8)
        descriptors[::2] = _terms(lab.mean(axis=0, keepdims=True), rows[::2], columns)
        for band, down, across in turns_of_bands(len(lab), len(rows), len(columns)):
            found = _terms(lab[band : band + 1], rows[down], columns[across])
            found[found[..., 0] > 0, _TERMS_OF_BAND[0] : _N_TERMS] = _mark_of(band)
            descriptors[down, across] = found
        return descriptors.reshape(-1, WIDTH)


def _mark_of(band: int) -> list[int]:
    """The band's number in binary, in place of the colour terms, so that it gets its own words."""
    return [255 if band >> bit & 1 else 1 for bit in range(_N_TERMS - _TERMS_OF_BAND[0])]


def _terms(lab: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    descriptors = np.zeros((len(rows) * len(columns), WIDTH), np.uint8)
    places = np.ascontiguousarray(rows), np.ascontiguousarray(columns)
    _describe(lab, *places, *_cosine_basis(), descriptors)
    return descriptors.reshape(len(rows), len(columns), WIDTH)


@functools.cache
def _cosine_basis() -> tuple[np.ndarray, np.ndarray]:
    """Each pixel's part in each term, as (bands, side, side, terms), and each term's gain.

    The basis is scaled so that the squares of a band's terms sum to its variance.
    """
    waves = np.cos(np.pi / _SIDE * np.outer(np.arange(_SIDE), np.arange(_SIDE) + 0.5))
    waves /= np.linalg.norm(waves, axis=1, keepdims=True)
    coarse_first = sorted(np.ndindex(_SIDE, _SIDE), key=lambda pair: pair[0] ** 2 + pair[1] ** 2)
    terms = [
        (band, *frequencies)
        for band, count in enumerate(_TERMS_OF_BAND)
        for frequencies in coarse_first[1 : 1 + count]
    ]
    basis, gains = np.zeros((3, _SIDE, _SIDE, WIDTH), np.float32), np.zeros(WIDTH, np.float32)
    for term, (band, down, across) in enumerate(terms):
        basis[band, :, :, term] = np.outer(waves[down], waves[across]) / _SIDE
        gains[term] = _GAIN * np.hypot(down, across) ** _WHITENING_POWER
    return basis, gains


@kernel
def _describe(
    lab: np.ndarray,
    rows: np.ndarray,
    columns: np.ndarray,
    basis: np.ndarray,
    gains: np.ndarray,
    out: np.ndarray,
) -> None:
    """Fill `out`, which comes as zeros, for the patches centred at `rows` by `columns`."""
    for row in range(len(rows)):
        for column in range(len(columns)):
            top, left = rows[row] - _SIDE // 2, columns[column] - _SIDE // 2
            # Lightness has the first 24 terms, and colour the last 8.
            coarse, at = simd.repeat(np.float32(0), 16), 0
            fine = hues = simd.repeat(np.float32(0), 8)
            for y in range(_SIDE):
                for x in range(_SIDE):
                    value = lab[0, np.uintp(top + y), np.uintp(left + x)]
                    coarse = coarse + load(basis, at, 16) * value
                    fine = fine + load(basis, at + 16, 8) * value
                    at += WIDTH
            for band in range(1, len(lab)):
                for y in range(_SIDE):
                    for x in range(_SIDE):
                        value = lab[band, np.uintp(top + y), np.uintp(left + x)]
                        hues = hues + load(basis, at + 24, 8) * value
                        at += WIDTH
            terms = simd.join(coarse, simd.join(fine, hues))
            variance = simd.total(terms * terms)
            if variance >= _FLAT_VARIANCE:
                scale = 1 / np.sqrt(variance + _FAINT_VARIANCE)
                levels = terms * load(gains, 0, WIDTH) * scale + 128.5
                clipped = simd.to_int(simd.minimum(simd.maximum(levels, 1), 255))
                store(out, (row * len(columns) + column) * WIDTH, simd.to_byte(clipped))

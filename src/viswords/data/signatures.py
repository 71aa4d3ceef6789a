"""A few bytes that stay nearly the same when an image is resized, dimmed or saved again.

A signature holds two bits for each of 16 x 16 cosine waves: the sign of the wave, and whether it
is stronger than most. Brightness, colour and contrast are gone, so it is no picture. Models store
signatures, so every constant here is part of the file format.
"""

import functools

import numpy as np

N_WAVES = 16
SIGNATURE_BYTES = 2 * N_WAVES**2 // 8

# The side of the thumbnail, and the widths of three blurs in its pixels.
_SIDE = 32
_GRAIN, _SHADING, _SURROUNDINGS = 0.6, 2.0, 2.7
_QUIET = 0.1
_BLANK = 1e-5


def signature_of(grey: np.ndarray) -> np.ndarray:
    """The bytes for a grey picture of any size. A blank one gets zeros, which match nothing."""
    height, width = grey.shape
    thumbnail = _blur(height, _GRAIN) @ grey @ _blur(width, _GRAIN).T
    detail = thumbnail - _blurred(thumbnail, _SHADING)
    energy = _blurred(detail * detail, _SURROUNDINGS)
    mean_energy = float(energy.sum()) / energy.size
    if not mean_energy > _BLANK**2:
        return np.zeros(SIGNATURE_BYTES, np.uint8)
    # With even contrast, one strong edge such as a horizon cannot make two pictures alike.
    detail /= np.sqrt(energy + _QUIET * mean_energy)
    strengths = _faded_waves() @ detail @ _faded_waves().T
    squares = strengths * strengths
    return np.packbits([strengths > 0, squares > squares.sum() / squares.size])


def strengths_in(signatures: np.ndarray) -> np.ndarray:
    """For each signature, -3, -1, 1 or 3 for each pair of a wave down and a wave across."""
    bits = np.unpackbits(signatures, axis=1).view(np.int8).reshape(-1, 2, N_WAVES, N_WAVES)
    return np.asarray((2 * bits[:, 0] - 1) * (2 * bits[:, 1] + 1))


def waves_at(places: np.ndarray) -> np.ndarray:
    """Each wave's value, with a mean square of 1, at places from 0 to 1 along a side."""
    waves = np.cos(np.pi * np.outer(np.arange(N_WAVES), places))
    waves[1:] *= np.sqrt(2)
    return waves.astype(np.float32)


def pixel_centres(length: int) -> np.ndarray:
    return (np.arange(length) + 0.5) / length


@functools.cache
def _faded_waves() -> np.ndarray:
    """The waves fade towards the border, where crops and rotations change a picture most."""
    places = pixel_centres(_SIDE)
    return np.asarray(waves_at(places) * np.sin(np.pi * places), np.float32)


def _blurred(thumbnail: np.ndarray, sigma: float) -> np.ndarray:
    blur = _blur(_SIDE, sigma)
    return np.asarray(blur @ thumbnail @ blur.T)


@functools.lru_cache(maxsize=256)
def _blur(length: int, sigma: float) -> np.ndarray:
    """The matrix that blurs a line of `length` pixels and brings it to the thumbnail's side."""
    gaps = (pixel_centres(_SIDE)[:, None] - pixel_centres(length)).astype(np.float32)
    squares = np.square(gaps / np.float32(max(sigma / _SIDE, 0.4 / length)))
    # The tails are cut, because products with tiny floats are slow.
    weights = np.exp(-squares / 2, out=np.zeros_like(squares), where=squares < 25)
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))

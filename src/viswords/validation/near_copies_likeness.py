"""How alike two signatures are, once one is turned, cropped and rotated to fit the other."""

import functools
import itertools

import numpy as np

from viswords.data.signatures import N_WAVES, pixel_centres, waves_at
from viswords.validation.near_copies_search import N_LONG, long_waves

# A picture may be either the crop or the whole.
_ZOOMS = 0.965, 0.93, 0.895, 1 / 0.965, 1 / 0.93, 1 / 0.895
_SHIFT = 0.03
_DEGREES = 3, 6, 9
_PLACES = pixel_centres(24) - 0.5

_FLIPS = np.array([np.ones(N_WAVES), (-1) ** np.arange(N_WAVES)], np.int8)
_MIRRORINGS = np.array([np.outer(down, across) for down in _FLIPS for across in _FLIPS])

Stretch = tuple[float, float]
"""The zoom and the shift along one side."""
_UNCHANGED = 1.0, 0.0


def likenesses(queries: np.ndarray, candidates: np.ndarray) -> np.ndarray:
    """The best cosine of each query with each of its own candidates. Both are wave strengths."""
    turned = _turned_to_fit(queries, candidates).reshape(*candidates.shape[:2], -1)
    others, warped = turned.astype(np.float32), _warped(queries)
    cosines = warped @ others.mT / np.sqrt(np.vecdot(warped, warped))[:, :, None]
    return np.asarray(cosines.max(axis=1) / np.sqrt(np.vecdot(others, others)))


def _turned_to_fit(queries: np.ndarray, candidates: np.ndarray) -> np.ndarray:
    own = long_waves(queries)[:, None] * _MIRRORINGS[:, :N_LONG, :N_LONG]
    views = np.concatenate([own, own.mT], axis=1).reshape(len(queries), 8, -1)
    turns = (long_waves(candidates).reshape(*candidates.shape[:2], -1) @ views.mT).argmax(axis=2)
    turned = candidates.copy()
    turned[turns >= 4] = candidates[turns >= 4].mT
    return np.asarray(turned * _MIRRORINGS[turns % 4])


def _warped(strengths: np.ndarray) -> np.ndarray:
    """For each picture, a row of strengths for each slight crop, shift and rotation of it."""
    rows = strengths.reshape(len(strengths), -1).astype(np.float32)
    zooms = [((zoom, 0.0), (zoom, 0.0)) for zoom in (1, 0.9, 1 / 0.9)]
    plans = [(rows, _crops()), *((rows @ rotation, zooms) for rotation in _rotations())]
    warped = []
    for rotated, stretches in plans:
        # With the pictures side by side, each stretch is one product of matrices.
        pictures = rotated.reshape(strengths.shape).swapaxes(0, 1).reshape(-1, N_WAVES)
        for down, across in stretches:
            both = _stretch(down) @ (pictures @ _stretch(across).T).reshape(N_WAVES, -1)
            warped.append(both.reshape(N_WAVES, -1, N_WAVES).swapaxes(0, 1))
    return np.stack(warped, axis=1).reshape(len(strengths), len(warped), -1)


def _crops() -> list[tuple[Stretch, Stretch]]:
    crops = list(itertools.product([_UNCHANGED, (1.0, -_SHIFT), (1.0, _SHIFT)], repeat=2))
    for zoom in _ZOOMS:
        ends = [(zoom, (1 - zoom) / 2), (zoom, (zoom - 1) / 2)]
        crops += itertools.product([(zoom, 0.0), *ends], repeat=2)
        crops += [*itertools.product(ends, [_UNCHANGED]), *itertools.product([_UNCHANGED], ends)]
    return crops


@functools.cache
def _stretch(stretch: Stretch) -> np.ndarray:
    zoom, shift = stretch
    return np.asarray(_waves(_PLACES) @ _waves(zoom * _PLACES + shift).T / len(_PLACES))


@functools.cache
def _rotations() -> list[np.ndarray]:
    ys, xs = (grid.ravel() for grid in np.meshgrid(_PLACES, _PLACES, indexing="ij"))

    def patterns(angle: float) -> np.ndarray:
        cos, sin = np.cos(angle), np.sin(angle)
        pairs = _waves(cos * ys - sin * xs)[:, None] * _waves(sin * ys + cos * xs)
        return np.asarray(pairs.reshape(N_WAVES**2, -1))

    upright = patterns(0).T / len(ys)
    one_way = [patterns(angle) @ upright for angle in np.radians(_DEGREES)]
    return [*one_way, *(rotation.T for rotation in one_way)]


def _waves(from_centre: np.ndarray) -> np.ndarray:
    return np.asarray(waves_at(from_centre + 0.5) * (np.abs(from_centre) < 0.5))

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
    others = _as_rows(_turned_to_fit(queries, candidates))
    return np.asarray(np.maximum(*(_best_cosines(rows, others) for rows in _warped(queries))))


def rough_likenesses(queries: np.ndarray, candidates: np.ndarray) -> np.ndarray:
    """As `likenesses`, from the long waves alone. It is quicker, and kinder to strangers."""
    others = _as_rows(_turned_to_fit(queries, candidates)[..., :N_LONG, :N_LONG])
    warped = _as_rows(queries[:, :N_LONG, :N_LONG]) @ _long_warps()
    return _best_cosines(warped.reshape(len(queries), -1, N_LONG**2), others)


def _as_rows(strengths: np.ndarray) -> np.ndarray:
    return strengths.astype(np.float32).reshape(*strengths.shape[:-2], -1)


def _best_cosines(warped: np.ndarray, others: np.ndarray) -> np.ndarray:
    products = others @ warped.mT / np.sqrt(np.einsum("ijk,ijk->ij", warped, warped))[:, None]
    return np.asarray(products.max(axis=2) / np.sqrt(np.einsum("ijk,ijk->ij", others, others)))


@functools.cache
def _long_warps() -> np.ndarray:
    """One matrix that does all the warps: its rows are what becomes of each long wave."""
    waves = np.zeros((N_LONG**2, N_WAVES, N_WAVES), np.int8)
    waves[:, :N_LONG, :N_LONG] = np.eye(N_LONG**2).reshape(-1, N_LONG, N_LONG)
    warped = np.hstack(_warped(waves)).reshape(len(waves), -1, N_WAVES, N_WAVES)
    return warped[..., :N_LONG, :N_LONG].reshape(len(waves), -1)


def _turned_to_fit(queries: np.ndarray, candidates: np.ndarray) -> np.ndarray:
    own = long_waves(queries)[:, None] * _MIRRORINGS[:, :N_LONG, :N_LONG]
    views = np.concatenate([own, own.mT], axis=1).reshape(len(queries), 8, -1)
    turns = (long_waves(candidates).reshape(*candidates.shape[:2], -1) @ views.mT).argmax(axis=2)
    turned = candidates.copy()
    turned[turns >= 4] = candidates[turns >= 4].mT
    return np.asarray(turned * _MIRRORINGS[turns % 4])


def _warped(strengths: np.ndarray) -> list[np.ndarray]:
    """For each picture, rows of strengths for its slight crops, and then for its rotations."""
    pictures = strengths.astype(np.float32)
    rotated = (pictures.reshape(len(pictures), -1) @ _rotations()).reshape(-1, N_WAVES, N_WAVES)
    return [
        (down @ (each[:, None] @ across)).reshape(len(pictures), -1, N_WAVES**2)
        for each, (down, across) in zip((pictures, rotated), _stretches(), strict=True)
    ]


@functools.cache
def _stretches() -> list[tuple[np.ndarray, np.ndarray]]:
    """Matrices that stretch down and across: for an upright picture, and for a rotated one."""
    zooms = [((zoom, 0.0), (zoom, 0.0)) for zoom in (1, 0.9, 1 / 0.9)]
    return [
        (
            np.array([_stretch(down) for down, _ in pairs]),
            np.array([_stretch(across).T for _, across in pairs], order="C"),
        )
        for pairs in (_crops(), zooms)
    ]


def _crops() -> list[tuple[Stretch, Stretch]]:
    shifts = [_UNCHANGED, (1.0, -_SHIFT), (1.0, _SHIFT)]
    crops = list(itertools.product(shifts, shifts))
    for zoom in _ZOOMS:
        ends = [(zoom, (1 - zoom) / 2), (zoom, (zoom - 1) / 2)]
        crops += itertools.product([(zoom, 0.0), *ends], [(zoom, 0.0), *ends])
        crops += [*itertools.product(ends, [_UNCHANGED]), *itertools.product([_UNCHANGED], ends)]
    return crops


@functools.cache
def _stretch(stretch: Stretch) -> np.ndarray:
    zoom, shift = stretch
    return np.asarray(_waves(_PLACES) @ _waves(zoom * _PLACES + shift).T / len(_PLACES))


@functools.cache
def _rotations() -> np.ndarray:
    ys, xs = (grid.ravel() for grid in np.meshgrid(_PLACES, _PLACES, indexing="ij"))

    def patterns(angle: float) -> np.ndarray:
        cos, sin = np.cos(angle), np.sin(angle)
        pairs = _waves(cos * ys - sin * xs)[:, None] * _waves(sin * ys + cos * xs)
        return np.asarray(pairs.reshape(N_WAVES**2, -1))

    upright = patterns(0).T / len(ys)
    one_way = [patterns(angle) @ upright for angle in np.radians(_DEGREES)]
    return np.hstack([*one_way, *(rotation.T for rotation in one_way)])


def _waves(from_centre: np.ndarray) -> np.ndarray:
    return np.asarray(waves_at(from_centre + 0.5) * (np.abs(from_centre) < 0.5))

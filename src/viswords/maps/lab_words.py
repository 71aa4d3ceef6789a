"""The words of patches and of colour for a block, which depend on each window's stretch.

The block is cut into pieces of a quarter of a window, so 16 windows share each piece. Where their
stretches agree, the piece is described once. Where they do not, as on a shore, it is described with
two or three of them, and each window takes the nearest.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from viswords.encoders.base import Encoder
from viswords.features.base import Features
from viswords.features.lab import LabExtractor, lab_image, placed, places_in, step_in
from viswords.maps.block import Block
from viswords.maps.lattices import Lattice, WordCounter, nearest_firsts, regions_in_crop
from viswords.maps.lighting import Lighting, nearest_windows
from viswords.runtime.workers import slices

_PIECES_A_SIDE = 4
_MOST_VERSIONS = 3
_WORTH_A_VERSION = 0.04
"""By how much a version must lower the windows' mean error, where 0.1 is a tenth in gain."""
_SPARSELY = 3
_DESCRIPTORS_AT_ONCE = 1 << 14


def lab_counter(
    extractor: LabExtractor,
    encoder: Encoder,
    block: Block,
    lighting: Lighting,
    size: tuple[int, int],
) -> WordCounter:
    """`size` is that of a crop, once the model has shrunk it."""
    side = extractor.side
    crop = lab_image(np.zeros(size[::-1], np.float32), 0, extractor.max_size)
    places = places_in(crop, int(extractor.step), side // 2)
    shape, step = (len(places[0]), len(places[1])), step_in(crop, int(extractor.step))
    if not min(shape):
        return WordCounter(encoder, [])
    xy = placed(np.empty((shape[0] * shape[1], 0)), places, side, crop, size).xy
    assert xy is not None
    regions = regions_in_crop(encoder, xy.reshape(*shape, 2), size)

    planes, *corners = block.resized(lighting.planes, (crop.shape[2], crop.shape[1]))
    tops, lefts = (
        nearest_firsts((corner + its[0] - side // 2) / step, (length - side) // step + 1, len(its))
        for corner, its, length in zip(corners, places, planes.shape[1:], strict=True)
    )
    height, width = (-(-n // _PIECES_A_SIDE) for n in shape)
    pieces = _pieces(planes, (height, width), step, side)
    brightness = pieces[0, ..., ::_SPARSELY, ::_SPARSELY].mean(axis=(2, 3))
    rows = _sharers(tops, shape[0], height, pieces.shape[1])
    columns = _sharers(lefts, shape[1], width, pieces.shape[2])
    sharers = lighting.stretches[rows[:, None, :, None], columns[None, :, None, :]]
    stretches, is_used = _versions(sharers.reshape(*brightness.shape, -1, 3), brightness)

    down, across, _ = np.nonzero(is_used)
    used = stretches[is_used]
    words = np.empty((len(used), height, width), np.int32)
    for part in slices(len(used), max(_DESCRIPTORS_AT_ONCE // (height * width), 1)):
        chosen = pieces[:, down[part], across[part]]
        descriptors = _described(extractor, chosen, used[part], step)
        words[part] = encoder.words(Features(descriptors)).reshape(-1, height, width)

    # A window touches one piece more than fit in it, unless it starts where a piece does.
    reach = np.arange(_PIECES_A_SIDE + 1)
    touched = (
        (tops[:, None] // height + reach).clip(max=pieces.shape[1] - 1)[:, None, :, None],
        (lefts[:, None] // width + reach).clip(max=pieces.shape[2] - 1)[None, :, None, :],
    )
    wanted = _effects(lighting.stretches[:, :, None, None], brightness[touched])
    offered = _effects(stretches, brightness[..., None])[:, touched[0], touched[1]]
    nearest = np.abs(offered - wanted[..., None]).sum(axis=0).argmin(axis=-1)
    numbers = (np.cumsum(is_used, dtype=np.int32) - 1).reshape(is_used.shape)
    versions = numbers[*touched, nearest]
    return WordCounter(encoder, [Lattice(words, versions, tops, lefts, regions)])


def _pieces(planes: np.ndarray, shape: tuple[int, int], step: int, side: int) -> np.ndarray:
    """(planes, pieces down, pieces across, height, width), for `shape` descriptors in each."""
    strides = [n * step for n in shape]
    extents = [(n - 1) * step + side for n in shape]
    padded = np.pad(planes, [(0, 0), *((0, stride) for stride in strides)], "edge")
    return sliding_window_view(padded, extents, (1, 2))[:, :: strides[0], :: strides[1]]


def _sharers(firsts: np.ndarray, length: int, piece: int, n_pieces: int) -> np.ndarray:
    """Along one axis, (pieces, `_PIECES_A_SIDE`): windows that are spread around each piece."""
    spread = np.arange(_PIECES_A_SIDE) - (_PIECES_A_SIDE - 1) / 2
    return nearest_windows(firsts, length, (np.arange(n_pieces)[:, None] + 0.5 + spread) * piece)


def _effects(stretches: np.ndarray, brightness: np.ndarray) -> np.ndarray:
    """What stretches do to a piece, along a new first axis: to its contrast, and its lightness."""
    gains, offsets = stretches[..., 0], stretches[..., 1]
    return np.stack(np.broadcast_arrays(np.log(gains) / 2, gains * brightness + offsets))


def _versions(sharers: np.ndarray, brightness: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each piece, the stretches that best stand for its sharers', and which of them are new.

    One that gains too little is a repeat of the one before it.
    """
    effects = _effects(sharers, brightness[..., None])
    gaps = np.abs(effects[..., None, :] - effects[..., None]).sum(axis=0)
    errors = np.full(sharers.shape[:3], np.inf, np.float32)
    picks = np.zeros((*brightness.shape, _MOST_VERSIONS), np.intp)
    is_used = np.zeros(picks.shape, bool)
    for version in range(_MOST_VERSIONS):
        left = np.minimum(gaps, errors[..., None, :])
        best = left.sum(axis=-1).argmin(axis=-1)
        after = np.take_along_axis(left, best[..., None, None], 2)[:, :, 0]
        is_used[..., version] = gains = (errors - after).mean(axis=-1) > _WORTH_A_VERSION
        picks[..., version] = np.where(gains, best, picks[..., version - 1])
        errors = np.where(gains[..., None], after, errors)
    return np.take_along_axis(sharers, picks[..., None], 2), is_used


def _described(
    extractor: LabExtractor, pieces: np.ndarray, stretches: np.ndarray, step: int
) -> np.ndarray:
    """The pieces are stretched and stacked into one tall image."""
    n_planes, n_pieces, height, width = pieces.shape
    gains, offsets, colour_gains = stretches.T[..., None, None]
    tall = np.empty(pieces.shape, np.float32)
    np.multiply(pieces[0], gains, out=tall[0])
    tall[0] += offsets
    np.multiply(pieces[1:], colour_gains, out=tall[1:])
    pixels = np.moveaxis(tall.reshape(n_planes, -1, width), 0, 2)
    lab = lab_image(pixels if n_planes > 1 else pixels[..., 0], 0, None)
    margin = extractor.side // 2
    rows = np.arange(n_pieces)[:, None] * height + np.arange(margin, height - margin, step)
    return extractor.describe_at(lab, rows.ravel(), np.arange(margin, width - margin, step))

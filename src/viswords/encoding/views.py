"""The turned, mirrored and tiled views of an image whose descriptors are pooled together."""

import itertools
from collections.abc import Callable, Iterator

import numpy as np

from viswords.features.base import Features

N_VIEWS = {"none": 1, "mirror": 2, "all": 8}
_MIRRORED, _FLIPPED, _TRANSPOSED = 1, 2, 4


def describe_views(
    pixels: np.ndarray, describe: Callable[[np.ndarray], Features], symmetry: str, tile_size: int
) -> Iterator[Features]:
    """Yield the features of each tile of each view, so that a huge image is never held whole."""
    for view in range(N_VIEWS[symmetry]):
        seen = pixels.swapaxes(0, 1) if view & _TRANSPOSED else pixels
        seen = seen[:: -1 if view & _FLIPPED else 1, :: -1 if view & _MIRRORED else 1]
        height, width = seen.shape[:2]
        for (top, bottom), (left, right) in itertools.product(
            _spans(height, tile_size), _spans(width, tile_size)
        ):
            found = describe(np.ascontiguousarray(seen[top:bottom, left:right]))
            xy = found.xy
            if xy is not None and (top or left):
                xy = xy + np.array([left, top], np.float32)
            yield Features(found.descriptors, xy, found.patch_sizes, (width, height), view)


def _spans(length: int, most: int) -> list[tuple[int, int]]:
    count = -(-length // most)
    return list(itertools.pairwise(length * k // count for k in range(count + 1)))


def upright_xy(features: Features) -> np.ndarray:
    """Where a view's patches lie in the image itself."""
    assert features.xy is not None and features.image_size is not None
    xy = features.xy.copy()
    for axis, turn in enumerate((_MIRRORED, _FLIPPED)):
        if features.view & turn:
            xy[:, axis] = features.image_size[axis] - 1 - xy[:, axis]
    return xy[:, ::-1] if features.view & _TRANSPOSED else xy

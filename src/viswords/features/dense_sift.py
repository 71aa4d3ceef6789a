"""SIFT descriptors on a regular grid, at several scales."""

import dataclasses
import functools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from viswords.errors import InputError
from viswords.features import dense_sift_kernels as kernels
from viswords.features.base import Extractor, Features
from viswords.features.lattice import fill_lattice
from viswords.presets import DENSE_SIFT_OF_PRESET
from viswords.settings import Settings, check_amount, check_whole

_SIZE_PER_SIGMA = 6
_WINDOW_SIGMA_IN_BINS = 1.5
_LARGEST_SIZE = 64
_STEP_AMONG_OTHERS = 5
_NO_SPANS = np.empty(0, np.float32)


@dataclass
class DenseSIFT(Extractor):
    """Dense SIFT with a flat window, as VLFeat's ``vl_phow`` defines it.

    Descriptors come scale by scale, then row by row. A descriptor's 128 bytes run over 4 rows of
    bins, 4 columns and 8 orientations, the last fastest.

    Args:
        step (int, default 3): pixels between neighbouring descriptors.
        sizes (sequence of int, default (4, 6, 8, 10)): the side of a spatial bin in pixels, for
            each scale. A patch is 4 bins wide.
        root (bool, default True): give RootSIFT, the square root of the descriptor scaled to
            unit sum.
        min_contrast (float, default 0.005): a patch with a lower mean gradient, where white is 1,
            gets a zero descriptor.

    Raises:
        InputError: if a setting is out of range.

    Examples:
        >>> import viswords as vw
        >>> vw.DenseSIFT(step=10, sizes=[4]).extract("photo.png").descriptors.shape
        (81, 128)
    """

    step: int = 3
    sizes: Sequence[int] = (4, 6, 8, 10)
    root: bool = True
    min_contrast: float = 0.005

    is_slow = False
    sees = "shape"

    def __post_init__(self) -> None:
        check_whole("step", self.step, most=1 << 16)
        if np.ndim(self.sizes) != 1 or len(self.sizes) == 0:
            raise InputError(f"sizes must list bin sizes, such as (4, 8), not {self.sizes!r}.")
        for size in self.sizes:
            check_whole("each of sizes", size, most=_LARGEST_SIZE)
        check_amount("min_contrast", self.min_contrast)
        self.sizes = tuple(self.sizes)

    @classmethod
    def named_in(cls, settings: Settings) -> Self:
        # Beside other descriptors, fewer of these lose nothing, and are searched much sooner.
        step = _STEP_AMONG_OTHERS if len(settings.feature_list) > 1 else cls.step
        return dataclasses.replace(cls(step), **DENSE_SIFT_OF_PRESET.get(settings.preset, {}))

    def describe(self, pixels: np.ndarray) -> Features:
        return self.describe_with_spans(pixels, None)

    def lattices(self, size: tuple[int, int]) -> dict[int, tuple[slice, np.ndarray]]:
        """By bin size: which of an image's descriptors, and their (rows, columns, 2) centres."""
        grids, xy, _ = _layout(*size, int(self.step), tuple(map(int, self.sizes)))
        return {grid.size: (grid.part, xy[grid.part].reshape(*grid.shape, 2)) for grid in grids}

    def describe_with_spans(
        self, pixels: np.ndarray, spans_at: Callable[[np.ndarray], np.ndarray] | None
    ) -> Features:
        """`spans_at` gives white less black at a lattice of centres, where that is not 1."""
        height, width = pixels.shape
        step, largest = int(self.step), int(max(self.sizes))
        grids, xy, patch_sizes = _layout(width, height, step, tuple(map(int, self.sizes)))
        descriptors = np.empty((len(xy), 128), np.uint8)

        margin = len(_gaussian_taps(largest)) - 1
        padded = np.empty((height + 2 * margin, width + 2 * margin + kernels.LANES), np.float32)
        kernels.pad(np.ascontiguousarray(pixels, np.float32), margin, padded)
        smoothed = np.zeros((height + 2, width + 2 + kernels.LANES), np.float32)
        line, rings = np.empty(padded.shape[1], np.float32), kernels.rings_for(width, largest)
        for size, first, shape, part in grids:
            kernels.smooth(padded, margin, width, _gaussian_taps(size), line, smoothed)
            spans = spans_at(xy[part].reshape(*shape, 2)).ravel() if spans_at else _NO_SPANS
            least_mass = float(self.min_contrast) * (3 * size + 1) ** 2
            kernels.describe(
                smoothed, width, size, step, first, _window(size), least_mass, spans,
                bool(self.root), rings, descriptors[part].reshape(*shape, 128),
            )  # fmt: skip
        return Features(descriptors, xy.copy(), patch_sizes.copy(), (width, height))


class _Grid(NamedTuple):
    """One scale's bin size, first bin, rows and columns, and place among all the descriptors."""

    size: int
    first: int
    shape: tuple[int, int]
    part: slice


@functools.lru_cache(2)
def _layout(
    width: int, height: int, step: int, sizes: tuple[int, ...]
) -> tuple[list[_Grid], np.ndarray, np.ndarray]:
    """The scales that fit, and each descriptor's centre and side. Tiles all have the same."""
    grids, done = [], 0
    for size in sizes:
        first = 3 * (max(sizes) - size) // 2  # so that all scales share their centres
        rows, columns = (len(range(first, side - 3 * size, step)) for side in (height, width))
        if count := rows * columns:
            grids.append(_Grid(size, first, (rows, columns), slice(done, done + count)))
            done += count
    xy, sides = np.empty((done, 2), np.float32), np.empty(done, np.float32)
    for size, first, (rows, columns), part in grids:
        centres = np.arange(max(rows, columns)) * step + (first + 1.5 * size)
        fill_lattice(centres[:columns], centres[:rows], xy[part])
        sides[part] = 4 * size
    return grids, xy, sides


@functools.cache
def _gaussian_taps(size: int) -> np.ndarray:
    sigma = size / _SIZE_PER_SIGMA
    taps = np.exp(-0.5 * (np.arange(math.ceil(4 * sigma) + 1) / sigma) ** 2)
    return np.asarray(taps / (2 * taps.sum() - taps[0]), np.float32)


@functools.cache
def _window(size: int) -> np.ndarray:
    """SIFT's Gaussian window, averaged over each bin: that is what makes the window flat."""
    offsets = np.arange(1 - size, size) / size - (np.arange(4)[:, None] - 1.5)
    means = np.exp(-0.5 * (offsets / _WINDOW_SIGMA_IN_BINS) ** 2).mean(axis=1)
    return np.repeat(np.outer(means, means).ravel(), 8).astype(np.float32)

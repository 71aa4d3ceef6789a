"""The pixels under a block of windows, and which of the windows have nothing to show."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from PIL import Image

from viswords.maps.windows import Windows
from viswords.rasters import Raster

_DARKEST_GLASS, _MOST_TINT, _MOSTLY = 0.78, 0.06, 0.9
_SAMPLES_A_WINDOW = 16


@dataclass(frozen=True, eq=False)
class Block:
    """Positions and sizes are in the pixels of `values`.

    Attributes:
        values: stored values, as (height, width, bands).
        valid: which pixels hold data, or None if all do.
        tops, lefts: of the windows, by their row and column.
        size: a window's (width, height).
        centres: the rows, and then the columns, of the middles of the map's pixels.
    """

    values: np.ndarray
    valid: np.ndarray | None
    tops: np.ndarray
    lefts: np.ndarray
    size: tuple[int, int]
    centres: tuple[np.ndarray, np.ndarray]

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.tops), len(self.lefts)

    def box(self, row: int, column: int) -> tuple[slice, slice]:
        top, left = self.tops[row], self.lefts[column]
        return slice(top, top + self.size[1]), slice(left, left + self.size[0])

    def crop(self, row: int, column: int) -> np.ndarray:
        """A window as an image of its own, with NaN where there is no data."""
        box = self.box(row, column)
        if self.valid is None or self.valid[box].all():
            return self.values[box]
        return np.where(self.valid[box][..., None], self.values[box], np.float32("nan"))

    def resized(
        self, planes: np.ndarray, size: tuple[int, int]
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Planes of the block at the scale that gives a window `size`, with its tops and lefts."""
        across, down = size[0] / self.size[0], size[1] / self.size[1]
        if size != self.size:
            wanted = round(planes.shape[2] * across), round(planes.shape[1] * down)
            images = (Image.fromarray(plane) for plane in planes)
            planes = np.array([image.resize(wanted, Image.Resampling.BILINEAR) for image in images])
        return planes, self.tops * down, self.lefts * across

    @property
    def lacks_data(self) -> np.ndarray:
        if self.valid is None:
            return np.zeros(self.shape, bool)
        return np.asarray(~self.valid[np.ix_(*self.centres)])

    @property
    def is_whole(self) -> np.ndarray:
        """For each window, whether all of it holds data."""
        if self.valid is None:
            return np.ones(self.shape, bool)
        return np.asarray(window_means(~self.valid, self.tops, self.lefts, self.size) == 0)

    @cached_property
    def is_glass(self) -> np.ndarray:
        """For each window, whether its middle is bright and colourless, as an empty slide is."""
        if self.values.dtype != np.uint8 or self.values.shape[2] > 3:
            return np.zeros(self.shape, bool)
        stride = max(min(self.size) // _SAMPLES_A_WINDOW, 1)
        bands = np.moveaxis(self.values[::stride, ::stride], 2, 0).copy()
        darkest, tint = bands.min(axis=0), np.ptp(bands, axis=0)
        glass = (darkest >= 255 * _DARKEST_GLASS) & (tint <= 255 * _MOST_TINT)
        width, height = (max(side // (2 * stride), 1) for side in self.size)
        tops = (self.centres[0] // stride - height // 2).clip(0, glass.shape[0] - height)
        lefts = (self.centres[1] // stride - width // 2).clip(0, glass.shape[1] - width)
        return np.asarray(window_means(glass, tops, lefts, (width, height)) >= _MOSTLY)


def read_block(
    raster: Raster, windows: Windows, where: tuple[slice, slice], scale: float, context: float
) -> Block:
    """Read the windows of some rows and columns, and `context` windows' widths around them."""
    box, lengths, sides, starts, centres = [], [], [], [], []
    for axis, span in enumerate(where[::-1]):
        cells = np.arange(span.start, span.stop)
        its_starts, side = windows.starts(axis, cells), windows.size[axis]
        first = max(int(its_starts[0] - context * side), 0)
        end = min(int(its_starts[-1] + side + context * side), windows.image_size[axis])
        box.append((first, end - first))
        lengths.append(length := max(round((end - first) * scale), 1))
        sides.append(max(round(side * scale), 1))
        starts.append(np.rint((its_starts - first) * scale).astype(int).clip(0, length - sides[-1]))
        middles = ((cells + 0.5) * windows.step - first) * scale
        centres.append(middles.astype(int).clip(0, length - 1))
    (left, width), (top, height) = box
    patch = raster.read(left, top, width, height, (lengths[0], lengths[1]))
    valid = None if patch.valid is None or patch.valid.all() else patch.valid
    size = sides[0], sides[1]
    return Block(patch.values, valid, starts[1], starts[0], size, (centres[1], centres[0]))


def window_means(
    plane: np.ndarray, tops: np.ndarray, lefts: np.ndarray, size: tuple[int, int]
) -> np.ndarray:
    """The mean in each window, as (rows, columns)."""
    width, height = size
    strips = np.zeros((len(tops), plane.shape[1] + 1))
    for top, strip in zip(tops, strips, strict=True):
        np.cumsum(plane[top : top + height].sum(axis=0), out=strip[1:])
    return np.asarray((strips[:, lefts + width] - strips[:, lefts]) / (width * height))

"""What every reader of windows shares: choosing a pyramid's level, and resampling from it."""

import itertools
import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from PIL import Image

from viswords.errors import ImageError
from viswords.rasters.georeference import Georeference
from viswords.runtime.workers import SERIAL, Threads, slices

# A level's sides are rounded, so one that is meant to be a quarter may be a little less.
_LEVEL_SLACK = 1.02
_PIECE_SIDE = 2048
_PIECE_VALUES = 4 * _PIECE_SIDE**2


@dataclass(frozen=True, eq=False)
class Patch:
    """A part of a raster.

    Attributes:
        values: stored values, as (height, width, bands). They may be a view: do not change them.
        valid: which pixels hold data, or None if all do.
    """

    values: np.ndarray
    valid: np.ndarray | None = None

    @classmethod
    def of(cls, values: np.ndarray, *masks: np.ndarray | None) -> Patch:
        """Grey and RGB need all their values. Of other bands, one may have gaps of its own."""
        known = [mask for mask in masks if mask is not None]
        if values.dtype.kind == "f":
            finite = np.isfinite(values)
            known.append(finite.all(axis=2) if values.shape[2] == 3 else finite.any(axis=2))
        known = [mask for mask in known if not mask.all()]
        return cls(values, np.logical_and.reduce(known) if known else None)


class Raster(ABC):
    """An image that threads can read by windows, and that can be sent to another process.

    Attributes:
        name: what messages call it.
        levels: the (width, height) of each level of its pyramid, the largest first.
        pixel_size: the side of a full-resolution pixel in metres, if the file gives it.
        is_slide: whether it is a scan of a microscope slide.
    """

    name: str
    levels: tuple[tuple[int, int], ...]
    n_bands: int
    pixel_size: float | None = None
    is_slide: bool = False
    georeference: Georeference | None = None

    @property
    def size(self) -> tuple[int, int]:
        return self.levels[0]

    def read(
        self,
        left: int,
        top: int,
        width: int,
        height: int,
        out_size: tuple[int, int] | None = None,
        threads: Threads = SERIAL,
    ) -> Patch:
        """A box in full-resolution pixels, resampled to `out_size`, which is (width, height)."""
        left, top, width, height = int(left), int(top), int(width), int(height)
        full_width, full_height = self.size
        if not (0 <= left < left + width <= full_width and 0 <= top < top + height <= full_height):
            raise ValueError(f"{self.name}: the box {left, top, width, height} is not inside it.")
        if out_size is None or tuple(out_size) == (width, height):
            return self._read_level(0, left, top, width, height)
        level = self._best_level(min(width / out_size[0], height / out_size[1]))
        across, down = self._shrinkage(level)
        box = (left / across, top / down, (left + width) / across, (top + height) / down)
        return self._resample(level, box, int(out_size[0]), int(out_size[1]), threads)

    def close(self) -> None:  # noqa: B027
        """Let go of open files. A later read opens them again."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @abstractmethod
    def _read_level(self, level: int, left: int, top: int, width: int, height: int) -> Patch:
        """A box in the level's own pixels."""

    def _shrinkage(self, level: int) -> tuple[float, float]:
        """The full-resolution pixels in one of the level's, across and down."""
        return self.size[0] / self.levels[level][0], self.size[1] / self.levels[level][1]

    def _best_level(self, shrinkage: float) -> int:
        """The smallest level that has the detail."""
        most = max(shrinkage, 1) * _LEVEL_SLACK
        return max(at for at in range(len(self.levels)) if max(self._shrinkage(at)) <= most)

    def _resample(
        self, level: int, box: tuple[float, ...], width: int, height: int, threads: Threads
    ) -> Patch:
        """It goes a piece at a time, so that an overview of a huge image takes little memory."""
        across, down = (box[2] - box[0]) / width, (box[3] - box[1]) / height
        side = min(_PIECE_SIDE, math.sqrt(_PIECE_VALUES / self.n_bands))
        n_columns, n_rows = max(1, int(side / across)), max(1, int(side / down))
        places = list(itertools.product(slices(height, n_rows), slices(width, n_columns)))

        def read_piece(place: tuple[slice, slice]) -> Patch:
            ys, xs = place
            offsets = (xs.start * across, ys.start * down, xs.stop * across, ys.stop * down)
            part = tuple(offset + box[at % 2] for at, offset in enumerate(offsets))
            return self._resample_piece(level, part, xs.stop - xs.start, ys.stop - ys.start)

        values, valid = None, np.ones((height, width), bool)
        for place, piece in zip(places, threads.map(read_piece, places), strict=True):
            if values is None:
                values = np.empty((height, width, self.n_bands), piece.values.dtype)
            # Whole numbers become floats where one band has a gap.
            values = values.astype(np.result_type(values, piece.values), copy=False)
            values[place] = piece.values
            if piece.valid is not None:
                valid[place] = piece.valid
        assert values is not None
        return Patch(values, None if valid.all() else valid)

    def _resample_piece(self, level: int, box: tuple[float, ...], width: int, height: int) -> Patch:
        # The filter reaches past the box. With that margin, neighbouring reads show no seam.
        margin = math.ceil(max((box[2] - box[0]) / width, (box[3] - box[1]) / height, 1)) + 1
        left, top = (max(math.floor(edge) - margin, 0) for edge in box[:2])
        right, bottom = (
            min(math.ceil(edge) + margin, side)
            for edge, side in zip(box[2:], self.levels[level], strict=True)
        )
        source = self._read_level(level, left, top, right - left, bottom - top)
        inner = (box[0] - left, box[1] - top, min(box[2], right) - left, min(box[3], bottom) - top)
        return _resized(source, inner, (width, height))


def check_reachable(path: Path, name: str) -> None:
    if not path.is_file():
        raise ImageError(
            f"{name}: there is no file at {path}. It must stay there while it is used, and Dask "
            "workers must see it at the same path."
        )


def _resized(patch: Patch, box: tuple[float, float, float, float], size: tuple[int, int]) -> Patch:
    """The filter is the one that shrinks training images. Pixels with no data have no weight."""

    def resize(plane: np.ndarray) -> np.ndarray:
        return np.asarray(Image.fromarray(plane).resize(size, Image.Resampling.BILINEAR, box))

    values, valid = patch.values, patch.valid
    bands = np.moveaxis(values, 2, 0)
    if valid is None and values.dtype == np.uint8:
        return Patch(resize(values) if len(bands) == 3 else np.dstack(list(map(resize, bands))))
    if valid is None:
        resized = np.dstack([resize(band.astype(np.float32)) for band in bands])
    else:
        weight = resize(valid.astype(np.float32))
        resized = np.dstack([resize(np.where(valid, band, 0).astype(np.float32)) for band in bands])
        resized /= np.maximum(weight, np.float32(1e-6))[..., None]
        valid = weight >= 0.5
    if values.dtype.kind != "f":
        limits = np.iinfo(values.dtype)
        resized = np.rint(resized, dtype=np.float64).clip(limits.min, limits.max)
    return Patch(resized.astype(values.dtype), valid)

"""Large TIFF files and other rasters, through rasterio."""

import contextlib
import functools
import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from viswords.data.last_band import is_opacity
from viswords.data.limits import MOST_BANDS
from viswords.errors import ImageError, import_extra
from viswords.rasters.base import Patch, Raster, check_reachable
from viswords.rasters.gdal import georeference_of, open_dataset
from viswords.rasters.handles import Handles
from viswords.rasters.pixel_size import pixel_size_of

_CACHED_BYTES_OF_TILES = 32 << 20
_CACHED_BYTES_OF_STRIPS = 384 << 20
_SAMPLE_SIDE, _SAMPLES_A_SIDE = 64, 5
_LARGEST_SLIDE_PIXEL = 1e-5


@dataclass(frozen=True)
class _Level:
    """The offsets of the TIFF pages that hold its bands, or else one of GDAL's own overviews."""

    pages: tuple[int, ...] = ()
    overview: int | None = None


class WindowedRaster(Raster):
    def __init__(
        self,
        path: Path,
        name: str,
        pages: list[tuple[int, ...]] | None = None,
        keeps_bands: bool = False,
    ) -> None:
        """`pages` has the offsets of each level's pages, for pyramids that GDAL does not see."""
        self.name, self._path = name, path
        import_extra("rasterio", "maps", f"{name}: reading this image by windows")
        with self._explained(), open_dataset(path) as first:
            self.georeference = georeference_of(first)
            n_overviews = len(first.overviews(1))
            kinds = [kind.name for kind in first.colorinterp]
            self._palette = _palette_of(first) if kinds[0] == "palette" else None
            is_stripped = first.block_shapes[0][1] == first.width
        if pages and (len(pages[0]) > 1 or len(pages) > n_overviews + 1):
            levels = [_Level(offsets) for offsets in pages]
        else:
            levels = [_Level(), *(_Level(overview=at) for at in range(n_overviews))]
        # A strip is as wide as the image, so all threads share one cache of decoded strips.
        room = _CACHED_BYTES_OF_STRIPS if is_stripped else _CACHED_BYTES_OF_TILES
        opening = functools.partial(_OpenLevels, path, name, levels, room)
        self._handles = Handles(opening, 1) if is_stripped else Handles(opening)
        with self._explained(), self._handles.borrow() as opened:
            parts = [opened.datasets(at) for at in range(len(levels))]
            self.levels = tuple((each[0].width, each[0].height) for each in parts)
            n_stored, kind = sum(each.count for each in parts[0]), parts[0][0].dtypes[0]
        if n_stored > MOST_BANDS or kind.startswith("complex"):
            raise ImageError(
                f"{name}: it has {n_stored} bands of {kind} values, and at most {MOST_BANDS} "
                "bands of real numbers can be read. Save the ones that you want."
            )
        self._look_at_bands(
            n_stored, kinds[-1] == "alpha" and n_stored in (2, 4) and not keeps_bands
        )
        self.n_bands = 3 if self._palette is not None else n_stored - self._has_alpha
        if self.georeference:
            self.pixel_size = self.georeference.pixel_size(self.size)
        else:
            self.pixel_size = pixel_size_of(path)
        is_microscopic = (self.pixel_size or 1) < _LARGEST_SLIDE_PIXEL
        self.is_slide = is_microscopic and len(levels) > 1 and kinds[0] == "red"

    def close(self) -> None:
        self._handles.close()

    def _look_at_bands(self, n_stored: int, is_tagged_alpha: bool) -> None:
        """What decoding judges from a whole image is judged here once, from samples of it."""
        self._has_alpha, self._used = False, np.ones(n_stored, bool)
        with self._explained(), self._handles.borrow() as opened:
            if n_stored == 1 or not (is_tagged_alpha or opened.datasets(0)[0].nodata is not None):
                return
            width, height = (min(side, _SAMPLE_SIDE) for side in self.size)
            lefts = np.linspace(0, self.size[0] - width, _SAMPLES_A_SIDE, dtype=int)
            tops = np.linspace(0, self.size[1] - height, _SAMPLES_A_SIDE, dtype=int)
            samples = [opened.read(0, x, y, width, height) for y in tops for x in lefts]
        if is_tagged_alpha:
            self._has_alpha = is_opacity(np.concatenate([values for values, _ in samples]))
        masks = [mask for _, mask in samples if mask is not None and len(mask) == n_stored]
        if masks and np.any(masks):  # A band with no data anywhere must not blank the others.
            self._used = np.any(masks, axis=(0, 2, 3))

    def _read_level(self, level: int, left: int, top: int, width: int, height: int) -> Patch:
        with self._explained(), self._handles.borrow() as opened:
            values, masks = opened.read(level, left, top, width, height)
        valid: Any = None
        shown = None
        if masks is not None and (values.itemsize == 1 or len(masks) == 1):
            # In 8 bits the marker is 0 or 255, which one band of a real colour often is too.
            valid = masks[: self.n_bands].any(axis=0)
        elif masks is not None and self.n_bands != 3:
            valid = masks[: self.n_bands].any(axis=0)
            if (masks != valid).any():
                values = np.where(np.moveaxis(masks, 0, 2), values, np.float32("nan"))
        elif masks is not None:
            valid = masks[self._used].all(axis=0)
            values[..., ~self._used] = 0
        if self._has_alpha:
            values, shown = values[..., :-1], values[..., -1] > 0
        if self._palette is not None:
            values = self._palette[values[..., 0]]
        return Patch.of(values, valid, shown)

    @contextlib.contextmanager
    def _explained(self) -> Iterator[None]:
        rasterio = import_extra("rasterio", "maps", f"{self.name}: reading this image by windows")
        try:
            # The JPEG decoder would otherwise make up what it cannot read.
            with rasterio.Env(GDAL_ERROR_ON_LIBJPEG_WARNING=True):
                yield
        except rasterio.errors.RasterioError as error:
            raise ImageError(
                f"{self.name}: the image is damaged, or cannot be decoded "
                f"({error.__cause__ or error}). Copy or export it again."
            ) from None


class _OpenLevels:
    """GDAL's cache is one large setting for the whole process, which is not ours to change.

    Closing a file frees its part of that cache, so the files are closed when they hold enough.
    """

    def __init__(self, path: Path, name: str, levels: list[_Level], room: int) -> None:
        check_reachable(path, name)
        self._path, self._levels, self._room = path, levels, room
        self._open: dict[int, list[Any]] = {}
        self._cached: dict[tuple[int, int, int], int] = {}

    def datasets(self, at: int) -> list[Any]:
        if at not in self._open:
            level = self._levels[at]
            names = [f"GTIFF_DIR:off:{offset}:{self._path}" for offset in level.pages]
            options = {} if level.overview is None else {"overview_level": level.overview}
            self._open[at] = [open_dataset(name, **options) for name in names or [str(self._path)]]
        return self._open[at]

    def read(
        self, level: int, left: int, top: int, width: int, height: int
    ) -> tuple[np.ndarray, np.ndarray | None]:
        """The values with their bands last, and any masks: one for each band, or one for all."""
        if sum(self._cached.values()) > self._room:
            self.close()
        parts, window = self.datasets(level), ((top, top + height), (left, left + width))
        values = np.empty((height, width, sum(part.count for part in parts)), parts[0].dtypes[0])
        start = 0
        for part in parts:
            part.read(out=np.moveaxis(values, 2, 0)[start : start + part.count], window=window)
            start += part.count
        down, across = parts[0].block_shapes[0]
        rows = range(top // down, (top + height - 1) // down + 1)
        columns = range(left // across, (left + width - 1) // across + 1)
        block_bytes = down * across * values[0, 0].nbytes
        self._cached |= dict.fromkeys(itertools.product([level], rows, columns), block_bytes)

        flags = {flag.name for flag in parts[0].mask_flag_enums[0]}
        if flags == {"nodata"}:
            return values, np.concatenate([part.read_masks(window=window) for part in parts]) > 0
        if "per_dataset" in flags and "alpha" not in flags:
            return values, parts[0].read_masks([1], window=window) > 0
        return values, None

    def close(self) -> None:
        for dataset in itertools.chain(*self._open.values()):
            dataset.close()
        self._open.clear()
        self._cached.clear()


def _palette_of(dataset: Any) -> np.ndarray:
    colours = dataset.colormap(1)
    palette = np.zeros((max(np.iinfo(dataset.dtypes[0]).max, *colours) + 1, 3), np.uint8)
    palette[list(colours)] = [colour[:3] for colour in colours.values()]
    return palette

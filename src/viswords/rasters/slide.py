"""Whole slides, through OpenSlide."""

import contextlib
import functools
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from viswords.errors import ImageError, import_extra
from viswords.rasters.base import Patch, Raster, check_reachable
from viswords.rasters.handles import Handles
from viswords.rasters.pixel_size import pixel_size_of


class SlideRaster(Raster):
    """As in QuPath, the image is the scanned area, where a scanner marks one on a larger canvas."""

    n_bands = 3
    is_slide = True

    def __init__(self, path: Path, name: str) -> None:
        self.name, self._path = name, path
        self._handles: Handles[Any] = Handles(functools.partial(_open_slide, path, name))
        with self._slide() as slide:
            facts, self._shrinkages = dict(slide.properties), slide.level_downsamples
            sizes = slide.level_dimensions
        self._origin = [int(facts.get(f"openslide.bounds-{axis}", 0)) for axis in "xy"]
        if "openslide.bounds-width" in facts:
            sides = [int(facts[f"openslide.bounds-{side}"]) for side in ("width", "height")]
            sizes = [[math.ceil(side / each) for side in sides] for each in self._shrinkages]
        self.levels = tuple((width, height) for width, height in sizes)
        # OpenSlide would take a TIFF's print resolution for a measurement.
        microns = [float(facts.get(f"openslide.mpp-{axis}", 0)) for axis in "xy"]
        is_measured = facts.get("openslide.vendor") != "generic-tiff" and min(microns) > 0
        self.pixel_size = (
            math.sqrt(math.prod(microns)) * 1e-6 if is_measured else pixel_size_of(path)
        )

    def close(self) -> None:
        self._handles.close()

    def _shrinkage(self, level: int) -> tuple[float, float]:
        return self._shrinkages[level], self._shrinkages[level]

    def _read_level(self, level: int, left: int, top: int, width: int, height: int) -> Patch:
        shrinkage, (x, y) = self._shrinkages[level], self._origin
        corner = x + round(left * shrinkage), y + round(top * shrinkage)
        with self._slide() as slide:
            region = slide.read_region(corner, level, (width, height))
        return Patch.of(np.asarray(region.convert("RGB")), np.asarray(region.getchannel("A")) > 127)

    @contextlib.contextmanager
    def _slide(self) -> Iterator[Any]:
        try:
            with self._handles.borrow() as slide:
                yield slide
        except _openslide(self.name).OpenSlideError as error:
            raise ImageError(
                f"{self.name}: the slide is damaged, or of a kind that OpenSlide does not read "
                f"({error}). Copy or export it again, with any files that belong to it."
            ) from None


def _open_slide(path: Path, name: str) -> Any:
    check_reachable(path, name)
    return _openslide(name).OpenSlide(path)


def _openslide(name: str) -> Any:
    return import_extra("openslide", "maps", f"{name}: reading a whole slide")

"""The size of a pixel in metres, from a file's header alone."""

import math
import os
import re
import statistics
from collections.abc import Sequence
from typing import TYPE_CHECKING

from PIL import PngImagePlugin

from viswords.rasters.georeference import Georeference
from viswords.runtime.files import expanded

if TYPE_CHECKING:
    from tifffile import TiffFile

TIFF_MARKS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_INCH = 0.0254
_RESOLUTION_UNITS = {2: _INCH, 3: 1e-2, 4: 1e-3, 5: 1e-6}
_UNITS = {
    **{"km": 1e3, "m": 1.0, "meter": 1.0, "cm": 1e-2, "mm": 1e-3, "nm": 1e-9, "pm": 1e-12},
    **dict.fromkeys(["um", "\u00b5m", "\u03bcm", "\\u00B5m", "micron", "microns"], 1e-6),
    **dict.fromkeys(["\u00c5", "\u212b", "\\u00C5"], 1e-10),
}
# Up to this, a resolution is more likely a printer's setting than a measurement.
_MOST_PRINT_DPI = 2500
_SAMPLED_FILES = 16
_SAME_SIZE = 1.15


def pixel_size_of(path: str | os.PathLike[str]) -> float | None:
    """The side of a pixel in metres, or None if the file does not say, or cannot be read."""
    try:
        with expanded(path).open("rb") as file:
            mark = file.read(4)
            file.seek(0)
            if mark in TIFF_MARKS:
                from tifffile import TiffFile

                with TiffFile(file) as tiff:
                    size = _of_tiff(tiff)
            elif mark == b"\x89PNG":
                across, down = PngImagePlugin.PngImageFile(file).info["dpi"]
                size = _of_resolution(across, down, _INCH)
            else:
                return None
    except Exception:  # Unsound metadata is met with errors of every class.
        return None
    return size if size is not None and 0 < size < math.inf else None


def common_pixel_size(images: Sequence[object]) -> float | None:
    """The size on which a few of the files agree, if most of them give one."""
    sample = images[:: max(-(-len(images) // _SAMPLED_FILES), 1)]
    paths = (image for image in sample if isinstance(image, str | os.PathLike))
    sizes = [size for size in map(pixel_size_of, paths) if size]
    if 2 * len(sizes) <= len(sample):
        return None
    usual = statistics.median_low(sizes)
    return usual if usual / _SAME_SIZE <= min(sizes) <= max(sizes) <= usual * _SAME_SIZE else None


def _of_tiff(tiff: TiffFile) -> float | None:
    page = tiff.pages.first
    if georeference := Georeference.of_page(page):
        return georeference.pixel_size((page.imagewidth, page.imagelength))
    if page.description.startswith("Aperio") and (
        found := re.search(r"\|\s*MPP\s*=\s*([\d.,]+)", page.description)
    ):
        return float(found[1].replace(",", ".")) * 1e-6
    if tiff.is_ome and (sides := [_of_ome(page.description, axis) for axis in "XY"])[0]:
        return math.sqrt(sides[0] * (sides[1] or sides[0]))
    across, down = page.get_resolution()
    if unit := _UNITS.get((tiff.imagej_metadata or {}).get("unit", "")):
        return unit / math.sqrt(across * down)
    return _of_resolution(across, down, _RESOLUTION_UNITS.get(page.resolutionunit, math.inf))


def _of_ome(description: str, axis: str) -> float:
    size = re.search(rf"""PhysicalSize{axis}=["']([^"']+)""", description)
    unit = re.search(rf"""PhysicalSize{axis}Unit=["']([^"']+)""", description)
    if size is None:
        return 0.0
    return float(size[1]) * _UNITS.get(unit[1].replace("&#181;", "u") if unit else "um", 0.0)


def _of_resolution(across: float, down: float, unit: float) -> float | None:
    size = unit / math.sqrt(across * down)
    return size if size < _INCH / _MOST_PRINT_DPI else None

"""Choosing the reader for an image."""

import importlib.util
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from viswords.data.decoding import ImageFile, decode, from_pillow
from viswords.data.inputs import ImageLike
from viswords.data.limits import MOST_PIXELS
from viswords.errors import ImageError, ViswordsError, warn
from viswords.rasters.base import Raster
from viswords.rasters.georeference import Georeference
from viswords.rasters.in_memory import ArrayRaster
from viswords.rasters.pixel_size import TIFF_MARKS, pixel_size_of
from viswords.rasters.slide import SlideRaster
from viswords.runtime.files import expanded

if TYPE_CHECKING:
    from tifffile import TiffFile

SLIDE_SUFFIXES = (
    ".svs", ".ndpi", ".scn", ".mrxs", ".vms", ".vmu", ".bif", ".svslide", ".czi", ".dcm",
)  # fmt: skip
GDAL_SUFFIXES = (".jp2", ".vrt", ".img")
_MOST_BYTES_DECODED_WHOLE = 64 << 20


def open_raster(image: ImageLike | Raster, keeps_bands: bool = False) -> Raster:
    """Open a path, an array or a Pillow image. A small or ordinary file is decoded at once.

    With `keeps_bands`, a second or fourth band is a measurement even if it looks like opacity.
    """
    if isinstance(image, Raster):
        return image
    if isinstance(image, Image.Image):
        return ArrayRaster(from_pillow(image), "the image", keeps_bands)
    if isinstance(image, ImageFile):
        return ArrayRaster(decode(image, None, keeps_bands=True)[0], image.path, keeps_bands)
    if not isinstance(image, str | os.PathLike):
        return ArrayRaster(np.asanyarray(image), "the image", keeps_bands)

    name, path = os.fspath(image), expanded(image).absolute()
    try:
        with path.open("rb") as file:
            is_tiff = file.read(4) in TIFF_MARKS
    except OSError as error:
        raise ImageError(f"{name}: {error.strerror}. Check the path.") from None
    if path.suffix.lower() in SLIDE_SUFFIXES:
        return SlideRaster(path, name)
    layout = _layout_of(path, name) if is_tiff else _Layout()
    if layout.is_slide:
        return SlideRaster(path, name)
    has_rasterio = importlib.util.find_spec("rasterio") is not None
    needs_gdal = layout.needs_gdal or path.suffix.lower() in GDAL_SUFFIXES
    if needs_gdal or (layout.gains_from_gdal and has_rasterio):
        from viswords.rasters.windowed import WindowedRaster

        return WindowedRaster(path, name, layout.pages, keeps_bands)

    values = decode(ImageFile.read(name), None, keeps_bands=True)[0]
    if layout.integers is not None and values.dtype.kind == "f":
        values = _masked_integers(values, layout.integers)
    raster = ArrayRaster(values, name, keeps_bands or not layout.may_have_alpha)
    raster.georeference = layout.georeference
    if (sidecar := _placing_sidecar(path)) and has_rasterio:
        raster.georeference = _georeference_by_gdal(path) or layout.georeference
    elif sidecar:
        warn(f"{name}: {sidecar.name} says where it lies, and reading that needs the 'maps' extra.")
    placed = raster.georeference
    raster.pixel_size = placed.pixel_size(raster.size) if placed else pixel_size_of(path)
    return raster


@dataclass(frozen=True)
class _Layout:
    """What a TIFF's header says about how to read it.

    Attributes:
        pages: for each level of a pyramid, the offsets of the pages that hold its bands.
        integers: the type of its values, if they are plain whole numbers.
    """

    is_slide: bool = False
    needs_gdal: bool = False
    gains_from_gdal: bool = False
    pages: list[tuple[int, ...]] | None = None
    georeference: Georeference | None = None
    may_have_alpha: bool = True
    integers: np.dtype | None = None


def _layout_of(path: Path, name: str) -> _Layout:
    from tifffile import TiffFile

    try:
        with TiffFile(path) as tiff:
            return _read_layout(tiff, path)
    except ViswordsError as error:
        raise ImageError(f"{name}: {error}") from None
    except Exception as error:  # tifffile meets damage with errors of every class.
        raise ImageError(
            f"{name}: the image is damaged ({error}). Copy or export it again."
        ) from None


def _read_layout(tiff: TiffFile, path: Path) -> _Layout:
    from tifffile import PHOTOMETRIC

    from viswords.data.tiff_pages import array_with_bands_last, find_picture

    if not tiff.pages:
        raise ValueError("it holds no picture, and may be truncated")
    page = tiff.pages.first
    if (
        max(map(sum, zip(page.dataoffsets, page.databytecounts, strict=False)))
        > tiff.filehandle.size
    ):
        raise ValueError("the file is truncated")
    if page.is_tiled and (tiff.is_svs or tiff.is_philips or tiff.is_scn or tiff.is_bif):
        return _Layout(is_slide=True)
    if array_with_bands_last(tiff) is not None:
        return _Layout()
    find_picture(tiff)  # It refuses a stack of pictures.
    series = tiff.series[0]
    pages = [tuple(each.offset for each in level if each is not None) for level in series.levels]
    n_pixels = page.imagewidth * page.imagelength
    # ImageJ may store several bands behind one page, and GDAL would see only the first.
    is_whole = len(pages[0]) * page.size == series.size
    has_mask = any(each.keyframe.is_mask for each in tiff.pages)
    has_sidecar = any(Path(f"{path}{suffix}").exists() for suffix in (".msk", ".ovr"))
    is_large = series.nbytes > _MOST_BYTES_DECODED_WHOLE or len(pages) > 1 or has_sidecar
    is_plain = page.photometric in (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.RGB)
    return _Layout(
        needs_gdal=has_mask or n_pixels > MOST_PIXELS,
        gains_from_gdal=is_large and is_whole and page.tags.valueof("Orientation", 1) == 1,
        pages=pages,
        georeference=Georeference.of_page(page),
        may_have_alpha=any(page.extrasamples),
        integers=series.dtype if is_plain and series.dtype.kind in "ui" else None,
    )


def _masked_integers(values: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """Decoding makes floats of a whole image that lacks data anywhere, but not of its crops."""
    missing = np.isnan(values)
    if (missing != missing[..., :1]).any():
        return values
    return np.ma.MaskedArray(np.nan_to_num(values).astype(dtype), missing)


def _placing_sidecar(path: Path) -> Path | None:
    """A world file, or an .aux.xml that holds more than statistics."""
    suffix, auxiliary = path.suffix, Path(f"{path}.aux.xml")
    for ending in (f"{suffix[:2]}{suffix[-1:]}w", f"{suffix}w", ".wld") if suffix else ():
        if path.with_suffix(ending).is_file():
            return path.with_suffix(ending)
    if auxiliary.is_file() and re.search(b"<(SRS|GeoTransform|GCPList)", auxiliary.read_bytes()):
        return auxiliary
    return None


def _georeference_by_gdal(path: Path) -> Georeference | None:
    from rasterio.errors import RasterioError

    from viswords.rasters.gdal import georeference_of, open_dataset

    try:
        with open_dataset(path) as dataset:
            return georeference_of(dataset)
    except RasterioError as error:
        warn(f"{path}: where it lies cannot be read ({error}).")
        return None

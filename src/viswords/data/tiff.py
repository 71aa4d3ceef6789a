"""TIFF files of any depth and layout."""

import io
import math
from typing import Any

import numpy as np
import tifffile
from PIL import Image
from tifffile import EXTRASAMPLE, PHOTOMETRIC

from viswords.data.limits import check_pixel_count, refuse_pages
from viswords.errors import ImageError

_BAND_AXES = "SC"
_PLAIN = (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.RGB)


def decode_tiff(content: bytes) -> tuple[np.ndarray, int]:
    """Give the values, as grey or RGB with or without alpha, and the orientation flag."""
    with tifffile.TiffFile(io.BytesIO(content)) as tiff:
        # Thumbnails, masks and a pyramid's lower levels only repeat the picture.
        pictures = [
            series
            for series in tiff.series
            if not (series.keyframe.is_reduced or series.keyframe.is_mask)
        ] or tiff.series
        refuse_pages(sum(_extent(series, "YX" + _BAND_AXES, invert=True) for series in pictures))
        series, page = pictures[0], pictures[0].keyframe
        check_pixel_count(page.imagewidth, page.imagelength)
        if (n_bands := _extent(series, _BAND_AXES)) > 4:
            raise ImageError(
                f"it has {n_bands} bands, and at most 4 can be read. "
                "Save the ones that you want as a grey or RGB image."
            )
        orientation = int(page.tags.valueof("Orientation", 1))
        if page.photometric == PHOTOMETRIC.YCBCR and page.compression in (6, 7):
            photometric = PHOTOMETRIC.RGB  # the JPEG decoder converts it
        elif (photometric := page.photometric) in (PHOTOMETRIC.YCBCR, PHOTOMETRIC.CIELAB):
            return np.asarray(Image.open(io.BytesIO(content)).convert("RGB")), 1
        places = [series.axes.index(axis) for axis in "YX"]
        bands = np.moveaxis(series.asarray(maxworkers=1), places, (0, 1))
        bands = bands.reshape(page.imagelength, page.imagewidth, n_bands)
        if bands.dtype.kind not in "buif":
            raise ImageError(f"its values are {bands.dtype}. Save them as real numbers.")
        return _interpret(bands, page, photometric), orientation


def _extent(series: Any, axes: str, invert: bool = False) -> int:
    sides = zip(series.axes, series.shape, strict=True)
    return math.prod(side for axis, side in sides if (axis in axes) != invert)


def _interpret(bands: np.ndarray, page: Any, photometric: int) -> np.ndarray:
    full = 1.0 if bands.dtype.kind == "f" else 2.0**page.bitspersample - 1
    if photometric == PHOTOMETRIC.SEPARATED and bands.shape[2] == 4:
        light = 1 - bands.astype(np.float32) / np.float32(full)
        return light[..., :3] * light[..., 3:] * np.float32(full)
    if "GDAL_NODATA" in page.tags and (missing := bands == page.nodata).any():
        bands = np.where(missing.all(axis=2, keepdims=True), np.float32("nan"), bands)

    alpha_kind = page.extrasamples[-1] if page.extrasamples else EXTRASAMPLE.UNSPECIFIED
    has_alpha = alpha_kind != EXTRASAMPLE.UNSPECIFIED
    colour, alpha = (bands[..., :-1], bands[..., -1:]) if has_alpha else (bands, None)
    if photometric == PHOTOMETRIC.PALETTE:
        colour = page.colormap.T[np.nan_to_num(colour[..., 0]).astype(np.intp)]
    elif photometric == PHOTOMETRIC.MINISWHITE:
        colour = np.float32(full) - colour
    elif photometric not in _PLAIN:
        raise ImageError(f"its colour space ({photometric!r}) is not read. Save it as grey or RGB.")
    if colour.shape[2] in (2, 4):
        colour = _mix_in_last_band(colour)
    if alpha is None:
        return colour
    if alpha_kind == EXTRASAMPLE.ASSOCALPHA:
        colour = colour * np.float32(full) / np.where(alpha > 0, alpha, 1).astype(np.float32)
    return np.concatenate([colour, alpha], axis=2)


def _mix_in_last_band(bands: np.ndarray) -> np.ndarray:
    """A band that is not alpha, such as near infrared, gets an equal share. Padding gets none."""
    others, last = bands[..., :-1], bands[..., -1:]
    if last.min() == last.max():
        return others
    share = np.float32(1 / bands.shape[2])
    return others * (1 - share) + last * share

"""TIFF files of any depth and layout."""

import io

import numpy as np
from PIL import Image
from tifffile import (
    COMPRESSION,
    EXTRASAMPLE,
    PHOTOMETRIC,
    PLANARCONFIG,
    TiffFile,
    TiffPage,
    TiffPageSeries,
)

from viswords.data.bands import MOST_ORDINARY_BANDS
from viswords.data.last_band import is_opacity, mix_in_last_band
from viswords.data.limits import check_pixel_count, check_size_of_bands
from viswords.data.no_data import without_no_data, without_no_data_by_band
from viswords.data.tiff_pages import BAND_AXES, Part, array_with_bands_last, extent, find_picture
from viswords.errors import ImageError

_PLAIN = (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.RGB)
_JPEG = (COMPRESSION.OJPEG, COMPRESSION.JPEG)


def count_tiff_bands(content: bytes) -> int:
    """No pixels are decoded for it."""
    with TiffFile(io.BytesIO(content)) as tiff:
        if (array := array_with_bands_last(tiff)) is not None:
            return int(array.shape[2])
        return sum(extent(part, BAND_AXES) for part in find_picture(tiff))


def decode_tiff(content: bytes, keeps_bands: bool = False) -> tuple[np.ndarray, int]:
    """Give the values and the orientation flag.

    Up to four bands become grey or RGB, with or without alpha. More than four stay as they are
    stored, and so does a second or fourth with `keeps_bands`.
    """
    with TiffFile(io.BytesIO(content)) as tiff:
        if (array := array_with_bands_last(tiff)) is not None:
            height, width, n_bands = array.shape
            check_pixel_count(width, height)
            check_size_of_bands(width, height, n_bands)
            _refuse_if_truncated([array], len(content))
            return _real(array.asarray(maxworkers=1)), 1
        parts = find_picture(tiff)
        page = parts[0].keyframe
        assert page is not None
        check_pixel_count(page.imagewidth, page.imagelength)
        check_pixel_count(page.tilewidth, page.tilelength)
        n_bands = sum(extent(part, BAND_AXES) for part in parts)
        check_size_of_bands(page.imagewidth, page.imagelength, n_bands)
        _refuse_if_truncated(parts, len(content))
        photometric = page.photometric
        if page.compression in _JPEG:
            bands = _read_jpeg_bands(parts, page)
            if photometric == PHOTOMETRIC.YCBCR:
                photometric = PHOTOMETRIC.RGB
        elif photometric in (PHOTOMETRIC.YCBCR, PHOTOMETRIC.CIELAB):
            return np.asarray(Image.open(io.BytesIO(content)).convert("RGB")), 1
        else:
            bands = _read_bands(parts, page)
        bands = _real(bands)
        orientation = page.tags.valueof("Orientation", 1)
        if not isinstance(orientation, int):
            orientation = 1
        has_last_band = n_bands in (2, 4) and photometric in _PLAIN
        if n_bands > MOST_ORDINARY_BANDS or (keeps_bands and has_last_band):
            return without_no_data_by_band(bands, page.tags.valueof("GDAL_NODATA")), orientation
        return _interpret(bands, page, photometric), orientation


def _refuse_if_truncated(parts: list[Part], file_size: int) -> None:
    """Some decompressors would make up the pixels that are missing."""
    for part in parts:
        for page in filter(None, part if isinstance(part, TiffPageSeries) else [part]):
            ends = map(sum, zip(page.dataoffsets, page.databytecounts, strict=False))
            if page.compression != COMPRESSION.NONE and max(ends, default=0) > file_size:
                raise ValueError("the file is truncated")


def _real(bands: np.ndarray) -> np.ndarray:
    if bands.dtype.kind not in "buif":
        raise ImageError(f"its values are {bands.dtype}. Save them as real numbers.")
    return bands


def _read_bands(parts: list[Part], page: TiffPage) -> np.ndarray:
    planes = []
    for part in parts:
        places = [part.axes.index(axis) for axis in "YX"]
        values = np.moveaxis(part.asarray(maxworkers=1), places, (0, 1))
        planes.append(values.reshape(page.imagelength, page.imagewidth, extent(part, BAND_AXES)))
    return planes[0] if len(planes) == 1 else np.dstack(planes)


def _read_jpeg_bands(parts: list[Part], page: TiffPage) -> np.ndarray:
    """Luminance and chroma come back as RGB, and all other bands as they are stored."""
    # tifffile chooses the decoder's colour space by these tags, and is wrong for two layouts.
    photometric, extrasamples = page.photometric, page.extrasamples
    is_planar = page.planarconfig == PLANARCONFIG.SEPARATE
    if is_planar:
        page.photometric = PHOTOMETRIC.MINISBLACK
    elif photometric == PHOTOMETRIC.MINISBLACK and page.samplesperpixel == 3:
        page.photometric, page.extrasamples = PHOTOMETRIC.RGB, ()
    bands = _read_bands(parts, page)
    page.photometric, page.extrasamples = photometric, extrasamples
    if is_planar and photometric == PHOTOMETRIC.YCBCR and bands.shape[2] == 3:
        image = Image.frombytes("YCbCr", (page.imagewidth, page.imagelength), bands.tobytes())
        return np.asarray(image.convert("RGB"))
    return bands


def _interpret(bands: np.ndarray, page: TiffPage, photometric: int) -> np.ndarray:
    full = 1.0 if bands.dtype.kind == "f" else 2.0**page.bitspersample - 1
    if photometric == PHOTOMETRIC.SEPARATED and bands.shape[2] == 4:
        light = 1 - bands.astype(np.float32) / np.float32(full)
        return np.asarray(light[..., :3] * light[..., 3:] * np.float32(full))

    no_data = page.tags.valueof("GDAL_NODATA")
    alpha_kind = page.extrasamples[-1] if page.extrasamples else EXTRASAMPLE.UNSPECIFIED
    has_alpha = alpha_kind != EXTRASAMPLE.UNSPECIFIED and (
        photometric not in _PLAIN or is_opacity(without_no_data(bands, no_data))
    )
    colour = without_no_data(bands[..., :-1] if has_alpha else bands, no_data)
    if photometric == PHOTOMETRIC.PALETTE:
        colour = _look_up(colour[..., 0], np.asarray(page.colormap))
    elif photometric == PHOTOMETRIC.MINISWHITE:
        colour = np.float32(full) - colour
    elif photometric not in _PLAIN:
        raise ImageError(f"its colour space ({photometric!r}) is not read. Save it as grey or RGB.")
    if page.bitspersample == 1 and photometric != PHOTOMETRIC.PALETTE:
        colour = colour * np.uint8(255)  # White is 255 in every other 1-bit format.
    if colour.shape[2] in (2, 4):
        colour = mix_in_last_band(colour)
    if not has_alpha:
        return colour
    alpha = bands[..., -1:]
    if alpha_kind == EXTRASAMPLE.ASSOCALPHA:
        colour = colour * np.float32(full) / np.where(alpha > 0, alpha, 1).astype(np.float32)
    return np.concatenate([colour, alpha], axis=2)


def _look_up(indices: np.ndarray, palette: np.ndarray) -> np.ndarray:
    """Colours from 0 to 255, as in other formats. Writers widen them by 256, 257 or not at all."""
    if palette.max() > 255:
        palette = palette / (257 if (palette % 256).any() else 256)
    colours = palette.T.astype(np.float32)[np.nan_to_num(indices).astype(np.intp)]
    colours[np.isnan(indices)] = np.nan
    return np.asarray(colours)

"""Masks of values, of a palette or of colours."""

import itertools
import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import BinaryIO

import numpy as np
from PIL import BmpImagePlugin, GifImagePlugin, Image, PngImagePlugin
from tifffile import COMPRESSION, TiffFile

from viswords.errors import InputError, some_of
from viswords.rasters import Raster
from viswords.rasters.pixel_size import TIFF_MARKS
from viswords.tiling.annotation import PixelLabels, Window, class_or_none
from viswords.tiling.class_names import ClassTable, Code, code_text, parse_code

_MOST_CODES_WITHOUT_TABLE = 2000
_JPEG_ERROR = 40
_BLANK = (0, (0, 0, 0))
# They are opened by class, because Image.open refuses a large mask.
_PALETTE_FORMATS: dict[bytes, Callable[[BinaryIO], Image.Image]] = {
    b"\x89P": PngImagePlugin.PngImageFile,
    b"GI": GifImagePlugin.GifImageFile,
    b"BM": BmpImagePlugin.BmpImageFile,
}


class Mask:
    """Without a table, each value or colour is a class, and its text is its name."""

    def __init__(
        self, raster: Raster, image: Raster, table: ClassTable | None, unlabelled: Sequence[str]
    ) -> None:
        self._raster, self._image_size, self._unlabelled = raster, image.size, unlabelled
        self._has_table = table is not None
        self._palette, self._is_lossy = _storage_of(Path(raster.name))
        if self._is_lossy and table is None:
            raise InputError(
                f"{raster.name}: JPEG has blurred this mask's colours. Name the true ones with "
                "--classes, or save the mask as PNG."
            )
        codes = [code for code in map(parse_code, unlabelled) if code is not None]
        named = {} if table is None else table.names
        self._names = {code: class_or_none(name, unlabelled) for code, name in named.items()}
        self._names |= dict.fromkeys(codes)

    def labels_in(self, window: Window) -> PixelLabels:
        values, valid = self._read(window)
        codes, numbers = _distinct(values)
        if not self._has_table and len(codes) > _MOST_CODES_WITHOUT_TABLE:
            raise InputError(
                f"{self._raster.name}: it has {len(codes):,} colours or values, so it does not "
                "look like a mask. Check the path, or name the classes with --classes."
            )
        # A blurred mask has very many codes and few classes, so those with one name are joined.
        places: dict[str | None, int] = {None: 0}
        names: list[str | None] = [None]
        unknown: dict[int, str] = {}
        new_numbers = np.empty(len(codes), np.int32)
        for at, code in enumerate(codes):
            listed = self._listed_as(code)
            if listed is None and self._has_table:
                new_numbers[at], unknown[len(names)] = len(names), self._text_of(code)
                names.append(None)
                continue
            name = code_text(_plain(code)) if listed is None else self._names[listed]
            new_numbers[at] = places.setdefault(name, len(names))
            names += [name] * int(new_numbers[at] == len(names))
        numbers = new_numbers[numbers]
        return PixelLabels(numbers if valid is None else numbers * valid, names, unknown)

    def _read(self, window: Window) -> tuple[np.ndarray, np.ndarray | None]:
        """A mask of another size gives its nearest pixels, as mixing them would invent classes."""
        columns, rows = (
            (2 * np.arange(start, start + length) + 1) * own // (2 * whole)
            for start, length, own, whole in zip(
                window[:2], window[2:], self._raster.size, self._image_size, strict=True
            )
        )
        box = columns[0], rows[0], columns[-1] + 1 - columns[0], rows[-1] + 1 - rows[0]
        patch = self._raster.read(*box)
        values, valid = patch.values, patch.valid
        if self._raster.size != self._image_size:
            nearest = np.ix_(rows - rows[0], columns - columns[0])
            values, valid = values[nearest], None if valid is None else valid[nearest]
        if values.dtype.kind == "f":
            values = values if valid is None else np.where(valid[..., None], values, 0)
        is_colour = values.shape[2] >= 3
        is_whole = values.dtype.kind != "f" or self._palette or (values == np.rint(values)).all()
        if not is_whole or (is_colour and not 0 <= values.min() <= values.max() <= 255):
            raise InputError(
                f"{self._raster.name}: a mask must hold whole numbers or 8-bit colours. "
                "Check the path, or save it with one value for each class."
            )
        values = np.rint(values) if values.dtype.kind == "f" else values
        return values[..., : 3 if is_colour else 1], valid

    def _listed_as(self, code: Code) -> Code | None:
        """The entry that stands for a pixel's value or colour, if there is one."""
        if code in self._names:
            return code
        indices = [index for index in self._palette.get(code, ()) if index in self._names]
        if len({self._names[index] for index in indices}) > 1:
            raise InputError(
                f"{self._raster.name}: its palette gives the values {some_of(indices)} one "
                "colour. Save it without a palette, or with a colour for each value."
            )
        # A grey is also a value, and a value is also a grey.
        others = indices if self._palette else [_plain(code)]
        listed = [other for other in (*others, _as_colour(code)) if other in self._names]
        if listed or not self._is_lossy:
            return listed[0] if listed else None
        ordered = sorted(self._names, key=lambda known: _distance(code, known))
        gaps = [_distance(code, known) for known in itertools.islice(ordered, 2)]
        is_plain = gaps[0] <= _JPEG_ERROR and 2 * gaps[0] <= min(gaps[1:], default=math.inf)
        return ordered[0] if is_plain else None

    def _text_of(self, code: Code) -> str:
        indices = self._palette.get(code)
        if indices and not any(isinstance(known, tuple) for known in self._names):
            return str(indices[0])
        return code_text(code)


def is_blank(text: str) -> bool:
    """Whether it is 0 or black, which most tools leave where nobody has drawn."""
    return parse_code(text) in _BLANK


def check_fit(mask: Raster, image: Raster, may_resize: bool) -> None:
    (width, height), (its_width, its_height) = image.size, mask.size
    sizes = f"it is {its_width} x {its_height}, but {image.name} is {width} x {height}"
    # Each side of a resized mask was rounded to a whole pixel.
    has_same_shape = abs(its_width * height - its_height * width) <= max(
        width + height, its_width + its_height
    )
    if not has_same_shape:
        raise InputError(f"{mask.name}: {sizes}. Give a mask that covers exactly the same area.")
    if mask.size != image.size and not may_resize:
        raise InputError(
            f"{mask.name}: {sizes}. If it covers exactly the same area, pass --resize-masks."
        )
    if mask.georeference and image.georeference:
        its_corners = mask.georeference.coordinates([0, its_width], [0, its_height])
        corners = image.georeference.coordinates([0, width], [0, height])
        pixel = np.linalg.norm(np.diff(corners)) / math.hypot(*min(image.size, mask.size))
        if np.abs(np.subtract(its_corners, corners)).max() > pixel:
            raise InputError(
                f"{mask.name}: its georeferencing does not lie over that of {image.name}. "
                "Warp or clip it to the image's grid, for instance with gdalwarp."
            )


def _distinct(values: np.ndarray) -> tuple[list[Code], np.ndarray]:
    """The codes that occur, and each pixel's place among them."""
    keys = values[..., 0].astype(np.int64)
    if values.shape[2] == 3:
        keys = keys << 16 | values[..., 1].astype(np.int32) << 8 | values[..., 2].astype(np.int32)
    # Masks are mostly long runs, so only the first pixel of each run is sorted.
    flat = keys.ravel()
    starts = np.flatnonzero(np.append(True, flat[1:] != flat[:-1]))
    distinct, places = np.unique(flat[starts], return_inverse=True)
    numbers = np.repeat(places, np.diff(starts, append=len(flat))).reshape(keys.shape)
    if values.shape[2] == 1:
        return distinct.tolist(), numbers
    return [(key >> 16, key >> 8 & 255, key & 255) for key in distinct.tolist()], numbers


def _plain(code: Code) -> Code:
    return code[0] if isinstance(code, tuple) and len(set(code)) == 1 else code


def _as_colour(code: Code) -> tuple[int, int, int]:
    return code if isinstance(code, tuple) else (code, code, code)


def _distance(first: Code, second: Code) -> float:
    return math.dist(_as_colour(first), _as_colour(second))


def _storage_of(file: Path) -> tuple[dict[Code, list[int]], bool]:
    """The values that a palette gives each colour, and whether the pixels are JPEG's."""
    with file.open("rb") as stream:
        mark = stream.read(4)
        stream.seek(0)
        levels, is_lossy = np.empty(0, int), mark.startswith(b"\xff\xd8")
        if mark in TIFF_MARKS:
            with TiffFile(stream) as tiff:
                page = tiff.pages.first
                is_lossy = page.compression in (COMPRESSION.JPEG, COMPRESSION.OJPEG)
                if page.colormap is not None:
                    levels = page.colormap.T >> (8 if page.colormap.max() > 255 else 0)
        elif mark[:2] in _PALETTE_FORMATS:
            image = _PALETTE_FORMATS[mark[:2]](stream)
            levels = np.array((image.mode == "P" and image.getpalette()) or ())
    palette: dict[Code, list[int]] = {}
    for index, (red, green, blue) in enumerate(levels.reshape(-1, 3).tolist()):
        palette.setdefault((red, green, blue), []).append(index)
    return palette, is_lossy

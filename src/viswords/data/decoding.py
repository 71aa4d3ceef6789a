"""From an image file's bytes to its upright stored values: grey or RGB, with or without alpha."""

import functools
import hashlib
import io
import os
import threading
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, JpegImagePlugin, PngImagePlugin, UnidentifiedImageError

from viswords.data.limits import check_pixel_count, refuse_pages
from viswords.errors import ImageError, ViswordsError, import_extra, warn

_TIFF_MARKS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_HEIC_BRANDS = (b"heic", b"heix", b"heim", b"heis", b"hevc", b"hevx", b"mif1", b"msf1")
_OTHER_FORMATS = ("BMP", "GIF", "PPM", "WEBP", "AVIF")
_PLAIN_MODES = ("L", "LA", "RGB", "RGBA", "I", "F", "I;16", "I;16L", "I;16B", "I;16N")
_PNG_DEPTH_AT = 24
_lazy_loading = threading.Lock()


@dataclass(frozen=True, eq=False)
class ImageFile:
    """A file's content, read once, so that its digest and its pixels cannot disagree."""

    path: str
    content: bytes

    @classmethod
    def read(cls, path: str | os.PathLike[str]) -> "ImageFile":
        try:
            return cls(str(path), Path(path).read_bytes())
        except OSError as error:
            raise ImageError(f"{path}: {error.strerror}. Check the path.") from None

    @functools.cached_property
    def digest(self) -> bytes:
        return hashlib.sha256(self.content).digest()[:16]


def decode(file: ImageFile, max_size: int | None) -> tuple[np.ndarray, tuple[int, int]]:
    """Give the values and the full upright (width, height).

    A JPEG may come at a reduced size, which is at least twice `max_size`.
    """
    try:
        stored, orientation, size = _decode_by_type(file.content, max_size)
    except ViswordsError as error:
        raise ImageError(f"{file.path}: {error}") from None
    except UnidentifiedImageError:
        cause = "not a JPEG, PNG, TIFF, BMP, GIF, WebP, PGM, AVIF or HEIC image"
        cause = cause if file.content else "the file is empty"
        raise ImageError(f"{file.path}: {cause}. Convert or remove it.") from None
    except Exception as error:  # decoders meet damage with errors of every class
        raise ImageError(
            f"{file.path}: the image cannot be decoded ({error}). Replace or remove it."
        ) from None
    if not stored.size:
        raise ImageError(f"{file.path}: the image has no pixels. Replace or remove it.")
    width, height = size or stored.shape[1::-1]
    full_size = (height, width) if orientation in (5, 6, 7, 8) else (width, height)
    return _upright(stored, orientation), full_size


def from_pillow(image: Image.Image) -> np.ndarray:
    """A Pillow image of several frames stands for the one that it is at, and that is said."""
    try:
        with _lazy_loading:  # one unloaded image may be in the hands of several threads
            if image.format != "MPO" and getattr(image, "n_frames", 1) > 1:
                warn(f"A Pillow image has several frames, and only frame {image.tell()} is used.")
            image.load()
            orientation = _orientation(image)
    except (OSError, ValueError) as error:
        raise ImageError(f"the Pillow image cannot be decoded ({error}). Replace it.") from None
    return _upright(_pillow_values(image), orientation)


def _decode_by_type(
    content: bytes, max_size: int | None
) -> tuple[np.ndarray, int, tuple[int, int] | None]:
    if content.startswith(_TIFF_MARKS):
        from viswords.data.tiff import decode_tiff

        return *decode_tiff(content), None
    if content[4:8] == b"ftyp" and content[8:12] in _HEIC_BRANDS and b"avif" not in content[:48]:
        return _decode_heic(content), 1, None

    image: Image.Image
    # These two are opened by class, because Image.open refuses a 200-megapixel photograph.
    if content.startswith(b"\xff\xd8\xff"):
        image = JpegImagePlugin.JpegImageFile(io.BytesIO(content))
    elif content.startswith(b"\x89PNG"):
        image = PngImagePlugin.PngImageFile(io.BytesIO(content))
    else:
        image = Image.open(io.BytesIO(content), formats=_OTHER_FORMATS)
    size = image.size
    check_pixel_count(*size)
    refuse_pages(getattr(image, "n_frames", 1))
    if image.format == "PNG" and content[_PNG_DEPTH_AT] == 16:
        from imagecodecs import png_decode  # Pillow would cut 16-bit colour to 8 bits

        return png_decode(content), _orientation(image), size
    if max_size is not None:
        width, height = (max(1, side * 2 * max_size // max(size)) for side in size)
        image.draft(None, (width, height))
    return _pillow_values(image), _orientation(image), size


def _decode_heic(content: bytes) -> np.ndarray:
    heif = import_extra("pillow_heif", "heic", "Reading HEIC").open_heif(
        io.BytesIO(content), convert_hdr_to_8bit=False, hdr_to_16bit=False
    )
    check_pixel_count(*heif.size)
    refuse_pages(len(heif))
    return np.array(heif)


def _pillow_values(image: Image.Image) -> np.ndarray:
    if image.mode not in _PLAIN_MODES or (
        "transparency" in image.info and image.mode in ("L", "RGB")
    ):
        image = image.convert("RGBA" if image.has_transparency_data else "RGB")
    return np.asarray(image)


def _orientation(image: Image.Image) -> int:
    return image.getexif().get(ExifTags.Base.Orientation, 1)


def _upright(stored: np.ndarray, orientation: int) -> np.ndarray:
    if orientation in (5, 6, 7, 8):
        stored = stored.swapaxes(0, 1)
    if orientation in (2, 3, 6, 7):
        stored = stored[:, ::-1]
    if orientation in (3, 4, 7, 8):
        stored = stored[::-1]
    return stored

"""From an image file's bytes to its upright stored values: grey, RGB or many bands."""

import contextlib
import errno
import hashlib
import io
import os
import re
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from PIL import Image, PngImagePlugin, UnidentifiedImageError

from viswords.data.jpeg import decode_jpeg
from viswords.data.limits import MOST_PIXELS, check_pixel_count, refuse_pages
from viswords.data.memory import needing_memory, raise_if_out_of_memory
from viswords.data.orientation import SIDEWAYS, orientation_in, orientation_of, upright
from viswords.data.png import split_png
from viswords.errors import ImageError, ViswordsError, import_extra, warn
from viswords.runtime.files import expanded

_TIFF_MARKS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_HEIC_BRANDS = (b"heic", b"heix", b"heim", b"heis", b"hevc", b"hevx", b"mif1", b"msf1")
_OTHER_FORMATS = ("BMP", "GIF", "PPM", "WEBP", "AVIF")
_PLAIN_MODES = ("L", "LA", "RGB", "RGBA", "I", "F", "I;16", "I;16L", "I;16B", "I;16N")
_PNG_DEPTH_AT = 24
_HUGE_PNG_PIXELS = 30_000_000
_DECODER_BYTES_A_PIXEL = 12
_lazy_loading = threading.Lock()


def _renew_lock() -> None:
    """A forked child lacks the thread that may have held the lock, so nothing would release it."""
    global _lazy_loading
    _lazy_loading = threading.Lock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_renew_lock)


@dataclass(frozen=True, eq=False)
class ImageFile:
    """A file's content, read once, so that its digest and its pixels cannot disagree."""

    path: str
    content: bytes

    @classmethod
    def read(cls, path: str | os.PathLike[str]) -> ImageFile:
        try:
            return cls(str(path), expanded(path).read_bytes())
        except OSError as error:
            if error.errno == errno.ENOMEM:
                raise MemoryError(f"{path}: {error.strerror}.") from error
            raise ImageError(f"{path}: {error.strerror}. Check the path.") from None

    @cached_property
    def digest(self) -> bytes:
        return hashlib.sha256(self.content).digest()[:16]


def decode(
    file: ImageFile, max_size: int | None, min_side: int = 0, keeps_bands: bool = False
) -> tuple[np.ndarray, tuple[int, int]]:
    """Give the values and the full upright (width, height).

    A JPEG may come at a reduced size, with a side of at least `max_size` and none below `min_side`.
    With `keeps_bands`, a TIFF's second or fourth band is not mixed into the others.
    """
    with _naming_faults(file):
        stored, orientation, size = _decode_by_type(file.content, max_size, min_side, keeps_bands)
    if not stored.size:
        raise ImageError(f"{file.path}: the image has no pixels. Replace or remove it.")
    width, height = size or stored.shape[1::-1]
    full_size = (height, width) if orientation in SIDEWAYS else (width, height)
    return upright(stored, orientation), full_size


def bands_in_header(file: ImageFile) -> int | None:
    """How many bands a TIFF says that it has. It is None for other types, which have few."""
    if not file.content.startswith(_TIFF_MARKS):
        return None
    from viswords.data.tiff import count_tiff_bands

    with _naming_faults(file):
        return count_tiff_bands(file.content)


@contextlib.contextmanager
def _naming_faults(file: ImageFile) -> Iterator[None]:
    try:
        yield
    except ViswordsError as error:
        raise_if_out_of_memory(error, file.path)
        raise ImageError(f"{file.path}: {error}") from None
    except UnidentifiedImageError:
        cause = "not a JPEG, PNG, TIFF, BMP, GIF, WebP, PGM, AVIF or HEIC image"
        cause = cause if file.content else "the file is empty"
        raise ImageError(f"{file.path}: {cause}. Convert or remove it.") from None
    except Exception as error:  # decoders meet damage with errors of every class
        raise_if_out_of_memory(error, file.path)
        raise ImageError(
            f"{file.path}: the image cannot be decoded ({error}). Replace or remove it."
        ) from None


def from_pillow(image: Image.Image) -> np.ndarray:
    """A Pillow image of several frames stands for the one that it is at, and that is said."""
    try:
        with _lazy_loading:  # one unloaded image may be in the hands of several threads
            if image.format != "MPO" and getattr(image, "n_frames", 1) > 1:
                warn(f"A Pillow image has several frames, and only frame {image.tell()} is used.")
            image.load()
            orientation = orientation_of(image)
    except (OSError, ValueError, RuntimeError, SyntaxError) as error:
        raise_if_out_of_memory(error, "A Pillow image")
        raise ImageError(f"the Pillow image cannot be decoded ({error}). Replace it.") from None
    return upright(_pillow_values(image), orientation)


def _decode_by_type(
    content: bytes, max_size: int | None, min_side: int, keeps_bands: bool
) -> tuple[np.ndarray, int, tuple[int, int] | None]:
    if content.startswith(_TIFF_MARKS):
        from viswords.data.tiff import decode_tiff

        return *decode_tiff(content, keeps_bands), None
    if content[4:8] == b"ftyp" and content[8:12] in _HEIC_BRANDS and b"avif" not in content[:48]:
        return _decode_heic(content), 1, None
    if content.startswith(b"\xff\xd8\xff"):
        return decode_jpeg(content, max_size, min_side)
    if content.startswith(b"\x89PNG"):
        return *_decode_png(content), None
    return *_decode_other(content), None


def _decode_png(content: bytes) -> tuple[np.ndarray, int]:
    bare, metadata = split_png(content)
    # It is opened by class, because Image.open refuses a 200-megapixel photograph.
    image = PngImagePlugin.PngImageFile(io.BytesIO(bare))
    _check_limits(image)
    # Pillow would cut 16-bit colour to 8 bits, and needs three times the memory.
    if bare[_PNG_DEPTH_AT] == 16 or image.width * image.height > _HUGE_PNG_PIXELS:
        from imagecodecs import png_decode

        return png_decode(bare), orientation_in(metadata)
    return _pillow_values(image), orientation_in(metadata)


def _decode_other(content: bytes) -> tuple[np.ndarray, int]:
    # Opening a WebP already takes the memory for its pixels.
    with needing_memory(_DECODER_BYTES_A_PIXEL * _webp_pixel_count(content)):
        image = Image.open(io.BytesIO(content), formats=_OTHER_FORMATS)
    _check_limits(image)
    if image.format == "PPM":
        # Pillow names the largest value only where it would rescale the others.
        match image.tile:
            case [(codec, _, offset, ("L" | "RGB", int() as largest))] if largest not in (1, 255):
                return _netpbm_values(content[offset:], image, codec == "ppm_plain", largest), 1
    with needing_memory(_DECODER_BYTES_A_PIXEL * image.width * image.height):
        image.load()
    return _pillow_values(image), orientation_of(image)


def _check_limits(image: Image.Image) -> None:
    check_pixel_count(*image.size)
    refuse_pages(getattr(image, "n_frames", 1))


def _webp_pixel_count(content: bytes) -> int:
    """The count in a WebP's header, or 0 for another file or one that is past the limit."""

    def bits(at: int, skipped: int, count: int) -> int:
        return int.from_bytes(content[at : at + 4], "little") >> skipped & (1 << count) - 1

    n_pixels = {
        b"WEBPVP8 ": bits(26, 0, 14) * bits(28, 0, 14),
        b"WEBPVP8L": (bits(21, 0, 14) + 1) * (bits(21, 14, 14) + 1),
        b"WEBPVP8X": (bits(24, 0, 24) + 1) * (bits(27, 0, 24) + 1),
    }.get(content[8:16], 0)
    return n_pixels if n_pixels <= MOST_PIXELS else 0


def _netpbm_values(data: bytes, image: Image.Image, is_text: bool, largest: int) -> np.ndarray:
    """A PGM's or PPM's values as they are stored."""
    count = image.width * image.height * len(image.getbands())
    if is_text:
        values = np.array(re.sub(rb"#[^\r\n]*", b"", data).split()[:count]).astype(np.uint16)
    else:
        values = np.frombuffer(data, ">u2" if largest > 255 else "u1", count)
    return values.reshape(image.height, image.width, len(image.getbands()))


def _decode_heic(content: bytes) -> np.ndarray:
    heif = import_extra("pillow_heif", "heic", "Reading HEIC").open_heif(
        io.BytesIO(content), convert_hdr_to_8bit=False, hdr_to_16bit=False
    )
    check_pixel_count(*heif.size)
    refuse_pages(len(heif))
    with needing_memory(_DECODER_BYTES_A_PIXEL * heif.size[0] * heif.size[1]):
        return np.array(heif)


def _pillow_values(image: Image.Image) -> np.ndarray:
    if image.mode not in _PLAIN_MODES or (
        "transparency" in image.info and image.mode in ("L", "RGB")
    ):
        image = image.convert("RGBA" if image.has_transparency_data else "RGB")
    return np.asarray(image)

"""JPEG files. Pillow's decoder is called directly, so that no metadata can get one refused."""

import re
import struct
from dataclasses import dataclass

import numpy as np
from PIL import Image

from viswords.data.limits import check_pixel_count
from viswords.data.memory import needing_memory
from viswords.data.orientation import orientation_in

_SEGMENT = re.compile(rb"\xff[\xc0-\xcf\xda-\xfe]")
_FRAMES = frozenset(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
_PROGRESSIVE = (0xC2, 0xC6, 0xCA, 0xCE)
_LOSSLESS = (0xC3, 0xC7, 0xCB, 0xCF)
_RESTART = 0xD0
_SCAN = 0xDA
_APP1 = 0xE1
_END = b"\xff\xd9"
_EXIF = b"Exif\0\0"
_XMP = b"http://ns.adobe.com/xap/1.0/\0"
_MODES = {1: "L", 3: "RGB", 4: "CMYK"}


@dataclass(frozen=True)
class _Header:
    kind: int
    depth: int
    height: int
    width: int
    n_bands: int
    first_scan: int
    orientation: int


def decode_jpeg(
    content: bytes, max_size: int | None, min_side: int
) -> tuple[np.ndarray, int, tuple[int, int]]:
    """Give the values, which may be reduced, the orientation flag and the full size."""
    header = _read_header(content)
    check_pixel_count(header.width, header.height)
    reduction = _reduction(header, max_size, min_side)
    if content.rfind(_END, header.first_scan) >= 0:
        values = _decode(content, header, reduction)
    else:
        values = _decode_unended(content.rstrip(b"\xff"), header, reduction)
    return values, header.orientation, (header.width, header.height)


def _read_header(content: bytes) -> _Header:
    frame = None
    metadata: dict[str, bytes | str] = {}
    exif_parts = []
    end = 0
    while found := _SEGMENT.search(content, end):
        marker, start = found[0][1], found.end()
        end = start + int.from_bytes(content[start : start + 2], "big")
        if marker in _FRAMES:
            frame = (marker, *struct.unpack_from(">BHHB", content, start + 2))
        elif marker == _APP1 and content.startswith(_EXIF, start + 2):
            exif_parts.append(content[start + 2 + len(_EXIF) : end])
            metadata["exif"] = b"".join(exif_parts)
        elif marker == _APP1 and content.startswith(_XMP, start + 2):
            metadata["xmp"] = content[start + 2 + len(_XMP) : end]
        elif marker == _SCAN and frame is not None:
            kind, depth, height, width, n_bands = frame
            if n_bands not in _MODES or not width or not height:
                raise ValueError(f"its header gives {width} x {height} pixels in {n_bands} bands")
            orientation = orientation_in(metadata)
            return _Header(kind, depth, height, width, n_bands, found.start(), orientation)
    raise ValueError("the file ends before its pixels start")


def _reduction(header: _Header, max_size: int | None, min_side: int) -> int:
    """The largest factor that leaves the size that is asked for."""
    # A lossless JPEG ignores the factor, and would overrun the smaller buffer.
    if max_size is None or header.kind in _LOSSLESS:
        return 1
    size = header.width, header.height
    spare = min(
        side // max(1, side * max_size // max(size), side * min_side // min(size)) for side in size
    )
    return next((factor for factor in (8, 4, 2) if factor <= spare), 1)


def _decode(content: bytes, header: _Header, reduction: int) -> np.ndarray:
    if header.depth != 8:
        from imagecodecs import jpeg8_decode  # Pillow reads only 8 bits.

        return np.asarray(jpeg8_decode(content))
    mode = _MODES[header.n_bands]
    image = Image.new(mode, (-(-header.width // reduction), -(-header.height // reduction)), None)
    # A progressive JPEG keeps every coefficient in memory, however much it is reduced.
    n_coefficients = header.width * header.height * header.n_bands
    with needing_memory(2 * n_coefficients if header.kind in _PROGRESSIVE else 0):
        # Adobe's programs store CMYK inverted, and the others follow them.
        image.frombytes(content, "jpeg", "CMYK;I" if mode == "CMYK" else mode, "", reduction, 0)
    return np.asarray(image.convert("RGB") if mode == "CMYK" else image)


def _decode_unended(content: bytes, header: _Header, reduction: int) -> np.ndarray:
    """Given an end marker, the decoder makes up whatever is missing, so that must be ruled out.

    The last scan is whole if what follows it has no effect on the pixels.
    """
    if _has_every_scan(content, header):
        values = _decode(content + _END, header, reduction)
        # One ending might decode as nothing by chance, so two are tried.
        endings = _ending(0x6B, 0), _ending(0xD6, 4)
        others = (_decode(content + ending, header, reduction) for ending in endings)
        if all(np.array_equal(values, other) for other in others):
            return values
    raise ValueError("the file is truncated")


def _ending(first_byte: int, first_restart: int) -> bytes:
    """Arbitrary data between restart markers. Only a scan that was cut short reads any of it."""
    data = bytes((first_byte + 7 * at) % 0xFF for at in range(128))
    restarts = (bytes([0xFF, _RESTART + (first_restart + at) % 8]) for at in range(8))
    return data.join([b"", *restarts, _END])


def _has_every_scan(content: bytes, header: _Header) -> bool:
    """Whether the scans bring all 64 coefficients of each band to their last bit."""
    finished: set[tuple[int, int]] = set()
    for scan in content[header.first_scan :].split(bytes([0xFF, _SCAN]))[1:]:
        if len(scan) <= max(2, int.from_bytes(scan[:2], "big")):
            return False
        bands_end = 3 + 2 * scan[2]
        first, last, bits = scan[bands_end : bands_end + 3]
        if header.kind not in _PROGRESSIVE:
            first, last, bits = 0, 63, 0
        if bits & 0x0F == 0:
            bands = scan[3:bands_end:2]
            finished.update((band, at) for band in bands for at in range(first, last + 1))
    return len(finished) >= 64 * header.n_bands

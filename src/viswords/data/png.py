"""Parting a PNG's pixels from its metadata, which Pillow refuses when it is large or unsound."""

import contextlib
import struct
import zlib

_SIGNATURE_BYTES = 8
_PIXEL_CHUNKS = (b"IHDR", b"PLTE", b"tRNS", b"IDAT", b"IEND", b"acTL", b"fcTL", b"fdAT")
_TEXT_CHUNKS = (b"tEXt", b"zTXt", b"iTXt")
_ORIENTING_TEXTS = (b"exif", b"Raw profile type exif", b"XML:com.adobe.xmp")
_MOST_TEXT_BYTES = 1 << 24


def split_png(content: bytes) -> tuple[bytes, dict[str, bytes | str]]:
    """Give a PNG of only the pixels, and the metadata that may say which way up they are."""
    view = memoryview(content)
    kept = [view[:_SIGNATURE_BYTES]]
    metadata: dict[str, bytes | str] = {}
    start, kind = _SIGNATURE_BYTES, b""
    while start + 8 <= len(content) and kind != b"IEND":
        length, kind = struct.unpack_from(">I4s", content, start)
        chunk = view[start : start + length + 12]
        if kind in _PIXEL_CHUNKS:
            kept.append(chunk)
        elif kind == b"eXIf":
            metadata["exif"] = bytes(chunk[8:-4])
        elif kind in _TEXT_CHUNKS:
            keyword, _, rest = bytes(chunk[8:-4]).partition(b"\0")
            if keyword in _ORIENTING_TEXTS:
                with contextlib.suppress(zlib.error):
                    text = _text(kind, rest)
                    is_binary = keyword == b"exif"
                    metadata[keyword.decode()] = text if is_binary else text.decode("latin-1")
        start += len(chunk)
    return b"".join(kept), metadata


def _text(kind: bytes, rest: bytes) -> bytes:
    """The text in what follows a chunk's keyword."""
    if kind == b"tEXt":
        return rest
    text = rest[1:] if kind == b"zTXt" else rest[2:].split(b"\0", 2)[-1]
    if kind == b"iTXt" and rest.startswith(b"\0"):
        return text
    return zlib.decompressobj().decompress(text, _MOST_TEXT_BYTES)

"""A tile as a file: lossless, with every band, and with the size of its pixels."""

import dataclasses
import io
import re
import unicodedata
from collections.abc import Iterable

import numpy as np
import tifffile
from PIL import Image, PngImagePlugin

from viswords.rasters import Georeference, Raster
from viswords.runtime.file_kinds import FileKind

_MARK = "viswords tile"
TILE = FileKind.starting(
    "a tile that viswords cut",
    rf"\x89PNG.{{,200}}tEXtSoftware\x00{_MARK}|(II|MM).{{,20000}}{_MARK}\x00",
)
_LONGEST_NAME = 50
_WINDOWS_DEVICES = re.compile(r"con|prn|aux|nul|(com|lpt)\d", re.IGNORECASE)
_NO_UUID = "00000000-0000-0000-0000-000000000000"


def encode_tile(values: np.ndarray, image: Raster, left: int, top: int) -> tuple[str, bytes]:
    """The file's ending and its content. It is a PNG if that can hold everything."""
    stream, n_bands = io.BytesIO(), values.shape[2]
    values = values[..., 0] if n_bands == 1 else values
    has_scale = image.pixel_size is not None or image.georeference is not None
    if values.dtype == np.uint8 and n_bands in (1, 3) and not has_scale:
        texts = PngImagePlugin.PngInfo()
        texts.add_text("Software", _MARK)
        Image.fromarray(values).save(stream, "PNG", pnginfo=texts, compress_level=1)
        return ".png", stream.getvalue()

    place, metadata = image.georeference, None
    if place is not None and image.pixel_size and place.pixel_size(image.size) is None:
        place = None  # GeoTIFF's tags would lose the unit.
    if place is None and image.pixel_size is not None:
        microns = image.pixel_size * 1e6
        # A random identifier would make the same tile differ from run to run.
        metadata = {"PhysicalSizeX": microns, "PhysicalSizeY": microns, "UUID": _NO_UUID}
        metadata["axes"] = "YXS"[: values.ndim]
    tifffile.imwrite(
        stream,
        values,
        photometric="rgb" if n_bands == 3 else "minisblack",
        planarconfig="contig" if n_bands > 1 else None,
        compression="zlib",
        predictor=values.dtype.kind in "ui" and values.dtype.itemsize <= 4,
        software=_MARK,
        ome=metadata is not None,
        metadata=metadata,
        extratags=_moved(place, left, top).tags() if place else None,
        maxworkers=1,
    )
    return ".tif", stream.getvalue()


def _moved(place: Georeference, left: int, top: int) -> Georeference:
    (a, b, _, d, e, _), (x, y) = place.transform, place.coordinates(left, top)
    return dataclasses.replace(
        place,
        transform=(a, b, float(x), d, e, float(y)),
        control_points=tuple((p[0] - left, p[1] - top, *p[2:]) for p in place.control_points),
    )


def folder_names(texts: Iterable[str]) -> list[str]:
    """A name for each text that any file system takes, and that differs from the others in it."""
    names: dict[str, str] = {}
    for text in texts:
        letters = "".join(
            c if unicodedata.category(c)[0] in "LMN" or c == "-" else " " for c in text
        )
        stem = "_".join(letters.split())[:_LONGEST_NAME].lstrip("-") or "unnamed"
        name = stem = stem + "_" if _WINDOWS_DEVICES.fullmatch(stem) else stem
        number = 1
        while (key := unicodedata.normalize("NFKC", name).casefold()) in names:
            number += 1
            name = f"{stem}_{number}"
        names[key] = name
    return list(names.values())

"""A map's labels and probabilities as TIFF files that lie over the source."""

import io
import re
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO
from xml.sax.saxutils import escape

import numpy as np
import tifffile

from viswords.errors import warn
from viswords.rasters import Georeference
from viswords.runtime.file_kinds import (
    CLASS_NAMES,
    LABELS,
    LABELS_MARK,
    PROBABILITIES,
    PROBABILITIES_MARK,
)
from viswords.runtime.files import StrPath, expanded, replacing, valid_text, write_together

if TYPE_CHECKING:
    from viswords.maps.result import Map

_GDAL_METADATA, _GDAL_NO_DATA = 42112, 42113
# GDAL gives an image that has no place of its own its pixels as coordinates.
_UNPLACED = Georeference((1, 0, 0, 0, 1, 0))


def class_names_path(path: StrPath) -> Path:
    """TIFF has no place for the names of values, so GDAL and QGIS read them from this file."""
    return Path(f"{expanded(path)}.aux.xml")


def write_labels(found: Map, path: StrPath) -> None:
    names = [_xml_text(name) for name in found.classes]
    palette = np.zeros((3, np.iinfo(found.labels.dtype).max + 1), np.uint16)
    palette[:, 1 : len(names) + 1] = found.colours.T.astype(np.uint16) * 257
    # GDAL takes the escapes out of its own tag twice.
    items = (f'<Item name="CLASS_{at}">{escape(name)}</Item>' for at, name in enumerate(names, 1))
    raster = io.BytesIO()
    options = {"photometric": "palette", "colormap": palette, "software": LABELS_MARK}
    _write(raster, found, found.labels, items, "0", options)
    categories = "".join(f"      <Category>{name}</Category>\n" for name in ["no label", *names])
    sidecar = (
        '<PAMDataset>\n  <PAMRasterBand band="1">\n    <CategoryNames>\n'
        f"{categories}    </CategoryNames>\n  </PAMRasterBand>\n</PAMDataset>\n"
    )
    labels_path, names_path = expanded(path), class_names_path(path)
    contents = {labels_path: raster.getvalue(), names_path: sidecar.encode()}
    write_together(contents, {labels_path: LABELS, names_path: CLASS_NAMES})
    _warn_of_old_overviews(path)


def write_probabilities(found: Map, probabilities: np.ndarray, path: StrPath) -> None:
    names = (escape(_xml_text(name)) for name in found.classes)
    items = (
        f'<Item name="DESCRIPTION" sample="{at}" role="description">{name}</Item>'
        for at, name in enumerate(names)
    )
    bands = np.where(probabilities.any(axis=2, keepdims=True), probabilities, np.float32("nan"))
    options = {
        "photometric": "minisblack",
        "planarconfig": "contig",
        "software": PROBABILITIES_MARK,
    }
    with replacing(path, PROBABILITIES) as stream:
        _write(stream, found, bands, items, "nan", options | {"bigtiff": bands.nbytes > 1 << 31})
    _warn_of_old_overviews(path)


def _write(
    stream: BinaryIO,
    found: Map,
    values: np.ndarray,
    items: Iterable[str],
    no_data: str,
    options: dict[str, Any],
) -> None:
    tags = (found.raster.georeference or _UNPLACED).coarser(found.windows.step).tags()
    metadata = f"<GDALMetadata>{''.join(items)}</GDALMetadata>".encode()
    tags += [(_GDAL_METADATA, "s", 0, metadata, True), (_GDAL_NO_DATA, "s", 0, no_data, True)]
    tifffile.imwrite(
        stream, values, compression="zlib", tile=(256, 256), metadata=None, extratags=tags,
        maxworkers=1, **options,
    )  # fmt: skip


def _xml_text(name: object) -> str:
    """XML cannot hold control characters, even as escapes."""
    return escape(re.sub(r"[\x00-\x1f]", " ", valid_text(str(name))))


def _warn_of_old_overviews(path: StrPath) -> None:
    if Path(f"{expanded(path)}.ovr").exists():
        warn(f"{path}.ovr is from an earlier map, and QGIS shows it when zoomed out. Delete it.")

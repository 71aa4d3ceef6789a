"""Telling the files that viswords wrote from all others, by their content."""

import re
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

FIGURE_MARK = "viswords figure"
LABELS_MARK = "viswords map"
PROBABILITIES_MARK = "viswords probabilities"
REGIONS_MARK = "viswords"
_END_BYTES = 1 << 17


@dataclass(frozen=True)
class FileKind:
    """A kind of output. It may replace only a file that it `recognises`."""

    name: str
    recognises: Callable[[Path], bool]

    @classmethod
    def starting(cls, name: str, pattern: str) -> FileKind:
        """Files whose bytes match `pattern` from the first on. A large file's middle is skipped."""

        def recognises(file: Path) -> bool:
            return re.match(pattern.encode(), _both_ends(file), re.DOTALL) is not None

        return cls(name, recognises)


def _both_ends(file: Path) -> bytes:
    with file.open("rb") as stream:
        start = stream.read(_END_BYTES)
        stream.seek(max(len(start), file.stat().st_size - _END_BYTES))
        return start + stream.read()


def _holds_vectors(file: Path) -> bool:
    try:
        with zipfile.ZipFile(file) as archive:
            return archive.namelist() == ["paths.npy", "vectors.npy"]
    except zipfile.BadZipFile, NotImplementedError, ValueError:
        return False


_MARKED_FIGURES = (
    rf"\x89PNG.{{,200}}tEXtSoftware\x00{FIGURE_MARK}",
    rf"\xff\xd8.{{,200}}\xff\xfe..{FIGURE_MARK}",
    rf"<\?xml[^>]*>\s*<!DOCTYPE svg.{{,2000}}<dc:title>{FIGURE_MARK}<",
    rf"%PDF.*/Producer\s\({FIGURE_MARK}\)",
)

FIGURE = FileKind.starting("a figure that viswords drew", "|".join(_MARKED_FIGURES))
PAGE = FileKind.starting(
    "a page that viswords wrote", r"<!doctype html>.{,400}<title>[^<]* · viswords</title>"
)
VECTORS = FileKind("an archive of vectors from viswords", _holds_vectors)
LABELS = FileKind.starting("a map that viswords wrote", rf"(II|MM).{{,1000}}{LABELS_MARK}\x00")
PROBABILITIES = FileKind.starting(
    "a raster of probabilities from viswords", rf"(II|MM).{{,8000}}{PROBABILITIES_MARK}\x00"
)
# QGIS adds statistics to this file. Whoever wrote it, it describes only the raster of its name.
CLASS_NAMES = FileKind.starting("GDAL's notes on a raster", r"\s*<PAMDataset")
REGIONS = FileKind.starting(
    "a file of regions that viswords wrote",
    rf'\{{"type": "FeatureCollection", "generator": "{REGIONS_MARK}"',
)
# A spreadsheet that saved the table again may have added a byte order mark and quotes.
SPLIT_TABLE = FileKind.starting("a table from viswords split", r'(\xef\xbb\xbf)?"?path"?,')

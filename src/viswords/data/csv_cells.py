"""Writing CSV that is exact, yet safe to open in a spreadsheet."""

import csv
import io
import re
from collections.abc import Iterable
from typing import TextIO

# Quotes in front count too, so that a cell which already looks escaped survives a round trip.
_FORMULA = re.compile(r"'*(\s*[=+\-@]|[\t\r])")
_HARMLESS = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?|[+-]+")


def escape(cell: object) -> object:
    if isinstance(cell, str) and _FORMULA.match(cell) and not _HARMLESS.fullmatch(cell):
        return "'" + cell
    return cell


def unescape(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and escape(cell[1:]) == cell else cell


def write_csv(stream: TextIO, rows: Iterable[Iterable[object]]) -> None:
    csv.writer(stream, lineterminator="\n").writerows(map(escape, row) for row in rows)


def csv_text(rows: Iterable[Iterable[object]]) -> str:
    stream = io.StringIO()
    write_csv(stream, rows)
    return stream.getvalue()

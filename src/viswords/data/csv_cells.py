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
    plain = csv.writer(stream, lineterminator="\n")
    quoted = csv.writer(stream, lineterminator="\n", quoting=csv.QUOTE_ALL)
    for row in rows:
        cells = [escape(cell) for cell in row]
        # Before Python 3.13 a lone carriage return is not quoted, and would end the row.
        has_return = any(isinstance(cell, str) and "\r" in cell for cell in cells)
        (quoted if has_return else plain).writerow(cells)


def csv_text(rows: Iterable[Iterable[object]]) -> str:
    stream = io.StringIO()
    write_csv(stream, rows)
    return stream.getvalue()

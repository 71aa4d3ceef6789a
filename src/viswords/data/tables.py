"""Label tables: CSV, TSV and spreadsheets."""

import csv
import io
import itertools
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from viswords.data.csv_cells import unescape
from viswords.data.folders import has_image_suffix
from viswords.errors import InputError, some_of

# In each, the first name wins over the others. Headers are compared as `column_key` gives them.
_PATH_NAMES = (
    "path", "file", "filename", "filepath", "image", "imagepath", "imagename", "imagefile",
    "imagefilename", "img", "imgpath", "photo", "picture", "paths", "files", "filenames", "images",
)  # fmt: skip
_LABEL_NAMES = (
    "label", "class", "category", "classname", "labelname", "classlabel", "target", "labels",
    "classes", "categories",
)  # fmt: skip
_SPREADSHEETS = (".xlsx", ".xlsm", ".xls", ".ods")
_HEADER_WITHIN_ROWS = 100

Row = tuple[int, list[str]]


@dataclass(frozen=True)
class Table:
    """The rows below a header, each with its line number, and which columns matter."""

    header: list[str]
    rows: list[Row]
    path_column: int
    label_column: int


def column_key(name: str) -> str:
    return re.sub(r"[\s_\-.#*:]", "", name).casefold()


def read_table(file: Path) -> Table:
    readings = _sheets(file) if file.suffix.lower() in _SPREADSHEETS else _delimited(file)
    found = {}
    for name, rows in readings.items():
        if header := next(filter(_is_header, itertools.islice(rows, _HEADER_WITHIN_ROWS)), None):
            found[name] = header[1], rows
    if not found:
        raise InputError(
            f"{file}: no row names both a path column (path, file, filename or image) and a "
            "label column (label, class or category). Add a header row: path,label"
        )
    if len(found) > 1:
        raise InputError(f"{file}: {some_of(list(found))} each give a label table. Keep just one.")
    names, rows = found.popitem()[1]
    path, label = (_column(file, names, known) for known in (_PATH_NAMES, _LABEL_NAMES))
    return Table(names, list(_body(file, names, rows)), path, label)


def _is_header(row: Row) -> bool:
    keys = {column_key(cell) for cell in row[1]}
    return not keys.isdisjoint(_PATH_NAMES) and not keys.isdisjoint(_LABEL_NAMES)


def _column(file: Path, header: list[str], known: tuple[str, ...]) -> int:
    keys = [column_key(name) for name in header]
    wanted = known[:1] if known[0] in keys else known
    matches = [at for at, key in enumerate(keys) if key in wanted]
    if len(matches) > 1:
        raise InputError(
            f"{file}: the columns {some_of([repr(header[at]) for at in matches])} could each be "
            f"the {known[0]}. Name just one of them '{known[0]}'."
        )
    return matches[0]


def _body(file: Path, header: list[str], rows: Iterable[Row]) -> Iterator[Row]:
    width = max(at for at, name in enumerate(header) if name) + 1
    for line, cells in rows:
        if any(cells[width:]):
            raise InputError(
                f"{file}, line {line}: it has more cells than the header names. "
                "Put quotes around a cell that holds the separator, and give each label a row."
            )
        if any(cells) and cells[:width] != header[:width]:  # joined files repeat their header
            yield line, cells + [""] * (len(header) - len(cells))


def _check_for_swallowed_rows(file: Path, line: int, cells: list[str], delimiter: str) -> None:
    """A stray quote makes one cell of the rows that follow it."""
    for later in (part for cell in cells for part in cell.splitlines()[1:] if delimiter in part):
        if any(has_image_suffix(piece.strip()) for piece in later.split(delimiter)):
            raise InputError(
                f"{file}, line {line}: a quoted cell that ends here has swallowed other rows. "
                "Look above for a stray or unclosed quote."
            )


def _delimited(file: Path) -> dict[str, Iterator[Row]]:
    try:
        text = file.read_bytes().decode("utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(
            f"{file}: this is not UTF-8 text. Give a folder of class subfolders, "
            "or save the table as 'CSV UTF-8' or as .xlsx."
        ) from None

    def rows(delimiter: str) -> Iterator[Row]:
        reader = csv.reader(io.StringIO(text, ""), delimiter=delimiter, skipinitialspace=True)
        try:
            for cells in reader:
                _check_for_swallowed_rows(file, reader.line_num, cells, delimiter)
                yield reader.line_num, [unescape(cell.strip()) for cell in cells]
        except csv.Error as error:
            raise InputError(
                f"{file}, line {reader.line_num}: {error}. Check its quotes."
            ) from None

    return {"commas": rows(","), "semicolons": rows(";"), "tabs": rows("\t")}


def _sheets(file: Path) -> dict[str, Iterator[Row]]:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        book = CalamineWorkbook.from_path(file)
        sheets = {
            f"sheet '{name}'": book.get_sheet_by_name(name).to_python(skip_empty_area=False)
            for name in book.sheet_names
        }
    except CalamineError as error:
        raise InputError(f"{file}: the workbook cannot be read ({error}). Save it again.") from None
    return {
        name: enumerate(([_as_typed(cell) for cell in row] for row in rows), start=1)
        for name, rows in sheets.items()
    }


def _as_typed(cell: Any) -> str:
    if isinstance(cell, bool):
        return str(cell).upper()
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell).strip()

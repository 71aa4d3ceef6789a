"""The cells of a spreadsheet, as text and as they look on the screen."""

import zipfile
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from viswords.errors import InputError

_ODS = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"

Merge = tuple[int, int, int]
"""A merged cell's column, its first row and its last row."""


def read_sheets(file: Path, visible: bool) -> dict[str, list[list[str]]]:
    """The visible sheets or the hidden ones. A merged cell's text is in each of its rows."""
    sheets = {}
    is_ods = file.suffix.lower() == ".ods"
    try:
        book = CalamineWorkbook.from_path(file)
        for about in book.sheets_metadata:
            is_visible = about.visible == SheetVisibleEnum.Visible
            if about.typ != SheetTypeEnum.WorkSheet or is_visible != visible:
                continue
            sheet = book.get_sheet_by_name(about.name, load_merged_cells=not is_ods)
            rows = [list(map(_as_typed, row)) for row in sheet.to_python(skip_empty_area=False)]
            if is_ods:
                merges = list(_ods_merges(file, about.name))
            else:
                ranges = sheet.merged_cell_ranges
                merges = [(column, first, last) for (first, column), (last, _) in ranges]
            _fill_down(rows, merges)
            sheets[about.name] = rows
    except (CalamineError, ElementTree.ParseError) as error:
        raise InputError(f"{file}: the workbook cannot be read ({error}). Save it again.") from None
    return sheets


def _as_typed(cell: object) -> str:
    if isinstance(cell, bool):
        return str(cell).upper()
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell).strip()


def _fill_down(rows: list[list[str]], merges: list[Merge]) -> None:
    for column, first, last in merges:
        for row in rows[first + 1 : last + 1]:
            if any(row) and column < len(row):
                row[column] = rows[first][column]


def _ods_merges(file: Path, sheet_name: str) -> Iterator[Merge]:
    """Calamine gives the merged cells of Excel's formats only."""
    with zipfile.ZipFile(file) as archive:
        content = ElementTree.fromstring(archive.read("content.xml"))
    for sheet in content.iter(f"{_ODS}table"):
        if sheet.get(f"{_ODS}name") != sheet_name:
            continue
        first = 0
        for row in sheet.iter(f"{_ODS}table-row"):
            column = 0
            for cell in row:
                height = int(cell.get(f"{_ODS}number-rows-spanned", 1))
                if height > 1:
                    yield column, first, first + height - 1
                column += int(cell.get(f"{_ODS}number-columns-repeated", 1))
            first += int(row.get(f"{_ODS}number-rows-repeated", 1))

"""The header and rows of a label table: CSV, TSV or a spreadsheet."""

import csv
import io
import itertools
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from viswords.data.csv_cells import unescape
from viswords.data.folders import has_image_suffix
from viswords.errors import InputError, some_of

# Headers are compared as `column_key` gives them.
PATH_NAMES = (
    "path", "file", "filename", "filepath", "image", "imagepath", "imagename", "imagefile",
    "imagefilename", "img", "imgpath", "photo", "picture", "paths", "files", "filenames", "images",
)  # fmt: skip
ID_NAMES = ("id", "imageid", "imgid", "fileid", "photoid", "idcode")
LABEL_NAMES = (
    "label", "class", "category", "classname", "labelname", "classlabel", "target", "labels",
    "classes", "categories",
)  # fmt: skip
_TRUTHS = {
    **dict.fromkeys(("1", "true", "t", "yes", "y", "x"), True),
    **dict.fromkeys(("0", "false", "f", "no", "n", ""), False),
}
_ZERO_OR_ONE = re.compile(r"([01])([.,]0*)?(e[+-]?0+)?", re.IGNORECASE)
_SPREADSHEETS = (".xlsx", ".xlsm", ".xls", ".ods")
_HEADER_WITHIN_ROWS = 100
_LONGEST_CELL = 2**31 - 1

Row = tuple[int, list[str]]


@dataclass(frozen=True)
class Table:
    """The rows below a header, each with its line number, or in a frame its position.

    Attributes:
        file: the file, or what messages call a frame.
        index: what a frame calls the row at each position, or None for a file.
        numbers: for a frame's columns of whole numbers, the number that each text stands for.
    """

    file: Path | str
    header: list[str]
    rows: list[Row]
    index: Sequence[object] | None = None
    numbers: Mapping[int, Mapping[str, int]] = field(default_factory=dict)

    @property
    def is_frame(self) -> bool:
        return self.index is not None

    @property
    def folder(self) -> Path:
        """Where its relative paths start."""
        return Path() if self.is_frame else Path(self.file).parent

    @cached_property
    def keys(self) -> list[str]:
        return [column_key(name) for name in self.header]

    def column(self, at: int) -> list[str]:
        return [cells[at] for _, cells in self.rows]

    def place(self, row: int) -> str:
        return f"{self.file}, {self.lines(self.rows[row][0])}"

    def lines(self, *lines: int) -> str:
        if self.index is None:
            return f"line {some_of(lines)}"
        return f"row {some_of([self.index[line] for line in lines])}"

    def names_of(self, columns: Iterable[int]) -> str:
        return some_of([repr(self.header[at]) for at in columns])

    def only(self, columns: Sequence[int], role: str) -> int:
        if len(columns) > 1:
            raise InputError(
                f"{self.file}: the columns {self.names_of(columns)} could each be the {role}. "
                f"Name just one of them '{role}'."
            )
        return columns[0]


def column_key(name: str) -> str:
    return re.sub(r"[\s_\-.#*:?]", "", name).casefold()


def truth_of(cell: str) -> bool | None:
    """What a cell of a true-or-false column says, or None for any other cell."""
    number = _ZERO_OR_ONE.fullmatch(cell)
    return _TRUTHS.get(number[1] if number else cell.lower())


def has_table_suffix(name: str) -> bool:
    return Path(name).suffix.lower() in (".csv", ".tsv", *_SPREADSHEETS)


def read_table(file: Path, needs_labels: bool = True) -> Table:
    """If it needs no labels, a table may also be one column, with or without a header."""

    def best(readings: Callable[[], dict[str, Iterator[Row]]]) -> Table | None:
        table = _best_table(file, readings())
        return table if table or needs_labels else _one_column(file, readings())

    if file.suffix.lower() in _SPREADSHEETS:
        table = best(lambda: sheet_readings(file, True)) or best(
            lambda: sheet_readings(file, False)
        )
    else:
        # Labelling tools put whole masks in a cell. The limit is the process's, so it is put back.
        limit = csv.field_size_limit(_LONGEST_CELL)
        try:
            table = best(lambda: delimited_readings(file))
        finally:
            csv.field_size_limit(limit)
    if table is None and not needs_labels:
        raise InputError(f"{file}: no row names a column of paths. Add a header row with 'path'.")
    if table is None:
        raise InputError(
            f"{file}: no row names a column of paths and one of labels, with commas, semicolons "
            "or tabs between them. Add a header row: path,label"
        )
    if not table.rows:
        raise InputError(f"{file}: there are no rows below the header. List the images.")
    return table


def _best_table(file: Path, readings: dict[str, Iterator[Row]]) -> Table | None:
    """Of the sheets or the separators, take the one that gives the surest header."""
    tops = {
        name: [row for row in itertools.islice(rows, _HEADER_WITHIN_ROWS + 1) if any(row[1])]
        for name, rows in readings.items()
    }
    for find_header in (_with_both_names, _above_the_images, _with_one_name):
        headers = {name: find_header([cells for _, cells in top]) for name, top in tops.items()}
        found = {name: at for name, at in headers.items() if at is not None}
        if len(found) > 1:
            raise InputError(
                f"{file}: {some_of(list(found))} each give a label table. Keep just one."
            )
        if found:
            name, at = found.popitem()
            header, rows = tops[name][at][1], itertools.chain(tops[name][at + 1 :], readings[name])
            return Table(file, header, list(_body(file, header, rows)))
    return None


def _one_column(file: Path, readings: dict[str, Iterator[Row]]) -> Table | None:
    """The sheet or separator that gives a list of images, with one cell in each row."""
    tables = {}
    for name, reading in readings.items():
        rows = [(line, [cell for cell in cells if cell]) for line, cells in reading if any(cells)]
        # Titles may lie above the list, which starts at its header or else at its first image.
        images = (at for at, row in enumerate(rows) if any(map(has_image_suffix, row[1])))
        first = next(images, len(rows))
        top = enumerate(rows[: min(first, _HEADER_WITHIN_ROWS)])
        first = max(
            (at for at, row in top if _has_name(row[1], PATH_NAMES + ID_NAMES)), default=first
        )
        if first < len(rows) and all(len(cells) == 1 for _, cells in rows[first:]):
            header = ["path"] if has_image_suffix(rows[first][1][0]) else rows[first][1]
            tables[name] = Table(file, header, [row for row in rows[first:] if row[1] != header])
    if len(tables) > 1 and file.suffix.lower() in _SPREADSHEETS:
        raise InputError(f"{file}: {some_of(list(tables))} each list images. Keep just one.")
    return next(iter(tables.values()), None)


def _has_name(cells: list[str], names: tuple[str, ...]) -> bool:
    return any(column_key(cell) in names for cell in cells)


def _could_be_header(cells: list[str]) -> bool:
    return sum(map(bool, cells)) > 1 and not any(map(has_image_suffix, cells))


def _with_both_names(rows: list[list[str]]) -> int | None:
    for at, cells in enumerate(rows):
        if _has_name(cells, PATH_NAMES) and _has_name(cells, LABEL_NAMES):
            return at
    return None


def _above_the_images(rows: list[list[str]]) -> int | None:
    for at, cells in enumerate(rows):
        if any(map(has_image_suffix, cells)):
            # A row with one of the usual names is the header even if some rows lie between.
            named = [row for row in range(at) if _with_one_name([rows[row]]) is not None]
            header = named[-1] if named else at - 1
            return header if header >= 0 and _could_be_header(rows[header]) else None
    return None


def _with_one_name(rows: list[list[str]]) -> int | None:
    for at, cells in enumerate(rows):
        if _could_be_header(cells) and _has_name(cells, PATH_NAMES + ID_NAMES + LABEL_NAMES):
            return at
    return None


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


def delimited_readings(file: Path) -> dict[str, Iterator[Row]]:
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


def sheet_readings(file: Path, visible: bool) -> dict[str, Iterator[Row]]:
    from viswords.data.workbooks import read_sheets

    sheets = read_sheets(file, visible)
    return {f"sheet '{name}'": enumerate(rows, start=1) for name, rows in sheets.items()}

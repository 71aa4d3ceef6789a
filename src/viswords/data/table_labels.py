"""A table's labels: one column of them, or one 0/1 column for each class."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from viswords.data.image_finder import composed
from viswords.data.label_cells import listed_labels, read_cells
from viswords.data.tables import LABEL_NAMES, Table, truth_of
from viswords.errors import InputError, some_of, warn

DIFFICULT_COLUMN = "difficult_labels"
_RARER_LABEL_NAMES = ("choice", "choices", "tag", "tags", "diagnosis", "dx", "species", "breed")


@dataclass(frozen=True)
class RowLabels:
    """The labels of a table's rows, by line number.

    Attributes:
        columns: the columns that they come from.
        unsure: the labels that count neither way, if the table has a column for them.
        allows_none: whether the table shows in its form that an image may have no label.
    """

    columns: list[int]
    of_line: dict[int, list[str]]
    unsure: dict[int, list[str]] | None = None
    allows_none: bool = False


def named_label_column(table: Table) -> int | None:
    named = [at for at, key in enumerate(table.keys) if key in LABEL_NAMES]
    named = [at for at in named if table.keys[at] == "label"] or named
    return table.only(named, "label") if named else None


def read_labels(table: Table, taken: Collection[int]) -> RowLabels:
    """`taken` are the columns that have another meaning."""
    column = named_label_column(table)
    if column is not None:
        return _from_cells(table, column)
    free = [at for at, name in enumerate(table.header) if name and at not in taken]
    classes = [at for at in free if _holds_marks(table, at)]
    rarer = [at for at in free if table.keys[at] in _RARER_LABEL_NAMES and at not in classes]
    if len(classes) > 1 and not rarer:
        return _from_marks(table, classes)
    candidates = rarer or free
    if len(candidates) != 1:
        raise InputError(
            f"{table.file}: it is not clear which column holds the labels. The columns are "
            f"{some_of([name for name in table.header if name], 12)}. "
            "Name one of them 'label', or give each class a column of 0 and 1."
        )
    warn(f"{table.file}: the labels are taken from the column {table.names_of(candidates)}.")
    return _from_cells(table, candidates[0])


def _from_cells(table: Table, column: int) -> RowLabels:
    cells, lines = table.column(column), [line for line, _ in table.rows]
    spellings: dict[str, str] = {}
    cells = [spellings.setdefault(composed(cell), cell) for cell in cells]
    labels, doubtful = read_cells(cells)
    if _are_vectors([names for cell, names in labels.items() if cell]):
        raise InputError(
            f"{table.file}: the cells of {table.names_of([column])} look like rows of 0 and 1, "
            "which name no class. Give each class a column of its own."
        )
    if doubtful:
        warn(
            f"{table.file}: each of these is one class: {some_of(list(map(repr, doubtful)))}. "
            "To give an image several labels, repeat its row."
        )
    of_line = {line: labels[cell] for line, cell in zip(lines, cells, strict=True)}
    if "difficultlabels" not in table.keys:
        return RowLabels([column], of_line, allows_none="[]" in labels)
    difficult = table.keys.index("difficultlabels")
    unsure = {
        line: listed_labels(cell) or ([cell] if cell not in ("", "[]") else [])
        for line, cell in zip(lines, table.column(difficult), strict=True)
    }
    return RowLabels([column, difficult], of_line, unsure, allows_none=True)


def _are_vectors(lists: Sequence[list[str]]) -> bool:
    lengths = set(map(len, lists))
    return len(lengths) == 1 and min(lengths) > 1 and all({*row} <= {"0", "1"} for row in lists)


def _holds_marks(table: Table, column: int) -> bool:
    """Whether a column holds yes-or-no marks for a class.

    A few other cells are allowed. Otherwise one typo would make the class vanish.
    """
    cells = [cell for cell in table.column(column) if cell]
    marks = sum(truth_of(cell) is not None or cell in ("-1", "-1.0") for cell in cells)
    return 4 * marks >= 3 * len(cells) > 0


def _from_marks(table: Table, classes: Sequence[int]) -> RowLabels:
    of_line: dict[int, list[str]] = {}
    for line, cells in table.rows:
        for at in classes:
            if truth_of(cells[at]) is None:
                raise InputError(
                    f"{table.file}, {table.lines(line)}: the class '{table.header[at]}' is marked "
                    f"'{cells[at]}'. Write 1 or 0, or remove the column if it is not a class."
                )
        of_line[line] = [table.header[at] for at in classes if truth_of(cells[at])]
    # A row that is left blank, as test rows often are, says nothing about the others.
    marked = [line for line, cells in table.rows if any(cells[at] for at in classes)]
    allows_none = any(not of_line[line] for line in marked)
    return RowLabels(list(classes), of_line, allows_none=allows_none)


def note_lookalikes(table: Table, classes: Sequence[object]) -> None:
    spellings = defaultdict(list)
    for label in map(str, classes):
        spellings[label.casefold()].append(label)
    alike = [" and ".join(names) for names in spellings.values() if len(names) > 1]
    if alike:
        warn(f"{table.file}: labels that differ only in letter case stay apart: {some_of(alike)}.")

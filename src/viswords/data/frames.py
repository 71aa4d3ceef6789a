"""A pandas or Polars frame as the table that its CSV file would be.

Neither library is imported: whoever holds a frame has done that.
"""

import dataclasses
import os
import re
import sys
from collections.abc import Collection, Mapping
from typing import Any, TypeGuard, TypeIs

import numpy as np
from PIL import Image

from viswords.data.folders import has_image_suffix
from viswords.data.inputs import Frame
from viswords.data.label_cells import as_list_cell
from viswords.data.tables import LABEL_NAMES, PATH_NAMES, Table, column_key
from viswords.errors import InputError, some_of

_NAME = "the frame"
# This is what pandas calls a column that had no header in its file.
_UNNAMED = re.compile(r"Unnamed: \d+")

Column = tuple[str, list[Any]]


def is_frame(data: object) -> TypeIs[Frame]:
    return _is_a(data, "pandas", "DataFrame") or _is_a(data, "polars", "DataFrame", "LazyFrame")


def _is_a(data: object, library: str, *classes: str) -> bool:
    return any(isinstance(data, getattr(sys.modules.get(library), name, ())) for name in classes)


def frame_table(frame: Any) -> Table:
    """Every row, in the frame's order. Messages call a row by its index."""
    if _is_a(frame, "polars", "LazyFrame"):
        frame = frame.collect()
    if not len(frame):
        raise InputError(f"{_NAME}: it has no rows. Check the filter that made it.")
    if _is_a(frame, "pandas", "DataFrame"):
        columns, index = _pandas_columns(frame), frame.index.tolist()
    else:
        columns = [(column.name, column.to_list()) for column in frame.get_columns()]
        index = range(len(frame))
    columns = _without_arrays(columns)
    header = ["" if _UNNAMED.fullmatch(name) else name.strip() for name, _ in columns]
    cells = zip(*(map(_cell, values) for _, values in columns), strict=True)
    numbers = {at: found for at, (_, values) in enumerate(columns) if (found := _numbers(values))}
    return Table(_NAME, header, list(enumerate(map(list, cells))), index, numbers)


def with_label_column(table: Table, name: str) -> Table:
    """The table with this column as its labels, whatever the others are called."""
    if name not in table.header:
        raise InputError(
            f"{table.file}: there is no column '{name}' of labels. "
            f"The columns are {some_of([each for each in table.header if each], 12)}."
        )
    header = ["" if column_key(each) in LABEL_NAMES else each for each in table.header]
    header[table.header.index(name)] = "label"
    return dataclasses.replace(table, header=header)


def _pandas_columns(frame: Any) -> list[Column]:
    """A named index counts as a column, since it may hold the paths or the patients."""
    levels = [
        (name, frame.index.get_level_values(at))
        for at, name in enumerate(frame.index.names)
        if name is not None and name not in frame.columns
    ]
    return [
        (
            str(name),
            [None if gap else value for value, gap in zip(each.tolist(), each.isna(), strict=True)],
        )
        for name, each in [*levels, *frame.items()]
    ]


def _without_arrays(columns: list[Column]) -> list[Column]:
    """Pixels and embeddings have no place in a table, and would be slow to spell out."""
    kept, arrays = [], []
    for name, values in columns:
        first = next((value for value in values if value is not None), None)
        if _is_array(first):
            arrays.append(name)
        else:
            kept.append((name, values))
    has_paths = any(
        column_key(name) in PATH_NAMES or has_image_suffix(_cell(values[0]))
        for name, values in kept
    )
    pictures = [name for name in arrays if column_key(name) in PATH_NAMES]
    if arrays and (not kept or (pictures and not has_paths)):
        name = (pictures or arrays)[0]
        raise InputError(
            f"{_NAME}: the column {name!r} holds arrays or images, not paths. "
            f"Give that column alone, as frame[{name!r}], with any labels beside it."
        )
    return kept


def _is_array(value: object) -> bool:
    if isinstance(value, Image.Image):
        return True
    return _is_list(value) and any(_is_list(item) or _is_fraction(item) for item in value)


def _is_list(value: object) -> TypeGuard[Collection[object]]:
    return isinstance(value, Collection) and not isinstance(value, str | bytes | Mapping)


def _is_fraction(value: object) -> bool:
    return isinstance(value, float | np.floating) and not float(value).is_integer()


def _cell(value: object) -> str:
    if isinstance(value, str):
        return value.strip()
    if value is None:
        return ""
    if isinstance(value, float | np.floating):
        # One missing value turns a column of whole numbers into floats.
        return "" if np.isnan(value) else str(value if _is_fraction(value) else int(value))
    if isinstance(value, os.PathLike | bytes):
        return os.fsdecode(value)
    return as_list_cell(map(_cell, value)) if _is_list(value) else str(value)


def _numbers(values: list[Any]) -> dict[str, int]:
    """What each cell or list entry stands for, if all are whole numbers or truth values."""
    numbers = {}
    for value in values:
        for item in value if _is_list(value) else [value]:
            if not (text := _cell(item)):
                continue
            if not isinstance(item, int | float | np.number | np.bool_) or _is_fraction(item):
                return {}
            numbers[text] = bool(item) if isinstance(item, bool | np.bool_) else int(item)
    return numbers

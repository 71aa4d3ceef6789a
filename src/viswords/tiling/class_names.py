"""The table that names the classes of a mask's values or colours."""

import json
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral
from pathlib import Path
from typing import Any

from viswords.data.folders import existing
from viswords.data.tables import (
    Row,
    column_key,
    delimited_readings,
    has_table_suffix,
    sheet_readings,
)
from viswords.errors import InputError
from viswords.runtime.files import StrPath, expanded
from viswords.tiling.annotation import tidy_name

type Code = int | tuple[int, int, int]
"""A mask's value, or its colour."""
type ClassesLike = StrPath | Mapping[Any, str]

_NAME_COLUMNS = ("name", "classname", "labelname", "title", "class", "label", "category")
_VALUE_COLUMNS = (
    "value", "pixelvalue", "maskvalue", "index", "classindex", "id", "classid", "labelid", "code",
    "number", "label", "class",
)  # fmt: skip
_COLOUR_COLUMNS = ("colour", "color", "hex", "rgb", "hexcolour", "hexcolor", "hexcode")
_BAND_COLUMNS = (("r", "g", "b"), ("red", "green", "blue"))
_HEX = re.compile(r"(?:#|0x)?([0-9a-f]{6})(?:ff)?", re.IGNORECASE)
_TRIPLE = re.compile(r"(?:rgb)?[(\[]?\s*(\d{1,3})[\s,;]+(\d{1,3})[\s,;]+(\d{1,3})\s*[)\]]?")
_WHOLE = re.compile(r"([+-]?\d{1,5})(?:[.,]0{1,2})?|(\d{7,10})")
_FORM = "Write a whole number, or a colour such as #3C1098."

type Entry = tuple[str, object, str]
"""Where it stands, a value or a colour, and its class's name."""


@dataclass(frozen=True)
class ClassTable:
    source: str
    names: dict[Code, str]


def code_text(code: Code) -> str:
    return "#{:02X}{:02X}{:02X}".format(*code) if isinstance(code, tuple) else str(code)


def parse_code(given: object) -> Code | None:
    if isinstance(given, Integral):
        return int(given)
    text = " ".join(map(str, given)) if isinstance(given, tuple | list) else str(given).strip()
    if whole := _WHOLE.fullmatch(text):
        return int(whole[1] or whole[2])
    if digits := _HEX.fullmatch(text):
        red, green, blue = bytes.fromhex(digits[1])
    elif triple := _TRIPLE.fullmatch(text.lower()):
        red, green, blue = map(int, triple.groups())
    else:
        return None
    return (red, green, blue) if max(red, green, blue) < 256 else None


def read_class_table(classes: ClassesLike) -> ClassTable:
    """Read a mapping, a file, or text such as ``1=water,2=land``."""
    if isinstance(classes, Mapping):
        return _checked("classes", _pairs("classes", classes.items()))
    text = os.fspath(classes)
    if "=" in text and not os.path.lexists(expanded(text)):
        pairs = (pair.partition("=")[::2] for pair in text.split(","))
        return _checked("--classes", _pairs("--classes", pairs))
    file = existing(text)
    if file.is_dir():
        raise InputError(f"{file}: this is a folder. Give --classes a table of class names.")
    return _checked(text, _json_entries(file) if file.suffix == ".json" else _table_entries(file))


def _checked(source: str, entries: Iterable[Entry]) -> ClassTable:
    names: dict[Code, str] = {}
    for place, given, spelling in entries:
        code, name = parse_code(given), tidy_name(spelling)
        if code is None:
            raise InputError(f"{place}: {given!r} is neither a value nor a colour. {_FORM}")
        if not name:
            raise InputError(f"{place}: {given} has no name. Name it, or write 'unlabelled'.")
        if names.setdefault(code, name) != name:
            raise InputError(f"{place}: {given} is both {names[code]!r} and {name!r}. Keep one.")
    if not names:
        raise InputError(f"{source}: it names no class. List each value or colour with its name.")
    return ClassTable(source, names)


def _pairs(place: str, pairs: Iterable[Sequence[object]]) -> list[Entry]:
    """The names may come first, if that is the only way to read them."""
    return [
        (place, second, str(first))
        if parse_code(first) is None and parse_code(second) is not None
        else (place, first, str(second))
        for first, second in pairs
    ]


def _json_entries(file: Path) -> list[Entry]:
    """An object of names, or a list of objects whose keys are a table's columns."""
    content = read_json(file)
    listed = content.get("classes", content) if isinstance(content, dict) else content
    if isinstance(listed, dict) and not any(isinstance(each, dict) for each in listed.values()):
        return _pairs(str(file), listed.items())
    if isinstance(listed, list) and listed and all(isinstance(each, dict) for each in listed):
        header = list(listed[0])
        rows = [[str(each.get(key, "")) for key in header] for each in listed]
        if (entries := _below_header(file, list(enumerate([header, *rows])), "entry")) is not None:
            return entries
    raise InputError(f'{file}: it names no class. Write it as {{"1": "water", "2": "land"}}.')


def read_json(file: Path) -> Any:
    try:
        return json.loads(file.read_bytes())
    except OSError as error:
        raise InputError(f"{file}: {error.strerror}. Check the path.") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{file}: this is not JSON ({error}). Export it again.") from None


def _table_entries(file: Path) -> list[Entry]:
    is_workbook = has_table_suffix(file.name) and file.suffix.lower() not in (".csv", ".tsv")
    readings = sheet_readings(file, visible=True) if is_workbook else delimited_readings(file)
    tables = [[row for row in rows if any(row[1])] for rows in readings.values()]
    for read in (_below_header, _two_columns):
        found = [entries for rows in tables if (entries := read(file, rows)) is not None]
        if len(found) > 1:
            raise InputError(f"{file}: it holds several tables of classes. Keep just one.")
        if found:
            return found[0]
    raise InputError(
        f"{file}: no row names the columns. Add a header row: value,name or colour,name"
    )


def _below_header(file: Path, rows: list[Row], unit: str = "line") -> list[Entry] | None:
    for at, (_, header) in enumerate(rows):
        columns = _columns([column_key(cell) for cell in header])
        if columns is None:
            continue
        name, codes = columns
        width = max(column for column, cell in enumerate(header) if cell) + 1
        entries: list[Entry] = []
        for line, cells in rows[at + 1 :]:
            place = f"{file}, {unit} {line}"
            if any(cells[width:]):
                raise InputError(
                    f"{place}: it has more cells than the header names. "
                    "Put quotes around a cell that holds the separator."
                )
            if cells != header:
                cells = cells + [""] * width
                texts = [" ".join(cells[column] for column in each).strip() for each in codes]
                entries += [(place, text, cells[name]) for text in [*filter(None, texts)] or [""]]
        return entries
    return None


def _columns(keys: list[str]) -> tuple[int, list[list[int]]] | None:
    """The column of names, and the columns that hold a value or a colour."""
    name = next((key for key in _NAME_COLUMNS if key in keys), None)
    codes = []
    for choices in (
        [(key,) for key in _VALUE_COLUMNS if key != name],
        [*((key,) for key in _COLOUR_COLUMNS), *_BAND_COLUMNS],
    ):
        present = [choice for choice in choices if set(choice) <= set(keys)]
        codes += [[keys.index(key) for key in choice] for choice in present[:1]]
    return (keys.index(name), codes) if name and codes else None


def _two_columns(file: Path, rows: list[Row]) -> list[Entry] | None:
    """Without a header that is known, one column must hold nothing but values or colours."""
    filled = [(line, [cell for cell in cells if cell]) for line, cells in rows]
    has_code = [any(parse_code(cell) is not None for cell in cells) for _, cells in filled]
    body = filled[has_code.index(True) :] if any(has_code) else []
    if not body or any(len(cells) != 2 for _, cells in body):
        return None
    for column in (0, 1):
        if all(parse_code(cells[column]) is not None for _, cells in body):
            return [(f"{file}, line {line}", row[column], row[1 - column]) for line, row in body]
    return None

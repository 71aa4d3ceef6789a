"""Results on standard output."""

import itertools
import json
import sys
import unicodedata
from collections.abc import Iterable, Sequence

from rich.cells import cell_len

from viswords.data.csv_cells import write_csv
from viswords.runtime.files import valid_text


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2, allow_nan=False))


def print_rows(columns: Sequence[str], rows: Iterable[Sequence[object]], as_json: bool) -> None:
    """CSV or a JSON list, each row as soon as it is known."""
    if as_json:
        print_json_list(dict(zip(columns, row, strict=True)) for row in rows)
    else:
        write_csv(sys.stdout, itertools.chain([columns], rows))


def print_json_list(items: Iterable[object]) -> None:
    separator = "["
    for item in items:
        sys.stdout.write(f"{separator}\n  {json.dumps(item, allow_nan=False)}")
        sys.stdout.flush()
        separator = ","
    print("[]" if separator == "[" else "\n]")


def print_table(rows: Sequence[Sequence[object]], n_left: int = 1) -> None:
    """The first `n_left` columns align left, and the others right. No cell is ever cut."""
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        gaps = [" " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)]
        padded = (
            cell + gaps[at] if at < n_left else gaps[at] + cell for at, cell in enumerate(row)
        )
        print("  ".join(padded).rstrip())


def printable(value: object) -> str:
    """Control characters and stray bytes in a label are shown, not sent to the terminal."""
    text = valid_text(str(value))
    return "".join(repr(c)[1:-1] if unicodedata.category(c) == "Cc" else c for c in text)

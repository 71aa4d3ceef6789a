"""The columns that divide a table's rows into training and held-out parts."""

import dataclasses
import difflib
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from viswords.data.part_names import PART_OF_WORD, names_for, part_named
from viswords.data.tables import Table, truth_of
from viswords.errors import InputError, counted, some_of, warn

_SURE_NAME = re.compile(r"(data|dataset|traintest|trainval|trainvaltest)?(split|partition)(name)?")
_LIKELY_NAME = re.compile(r".*(split|set|part|partition|fold|usage|use|phase|stage|mode)\d*")
_FLAG_NAME = re.compile(r"(is|in(?!valid$)|for|used?for)?(.+?)(?:flag|row|sample)?")
_BLANK = "blank"


@dataclass(frozen=True)
class Division:
    """One way to divide the rows: the columns that state it, and each row's part."""

    columns: list[int]
    parts: list[str]


def find_divisions(table: Table, taken: Collection[int], has_label_column: bool) -> list[Division]:
    free = [at for at in range(len(table.header)) if at not in taken]
    flags = {at: part for at in free if (part := _flagged_part(table, at))}
    # Among 0/1 columns of classes, "train" is the vehicle unless "test" or the like is there too.
    bare_words = [at for at in flags if table.keys[at] in PART_OF_WORD]
    if not has_label_column and [table.keys[at] for at in bare_words] == ["train"]:
        del flags[bare_words[0]]
    divisions = [
        _from_words(table, at) for at in free if at not in flags and _names_parts(table, at)
    ]
    return [*divisions, _from_flags(table, flags)] if flags else divisions


def choose_part(table: Table, divisions: Sequence[Division], split: str | None) -> Table:
    """Using all the rows of a table that marks its test images would train on those."""
    dividing = [division for division in divisions if len(set(division.parts)) > 1]
    if not split and not dividing:
        return table
    for division in [*dividing, *divisions] if split else ():
        chosen = _parts_asked_for(split or "", set(division.parts))
        if chosen:
            return _rows_of(table, division, chosen, dividing)
    if split and split.lower() == "all":
        return table
    if not divisions:
        raise InputError(
            f"{table.file}: no column marks rows as '{split}'. "
            "Name the column that divides them 'split'. If none does, leave out --split."
        )
    division = (dividing or divisions)[0]
    parts = some_of(sorted(set(division.parts)), 8)
    remedy = (
        f"Keep one part's rows, or choose it with load_dataset(frame, split=...): {parts}. "
        'split="all" takes every row.'
        if table.is_frame
        else f"Choose a part with --split: {parts}. --split all takes every row."
    )
    raise InputError(
        f"{table.file}: its column {table.names_of(division.columns)} splits the images. {remedy}"
    )


def _names_parts(table: Table, column: int) -> bool:
    counts = Counter(cell.lower() for cell in table.column(column) if cell)
    if not counts:
        return False
    if _SURE_NAME.fullmatch(table.keys[column]) or counts.keys() <= PART_OF_WORD.keys():
        return True
    parts = {cell: part for cell in counts if (part := part_named(cell))}
    if _LIKELY_NAME.fullmatch(table.keys[column]):
        return bool(parts)
    # In a column of any name, a stray "test" may be a note, and "valid" a verdict.
    words = {PART_OF_WORD[cell] for cell in counts if cell in PART_OF_WORD}
    are_most = 2 * sum(counts[cell] for cell in parts) >= counts.total()
    return are_most and ("train" in words or len(set(parts.values())) > 1)


def _from_words(table: Table, column: int) -> Division:
    cells = [unicodedata.normalize("NFKC", cell).lower() for cell in table.column(column)]
    marks = [cell for cell in cells if cell]
    if cells[0] and 1 < len(marks) == len(set(marks)) <= len(cells) / 2:
        raise InputError(
            f"{table.place(cells.index(''))}: the column {table.names_of([column])} names each "
            "part only once, as merged cells do when saved as text. Fill in every row."
        )
    marks_only_held_out = all(part_named(mark) not in ("train", None) for mark in set(marks))
    rest = "train" if marks_only_held_out else _BLANK
    return Division([column], [cell or rest for cell in cells])


def _part_in_header(key: str) -> str | None:
    name = _FLAG_NAME.fullmatch(key)
    return part_named(name[2]) if name else None


def _flagged_part(table: Table, column: int) -> str | None:
    """The part that a true-or-false column such as `is_valid` marks."""
    part = _part_in_header(table.keys[column])
    if part is None:
        return None
    truths = list(map(truth_of, table.column(column)))
    if None not in truths:
        return part if any(table.column(column)) else None
    # A column named "test" may also hold the names of medical tests.
    has_marks = True in truths and truths.count(None) < len(truths) / 2
    if has_marks or table.keys[column].startswith("is"):
        row = truths.index(None)
        raise InputError(
            f"{table.place(row)}: the column {table.names_of([column])} seems to split the images, "
            f"but holds '{table.column(column)[row]}'. Write TRUE or FALSE, or rename the column."
        )
    return None


def _from_flags(table: Table, flags: dict[int, str]) -> Division:
    stated = set(flags.values())
    rest = "train" if "train" not in stated else "test" if len(stated) == 1 else _BLANK
    parts = []
    for _, cells in table.rows:
        marked = [part for at, part in flags.items() if truth_of(cells[at])]
        held_out = [part for part in marked if part != "train"]
        parts.append((held_out or marked or [rest])[0])
    return Division(list(flags), parts)


def _parts_asked_for(split: str, parts: set[str]) -> set[str]:
    """One part, or several with commas between them. Nothing if any of them is missing."""
    whole = names_for(split, parts)
    if whole:
        return whole
    each = [names_for(name.strip(), parts) for name in split.split(",")]
    return {part for names in each for part in names} if all(each) else set()


def _rows_of(
    table: Table, division: Division, chosen: set[str], others: Sequence[Division]
) -> Table:
    rows = [row for row, part in enumerate(division.parts) if part in chosen]
    if all(part_named(part) == "train" for part in chosen):
        for other in others:
            held_out = {
                part for part in set(other.parts) if part_named(part) not in ("train", None)
            }
            clashes = [row for row in rows if other.parts[row] in held_out]
            if clashes:
                raise InputError(
                    f"{table.place(clashes[0])}: the column {table.names_of(division.columns)} has "
                    f"this row for training, but {table.names_of(other.columns)} holds it out. "
                    "Keep just one of those columns."
                )
    blank = [table.rows[row][0] for row, part in enumerate(division.parts) if part == _BLANK]
    if blank and _BLANK not in chosen:
        warn(
            f"{table.file}: left out {counted(len(blank), 'row')} with a blank split in "
            f"{table.names_of(division.columns)} ({table.lines(*blank)}). "
            f"Fill them in, or take them too with --split {','.join(sorted(chosen))},{_BLANK}."
        )
    unknown = sorted(part for part in set(division.parts) - chosen if not part_named(part))
    words = [part for part in chosen if part_named(part)]
    typos = [part for part in unknown if difflib.get_close_matches(part, words, cutoff=0.75)]
    if typos:
        warn(
            f"{table.file}: left out the rows marked {some_of(list(map(repr, typos)))} in "
            f"{table.names_of(division.columns)}. If that is a typing error, correct it."
        )
    return dataclasses.replace(table, rows=[table.rows[row] for row in rows])

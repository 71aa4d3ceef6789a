"""The columns of a table that say which images belong together."""

import re
from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np

from viswords.data.image_finder import composed
from viswords.data.linking import linked_numbers
from viswords.data.tables import Table, column_key
from viswords.errors import InputError, counted, some_of, warn

SURE_KINDS = ("group", "patient", "subject", "specimen", "slide")
# These are less sure: "lesion" may hold a type of lesion, and "video" may start from 1 again for
# each patient.
_LIKELY_KINDS = ("lesion", "case", "video", "clip", "participant", "donor", "wsi")
GROUP_COLUMNS = SURE_KINDS + _LIKELY_KINDS

_ID_WORDS = "id|uid|uuid|identifier|no|nr|num|number|name|code"
_ID_HEADER = re.compile(r"(?i:(^|[\W_])(id|uid|uuid|identifier|no|nr|number|code))$|[a-z]U?I[Dd]$")
_CODE = re.compile(r"[A-Za-z]+[ _-]?\d[\w.-]*|(?=.*\d)[0-9a-f-]{8,}")
_NAME_OR_NUMBER = re.compile(r"[\w-]+( [\w-]+)?")
_DESCRIPTIVE = re.compile(
    r"age.*|.*(width|height|size|count|score|date|time|year|fold|notes?|comments?|createdat|"
    r"updatedat)|[xy](min|max|\d)?|[wh]|frame.*|index|annotator"
)
_UNKNOWN = frozenset({"-", "?", "na", "n/a", "nan", "none", "null", "unknown", "missing"})


def kind_of(key: str) -> str:
    return re.sub(f"({_ID_WORDS})$", "", key)


def read_groups(
    table: Table,
    paths: Sequence[str],
    labels: Sequence[frozenset[str]],
    group_by: str | None,
    taken: Collection[int],
) -> dict[str, list[str]]:
    """Each distinct image's groups. `paths` has an entry for each row, `labels` for each image."""
    if group_by is None:
        groups = _default_groups(table, paths, labels, taken)
    elif (key := column_key(group_by)) in table.keys:
        kind = kind_of(key) if kind_of(key) in GROUP_COLUMNS else key
        groups = {kind: _one_for_each_image(table, paths, table.keys.index(key), kind)}
    elif group_by == "folder":
        groups = {"folder": [Path(path).parent.name for path in dict.fromkeys(paths)]}
    elif group_by == "none":
        groups = {}
    else:
        raise InputError(
            f"{table.file}: there is no column '{group_by}' to group by. "
            f"The columns are {some_of([name for name in table.header if name], 12)}."
        )
    for kind, names in groups.items():
        blank = names.count("")
        if blank:
            warn(f"{table.file}: {counted(blank, 'image')} with no {kind} count as groups of one.")
    return groups


def _default_groups(
    table: Table, paths: Sequence[str], labels: Sequence[frozenset[str]], taken: Collection[int]
) -> dict[str, list[str]]:
    kinds = {at: kind_of(key) for at, key in enumerate(table.keys) if key and at not in taken}
    known = [at for at, kind in kinds.items() if kind in GROUP_COLUMNS]
    groups: dict[str, list[str]] = {}
    unused = []
    for at in sorted(kinds, key=lambda at: (kinds[at] not in SURE_KINDS, at not in known)):
        kind = kinds[at]
        if kind in SURE_KINDS:
            names = _one_for_each_image(table, paths, at, kind)
            if all({name} == its_labels for name, its_labels in zip(names, labels, strict=True)):
                continue
        else:
            names, clash = _by_image(table, paths, at)
            if clash is not None or _repeats_labels(names, labels):
                unused += [at] if clash is not None and at in known else []
                continue
        if len(known) > 1:  # a shared "unknown" would link groups that have nothing in common
            names = ["" if name.lower() in _UNKNOWN else name for name in names]
        if kind in SURE_KINDS or (at in known and not _fuses(groups, names)):
            groups[f"{kind} {at + 1}" if kind in groups else kind] = names
        elif at in known or _are_identifiers(table.header[at], names, groups):
            unused.append(at)
    if unused:
        warn(
            f"{table.file}: images share values in {table.names_of(unused)}, but are not grouped "
            "by them. If such images show the same thing, pass --group-by COLUMN, or validation "
            "will flatter the model. Any --group-by, even none, hides this notice."
        )
    return groups


def _by_image(table: Table, paths: Sequence[str], column: int) -> tuple[list[str], int | None]:
    """Each image's cell, and the first row that gives an image a second one."""
    names: dict[str, str] = {}
    spellings: dict[str, str] = {}
    for row, (path, cell) in enumerate(zip(paths, table.column(column), strict=True)):
        name = spellings.setdefault(composed(cell), cell)
        if name and names.get(path, "") not in ("", name):
            return [], row
        names[path] = name or names.get(path, "")
    return list(names.values()), None


def _one_for_each_image(table: Table, paths: Sequence[str], column: int, kind: str) -> list[str]:
    names, clash = _by_image(table, paths, column)
    if clash is not None:
        raise InputError(f"{table.place(clash)}: {paths[clash]} has a second {kind}. Give it one.")
    return names


def _repeats_labels(names: Sequence[str], labels: Sequence[frozenset[str]]) -> bool:
    """Whether an image's labels are enough to tell its cell, as with a class's number."""
    pairs = {(its_labels, name) for its_labels, name in zip(labels, names, strict=True) if name}
    return len(pairs) == len({its_labels for its_labels, _ in pairs})


def _fuses(groups: dict[str, list[str]], names: list[str]) -> bool:
    """Whether these names would chain most of the images, and their groups, into one."""
    if not groups:
        return False
    before = np.bincount(linked_numbers(len(names), groups.values())).max()
    after = np.bincount(linked_numbers(len(names), [*groups.values(), names])).max()
    return bool(after > max(int(before), len(names) / 2))


def _are_identifiers(header: str, names: list[str], groups: dict[str, list[str]]) -> bool:
    """Whether a column looks like IDs that repeat, and that `groups` do not keep together."""
    filled = [name for name in names if name]
    distinct = set(filled)
    if len(distinct) == len(filled) or _DESCRIPTIVE.fullmatch(column_key(header)):
        return False
    is_marked = bool(_ID_HEADER.search(header)) or all(map(_CODE.fullmatch, distinct))
    if not groups:
        are_many = 3 < len(distinct) <= len(filled) / 2
        return is_marked or (are_many and all(map(_NAME_OR_NUMBER.fullmatch, distinct)))
    if not is_marked:
        return False
    before = linked_numbers(len(names), groups.values()).max()
    return bool(linked_numbers(len(names), [*groups.values(), names]).max() < before)

"""From a label table to labelled images."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

from viswords.data.labelled import Dataset, Labels
from viswords.data.table_groups import SURE_KINDS, kind_of, read_groups
from viswords.data.table_labels import RowLabels, named_label_column, note_lookalikes, read_labels
from viswords.data.table_parts import choose_part, find_divisions
from viswords.data.table_paths import find_files, path_column
from viswords.data.tables import Table, column_key, read_table, truth_of
from viswords.errors import InputError, counted, some_of, warn


def read_label_table(
    file: Path, split: str | None, group_by: str | None, images: Path | None
) -> Dataset:
    whole = read_table(file)
    path, label = path_column(whole, images), named_label_column(whole)
    taken = {path} if label is None else {path, label}
    divisions = find_divisions(whole, taken, has_label_column=label is not None)
    taken.update(at for division in divisions for at in division.columns)
    grouping = {
        at
        for at, key in enumerate(whole.keys)
        if key == column_key(group_by or "")
        or (kind_of(key) in SURE_KINDS and None in map(truth_of, whole.column(at)))
    }
    # All the rows decide how labels are read, so that every part has the same kind of labels.
    row_labels = read_labels(whole, taken | grouping)
    several = row_labels.allows_none or any(
        len(names) > 1 for names in _by_image(whole, whole.column(path), row_labels.of_line)
    )

    table = choose_part(whole, divisions, split)
    _check_line_breaks(table, row_labels)
    paths = find_files(table, path, images)
    sets = _by_image(table, paths, row_labels.of_line)
    several = several or any(len(names) > 1 for names in sets)
    _check_unlabelled(table, row_labels, several)
    labels = _as_labels(table, paths, sets, row_labels, several)
    distinct = list(dict.fromkeys(paths))
    note_lookalikes(table, labels.classes)
    groups = read_groups(table, paths, sets, group_by, taken | set(row_labels.columns))
    if several and row_labels.unsure is None:
        _note_several(file, distinct, sets)
    return Dataset(distinct, labels, groups, str(file))


def _by_image(
    table: Table, paths: Iterable[str], of_line: dict[int, list[str]]
) -> list[frozenset[str]]:
    labels: dict[str, set[str]] = defaultdict(set)
    for (line, _), path in zip(table.rows, paths, strict=True):
        labels[path].update(of_line[line])
    return list(map(frozenset, labels.values()))


def _check_line_breaks(table: Table, row_labels: RowLabels) -> None:
    for line, cells in table.rows:
        cell = cells[row_labels.columns[0]]
        if ("\n" in cell or "\r" in cell) and cell in row_labels.of_line[line]:
            raise InputError(
                f"{table.file}, line {line}: a label spans lines. Look for an unclosed quote, "
                "and give each label a row."
            )


def _check_unlabelled(table: Table, row_labels: RowLabels, several: bool) -> None:
    """Only among images with several labels can an empty cell mean that none applies."""
    empty = [line for line, _ in table.rows if not row_labels.of_line[line]]
    if empty and (not several or len(empty) == len(table.rows)):
        raise InputError(
            f"{table.file}, line {empty[0]}: the label is empty. Fill it in, or remove the row."
        )


def _as_labels(
    table: Table,
    paths: Sequence[str],
    sets: Sequence[frozenset[str]],
    row_labels: RowLabels,
    several: bool,
) -> Labels:
    if row_labels.unsure is None:
        return Labels.of_sets(sets, several)
    # Read as one list, so that both halves have the same classes.
    both = Labels.of_sets([*sets, *_by_image(table, paths, row_labels.unsure)], multilabel=True)
    indicator, difficult = both.indicator[: len(sets)], both.indicator[len(sets) :]
    return Labels(both.classes, indicator, True, difficult & ~indicator)


def _note_several(file: Path, paths: Sequence[str], sets: Sequence[frozenset[str]]) -> None:
    findings = []
    for what, wanted in (("more than one label", 2), ("no label", 0)):
        found = [p for p, names in zip(paths, sets, strict=True) if min(len(names), 2) == wanted]
        if found:
            findings.append(f"{counted(len(found), 'image')} {what} ({some_of(found, 2)})")
    if findings:
        warn(
            f"{file} gives {' and '.join(findings)}, "
            "so each class is a yes-or-no question of its own."
        )

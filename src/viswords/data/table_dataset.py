"""From a label table to labelled images."""

import dataclasses
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np

from viswords.data.labelled import Dataset, Labels
from viswords.data.table_groups import SURE_KINDS, kind_of, read_groups
from viswords.data.table_labels import RowLabels, named_label_column, note_lookalikes, read_labels
from viswords.data.table_parts import choose_part, find_divisions
from viswords.data.table_paths import find_files, path_column
from viswords.data.tables import LABEL_NAMES, Table, column_key, truth_of
from viswords.errors import InputError, counted, some_of, warn


def read_label_table(
    whole: Table, split: str | None, group_by: str | None, images: Path | None
) -> Dataset:
    # A file's empty rows are gone already, but a frame that was read from it has them.
    whole = dataclasses.replace(whole, rows=[row for row in whole.rows if any(row[1])])
    if not whole.rows:
        raise InputError(f"{whole.file}: it has no rows that are filled in. List the images.")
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
        _note_several(whole.file, distinct, sets)
    if len(row_labels.columns) == 1 or row_labels.unsure is not None:
        labels = _as_numbers(labels, whole.numbers.get(row_labels.columns[0], {}))
    return Dataset(distinct, labels, groups, str(whole.file))


def read_rows_with_labels(table: Table, labels: Labels, group_by: str | None) -> Dataset:
    """One image for each row, with labels that came apart from the table and groups from it."""
    path = path_column(table, None)
    by_row = Dataset(find_files(table, path, None), labels, name=str(table.file))
    paths = list(map(str, by_row.images))
    taken = {path, *(at for at, key in enumerate(table.keys) if key in LABEL_NAMES)}
    for division in find_divisions(table, taken, has_label_column=True):
        taken.update(division.columns)
        if len(set(division.parts)) > 1:
            warn(
                f"{table.file}: its column {table.names_of(division.columns)} splits the images, "
                "but all rows are used, as each was given a label. Keep one part's rows if some "
                "are for testing."
            )
    names = np.array(labels.classes, str)
    of_line = {
        line: names[row].tolist()
        for (line, _), row in zip(table.rows, labels.indicator, strict=True)
    }
    groups = read_groups(table, paths, _by_image(table, paths, of_line), group_by, taken)
    position = {path: at for at, path in enumerate(dict.fromkeys(paths))}
    of_rows = {kind: [each[position[path]] for path in paths] for kind, each in groups.items()}
    return dataclasses.replace(by_row, groups=of_rows, group_by=group_by)


def _as_numbers(labels: Labels, numbers: Mapping[str, int]) -> Labels:
    """A frame's whole numbers stay numbers, so that predictions compare equal to its column."""
    if not all(name in numbers for name in labels.classes):
        return labels
    classes = [numbers[str(name)] for name in labels.classes]
    order = np.argsort(classes)
    unsure = None if labels.unsure is None else labels.unsure[:, order]
    return Labels(tuple(sorted(classes)), labels.indicator[:, order], labels.multilabel, unsure)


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
                f"{table.file}, {table.lines(line)}: a label spans lines. "
                "Look for an unclosed quote, and give each label a row."
            )


def _check_unlabelled(table: Table, row_labels: RowLabels, several: bool) -> None:
    """Only among images with several labels can an empty cell mean that none applies."""
    empty = [line for line, _ in table.rows if not row_labels.of_line[line]]
    if empty and (not several or len(empty) == len(table.rows)):
        raise InputError(
            f"{table.file}, {table.lines(empty[0])}: the label is empty. "
            "Fill it in, or remove the row."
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


def _note_several(file: Path | str, paths: Sequence[str], sets: Sequence[frozenset[str]]) -> None:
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

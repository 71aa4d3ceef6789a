"""Labelled images from a folder, a table, a Pascal VOC root or Python sequences."""

import dataclasses
import os
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from viswords.data.folders import SPLIT_NAMES, read_class_folders
from viswords.data.labelled import Dataset, Labels
from viswords.data.tables import Table, column_key, read_table
from viswords.data.voc import is_voc_root, read_voc
from viswords.errors import InputError, counted, some_of, warn

GROUP_COLUMNS = ("group", "patient", "subject", "specimen", "slide")


def load_dataset(
    data: str | os.PathLike[str], *, split: str | None = None, group_by: str | None = None
) -> Dataset:
    """Find labelled images, without reading them.

    Args:
        data: a folder with one subfolder a class, a table of paths and labels, or a VOC root.
        split: the part of a VOC root, of a folder that holds ``train`` and ``test``, or of a
            table with a column of those words.
        group_by: a column of the table, "folder", or "none". By default, the columns named
            group, patient, subject, specimen or slide.
    """
    root = Path(data)
    if not root.exists():
        raise InputError(f"{data}: there is no such file or folder. Check the path.")
    if is_voc_root(root):
        dataset = read_voc(root, split)
    elif root.is_dir():
        dataset = _from_folders(os.fspath(root / split if split else data), group_by)
    else:
        dataset = _from_table(root, split, group_by)
    if group_by not in (None, "none") and not dataset.groups:
        raise InputError(
            f"{data}: there is nothing to group by '{group_by}'. Use --group-by folder with "
            "subfolders inside the classes, or a table with that column."
        )
    arguments = [os.fspath(data)]
    for flag, value in (("--split", split), ("--group-by", group_by)):
        arguments += [flag, value] if value else []
    return dataclasses.replace(dataset, arguments=tuple(arguments), group_by=group_by)


def as_dataset(images: Any, labels: Any = None, groups: Any = None) -> Dataset:
    """Accept images with labels, or alone a `Dataset` or anything that `load_dataset` takes."""
    if labels is not None:
        dataset = Dataset(as_images(images), Labels.of(labels))
        paths = (image for image in dataset.images if isinstance(image, str | os.PathLike))
        if missing := [path for path in paths if not Path(path).is_file()]:
            raise InputError(
                f"{counted(len(missing), 'image')} not found: {some_of(missing)}. Check the paths."
            )
    elif isinstance(images, Dataset):
        dataset = images
    elif isinstance(images, str | os.PathLike):
        dataset = load_dataset(images)
    else:
        raise InputError("This requires y to be passed, but the target y is None: give the labels.")
    if groups is None:
        return dataset
    if isinstance(groups, str):
        raise InputError("groups lists each image's group. To name a column, use load_dataset.")
    missing_marks = ("None", "nan", "<NA>", "NaT")
    names = [g if isinstance(g, str) else "" if str(g) in missing_marks else str(g) for g in groups]
    return dataclasses.replace(dataset, groups={"group": names})


def as_images(images: Any) -> Sequence[Any]:
    if isinstance(images, str | os.PathLike | Image.Image) or (
        isinstance(images, np.ndarray) and images.dtype.kind in "buif" and _is_one_image(images)
    ):
        raise InputError("Give a list of images. For a single one, write [image].")
    if isinstance(images, Dataset):
        return images.images
    if hasattr(images, "columns"):
        raise InputError("Give the table's column of paths, not the whole table.")
    return list(images)


def _is_one_image(array: np.ndarray) -> bool:
    return array.ndim < 3 or (array.ndim == 3 and array.shape[2] in (1, 3, 4))


def _from_folders(root: str, group_by: str | None) -> Dataset:
    paths, labels, subfolders = read_class_folders(root)
    if group_by is None and any(subfolders):
        warn(
            f"The classes in {root} have subfolders. If each holds one patient, slide or "
            "specimen, pass --group-by folder, or validation will flatter the model. "
            "If not, --group-by none hides this notice."
        )
    groups = {"folder": subfolders} if group_by == "folder" and any(subfolders) else {}
    return Dataset(paths, Labels.of(labels), groups, root)


def _from_table(file: Path, split: str | None, group_by: str | None) -> Dataset:
    table = _part_of(file, read_table(file), split)
    group_columns = _group_columns(file, table, group_by)
    labels: dict[str, set[str]] = defaultdict(set)
    groups: dict[str, dict[str, str]] = {kind: {} for kind in group_columns}
    missing = []
    spellings: dict[str, str] = {}
    for line, cells in table.rows:
        typed, label = cells[table.path_column], cells[table.label_column]
        if not typed or not label:
            raise InputError(
                f"{file}, line {line}: the {'label' if typed else 'path'} is empty. "
                "Fill it in, or remove the row."
            )
        if "\n" in label or "\r" in label:
            raise InputError(
                f"{file}, line {line}: a label spans lines. Look for an unclosed quote."
            )
        path = _locate(file.parent, typed)
        if path is None:
            missing.append(f"{typed} (line {line})")
            continue
        path = spellings.setdefault(os.path.abspath(path), path)  # noqa: PTH100
        labels[path].add(label)
        for kind, column in group_columns.items():
            if groups[kind].setdefault(path, cells[column]) != cells[column]:
                raise InputError(f"{file}, line {line}: {typed} has a second {kind}. Give it one.")
    if missing:
        raise InputError(
            f"{file}: {counted(len(missing), 'image')} not found: {some_of(missing, 3)}. "
            "Paths must be absolute, or relative to the table's folder."
        )
    if not labels:
        raise InputError(f"{file}: there are no rows below the header. List the images.")

    _note_lookalikes(file, set().union(*labels.values()))
    several = [path for path, its_labels in labels.items() if len(its_labels) > 1]
    if several:
        warn(
            f"{file} gives {counted(len(several), 'image')} more than one label "
            f"({some_of(several, 2)}), so each class is a yes-or-no question of its own."
        )
    names = {kind: list(by_path.values()) for kind, by_path in groups.items()}
    for kind, values in names.items():
        if blank := values.count(""):
            warn(f"{file}: {counted(blank, 'image')} with no {kind} count as groups of one.")
    if group_by == "folder" and not names:
        names = {"folder": [Path(path).parent.name for path in labels]}
    sets = list(labels.values())
    return Dataset(list(labels), Labels.of_sets(sets, bool(several)), names, str(file))


def _locate(folder: Path, typed: str) -> str | None:
    for spelling in (typed, typed.replace("\\", "/")):
        # Path.is_file would raise on a cell that is too long to be a name.
        if os.path.isfile(path := str(folder / spelling)):  # noqa: PTH113
            return path
    return None


def _group_columns(file: Path, table: Table, group_by: str | None) -> dict[str, int]:
    keys = [column_key(name) for name in table.header]
    if group_by is None:
        columns: dict[str, int] = {}
        for at, key in enumerate(keys):
            if (kind := _kind(key)) in GROUP_COLUMNS:
                columns[f"{kind} {at + 1}" if kind in columns else kind] = at
        return columns
    if (key := column_key(group_by)) in keys:
        kind = _kind(key)
        return {kind if kind in GROUP_COLUMNS else key: keys.index(key)}
    if group_by in ("folder", "none"):
        return {}
    raise InputError(
        f"{file}: there is no column '{group_by}' to group by. "
        f"The columns are {some_of([name for name in table.header if name], 12)}."
    )


def _kind(key: str) -> str:
    return re.sub("(id|no|nr|num|number|name|code)$", "", key)


def _part_of(file: Path, table: Table, split: str | None) -> Table:
    """Using all the rows of a table that marks its test images would train on those."""
    for at, name in enumerate(table.header):
        parts = {cells[at].lower() for _, cells in table.rows} - {""}
        if at == table.label_column or not parts or not parts <= SPLIT_NAMES:
            continue
        if split and split.lower() in parts:
            rows = [row for row in table.rows if row[1][at].lower() == split.lower()]
            return dataclasses.replace(table, rows=rows)
        if split or len(parts) > 1:
            raise InputError(
                f"{file}: its column '{name}' splits the images. "
                f"Choose a part with --split: {some_of(sorted(parts))}."
            )
    if split:
        raise InputError(f"{file}: no column marks rows as train, test or val. Leave out --split.")
    return table


def _note_lookalikes(file: Path, classes: set[str]) -> None:
    spellings = defaultdict(list)
    for label in sorted(classes):
        spellings[label.casefold()].append(label)
    if alike := [" and ".join(names) for names in spellings.values() if len(names) > 1]:
        warn(f"{file}: labels that differ only in letter case stay apart: {some_of(alike)}.")
    pieces = {label: set(map(str.strip, re.split("[;,|]", label))) for label in sorted(classes)}
    if joined := [label for label, parts in pieces.items() if len(parts) > 1 and parts & classes]:
        warn(
            f"{file}: each of these is one class: {some_of([repr(label) for label in joined])}. "
            "To give an image several labels, repeat its row."
        )

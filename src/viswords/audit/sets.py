"""The sets that are checked: each one that was given, or else each part of it."""

import contextlib
import dataclasses
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from viswords.data.folders import existing, images_folder, is_folder, visible_entries
from viswords.data.frames import frame_table, is_frame
from viswords.data.inputs import Frame
from viswords.data.labelled import Dataset, Label, Labels
from viswords.data.part_names import part_named
from viswords.data.sources import load_dataset
from viswords.data.table_labels import named_label_column
from viswords.data.table_parts import find_divisions
from viswords.data.table_paths import path_column
from viswords.data.tables import Table, read_table
from viswords.data.voc import is_voc_root
from viswords.errors import InputError
from viswords.runtime.files import StrPath


@dataclass(frozen=True, eq=False)
class Sets:
    """Several sets as one data set.

    Attributes:
        each: the sets themselves, with any training set first.
        whole: all their images, with all their classes and kinds of group.
        set_of: for each image of `whole`, its set's position.
    """

    each: Sequence[Dataset]
    whole: Dataset
    set_of: np.ndarray

    @classmethod
    def of(cls, sets: Sequence[Dataset]) -> Self:
        if not all(map(len, sets)):
            raise InputError("There are no images to check. Give at least one.")
        names = [each.name for each in sets]
        if len(set(names)) < len(names):
            sets = [
                dataclasses.replace(each, name=f"{each.name} (set {number})")
                for number, each in enumerate(sets, start=1)
            ]
        kinds = dict.fromkeys(kind for each in sets for kind in each.groups)
        groups = {
            kind: [name for each in sets for name in each.groups.get(kind, [""] * len(each))]
            for kind in kinds
        }
        images = [image for each in sets for image in each.images]
        whole = Dataset(images, _joined([each.labels for each in sets]), groups, sets[0].name)
        return cls(sets, whole, np.repeat(np.arange(len(sets)), list(map(len, sets))))


def load_sets(
    sources: Sequence[StrPath | Frame | Dataset],
    split: str | None,
    group_by: str | None,
    images: StrPath | None,
) -> list[Dataset]:
    """Unless `split` chooses one, each part of a divided source is a set of its own."""

    def load(source: StrPath | Frame | Dataset, part: str | None, by: str | None) -> Dataset:
        if isinstance(source, Dataset):
            return source
        dataset = load_dataset(source, split=part, group_by=by, images=images)
        is_named = not part or Path(dataset.name).name == part
        return (
            dataset if is_named else dataclasses.replace(dataset, name=f"{dataset.name} ({part})")
        )

    wanted: list[tuple[StrPath | Frame | Dataset, str | None]] = [
        (source, part) for source in sources for part in _parts_of(source, split, images)
    ]
    sets = [load(source, part, group_by) for source, part in wanted]
    if group_by is None and len(sets) > 1 and any("folder" in each.groups for each in sets):
        # A class's only subfolder is no group to split by, but another set may well share it.
        for at, (source, part) in enumerate(wanted):
            if isinstance(source, str | os.PathLike) and existing(source).is_dir():
                with contextlib.suppress(InputError):  # it has no subfolders
                    sets[at] = load(source, part, "folder")
    return sets


def _parts_of(
    source: StrPath | Frame | Dataset, split: str | None, images: StrPath | None
) -> Sequence[str | None]:
    """Each `split` to load it with. None loads all of a source that has no parts."""
    if split or isinstance(source, Dataset):
        return [split]
    folder = images_folder(images)
    if not isinstance(source, str | os.PathLike):
        parts = _parts_of_table(frame_table(source), folder) if is_frame(source) else set()
    elif is_voc_root(root := existing(source), folder):
        parts = _parts_of_voc(root)
    elif root.is_dir():
        parts = _parts_of_folder(root)
    else:
        parts = _parts_of_table(read_table(root), folder)
    in_order = sorted(parts, key=lambda part: (part_named(part) != "train", part))
    return in_order if in_order else [None]


def _parts_of_table(table: Table, images: Path | None) -> set[str]:
    table = dataclasses.replace(table, rows=[row for row in table.rows if any(row[1])])
    path, label = path_column(table, images), named_label_column(table)
    taken = {path} if label is None else {path, label}
    divisions = find_divisions(table, taken, has_label_column=label is not None)
    return next((parts for each in divisions if len(parts := set(each.parts)) > 1), set())


def _parts_of_voc(root: Path) -> set[str]:
    lists = (root / "ImageSets" / "Main").glob("[!.]*_*.txt")
    parts = {path.stem.rpartition("_")[2] for path in lists}
    # "trainval" only repeats the images of "train" and "val".
    return parts - ({"trainval"} if {"train", "val"} <= parts else {"train", "val"}) or parts


def _parts_of_folder(root: Path) -> set[str]:
    """Its own subfolders, such as train beside test, or else such ones inside its classes."""

    def subfolders(folder: Path) -> list[str]:
        return [entry.name for entry in visible_entries(str(folder)) if is_folder(entry)]

    outer = subfolders(root)
    parts = set(filter(part_named, outer))
    if len(set(map(part_named, parts))) > 1:
        return parts
    parts = {name for each in outer for name in subfolders(root / each) if part_named(name)}
    kinds = set(map(part_named, parts))
    return parts if "train" in kinds and len(kinds) > 1 else set()


def _joined(sets: Sequence[Labels]) -> Labels:
    if len(sets) == 1:
        return sets[0]
    # A folder's name is text even where a frame has the same label as a number.
    by_text: dict[str, Label] = {str(name): name for each in sets for name in each.classes}
    as_text = any(isinstance(name, str) for each in sets for name in each.classes)
    classes = tuple(sorted(by_text if as_text else by_text.values()))
    column = {str(name): at for at, name in enumerate(classes)}
    indicator, unsure = np.zeros((2, sum(map(len, sets)), len(classes)), bool)
    start = 0
    for each in sets:
        rows, columns = slice(start, start + len(each)), [column[str(c)] for c in each.classes]
        indicator[rows, columns] = each.indicator
        if each.unsure is not None:
            unsure[rows, columns] = each.unsure
        start = rows.stop
    multilabel = any(each.multilabel for each in sets)
    return Labels(classes, indicator, multilabel, unsure if unsure.any() else None)

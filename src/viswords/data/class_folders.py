"""Labelled images from a folder with one subfolder a class."""

import os
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from viswords.data.folders import (
    has_image_suffix,
    is_folder,
    leads_back,
    note_others,
    visible_entries,
    walk_images,
)
from viswords.data.labelled import Dataset, Labels
from viswords.data.part_names import names_for, part_named
from viswords.errors import InputError, counted, some_of, warn

_MOST_PARTS = 3

Place = tuple[str, str, list[str]]
"""An image's path, its class, and the folders between the two."""


def read_class_folders(root: str, split: str | None, group_by: str | None) -> Dataset:
    """`split` names a folder in `root`, or else one inside each class."""
    if split and (Path(root) / split).is_dir():
        root, split = str(Path(root) / split), None
    elif split:
        named = names_for(split, {e.name for e in visible_entries(root) if is_folder(e)})
        if len(named) == 1:
            root, split = str(Path(root) / named.pop()), None
    places = _find_places(root, split)
    if group_by is None:
        _check_for_unnamed_parts(root, places)
    places = _part_inside_classes(root, places, split)
    labels = [label for _, label, _ in places]
    subfolders = [between[0] if between else "" for _, _, between in places]
    if group_by is None and any(subfolders):
        subfolders = _groups_from_subfolders(root, labels, subfolders)
    groups = {"folder": subfolders} if group_by in (None, "folder") and any(subfolders) else {}
    return Dataset([path for path, _, _ in places], Labels.of(labels), groups, root)


def _find_places(root: str, split: str | None) -> list[Place]:
    entries = visible_entries(root)
    trail = (Path(root).resolve(),)
    folders = [entry for entry in entries if is_folder(entry) and not leads_back(entry, trail)]
    loose = [entry.path for entry in entries if has_image_suffix(entry.name) and entry.is_file()]
    parts = [entry.name for entry in folders if part_named(entry.name)]
    if len(set(map(part_named, parts))) > 1:
        missing = f"it has no part '{split}', and " if split else ""
        raise InputError(
            f"{root}: {missing}{some_of(parts)} look like parts of a split, not classes. "
            f"Name one of them, such as {Path(root) / parts[-1]}, or pass --split."
        )

    places, empty = [], []
    others: list[str] = []
    for folder in folders:
        found = list(walk_images(folder.path, others, trail))
        if not found:
            empty.append(folder.name)
        for path in found:
            between = path[len(folder.path) + 1 :].split(os.sep)[:-1]  # noqa: PTH206
            places.append((path, folder.name, between))
    if not places:
        cause = "its images are not in class subfolders" if loose else "it holds no images"
        raise InputError(
            f"{root}: {cause}. Put the images in one subfolder for each class, "
            "or give a table with path and label columns."
        )
    if loose:
        warn(f"Left out {counted(len(loose), 'image')} in no class folder: {some_of(loose)}.")
    if empty:
        warn(f"Left out {counted(len(empty), 'folder')} with no images: {some_of(empty)}.")
    note_others(others)
    return places


def _check_for_unnamed_parts(root: str, places: Sequence[Place]) -> None:
    """train/ beside unseen/ is a split too, if the same class folders are in both."""
    inside = defaultdict(set)
    for _, label, between in places:
        inside[label].add(between[0] if between else "")
    if len(inside) > _MOST_PARTS:
        return
    for part in filter(part_named, inside):
        alike = [name for name in inside if len((inside[name] & inside[part]) - {""}) > 1]
        if len(alike) > 1 and not any(map(part_named, inside[part])):
            raise InputError(
                f"{root}: {some_of(alike)} hold the same folders, so they look like parts of a "
                f"split. Name one of them, such as {Path(root) / part}, or pass --split. "
                "If they are classes, pass --group-by folder or --group-by none."
            )


def _part_inside_classes(root: str, places: list[Place], split: str | None) -> list[Place]:
    """Some collections keep cat/train beside cat/test."""
    names = {between[0] for _, _, between in places if between}
    parts = {name: part for name in names if (part := part_named(name))}
    chosen = names_for(split or "", names)
    if chosen:
        return [
            (path, label, between[1:])
            for path, label, between in places
            if between and between[0] in chosen
        ]
    is_divided = "train" in parts.values() and len(set(parts.values())) > 1
    if is_divided and split != "all":
        raise InputError(
            f"{root}: the classes hold parts of a split. Choose a part with --split: "
            f"{some_of(sorted(parts))}. --split all takes every image."
        )
    if split and split != "all":
        raise InputError(f"{root}: there is no folder '{split}' in it. Check --split.")
    return places


def _groups_from_subfolders(root: str, labels: list[str], subfolders: list[str]) -> list[str]:
    """Make each image's subfolder its group.

    A class with only one subfolder gets no groups, because it could then never be split.
    """
    inside = defaultdict(set)
    for label, subfolder in zip(labels, subfolders, strict=True):
        inside[label].add(subfolder)
    whole = {label for label, names in inside.items() if len(names) == 1 and "" not in names}
    groups = [
        "" if label in whole else name for label, name in zip(labels, subfolders, strict=True)
    ]
    if any(groups):
        warn(
            f"The images in {root} are grouped by subfolder, so that each subfolder stays on one "
            "side of every split. --group-by none turns that off, and --group-by folder hides "
            "this notice."
        )
    if whole:
        warn(
            f"Classes with only one subfolder in {root} are not grouped, as they could not be "
            f"split: {some_of(sorted(whole))}. If that subfolder is one patient or slide, "
            "validation will flatter the model. --group-by folder or none hides this notice."
        )
    return groups

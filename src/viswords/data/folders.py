"""Finding image files in folders, and labelling them by the folder that they are in."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from viswords.errors import InputError, counted, some_of, warn

IMAGE_SUFFIXES = frozenset({
    ".avif", ".bmp", ".gif", ".heic", ".heif", ".jfif", ".jpe", ".jpeg", ".jpg", ".pbm", ".pgm",
    ".png", ".pnm", ".ppm", ".tif", ".tiff", ".webp",
})  # fmt: skip
SPLIT_NAMES = frozenset({"train", "training", "test", "testing", "val", "valid", "validation"})
# "train", "Test_set", "seg_train" or "val2017", but not "train_station".
_SPLIT = re.compile(
    rf"(?:\w+[ _-])?({'|'.join(sorted(SPLIT_NAMES))})(?:[ _-]?(?:set|data|images|\d+))?"
)
_CLUTTER = frozenset({
    "$recycle.bin", "@eadir", "__macosx", "__pycache__", "desktop.ini", "ehthumbs.db", "icon\r",
    "system volume information", "thumbs.db",
})  # fmt: skip


def visible_entries(folder: str) -> list[os.DirEntry[str]]:
    """A folder's entries by name, without what systems and editors leave behind."""
    try:
        with os.scandir(folder) as entries:
            kept = [e for e in entries if e.name[0] != "." and e.name.lower() not in _CLUTTER]
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}. Check the path.") from None
    return sorted(kept, key=lambda entry: entry.name)


def is_folder(entry: os.DirEntry[str]) -> bool:
    # DirEntry.is_dir raises on a link that points at itself.
    return Path(entry).is_dir() if entry.is_symlink() else entry.is_dir()


def has_image_suffix(name: str) -> bool:
    return name[name.rfind(".") :].lower() in IMAGE_SUFFIXES


def walk_images(folder: str, others: list[str], trail: tuple[Path, ...] = ()) -> Iterator[str]:
    """Yield the image files below `folder` by name, and add other files to `others`."""
    trail = (*trail, Path(folder).resolve())
    for entry in visible_entries(folder):
        if is_folder(entry):
            if not leads_back(entry, trail):
                yield from walk_images(entry.path, others, trail)
        elif has_image_suffix(entry.name):
            yield entry.path
        else:
            others.append(entry.path)


def leads_back(entry: os.DirEntry[str], trail: tuple[Path, ...]) -> bool:
    """Whether a link points to or above a folder on the way here, and so makes a loop."""
    if not entry.is_symlink():
        return False
    target = Path(entry).resolve()
    return any(passed.is_relative_to(target) for passed in trail)


def find_images(paths: Iterable[str]) -> Iterator[str]:
    """Yield each file as it was given, and the images below each folder."""
    for path in paths:
        if not Path(path).is_dir():
            yield path
            continue
        others: list[str] = []
        found = False
        for image in walk_images(path, others):
            found = True
            yield image
        if not found:
            raise InputError(f"{path}: there are no image files in this folder. Check the path.")
        _note_others(others)


def read_class_folders(root: str) -> tuple[list[str], list[str], list[str]]:
    """Give each image's path, its class, and its subfolder within the class or ""."""
    entries = visible_entries(root)
    trail = (Path(root).resolve(),)
    folders = [entry for entry in entries if is_folder(entry) and not leads_back(entry, trail)]
    loose = [entry.path for entry in entries if has_image_suffix(entry.name) and entry.is_file()]
    marks = {entry: _SPLIT.fullmatch(entry.name.lower()) for entry in folders}
    splits = [entry for entry, mark in marks.items() if mark]
    if len({mark[1] for mark in marks.values() if mark}) > 1:
        raise InputError(
            f"{root}: {some_of([entry.name for entry in splits])} look like parts of a split, not "
            f"classes. Name one of them, such as {splits[-1].path}, or pass --split."
        )

    paths, labels, subfolders, empty = [], [], [], []
    others: list[str] = []
    for folder in folders:
        found = list(walk_images(folder.path, others, trail))
        if not found:
            empty.append(folder.name)
        paths += found
        labels += [folder.name] * len(found)
        inner = (path[len(folder.path) + 1 :].partition(os.sep) for path in found)
        subfolders += [first if rest else "" for first, _, rest in inner]
    if not paths:
        cause = "its images are not in class subfolders" if loose else "it holds no images"
        raise InputError(
            f"{root}: {cause}. Put the images in one subfolder for each class, "
            "or give a table with path and label columns."
        )
    if loose:
        warn(f"Left out {counted(len(loose), 'image')} in no class folder: {some_of(loose)}.")
    if empty:
        warn(f"Left out {counted(len(empty), 'folder')} with no images: {some_of(empty)}.")
    _note_others(others)
    return paths, labels, subfolders


def _note_others(others: list[str]) -> None:
    if others:
        warn(f"Left out {counted(len(others), 'file')} not of an image type: {some_of(others, 3)}.")

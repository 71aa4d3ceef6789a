"""Finding image files in folders."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from viswords.errors import InputError, counted, some_of, warn
from viswords.runtime.files import StrPath, expand_home

IMAGE_SUFFIXES = frozenset({
    ".avif", ".bmp", ".gif", ".heic", ".heif", ".jfif", ".jpe", ".jpeg", ".jpg", ".pbm", ".pgm",
    ".png", ".pnm", ".ppm", ".tif", ".tiff", ".webp",
})  # fmt: skip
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
    # Every folder is resolved, because Windows' junctions do not count as symbolic links.
    target = Path(entry).resolve()
    return any(passed.is_relative_to(target) for passed in trail)


def find_images(paths: Iterable[str], images: str | None = None) -> Iterator[str]:
    """Yield each file as it was given, the images below each folder, and those of each table.

    `images` is the folder with the tables' images.
    """
    # These modules import this one.
    from viswords.data.table_paths import listed_images
    from viswords.data.tables import has_table_suffix, read_table

    for path in map(expand_home, paths):
        if has_table_suffix(path) and not Path(path).is_dir():
            table = read_table(existing(path), needs_labels=False)
            yield from listed_images(table, images_folder(images))
            continue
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
        note_others(others)


def existing(path: StrPath) -> Path:
    found = Path(expand_home(path))
    if not found.exists():
        raise InputError(f"{path}: there is no such file or folder. Check the path.")
    return found


def images_folder(images: StrPath | None) -> Path | None:
    folder = None if images is None else Path(expand_home(images))
    if folder is not None and not folder.is_dir():
        raise InputError(f"{images}: there is no such folder. Check --images.")
    return folder


def note_others(others: list[str]) -> None:
    if others:
        warn(f"Left out {counted(len(others), 'file')} not of an image type: {some_of(others, 3)}.")

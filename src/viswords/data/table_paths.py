"""Which column of a table names the images, and which files it means."""

import contextlib
import os
import re
from collections.abc import Sequence
from pathlib import Path

from viswords.data.folders import has_image_suffix
from viswords.data.image_finder import ImageFinder, composed, finders_within, holds_any
from viswords.data.tables import ID_NAMES, LABEL_NAMES, PATH_NAMES, Table
from viswords.errors import InputError, counted, some_of, warn

_SAMPLE_ROWS = 20
# Files that go with an image, but are not it.
_COMPANION = re.compile("mask|segmentation|thumb|annotation")


def path_column(table: Table, images: Path | None) -> int:
    """Find the column that names the images.

    A usual header is the best sign. Next come cells with an image's extension, and then cells
    that match a file's name without one.
    """
    usual = [at for at, key in enumerate(table.keys) if key in PATH_NAMES]
    if len(usual) == 1 and _has_extensions(_sample(table, usual[0])):
        return usual[0]
    samples = {
        at: _sample(table, at) for at, key in enumerate(table.keys) if key not in LABEL_NAMES
    }
    finders = [_first_finder(table, images), *([] if images else finders_within(table.folder))]
    files = {at: _files_of(names, finders) for at, names in samples.items()}
    found = [at for at in samples if files[at]]
    with_extensions = [at for at, names in samples.items() if _has_extensions(names)]
    ids = [at for at in samples if table.keys[at] in ID_NAMES]
    candidates = (
        [at for at in usual if at in found or at in with_extensions]
        or [at for at in with_extensions if not _COMPANION.search(table.keys[at])]
        or [at for at in ids if at in found]
        or with_extensions
        or [at for at in found if table.header[at]]
        or found
        or usual
        or ids
    )
    if not candidates:
        raise InputError(
            f"{table.file}: no column names image files. Name the column of images 'path', "
            "and give their folder with --images if they are not beside the table."
        )
    candidates = [at for at in candidates if at in found] or candidates
    candidates = [at for at in candidates if table.keys[at] == "path"] or candidates
    first = candidates[0]
    if files[first] and all(files[at] == files[first] for at in candidates):
        return first
    return table.only(candidates, "path")


def listed_images(table: Table, images: Path | None = None) -> list[str]:
    """Each row's file, for prediction, which names a missing one when it comes to it."""
    return find_files(table, path_column(table, images), images, allows_missing=True)


def find_files(
    table: Table, column: int, images: Path | None, allows_missing: bool = False
) -> list[str]:
    """Each row's file. Rows that mean one file get one spelling of it.

    With `allows_missing`, it is enough that one file exists.
    """
    names = table.column(column)
    if "" in names:
        raise InputError(
            f"{table.place(names.index(''))}: the path is empty. Fill it in, or remove the row."
        )
    finder = _first_finder(table, images)
    if images is None and not holds_any(finder, names):
        finder = _finder_beside(table, names, allows_missing) or finder
    paths, missing = [], []
    spellings: dict[str, str] = {}
    for row, name in enumerate(names):
        path = finder.find(name, table.place(row))
        if path is None:
            _check_could_be_a_path(name, table.place(row))
            missing.append(f"{name} ({table.lines(table.rows[row][0])})")
            paths.append(str(finder.folder / name))
        else:
            paths.append(spellings.setdefault(os.path.abspath(path), path))  # noqa: PTH100
    if missing and (not allows_missing or len(missing) == len(names)):
        if images is not None or finder.folder != table.folder:
            remedy = f"They were looked for in {finder.folder}. Name their folder with --images."
        elif table.is_frame:
            remedy = (
                f"Paths must be absolute, or relative to the working directory, {Path.cwd()}. "
                "Put their folder before them, or name it with load_dataset(frame, images=...)."
            )
        else:
            remedy = "Paths must be absolute, or relative to the table's folder or to --images DIR."
        raise InputError(
            f"{table.file}: {counted(len(missing), 'image')} not found: "
            f"{some_of(missing, 3)}. {remedy}"
        )
    if images is not None:
        _check_folders_agree(table, names, paths)
    return paths


def _check_could_be_a_path(name: str, where: str) -> None:
    with contextlib.suppress(UnicodeEncodeError):
        if b"\0" not in os.fsencode(name):
            return
    raise InputError(
        f"{where}: no file here can have the name {name!r}. Correct it, or use a UTF-8 locale."
    )


def _first_finder(table: Table, images: Path | None) -> ImageFinder:
    return ImageFinder(table.folder) if images is None else ImageFinder(images, anywhere=True)


def _sample(table: Table, column: int) -> list[str]:
    names = [name for name in table.column(column) if name]
    return names[:: len(names) // _SAMPLE_ROWS + 1]


def _has_extensions(names: Sequence[str]) -> bool:
    return 2 * sum(map(has_image_suffix, names)) > len(names)


def _files_of(names: Sequence[str], finders: Sequence[ImageFinder]) -> list[str]:
    """The files in the first folder that has any of these names."""
    for finder in finders:
        files = [os.path.realpath(path) for name in names for path in finder.matches(name)]
        if files:
            return files
    return []


def _finder_beside(table: Table, names: Sequence[str], allows_missing: bool) -> ImageFinder | None:
    """Find the folder beside the table that holds all its images.

    If several do, one that is named after the table wins, as train_images/ does for train.csv.
    """
    sample = names[:: len(names) // _SAMPLE_ROWS + 1]
    partial = [finder for finder in finders_within(table.folder) if holds_any(finder, sample)]
    whole = [finder for finder in partial if all(map(finder.matches, names))]
    stem = Path(table.file).stem.lower()
    named_after_table = [finder for finder in whole if finder.folder.name.lower().startswith(stem)]
    finders = named_after_table or whole or partial
    if len(finders) > 1:
        raise InputError(
            f"{table.file}: images of these names are in more than one folder: "
            f"{some_of([finder.folder for finder in finders])}. Choose with --images."
        )
    if whole or (finders and allows_missing):
        warn(f"{table.file}: its images are taken from {finders[0].folder}. --images changes that.")
    return finders[0] if finders else None


def _check_folders_agree(table: Table, names: Sequence[str], paths: Sequence[str]) -> None:
    """--images finds 1.jpg for both old/1.jpg and new/1.jpg, which are not the same image."""
    first: dict[str, tuple[str, ...]] = {}
    for row, (name, path) in enumerate(zip(names, paths, strict=True)):
        folders = Path(os.path.normpath(composed(name).replace("\\", "/"))).parent.parts
        pairs = zip(reversed(folders), reversed(first.setdefault(path, folders)), strict=False)
        if any(one != other for one, other in pairs):
            raise InputError(
                f"{table.place(row)}: '{name}' and a name in another folder both lead to {path}. "
                "Give --images the folder that the paths start from."
            )

"""The output folder: a new set of tiles takes the place of the old one, and of nothing else."""

import contextlib
import logging
import os
import re
import shutil
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from viswords.errors import InputError, counted
from viswords.runtime.file_kinds import FileKind
from viswords.runtime.file_lock import locked
from viswords.runtime.files import StrPath, check_folder, explained, make_folder, write_text
from viswords.tiling.defaults import TABLE_NAME
from viswords.tiling.tile_files import TILE

COLUMNS = ("path", "label", "group", "block", "left", "top", "purity")
# A spreadsheet that saved the table again may have added a byte order mark and quotes.
_TABLE = FileKind.starting(
    "a table from viswords tiles", r'(\xef\xbb\xbf)?"?' + '"?[,;]"?'.join(COLUMNS)
)
_TILE_NAME = re.compile(r"x\d+_y\d+\.(png|tif)")
_STAGE = ".viswords-tiles.partial"


def tile_name(left: int, top: int) -> str:
    return f"x{left}_y{top}"


def check_output(output: StrPath, inputs: Sequence[Path]) -> Path:
    folder = check_folder(output, {TABLE_NAME: _TABLE}, inputs)
    read = {file.resolve() for file in inputs}
    for tile in _tiles_in(folder):
        if tile.resolve() in read:
            raise InputError(
                f"{tile}: this is also an input. Choose another folder for the output."
            )
    return folder


@contextlib.contextmanager
def staging(folder: Path) -> Iterator[Path]:
    """A hidden folder for the new tiles, so that a run which fails leaves the old ones whole."""
    stage = make_folder(folder) / _STAGE
    with locked(folder / TABLE_NAME):
        shutil.rmtree(stage, ignore_errors=True)  # A run that was killed leaves it behind.
        try:
            yield stage
        finally:
            shutil.rmtree(stage, ignore_errors=True)


def swap_in(folder: Path, stage: Path, paths: Sequence[str], table: str) -> None:
    """The table goes first and comes last, so that it never lists a tile of another run."""
    old_tiles = set(_tiles_in(folder))
    for target in (folder / path for path in paths):
        in_the_way = [each for each in target.parents[:2] if each.is_symlink() or each.is_file()]
        if os.path.lexists(target) and target not in old_tiles:
            in_the_way.append(target)
        if in_the_way:
            raise InputError(
                f"{in_the_way[0]}: this exists and is not {TILE.name}, so it is not replaced. "
                "Choose another folder for the output, or move it away."
            )
    with explained(folder):
        (folder / TABLE_NAME).unlink(missing_ok=True)
        _remove(old_tiles)
        for path in paths:
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (stage / path).rename(folder / path)
    write_text(folder / TABLE_NAME, _TABLE, table)
    if old_tiles:
        note = f"Replaced {counted(len(old_tiles), 'earlier tile')} in {folder}."
        logging.getLogger("viswords").info(note)


def _tiles_in(folder: Path) -> Iterator[Path]:
    """What a link leads to belongs to some other folder."""
    for file in folder.glob("*/*/x*_y*"):
        is_linked = any(each.is_symlink() for each in (file, *file.parents[:2]))
        if _TILE_NAME.fullmatch(file.name) and not is_linked and file.is_file():
            yield from [file] if TILE.recognises(file) else []


def _remove(tiles: Iterable[Path]) -> None:
    folders: set[Path] = set()
    for tile in tiles:
        tile.unlink()
        folders.update(tile.parents[:2])
    for folder in sorted(folders, reverse=True):
        with contextlib.suppress(OSError):  # It stays if anything else is in it.
            folder.rmdir()

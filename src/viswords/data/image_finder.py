"""From the name that a table or a list gives an image to its file."""

import os
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path

from viswords.data.folders import (
    has_image_suffix,
    is_folder,
    visible_entries,
    walk_images,
)
from viswords.errors import InputError, some_of
from viswords.runtime.files import expand_home


def composed(text: str) -> str:
    """macOS stores an accent apart from its letter, and keyboards type the two as one."""
    return unicodedata.normalize("NFC", text)


class ImageFinder:
    """Finds names in a folder, whatever their slashes and accents, with or without an extension.

    With `anywhere`, an image may also lie deeper in the folder, and its name may start with the
    folders of another computer.
    """

    def __init__(self, folder: Path, anywhere: bool = False) -> None:
        self.folder, self._anywhere = folder, anywhere
        self._listings: dict[Path, dict[str, list[str]]] = {}

    def matches(self, typed: str) -> list[str]:
        """Every file that the name could mean."""
        if not typed:
            return []
        path = str(self.folder / typed)
        if _is_file(path):
            return [path]
        name = Path(expand_home(typed.replace("\\", "/")))
        path = str(self.folder / name)
        if _is_file(path):
            return [path]
        found = [path for path in self._spellings(self.folder / name) if _is_file(path)]
        return found or (self._with_same_ending(name) if self._anywhere else [])

    def find(self, typed: str, where: str) -> str | None:
        """The name's one file, if it has any. `where` starts the message if it has several."""
        found = self.matches(typed)
        if len(found) > 1:
            raise InputError(
                f"{where}: '{typed}' could be any of {some_of(found, 3)}. "
                "Give its folder and extension, or name the right folder with --images."
            )
        return found[0] if found else None

    def _spellings(self, path: Path) -> list[str]:
        folders = [path.parent]
        if not os.path.isdir(path.parent):  # noqa: PTH112
            # Only an accent can make a missing folder's name another spelling of a real one.
            is_plain = str(path.parent).isascii()
            folders = [] if is_plain else list(map(Path, self._spellings(path.parent)))
        name = composed(path.name)
        return [found for folder in folders for found in self._listing(folder).get(name, ())]

    def _listing(self, folder: Path) -> dict[str, list[str]]:
        if folder not in self._listings:
            entries = visible_entries(str(folder)) if folder.is_dir() else []
            self._listings[folder] = _by_name(str(folder / entry.name) for entry in entries)
        return self._listings[folder]

    @cached_property
    def _everything(self) -> dict[str, list[str]]:
        return _by_name(walk_images(str(self.folder), []))

    def _with_same_ending(self, name: Path) -> list[str]:
        """The folders that both paths have must agree, so that cat/1.jpg is never dog/1.jpg."""
        wanted = Path(composed(str(name))).parent.parts
        found = []
        for path in self._everything.get(composed(name.name), ()):
            actual = Path(composed(str(Path(path).relative_to(self.folder)))).parent.parts
            if all(a == b for a, b in zip(reversed(wanted), reversed(actual), strict=False)):
                found.append(path)
        return found


def finders_within(home: Path) -> list[ImageFinder]:
    """One for each folder in a table's own. An unpacked archive often repeats its folder's name."""
    folders = [Path(entry) for entry in visible_entries(str(home)) if is_folder(entry)]
    folders = [folder for folder in folders if os.access(folder, os.R_OK | os.X_OK)]
    inner = [folder / folder.name for folder in folders if (folder / folder.name).is_dir()]
    return [ImageFinder(folder) for folder in folders + inner]


def holds_any(finder: ImageFinder, names: Sequence[str]) -> bool:
    return any(finder.matches(name) for name in names)


def _is_file(path: str) -> bool:
    # Path.is_file would raise on a cell that is too long to be a name.
    return os.path.isfile(path)  # noqa: PTH113


def _by_name(paths: Iterable[str]) -> dict[str, list[str]]:
    """Each path under its name, and an image also under its name without the extension."""
    named = defaultdict(list)
    for path in paths:
        name = composed(Path(path).name)
        named[name].append(path)
        if has_image_suffix(name):
            named[name.rpartition(".")[0]].append(path)
    return named

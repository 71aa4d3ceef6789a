"""Pascal VOC roots, as its development kit lays them out."""

from pathlib import Path

import numpy as np

from viswords.data.folders import has_image_suffix
from viswords.data.image_finder import ImageFinder
from viswords.data.labelled import Dataset, Labels
from viswords.errors import InputError, some_of


def is_voc_root(root: Path, images: Path | None) -> bool:
    return (images or root / "JPEGImages").is_dir() and (root / "ImageSets").is_dir()


def read_voc(root: Path, split: str | None, images: Path | None) -> Dataset:
    """A class list marks each image 1 (present), -1 (absent) or 0 (too difficult to count)."""
    lists = [
        (*path.stem.rpartition("_")[::2], path)
        for path in sorted((root / "ImageSets" / "Main").glob("[!.]*_*.txt"))
    ]
    files = {name: path for name, its_split, path in lists if its_split == split}
    if not files:
        splits = some_of(sorted({its_split for _, its_split, _ in lists})) or "none found"
        cause = f"has no split '{split}'" if split else "needs a split"
        raise InputError(f"{root}: this Pascal VOC root {cause}. Choose with --split: {splits}.")

    finder = ImageFinder(images or root / "JPEGImages")
    known: dict[str, str] = {}
    marks = {name: _read_marks(files[name], finder, known) for name in sorted(files)}
    paths = sorted(set(known.values()), key=lambda path: path.rpartition(".")[0])
    table = np.array([[column.get(path, 0) for column in marks.values()] for path in paths])
    table = table.reshape(len(paths), len(marks))
    return Dataset(paths, Labels(tuple(marks), table == 1, True, table == 0), name=str(root))


def _read_marks(file: Path, finder: ImageFinder, known: dict[str, str]) -> dict[str, int]:
    """Each image's mark, by its path. `known` keeps the paths of the names met so far."""
    marks: dict[str, int] = {}
    for number, line in enumerate(file.read_text("utf-8-sig", "replace").splitlines(), start=1):
        match line.strip().rsplit(maxsplit=1):
            case []:
                continue
            case [name, "1" | "+1" | "0" | "-1" as typed]:
                mark = int(typed)
            case _:
                raise InputError(f"{file}, line {number}: expected an image name and 1, 0 or -1.")
        if name not in known:
            known[name] = _path_of(name, finder, f"{file}, line {number}")
        earlier = marks.get(known[name], mark)
        if earlier != mark and -1 in (earlier, mark):
            raise InputError(
                f"{file}, line {number}: {name} is marked both {earlier} and {mark}. Keep one mark."
            )
        # As in the development kit, one clear object outweighs a difficult one.
        marks[known[name]] = max(earlier, mark)
    return marks


def _path_of(name: str, finder: ImageFinder, where: str) -> str:
    """A missing image keeps a path, so that it is named with the other unreadable ones."""
    name = name.replace("\\", "/").rpartition("JPEGImages/")[2]
    usual = finder.folder / (name if has_image_suffix(name) else f"{name}.jpg")
    return str(usual) if usual.is_file() else finder.find(name, where) or str(usual)

"""Pascal VOC roots, as its development kit lays them out."""

from pathlib import Path

import numpy as np

from viswords.data.labelled import Dataset, Labels
from viswords.errors import InputError, some_of


def is_voc_root(root: Path) -> bool:
    return (root / "JPEGImages").is_dir() and (root / "ImageSets").is_dir()


def read_voc(root: Path, split: str | None) -> Dataset:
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

    marks = {name: _read_marks(files[name]) for name in sorted(files)}
    stems = sorted(set().union(*marks.values()))
    table = np.array([[column.get(stem, 0) for column in marks.values()] for stem in stems])
    table = table.reshape(len(stems), len(marks))
    images = {path.stem: path for path in (root / "JPEGImages").iterdir()}
    paths = [str(images.get(stem, root / "JPEGImages" / f"{stem}.jpg")) for stem in stems]
    return Dataset(paths, Labels(tuple(marks), table == 1, True, table == 0), name=str(root))


def _read_marks(file: Path) -> dict[str, int]:
    marks = {}
    for number, line in enumerate(file.read_text("utf-8-sig", "replace").splitlines(), start=1):
        match line.split():
            case [stem, "1" | "0" | "-1" as mark]:
                marks[stem] = int(mark)
            case [_, *_]:
                raise InputError(f"{file}, line {number}: expected an image name and 1, 0 or -1.")
    return marks

"""The names in an index: absolute paths for files, and the user's own names for other images."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from viswords.data.folders import find_images
from viswords.data.frames import frame_table, is_frame
from viswords.data.inputs import Frame, ImageLike
from viswords.data.runner import with_home_expanded
from viswords.data.table_paths import listed_images
from viswords.errors import InputError, some_of
from viswords.runtime.files import StrPath, expand_home

type NamedImages = StrPath | Iterable[StrPath] | Frame | Mapping[str, ImageLike]
"""Files and folders, which are named by their paths, or a dictionary of names and images."""


def by_name(images: NamedImages) -> dict[str, ImageLike]:
    """Each image under the name that the index knows it by."""
    named: dict[str, ImageLike]
    if isinstance(images, Mapping):
        named = {str(name): with_home_expanded(image) for name, image in images.items()}
    elif is_frame(images):
        named = {absolute(path): path for path in listed_images(frame_table(images))}
    else:
        given = [images] if isinstance(images, str | os.PathLike) else list(images)
        if not all(isinstance(path, str | os.PathLike) for path in given):
            raise InputError("Arrays and Pillow images need names. Give them as {name: image}.")
        paths = [expand_home(path) for path in given]
        missing = [path for path in paths if not Path(path).exists()]
        if missing:
            raise InputError(
                f"{some_of(missing)}: there is no such file or folder. Check the path."
            )
        named = {absolute(path): path for path in find_images(paths)}
    if not named:
        raise InputError("There are no images to index.")
    return named


def absolute(path: StrPath) -> str:
    # Path.resolve would follow links to other names.
    return os.path.abspath(expand_home(path))  # noqa: PTH100


def is_gone(name: str) -> bool:
    """Whether this is the path of a file that is no longer there. Other names are never gone."""
    if not Path(name).is_absolute():
        return False
    try:
        return not Path(name).exists()
    except OSError:  # a folder that may not be read can still hold the file
        return False

"""The names in an index: absolute paths for files, and the user's own names for other images."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TypeAlias

import numpy as np
from PIL import Image

from viswords.data.folders import find_images
from viswords.errors import InputError, some_of
from viswords.runtime.files import StrPath

OneImage: TypeAlias = StrPath | np.ndarray | Image.Image
Images: TypeAlias = StrPath | Iterable[StrPath] | Mapping[str, OneImage]


def by_name(images: Images) -> dict[str, OneImage]:
    """Each image under the name that the index knows it by."""
    named: dict[str, OneImage]
    if isinstance(images, Mapping):
        named = {str(name): with_home(image) for name, image in images.items()}
    else:
        given = [images] if isinstance(images, str | os.PathLike) else list(images)
        if not all(isinstance(path, str | os.PathLike) for path in given):
            raise InputError("Arrays and Pillow images need names. Give them as {name: image}.")
        paths = [_expanded(path) for path in given]
        missing = [path for path in paths if not Path(path).exists()]
        if missing:
            raise InputError(
                f"{some_of(missing)}: there is no such file or folder. Check the path."
            )
        named = {absolute(path): path for path in find_images(paths)}
    if not named:
        raise InputError("There are no images to index.")
    return named


def with_home(image: OneImage) -> OneImage:
    """Let a leading ``~`` in a path mean the home folder."""
    return _expanded(image) if isinstance(image, str | os.PathLike) else image


def absolute(path: StrPath) -> str:
    # Path.resolve would follow links to other names.
    return os.path.abspath(_expanded(path))  # noqa: PTH100


def is_gone(name: str) -> bool:
    """Whether this is the path of a file that is no longer there. Other names are never gone."""
    if not Path(name).is_absolute():
        return False
    try:
        return not Path(name).exists()
    except OSError:  # a folder that may not be read can still hold the file
        return False


def _expanded(path: StrPath) -> str:
    # Path.expanduser would raise on a name such as "~draft.png".
    return os.path.expanduser(path)  # noqa: PTH111

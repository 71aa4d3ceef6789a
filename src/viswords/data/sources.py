"""Labelled images from a folder, a table, a frame, a Pascal VOC root or Python sequences."""

import contextlib
import copy
import dataclasses
import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import cast

import numpy as np
from PIL import Image

from viswords.data.class_folders import read_class_folders
from viswords.data.folders import existing, images_folder
from viswords.data.frames import frame_table, is_frame, with_label_column
from viswords.data.inputs import DataLike, Frame, GroupsLike, LabelsLike
from viswords.data.labelled import Dataset, Labels
from viswords.data.pixels import ImageSource
from viswords.data.runner import with_home_expanded
from viswords.data.table_dataset import read_label_table, read_rows_with_labels
from viswords.data.table_paths import listed_images
from viswords.data.tables import Table, has_table_suffix, read_table
from viswords.data.voc import is_voc_root, read_voc
from viswords.errors import InputError, counted, some_of, warn
from viswords.runtime.files import StrPath, expand_home, expanded
from viswords.shell_command import path_argument


def load_dataset(
    data: StrPath | Frame,
    *,
    split: str | None = None,
    group_by: str | None = None,
    images: StrPath | None = None,
) -> Dataset:
    """Find labelled images, without reading them.

    Args:
        data (str, path or DataFrame): A folder with one subfolder a class, a table of images and
            labels, a pandas or Polars frame with a table's columns, or a Pascal VOC root. A
            leading ``~`` is the home folder. A frame's paths start from the working directory.
        split (str, default None): The part of a VOC root, of a folder that holds ``train`` and
            ``test``, or of a table with a column that divides its rows. For a table, it may also
            be several parts with commas between them, or "all".
        group_by (str, default None): A column of the table, "folder", or "none". By default, a
            table is grouped by columns such as patient, slide, lesion, case or video, and a
            folder by the subfolders of its classes.
        images (str or path, default None): The folder with the images of a table or VOC root. By
            default, a table's images are in its own folder or in one beside it.

    Returns:
        Dataset: The images' paths, with their labels and groups.

    Raises:
        InputError: If something is missing, if the data can be read in more than one way, or if
            it has held-out parts and ``split`` chooses none.

    Examples:
        >>> import viswords as vw
        >>> data = vw.load_dataset("photos", split="train")
        >>> data.labels.classes
        ('across', 'blobs', 'down')
    """
    if is_frame(data):
        dataset = read_label_table(frame_table(data), split, group_by, images_folder(images))
        return dataclasses.replace(dataset, group_by=group_by)
    if not isinstance(data, str | os.PathLike):
        raise InputError(
            f"Give a path, or a pandas or Polars frame, not this {type(data).__name__}."
        )
    given, root, folder = expand_home(data), existing(data), images_folder(images)
    if is_voc_root(root, folder):
        dataset = read_voc(root, split, folder)
    elif not root.is_dir():
        dataset = read_label_table(read_table(root), split, group_by, folder)
    elif folder is None:
        dataset = read_class_folders(given, split, group_by)
    else:
        raise InputError(f"{data}: --images goes with a table, not with a folder. Leave it out.")
    if group_by not in (None, "none") and not dataset.groups:
        raise InputError(
            f"{data}: there is nothing to group by '{group_by}'. Use --group-by folder with "
            "subfolders inside the classes, or a table with that column."
        )
    arguments = _arguments(given, split, group_by, folder)
    return dataclasses.replace(dataset, arguments=arguments, group_by=group_by)


def _arguments(
    data: str, split: str | None, group_by: str | None, images: Path | None
) -> tuple[str, ...]:
    """The words that name the data in a command. None of the values may look like an option."""
    arguments = [path_argument(data)]
    folder = None if images is None else path_argument(images)
    for flag, value in (("--split", split), ("--group-by", group_by), ("--images", folder)):
        if value:
            arguments += [f"{flag}={value}"] if value.startswith("-") else [flag, value]
    return tuple(arguments)


def as_dataset(
    images: DataLike, labels: LabelsLike | None = None, groups: GroupsLike | None = None
) -> Dataset:
    """Accept images with labels, or alone a `Dataset` or anything that `load_dataset` takes."""
    if is_frame(images) or (labels is not None and _is_table_path(images)):
        if isinstance(groups, str):
            return _from_table(_table_of(images), labels, group_by=groups)
        dataset = _from_table(_table_of(images), labels, group_by=None)
    elif labels is not None:
        dataset = Dataset(as_images(images), Labels.of(labels))
        paths = (image for image in dataset.images if isinstance(image, str | os.PathLike))
        missing = [path for path in paths if not Path(path).is_file()]
        if missing:
            raise InputError(
                f"{counted(len(missing), 'image')} not found: {some_of(missing)}. Check the paths."
            )
    elif isinstance(images, Dataset):
        dataset = images
    elif isinstance(images, str | os.PathLike):
        dataset = load_dataset(images)
    else:
        raise InputError("This requires y to be passed, but the target y is None: give the labels.")
    if groups is None:
        return dataset
    if isinstance(groups, str):
        raise InputError("groups lists each image's group. To name a column, use load_dataset.")
    return dataclasses.replace(dataset, groups={"group": list(map(_group_name, groups))})


def _is_table_path(data: object) -> bool:
    return isinstance(data, str | os.PathLike) and has_table_suffix(os.fspath(data))


def _table_of(data: object) -> Table:
    """A frame, or a table's file, which need not hold labels."""
    if isinstance(data, str | os.PathLike):
        return read_table(existing(data), needs_labels=False)
    return frame_table(data)


def _from_table(table: Table, labels: LabelsLike | None, group_by: str | None) -> Dataset:
    """`labels` are one for each row, the name of their column, or None for the table's own."""
    if isinstance(labels, str):
        table = with_label_column(table, labels)
    elif labels is not None:
        return read_rows_with_labels(table, Labels.of(labels), group_by)
    return dataclasses.replace(read_label_table(table, None, group_by, None), group_by=group_by)


def _group_name(group: object) -> str:
    """Plain text, which is the same whether the group came in a list, an array or a table."""
    if isinstance(group, np.ndarray) and group.size == 1:
        group = group.item()
    if isinstance(group, str):
        return str(group)
    if isinstance(group, bytes):
        return os.fsdecode(group)
    # One missing value turns a column of whole numbers into floats.
    if isinstance(group, float | np.floating) and float(group).is_integer():
        return str(int(group))
    return "" if str(group) in ("None", "nan", "<NA>", "NaT") else str(group)


def as_images(images: DataLike) -> Sequence[ImageSource]:
    """Gather the images in a list, one for each row of a table, and refuse one image alone."""
    if is_frame(images) or _is_table_path(images):
        return listed_images(_table_of(images))
    if isinstance(images, str | os.PathLike) and expanded(images).is_dir():
        raise InputError(
            f"{os.fspath(images)} is a folder. Give a list of its images, such as "
            'sorted(Path(folder).glob("*.jpg")).'
        )
    if isinstance(images, str | os.PathLike | Image.Image) or (
        isinstance(images, np.ndarray) and images.dtype.kind in "buif" and _is_one_image(images)
    ):
        raise InputError("Give a list of images. For a single one, write [image].")
    if isinstance(images, Dataset):
        return images.images
    if hasattr(images, "columns"):
        raise InputError("Give a pandas or Polars frame, or this table's column of paths.")
    shape: tuple[int, ...] = tuple(getattr(images, "shape", ()))
    if len(shape) == 3 and shape[0] == 3:
        warn(
            f"An array of the shape {shape} is read as 3 grey images. If it is one "
            "image with its bands first, write [np.moveaxis(image, 0, -1)]. If not, list(images) "
            "hides this notice."
        )
    # Anything that makes its images one by one may write each into the same buffer.
    holds_them_all = isinstance(images, list | tuple) or hasattr(images, "__array__")
    given = cast("Iterable[object]", images)
    each = given if holds_them_all else map(_snapshot, given)
    # Whether each one really is an image shows when it is read.
    return cast("list[ImageSource]", [with_home_expanded(image) for image in each])


def _snapshot(image: object) -> object:
    if not isinstance(image, Image.Image):
        return copy.deepcopy(image)
    with contextlib.suppress(OSError):  # a damaged image is named when it is read
        return image.copy()
    return image


def _is_one_image(array: np.ndarray) -> bool:
    return array.ndim < 3 or (array.ndim == 3 and array.shape[2] in (1, 3, 4))

"""Splitting a data set into a training table and a test table."""

import os
from pathlib import Path

import numpy as np

from viswords.data.csv_cells import csv_text
from viswords.data.inputs import DataLike, GroupsLike, LabelsLike
from viswords.data.label_cells import as_list_cell, read_cells
from viswords.data.labelled import Dataset, Labels
from viswords.data.pixels import PixelRule
from viswords.data.sources import as_dataset
from viswords.data.table_groups import GROUP_COLUMNS
from viswords.data.table_labels import DIFFICULT_COLUMN
from viswords.errors import InputError
from viswords.features.reader import ImageReader
from viswords.runtime.context import open_runtime
from viswords.settings import TEST_SHARE, check_whole
from viswords.validation.groups import group_numbers, identify
from viswords.validation.splits import assign_parts, check_groups_per_class


def split(
    images: DataLike,
    labels: LabelsLike | None = None,
    *,
    groups: GroupsLike | None = None,
    test_size: float = TEST_SHARE,
    random_state: int = 0,
    n_jobs: int | None = None,
) -> tuple[Dataset, Dataset]:
    """Give training and test data, stratified, with groups and copies on one side.

    Copies include near ones: resized, saved again, mirrored, turned, dimmed, or slightly cropped
    or rotated.

    Args:
        images (path, Dataset or list): A folder, a table or a `Dataset`, or a list of paths,
            arrays or Pillow images.
        labels (sequence, default None): With a list of images, each one's label or labels.
        groups (sequence, default None): Each image's group, such as its patient. By default, the
            groups that `load_dataset` finds.
        test_size (float, default 0.25): The share of each class to test on, between 0 and 1.
        random_state (int, default 0): The random seed.
        n_jobs (int, default None): The threads that look for copies. None uses all cores.

    Returns:
        tuple of Dataset: The training data and the test data.

    Raises:
        InputError: If ``test_size`` is not a share, or a class has fewer than two groups or
            distinct images.

    Examples:
        >>> import viswords as vw
        >>> train, test = vw.split("photos/train", test_size=1 / 3)
        >>> len(train), len(test)
        (12, 6)
    """
    if not 0 < test_size < 1:
        raise InputError(
            f"test_size must be a share, such as 0.3 (or 30% to --test-size), not {test_size}."
        )
    check_whole("random_state (--seed)", random_state, least=0)
    dataset, reader = as_dataset(images, labels, groups), ImageReader(PixelRule(), any_bands=True)
    with open_runtime(n_jobs, cache=False) as runtime:
        identities = identify(dataset, reader, runtime)
        numbers = group_numbers(
            dataset, identities.fingerprints, identities.signatures, runtime.threads
        )
    check_groups_per_class(dataset.labels, numbers, 2, "a split")
    rng = np.random.default_rng(random_state)
    parts = assign_parts(dataset.labels, numbers, [1 - test_size, test_size], rng)
    return dataset.take(np.flatnonzero(parts == 0)), dataset.take(np.flatnonzero(parts == 1))


def table_text(dataset: Dataset, file: Path) -> str:
    """A row for each label of each image, with the paths relative to `file` where they can be.

    An image with no label has one row, whose label is empty.
    """
    folder, labels = file.resolve().parent, dataset.labels
    kinds = [kind if kind in GROUP_COLUMNS else "group" for kind in dataset.groups]
    columns, difficult = list(dataset.groups.values()), _difficult_cells(labels)
    if difficult is not None:
        kinds, columns = [*kinds, DIFFICULT_COLUMN], [*columns, difficult]
    label_cells = cells_of_labels(labels)
    rows = [["path", "label", *kinds]]
    for image, indicator, *more in zip(dataset.images, labels.indicator, *columns, strict=True):
        path = Path(str(image)).parent.resolve() / Path(str(image)).name
        if path.anchor == folder.anchor:
            path = Path(os.path.relpath(path, folder))
        for label in [label_cells[at] for at in np.flatnonzero(indicator)] or [""]:
            rows.append([path.as_posix(), label, *more])
            _check_is_text(rows[-1], str(image))
    return csv_text(rows)


def cells_of_labels(labels: Labels) -> list[str]:
    """Each class's name, or lists of one if a name such as "sand trees" would be read as two."""
    names = [str(name) for name in labels.classes]
    used = [name for name, inside in zip(names, labels.indicator.T, strict=True) if inside.any()]
    as_read, _ = read_cells(used)
    if all(as_read[name] == [name.strip()] == name.splitlines() for name in used):
        return names
    return [as_list_cell([name]) for name in names]


def _difficult_cells(labels: Labels) -> list[str] | None:
    """Each image's labels that count neither way, or None if the table needs no such column.

    If no image has two labels, no path is repeated. The column is then written even if it is
    empty, to show the table's reader that an image may have several labels.
    """
    unsure = np.zeros_like(labels.indicator) if labels.unsure is None else labels.unsure
    has_repeats = (labels.indicator.sum(axis=1) > 1).any()
    if not labels.multilabel or (has_repeats and not unsure.any()):
        return None
    return [
        as_list_cell(str(labels.classes[at]) for at in np.flatnonzero(row)) if row.any() else ""
        for row in unsure
    ]


def _check_is_text(cells: list[str], image: str) -> None:
    try:
        "".join(cells).encode()
    except UnicodeEncodeError:
        shown = os.fsencode(image).decode(errors="backslashreplace")
        raise InputError(
            f"{shown}: its path is not UTF-8, so a table cannot name it. Rename the file or folder."
        ) from None

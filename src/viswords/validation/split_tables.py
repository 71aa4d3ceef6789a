"""Splitting a data set into a training table and a test table."""

import io
import os
from pathlib import Path
from typing import Any

import numpy as np

from viswords.data.csv_cells import write_csv
from viswords.data.labelled import Dataset
from viswords.data.sources import GROUP_COLUMNS, as_dataset
from viswords.encoding.describer import Describer
from viswords.errors import InputError, counted, warn
from viswords.runtime.context import open_runtime
from viswords.settings import TEST_SHARE, Settings
from viswords.validation.groups import fingerprints_of, group_numbers
from viswords.validation.splits import check_groups_per_class, deal


def split(
    images: Any,
    labels: Any = None,
    *,
    groups: Any = None,
    test_size: float = TEST_SHARE,
    random_state: int = 0,
    n_jobs: int | None = None,
) -> tuple[Dataset, Dataset]:
    """Give training and test data, stratified, with each group and copy of a file on one side.

    The images are given as for `ImageClassifier.fit`. `test_size` is a share between 0 and 1.
    """
    if not 0 < test_size < 1:
        raise InputError(
            f"test_size must be a share, such as 0.3 (or 30% to --test-size), not {test_size}."
        )
    dataset, settings = as_dataset(images, labels, groups), Settings.of(random_state=random_state)
    with open_runtime(n_jobs, cache=False) as runtime:
        numbers = group_numbers(dataset, fingerprints_of(dataset, Describer.of(settings), runtime))
    check_groups_per_class(dataset.labels, numbers, 2, "a split")
    rng = np.random.default_rng(random_state)
    parts = deal(dataset.labels, numbers, [1 - test_size, test_size], rng)
    return dataset.take(np.flatnonzero(parts == 0)), dataset.take(np.flatnonzero(parts == 1))


def table_text(dataset: Dataset, file: Path) -> str:
    """A row for each label of each image, with the paths relative to `file` where they can be."""
    folder, labels = file.resolve().parent, dataset.labels
    kinds = [kind if kind in GROUP_COLUMNS else "group" for kind in dataset.groups]
    rows: list[list[Any]] = [["path", "label", *kinds]]
    for image, member, *groups in zip(
        dataset.images, labels.member, *dataset.groups.values(), strict=True
    ):
        path = Path(str(image)).parent.resolve() / Path(str(image)).name
        if path.anchor == folder.anchor:
            path = Path(os.path.relpath(path, folder))
        rows += [[path.as_posix(), labels.classes[at], *groups] for at in np.flatnonzero(member)]
    if unlabelled := int((~labels.member.any(axis=1)).sum()):
        warn(f"{file} leaves out {counted(unlabelled, 'image')} with no label.")
    if labels.unsure is not None and labels.unsure.any():
        warn(f"{file} cannot mark entries as difficult, so they become negatives.")
    write_csv(text := io.StringIO(), rows)
    return text.getvalue()

"""Checking a data set: every check in turn, and their findings by the images' names."""

import os
from collections.abc import Sequence
from typing import Any, cast

import numpy as np

from viswords.audit.copies import copies_across, families_of, groups_across, has_different_labels
from viswords.audit.learning import learn_from
from viswords.audit.result import Audit
from viswords.audit.sets import Sets, load_sets
from viswords.audit.unusable import unusable_images
from viswords.data.frames import is_frame
from viswords.data.inputs import DataLike, Frame, GroupsLike, LabelsLike
from viswords.data.labelled import Dataset
from viswords.data.runner import name_of_image
from viswords.data.sources import as_dataset
from viswords.errors import InputError, counted
from viswords.features.catalogue import reader_for
from viswords.features.reader import ImageReader
from viswords.runtime.context import Runtime, open_runtime, pop_runtime_options
from viswords.runtime.files import StrPath
from viswords.settings import Settings
from viswords.validation.groups import identify


def check(
    data: DataLike,
    other: StrPath | Frame | Dataset | LabelsLike | None = None,
    *,
    labels: LabelsLike | None = None,
    groups: GroupsLike | None = None,
    split: str | None = None,
    group_by: str | None = None,
    images: StrPath | None = None,
    preset: str = "default",
    **settings: object,
) -> Audit:
    """Look for copies, suspect labels, bad images, small classes and overlap between sets.

    It changes no file. Data that cannot be trained on is checked as far as it can be.

    Args:
        data (path, frame, Dataset or iterable of images): A folder, a table, a Pascal VOC root, a
            frame or a `Dataset`, or paths, arrays or Pillow images. Each of its parts, such as
            ``train`` and ``test``, is a set of its own.
        other (path, frame, Dataset or sequence, default None): A second set, such as the test
            images. After a list of images, it may be their labels instead.
        labels (sequence or None, default None): With a list of images, each one's label or labels.
        groups (sequence or None, default None): The group of each image of `data`, such as its
            patient. None takes the groups that `load_dataset` finds.
        split (str, default None): Check only this part, as in `load_dataset`.
        group_by (str, default None): A table's column, "folder" or "none", as in `load_dataset`.
        images (str or path, default None): The folder with the images of a table or VOC root.
        preset (str, default "default"): The preset of the model that judges labels and outliers.
        **settings: Any other arguments of `ImageClassifier`, except `keep`, `n_topics` and
            `per_class_vocabulary`.

    Returns:
        Audit: The findings, and what to do about them.

    Raises:
        InputError: If the data cannot be found or understood, or a setting is wrong.

    Examples:
        >>> import shutil
        >>> import viswords as vw
        >>> _ = shutil.copy("photos/train/blobs/06.png", "photos/test/blobs/copy.png")
        >>> found = vw.check("photos/train", "photos/test", n_words=100)
        >>> [len(paths) for paths in found.near_copies], len(found.shared_images)
        ([2], 1)
    """
    options = pop_runtime_options(settings)
    chosen = Settings.of(preset, **settings)
    if labels is None and not _holds_labels(data) and not _holds_labels(other):
        labels, other = cast("LabelsLike | None", other), None
    if other is not None and not _holds_labels(other):
        raise InputError("The second set must be a path, a frame or a Dataset. Pass labels=...")
    if labels is not None or groups is not None or not _holds_labels(data):
        data = as_dataset(data, labels, groups)
    sources = cast("list[StrPath | Frame | Dataset]", [data] if other is None else [data, other])
    sets = load_sets(sources, split, group_by, images)
    with open_runtime(**options) as runtime:
        return audit_sets(sets, chosen, runtime)


def _holds_labels(data: object) -> bool:
    return isinstance(data, str | os.PathLike | Dataset) or is_frame(data)


def audit_sets(given: Sequence[Dataset], settings: Settings, runtime: Runtime) -> Audit:
    reader, sets = reader_for(settings), Sets.of(given)
    if not isinstance(reader, ImageReader):
        raise InputError("check needs images, not precomputed descriptors. Choose other features.")
    if settings.keep is not None or settings.n_topics is not None or settings.per_class_vocabulary:
        raise InputError(
            "check uses words that have seen no label. "
            "Leave out keep, n_topics and per_class_vocabulary."
        )
    whole = sets.whole
    identities = identify(whole, reader, runtime)
    unusable = unusable_images(whole, identities.signatures, reader.pixel_rule, runtime)
    usable = np.delete(np.arange(len(whole)), list(unusable))
    families, n_alike = families_of(whole, identities, usable, runtime.threads)
    learned = learn_from(whole, usable, settings, runtime)
    unusable |= learned.unusable

    names = [name_of_image(image, at) for at, image in enumerate(whole.images)]
    labels = whole.labels.tolist()

    def row(at: int, **more: object) -> dict[str, Any]:
        return {"path": names[at], "label": labels[at], **more}

    return Audit(
        sets=_set_sizes(sets, list(unusable)),
        near_copies=[[names[at] for at in family] for family in families],
        conflicting_copies=[
            [row(at) for at in family]
            for family in families
            if has_different_labels(family, whole.labels)
        ],
        suspect_labels=[row(at, **fields) for at, fields in learned.suspects.items()],
        unusable=[row(at, reason=unusable[at]) for at in sorted(unusable)],
        outliers=[row(at, reason=reason) for at, reason in learned.outliers.items()],
        shared_images=[
            row(at, copy_of=names[original])
            for at, original in sorted(copies_across(families, sets).items())
        ],
        shared_groups=groups_across(sets),
        accuracy=learned.accuracy,
        not_checked=[*learned.not_checked, *_too_alike(n_alike), *_unmatched_groups(sets)],
        dataset=whole,
    )


def _set_sizes(sets: Sets, unusable: list[int]) -> list[dict[str, Any]]:
    labels, present = sets.whole.labels, sets.whole.labels.indicator.copy()
    present[unusable] = False
    sizes = (present[sets.set_of == at].sum(axis=0).tolist() for at in range(len(sets.each)))
    return [
        {
            "name": each.name,
            "n_images": len(each),
            "class_sizes": dict(zip(labels.classes, its_sizes, strict=True)),
        }
        for each, its_sizes in zip(sets.each, sizes, strict=True)
    ]


def _too_alike(n_images: int) -> list[str]:
    note = (
        f"{counted(n_images, 'image looks', 'images look')} like so many others that only almost "
        "equal copies were looked for among them."
    )
    return [note] if n_images else []


def _unmatched_groups(sets: Sets) -> list[str]:
    return [
        f"{each.name} has no groups by {kind}, so it was not checked for shared ones."
        for kind in sets.whole.groups
        for each in sets.each
        if kind not in each.groups
    ]

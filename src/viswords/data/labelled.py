"""Images with their labels and groups."""

import dataclasses
from collections.abc import Collection, Mapping, Sequence, Sized
from dataclasses import dataclass
from typing import Any, TypeGuard, cast

import numpy as np

from viswords.data.pixels import ImageSource
from viswords.data.runner import name_of_image
from viswords.data.table_groups import GROUP_COLUMNS
from viswords.data.table_labels import DIFFICULT_COLUMN
from viswords.errors import InputError, counted, some_of
from viswords.runtime.tabular import Tabular, html_table, records_of

type Label = str | int | float


@dataclass(frozen=True, eq=False, repr=False)
class Labels(Tabular):
    """Which classes each image has.

    Attributes:
        classes: the distinct labels, sorted.
        indicator: (images, classes) booleans.
        multilabel: whether an image may have any number of labels, rather than exactly one.
        unsure: (images, classes) booleans for the entries that count neither way, or None.
        by_position: whether they came as a bare matrix, whose classes are only column numbers.
    """

    classes: tuple[Label, ...]
    indicator: np.ndarray
    multilabel: bool = False
    unsure: np.ndarray | None = None
    by_position: bool = False

    @classmethod
    def of(cls, labels: object) -> Labels:
        """From one label an image, a collection of labels an image, or a 0/1 matrix."""
        if isinstance(labels, Labels):
            return labels
        if isinstance(labels, Mapping):
            raise InputError("Give the labels as a list in the images' order, not a dictionary.")
        if hasattr(labels, "toarray"):
            labels = labels.toarray()
        names = getattr(labels, "columns", None)
        if hasattr(labels, "__array__") or _is_table(labels):
            array = np.asarray(labels)
            if array.ndim == 2 and array.shape[1] == 1:
                array = array[:, 0]
            elif array.ndim == 2:
                if not np.isin(array, (0, 1)).all():
                    raise InputError(
                        "A matrix of labels, one column a class, may hold only 0 or 1."
                    )
                classes = range(array.shape[1]) if names is None else list(names)
                return cls(tuple(classes), array.astype(bool), True, None, names is None)
            labels = array.tolist()
        if not _is_collection(labels):
            raise InputError(f"Give one label for each image, not {labels!r}.")
        several = any(_is_collection(label) for label in labels)
        return cls.of_sets([each if _is_collection(each) else [each] for each in labels], several)

    @classmethod
    def of_sets(cls, sets: Sequence[Collection[object]], multilabel: bool) -> Labels:
        distinct = {label for labels in sets for label in labels}
        distinct = {label.item() if isinstance(label, np.generic) else label for label in distinct}
        if not all(isinstance(label, str) for label in distinct) and not all(
            isinstance(label, int | float) and float(label).is_integer() for label in distinct
        ):
            raise InputError(
                "Unknown label type: labels must be all text or all whole numbers, none of them "
                f"missing or continuous, but they include {some_of(sorted(map(repr, distinct)))}."
            )
        classes = tuple(sorted(cast("set[Label]", distinct)))
        column: dict[object, int] = {label: at for at, label in enumerate(classes)}
        indicator = np.zeros((len(sets), len(classes)), bool)
        rows = [row for row, labels in enumerate(sets) for _ in labels]
        indicator[rows, [column[label] for labels in sets for label in labels]] = True
        return cls(classes, indicator, multilabel)

    def __len__(self) -> int:
        return len(self.indicator)

    @property
    def counted(self) -> np.ndarray:
        """For each image and class, whether its yes or no is sure enough to be scored."""
        return np.ones_like(self.indicator) if self.unsure is None else ~self.unsure

    def take(self, rows: Sequence[int] | np.ndarray) -> Labels:
        positions = np.asarray(rows, int) if isinstance(rows, Sequence) else rows
        unsure = None if self.unsure is None else self.unsure[positions]
        return dataclasses.replace(self, indicator=self.indicator[positions], unsure=unsure)

    def tolist(self) -> list[Label] | list[list[Label]]:
        """Each image's label, or with several labels its list of them."""
        if self.multilabel:
            return [[self.classes[at] for at in np.flatnonzero(row)] for row in self.indicator]
        return [self.classes[at] for at in self.indicator.argmax(axis=1)]

    def headline(self) -> str:
        classes = counted(len(self.classes), "class", "classes")
        several = ", any number an image" if self.multilabel else ""
        return f"{counted(len(self), 'image')} in {classes} ({some_of(self.classes)}){several}"

    def records(self) -> list[dict[str, Any]]:
        return [{"label": label} for label in self.tolist()]

    def record_columns(self) -> Sequence[str]:
        return ("label",)

    def html_body(self) -> str:
        sizes = zip(self.classes, self.indicator.sum(axis=0).tolist(), strict=True)
        return html_table([{"class": name, "images": size} for name, size in sizes])


def _is_table(labels: object) -> bool:
    """Nested lists mean what an array does if they are one column, or rows of 0 and 1."""
    if not _is_collection(labels):
        return False
    rows = [row for row in labels if isinstance(row, list | tuple | np.ndarray)]
    if len(rows) < len(labels):
        return False
    lengths = {len(row) for row in rows}
    return lengths == {1} or (len(lengths) == 1 and all(set(row) <= {0, 1} for row in rows))


def _is_collection(value: object) -> TypeGuard[Collection[object]]:
    return isinstance(value, Collection) and not isinstance(value, str | bytes)


@dataclass(frozen=True, eq=False, repr=False)
class Dataset(Tabular):
    """Labelled images, as `load_dataset` and `split` give them.

    It stands for images, labels and groups together in `fit`, `evaluate` and `compare`.
    ``to_frame()`` gives one row an image, with its path, label and groups.

    Args:
        images (sequence): Paths, arrays or Pillow images.
        labels (Labels): Their labels. ``labels.classes`` names the classes, and
            ``labels.tolist()`` gives each image's label or labels.
        groups (dict, default empty): For each kind of group, such as "patient", each image's
            group, or "" for none.
        name (str, default "the data"): What messages call the data.
        arguments (tuple of str, default ("DATA",)): What names it on the command line.
        group_by (str, default None): The grouping that was asked for, if any.

    Raises:
        InputError: If the labels or groups are not as many as the images.

    Examples:
        >>> import viswords as vw
        >>> data = vw.load_dataset("photos/train")
        >>> first_two = data.take([0, 1])
        >>> len(first_two), first_two.labels.tolist()
        (2, ['across', 'across'])
    """

    images: Sequence[ImageSource]
    labels: Labels
    groups: dict[str, list[str]] = dataclasses.field(default_factory=dict)
    name: str = "the data"
    arguments: tuple[str, ...] = ("DATA",)
    group_by: str | None = None

    def __post_init__(self) -> None:
        columns: dict[str, Sized] = {"labels": self.labels, **self.groups}
        for kind, values in columns.items():
            if len(values) != len(self.images):
                raise InputError(
                    f"There are {len(self.images):,} images, but '{kind}' has "
                    f"{len(values):,} entries. Give one for each image."
                )

    def __len__(self) -> int:
        return len(self.images)

    def headline(self) -> str:
        grouped = f", grouped by {some_of(list(self.groups))}" if self.groups else ""
        return self.labels.headline() + grouped

    def records(self) -> list[dict[str, Any]]:
        """One row an image, which as a frame is read back with the same labels and groups."""
        return records_of(self._columns())

    def record_columns(self) -> Sequence[str]:
        return list(self.take([])._columns())

    def html_body(self) -> str:
        return self.labels.html_body() + html_table(self.records(), limit=5)

    def _columns(self) -> dict[str, Sequence[object]]:
        paths = [name_of_image(image, at) for at, image in enumerate(self.images)]
        columns: dict[str, Sequence[object]] = {"path": paths, "label": self.labels.tolist()}
        for kind, names in self.groups.items():
            # Under any other header, a table's reader would not group by the column.
            header = kind if kind in GROUP_COLUMNS else "group"
            while header in columns:
                header += "_"
            columns[header] = [name or None for name in names]
        if self.labels.unsure is not None:
            unsure = Labels(self.labels.classes, self.labels.unsure, multilabel=True)
            columns[DIFFICULT_COLUMN] = unsure.tolist()
        return columns

    def take(self, rows: Sequence[int] | np.ndarray) -> Dataset:
        """Choose some of the images, with their labels and groups.

        Args:
            rows (sequence of int): Their positions.

        Returns:
            Dataset: Those images, in that order.

        Raises:
            IndexError: If a position is past the end.

        Examples:
            >>> import viswords as vw
            >>> vw.load_dataset("photos/train").take([17, 0]).labels.tolist()
            ['down', 'across']
        """
        groups = {kind: [names[row] for row in rows] for kind, names in self.groups.items()}
        return Dataset(
            [self.images[row] for row in rows], self.labels.take(rows), groups, self.name
        )

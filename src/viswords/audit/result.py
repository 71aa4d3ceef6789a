"""What a check finds."""

import html
from dataclasses import dataclass
from typing import Any

from viswords.audit.advice import steps_for
from viswords.data.labelled import Dataset
from viswords.data.runner import name_of_image
from viswords.errors import counted
from viswords.runtime.files import StrPath
from viswords.runtime.tabular import Tabular, html_table

Row = dict[str, Any]

_COLUMNS = ("path", "label", "finding", "detail")
_IN_SUMMARY = (
    "advice", "not_checked", "sets", "near_copies", "conflicting_copies", "unusable", "outliers",
    "shared_images", "shared_groups", "accuracy", "suspect_labels",
)  # fmt: skip


@dataclass(frozen=True, eq=False, repr=False)
class Audit(Tabular):
    """What `check` gives. An image that is no file has a "path" such as "image 3".

    Attributes:
        sets (list of dict): Each set's "name" and "n_images", and in "class_sizes" the number of
            usable images of each class.
        near_copies (list of list of str): The paths of each picture's copies, identical or near.
        conflicting_copies (list of list of dict): Those whose labels differ, as "path" and "label".
        suspect_labels (list of dict): Every image whose label could be judged, most suspect first:
            its "path" and "label", the "suggested" label, which further down is the same, their
            probabilities "score" and "suggested_score", and whether the label is "doubtful".
        unusable (list of dict): Blank and unreadable images, as "path", "label" and "reason".
        outliers (list of dict): Images that are unlike the rest, likewise, most unlike first.
        shared_images (list of dict): The "path" and "label" of each image that is a "copy_of" one
            in an earlier set.
        shared_groups (list of dict): Each "group" of some "kind", such as a patient, that is in
            several sets, with its "n_images" in each.
        accuracy (float or None): The mean class accuracy of the held-out predictions. It is None
            with several labels an image, or if no label could be judged.
        not_checked (list of str): What could not be checked, and why.
        dataset (Dataset): The images of all the sets, one set after the other.

    Examples:
        >>> import viswords as vw
        >>> found = vw.check("photos/train", n_words=100)
        >>> found.sets[0]["class_sizes"]
        {'across': 6, 'blobs': 6, 'down': 6}
        >>> len(found.suspect_labels), found.doubtful_labels
        (18, [])
    """

    sets: list[Row]
    near_copies: list[list[str]]
    conflicting_copies: list[list[Row]]
    suspect_labels: list[Row]
    unusable: list[Row]
    outliers: list[Row]
    shared_images: list[Row]
    shared_groups: list[Row]
    accuracy: float | None
    not_checked: list[str]
    dataset: Dataset

    @property
    def doubtful_labels(self) -> list[Row]:
        """The first rows of `suspect_labels`: those that are worth a look."""
        return [row for row in self.suspect_labels if row["doubtful"]]

    @property
    def advice(self) -> list[str]:
        """What to do, the gravest first. It is empty if nothing was found."""
        return list(map(str, steps_for(self)))

    def summary(self) -> dict[str, Any]:
        """Give the findings as plain values.

        Returns:
            dict: What ``viswords check --json`` prints.
        """
        return {name: getattr(self, name) for name in _IN_SUMMARY}

    def save_page(self, path: StrPath) -> None:
        """Write one self-contained HTML page, with the advice and the pictures.

        Args:
            path (str or path): The file. It may replace only another of viswords' pages.

        Raises:
            InputError: If the file cannot be written.
        """
        from viswords.audit.page import write_audit_page

        write_audit_page(self, path)

    def headline(self) -> str:
        """Sum up the audit.

        Returns:
            str: One sentence.
        """
        findings = "; ".join(step.finding for step in steps_for(self)) or "found nothing to fix"
        partly = ", though not fully" if self.not_checked else ""
        return f"Checked {counted(len(self.dataset), 'image')}{partly}: {findings}."

    def records(self) -> list[Row]:
        """List what was found in each image.

        Returns:
            list of dict: A "path", its "label", the "finding" and a "detail". An image has one
            row for each finding, and none if it is in order.
        """
        found = [
            *((row, "in another set", row["copy_of"]) for row in self.shared_images),
            *((row, "unusable", row["reason"]) for row in self.unusable),
            *(
                (row, "copies with different labels", family[0]["path"])
                for family in self.conflicting_copies
                for row in family
            ),
            *((row, "suspect label", label_text(row["suggested"])) for row in self.doubtful_labels),
            *((row, "outlier", row["reason"]) for row in self.outliers),
            *((row, "near copy", rows[0]["path"]) for rows in self.copy_rows() for row in rows[1:]),
        ]
        return [
            dict(zip(_COLUMNS, (row["path"], row["label"], finding, detail), strict=True))
            for row, finding, detail in found
        ]

    def record_columns(self) -> tuple[str, ...]:
        return _COLUMNS

    def html_body(self) -> str:
        items = "".join(f"<li>{html.escape(each)}</li>" for each in self.advice + self.not_checked)
        return f"<ul>{items}</ul>{html_table(self.records())}"

    def copy_rows(self) -> list[list[Row]]:
        """Give `near_copies` with their labels.

        Returns:
            list of list of dict: The "path" and "label" of each picture's copies.
        """
        names = (name_of_image(image, at) for at, image in enumerate(self.dataset.images))
        labels = dict(zip(names, self.dataset.labels.tolist(), strict=True))
        return [[{"path": p, "label": labels[p]} for p in paths] for paths in self.near_copies]


def label_text(label: object) -> str:
    return (", ".join(map(str, label)) or "no label") if isinstance(label, list) else str(label)


def class_table(audit: Audit) -> list[list[str]]:
    """A header and then each class's usable images in each set, the smallest classes first."""
    sizes = [each["class_sizes"] for each in audit.sets]
    names = ["images"] if len(sizes) == 1 else [each["name"] for each in audit.sets]
    classes = sorted(sizes[0], key=sizes[0].get)
    return [["class", *names], *([str(c), *(f"{each[c]:,}" for each in sizes)] for c in classes)]


def group_table(audit: Audit) -> list[list[str]]:
    """A header and then each shared group's images in each set."""
    names = [each["name"] for each in audit.sets]
    rows = (
        [f"{row['kind']} {row['group']}", *(f"{row['n_images'].get(name, 0):,}" for name in names)]
        for row in audit.shared_groups
    )
    return [["group", *names], *rows]

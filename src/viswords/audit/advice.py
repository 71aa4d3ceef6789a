"""What to do about an audit's findings, the gravest first."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from viswords.errors import counted, some_of

if TYPE_CHECKING:
    from viswords.audit.result import Audit

FEWEST_IMAGES = 5
_LOPSIDED = 10


@dataclass(frozen=True)
class Step:
    """One thing to do. `section` names the field of the audit that has the details."""

    section: str
    finding: str
    remedy: str

    def __str__(self) -> str:
        return f"{self.finding}. {self.remedy}"


def steps_for(audit: Audit) -> Iterator[Step]:
    if n := len(audit.shared_images):
        yield Step(
            "shared_images",
            f"{counted(n, 'image is a copy', 'images are copies')} from another set",
            "Keep each picture in one set only, or the test score will be too high.",
        )
    if n := len(audit.shared_groups):
        yield Step(
            "shared_groups",
            f"{counted(n, 'group is', 'groups are')} in more than one set",
            "Move each group to one side, or let viswords split divide all the images again.",
        )
    if n := len(audit.unusable):
        yield Step(
            "unusable",
            f"{counted(n, 'image is', 'images are')} blank or unreadable",
            "Replace or remove each one.",
        )
    if n := len(audit.conflicting_copies):
        yield Step(
            "conflicting_copies",
            f"{counted(n, 'picture has', 'pictures have')} copies with different labels",
            "Keep the copy whose label is right.",
        )
    if n := len(audit.doubtful_labels):
        yield Step(
            "suspect_labels",
            f"{counted(n, 'label looks', 'labels look')} wrong",
            "Look at each image before you change its label, because the model errs too.",
        )
    if n := len(audit.outliers):
        yield Step(
            "outliers",
            f"{counted(n, 'image is', 'images are')} unlike the rest",
            "Remove any accidents. Sound data has a few such images too, and those should stay.",
        )
    yield from _about_classes(audit)
    if n := len(audit.near_copies):
        yield Step(
            "near_copies",
            f"{counted(n, 'picture has', 'pictures have')} near copies",
            "Those within one set and class can stay: viswords keeps them together in its splits.",
        )


def _about_classes(audit: Audit) -> Iterator[Step]:
    first, *others = audit.sets
    sizes = {name: size for name, size in first["class_sizes"].items() if size}
    small = {name: size for name, size in first["class_sizes"].items() if size < FEWEST_IMAGES}
    where = f" in {first['name']}" if others else ""
    if len(first["class_sizes"]) == 1:
        yield Step(
            "sets",
            "There is only one class, and a classifier needs two",
            "Give each class its own subfolder or label.",
        )
    if small:
        listed = some_of(
            [f"{name} ({small[name]})" for name in sorted(small, key=small.__getitem__)]
        )
        yield Step(
            "sets",
            f"{counted(len(small), 'class has', 'classes have')} fewer than {FEWEST_IMAGES} "
            f"usable images{where}: {listed}",
            "Check the spelling, and add images or leave the class out.",
        )
    elif max(sizes.values(), default=0) >= _LOPSIDED * min(sizes.values(), default=1):
        largest, least = max(sizes, key=sizes.__getitem__), min(sizes, key=sizes.__getitem__)
        yield Step(
            "sets",
            f"The classes differ much in size{where}, from {least} ({sizes[least]:,}) to "
            f"{largest} ({sizes[largest]:,})",
            "Training allows for that, but new images help the small classes most.",
        )
    for each in others:
        if missing := [name for name in sizes if not each["class_sizes"][name]]:
            yield Step(
                "sets",
                f"{each['name']} has no usable image of {some_of(missing)}",
                "Add some, or its score will say nothing about them.",
            )

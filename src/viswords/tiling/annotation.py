"""What masks and regions have in common: they give each pixel of a window a class, or none."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

import numpy as np

from viswords.data.image_finder import composed
from viswords.runtime.files import valid_text

_NO_CLASS = frozenset({"unlabelled", "unlabeled", "no label", "ignore", "ignore*"})


class Window(NamedTuple):
    left: int
    top: int
    width: int
    height: int


@dataclass(frozen=True, eq=False)
class PixelLabels:
    """The classes of a window's pixels.

    Attributes:
        numbers: for each pixel, its place in `names`.
        names: each a class, or None for no class.
        unknown: for the places that stand for a colour or value that is in no class, its text.
    """

    numbers: np.ndarray
    names: Sequence[str | None]
    unknown: dict[int, str] = field(default_factory=dict)


class Annotation(Protocol):
    def labels_in(self, window: Window) -> PixelLabels | None:
        """None says, at no cost, that nothing here has a class."""


def tidy_name(text: str) -> str:
    """Spellings that look alike become one: control characters and runs of spaces are a space."""
    return composed(re.sub(r"[\s\x00-\x1f\x7f]+", " ", valid_text(text)).strip())


def class_or_none(name: str, unlabelled: Sequence[str]) -> str | None:
    left_out = _NO_CLASS | {tidy_name(text).casefold() for text in unlabelled}
    return None if name.casefold() in left_out else name

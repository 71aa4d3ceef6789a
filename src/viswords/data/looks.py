"""The facts about an image that do not depend on any vocabulary."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from viswords.data.flaws import FLAWS, detail_flaws
from viswords.data.pixels import Picture
from viswords.data.signatures import SIGNATURE_BYTES, signature_of

N_LOOK_ARRAYS = 3


@dataclass(frozen=True, eq=False)
class Look:
    """The defaults stand for descriptors that came without a picture.

    Attributes:
        size: its upright (width, height) before any shrinking.
        is_grey: whether an extractor looked for colour and there was none.
        flaws: a measure for each of `FLAWS`.
        signature: alike for near copies.
    """

    size: tuple[int, int] = (0, 0)
    shrunk: bool = False
    is_grey: bool = False
    flaws: np.ndarray = field(default_factory=lambda: np.zeros(len(FLAWS), np.float32))
    signature: np.ndarray = field(default_factory=lambda: np.zeros(SIGNATURE_BYTES, np.uint8))

    @classmethod
    def of(cls, picture: Picture) -> Self:
        in_colour = picture.pixels.ndim == 3
        grey = picture.pixels[..., 0] if in_colour else picture.pixels
        return cls(
            picture.original_size,
            grey.shape[::-1] != picture.original_size,
            in_colour and not picture.has_colour,
            np.concatenate([picture.exposure, detail_flaws(grey)]),
            signature_of(grey),
        )

    def to_arrays(self) -> list[np.ndarray]:
        """`N_LOOK_ARRAYS` arrays, for the cache."""
        return [np.array([*self.size, self.shrunk, self.is_grey]), self.flaws, self.signature]

    @classmethod
    def from_arrays(cls, arrays: Sequence[np.ndarray]) -> Self:
        width, height, shrunk, is_grey = arrays[0].tolist()
        return cls((width, height), bool(shrunk), bool(is_grey), arrays[1], arrays[2])

"""Where a map's windows lie, and the fixed blocks in which they are read."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from viswords.runtime.workers import slices


@dataclass(frozen=True)
class Windows:
    """A map's pixel covers `step` x `step` of the image's, and its window is centred on them.

    A window that would cross an edge is moved inside. Sizes are (width, height), in the image's
    pixels at full resolution.

    Attributes:
        scale: the model's pixels for each of the image's.
    """

    image_size: tuple[int, int]
    window: tuple[int, int]
    step: int
    scale: float = 1.0

    @property
    def shape(self) -> tuple[int, int]:
        """The map's rows and columns."""
        width, height = self.image_size
        return -(-height // self.step), -(-width // self.step)

    @property
    def size(self) -> tuple[int, int]:
        """The window's size, which is at most the image's."""
        return min(self.window[0], self.image_size[0]), min(self.window[1], self.image_size[1])

    def starts(self, axis: int, cells: np.ndarray) -> np.ndarray:
        """The left edges (axis 0) or the tops (axis 1) of the windows of some columns or rows."""
        side = self.size[axis]
        centred = cells * self.step + (self.step - side) // 2
        return np.asarray(centred.clip(0, self.image_size[axis] - side))

    def blocks(self, most_a_side: int) -> Iterator[tuple[slice, slice]]:
        """The map's rows and columns, in blocks of about equal size."""
        rows, columns = (slices(n, -(-n // -(-n // most_a_side))) for n in self.shape)
        return itertools.product(rows, columns)

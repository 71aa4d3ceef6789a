"""The turned, mirrored and tiled views of an image whose descriptors are pooled together."""

import itertools
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field
from typing import cast

import numpy as np

from viswords.data.pixels import Picture, as_rgb

N_TURNS = {"none": 1, "mirror": 2, "all": 8}
MIRRORED, FLIPPED, TRANSPOSED = 1, 2, 4


@dataclass(frozen=True, eq=False)
class View:
    """One tile of an image, perhaps turned, and whatever extractors have computed from it.

    Attributes:
        pixels: as `PixelRule.read` gives them, with or without colour.
        black: as in `Picture`.
        corner: the tile's (left, top) in the whole turned image.
        turn: a sum of `MIRRORED`, `FLIPPED` and `TRANSPOSED`.
    """

    pixels: np.ndarray
    black: float = 0.0
    corner: tuple[int, int] = (0, 0)
    turn: int = 0
    _computed: dict[Hashable, object] = field(default_factory=dict)

    @property
    def size(self) -> tuple[int, int]:
        return self.pixels.shape[1], self.pixels.shape[0]

    @property
    def grey(self) -> np.ndarray:
        grey = self.pixels if self.pixels.ndim == 2 else self.pixels[..., 0]
        return self.once("grey", lambda: np.ascontiguousarray(grey))

    @property
    def rgb(self) -> np.ndarray:
        return self.once("rgb", lambda: as_rgb(self.pixels, self.black))

    def once[T](self, key: Hashable, compute: Callable[[], T]) -> T:
        """Lets several extractors share one piece of work, such as a run of a network."""
        if key not in self._computed:
            self._computed[key] = compute()
        return cast("T", self._computed[key])


def views_of(picture: Picture, symmetry: str, tile_size: int) -> Iterator[View]:
    """Yield each tile of each turn, so that a huge image's descriptors are never held whole."""
    for turn in range(N_TURNS[symmetry]):
        seen = picture.pixels.swapaxes(0, 1) if turn & TRANSPOSED else picture.pixels
        seen = seen[:: -1 if turn & FLIPPED else 1, :: -1 if turn & MIRRORED else 1]
        rows, columns = (_spans(side, tile_size) for side in seen.shape[:2])
        for (top, bottom), (left, right) in itertools.product(rows, columns):
            yield View(seen[top:bottom, left:right], picture.black, (left, top), turn)


def _spans(length: int, most: int) -> list[tuple[int, int]]:
    count = -(-length // most)
    return list(itertools.pairwise(length * k // count for k in range(count + 1)))

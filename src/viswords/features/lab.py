"""The small Lab-like image that patches and colour words are both taken from."""

import math
from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
from PIL import Image

from viswords.data.bands import RGB
from viswords.features.base import Extractor, Features
from viswords.features.lattice import fill_lattice
from viswords.features.views import View
from viswords.settings import Settings, check_whole

MAX_SIZE = 160
_STEP_OF_SYMMETRY = {"none": 2, "mirror": 2, "all": 5}
_WHITE = 100.0
_MOST_PIXELS_OF_SMALL_TILE = 80 * 80
# The slopes of CIELAB's a and b at middle grey, against red less grey and blue less grey.
_A_OF_CHROMA, _B_OF_CHROMA = (171.0, 76.0), (-18.0, -159.0)


@dataclass
class LabExtractor(Extractor):
    """Describes square windows of the Lab image, which all such extractors share."""

    step: int = 2
    max_size: int | None = MAX_SIZE

    wants_colour = sees_every_band = True
    is_slow = False
    side: ClassVar[int]

    def __post_init__(self) -> None:
        check_whole("step", self.step, most=1 << 16)
        if self.max_size is not None:
            check_whole("max_size", self.max_size)

    @classmethod
    def named_in(cls, settings: Settings) -> Self:
        """Half of the model's size. Turned views bring more windows, so each one needs fewer."""
        step = _STEP_OF_SYMMETRY[settings.symmetry]
        return cls(step, settings.max_size and max(settings.max_size // 2, MAX_SIZE))

    def describe(self, pixels: np.ndarray) -> Features:
        return self.describe_as_view(pixels)

    def describe_view(self, view: View) -> Features:
        size = self.max_size
        lab = view.once(("lab", size), lambda: lab_image(view.pixels, view.black, size))
        return self.describe_lab(lab, view.size)

    def describe_lab(self, lab: np.ndarray, image_size: tuple[int, int]) -> Features:
        """Describe what `lab_image` gave for an image of this (width, height)."""
        rows, columns = places_in(lab, int(self.step), self.side // 2)
        if self.skips(lab, image_size):
            rows = rows[:0]
        descriptors = self.describe_at(lab, rows, columns)
        return placed(descriptors, (rows, columns), self.side, lab, image_size)

    def skips(self, lab: np.ndarray, image_size: tuple[int, int]) -> bool:
        """Whether the image is too flat or too small to get any descriptors."""
        return False

    @abstractmethod
    def describe_at(self, lab: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """The descriptors of the windows centred at `rows` by `columns`, row by row.

        Every window must lie wholly within `lab`.
        """

    def as_seen(self, patch: Image.Image) -> Image.Image:
        window = patch.resize((self.side, self.side), Image.Resampling.BOX)
        return window.resize(patch.size, Image.Resampling.NEAREST)


def lab_image(
    pixels: np.ndarray, black: float = 0.0, max_size: int | None = MAX_SIZE
) -> np.ndarray:
    """Give float32 planes of lightness, green to red, and blue to yellow: (3, height, width).

    The units are roughly CIELAB's, so white is 100. Stored values are already close to even in
    perception, so the map is linear. A picture without any colour gets the first plane alone.
    The arguments are as in `Picture`, and a larger image is shrunk to `max_size`.

    Bands that are kept apart give a plane each instead. There are never one or three of those.
    """
    if pixels.ndim == 3 and pixels.shape[2] > RGB:
        bands = np.moveaxis(pixels[..., RGB:], 2, 0)
        return np.stack([_shrunk(band, max_size) * np.float32(_WHITE) for band in bands])
    grey = pixels if pixels.ndim == 2 else pixels[..., 0]
    lightness = _shrunk(grey, max_size) * np.float32(_WHITE * (1 - black))
    lightness += np.float32(_WHITE * black)
    if pixels.ndim == 2 or not (pixels[..., 1].any() or pixels[..., 2].any()):
        return np.asarray(lightness[None])
    red, blue = (_shrunk(pixels[..., band], max_size) for band in (1, 2))
    a, b = (red * of_red + blue * of_blue for of_red, of_blue in (_A_OF_CHROMA, _B_OF_CHROMA))
    return np.array([lightness, a, b])


def holds_bands(lab: np.ndarray) -> bool:
    return len(lab) not in (1, RGB)


def turns_of_bands(n_bands: int, n_rows: int, n_columns: int) -> Iterator[tuple[int, slice, slice]]:
    """Share the odd rows of a grid of windows among the bands: a band, its rows and its columns.

    Words for all the bands together would miss what only one of them shows.
    """
    down = math.isqrt(n_bands // 2) or 1
    across = -(-n_bands // down)
    for turn, (row, column) in enumerate(np.ndindex(down, across)):
        yield turn % n_bands, slice(2 * row + 1, n_rows, 2 * down), slice(column, n_columns, across)


def _shrunk(plane: np.ndarray, max_size: int | None) -> np.ndarray:
    plane = np.ascontiguousarray(plane, np.float32)
    if max_size is None or max(plane.shape) <= max_size:
        return plane
    height, width = (max(1, round(side * max_size / max(plane.shape))) for side in plane.shape)
    return np.asarray(Image.fromarray(plane).resize((width, height), Image.Resampling.BILINEAR))


def step_in(lab: np.ndarray, step: int) -> int:
    """A small tile gets half the step, or it would have too few words for a steady histogram."""
    return (step + 1) // 2 if lab[0].size <= _MOST_PIXELS_OF_SMALL_TILE else step


def places_in(lab: np.ndarray, step: int, margin: int) -> tuple[np.ndarray, np.ndarray]:
    """The rows and columns of a centred grid that keeps `margin` pixels from the edges."""
    _, height, width = lab.shape
    step = step_in(lab, step)
    rows, columns = (
        np.arange(margin + (side - 1 - 2 * margin) % step // 2, side - margin, step)
        for side in (height, width)
    )
    return rows, columns


def placed(
    descriptors: np.ndarray,
    places: tuple[np.ndarray, np.ndarray],
    side: int,
    lab: np.ndarray,
    image_size: tuple[int, int],
) -> Features:
    """Give descriptors the centres and sides that they have in the image before shrinking."""
    rows, columns = places
    across, down = image_size[0] / lab.shape[2], image_size[1] / lab.shape[1]
    xy = np.empty((len(rows) * len(columns), 2), np.float32)
    fill_lattice((columns + 0.5) * across - 0.5, (rows + 0.5) * down - 0.5, xy)
    sides = np.full(len(descriptors), side * max(across, down), np.float32)
    return Features(descriptors, xy, sides, image_size)

"""The one way from any image to pixels, for training and prediction alike."""

import dataclasses
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from numbers import Integral, Real

import numpy as np
from PIL import Image

from viswords.data.bands import (
    MOST_ORDINARY_BANDS,
    RGB,
    BandLevels,
    band_levels,
    band_sample,
    check_band_count,
    false_colour,
    pick_bands,
    scaled_band,
)
from viswords.data.decoding import ImageFile, bands_in_header, decode, from_pillow
from viswords.data.flaws import exposure_flaws
from viswords.data.last_band import is_opacity, mix_in_last_band
from viswords.data.levels import levels_of
from viswords.data.reduction import reduced
from viswords.errors import ImageError, InputError, warn
from viswords.settings import MOST_BANDS

type ImageSource = str | os.PathLike[str] | ImageFile | np.ndarray | Image.Image

_LUMA = np.array([0.299, 0.587, 0.114], np.float32)
_MOST_PIXELS_FOR_LEVELS = 1 << 20
FAINT_CHROMA = 0.01
PEDESTAL = 0.98
_BRIGHTEST = 16.0
_MOST_SPIKES = 100_000
_LARGEST = float(np.finfo(np.float32).max)
# Resizing and sharpening take an image a little past 0 to 1.
_ABOUT_ONE = 1.5
_WIDE_RANGE = 16


@dataclass(frozen=True, eq=False)
class Picture:
    """Upright float32 pixels, and the (width, height) that they had before shrinking.

    Attributes:
        black: in a colour picture, the brightness that was taken for black, as a share of white.
            Hues mean little without it. A grey picture has 0, so that an offset changes nothing.
        exposure: what `exposure_flaws` found before the stretch.
    """

    pixels: np.ndarray
    original_size: tuple[int, int]
    black: float = 0.0
    has_colour: bool = False
    exposure: np.ndarray = field(default_factory=lambda: np.zeros(3, np.float32))

    def to_arrays(self) -> list[np.ndarray]:
        """For the cache: the facts, the exposure, and then each band."""
        facts = np.array([*self.original_size, self.black, self.has_colour])
        return [facts, self.exposure, *np.moveaxis(np.atleast_3d(self.pixels), 2, 0)]

    @classmethod
    def from_arrays(cls, arrays: list[np.ndarray]) -> Picture:
        facts, exposure, *bands = arrays
        width, height, black, has_colour = facts.tolist()
        pixels = np.moveaxis(np.stack(bands), 0, 2) if len(bands) > 1 else bands[0]
        return cls(pixels, (int(width), int(height)), black, bool(has_colour), exposure)


@dataclass(frozen=True)
class PixelRule:
    """How stored values become pixels in which black is 0 and white is 1.

    Attributes:
        max_size: larger images are shrunk until their longest side is this long.
        intensity_range: the stored values of black and white. Without it, they are each image's
            own `tail_percent` and 100 - `tail_percent` percentiles, whatever its bit depth.
        tail_percent: the share of pixels, in percent, that may lie beyond black and beyond white.
        min_side: shrinking stops where the shorter side would fall below this, so that a thin
            image still holds whole patches.
        removes_offset: measure colours from the darkest value, where 0 is plainly not black.
        drops_colour: read every picture as grey.
        bands: the bands to use, numbered from 1. One is read as grey, and three as RGB.
        n_bands: how many bands an image must have. Grey, RGB and RGBA stand for each other, and
            None takes any image.
        band_levels: for bands that are kept apart, each one's black and white. Without them or an
            `intensity_range`, they are each image's own.
        reduces_early: decode a JPEG nearer to its final size, and average a huge image's pixels
            before its black and white are found. That saves time and memory.
    """

    max_size: int | None = None
    intensity_range: tuple[float, float] | None = None
    tail_percent: float = 0.1
    min_side: int = 0
    removes_offset: bool = False
    drops_colour: bool = False
    bands: tuple[int, ...] | None = None
    n_bands: int | None = None
    band_levels: BandLevels | None = None
    reduces_early: bool = False

    def __post_init__(self) -> None:
        # The values may come from a damaged model file.
        soundness = {
            "max_size": self.max_size is None or _is_whole(self.max_size, least=1),
            "intensity_range": self.intensity_range is None or _is_range(self.intensity_range),
            "tail_percent": _is_number(self.tail_percent) and 0 <= self.tail_percent < 50,
            "min_side": _is_whole(self.min_side, least=0),
            "bands": self.bands is None or _is_row_of(self.bands, _is_band_number),
            "n_bands": self.n_bands is None or _is_band_number(self.n_bands),
            "band_levels": self.band_levels is None or _is_row_of(self.band_levels, _is_range),
        }
        for name, is_sound in soundness.items():
            if not is_sound:
                raise InputError(f"PixelRule: {name} cannot be {getattr(self, name)!r}.")
        if self.band_levels and len(self.band_levels) != self.n_bands_apart:
            raise InputError("PixelRule: band_levels must have a pair for each band.")

    @property
    def n_bands_apart(self) -> int:
        """How many bands each have a scale of their own. It is 0 for grey and RGB."""
        count = len(self.bands) if self.bands else self.n_bands or RGB
        return count if self._keeps_apart(count) else 0

    def shrinking_to(self, max_size: int) -> PixelRule:
        """The same rule for a small copy, to show or to compare."""
        return dataclasses.replace(self, max_size=max_size, min_side=0, reduces_early=True)

    def read(self, image: ImageSource, colour: bool = False) -> Picture:
        """With `colour`, the pixels have three bands: grey, red less grey, and blue less grey.

        Bands that are kept apart follow those three, which are then of their false colours.
        """
        bands, original_size = self.read_bands(image)
        is_apart, n_colours = self._keeps_apart(bands.shape[2]), 3 if bands.shape[2] >= 3 else 1
        exposure = exposure_flaws(bands if is_apart else bands[..., :n_colours])
        if self.reduces_early and (final_size := self.shrunk_size(original_size)):
            bands = reduced(bands, final_size)
        if is_apart:
            return self._picture_of_many(bands, original_size, colour, exposure)
        planes, black = self._planes(bands, colour)
        planes = [self._shrink(plane, original_size) for plane in planes]
        if not colour:
            return Picture(planes[0], original_size, exposure=exposure)
        # The bands stay apart in memory, because extractors take them one at a time.
        pixels = np.zeros((3, *planes[0].shape), np.float32)
        has_chroma = len(planes) > 1
        for band in pixels[: len(planes)]:
            band[...] = planes.pop(0)  # This frees each as it goes.
        colourfulness = min(float(np.abs(pixels[1:, ::4, ::4]).mean()) / FAINT_CHROMA, 1)
        has_colour = colourfulness > 0 or (has_chroma and bool(pixels[1:].any()))
        black *= colourfulness
        return Picture(np.moveaxis(pixels, 0, 2), original_size, black, has_colour, exposure)

    def read_bands(self, image: ImageSource) -> tuple[np.ndarray, tuple[int, int]]:
        """What `bands_of` gives for an image, and its (width, height) before any reduction."""
        if isinstance(image, str | os.PathLike):
            image = ImageFile.read(image)
        stored, original_size = self._stored(image)
        try:
            bands = self.bands_of(stored)
        except ImageError as error:
            if isinstance(image, ImageFile):
                raise ImageError(f"{image.path}: {error}") from None
            raise
        if not isinstance(image, ImageFile):
            self._warn_if_unscaled(bands)
        return bands, original_size or (bands.shape[1], bands.shape[0])

    def count_bands(self, image: ImageSource) -> int:
        """The `n_bands` that suits an image, for which few images need decoding."""
        if isinstance(image, str | os.PathLike):
            image = ImageFile.read(image)
        if self.bands is None and isinstance(image, ImageFile | Image.Image):
            count = (bands_in_header(image) if isinstance(image, ImageFile) else None) or RGB
            if count > MOST_BANDS:
                self._stored(image)  # This refuses it by its header.
        else:
            count = _as_bands(self._stored(image)[0]).shape[2]
        return count if self.bands or count > MOST_ORDINARY_BANDS else RGB

    def bands_of(self, stored: np.ndarray) -> np.ndarray:
        """The (height, width, bands) of stored values that this rule goes on to use."""
        bands = _as_bands(stored)
        if self.n_bands is not None:
            check_band_count(bands.shape[2], self.n_bands, self.bands)
        if self.bands is not None:
            if bands.shape[2] == 1 and (self.n_bands or RGB) >= RGB >= max(self.bands):
                bands = np.broadcast_to(bands, (*bands.shape[:2], RGB))
            return pick_bands(bands, self.bands)
        if bands.shape[2] in (2, 4) and not is_opacity(bands):
            return mix_in_last_band(bands)
        return bands

    def tail_of(self, n_pixels: int) -> int:
        """How many pixels may lie beyond black, and beyond white."""
        return min(max(1, int(n_pixels * self.tail_percent / 100)), (n_pixels - 1) // 2)

    def shrunk_size(self, size: tuple[int, int]) -> tuple[int, int] | None:
        """What a (width, height) is shrunk to, or None if it is small enough."""
        if self.max_size is None:
            return None
        target, source = self.max_size, max(size)
        if min(size) * target < self.min_side * source:
            target, source = self.min_side, min(size)
        if target >= source:
            return None
        width, height = (max(1, round(side * target / source)) for side in size)
        return width, height

    def _scaled_bands(self, bands: np.ndarray) -> Iterator[np.ndarray]:
        """Each of the bands that are kept apart, as float32 with black at 0 and white at 1."""
        if self.intensity_range:
            for band in np.moveaxis(bands, 2, 0):
                yield scaled_band(band, *self.intensity_range).clip(0, 1)
            return
        levels = self.band_levels or band_levels([band_sample(bands)])
        for band, (black, white) in zip(np.moveaxis(bands, 2, 0), levels, strict=True):
            yield scaled_band(band, black, white)

    def _keeps_apart(self, n_used: int) -> bool:
        return n_used > MOST_ORDINARY_BANDS or (self.bands is not None and n_used not in (1, RGB))

    def _stored(
        self, image: ImageFile | np.ndarray | Image.Image
    ) -> tuple[np.ndarray, tuple[int, int] | None]:
        if isinstance(image, ImageFile):
            headroom = 1.5 if self.reduces_early else 2
            enough = self.max_size and int(headroom * self.max_size), int(headroom * self.min_side)
            return decode(image, *enough, self.bands is not None)
        stored = from_pillow(image) if isinstance(image, Image.Image) else np.asarray(image)
        # A small picture with its bands first would pass for a thin one with many.
        is_thin = stored.ndim == 3 and stored.shape[2] > max(len(stored), MOST_ORDINARY_BANDS)
        if is_thin and (len(stored) <= MOST_ORDINARY_BANDS or stored.shape[1] == stored.shape[2]):
            raise _shape_error(stored)
        return stored, None

    def _picture_of_many(
        self, bands: np.ndarray, original_size: tuple[int, int], colour: bool, exposure: np.ndarray
    ) -> Picture:
        scaled = np.stack([self._shrink(band, original_size) for band in self._scaled_bands(bands)])
        of_scaled = dataclasses.replace(self, intensity_range=self.intensity_range and (0, 1))
        planes, black = of_scaled._planes(false_colour(scaled), colour)
        if not colour:
            return Picture(planes[0], original_size, exposure=exposure)
        pixels = np.zeros((RGB + len(scaled), *planes[0].shape), np.float32)
        pixels[: len(planes)], pixels[RGB:] = planes, scaled
        return Picture(np.moveaxis(pixels, 0, 2), original_size, black, True, exposure)

    def _warn_if_unscaled(self, bands: np.ndarray) -> None:
        """The words are the same for every image, so that Python shows them once."""
        if self.intensity_range is None or bands.dtype.kind != "f":
            return
        black, white = self.intensity_range
        if white < _WIDE_RANGE:
            return
        colour = bands[..., : 3 if bands.shape[2] >= 3 else 1]
        if 0 < np.abs(colour).max(where=np.isfinite(colour), initial=0) <= _ABOUT_ONE:
            warn(
                f"An array's values seem to run from 0 to 1, but intensity_range is {black:g} to "
                f"{white:g}, so the image is almost blank. Scale the array to that range."
            )

    def _planes(self, bands: np.ndarray, colour: bool) -> tuple[list[np.ndarray], float]:
        """Give grey and any chroma, and the image's own black as a share of its white."""
        grey = luminance(bands)
        opacity = _opacity(bands)
        known = np.isfinite(grey) if bands.dtype.kind == "f" else None
        if opacity is not None:
            known = opacity > 0 if known is None else known & (opacity > 0)
        if known is not None and known.all():
            known = None
        black, white = self.intensity_range or self._levels(grey if known is None else grey[known])
        if known is not None:
            grey[~known] = black
        # Chroma is scaled but not stretched, or a tile of one colour would become garish.
        zero = black if self.intensity_range else min(black, 0)
        if colour and self.removes_offset and not self.intensity_range:
            zero = _stored_zero(bands, known, black, white)
        full = white - zero
        has_chroma = colour and not self.drops_colour and bands.shape[2] >= 3 and full > 0
        own_black = (black - zero) / full if has_chroma else 0.0
        chroma = [_chroma(bands, band, grey, full, known) for band in (0, 2) if has_chroma]
        grey -= np.float32(black)
        grey /= np.float32(white - black if white > black else 1)
        if self.intensity_range:
            np.clip(grey, 0, 1, out=grey)
        else:
            _remove_spikes(grey)
        if opacity is None:
            return [grey, *chroma], own_black
        grey = grey * opacity + (1 - opacity) * np.float32(0.5)
        return [grey, *(band * opacity for band in chroma)], own_black

    def _levels(self, values: np.ndarray) -> tuple[float, float]:
        if values.size == 0:
            return 0.0, 1.0
        # An odd stride does not lock on to the columns of a usual image width.
        sample = values.ravel()[:: values.size // _MOST_PIXELS_FOR_LEVELS | 1]
        black, white = levels_of(sample, self.tail_of(len(sample)))
        if black == white:  # a few marks on a plain ground
            black, white = float(values.min()), float(values.max())
        return black, white

    def _shrink(self, grey: np.ndarray, original_size: tuple[int, int]) -> np.ndarray:
        size = self.shrunk_size(original_size)
        if size is None:
            return grey
        image = Image.fromarray(grey)
        return np.array(image.resize(size, Image.Resampling.BILINEAR, reducing_gap=3))


def _is_whole(value: object, least: int) -> bool:
    return _is_number(value) and isinstance(value, Integral) and int(value) >= least


def _is_band_number(value: object) -> bool:
    return _is_whole(value, least=1) and value in range(MOST_BANDS + 1)


def _is_row_of(values: object, is_sound: Callable[[object], bool]) -> bool:
    return (
        isinstance(values, tuple) and 0 < len(values) <= MOST_BANDS and all(map(is_sound, values))
    )


def _is_number(value: object) -> bool:
    """Whether it is a number that float32, the type of the pixels, can hold."""
    if isinstance(value, bool) or not isinstance(value, Real):
        return False
    return bool(value <= _LARGEST and not value < -_LARGEST)


def _is_range(value: object) -> bool:
    if not isinstance(value, tuple | list) or len(value) != 2 or not all(map(_is_number, value)):
        return False
    width = float(value[1]) - float(value[0])
    return 1 / _LARGEST <= width <= _LARGEST


def _stored_zero(bands: np.ndarray, known: np.ndarray | None, black: float, white: float) -> float:
    """The stored value of no light: 0, unless values go below it or all lie on a high pedestal."""
    if bands.shape[2] < 3 or (bands.dtype.kind == "u" and black <= PEDESTAL * white):
        return 0.0
    colours = bands[..., :3] if known is None else bands[known][:, :3]
    darkest = min(float(colours.min()), black) if colours.size else 0.0
    if 0 <= darkest <= PEDESTAL * white:
        return 0.0
    # A dead pixel must not wash out every colour.
    return max(darkest, min(black - 2 * (white - black), 0)) if darkest < 0 else darkest


def _as_bands(stored: np.ndarray) -> np.ndarray:
    if stored.dtype.kind not in "buif":
        raise ImageError(
            f"an image must be a path, a Pillow image or an array of real numbers, "
            f"not {stored.dtype} values."
        )
    bands = stored[..., None] if stored.ndim == 2 else stored
    if bands.ndim != 3 or bands.shape[2] > MOST_BANDS or bands.size == 0:
        raise _shape_error(stored)
    if bands.dtype.kind == "b":
        bands = np.where(bands, np.uint8(255), np.uint8(0))  # White is 255 in a 1-bit file too.
    return bands


def _shape_error(stored: np.ndarray) -> ImageError:
    return ImageError(
        f"an image must have the shape (height, width) or (height, width, 1 to {MOST_BANDS} "
        f"bands), not {stored.shape}. Put the bands last, and choose the ones to use."
    )


def luminance(bands: np.ndarray) -> np.ndarray:
    with np.errstate(invalid="ignore", over="ignore"):  # what is not finite is dealt with later
        if bands.shape[2] < 3:
            return bands[..., 0].astype(np.float32, order="C")
        # Written around green, so that equal bands give exactly their own value.
        grey = bands[..., 1].astype(np.float32, order="C")
        red, blue = (np.subtract(bands[..., band], grey, dtype=np.float32) for band in (0, 2))
        red *= _LUMA[0]
        blue *= _LUMA[2]
        grey += red
        grey += blue
        return grey


def _chroma(
    bands: np.ndarray, band: int, grey: np.ndarray, full: float, known: np.ndarray | None
) -> np.ndarray:
    with np.errstate(over="ignore"):
        chroma = bands[..., band].astype(np.float32, order="C")
    if known is not None:
        chroma[~known] = grey[~known]
    chroma -= grey
    chroma /= np.float32(full)
    return np.asarray(chroma.clip(-2, 2, out=chroma))


def as_rgb(pixels: np.ndarray, black: float = 0.0) -> np.ndarray:
    """Red, green and blue from pixels that were read with `colour`. `black` undoes the stretch."""
    grey, red, blue = np.moveaxis(pixels[..., :RGB], 2, 0)
    if black:
        grey = grey * np.float32(1 - black) + np.float32(black)
    green = -(_LUMA[0] * red + _LUMA[2] * blue) / _LUMA[1]
    return np.dstack([grey + red, grey + green, grey + blue])


def _opacity(bands: np.ndarray) -> np.ndarray | None:
    """The last of two or four bands, as a share of its largest value; None if it is uniform."""
    if bands.shape[2] not in (2, 4):
        return None
    alpha = np.nan_to_num(bands[..., -1].astype(np.float32)).clip(0)
    return None if alpha.min() == alpha.max() else alpha / alpha.max()


def _remove_spikes(grey: np.ndarray) -> None:
    """Give a lone pixel far outside black and white the median of its neighbourhood.

    One with a neighbour outside them too is part of something real, such as a spot or a crack.
    """
    if grey.min() >= -1 and grey.max() <= 2:
        return
    ys, xs = (at[:_MOST_SPIKES] for at in np.nonzero((grey < -1) | (grey > 2)))
    rows, columns = ys[:, None] + np.arange(9) // 3 - 1, xs[:, None] + np.arange(9) % 3 - 1
    height, width = grey.shape
    around = grey[rows.clip(0, height - 1), columns.clip(0, width - 1)]
    inside = (rows >= 0) & (rows < height) & (columns >= 0) & (columns < width)
    alone = (inside & ((around < -0.5) | (around > 1.5))).sum(axis=1) == 1
    grey[ys[alone], xs[alone]] = np.median(around[alone], axis=1)
    np.clip(grey, -_BRIGHTEST, _BRIGHTEST, out=grey)

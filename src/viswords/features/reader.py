"""From whatever the user calls an image to each extractor's descriptors."""

import dataclasses
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import batched
from typing import Literal, cast

import numpy as np
from PIL import Image

from viswords.data.bands import RGB
from viswords.data.decoding import ImageFile, from_pillow
from viswords.data.looks import N_LOOK_ARRAYS, Look
from viswords.data.pixels import ImageSource, Picture, PixelRule, as_rgb
from viswords.features.base import Extractor, Features, to_bytes
from viswords.features.views import N_TURNS, TRANSPOSED, View, views_of
from viswords.runtime.cache import Cache
from viswords.runtime.stage import Stage, digest_of

type PictureUse = Literal["keep", "reuse"] | None

_LARGE_FILE_BYTES = 500_000


@dataclass(frozen=True, eq=False)
class Described:
    """For each view of an image, every extractor's features. They are made as they are read."""

    views: Iterable[Sequence[Features]]
    look: Look = field(default_factory=Look)


class Reader(Stage, ABC):
    """Reads what a model takes as an image. A path must already be an `ImageFile`."""

    @abstractmethod
    def describe(
        self,
        image: object,
        extractors: Sequence[Extractor],
        cache: Cache | None = None,
        pictures: PictureUse = None,
    ) -> Described:
        """`pictures` lets a pass leave a large file's picture in the cache for the next one."""

    @abstractmethod
    def fingerprint(self, image: object) -> bytes:
        """Equal for identical files, arrays or descriptors."""

    @abstractmethod
    def picture(self, image: object, max_size: int) -> np.ndarray:
        """Upright RGB bytes to show, by the intensity rule that the model applies."""

    def in_grey(self) -> Reader:
        """A reader that drops colour, for a model that has never seen any."""
        return self

    def cache_key(self, image: object, extractors: Sequence[Extractor]) -> bytes | None:
        """None unless the features depend on nothing but a file and the settings."""
        keys = [extractor.cache_key for extractor in extractors]
        if not isinstance(image, ImageFile) or None in keys:
            return None
        return digest_of(self.digest, image.digest, *keys)


@dataclass(frozen=True, eq=False)
class ImageReader(Reader):
    """Decodes an image once for all the extractors.

    Attributes:
        symmetry: which turned and mirrored views are described too.
        tile_size: an image is cut into tiles no larger than this, which bounds the memory.
        any_bands: let a rule without `n_bands` take any image, instead of only grey and RGB.
    """

    pixel_rule: PixelRule
    symmetry: str = "none"
    tile_size: int = 1536
    any_bands: bool = False

    def __post_init__(self) -> None:
        self.require(isinstance(self.pixel_rule, PixelRule), "bad pixel rule")
        self.require(self.symmetry in N_TURNS, "bad symmetry")
        self.require(isinstance(self.tile_size, int) and self.tile_size >= 64, "bad tile size")
        if self.pixel_rule.n_bands is None and not self.any_bands:
            object.__setattr__(
                self, "pixel_rule", dataclasses.replace(self.pixel_rule, n_bands=RGB)
            )

    def describe(
        self,
        image: object,
        extractors: Sequence[Extractor],
        cache: Cache | None = None,
        pictures: PictureUse = None,
    ) -> Described:
        keys = [
            self.cache_key(image, [extractor]) if cache and extractor.is_slow else None
            for extractor in extractors
        ]
        stored = [cache.get(key) if cache and key else None for key in keys]
        known = {at: _unpacked(arrays) for at, arrays in enumerate(stored) if arrays}
        if stored[0] and len(known) == len(extractors):
            return Described(zip(*known.values(), strict=True), Look.from_arrays(stored[0]))

        in_colour = any(extractor.wants_colour for extractor in extractors)
        picture = self._read(
            cast("ImageSource", image), in_colour, cache if pictures else None, pictures
        )
        size = picture.pixels.shape[1], picture.pixels.shape[0]
        look = Look.of(picture)
        to_store: dict[int, list[Features]] = {
            at: [] for at, key in enumerate(keys) if key and at not in known
        }

        def each_view() -> Iterator[list[Features]]:
            for number, view in enumerate(views_of(picture, self.symmetry, self.tile_size)):
                found = [
                    known[at][number] if at in known else _in_whole_image(extractor, view, size)
                    for at, extractor in enumerate(extractors)
                ]
                for at, so_far in to_store.items():
                    so_far.append(found[at])
                yield found
            for at, key in enumerate(keys):
                if cache and key and at in to_store:
                    cache.put(key, _packed(to_store[at], look))

        return Described(each_view(), look)

    def _read(
        self, image: ImageSource, in_colour: bool, cache: Cache | None, use: PictureUse
    ) -> Picture:
        """Decoding is most of the work on a large file, so training does it only once."""
        if not cache or not isinstance(image, ImageFile) or len(image.content) < _LARGE_FILE_BYTES:
            return self.pixel_rule.read(image, in_colour)
        key = digest_of(self.digest, image.digest, "picture", in_colour)
        if arrays := cache.get(key):
            return Picture.from_arrays(arrays)
        picture = self.pixel_rule.read(image, in_colour)
        if use == "keep" and picture.pixels.nbytes < 2 * len(image.content):
            cache.put(key, picture.to_arrays())
        return picture

    def in_grey(self) -> ImageReader:
        rule = dataclasses.replace(self.pixel_rule, drops_colour=True)
        return dataclasses.replace(self, pixel_rule=rule)

    def fingerprint(self, image: object) -> bytes:
        if isinstance(image, ImageFile):
            return image.digest
        array = from_pillow(image) if isinstance(image, Image.Image) else np.asarray(image)
        return digest_of(array if array.dtype.kind in "buif" else None)

    def picture(self, image: object, max_size: int) -> np.ndarray:
        rule = self.pixel_rule.shrinking_to(max_size)
        if rule.bands is None and not rule.n_bands_apart:
            rule = dataclasses.replace(rule, n_bands=None)  # Any image can be shown.
        picture = rule.read(cast("ImageSource", image), colour=True)
        rgb = as_rgb(picture.pixels, picture.black)
        # White is set by the grey values, so a strong colour may lie beyond it.
        return to_bytes(rgb / max(float(np.percentile(rgb[::4, ::4], 99)), 1))


def _in_whole_image(extractor: Extractor, view: View, upright_size: tuple[int, int]) -> Features:
    found = extractor.features_of(view)
    xy = found.xy
    if xy is not None and any(view.corner):
        xy = xy + np.array(view.corner, np.float32)
    size = upright_size[::-1] if view.turn & TRANSPOSED else upright_size
    return Features(found.descriptors, xy, found.patch_sizes, size, view.turn)


def _packed(views: list[Features], look: Look) -> list[np.ndarray]:
    arrays = look.to_arrays()
    for found in views:
        assert found.xy is not None and found.patch_sizes is not None and found.image_size
        facts = np.array([*found.image_size, found.view])
        arrays += [found.descriptors, found.xy, found.patch_sizes, facts]
    return arrays


def _unpacked(arrays: list[np.ndarray]) -> list[Features]:
    return [
        Features(descriptors, xy, sides, (int(facts[0]), int(facts[1])), int(facts[2]))
        for descriptors, xy, sides, facts in batched(arrays[N_LOOK_ARRAYS:], 4, strict=True)
    ]

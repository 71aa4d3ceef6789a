"""From whatever the user calls an image to its descriptors."""

import dataclasses
import functools
import os
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from PIL import Image

from viswords.data.decoding import ImageFile, from_pillow
from viswords.data.pixels import PixelRule
from viswords.encoding.views import N_VIEWS, describe_views
from viswords.errors import InputError
from viswords.features.base import Extractor, Features
from viswords.features.catalogue import extractor_for
from viswords.features.colour import describe_with_colour
from viswords.features.dinov2 import DINOv2
from viswords.runtime.cache import Cache
from viswords.runtime.stage import Stage, digest_of
from viswords.runtime.workers import batches
from viswords.settings import Settings
from viswords.vocabulary.codebook import as_descriptors


@dataclass(frozen=True, eq=False)
class Describer(Stage):
    """Reads and describes an image. With no extractor, an "image" is already its descriptors.

    Attributes:
        colour: follow each descriptor with its patch's colour.
        symmetry: which turned and mirrored views are described too.
        tile_size: a view is cut into tiles no larger than this, which bounds the memory.
    """

    pixel_rule: PixelRule
    extractor: Extractor | None
    colour: bool = False
    symmetry: str = "none"
    tile_size: int = 1536

    def __post_init__(self) -> None:
        self.require(self.symmetry in N_VIEWS and self.tile_size >= 64, "bad views")

    @classmethod
    def of(cls, settings: Settings) -> "Describer":
        rule, extractor = (
            PixelRule(settings.max_size, settings.intensity_range),
            extractor_for(settings),
        )
        colour = settings.colour and extractor is not None and not extractor.wants_colour
        return cls(rule, extractor, colour, settings.symmetry)

    def on(self, device: str | None) -> "Describer":
        """A copy whose network runs on `device`."""
        if device is None:
            return self
        if not isinstance(self.extractor, DINOv2):
            raise InputError("--device applies only to --features dinov2. Leave it out.")
        extractor = dataclasses.replace(self.extractor)
        extractor.device = device
        return dataclasses.replace(self, extractor=extractor)

    @property
    def device(self) -> str | None:
        return getattr(self.extractor, "device", None)

    def describe(self, image: Any, cache: Cache | None = None) -> tuple[Iterable[Features], bool]:
        """Give the features of each tile of each view, and whether the image was shrunk."""
        if self.extractor is None:
            return [as_features(image)], False
        image = opened(image)
        if cache is None or not self.extractor.is_slow or not self.can_cache(image):
            return self._compute(image)

        def compute() -> list[Any]:
            parts, shrunk = self._compute(image)
            arrays: list[Any] = [np.array([shrunk])]
            for part in parts:
                facts = np.array([*(part.image_size or ()), part.view])
                arrays += [part.descriptors, part.xy, part.patch_sizes, facts]
            return arrays

        shrunk, *arrays = cache.remember(self.cache_key(image), compute)
        return [
            Features(descriptors, xy, sizes, tuple(facts[:2].tolist()), int(facts[2]))
            for descriptors, xy, sizes, facts in batches(arrays, 4)
        ], bool(shrunk[0])

    def cache_key(self, file: ImageFile, *later_stages: bytes) -> bytes:
        return digest_of(self.digest, self.device, file.digest, *later_stages)

    def can_cache(self, image: Any) -> bool:
        """A user's own extractor may change its code without changing its settings."""
        ours = type(self.extractor).__module__.startswith("viswords.")
        return ours and isinstance(image, ImageFile)

    def fingerprint(self, image: Any) -> bytes:
        """Equal for identical files, arrays or descriptors."""
        if self.extractor is None:
            return digest_of(as_features(image).descriptors)
        if isinstance(image := opened(image), ImageFile):
            return image.digest
        return digest_of(from_pillow(image) if isinstance(image, Image.Image) else _numbers(image))

    def _compute(self, image: Any) -> tuple[Iterable[Features], bool]:
        assert self.extractor is not None
        picture = self.pixel_rule.read(image, self.colour or self.extractor.wants_colour)
        describe = self.extractor.describe
        if self.colour:
            describe = functools.partial(describe_with_colour, self.extractor)
        parts = describe_views(picture.pixels, describe, self.symmetry, self.tile_size)
        return parts, picture.pixels.shape[1::-1] != picture.original_size


def opened(image: Any) -> Any:
    return ImageFile.read(image) if isinstance(image, str | os.PathLike) else image


def _numbers(image: Any) -> np.ndarray | None:
    array = np.asarray(image)
    return array if array.dtype.kind in "buif" else None


def as_features(given: Any) -> Features:
    """Accept an array, (array, xy), (array, xy, (width, height)), `Features`, or None."""
    if isinstance(given, str | os.PathLike | ImageFile):
        raise InputError("This model takes descriptor arrays, not image files. Use it from Python.")
    if isinstance(given, tuple) and len(given) in (2, 3) and np.ndim(given[0]) != 1:
        given = Features(given[0], given[1], None, given[2] if len(given) == 3 else None)
    elif not isinstance(given, Features):
        given = Features(given)
    if given.descriptors is None or len(given.descriptors) == 0:
        return Features(np.empty((0, 0), np.uint8))
    descriptors = as_descriptors(given.descriptors)
    if given.xy is None:
        return Features(descriptors)
    xy = np.array(given.xy, np.float32, order="C")
    if xy.shape != (len(descriptors), 2) or not np.isfinite(xy).all():
        raise InputError(
            f"Positions must be finite (x, y) pairs, one for each of the {len(descriptors)} "
            f"descriptors, not an array of shape {xy.shape}."
        )
    if given.image_size is not None and not min(given.image_size) > 0:
        raise InputError(f"An image's size must be (width, height), not {given.image_size}.")
    return Features(descriptors, xy, given.patch_sizes, given.image_size)

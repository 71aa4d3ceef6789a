"""Descriptors that the user has computed, in place of images."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import cast

import numpy as np

from viswords.data.decoding import ImageFile
from viswords.errors import InputError, warn
from viswords.features.base import Extractor, Features, checked
from viswords.features.reader import Described, PictureUse, Reader
from viswords.runtime.cache import Cache
from viswords.runtime.stage import digest_of

_WIDTHS_OF_BINARY_DESCRIPTORS = {32: "ORB or BRIEF", 61: "AKAZE", 64: "BRISK or FREAK"}
_NO_PICTURES = "This model takes descriptor arrays, so there are no pictures to show."


@dataclass
class Precomputed(Extractor):
    needs_pixels = False

    def describe(self, pixels: np.ndarray) -> Features:
        raise InputError(_NO_PICTURES)


@dataclass(frozen=True, eq=False)
class DescriptorReader(Reader):
    """Takes an array, (array, xy), (array, xy, (width, height)), `Features`, or None."""

    def describe(
        self,
        image: object,
        extractors: Sequence[Extractor],
        cache: Cache | None = None,
        pictures: PictureUse = None,
    ) -> Described:
        return Described([[_as_features(image)] * len(extractors)])

    def fingerprint(self, image: object) -> bytes:
        return digest_of(_as_features(image).descriptors)

    def picture(self, image: object, max_size: int) -> np.ndarray:
        raise InputError(_NO_PICTURES)


def _as_features(given: object) -> Features:
    if isinstance(given, ImageFile):
        raise InputError("This model takes descriptor arrays, not image files. Use it from Python.")
    if isinstance(given, tuple) and len(given) in (2, 3) and np.ndim(given[0]) != 1:
        given = Features(given[0], given[1], None, given[2] if len(given) == 3 else None)
    return checked(given if isinstance(given, Features) else Features(cast("np.ndarray", given)))


def note_packed_bits(descriptors: np.ndarray) -> None:
    kind = _WIDTHS_OF_BINARY_DESCRIPTORS.get(descriptors.shape[1])
    if kind and descriptors.dtype == np.uint8:
        warn(
            f"These descriptors are {descriptors.shape[1]} bytes wide, like the packed bits of "
            f"{kind}, and are being clustered as numbers. If they are bits, pass "
            "np.unpackbits(descriptors, axis=1). If they are numbers, pass floats to hide this."
        )

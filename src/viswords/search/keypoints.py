"""An image as the index holds it: each keypoint's word, signature and position."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from viswords.encoding.describer import Describer, opened
from viswords.errors import ImageError
from viswords.runtime.cache import Cache
from viswords.runtime.stage import Stage, is_array
from viswords.vocabulary.codebook import Codebook

KEYPOINT = np.dtype([("signature", "<u8"), ("word", "<u2"), ("x", "<u2"), ("y", "<u2")])
STEPS_PER_PIXEL = 8
_BITS = 64


@dataclass(frozen=True, eq=False)
class Described:
    """An image's keypoints, or else why it could not be read."""

    keypoints: np.ndarray
    fingerprint: bytes = b""
    error: str | None = None


@dataclass(frozen=True, eq=False)
class Quantiser(Stage):
    """A signature says on which side of 64 planes through its word a descriptor lies.

    Two descriptors of one word match only if their signatures are close (Jégou, Douze and Schmid
    2008). That gives a small vocabulary the precision of a huge one.
    """

    describer: Describer
    codebook: Codebook
    planes: np.ndarray

    def __post_init__(self) -> None:
        self.require(is_array(self.planes, "int8", self.codebook.width, _BITS), "bad planes")
        self.require(len(self.codebook) <= 1 << 16, "too many words")

    @classmethod
    def of(cls, describer: Describer, codebook: Codebook, rng: np.random.Generator) -> "Quantiser":
        axes = np.linalg.qr(rng.normal(size=(codebook.width, _BITS)))[0]
        # Small whole numbers keep the products exact, and so the same on every processor.
        return cls(describer, codebook, np.rint(100 * axes).astype(np.int8))

    def describe(self, image: Any, cache: Cache | None = None) -> Described:
        try:
            [features], _ = self.describer.describe(image := opened(image), cache)
        except ImageError as error:
            return Described(np.empty(0, KEYPOINT), error=str(error))
        words = self.codebook.assign(features.descriptors)
        residuals = features.descriptors.astype(np.float32) - self.codebook.centroids[words]
        keypoints = np.empty(len(words), KEYPOINT)
        sides = np.packbits(residuals @ self.planes.astype(np.float32) > 0, axis=1)
        keypoints["signature"], keypoints["word"] = sides.view("<u8")[:, 0], words
        keypoints["x"], keypoints["y"] = np.rint(
            np.asarray(features.xy).T.clip(0) * STEPS_PER_PIXEL
        )
        return Described(
            keypoints[np.argsort(words, kind="stable")], self.describer.fingerprint(image)
        )


@dataclass(frozen=True, eq=False)
class QuantisingTask:
    quantiser: Quantiser
    cache: Cache | None

    def __call__(self, images: list[Any]) -> list[Described]:
        return [self.quantiser.describe(image, self.cache) for image in images]

"""An image as the index holds it: each keypoint's word, signature and position."""

from dataclasses import dataclass

import numpy as np

from viswords.data.runner import ImageJob
from viswords.features.base import Extractor
from viswords.features.reader import Reader
from viswords.runtime.stage import Stage, is_array
from viswords.vocabulary.codebook import Codebook

KEYPOINT = np.dtype([("signature", "<u8"), ("word", "<u2"), ("x", "<u2"), ("y", "<u2")])
STEPS_PER_PIXEL = 8
_BITS = 64


@dataclass(frozen=True, eq=False)
class IndexedImage:
    """An image's keypoints, sorted by word, and the digest of its content."""

    keypoints: np.ndarray
    fingerprint: bytes


@dataclass(frozen=True, eq=False)
class Quantiser(Stage):
    """A signature says on which side of 64 planes through its word a descriptor lies.

    Two descriptors of one word match only if their signatures are close (Jégou, Douze and Schmid
    2008). That gives a small vocabulary the precision of a huge one.
    """

    reader: Reader
    extractor: Extractor
    codebook: Codebook
    planes: np.ndarray

    def __post_init__(self) -> None:
        self.require(isinstance(self.reader, Reader), "bad reader")
        self.require(isinstance(self.extractor, Extractor), "bad extractor")
        self.require(is_array(self.planes, "int8", self.codebook.width, _BITS), "bad planes")
        self.require(len(self.codebook) <= 1 << 16, "too many words")

    @classmethod
    def of(
        cls, reader: Reader, extractor: Extractor, codebook: Codebook, rng: np.random.Generator
    ) -> Quantiser:
        axes = np.linalg.qr(rng.normal(size=(codebook.width, _BITS)))[0]
        # Small whole numbers keep the products exact, and so the same on every processor.
        return cls(reader, extractor, codebook, np.rint(100 * axes).astype(np.int8))

    def describe(self, job: ImageJob) -> IndexedImage:
        views = [
            view[0] for view in self.reader.describe(job.image, [self.extractor], job.cache).views
        ]
        descriptors = np.concatenate([view.descriptors for view in views])
        words = self.codebook.assign(descriptors)
        residuals = descriptors.astype(np.float32) - self.codebook.centroids[words]
        keypoints = np.empty(len(words), KEYPOINT)
        sides = np.packbits(residuals @ self.planes.astype(np.float32) > 0, axis=1)
        keypoints["signature"], keypoints["word"] = sides.view("<u8")[:, 0], words
        xy = np.concatenate([view.upright_xy() for view in views])
        keypoints["x"], keypoints["y"] = np.rint(xy.T * STEPS_PER_PIXEL).clip(0, 65535)
        by_word = np.argsort(words, kind="stable")
        return IndexedImage(keypoints[by_word], self.reader.fingerprint(job.image))

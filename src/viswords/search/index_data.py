"""What an index holds, and its file."""

from dataclasses import dataclass
from functools import cached_property
from types import SimpleNamespace

import numpy as np

from viswords.model import format_1
from viswords.runtime.archive import INDEX
from viswords.runtime.files import StrPath, replacing
from viswords.runtime.schema import Writer, rebuild
from viswords.runtime.stage import Stage, is_array
from viswords.search.inverted import InvertedIndex
from viswords.search.keypoints import KEYPOINT, IndexedImage, Quantiser
from viswords.vocabulary.codebook import Codebook


@dataclass(frozen=True, eq=False)
class IndexData(Stage):
    """Image i is ``paths[i]``, and its keypoints lie between ``bounds[i:i + 2]``."""

    quantiser: Quantiser
    paths: tuple[str, ...]
    fingerprints: np.ndarray
    keypoints: np.ndarray
    bounds: np.ndarray

    def __post_init__(self) -> None:
        keypoints, bounds, count = self.keypoints, self.bounds, len(self.paths)
        self.require(all(isinstance(path, str) for path in self.paths), "bad paths")
        self.require(is_array(self.fingerprints, "uint8", count, 16), "bad fingerprints")
        self.require(keypoints.dtype == KEYPOINT and keypoints.ndim == 1, "bad keypoints")
        self.require(keypoints["word"].max(initial=0) < len(self.quantiser.codebook), "bad words")
        self.require(
            is_array(bounds, "int64", count + 1) and (np.diff(bounds) >= 0).all(), "bad rows"
        )
        self.require(bounds[0] == 0 and bounds[-1] == len(keypoints), "bad rows")

    @classmethod
    def of(cls, quantiser: Quantiser, images: dict[str, IndexedImage]) -> IndexData:
        parts = [np.empty(0, KEYPOINT), *(image.keypoints for image in images.values())]
        digests = np.frombuffer(b"".join(image.fingerprint for image in images.values()), np.uint8)
        bounds = np.cumsum([len(part) for part in parts], dtype=np.int64)
        return cls(quantiser, tuple(images), digests.reshape(-1, 16), np.concatenate(parts), bounds)

    def images(self) -> dict[str, IndexedImage]:
        return {
            path: IndexedImage(self.keypoints_of(at), self.fingerprints[at].tobytes())
            for at, path in enumerate(self.paths)
        }

    def keypoints_of(self, image: int) -> np.ndarray:
        return self.keypoints[self.bounds[image] : self.bounds[image + 1]]

    def copies_of(self, fingerprint: bytes) -> np.ndarray:
        return np.flatnonzero(self.fingerprints.view("V16")[:, 0] == np.void(fingerprint))

    @cached_property
    def inverted(self) -> InvertedIndex:
        return InvertedIndex(self.keypoints, self.bounds, len(self.quantiser.codebook))


def _quantiser_of_format_1(
    describer: SimpleNamespace, codebook: Codebook, planes: np.ndarray
) -> Quantiser:
    return Quantiser(describer.reader, describer.extractor, codebook, planes)


def save_index(data: IndexData, path: StrPath) -> None:
    writer = Writer()
    manifest = {"index": writer.node(data)}
    with replacing(path, INDEX.file_kind) as stream:
        INDEX.write(stream, manifest, writer.arrays)


def load_index(path: StrPath) -> IndexData:
    with INDEX.open(path) as (manifest, archive):
        old_makers = format_1.MAKERS | {"quantiser": _quantiser_of_format_1}
        is_old = manifest["format_version"] == 1
        data = rebuild(manifest["index"], archive, old_makers if is_old else {})
        if not isinstance(data, IndexData):
            raise TypeError("it holds no index")
    return data

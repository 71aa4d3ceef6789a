"""What an index holds, and its file."""

import functools
from dataclasses import dataclass

import numpy as np

from viswords.model.file import STAGES
from viswords.runtime.archive import INDEX
from viswords.runtime.files import StrPath, replacing
from viswords.runtime.stage import Stage, is_array
from viswords.runtime.stage_files import flatten, rebuild
from viswords.search.inverted import InvertedIndex
from viswords.search.keypoints import KEYPOINT, Described, Quantiser


@dataclass(frozen=True, eq=False)
class Contents(Stage):
    """Image i is ``paths[i]``, and its keypoints lie between ``bounds[i:i + 2]``."""

    quantiser: Quantiser
    paths: tuple[str, ...]
    fingerprints: np.ndarray
    keypoints: np.ndarray
    bounds: np.ndarray

    def __post_init__(self) -> None:
        keypoints, bounds, count = self.keypoints, self.bounds, len(self.paths)
        self.require(is_array(self.fingerprints, "uint8", count, 16), "bad fingerprints")
        self.require(keypoints.dtype == KEYPOINT and keypoints.ndim == 1, "bad keypoints")
        self.require(keypoints["word"].max(initial=0) < len(self.quantiser.codebook), "bad words")
        self.require(
            is_array(bounds, "int64", count + 1) and (np.diff(bounds) >= 0).all(), "bad rows"
        )
        self.require(bounds[0] == 0 and bounds[-1] == len(keypoints), "bad rows")

    @classmethod
    def of(cls, quantiser: Quantiser, images: dict[str, Described]) -> "Contents":
        parts = [np.empty(0, KEYPOINT), *(image.keypoints for image in images.values())]
        digests = np.frombuffer(b"".join(image.fingerprint for image in images.values()), np.uint8)
        bounds = np.cumsum([len(part) for part in parts], dtype=np.int64)
        return cls(quantiser, tuple(images), digests.reshape(-1, 16), np.concatenate(parts), bounds)

    def images(self) -> dict[str, Described]:
        return {
            path: Described(self.keypoints_of(at), self.fingerprints[at].tobytes())
            for at, path in enumerate(self.paths)
        }

    def keypoints_of(self, image: int) -> np.ndarray:
        return self.keypoints[self.bounds[image] : self.bounds[image + 1]]

    def copies_of(self, fingerprint: bytes) -> np.ndarray:
        return np.flatnonzero(self.fingerprints.view("V16")[:, 0] == np.void(fingerprint))

    @functools.cached_property
    def inverted(self) -> InvertedIndex:
        return InvertedIndex(self.keypoints, self.bounds, len(self.quantiser.codebook))


_STAGES = STAGES | {"index": Contents, "quantiser": Quantiser}


def save_contents(contents: Contents, path: StrPath) -> None:
    arrays: dict[str, object] = {}
    manifest = {"index": flatten(contents, _STAGES, arrays)}
    with replacing(path, INDEX.file_kind) as stream:
        INDEX.write(stream, manifest, arrays)


def load_contents(path: StrPath) -> Contents:
    with INDEX.open(path) as (manifest, archive):
        contents = rebuild(manifest["index"], _STAGES, archive)
        if not isinstance(contents, Contents):
            raise TypeError("it holds no index")
    return contents

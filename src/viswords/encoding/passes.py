"""Passes over images. Each task reads, describes and sums up a few, and keeps no descriptors."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence, Sized
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from viswords.encoding.describer import Describer, opened
from viswords.errors import ImageError
from viswords.features.base import Features
from viswords.runtime.cache import Cache
from viswords.runtime.context import Runtime
from viswords.runtime.stage import digest_of
from viswords.runtime.workers import batches


class Encoder(Protocol):
    """Sums up an image's features as one 1-D array, which is empty for a blank image."""

    @property
    def digest(self) -> bytes: ...

    def row(self, features: Features) -> np.ndarray: ...


@dataclass(frozen=True, eq=False)
class Encoded:
    """An image's row from each encoder, or else why it could not be read."""

    rows: Sequence[np.ndarray] = ()
    shrunk: bool = False
    fingerprint: bytes | None = None
    error: str | None = None


@dataclass(frozen=True, eq=False)
class EncodingTask:
    describer: Describer
    encoders: Sequence[Encoder]
    cache: Cache | None = None
    cache_rows: bool = False
    fingerprints: bool = False

    def __call__(self, images: list[Any]) -> list[Encoded]:
        return [self._try(image) for image in images]

    def _try(self, image: Any) -> Encoded:
        try:
            *rows, shrunk = self._remembered(image := opened(image))
        except ImageError as error:
            return Encoded(error=str(error))
        fingerprint = self.describer.fingerprint(image) if self.fingerprints else None
        return Encoded(rows, bool(shrunk[0]), fingerprint)

    def _remembered(self, image: Any) -> list[np.ndarray]:
        def compute() -> list[np.ndarray]:
            features, shrunk = self.describer.describe(image, self.cache)
            return [*(encoder.row(features) for encoder in self.encoders), np.array([shrunk])]

        if self.cache is None or not self.cache_rows or not self.describer.can_cache(image):
            return compute()
        stages = (stage.digest for stage in self.encoders)
        return self.cache.remember(digest_of(self.describer.digest, image.digest, *stages), compute)


def for_each_image(
    task: Callable[[list[Any]], list[Any]],
    images: Iterable[Any],
    runtime: Runtime,
    title: str,
    per_task: int = 16,
) -> Iterator[Any]:
    """Yield a result for each image, in order, from a task that takes a few at a time."""
    total = len(images) if isinstance(images, Sized) else None
    size = per_task if total is None else min(max(total // 16, 1), per_task)
    with runtime.progress(title, total) as advance:
        for results in runtime.spread(task, batches(images, size)):
            advance(len(results))
            yield from results


def name_of_image(image: Any, position: int) -> str:
    return os.fspath(image) if isinstance(image, str | os.PathLike) else f"image {position}"


def named_error(error: str, image: Any, position: int) -> str:
    """A file's errors already start with its path."""
    return error if isinstance(image, str | os.PathLike) else f"Image {position}: {error}"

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
from viswords.runtime.workers import SERIAL, Threads, batches


class Encoder(Protocol):
    """Sums up an image's features, a part at a time, as one 1-D array: its row."""

    @property
    def digest(self) -> bytes: ...

    def start(self) -> Any: ...

    def add(self, sums: Any, features: Features, threads: Threads, /) -> None: ...

    def finish(self, sums: Any, /) -> np.ndarray: ...


def rows_of(
    parts: Iterable[Features], encoders: Sequence[Encoder], threads: Threads = SERIAL
) -> list[np.ndarray]:
    """Each encoder's row. Those of a blank image are empty."""
    sums, blank = [encoder.start() for encoder in encoders], True
    for features in filter(len, parts):
        blank = blank and features.is_blank
        for encoder, its_sums in zip(encoders, sums, strict=True):
            encoder.add(its_sums, features, threads)
    rows = (encoder.finish(its_sums) for encoder, its_sums in zip(encoders, sums, strict=True))
    return [row[:0].copy() if blank else row for row in rows]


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
            parts, shrunk = self.describer.describe(image, self.cache)
            rows = rows_of(parts, self.encoders, Threads(device=self.describer.device))
            return [*rows, np.array([shrunk])]

        if self.cache is None or not self.cache_rows or not self.describer.can_cache(image):
            return compute()
        stages = (stage.digest for stage in self.encoders)
        return self.cache.remember(self.describer.cache_key(image, *stages), compute)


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

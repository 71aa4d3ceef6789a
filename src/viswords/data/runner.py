"""The one way to do something for each of many images: in order, on threads or on a cluster."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import batched
from typing import cast

from viswords.data.decoding import ImageFile
from viswords.errors import ImageError
from viswords.runtime.cache import Cache
from viswords.runtime.context import Runtime
from viswords.runtime.files import expand_home


@dataclass(frozen=True, eq=False)
class ImageJob:
    """One image, with a path already read as an `ImageFile`, and the cache that is at hand."""

    image: object
    position: int = 0
    cache: Cache | None = None


@dataclass(frozen=True, eq=False)
class Outcome[T]:
    """One image's result, or else a message that names the image and why it cannot be read."""

    result: T | None = None
    error: str | None = None

    @property
    def value(self) -> T:
        """The result. If there is none, this raises the `ImageError`."""
        if self.error is not None:
            raise ImageError(self.error)
        return cast("T", self.result)


def map_images[T](
    function: Callable[[ImageJob], T],
    images: Sequence[object],
    runtime: Runtime,
    title: str,
    per_task: int = 16,
    order: Iterable[int] | None = None,
) -> Iterator[Outcome[T]]:
    """Yield an outcome for each image, or for the positions in `order`. Few are held at a time."""
    return map_images_then(function, list, images, runtime, title, per_task, order)


def map_images_then[T, U](
    function: Callable[[ImageJob], T],
    in_bulk: Callable[[list[T]], Iterable[U]],
    images: Sequence[object],
    runtime: Runtime,
    title: str,
    per_task: int = 16,
    order: Iterable[int] | None = None,
) -> Iterator[Outcome[U]]:
    """As `map_images`, with a last step that is quicker for a task's images together."""
    numbered = ((at, images[at]) for at in (range(len(images)) if order is None else order))
    tasks = batched(numbered, min(max(len(images) // 16, 1), per_task), strict=False)
    with runtime.progress(title, len(images)) as advance:
        work = _Task(function, in_bulk, runtime.cache)
        for outcomes in runtime.spread_images(work, tasks, len(images)):
            advance(len(outcomes))
            yield from outcomes


@dataclass(frozen=True, eq=False)
class _Task[T, U]:
    function: Callable[[ImageJob], T]
    in_bulk: Callable[[list[T]], Iterable[U]]
    cache: Cache | None

    def __call__(self, numbered: Sequence[tuple[int, object]]) -> list[Outcome[U]]:
        results: list[T] = []
        errors = {}
        for position, image in numbered:
            try:
                results.append(self.function(ImageJob(opened(image), position, self.cache)))
            except ImageError as error:
                # A file's errors already start with its path.
                errors[position] = str(error) if is_path(image) else f"Image {position}: {error}"
        finished = iter(self.in_bulk(results))
        return [
            Outcome(error=errors[position]) if position in errors else Outcome(next(finished))
            for position, _ in numbered
        ]


def is_path(image: object) -> bool:
    return isinstance(image, str | os.PathLike)


def with_home_expanded[T](image: T) -> T | str:
    """Let a leading ~ in a path mean the home folder. Every other image stays as it is."""
    if isinstance(image, str | os.PathLike) and str(image).startswith("~"):
        return expand_home(image)
    return image


def opened(image: object) -> object:
    return ImageFile.read(image) if isinstance(image, str | os.PathLike) else image


def name_of_image(image: object, position: int) -> str:
    return os.fspath(image) if isinstance(image, str | os.PathLike) else f"image {position}"

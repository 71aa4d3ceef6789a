"""Carrying on past files that cannot be read, and failing at the end."""

from collections.abc import Iterable, Iterator
from typing import Protocol

from viswords.errors import InputError, counted, warn


class _MayHaveFailed(Protocol):
    @property
    def error(self) -> str | None: ...


class Failures:
    def __init__(self) -> None:
        self.count = 0

    def without[Result: _MayHaveFailed](
        self, paths: Iterable[str], results: Iterable[Result]
    ) -> Iterator[tuple[str, Result]]:
        """Pair each path with its result, but name those that have an `error` instead."""
        for path, result in zip(paths, results, strict=True):
            if result.error is None:
                yield path, result
            else:
                self.count += 1
                warn(f"Left out {result.error}")

    def finish(self) -> None:
        if self.count:
            raise InputError(f"{counted(self.count, 'file')} could not be read.")

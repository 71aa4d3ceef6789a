"""Open files that threads take turns with, and that another process opens for itself."""

import contextlib
import os
import threading
from collections.abc import Callable, Iterator
from typing import Protocol

_MOST_OPEN = 64


class _Closable(Protocol):
    def close(self) -> None: ...


class Handles[Handle: _Closable]:
    """Each thread that reads at one time has a handle to itself, up to `most` of them."""

    def __init__(self, open_one: Callable[[], Handle], most: int = _MOST_OPEN) -> None:
        self._open_one, self._most = open_one, most
        self._start()

    def _start(self) -> None:
        self._idle: list[Handle] = []
        self._turns = threading.Semaphore(self._most)
        self._process = os.getpid()

    def __reduce__(self) -> tuple[object, ...]:
        return Handles, (self._open_one, self._most)

    @contextlib.contextmanager
    def borrow(self) -> Iterator[Handle]:
        if self._process != os.getpid():  # A forked child would share the files' positions.
            self._start()
        with self._turns:
            handle = self._take() or self._open_one()
            try:
                yield handle
            except BaseException:
                handle.close()  # After one error, a slide's handle refuses every read.
                raise
            self._idle.append(handle)

    def close(self) -> None:
        while handle := self._take():
            handle.close()

    def _take(self) -> Handle | None:
        try:
            return self._idle.pop()
        except IndexError:
            return None

"""Locks that a forked process does not inherit from a thread that it no longer has."""

import contextlib
import os
import threading
from collections.abc import Callable, Iterator
from typing import Protocol


class _Lock(Protocol):
    def acquire(self) -> object: ...

    def release(self) -> object: ...


def after_fork(reset: Callable[[], object]) -> None:
    """Call `reset` in every forked child."""
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=reset)


def hold_during_fork(lock: _Lock) -> None:
    """Make a fork wait for a re-entrant lock, so that the child gets no half-changed state."""
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(
            before=lock.acquire, after_in_parent=lock.release, after_in_child=lock.release
        )


class OneAtATime:
    """Guards work that may be skipped while another thread does it. Make it at module level."""

    def __init__(self) -> None:
        self._reset()
        after_fork(self._reset)

    def _reset(self) -> None:
        self._lock = threading.Lock()

    @contextlib.contextmanager
    def attempt(self) -> Iterator[bool]:
        """Give True to the one thread whose turn it is. It never waits."""
        lock = self._lock  # a fork inside the block replaces the attribute
        is_ours = lock.acquire(blocking=False)
        try:
            yield is_ours
        finally:
            if is_ours:
                lock.release()

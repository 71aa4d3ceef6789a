"""The one level of parallelism: a pool of threads over kernels that release the GIL.

Work is cut into tasks that do not depend on the number of threads, and results come back in
order, so that the number of threads never changes a result.
"""

import collections
import contextlib
import functools
import itertools
import os
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, TypeVar

from viswords.errors import InputError

Item = TypeVar("Item")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Threads:
    """Maps a function over items. Without a pool, it does so in the calling thread."""

    pool: ThreadPoolExecutor | None = None
    count: int = 1

    def map(self, function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        if self.pool is None:
            return map(function, items)
        return in_order(functools.partial(self.pool.submit, function), items, 2 * self.count + 2)

    def run(self, function: Callable[[Item], Any], items: Iterable[Item]) -> None:
        collections.deque(self.map(function, items), maxlen=0)


SERIAL = Threads()


def in_order(submit: Callable[[Item], Any], items: Iterable[Item], ahead: int) -> Iterator[Any]:
    """Yield the results of futures in order, with at most `ahead` of them in flight."""
    pending: collections.deque[Any] = collections.deque()
    try:
        for item in items:
            pending.append(submit(item))
            if len(pending) >= ahead:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        for future in pending:
            future.cancel()


def slices(length: int, size: int) -> list[slice]:
    return [slice(start, min(start + size, length)) for start in range(0, length, size)]


def batches(items: Iterable[Item], size: int) -> Iterator[list[Item]]:
    remaining = iter(items)
    while batch := list(itertools.islice(remaining, size)):
        yield batch


@contextlib.contextmanager
def open_threads(n_jobs: int | None) -> Iterator[Threads]:
    """None and -1 mean every core, -2 all but one, and so on."""
    if n_jobs == 0:
        raise InputError("n_jobs (--jobs) cannot be 0. Leave it out to use every core.")
    if n_jobs is None or n_jobs < 0:
        cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
        n_jobs = max(1, cores + 1 + (n_jobs or -1))
    pool = ThreadPoolExecutor(n_jobs, "viswords", _limit_blas) if n_jobs > 1 else None
    try:
        with single_threaded_libraries:
            yield Threads(pool, n_jobs)
    finally:
        if pool is not None:
            pool.shutdown(wait=False, cancel_futures=True)


class _SingleThreadedLibraries:
    """Holds BLAS, whose results change with its thread count, and OpenCV at one thread.

    The limit is for the whole process, so the last of several overlapping users lifts it.
    """

    def __init__(self) -> None:
        self.forget()

    def forget(self) -> None:
        self._lock = threading.Lock()
        self._users = 0
        self._undo = contextlib.ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            if self._users == 0:
                for library in _blas():
                    self._undo.callback(library.set_num_threads, library.num_threads)
                if cv2 := sys.modules.get("cv2"):
                    self._undo.callback(cv2.setNumThreads, cv2.getNumThreads())
                    cv2.setNumThreads(1)
            _limit_blas()
            self._users += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if self._users == 0:
                self._undo.close()


@functools.cache
def _blas() -> Any:
    import numpy  # noqa: F401  The controller finds only libraries that are already loaded.
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas").lib_controllers


def _limit_blas() -> None:
    """Each thread calls this, because some libraries keep the limit for each thread."""
    for library in _blas():
        if library.num_threads != 1:
            library.set_num_threads(1)


single_threaded_libraries = _SingleThreadedLibraries()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=single_threaded_libraries.forget)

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
    """Maps a function over items. Without a pool, it does so in the calling thread.

    Exact nearest-word search runs through PyTorch on `device`, if there is one.
    """

    pool: ThreadPoolExecutor | None = None
    count: int = 1
    device: str | None = None

    def map(self, function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        if self.pool is None:
            return map(function, items)
        submit = self.pool.submit
        return in_order(lambda item: submit(function, item), items, 2 * self.count + 2)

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
def open_threads(n_jobs: int | None, device: str | None = None) -> Iterator[Threads]:
    """None and -1 mean every core, -2 all but one, and so on."""
    if n_jobs == 0:
        raise InputError("n_jobs (--jobs) cannot be 0. Leave it out to use every core.")
    if n_jobs is None or n_jobs < 0:
        cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
        n_jobs = max(1, cores + 1 + (n_jobs or -1))
    # Each thread sets the limit as it starts, because some libraries keep one for each thread.
    pool = (
        ThreadPoolExecutor(n_jobs, "viswords", single_threaded_libraries.include_new)
        if n_jobs > 1
        else None
    )
    try:
        with single_threaded_libraries:
            yield Threads(pool, n_jobs, device)
    finally:
        if pool is not None:
            pool.shutdown(wait=False, cancel_futures=True)


class _SingleThreadedLibraries:
    """Holds BLAS, whose results change with its thread count, OpenCV and PyTorch at one thread.

    The limit is for the whole process, so the last of several overlapping users lifts it.
    """

    def __init__(self) -> None:
        self.forget()

    def forget(self) -> None:
        self._lock = threading.RLock()
        self._users = 0
        self._undo: dict[Callable[[int], Any], int] = {}

    def __enter__(self) -> None:
        with self._lock:
            self._users += 1
            self.include_new()

    def include_new(self) -> None:
        """Also limit the libraries that were imported since the limit began."""
        controls = [(library.get_num_threads, library.set_num_threads) for library in _blas()]
        if cv2 := sys.modules.get("cv2"):
            controls.append((cv2.getNumThreads, cv2.setNumThreads))
        if torch := sys.modules.get("torch"):
            controls.append((torch.get_num_threads, torch.set_num_threads))
        with self._lock:
            for get_count, set_count in controls:
                if self._users and (count := get_count()) != 1:
                    self._undo.setdefault(set_count, count)
                    set_count(1)

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            while self._undo and not self._users:
                set_count, count = self._undo.popitem()
                set_count(count)


@functools.cache
def _blas() -> Any:
    import numpy  # noqa: F401  The controller finds only libraries that are already loaded.
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas").lib_controllers


single_threaded_libraries = _SingleThreadedLibraries()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=single_threaded_libraries.forget)

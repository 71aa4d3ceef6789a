"""A pool of threads over kernels that release the GIL.

Work is cut into tasks that do not depend on the number of threads, and results come back in
order, so that the number of threads never changes a result.
"""

import collections
import contextlib
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Protocol

from viswords.errors import InputError
from viswords.runtime.cores import usable_cores
from viswords.runtime.thread_limits import single_threaded_libraries


class Pending[Outcome](Protocol):
    """What `in_order` needs of a future."""

    def result(self) -> Outcome: ...

    def cancel(self) -> object: ...


@dataclass(frozen=True)
class Threads:
    """Maps a function over items. Without a pool, it does so in the calling thread."""

    pool: ThreadPoolExecutor | None = None
    count: int = 1

    def map[Item, Result](
        self, function: Callable[[Item], Result], items: Iterable[Item]
    ) -> Iterator[Result]:
        if self.pool is None:
            return map(function, items)
        submit = self.pool.submit
        return in_order(lambda item: submit(function, item), items, 2 * self.count + 2)

    def run[Item](self, function: Callable[[Item], object], items: Iterable[Item]) -> None:
        collections.deque(self.map(function, items), maxlen=0)


SERIAL = Threads()


def in_order[Item, Result](
    submit: Callable[[Item], Pending[Result]], items: Iterable[Item], ahead: int
) -> Iterator[Result]:
    """Yield the results of futures in order, with at most `ahead` of them in flight."""
    pending: collections.deque[Pending[Result]] = collections.deque()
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


@contextlib.contextmanager
def open_threads(n_jobs: int | None) -> Iterator[Threads]:
    """None and -1 mean every core, -2 all but one, and so on."""
    if n_jobs == 0:
        raise InputError("n_jobs (--jobs) cannot be 0. Leave it out to use every core.")
    if n_jobs is None or n_jobs < 0:
        n_jobs = max(1, usable_cores() + 1 + (n_jobs or -1))
    # Each thread sets the limit as it starts, because some libraries keep one for each thread.
    pool = (
        ThreadPoolExecutor(n_jobs, "viswords", single_threaded_libraries.include_new)
        if n_jobs > 1
        else None
    )
    try:
        with single_threaded_libraries:
            yield Threads(pool, n_jobs)
    finally:
        if pool is not None:
            pool.shutdown(wait=False, cancel_futures=True)

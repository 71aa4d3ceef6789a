"""What one job runs on. None of it changes a result."""

import contextlib
from collections.abc import Callable, Iterable, Iterator, Sized
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol, TypedDict, cast

from viswords.runtime.cache import Cache
from viswords.runtime.files import StrPath, make_folder
from viswords.runtime.processes import Helpers
from viswords.runtime.progress import Advance, progress_bar
from viswords.runtime.workers import SERIAL, Threads, open_threads
from viswords.settings import RUNTIME_OPTIONS

if TYPE_CHECKING:
    from viswords.runtime.cluster import Cluster


class DaskClient(Protocol):
    """Stands for ``distributed.Client``, which need not be installed."""

    def scheduler_info(self) -> object: ...


type Scheduler = str | DaskClient | None
"""A Dask scheduler's address, a client, or None to work on this machine."""


class RuntimeOptions(TypedDict, total=False):
    """The arguments of `open_runtime`."""

    n_jobs: int | None
    cache: bool
    scheduler: Scheduler
    scratch: StrPath | None
    progress: bool
    device: str | None


def pop_runtime_options(options: dict[str, object]) -> RuntimeOptions:
    """Take out of a call's keywords those that say what it runs on."""
    taken = {name: options.pop(name) for name in RUNTIME_OPTIONS if name in options}
    return cast("RuntimeOptions", taken)


@dataclass(frozen=True)
class Runtime:
    threads: Threads = SERIAL
    cluster: Cluster | None = None
    cache: Cache | None = None
    show_progress: bool = False
    scratch: StrPath | None = None
    device: str | None = None
    helpers: Helpers | None = None

    def spread[Item, Result](
        self, function: Callable[[Item], Result], items: Iterable[Item]
    ) -> Iterator[Result]:
        """Map in order, on the cluster if there is one. For work on images."""
        return (self.cluster or self.threads).map(function, items)

    def spread_images[Task: Sized, Result](
        self, function: Callable[[Task], Result], tasks: Iterable[Task], n_images: int
    ) -> Iterator[Result]:
        """As `spread`, for lists of images, which may be many and small."""
        if self.helpers is None:
            return self.spread(function, tasks)
        return self.helpers.map(function, tasks, n_images)

    def progress(self, title: str, total: int | None) -> contextlib.AbstractContextManager[Advance]:
        return progress_bar(title, total, self.show_progress)


@contextlib.contextmanager
def open_runtime(
    n_jobs: int | None = None,
    cache: bool = True,
    scheduler: Scheduler = None,
    scratch: StrPath | None = None,
    progress: bool = False,
    device: str | None = None,
) -> Iterator[Runtime]:
    with contextlib.ExitStack() as stack:
        threads = stack.enter_context(open_threads(n_jobs))
        cluster = None
        if scheduler is not None:
            from viswords.runtime.cluster import open_cluster

            cluster = stack.enter_context(open_cluster(scheduler))
        folder = None if scratch is None else make_folder(scratch)
        store = Cache.default() if cache else None
        helpers = None
        if cluster is None and device in (None, "cpu"):
            helpers = stack.enter_context(contextlib.closing(Helpers(threads)))
        yield Runtime(threads, cluster, store, progress, folder, device, helpers)
        if store is not None:
            store.trim()

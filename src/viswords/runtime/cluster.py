"""Work on images, spread over a Dask cluster that shares this machine's files."""

import contextlib
import dataclasses
import functools
import logging
import os
import secrets
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, cast

from viswords import __version__
from viswords.errors import InputError, ViswordsError, import_extra
from viswords.runtime.thread_limits import single_threaded_libraries
from viswords.runtime.workers import in_order

if TYPE_CHECKING:
    from distributed import Client, Future

    from viswords.runtime.context import DaskClient


_SECONDS_TO_CONNECT = 5
_SECONDS_FOR_A_WORKER = 20
_SECONDS_FOR_A_REPLY = 30
_SECONDS_BETWEEN_CHECKS = 2


@dataclass(frozen=True)
class Cluster:
    """Maps like `Threads`. An item is a list of images, or of (position, image) pairs."""

    client: Client

    def map[Item, Result](
        self, function: Callable[[Item], Result], items: Iterable[Item]
    ) -> Iterator[Result]:
        if getattr(function, "cache", None) is not None:  # its folder belongs to this machine
            function = dataclasses.replace(function, cache=None)  # type: ignore[type-var]
        with _explaining_losses(self.client):
            n_threads = _wait_for_threads(self.client)
            # A task's result can be made again if its worker dies, which scattered data cannot.
            shipped = self.client.submit(_Parcel(function), key=f"viswords-{secrets.token_hex(8)}")

            def submit(item: Item) -> _Watched[Result]:
                parcel = _Parcel([_located(entry) for entry in cast("list[object]", item)])
                return _Watched(self.client, self.client.submit(_run, shipped, parcel, pure=False))

            yield from in_order(submit, items, 4 * n_threads + 4)


@dataclass(frozen=True)
class _Watched[Result]:
    """A Dask future that stops waiting once no worker is left to compute it."""

    client: Client
    future: Future

    def result(self) -> Result:
        # The future's own `result`, if it times out, leaves a task that later logs a traceback.
        fetch = functools.partial(self.client.gather, [self.future], "skip", asynchronous=True)
        patience = _SECONDS_BETWEEN_CHECKS
        while True:
            with contextlib.suppress(TimeoutError):
                values: list[Result] = self.client.sync(fetch, callback_timeout=patience)
                break
            _wait_for_threads(self.client)
            if self.future.done():
                patience *= 2  # each timeout starts the download of the result again
        # A task that failed was skipped, and `result` raises its error.
        return values[0] if values else cast("Result", self.future.result())

    def cancel(self) -> None:
        # Unlike the future's own `cancel`, this does not wait for a scheduler that may be gone.
        self.future.release()


def _wait_for_threads(client: Client) -> int:
    """Count the workers' threads. If there are none, give a worker time to start or restart."""
    deadline = time.monotonic() + _SECONDS_FOR_A_WORKER
    while True:
        if client.status != "running":
            raise _lost_scheduler()
        try:
            n_threads: int = sum(client.nthreads(callback_timeout=_SECONDS_FOR_A_REPLY).values())
        except OSError:
            raise _lost_scheduler() from None
        if n_threads:
            return n_threads
        if time.monotonic() > deadline:
            raise InputError(
                f"The Dask scheduler has had no workers for {_SECONDS_FOR_A_WORKER} seconds. "
                "Start some with `dask worker`. If they died, their logs say why."
            )
        time.sleep(0.1)


@contextlib.contextmanager
def _explaining_losses(client: Client) -> Iterator[None]:
    from distributed import KilledWorker
    from distributed.comm import CommClosedError

    try:
        yield
    except KilledWorker:
        raise InputError(
            "Dask workers keep dying on the same images. Give them more memory."
        ) from None
    except CancelledError, CommClosedError:
        raise _lost_scheduler() from None
    except ViswordsError:
        raise
    except Exception:
        # A client that is closing or reconnecting fails in many ways.
        if client.status == "running":
            raise
        raise _lost_scheduler() from None


def _lost_scheduler() -> InputError:
    return InputError(
        "The connection to the Dask scheduler was lost, or it dropped the work. Check that the "
        "scheduler is running, and try again with a new connection."
    )


@dataclass(frozen=True, eq=False)
class _Parcel[Content]:
    """Hides its content from Dask, which would otherwise search it for keys and tasks."""

    content: Content

    def __call__(self) -> _Parcel[Content]:
        return self


@dataclass(frozen=True)
class _SharedPath:
    """A path as it was given, and where that is whatever folder a worker runs in."""

    given: str
    absolute: str
    exists: bool


def _located(entry: object) -> object:
    if isinstance(entry, tuple) and len(entry) == 2 and isinstance(entry[0], int):
        return entry[0], _located(entry[1])
    if isinstance(entry, str | os.PathLike):
        return _SharedPath(os.fspath(entry), str(Path(entry).absolute()), Path(entry).exists())
    return entry


def _resolved(entry: object) -> object:
    if isinstance(entry, tuple) and len(entry) == 2 and isinstance(entry[0], int):
        return entry[0], _resolved(entry[1])
    if not isinstance(entry, _SharedPath):
        return entry
    if entry.exists and not Path(entry.absolute).exists():
        raise InputError(
            f"{entry.absolute}: a Dask worker cannot see this file. Put the images on a file "
            "system that every worker has at the same path."
        )
    return NamedPath(entry.absolute, entry.given)


@dataclass(frozen=True)
class NamedPath(os.PathLike[str]):
    """Opens as `location`, but appears in messages as `name`."""

    location: str
    name: str

    def __fspath__(self) -> str:
        return self.location

    def __str__(self) -> str:
        return self.name


def _run[Result](
    function: _Parcel[Callable[[list[object]], Result]], item: _Parcel[list[object]]
) -> Result:
    with single_threaded_libraries:
        return function.content([_resolved(entry) for entry in item.content])


@contextlib.contextmanager
def open_cluster(scheduler: str | DaskClient) -> Iterator[Cluster]:
    """`scheduler` is an address, or a client, which is left open."""
    distributed = import_extra("distributed", "dask", "A Dask cluster")
    with contextlib.ExitStack() as stack:
        client: Client = scheduler
        if isinstance(scheduler, str):
            try:
                client = distributed.Client(
                    scheduler, timeout=_SECONDS_TO_CONNECT, set_as_default=False
                )
            except (OSError, ValueError) as error:
                raise InputError(
                    f"{scheduler}: no Dask scheduler answers there ({error}). Check the address, "
                    "or start one with `dask scheduler`."
                ) from None
            stack.enter_context(_quiet_once_lost(client))
            stack.enter_context(client)
        with _explaining_losses(client):
            _check_workers(client)
        yield Cluster(client)


@contextlib.contextmanager
def _quiet_once_lost(client: Client) -> Iterator[None]:
    """Dask logs tracebacks of a lost connection, which the one message explains."""

    def is_worth_showing(record: logging.LogRecord) -> bool:
        error = record.exc_info[1] if record.exc_info else None
        return client.status == "running" and not isinstance(error, OSError)

    with contextlib.ExitStack() as stack:
        for logger in map(logging.getLogger, ("distributed.client", "distributed.batched")):
            logger.addFilter(is_worth_showing)
            stack.callback(logger.removeFilter, is_worth_showing)
        yield


def _check_workers(client: Client) -> None:
    _wait_for_threads(client)
    # A lambda travels by value, so a worker without viswords can still say so.
    versions = client.run(lambda: __import__("viswords").__version__, on_error="return")
    for worker, version in versions.items():
        if version != __version__ and not isinstance(version, OSError):
            raise InputError(f"{worker}: install viswords {__version__} there (found: {version}).")

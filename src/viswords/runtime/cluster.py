"""Work on images, spread over a Dask cluster that shares this machine's files."""

import contextlib
import dataclasses
import os
import secrets
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from viswords import __version__
from viswords.errors import InputError, import_extra
from viswords.runtime.workers import Item, Result, in_order, single_threaded_libraries

_SECONDS_TO_CONNECT = 5
_SECONDS_FOR_A_WORKER = 20


@dataclass(frozen=True)
class Cluster:
    """Maps like `Threads`. An item is a list of images, or of (position, image) pairs."""

    client: Any

    def map(self, function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        from distributed import KilledWorker

        if getattr(function, "cache", None) is not None:  # its folder belongs to this machine
            function = dataclasses.replace(function, cache=None)  # type: ignore[type-var]
        # A task's result can be made again if its worker dies, which scattered data cannot.
        shipped = self.client.submit(_Parcel(function), key=f"viswords-{secrets.token_hex(8)}")

        def submit(item: Any) -> Any:
            parcel = _Parcel([_located(entry) for entry in item])
            return self.client.submit(_run, shipped, parcel, pure=False)

        try:
            yield from in_order(submit, items, 4 * sum(self.client.nthreads().values()) + 4)
        except KilledWorker:
            raise InputError(
                "Dask workers keep dying on the same images. Give them more memory."
            ) from None


@dataclass(frozen=True, eq=False)
class _Parcel:
    """Hides its content from Dask, which would otherwise search it for keys and tasks."""

    content: Any

    def __call__(self) -> "_Parcel":
        return self


@dataclass(frozen=True)
class _SharedPath:
    """A path as it was given, and where that is whatever folder a worker runs in."""

    given: str
    absolute: str
    exists: bool


def _located(entry: Any) -> Any:
    if isinstance(entry, tuple) and len(entry) == 2 and isinstance(entry[0], int):
        return entry[0], _located(entry[1])
    if isinstance(entry, str | os.PathLike):
        return _SharedPath(os.fspath(entry), str(Path(entry).absolute()), Path(entry).exists())
    return entry


def _resolved(entry: Any) -> Any:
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


def _run(function: _Parcel, item: _Parcel) -> Any:
    with single_threaded_libraries:
        return function.content([_resolved(entry) for entry in item.content])


@contextlib.contextmanager
def open_cluster(scheduler: Any) -> Iterator[Cluster]:
    """`scheduler` is an address, or a client, which is left open."""
    distributed = import_extra("distributed", "dask", "A Dask cluster")
    with contextlib.ExitStack() as stack:
        client = scheduler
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
            stack.enter_context(client)
        _check_workers(client)
        yield Cluster(client)


def _check_workers(client: Any) -> None:
    try:
        client.wait_for_workers(1, timeout=_SECONDS_FOR_A_WORKER)
    except TimeoutError:
        raise InputError(
            "The Dask scheduler has no workers. Start some with `dask worker`."
        ) from None
    # A lambda travels by value, so a worker without viswords can still say so.
    versions = client.run(lambda: __import__("viswords").__version__, on_error="return")
    for worker, version in versions.items():
        if version != __version__ and not isinstance(version, OSError):
            raise InputError(f"{worker}: install viswords {__version__} there (found: {version}).")

"""Holding BLAS and OpenCV at one thread while viswords runs its own threads."""

import functools
import sys
import threading
from collections.abc import Callable
from dataclasses import dataclass

from viswords.runtime.locks import after_fork, hold_during_fork


@dataclass(frozen=True)
class _Library:
    """`is_per_thread` says that each thread has a count of its own."""

    name: str
    get_count: Callable[[], int]
    set_count: Callable[[int], object]
    is_per_thread: bool


class _Depth(threading.local):
    value = 0


class _SingleThreadedLibraries:
    """A context that may be nested, and entered by several threads at once.

    It matters most for BLAS, whose results change with its thread count. A limit for the whole
    process is lifted by the last thread to leave, and a limit for one thread by that thread.
    """

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._users = 0
        self._depth = _Depth()
        self._originals: dict[str, tuple[_Library, int]] = {}
        hold_during_fork(self._lock)
        after_fork(self._forget_other_threads)

    def __enter__(self) -> None:
        with self._lock:
            self._limit()
            self._users += 1
            self._depth.value += 1

    def include_new(self) -> None:
        """Also limit this thread, and the libraries that were imported since the limit began."""
        with self._lock:
            if self._users:
                self._limit()

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            self._depth.value -= 1
            for library, count in self._originals.values():
                if not self._users or (library.is_per_thread and not self._depth.value):
                    library.set_count(count)
            if not self._users:
                self._originals.clear()

    def _limit(self) -> None:
        for library in _loaded_libraries():
            count = library.get_count()
            if count != 1:
                self._originals.setdefault(library.name, (library, count))
                library.set_count(1)

    def _forget_other_threads(self) -> None:
        self._users = self._depth.value


def _loaded_libraries() -> list[_Library]:
    import numpy  # noqa: F401  The controller finds only libraries that are already loaded.
    from threadpoolctl import get_cached_controller

    libraries = []
    for blas in get_cached_controller().select(user_api="blas").lib_controllers:
        set_count = functools.partial(_set_from_any_thread, blas.set_num_threads)
        is_per_thread = blas.internal_api == "mkl" or (
            blas.internal_api == "openblas" and blas.threading_layer == "openmp"
        )
        libraries.append(_Library(blas.filepath, blas.get_num_threads, set_count, is_per_thread))
    # A module that another thread is still importing lacks its functions.
    cv2 = sys.modules.get("cv2")
    if cv2 and hasattr(cv2, "setNumThreads"):
        libraries.append(_Library("cv2", cv2.getNumThreads, cv2.setNumThreads, False))
    return libraries


def _set_from_any_thread(set_count: Callable[[int], object], count: int) -> None:
    """threadpoolctl obeys only the first thread that set a count, until that claim is cleared."""
    from threadpoolctl import OpenBLASController

    OpenBLASController.clear_controlling_thread(force=True)
    set_count(count)
    OpenBLASController.clear_controlling_thread()


single_threaded_libraries = _SingleThreadedLibraries()

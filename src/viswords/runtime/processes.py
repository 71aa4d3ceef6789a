"""Helper processes, for long passes over small images.

Half of the work on a small image is the interpreter's, and threads cannot share that. So all but
one of the threads each hand their tasks to a process, and wait. A task that fails or warns there is
done again here, so helpers change nothing but the time.

The standard library's pools would fork a process that has threads, or run the user's script again.
These helpers are plain programs, which end when their input does.
"""

import contextlib
import io
import os
import pickle
import subprocess
import sys
import threading
import time
import types
import warnings
from collections.abc import Callable, Iterable, Iterator, Sized
from typing import IO, Any, cast

from viswords.runtime.thread_limits import single_threaded_libraries
from viswords.runtime.workers import Threads

MOST_HELPERS = 7
FEWEST_IMAGES = 2400
"""A helper takes about a second to start. The images left, times the threads, must repay that."""
_QUICK_SECONDS = 0.005
"""Times the threads: an image that takes longer leaves the interpreter free often enough."""
_KNOWN_PACKAGES = {"builtins", "functools", "numpy", "pathlib", "viswords"}
_FAILURES = (OSError, EOFError, ValueError, pickle.PickleError)


class Helpers:
    """The processes of one job. None is started until a pass proves long enough."""

    def __init__(self, threads: Threads) -> None:
        self._threads = threads
        self._all: list[_Helper] = []
        self._lock = threading.Lock()
        self._may_start = threads.count > 1

    def map[Task: Sized, Result](
        self, function: Callable[[Task], Result], tasks: Iterable[Task], n_images: int
    ) -> Iterator[Result]:
        """As `Threads.map`. A task is a list of images."""
        this_pass = _Pass(function, n_images)

        def run(task: Task) -> Result:
            for helper in self._all:
                if answer := helper.try_task(this_pass, task):
                    return cast("Result", answer[0])
            began = time.thread_time()
            result = function(task)
            self._consider_starting(this_pass, len(task), time.thread_time() - began)
            return result

        return self._threads.map(run, tasks)

    def close(self) -> None:
        with self._lock:
            self._may_start = False
            for helper in self._all:
                helper.stop()

    def _consider_starting(self, this_pass: _Pass, n_done: int, seconds: float) -> None:
        count = self._threads.count
        with self._lock:
            this_pass.n_left -= n_done
            is_long = this_pass.n_left * count >= FEWEST_IMAGES
            is_quick = seconds < n_done * count * _QUICK_SECONDS
            if self._may_start and is_long and is_quick and this_pass.parcel():
                self._may_start = False
                with contextlib.suppress(OSError):  # the threads can do it all
                    for _ in range(min(count - 1, MOST_HELPERS)):
                        self._all.append(_Helper())


class _Pass:
    def __init__(self, function: object, n_images: int) -> None:
        self.n_left = n_images
        self._function = function
        self._parcel: bytes | None = None

    def parcel(self) -> bytes:
        if self._parcel is None:
            self._parcel = _packed(self._function)
        return self._parcel


class _Helper:
    """One process. Whoever holds `_turn` may talk to it."""

    def __init__(self) -> None:
        environment = os.environ | {
            "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path)),
            "OPENBLAS_NUM_THREADS": "1",
        }
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL,
            env=environment, creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )  # fmt: skip
        self._turn = threading.Lock()
        self._pass: _Pass | None = None
        self._is_able = False

    def try_task(self, this_pass: _Pass, task: object) -> list[object]:
        """The result in a list, or an empty list if the helper is busy or could not do it."""
        if not self._turn.acquire(blocking=False):
            return []
        if self._pass is not this_pass:
            # It takes a while to get ready, and the results that follow must not wait for that.
            self._pass = this_pass
            threading.Thread(target=self._prepare, args=(this_pass, task), daemon=True).start()
            return []
        try:
            return self._ask(b"", _packed(task)) if self._is_able else []
        finally:
            self._turn.release()

    def stop(self) -> None:
        self._process.kill()
        with contextlib.suppress(OSError), self._process:  # this closes its pipes
            pass

    def _prepare(self, this_pass: _Pass, task: object) -> None:
        """Give it the pass's function, and one image to load its kernels with."""
        try:
            parcel, trial = this_pass.parcel(), cast("list[object]", task)[:1]
            self._is_able = bool(parcel and self._ask(parcel, _packed(trial)))
        finally:
            self._turn.release()

    def _ask(self, function: bytes, task: bytes) -> list[object]:
        requests, replies = self._process.stdin, self._process.stdout
        assert requests and replies
        try:
            if task:
                _send((function, task), requests)
                return cast("list[object]", pickle.load(replies))
        except _FAILURES:
            self._is_able = False
            self._process.kill()
        return []


class _OwnCodePickler(pickle.Pickler):
    """A user's class might be another, or missing, in a new process."""

    def reducer_override(self, value: object) -> Any:
        is_code = isinstance(value, type | types.FunctionType)
        if is_code and (value.__module__ or "").partition(".")[0] not in _KNOWN_PACKAGES:
            raise pickle.PicklingError(value)
        return NotImplemented


def _packed(value: object) -> bytes:
    """Empty for what must stay in this process."""
    stream = io.BytesIO()
    try:
        _OwnCodePickler(stream, pickle.HIGHEST_PROTOCOL).dump(value)
    except pickle.PicklingError, AttributeError, TypeError:
        return b""
    return stream.getvalue()


def _send(message: object, stream: IO[bytes]) -> None:
    stream.write(pickle.dumps(message, pickle.HIGHEST_PROTOCOL))
    stream.flush()


def serve() -> None:
    """A helper's whole life."""
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # Nothing that a library prints may get among the replies.
    with single_threaded_libraries, contextlib.suppress(EOFError):
        while True:
            parcel, task = pickle.load(sys.stdin.buffer)
            if parcel:
                function = pickle.loads(parcel)
                single_threaded_libraries.include_new()
            reply = []
            with warnings.catch_warnings(record=True) as caught, contextlib.suppress(Exception):
                warnings.simplefilter("always", UserWarning)
                reply = [function(pickle.loads(task))]
            _send([] if caught and not parcel else reply, replies)

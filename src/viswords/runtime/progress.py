"""Progress bars on a terminal."""

import contextlib
import sys
import threading
from collections.abc import Callable, Iterator

Advance = Callable[[int], None]

_one_bar = threading.Lock()


@contextlib.contextmanager
def progress_bar(title: str, total: int | None, show: bool) -> Iterator[Advance]:
    """Give a function that advances the bar. A stage inside another one shows no bar of its own."""
    if not (show and sys.stderr.isatty() and _one_bar.acquire(blocking=False)):
        yield lambda _: None
        return
    try:
        from rich.console import Console
        from rich.progress import Progress

        with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bars:
            task = bars.add_task(title, total=total)
            yield lambda steps: bars.advance(task, steps)
    finally:
        _one_bar.release()

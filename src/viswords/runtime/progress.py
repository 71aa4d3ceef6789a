"""Progress bars on a terminal."""

import contextlib
import sys
from collections.abc import Callable, Iterator

from viswords.runtime.locks import OneAtATime

Advance = Callable[[int], None]

_one_bar = OneAtATime()


@contextlib.contextmanager
def progress_bar(title: str, total: int | None, show: bool) -> Iterator[Advance]:
    """Give a function that advances the bar. No bar shows without a title, or inside another."""
    if not (show and title and sys.stderr.isatty()):
        yield lambda _: None
        return
    with _one_bar.attempt() as is_ours:
        if not is_ours:
            yield lambda _: None
            return
        from rich.console import Console
        from rich.progress import Progress

        with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bars:
            task = bars.add_task(title, total=total)
            yield lambda steps: bars.advance(task, steps)

"""Telling a decoder that ran out of memory from one that met damage."""

import contextlib
import re
from collections.abc import Iterator

import numpy as np

_SHORTAGE = re.compile(
    r"out.of.memory|(insufficient|not enough|cannot allocate) memory|mem(ory)?_error|bad_alloc"
    r"|error -9\b|failed to map segment",
    re.IGNORECASE,
)


def raise_if_out_of_memory(error: Exception, name: str) -> None:
    """A sound image must not be left out as damaged, so a shortage stops the whole run."""
    if isinstance(error, MemoryError) or _SHORTAGE.search(str(error)):
        raise MemoryError(f"{name}: there is not enough memory to read it.") from error


@contextlib.contextmanager
def needing_memory(n_bytes: int) -> Iterator[None]:
    """For a decoder that reports a shortage in the same words as damage.

    If it fails, asking for the memory that it needs tells which of the two it was.
    """
    try:
        yield
    except Exception:
        np.empty(n_bytes, np.uint8)
        raise

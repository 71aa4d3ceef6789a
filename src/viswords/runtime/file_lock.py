"""Taking turns at a file that several processes read, change and write."""

import contextlib
import logging
import os
import zlib
from collections.abc import Iterator

import filelock

from viswords.runtime.files import StrPath, explained, target_of


@contextlib.contextmanager
def locked(path: StrPath) -> Iterator[None]:
    """Wait until no other process holds `path`. The system frees the lock of one that dies."""
    target = target_of(path)
    # The checksum keeps the name short, and the same where letter case does not count.
    checksum = zlib.crc32(os.fsencode(target.name.casefold()))
    lock_file = target.with_name(f".viswords-{checksum:08x}.lock")
    lock = filelock.FileLock(lock_file)
    with explained(path):
        try:
            lock.acquire(blocking=False)
        except filelock.Timeout:
            logging.getLogger("viswords").info(f"Waiting for another command to finish {path}.")
            lock.acquire()
    try:
        yield
    finally:
        # Removing it before the release is safe, as filelock never keeps a lock on a removed file.
        # Windows refuses, and there filelock removes it.
        with contextlib.suppress(OSError):
            lock_file.unlink()
        lock.release()

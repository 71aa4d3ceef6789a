"""An on-disk cache of arrays, keyed by the content that they were computed from.

An entry is one file with a checksum over its key and content. Whatever goes wrong, a missing,
partial or unwritable entry, only means that the arrays are computed again.
"""

import contextlib
import os
import secrets
import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from viswords import __version__
from viswords.errors import InputError
from viswords.runtime.locks import OneAtATime

_SUFFIX = ".vwcache"
_DEFAULT_MEGABYTES = 4000
_SHARE_BETWEEN_TRIMS = 0.1
_LAYOUT = np.dtype([("dtype", "S8"), ("rows", "<i8"), ("columns", "<i8"), ("bytes", "<i8")])
_trimming = OneAtATime()


@dataclass(eq=False)
class Cache:
    """`folder` holds at most about `limit` bytes; the entries unused for longest go first."""

    folder: Path
    limit: int
    _written: int = field(default=0, init=False)

    @classmethod
    def default(cls) -> Cache:
        from platformdirs import user_cache_dir

        megabytes = os.environ.get("VISWORDS_CACHE_MB", str(_DEFAULT_MEGABYTES))
        if not megabytes.isdecimal():
            raise InputError(f"VISWORDS_CACHE_MB is '{megabytes}'. Set it to a whole number.")
        folder = os.environ.get("VISWORDS_CACHE_DIR") or user_cache_dir("viswords")
        # A home folder that cannot be found leaves "~", which must not be created here.
        limit = 0 if folder.startswith("~") else int(megabytes) * 10**6
        return cls(Path(folder), limit)

    def remember(self, key: bytes, compute: Callable[[], Sequence[np.ndarray]]) -> list[np.ndarray]:
        """Give the 1-D or 2-D arrays stored under `key`, computing and storing them if need be."""
        arrays = self.get(key)
        if arrays is None:
            arrays = list(compute())
            self.put(key, arrays)
        return arrays

    def get(self, key: bytes) -> list[np.ndarray] | None:
        path = self._path(key)
        try:
            content = np.fromfile(path, np.uint8)
            os.utime(path)
        except OSError:
            return None
        if len(content) < 12 or content[-4:].tobytes() != _checksum(key, content[:-4].data):
            return None
        at = 8 + int(content[:8].view("<i8")[0]) * _LAYOUT.itemsize
        arrays = []
        for dtype, rows, columns, size in content[8:at].view(_LAYOUT).tolist():
            values = content[at : at + size].copy().view(dtype.decode())
            at += size
            arrays.append(values if columns < 0 else values.reshape(rows, columns))
        return arrays

    def put(self, key: bytes, arrays: Sequence[np.ndarray]) -> None:
        layout = [(a.dtype.str, *(*a.shape, -1)[:2], a.nbytes) for a in arrays]
        parts = [np.array([len(arrays)], "<i8"), np.array(layout, _LAYOUT), *arrays]
        content = b"".join(part.tobytes() for part in parts)
        if len(content) > self.limit * _SHARE_BETWEEN_TRIMS:
            return
        path = self._path(key)
        partial = path.with_name(secrets.token_hex(8) + _SUFFIX)
        try:
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            partial.write_bytes(content + _checksum(key, content))
            partial.replace(path)
        except OSError:
            with contextlib.suppress(OSError):
                partial.unlink()
            return
        self._written += len(content)
        if self._written > self.limit * _SHARE_BETWEEN_TRIMS:
            self.trim()

    def trim(self) -> None:
        """Delete the oldest entries until the folder is within its limit.

        That means listing every entry, which is slow. A run that wrote a hundredth of the limit
        always does it. A run that wrote less does it at random, in proportion to what it wrote.
        """
        is_due = 100 * self._written > secrets.randbelow(self.limit + 1)
        with _trimming.attempt() as is_ours:
            if is_due and is_ours:
                self._written = 0
                self.shrink_to(self.limit)

    def shrink_to(self, size: int) -> None:
        for path, status in sorted(self.entries(), key=lambda entry: -entry[1].st_mtime_ns):
            size -= status.st_size
            if size < 0 or not status.st_size:
                with contextlib.suppress(OSError):
                    Path(path).unlink()

    def entries(self) -> Iterator[tuple[str, os.stat_result]]:
        """Only the cache's own files, whatever else the user keeps in the folder."""
        for subfolder in range(16):
            with (
                contextlib.suppress(OSError),
                os.scandir(self.folder / f"{subfolder:x}") as listing,
            ):
                for entry in listing:
                    if entry.name.endswith(_SUFFIX):
                        with contextlib.suppress(OSError):  # another run may have removed it
                            yield entry.path, entry.stat()

    def _path(self, key: bytes) -> Path:
        name = key.hex()
        return self.folder / name[0] / f"{name}-{__version__}{_SUFFIX}"


def _checksum(key: bytes, content: bytes | memoryview) -> bytes:
    return zlib.crc32(content, zlib.crc32(key)).to_bytes(4)

"""Where rows wait between the encoding pass and the classifier: in memory, and then on disk."""

import contextlib
import shutil
import tempfile
import threading
from typing import BinaryIO

import numpy as np

from viswords.errors import InputError
from viswords.runtime.files import StrPath

MEMORY_BUDGET = 1 << 30


class RowStore:
    """An append-only list of 1-D arrays. Its file has no name, so even a kill leaves nothing."""

    def __init__(self, folder: StrPath | None = None, budget: int | None = None) -> None:
        self._folder, self._budget = folder, MEMORY_BUDGET if budget is None else budget
        self._rows: list[np.ndarray | tuple[int, int, np.dtype]] = []
        self._file: BinaryIO | None = None
        self._lock = threading.Lock()
        self._on_disk = 0
        self.n_bytes = 0

    def add(self, row: np.ndarray) -> int:
        self.n_bytes += row.nbytes
        self._rows.append(row if self.n_bytes <= self._budget else self._spill(row))
        return len(self._rows) - 1

    def __getitem__(self, number: int) -> np.ndarray:
        entry = self._rows[number]
        if isinstance(entry, np.ndarray):
            return entry
        assert self._file is not None
        offset, length, dtype = entry
        row = np.empty(length, dtype)
        with self._lock:
            self._file.seek(offset)
            self._file.readinto(row.data)  # type: ignore[attr-defined]
        return row

    def check_room(self, more_bytes: float) -> None:
        needed = more_bytes - max(self._budget - self.n_bytes, 0)
        if needed <= 0:
            return
        free = shutil.disk_usage(self._place).free
        if needed > free:
            raise self._no_room(
                f"about {needed / 1e9:.1f} GB is needed, {free / 1e9:.1f} GB is free"
            )

    def close(self) -> None:
        self._rows.clear()
        if self._file is not None:
            # Closing retries a write that failed, and its error would hide the first message.
            with contextlib.suppress(OSError):
                self._file.close()

    @property
    def _place(self) -> StrPath:
        try:
            return self._folder or tempfile.gettempdir()
        except FileNotFoundError:
            raise InputError(
                "There is no temporary folder with room for the encoded images. "
                "Free some space, or choose a folder with --scratch."
            ) from None

    def _spill(self, row: np.ndarray) -> tuple[int, int, np.dtype]:
        try:
            with self._lock:
                self._file = self._file or tempfile.TemporaryFile(dir=self._place)  # noqa: SIM115
                offset = self._on_disk
                self._file.seek(offset)
                self._on_disk += self._file.write(row.data)
                self._file.flush()
        except OSError as error:
            raise self._no_room(str(error.strerror)) from None
        return offset, len(row), row.dtype

    def _no_room(self, cause: str) -> InputError:
        return InputError(
            f"{self._place}: there is no room for the encoded images ({cause}). "
            "Free some space, or choose another folder with --scratch."
        )

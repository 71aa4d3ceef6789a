"""Where rows wait between the encoding pass and the classifier: in memory, and then on disk."""

import contextlib
import shutil
import tempfile
import threading
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, BinaryIO, Protocol

import numpy as np

from viswords.errors import InputError
from viswords.runtime.files import StrPath
from viswords.runtime.workers import SERIAL, Threads, slices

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
        if needed > 0 and needed > (free := shutil.disk_usage(self._place).free):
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
                self._file.seek(offset := self._on_disk)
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


class VectorMap(Protocol):
    """Turns a stored row into the classifier's vector."""

    @property
    def width(self) -> int: ...

    def fill(self, row: np.ndarray, vector: np.ndarray) -> None: ...

    def sparse(self, rows: Iterable[np.ndarray]) -> Any: ...


@dataclass(frozen=True, eq=False)
class Vectors:
    """Images' vectors, made from their rows a block at a time, because all would not fit."""

    rows: RowStore | Sequence[np.ndarray]
    numbers: np.ndarray
    vector_map: VectorMap

    @classmethod
    def of(cls, rows: Sequence[np.ndarray], vector_map: VectorMap) -> "Vectors":
        return cls(rows, np.arange(len(rows)), vector_map)

    def __len__(self) -> int:
        return len(self.numbers)

    @property
    def width(self) -> int:
        return self.vector_map.width

    def take(self, which: np.ndarray | slice) -> "Vectors":
        return Vectors(self.rows, self.numbers[which], self.vector_map)

    def block(self, which: np.ndarray | slice, out: np.ndarray | None = None) -> np.ndarray:
        numbers = self.numbers[which]
        block = np.empty((len(numbers), self.width), np.float32) if out is None else out
        for number, vector in zip(numbers.tolist(), block, strict=True):
            self.vector_map.fill(self.rows[number], vector)
        return block

    def sparse(self, threads: Threads = SERIAL) -> Any:
        """All the vectors, as a float32 CSR matrix."""
        from scipy import sparse

        def some(part: slice) -> Any:
            return self.vector_map.sparse(self.rows[at] for at in self.numbers[part].tolist())

        return sparse.vstack(list(threads.map(some, slices(len(self), 256))), "csr")

    def density(self) -> float:
        """The share of values that are not zero, in a few of the vectors."""
        return float(np.mean(self.block(slice(None, None, -(-len(self) // 16))) != 0))

    def rows_within(self, n_bytes: int, most: int) -> int:
        """How many vectors fit in `n_bytes`: at least one, and at most `most`."""
        return min(max(n_bytes // (4 * self.width), 1), most)

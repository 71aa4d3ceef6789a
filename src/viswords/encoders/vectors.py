"""From stored rows to the vectors that a classifier sees."""

import itertools
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from viswords.runtime.row_store import RowStore
from viswords.runtime.stage import Stage, is_array, is_number
from viswords.runtime.workers import SERIAL, Threads, slices

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix

NO_ROW = np.empty(0, np.uint32)
"""The row of an image in which an extractor finds nothing. Its vector is all zeros."""


class RowMap(Stage, ABC):
    """Makes a part of the vector from a row. Unless a subclass says otherwise, they are equal."""

    @property
    @abstractmethod
    def width(self) -> int: ...

    @property
    def level_of_values(self) -> np.ndarray:
        """For each value, the level of the grid that it belongs to."""
        return np.zeros(self.width, np.int8)

    def fill(self, row: np.ndarray, vector: np.ndarray) -> None:
        vector[:] = row if len(row) else 0

    def sparse(self, rows: Sequence[np.ndarray]) -> csr_matrix:
        """What `fill` gives for each row, as a float32 matrix."""
        from scipy.sparse import csr_matrix

        block = np.empty((len(rows), self.width), np.float32)
        for row, vector in zip(rows, block, strict=True):
            self.fill(row, vector)
        return csr_matrix(block)

    def accepts(self, row: np.ndarray) -> bool:
        """Whether a row from a file is one that `fill` can safely read."""
        return is_array(row, "float16 float32", self.width)


@dataclass(frozen=True, eq=False)
class PlainRows(RowMap):
    n_values: int

    @property
    def width(self) -> int:
        return self.n_values


@dataclass(frozen=True, eq=False)
class VectorMap(Stage):
    """An image's vector is each part's, one after the other.

    Attributes:
        weights: for each part, what each level of its grid is multiplied by; empty for all 1.
    """

    parts: tuple[RowMap, ...]
    weights: tuple[tuple[float, ...], ...]

    def __post_init__(self) -> None:
        self.require(self.parts and all(isinstance(p, RowMap) for p in self.parts), "bad parts")
        self.require(len(self.weights) == len(self.parts), "bad weights")
        for part, weights in zip(self.parts, self.weights, strict=True):
            self.require(
                not weights or len(weights) == part.level_of_values.max() + 1, "bad weights"
            )
            self.require(
                all(is_number(each) and abs(each) < 1e9 for each in weights), "bad weights"
            )

    @cached_property
    def spans(self) -> list[slice]:
        ends = itertools.accumulate((part.width for part in self.parts), initial=0)
        return [slice(start, end) for start, end in itertools.pairwise(ends)]

    @property
    def width(self) -> int:
        return int(self.spans[-1].stop)

    def parts_of(self, vectors: np.ndarray) -> list[np.ndarray]:
        return [vectors[:, span] for span in self.spans]

    def fill(self, rows: Iterable[np.ndarray], vector: np.ndarray) -> None:
        for part, span, row in zip(self.parts, self.spans, rows, strict=True):
            part.fill(row, vector[span])
        if self.gains is not None:
            vector *= self.gains

    @cached_property
    def gains(self) -> np.ndarray | None:
        """Each value's weight, or None if all are 1."""
        if not any(self.weights):
            return None
        gains = np.ones(self.width, np.float32)
        for part, span, weights in zip(self.parts, self.spans, self.weights, strict=True):
            if weights:
                gains[span] = np.array(weights)[part.level_of_values]
        return gains


@dataclass(frozen=True, eq=False)
class Vectors:
    """Images' vectors, made from their rows a block at a time, because all would not fit.

    Attributes:
        numbers: (images, parts), where in `store` each row is, or -1 for `NO_ROW`.
    """

    store: RowStore | Sequence[np.ndarray]
    numbers: np.ndarray
    vector_map: VectorMap

    @classmethod
    def of(cls, images: Sequence[Sequence[np.ndarray]], vector_map: VectorMap) -> Vectors:
        """From each image's rows, one for each part."""
        rows = [row for its_rows in images for row in its_rows]
        numbers = np.array([at if len(row) else -1 for at, row in enumerate(rows)], np.int64)
        return cls(rows, numbers.reshape(len(images), len(vector_map.parts)), vector_map)

    @classmethod
    def of_matrix(cls, matrix: np.ndarray) -> Vectors:
        return cls.of([[row] for row in matrix], VectorMap((PlainRows(matrix.shape[1]),), ((),)))

    def __len__(self) -> int:
        return len(self.numbers)

    @property
    def width(self) -> int:
        return self.vector_map.width

    @property
    def blank(self) -> np.ndarray:
        """For each image, whether no extractor found anything in it."""
        return np.asarray((self.numbers < 0).all(axis=1))

    def take(self, which: np.ndarray | slice) -> Vectors:
        return Vectors(self.store, self.numbers[which], self.vector_map)

    def rows(self, part: int) -> Iterable[np.ndarray]:
        return map(self._row, self.numbers[:, part].tolist())

    def block(self, which: np.ndarray | slice, out: np.ndarray | None = None) -> np.ndarray:
        numbers = self.numbers[which]
        block = np.empty((len(numbers), self.width), np.float32) if out is None else out
        for its_numbers, vector in zip(numbers.tolist(), block, strict=True):
            self.vector_map.fill(map(self._row, its_numbers), vector)
        return block

    def sparse(self, threads: Threads = SERIAL) -> csr_matrix:
        """All the vectors, as a float32 matrix."""
        from scipy import sparse

        def some(which: slice) -> csr_matrix:
            vectors, parts = self.take(which), self.vector_map.parts
            blocks = [part.sparse(list(vectors.rows(at))) for at, part in enumerate(parts)]
            matrix = sparse.hstack(blocks, "csr") if len(blocks) > 1 else blocks[0]
            if self.vector_map.gains is not None:
                matrix.data *= self.vector_map.gains[matrix.indices]
            return matrix

        blocks = list(threads.map(some, slices(len(self), 256)))
        return sparse.vstack(blocks, "csr") if len(blocks) > 1 else blocks[0]

    def density(self) -> float:
        """The share of values that are not zero, in a few of the vectors."""
        return float(np.mean(self.block(slice(None, None, -(-len(self) // 16))) != 0))

    def rows_within(self, n_bytes: int, most: int) -> int:
        """How many vectors fit in `n_bytes`: at least one, and at most `most`."""
        return min(max(n_bytes // (4 * self.width), 1), most)

    def _row(self, number: int) -> np.ndarray:
        return NO_ROW if number < 0 else self.store[number]

"""Inner products with vectors that are nearly all zeros, as keypoint histograms are."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from viswords.encoding.store import Vectors
from viswords.runtime.jit import kernel
from viswords.runtime.workers import SERIAL, Threads, slices

MOST_DENSITY = 0.08
"""The work falls with the square of the density. Above this, BLAS is quicker all the same."""
_MOST_ENTRIES = 100_000_000


@dataclass(frozen=True, eq=False)
class SparseVectors:
    """`by_column` is a CSR matrix, columns x vectors."""

    by_column: Any

    @classmethod
    def of(cls, vectors: Vectors, threads: Threads = SERIAL) -> "SparseVectors | None":
        """None if the vectors are too dense to gain from it."""
        density = np.mean(vectors.block(slice(None, None, -(-len(vectors) // 16))) != 0)
        if density > min(MOST_DENSITY, _MOST_ENTRIES / len(vectors) / vectors.width):
            return None
        from scipy import sparse

        def entries(part: slice) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
            block = vectors.block(part).ravel()
            places = np.flatnonzero(block != 0)
            rows, columns = np.divmod(places, vectors.width)
            return block[places], columns.astype(np.int32), (rows + part.start).astype(np.int32)

        parts = threads.map(entries, slices(len(vectors), vectors.rows_within(1 << 22, 256)))
        values, columns, rows = map(np.concatenate, zip(*parts, strict=True))
        return cls(sparse.csr_array((values, (columns, rows)), (vectors.width, len(vectors))))

    def products(self, block: np.ndarray) -> np.ndarray:
        """Each row of `block` with each vector."""
        matrix = self.by_column
        out = np.zeros((len(block), matrix.shape[1]), np.float32)
        _add_products(block, matrix.indptr, matrix.indices, matrix.data, out)
        return out

    def squared_norms(self) -> np.ndarray:
        matrix = self.by_column
        return np.bincount(matrix.indices, matrix.data**2, matrix.shape[1]).astype(np.float32)


@kernel
def _add_products(
    block: np.ndarray, bounds: np.ndarray, owners: np.ndarray, values: np.ndarray, out: np.ndarray
) -> None:
    for row in range(len(block)):
        sums = out[row]
        for column in range(block.shape[1]):
            value = block[row, column]
            if value != 0:
                for at in range(np.uintp(bounds[column]), np.uintp(bounds[column + 1])):
                    sums[np.uintp(owners[at])] += value * values[at]

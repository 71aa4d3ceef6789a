"""Inner products with vectors that are nearly all zeros, as keypoint histograms are."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from viswords.encoders.vectors import Vectors
from viswords.runtime.jit import kernel
from viswords.runtime.workers import SERIAL, Threads

MOST_DENSITY = 0.08
"""The work falls with the square of the density. Above this, BLAS is quicker all the same."""
_MOST_ENTRIES = 60_000_000


def fits(vectors: Vectors, density: float) -> bool:
    """Whether all the vectors may be held in memory as a sparse matrix."""
    return density * len(vectors) * vectors.width <= _MOST_ENTRIES


@dataclass(frozen=True, eq=False)
class SparseVectors:
    """`by_column` is a CSR matrix, columns x vectors."""

    by_column: Any

    @classmethod
    def of(cls, vectors: Vectors, threads: Threads = SERIAL) -> SparseVectors | None:
        """None if the vectors are too dense to gain from it."""
        if (density := vectors.density()) > MOST_DENSITY or not fits(vectors, density):
            return None
        return cls(vectors.sparse(threads).T.tocsr())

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

"""Training vectors less their mean, a block at a time.

Histograms all point nearly the same way, which slows coordinate descent. Centring removes that.
"""

import functools
import operator
from dataclasses import dataclass

import numpy as np

from viswords.encoding.store import Vectors
from viswords.runtime.workers import SERIAL, Threads, slices

_ROWS_PER_TASK = 16
_IMAGES_FOR_MEAN = 512


@dataclass(frozen=True, eq=False)
class Centred:
    """`spread` is the vectors' mean squared distance from `mean`."""

    vectors: Vectors
    mean: np.ndarray
    spread: float

    @classmethod
    def of(cls, vectors: Vectors, rng: np.random.Generator, threads: Threads) -> "Centred":
        """Any point amid the vectors serves as their centre, so a sample is enough."""
        some = vectors.take(np.sort(rng.permutation(len(vectors))[:_IMAGES_FOR_MEAN]))

        def sums(part: slice) -> np.ndarray:
            block = some.block(part)
            return np.append(block.sum(axis=0), np.vdot(block, block)).astype(np.float64)

        parts = threads.map(sums, slices(len(some), _ROWS_PER_TASK))
        means = functools.reduce(operator.iadd, parts) / len(some)
        mean, squares = means[:-1], means[-1]
        spread = max(squares - mean @ mean, 1e-4 * squares, 1e-12)
        return cls(vectors, mean.astype(np.float32), float(spread))

    def block(
        self, rows: np.ndarray, threads: Threads = SERIAL, out: np.ndarray | None = None
    ) -> np.ndarray:
        block = (
            np.empty((len(rows), len(self.mean)), np.float32) if out is None else out[: len(rows)]
        )

        def fill(part: slice) -> None:
            self.vectors.block(rows[part], block[part])
            block[part] -= self.mean

        threads.run(fill, slices(len(rows), 4 if len(self.mean) > 30_000 else _ROWS_PER_TASK))
        return block

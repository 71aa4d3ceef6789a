"""Training vectors less their mean, a block at a time.

Histograms all point nearly the same way, which slows coordinate descent. Centring removes that.
"""

import functools
import operator
from dataclasses import dataclass

import numpy as np

from viswords.encoders.vectors import Vectors
from viswords.runtime.workers import SERIAL, Threads, slices

_ROWS_PER_TASK = 16
_IMAGES_FOR_MEAN = 512


@dataclass(frozen=True, eq=False)
class Centred:
    """`spread` is a typical vector's squared distance from `mean`."""

    vectors: Vectors
    mean: np.ndarray
    spread: float

    @classmethod
    def of(cls, vectors: Vectors, threads: Threads) -> Centred:
        """Any point amid the vectors serves as their centre, and they come in random order."""
        some = vectors.take(slice(_IMAGES_FOR_MEAN))

        parts = slices(len(some), _ROWS_PER_TASK)
        sums = threads.map(lambda part: some.block(part).sum(axis=0), parts)
        mean = functools.reduce(operator.iadd, sums) / np.float32(len(some))

        def distances(part: slice) -> np.ndarray:
            block = some.block(slice(part.start, part.stop, 4)) - mean
            return np.asarray(np.einsum("ij,ij->i", block, block))

        # The median, because an image with few descriptors can lie very far out.
        typical = float(np.median(np.concatenate(list(threads.map(distances, parts)))))
        return cls(vectors, mean, max(typical, 1e-4 * float(mean @ mean), 1e-12))

    @property
    def bias_square(self) -> np.float32:
        """The square of the constant feature whose weight is the bias. More would slow descent."""
        return np.float32(0.1 * self.spread)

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

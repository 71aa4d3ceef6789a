"""A mixture of Gaussians with diagonal covariances."""

import functools
import operator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from viswords.encoders import residual_kernels as kernels
from viswords.encoders.residual_kernels import Memberships
from viswords.runtime.stage import Stage, is_array
from viswords.runtime.workers import Threads, slices

ROWS_AT_ONCE = 512
_LEAST_VARIANCE = 0.01
_EM_ROUNDS = 8


@dataclass(frozen=True, eq=False)
class Mixture(Stage):
    """`means` and `deviations` are (components, width), and `priors` sums to 1."""

    means: np.ndarray
    deviations: np.ndarray
    priors: np.ndarray

    def __post_init__(self) -> None:
        self.require(is_array(self.means, "float32", None, None), "bad means")
        self.require(is_array(self.deviations, "float32", *self.means.shape), "bad deviations")
        self.require(is_array(self.priors, "float32", len(self.means)), "bad priors")
        self.require(min(self.deviations.min(), self.priors.min()) > 1e-15, "not all positive")

    @classmethod
    def fit(cls, points: np.ndarray, centroids: np.ndarray, threads: Threads) -> Mixture:
        """EM from k-means centroids. No variance falls below a hundredth of the data's."""
        variances = points.var(axis=0, dtype=np.float64)
        variances = variances.clip(max(1e-3 * variances.mean(), 1e-20))
        # Equal, narrow spheres make the first round's memberships those of k-means.
        narrow = np.full(centroids.shape, 0.1 * np.sqrt(variances.mean()), np.float32)
        mixture = cls(centroids, narrow, np.full(len(centroids), 1 / len(centroids), np.float32))
        for _ in range(_EM_ROUNDS):
            parts = (points[part] for part in slices(len(points), 16 * ROWS_AT_ONCE))
            sums = functools.reduce(operator.iadd, threads.map(mixture._moments, parts))
            sizes = sums[:, :1].clip(1e-3)
            first, second = np.split(sums[:, 1:] / sizes, 2, axis=1)
            spread = (second + 1 - first**2) * mixture.deviations**2
            mixture = cls(
                (mixture.means + first * mixture.deviations).astype(np.float32),
                np.sqrt(np.maximum(spread, _LEAST_VARIANCE * variances)).astype(np.float32),
                ((sizes[:, 0] + 1) / (sizes + 1).sum()).astype(np.float32),
            )
        return mixture

    def memberships(self, points: np.ndarray) -> Memberships:
        origin, matrix, offsets = self._quadratic
        terms = np.empty((len(points), 2, points.shape[1]), np.float32)
        np.square(np.subtract(points, origin, out=terms[:, 0]), out=terms[:, 1])
        logits = terms.reshape(len(points), len(matrix)) @ matrix
        logits += offsets
        room = len(points) * kernels.MOST_PER_DESCRIPTOR
        out = np.empty(room, np.int32), np.empty(room, np.int32), np.empty(room, np.float32)
        found = np.empty(len(offsets) + 1, np.int32)
        count = kernels.posteriors(logits, logits.max(axis=1), found, out)
        return out[0][:count], out[1][:count], out[2][:count]

    @cached_property
    def precisions(self) -> np.ndarray:
        return np.asarray(1 / self.deviations)

    @cached_property
    def _quadratic(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """A log density is linear in the point and its square, so one product gives them all."""
        origin = self.priors @ self.means
        means, inverses = self.means - origin, self.precisions**2
        offsets = np.log(self.priors) - (np.log(self.deviations) + means**2 * inverses / 2).sum(1)
        return origin, np.hstack([means * inverses, inverses / -2]).T.copy(), offsets

    def _moments(self, points: np.ndarray) -> np.ndarray:
        """For each component: its weight, then its sums of z and of z^2 - 1."""
        n_components, width = self.means.shape
        sums, sizes = np.zeros((1, n_components, 2, width), np.float32), np.zeros(n_components)
        regions = np.zeros(ROWS_AT_ONCE, np.int32)
        for part in slices(len(points), ROWS_AT_ONCE):
            found = self.memberships(points[part])
            kernels.add_residuals(points[part], regions, found, self.means, self.precisions, sums)
            sizes += np.bincount(found[1], found[2], n_components)
        return np.column_stack([sizes, sums.reshape(n_components, -1)])

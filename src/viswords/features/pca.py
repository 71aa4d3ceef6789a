"""Principal components of descriptors."""

from dataclasses import dataclass

import numpy as np

from viswords.errors import InputError, check_width
from viswords.runtime.stage import Stage, is_array
from viswords.runtime.workers import slices


@dataclass(frozen=True, eq=False)
class Projection(Stage):
    """Centres descriptors and turns them onto `axes` (width, components), with no whitening."""

    mean: np.ndarray
    axes: np.ndarray

    def __post_init__(self) -> None:
        self.require(is_array(self.mean, "float32", None), "bad mean")
        self.require(is_array(self.axes, "float32", len(self.mean), None), "bad axes")

    @classmethod
    def fit(cls, points: np.ndarray, n_components: int) -> Projection:
        width = points.shape[1]
        if n_components > width:
            raise InputError(
                f"pca is {n_components}, but descriptors have {width} values. Lower it."
            )
        mean = points.mean(axis=0, dtype=np.float64).astype(np.float32)
        scatter = np.zeros((width, width))
        for part in slices(len(points), 8192):
            centred = points[part] - mean
            scatter += centred.T @ centred
        variances, axes = (each[..., ::-1][..., :n_components] for each in np.linalg.eigh(scatter))
        signs = np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(n_components)])
        # Nothing was learned about a direction in which the sample never varied.
        signs[variances <= 1e-9 * np.trace(scatter)] = 0
        return cls(mean, np.ascontiguousarray(axes * signs, np.float32))

    def apply(self, descriptors: np.ndarray) -> np.ndarray:
        check_width(descriptors.shape[1], len(self.mean))
        projected = np.empty((len(descriptors), self.axes.shape[1]), np.float32)
        for part in slices(len(descriptors), 1024):  # the float copy stays in the cache
            np.matmul(descriptors[part] - self.mean, self.axes, out=projected[part])
        return projected

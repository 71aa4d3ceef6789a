"""Encoders with no words: each cell's mean descriptor, or the mean of the squares."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from viswords.encoders.base import Encoder
from viswords.encoders.grid import grid_of
from viswords.encoders.sampling import Sample
from viswords.errors import check_width
from viswords.features.base import Features
from viswords.runtime.context import Runtime
from viswords.runtime.jit import summing_kernel
from viswords.settings import EncoderSettings


@dataclass(frozen=True, eq=False)
class Mean(Encoder):
    """A row is the cells' means, together at unit length. A region's last sum is its count."""

    n_values: int

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require(type(self.n_values) is int and 0 < self.n_values < 1 << 20, "bad width")

    @classmethod
    def fit(cls, sample: Sample, settings: EncoderSettings, runtime: Runtime) -> Self:
        return cls(settings.grid, sample.descriptors.shape[1])

    @property
    def n_words(self) -> int:
        return 0

    @property
    def width(self) -> int:
        return grid_of(self.grid).n_cells * self.n_values

    def start(self, n_regions: int) -> np.ndarray:
        return np.zeros((n_regions, self.n_values + 1), np.float32)

    def add(self, sums: np.ndarray, features: Features, regions: np.ndarray) -> None:
        check_width(features.descriptors.shape[1], self.n_values)
        _add_rows(self._terms(features), regions, sums)

    def finish(self, sums: np.ndarray) -> np.ndarray:
        cells = grid_of(self.grid).in_cells(sums)
        values = self._from_means(cells[:, :-1] / np.maximum(cells[:, -1:], 1)).ravel()
        return np.asarray(values / max(float(np.sqrt(values @ values)), 1e-30), np.float16)

    def words(self, features: Features) -> np.ndarray:
        return np.full(len(features), -1, np.int32)

    def shares(
        self, views: Sequence[Features], words: np.ndarray, sums: np.ndarray, products: np.ndarray
    ) -> np.ndarray:
        grid = grid_of(self.grid)
        worth = grid.worth_in_regions(grid.in_cells(sums)[:, :-1], products)
        return np.concatenate(
            [np.einsum("ij,ij->i", self._terms(v), worth[grid.regions_of(v)]) for v in views]
        )

    def _terms(self, features: Features) -> np.ndarray:
        return np.require(features.descriptors, np.float32, ["C", "W"])

    def _from_means(self, means: np.ndarray) -> np.ndarray:
        return means


@dataclass(frozen=True, eq=False)
class Energy(Mean):
    """The fourth root of each value's mean square, which keeps what is strong in only one place."""

    def _terms(self, features: Features) -> np.ndarray:
        return np.asarray(np.square(features.descriptors, dtype=np.float32, order="C"))

    def _from_means(self, means: np.ndarray) -> np.ndarray:
        return np.asarray(np.sqrt(np.sqrt(means)))


@summing_kernel
def _add_rows(terms: np.ndarray, regions: np.ndarray, sums: np.ndarray) -> None:
    for row in range(len(terms)):
        source, target = terms[row], sums[regions[row]]
        for at in range(len(source)):
            target[at] += source[at]
        target[len(source)] += 1

"""VLAD: for each word, the sum of its descriptors' differences from it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from viswords.encoders.residual_kernels import Memberships
from viswords.encoders.residuals import ResidualEncoder
from viswords.runtime.context import Runtime
from viswords.vocabulary.codebook import Codebook


@dataclass(frozen=True, eq=False)
class Vlad(ResidualEncoder[Codebook]):
    @classmethod
    def _vocabulary_from(cls, codebook: Codebook, points: np.ndarray, runtime: Runtime) -> Codebook:
        return codebook

    def _memberships(self, points: np.ndarray) -> Memberships:
        words = self.vocabulary.assign(points)
        return np.arange(len(points), dtype=np.int32), words, np.ones(len(points), np.float32)

    @property
    def _means(self) -> np.ndarray:
        return self.vocabulary.centroids

    @cached_property
    def _precisions(self) -> np.ndarray:
        return np.ones_like(self._means)

    @cached_property
    def _gains(self) -> np.ndarray:
        return np.ones((self.n_words, 1, 1), np.float32)

"""Fisher vectors: how an image's descriptors would move and widen each Gaussian of a mixture."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from viswords.encoders.mixture import Mixture
from viswords.encoders.residual_kernels import Memberships
from viswords.encoders.residuals import ResidualEncoder
from viswords.runtime.context import Runtime
from viswords.runtime.stage import digest_of
from viswords.vocabulary.codebook import Codebook


@dataclass(frozen=True, eq=False)
class Fisher(ResidualEncoder[Mixture]):
    @classmethod
    def _vocabulary_from(cls, codebook: Codebook, points: np.ndarray, runtime: Runtime) -> Mixture:
        def learn() -> list[np.ndarray]:
            mixture = Mixture.fit(points, codebook.centroids, runtime.threads)
            return [mixture.means, mixture.deviations, mixture.priors]

        if runtime.cache is None:
            return Mixture(*learn())
        return Mixture(*runtime.cache.remember(digest_of("mixture", points, codebook), learn))

    def _memberships(self, points: np.ndarray) -> Memberships:
        return self.vocabulary.memberships(points)

    @property
    def _means(self) -> np.ndarray:
        return self.vocabulary.means

    @property
    def _precisions(self) -> np.ndarray:
        return self.vocabulary.precisions

    @cached_property
    def _gains(self) -> np.ndarray:
        """The Fisher information's scaling of the two orders."""
        orders = np.array([[1], [2]], np.float32)
        return np.asarray(1 / np.sqrt(self.vocabulary.priors[:, None, None] * orders))

"""What VLAD and Fisher vectors share: sums of how descriptors differ from their words."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from viswords.encoders import residual_kernels as kernels
from viswords.encoders.base import Encoder, learn_words
from viswords.encoders.grid import grid_of, places_of
from viswords.encoders.mixture import ROWS_AT_ONCE
from viswords.encoders.residual_kernels import Memberships
from viswords.encoders.sampling import Sample
from viswords.errors import InputError, check_width
from viswords.features.base import Features
from viswords.features.pca import Projection
from viswords.runtime.context import Runtime
from viswords.runtime.stage import is_number
from viswords.runtime.workers import slices
from viswords.settings import EncoderSettings
from viswords.vocabulary.codebook import Codebook, for_clustering

MOST_VALUES = 1 << 23
_POSITION_WEIGHT = 1.5
"""The image's side counts as this many times the descriptors' spread."""


@dataclass(frozen=True, eq=False)
class ResidualEncoder[Words](Encoder, ABC):
    """A row is the vector itself, as float16.

    Each cell's sums get a signed square root if `power` is set, and then a length that gives
    every level of the grid equal weight. Flat patches, whose descriptor is zero, are left out.

    Attributes:
        position_scale: each descriptor gets its place in the image, from -0.5 to 0.5, times this.
        evens_words: divide each word's sums by the root of their length, so that a pattern that is
            repeated all over an image does not drown the others.
    """

    projection: Projection | None
    position_scale: float
    vocabulary: Words
    power: bool
    evens_words: bool = False

    skips_flat_patches = True
    default_settings: ClassVar[Mapping[str, object]] = {
        "n_words": 128,
        "pca": 64,
        "position": True,
        "grid": (1, 2, 4),
        "kernel_map": "sqrt",
    }

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require(isinstance(self.projection, Projection | None), "bad projection")
        self.require(is_number(self.position_scale), "bad position scale")
        self.require(self._means.dtype == np.float32, "bad centroids")
        if self.width > MOST_VALUES:
            raise InputError(
                f"A vector would have {self.width:,} values, past the limit of {MOST_VALUES:,}. "
                "Use fewer words, a smaller --pca or a coarser grid."
            )

    @classmethod
    def fit(cls, sample: Sample, settings: EncoderSettings, runtime: Runtime) -> Self:
        projection = Projection.fit(sample.descriptors, settings.pca) if settings.pca else None
        points, scale = _as_floats(sample.descriptors, projection), 0.0
        if sample.places is not None and settings.position:
            spread = (points if projection else sample.descriptors).var(axis=0).sum()
            scale = _POSITION_WEIGHT * float(np.sqrt(spread))
            points = np.hstack([points, sample.places * np.float32(scale)])
        points = for_clustering(points)
        codebook = learn_words(points, sample.bounds, settings, runtime)
        vocabulary = cls._vocabulary_from(codebook, points, runtime)
        power = settings.kernel_map == "sqrt"
        evens_words = power and settings.among_others
        return cls(settings.grid, projection, scale, vocabulary, power, evens_words)

    @classmethod
    @abstractmethod
    def _vocabulary_from(
        cls, codebook: Codebook, points: np.ndarray, runtime: Runtime
    ) -> Words: ...

    @abstractmethod
    def _memberships(self, points: np.ndarray) -> Memberships: ...

    @property
    @abstractmethod
    def _means(self) -> np.ndarray:
        """(words, width)"""

    @property
    @abstractmethod
    def _precisions(self) -> np.ndarray:
        """(words, width): what the differences from the means are multiplied by."""

    @property
    @abstractmethod
    def _gains(self) -> np.ndarray:
        """(words, orders, 1): what the sums of each order are multiplied by."""

    @property
    def n_words(self) -> int:
        return len(self._means)

    @property
    def width(self) -> int:
        return int(grid_of(self.grid).n_cells * self._gains.size * self._means.shape[1])

    def start(self, n_regions: int) -> np.ndarray:
        return np.zeros((n_regions, *self._gains.shape[:2], self._means.shape[1]), np.float32)

    def add(self, sums: np.ndarray, features: Features, regions: np.ndarray) -> None:
        means, precisions = self._means, self._precisions
        for chosen, points, found in self._chunks(features):
            kernels.add_residuals(points, regions[chosen], found, means, precisions, sums)

    def finish(self, sums: np.ndarray) -> np.ndarray:
        return self._normalised(self._in_cells(sums)).astype(np.float16).ravel()

    def words(self, features: Features) -> np.ndarray:
        """Each descriptor's likeliest word, or -1 for a flat patch."""
        words = np.full(len(features), -1, np.int32)
        for chosen, _, (rows, components, weights) in self._chunks(features):
            likeliest_last = np.argsort(weights, kind="stable")
            words[chosen[rows[likeliest_last]]] = components[likeliest_last]
        return words

    def shares(
        self, views: Sequence[Features], words: np.ndarray, sums: np.ndarray, products: np.ndarray
    ) -> np.ndarray:
        worth = grid_of(self.grid).worth_in_regions(self._in_cells(sums), products) * self._gains
        return np.concatenate([self._shares(features, worth) for features in views])

    def _shares(self, features: Features, worth: np.ndarray) -> np.ndarray:
        """`worth` is what one unit of each sum adds to the score."""
        shares, regions = np.zeros(len(features)), grid_of(self.grid).regions_of(features)
        for chosen, points, (rows, components, weights) in self._chunks(features):
            z = (points[rows] - self._means[components]) * self._precisions[components]
            terms = np.stack([z, z * z - 1][: worth.shape[2]], axis=1)
            each = weights * np.einsum(
                "ijk,ijk->i", terms, worth[regions[chosen[rows]], components]
            )
            shares[chosen] = np.bincount(rows, each, len(chosen))
        return shares

    def _chunks(self, features: Features) -> Iterator[tuple[np.ndarray, np.ndarray, Memberships]]:
        """Yield some descriptors' positions in `features`, their points and their memberships."""
        used = np.flatnonzero(features.descriptors.any(axis=1))
        places = places_of(features) if self.position_scale and len(used) else None
        for part in slices(len(used), ROWS_AT_ONCE):
            chosen = used[part]
            points = _as_floats(features.descriptors[chosen], self.projection)
            if places is not None:
                points = np.hstack([points, places[chosen] * np.float32(self.position_scale)])
            check_width(points.shape[1], self._means.shape[1])
            yield chosen, points, self._memberships(points)

    def _in_cells(self, sums: np.ndarray) -> np.ndarray:
        cells = grid_of(self.grid).in_cells(sums)
        cells *= self._gains
        return cells

    def _normalised(self, cells: np.ndarray) -> np.ndarray:
        cells = cells.reshape(len(cells), self.n_words, -1)
        if self.power:
            cells = np.copysign(np.sqrt(np.abs(cells)), cells)
        if self.evens_words:
            cells /= (np.einsum("ijk,ijk->ij", cells, cells) ** 0.25).clip(1e-9)[..., None]
        cells = cells.reshape(len(cells), -1)
        level_sizes = np.square(self.grid, dtype=np.float32)[grid_of(self.grid).level_of_cell]
        lengths = np.sqrt(np.einsum("ij,ij->i", cells, cells) * level_sizes * len(self.grid))
        return np.asarray(cells / lengths.clip(1e-30)[:, None])


def _as_floats(descriptors: np.ndarray, projection: Projection | None) -> np.ndarray:
    return projection.apply(descriptors) if projection else descriptors.astype(np.float32)

"""What every encoder does, and how it learns its words."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar, Self

import numpy as np

from viswords.encoders.grid import grid_of
from viswords.encoders.sampling import Sample
from viswords.encoders.vectors import RowMap
from viswords.errors import InputError
from viswords.features.base import Features
from viswords.runtime.context import Runtime
from viswords.runtime.seeding import rng_for
from viswords.runtime.stage import digest_of, fields_of
from viswords.settings import EncoderSettings
from viswords.vocabulary.codebook import Codebook, learn_codebook
from viswords.vocabulary.seeds import distinct_rows

if TYPE_CHECKING:
    from viswords.encoders.histogram import Histogram


@dataclass(frozen=True, eq=False)
class Encoder(RowMap, ABC):
    """Sums descriptors over regions, and makes one part of an image's vector from the sums.

    Sums add up: those of a union of regions are the total of theirs. `finish` packs the sums of
    the grid's regions into a *row*, which is what is stored, and `fill` makes the vector from it.

    Attributes:
        grid: the cells a side at each level.
    """

    grid: tuple[int, ...]

    has_counts: ClassVar[bool] = False
    """Whether it counts words, which can then be ranked, merged into topics and weighted."""
    skips_flat_patches: ClassVar[bool] = False
    default_settings: ClassVar[Mapping[str, object]] = {}

    def __post_init__(self) -> None:
        sides = self.grid
        self.require(sides and all(type(side) is int and 0 < side <= 16 for side in sides), "grid")

    @classmethod
    @abstractmethod
    def fit(cls, sample: Sample, settings: EncoderSettings, runtime: Runtime) -> Self: ...

    @classmethod
    def check_settings(cls, settings: EncoderSettings) -> None:
        """Refuse what is past a limit, before any image is read."""

    @property
    @abstractmethod
    def n_words(self) -> int: ...

    @abstractmethod
    def start(self, n_regions: int) -> np.ndarray:
        """Empty sums, with the regions along the first axis."""

    @abstractmethod
    def add(self, sums: np.ndarray, features: Features, regions: np.ndarray) -> None:
        """Add each descriptor to the sums of its region."""

    @abstractmethod
    def finish(self, sums: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def words(self, features: Features) -> np.ndarray:
        """Each descriptor's word, or -1 if it has none."""

    @abstractmethod
    def shares(
        self, views: Sequence[Features], words: np.ndarray, sums: np.ndarray, products: np.ndarray
    ) -> np.ndarray:
        """Each descriptor's part of a score that is the total of `products`.

        Those are the values of the vector times a class's weights. A value is a function of a
        sum, and each descriptor gets the part of it that it gave to the sum.
        """

    def misfits(self, features: Features, words: np.ndarray) -> np.ndarray | None:
        """How far each descriptor is from its word, if that makes it a worse example of it."""
        return None

    @property
    def level_of_values(self) -> np.ndarray:
        levels = grid_of(self.grid).level_of_cell.astype(np.int8)
        return np.repeat(levels, self.width // len(levels))

    @property
    def counter(self) -> Histogram | None:
        """Where its word counts are to be had, if it `has_counts`."""
        return None

    @property
    def row_digest(self) -> bytes:
        """Equal for encoders that give the same rows, even if their vectors differ."""
        return self.digest

    def start_grid(self) -> np.ndarray:
        return self.start(grid_of(self.grid).n_regions)

    def add_to_grid(self, sums: np.ndarray, features: Features) -> None:
        self.add(sums, features, grid_of(self.grid).regions_of(features))

    def grid_sums(self, views: Iterable[Features]) -> np.ndarray:
        sums = self.start_grid()
        for features in filter(len, views):
            self.add_to_grid(sums, features)
        return sums


def learn_words(
    points: np.ndarray, bounds: np.ndarray, settings: EncoderSettings, runtime: Runtime
) -> Codebook:
    """k-means, with an equal share of the words for the points between each pair of `bounds`."""
    sources = np.split(points, bounds[1:-1])
    if settings.n_words < len(sources):
        raise InputError(f"{settings.n_words} words cannot be shared among {len(sources)} classes.")

    def learn() -> list[np.ndarray]:
        rng = rng_for(settings.random_state, "vocabulary")
        sizes = list(map(len, np.array_split(range(settings.n_words), len(sources))))
        if settings.among_others:  # a plain class may have few descriptors of one kind
            counter = np.random.default_rng(0)
            sizes = [
                len(distinct_rows(*pair, counter)) for pair in zip(sources, sizes, strict=True)
            ]
        books = [
            learn_codebook(source, size, rng, settings.max_iter, settings.exact, runtime.threads)[0]
            for source, size in zip(sources, sizes, strict=True)
        ]
        codebook = books[0]
        if len(books) > 1:
            centroids = np.concatenate([book.centroids for book in books]).astype(points.dtype)
            codebook = (
                Codebook(centroids) if settings.exact else Codebook.around(centroids, points, rng)
            )
        return [array for array in fields_of(codebook).values() if array is not None]

    if runtime.cache is None:
        return Codebook(*learn())
    key = digest_of("words", points, bounds, settings)
    return Codebook(*runtime.cache.remember(key, learn))

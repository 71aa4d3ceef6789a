"""A fitted vocabulary."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from viswords.errors import InputError, check_width
from viswords.runtime.stage import Stage, is_array
from viswords.runtime.workers import SERIAL, Threads, slices
from viswords.vocabulary import shortlists
from viswords.vocabulary.kmeans import coarse_cells, kmeans
from viswords.vocabulary.search import (
    WIDEST_BYTES,
    PackedLists,
    SteppedWords,
    Words,
    nearest,
    stepped,
    without_repeats,
)
from viswords.vocabulary.search_kernel import largest_square

_ROWS_AT_ONCE, _ROWS_PER_CELL = 8192, 128
"""Few enough rows to stay in the processor's cache, but enough to repay loading a shortlist."""
_LEAST_BYTE_RANGE = 32

_Packed = tuple[Words, PackedLists, PackedLists | None]
"""The words, the lists that are searched first, and any shortlists."""


@dataclass(frozen=True, eq=False)
class Codebook(Stage):
    """Centroids, and optionally coarse cells with a shortlist of words for each.

    The shortlists are part of the fitted state, so training and prediction find the same words.
    """

    centroids: np.ndarray
    cells: np.ndarray | None = None
    shortlists: np.ndarray | None = None

    def __post_init__(self) -> None:
        centroids, cells, lists = self.centroids, self.cells, self.shortlists
        self.require(is_array(centroids, "uint8 float32", None, None), "bad centroids")
        self.require(centroids.size, "no centroids")
        if cells is not None:
            self.require(is_array(cells, centroids.dtype.name, None, self.width), "bad cells")
            self.require(is_array(lists, "int32", len(cells), None), "bad shortlists")
            assert lists is not None
            self.require(lists.min() >= 0 and lists.max() < len(self), "bad shortlists")

    @classmethod
    def around(
        cls,
        centroids: np.ndarray,
        points: np.ndarray,
        rng: np.random.Generator,
        threads: Threads = SERIAL,
        cells: np.ndarray | None = None,
    ) -> Codebook:
        """Give centroids shortlists, with cells that suit descriptors like `points`."""
        if len(centroids) < shortlists.FEWEST_WORDS:
            return cls(centroids)
        if cells is None:
            cells = coarse_cells(points, len(centroids), rng, threads)
        lister = shortlists.Shortlister(centroids, cells, threads)
        return cls(centroids, cells, np.concatenate(list(threads.map(lister.lists, lister.parts))))

    def subset(
        self, kept: np.ndarray, points: np.ndarray, rng: np.random.Generator, threads: Threads
    ) -> Codebook:
        """A vocabulary of the kept words alone, which take over the others' descriptors."""
        if self.cells is None:
            return Codebook(self.centroids[kept])
        return Codebook.around(self.centroids[kept], points, rng, threads)

    def stepped(self) -> Codebook:
        """With SIFT's words rounded a little, so that more processors search them quickly."""
        cells = None if self.cells is None else stepped(self.cells)
        return Codebook(stepped(self.centroids), cells, self.shortlists)

    def __len__(self) -> int:
        return len(self.centroids)

    @property
    def width(self) -> int:
        return int(self.centroids.shape[1])

    def assign(
        self, descriptors: np.ndarray, exact: bool = False, threads: Threads = SERIAL
    ) -> np.ndarray:
        """The word of each uint8 or float32 descriptor."""
        check_width(descriptors.shape[1], self.width)
        if descriptors.dtype != np.uint8 and self.centroids.dtype == np.uint8:
            return self._in_floats.assign(descriptors, exact, threads)
        if exact and self.cells is not None:
            return nearest(descriptors, self.centroids, threads)

        def search(part: slice) -> np.ndarray:
            some = descriptors[part]
            if not (some.flags.c_contiguous and some.flags.writeable):
                some = some.copy()
            is_short = self._longest_short_row and largest_square(some) < self._longest_short_row
            words, first, second = self._stepped if is_short else self._packed
            distinct, equals = without_repeats(some)  # flat regions give long runs
            rows = words.rows(some)
            found = first.search_all(rows, chosen=distinct)
            if second is not None:
                found = second.search_by_cell(rows, found, distinct)
            return found.take(equals)

        n_cells = 0 if self.cells is None else len(self.cells)
        at_once = max(_ROWS_AT_ONCE, _ROWS_PER_CELL * n_cells)
        if 0 < len(descriptors) <= at_once:
            return search(slice(None))
        found = threads.map(search, slices(len(descriptors), at_once))
        return np.concatenate([np.empty(0, np.int32), *found])

    @cached_property
    def _packed(self) -> _Packed:
        return self._packed_as(Words)

    @cached_property
    def _stepped(self) -> _Packed:
        return self._packed_as(SteppedWords)

    def _packed_as(self, kind: type[Words]) -> _Packed:
        words = kind(self.centroids)
        if self.cells is None or self.shortlists is None:
            return words, words.pack_all(), None
        return words, kind(self.cells, words.origin).pack_all(), words.pack(self.shortlists)

    @cached_property
    def _longest_short_row(self) -> float:
        searched = [each for each in (self.centroids, self.cells) if each is not None]
        return min(map(SteppedWords.longest_row, searched))

    @cached_property
    def _in_floats(self) -> Codebook:
        cells = None if self.cells is None else self.cells.astype(np.float32)
        return Codebook(self.centroids.astype(np.float32), cells, self.shortlists)


def learn_codebook(
    points: np.ndarray,
    n_words: int,
    rng: np.random.Generator,
    max_iter: int = 10,
    exact: bool = False,
    threads: Threads = SERIAL,
) -> tuple[Codebook, int]:
    """Give the codebook and the rounds run. `exact` means Lloyd's rounds and no shortlists."""
    points = for_clustering(points)
    found = kmeans(points, n_words, rng, max_iter, exact, threads)
    if exact:
        return Codebook(found.centroids), found.n_rounds
    return Codebook.around(found.centroids, points, rng, threads, found.cells), found.n_rounds


def for_clustering(points: np.ndarray) -> np.ndarray:
    """Bytes stay bytes, unless they span so little that rounding their means would matter."""
    as_bytes = (
        points.dtype == np.uint8
        and points.shape[1] <= WIDEST_BYTES
        and points.max(initial=0) >= _LEAST_BYTE_RANGE
    )
    return np.require(points, np.uint8 if as_bytes else np.float32, ["C", "W"])


def as_descriptors(values: object) -> np.ndarray:
    """A user's descriptors as a 2-D array: uint8 if they came so, and otherwise float32."""
    array = np.asarray(values)
    if array.ndim != 2 or array.shape[1] == 0 or array.dtype.kind not in "buif":
        raise InputError(
            "Descriptors must be numbers in an array of shape (descriptors, width), "
            f"not {array.dtype} of shape {array.shape}."
        )
    if array.dtype == np.uint8:
        return array
    if not (array.min(initial=0) > -1e16 and array.max(initial=0) < 1e16):
        raise InputError(
            "Descriptors hold NaN, infinity or values past 1e16. Remove or scale them."
        )
    return array.astype(np.float32, copy=False)

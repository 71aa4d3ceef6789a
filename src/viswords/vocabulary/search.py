"""Nearest-word search, among all words or among a list of them for each descriptor."""

from dataclasses import dataclass

import numpy as np

from viswords.runtime.dot_products import SIGNED_PART, UNSIGNED_PART
from viswords.runtime.short_products import HAS_SHORT_SUMS, LARGEST_PRODUCT, WORD_STEP
from viswords.runtime.simd import aligned
from viswords.runtime.workers import SERIAL, Threads, slices
from viswords.vocabulary import search_kernel
from viswords.vocabulary.search_kernel import TILE

WIDEST_BYTES = 8192
"""Scores of wider uint8 descriptors could overflow 32 bits, so those are searched as floats."""

_SIFT_WIDTH, _SIFT_LENGTH = 128, 512
_BYTES_PER_LIST = 1 << 18
_PRODUCTS_PER_TASK = 1 << 31
_NONE_BARRED = np.empty(0, np.int32)


@dataclass(frozen=True, eq=False)
class PackedLists:
    """Lists of words in the kernel's layout, which depends on the processor and is never saved."""

    panels: np.ndarray
    norms: np.ndarray
    ids: np.ndarray

    def search(
        self,
        rows: np.ndarray,
        order: np.ndarray,
        starts: np.ndarray,
        ends: np.ndarray,
        barred: np.ndarray = _NONE_BARRED,
    ) -> np.ndarray:
        scores, words = np.empty(len(rows), self.norms.dtype), np.zeros(len(rows), np.int32)
        scores.fill(-np.inf if rows.dtype == np.float32 else -(2**31))
        search_kernel.search(
            rows, order, starts, ends, self.panels, self.norms, self.ids, barred, scores, words
        )
        return words

    def search_all(
        self, rows: np.ndarray, barred: np.ndarray = _NONE_BARRED, chosen: np.ndarray | None = None
    ) -> np.ndarray:
        """Search every list, for all the rows or for the `chosen` ones. The others get word 0."""
        starts = np.zeros(len(self.ids), np.int32)
        order = np.arange(len(rows), dtype=np.int32) if chosen is None else chosen
        return self.search(rows, order, starts, starts + len(order), barred)

    def search_by_cell(self, rows: np.ndarray, cells: np.ndarray, chosen: np.ndarray) -> np.ndarray:
        """Search list k for those of the `chosen` rows that are in cell k."""
        order, bounds = sort_by_cell(cells.take(chosen), len(self.ids))
        return self.search(rows, chosen.take(order), bounds[:-1], bounds[1:])


class Words:
    """Centroids, uint8 or float32, made ready for searching."""

    def __init__(self, centroids: np.ndarray, origin: np.ndarray | None = None) -> None:
        self.count = len(centroids)
        if centroids.dtype == np.uint8:
            self.origin = None
            # Taking 128 from every word changes each of a descriptor's scores by the same amount.
            self._lanes = _as_lanes((centroids ^ 128).view(np.int8), SIGNED_PART)
            self._norms = np.einsum("ij,ij->i", centroids, centroids, dtype=np.int32)
        else:
            # Far from the origin, float32 scores would lose the differences between words.
            self.origin = centroids.mean(axis=0) if origin is None else origin
            self._lanes = centroids - self.origin
            self._norms = np.einsum("ij,ij->i", self._lanes, self._lanes)

    def rows(self, descriptors: np.ndarray) -> np.ndarray:
        """Descriptors of the centroids' type, as the kernel reads them."""
        if self.origin is None:
            return _as_lanes(descriptors, UNSIGNED_PART)
        return np.asarray(np.subtract(descriptors, self.origin, order="C"))

    def pack(self, lists: np.ndarray) -> PackedLists:
        """`lists` is (lists, length), with ascending word ids in each."""
        padded = np.arange(lists.shape[1] + -lists.shape[1] % TILE).clip(max=lists.shape[1] - 1)
        ids = np.ascontiguousarray(lists[:, padded], np.int32)
        tiles = self._lanes[ids].reshape(len(ids), -1, TILE, self._lanes.shape[1])
        panels = aligned((*tiles.shape[:2], tiles.shape[3], TILE), tiles.dtype)
        panels[...] = tiles.swapaxes(2, 3)
        return PackedLists(panels, self._norms[ids], ids)

    def pack_all(self) -> PackedLists:
        """Every word, in lists that are small enough to stay in the processor's cache."""
        n_lists = -(-self._lanes.nbytes // _BYTES_PER_LIST)
        length = -(-self.count // (n_lists * TILE)) * TILE
        ids = np.arange(-(-self.count // length) * length).clip(max=self.count - 1)
        return self.pack(ids.reshape(-1, length))


class SteppedWords(Words):
    """Words that `stepped` made, for the processors that search those in half the time."""

    def __init__(self, centroids: np.ndarray, origin: np.ndarray | None = None) -> None:
        super().__init__(centroids)
        self._lanes = (centroids // WORD_STEP).view(np.uint32)

    @staticmethod
    def longest_row(centroids: np.ndarray) -> float:
        """The squared length that a descriptor must stay below, or 0 if they cannot be used."""
        if not HAS_SHORT_SUMS or not _may_step(centroids) or (centroids % WORD_STEP).any():
            return 0
        return LARGEST_PRODUCT**2 / max(search_kernel.largest_square(centroids), 1)

    def rows(self, descriptors: np.ndarray) -> np.ndarray:
        return descriptors.view(np.uint32)


def stepped(centroids: np.ndarray) -> np.ndarray:
    """Round words like SIFT's to multiples of `WORD_STEP`, which moves them very little."""
    if not _may_step(centroids):
        return centroids
    lengths = np.linalg.norm(centroids.astype(np.float32), axis=1)
    if lengths.max() > _SIFT_LENGTH + 8 or np.median(lengths) < _SIFT_LENGTH / 2:
        return centroids
    steps = np.rint(centroids / WORD_STEP).clip(max=255 // WORD_STEP)
    too_long = np.linalg.norm(steps, axis=1) * WORD_STEP >= _SIFT_LENGTH
    steps[too_long] = centroids[too_long] // WORD_STEP
    return np.asarray(steps * WORD_STEP, np.uint8)


def _may_step(centroids: np.ndarray) -> bool:
    return bool(centroids.dtype == np.uint8 and centroids.shape[1] == _SIFT_WIDTH)


def nearest(
    descriptors: np.ndarray, centroids: np.ndarray, threads: Threads = SERIAL
) -> np.ndarray:
    """Each descriptor's nearest centroid, exactly. Both have the same type."""
    words = Words(centroids)
    packed = words.pack_all()
    parts = task_slices(len(descriptors), centroids.size)
    found = threads.map(lambda part: packed.search_all(words.rows(descriptors[part])), parts)
    return np.concatenate([np.empty(0, np.int32), *found])


def task_slices(n_rows: int, products_per_row: int) -> list[slice]:
    return slices(n_rows, min(max(_PRODUCTS_PER_TASK // products_per_row, 256), 16384))


def sort_by_cell(cells: np.ndarray, n_cells: int) -> tuple[np.ndarray, np.ndarray]:
    """Give the rows in order of their cell, and where in that order each cell starts and ends."""
    order, bounds = np.empty(len(cells), np.int32), np.zeros(n_cells + 1, np.int32)
    search_kernel.sort_by_cell(cells, bounds, order)
    return order, bounds


def without_repeats(descriptors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of contiguous rows: those that differ from the one before, and the one that each equals."""
    starts, equals = np.empty((2, len(descriptors)), np.int32)
    return starts[: search_kernel.find_runs(descriptors.view(np.uint8), starts, equals)], equals


def _as_lanes(values: np.ndarray, part: type) -> np.ndarray:
    spare = -values.shape[1] % 4
    if spare:
        values = np.pad(values, ((0, 0), (0, spare)))
    return np.require(values, part, ["C", "W"]).view(np.int32)

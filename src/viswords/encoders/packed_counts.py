"""One image's word counts, packed small.

A row is an ascending uint32 array. An entry holds ``region * n_words + word`` in its upper 24
bits and a count in its lower 8. A count above 255 takes several entries.
"""

from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np

from viswords.runtime.jit import kernel

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix

MOST_SLOTS = 1 << 24
_CUBE_ROOTS = np.cbrt(np.arange(1024, dtype=np.float32))


@kernel
def count_words(regions: np.ndarray, words: np.ndarray, counts: np.ndarray) -> None:
    """Add to `counts` (regions, words)."""
    for at in range(len(words)):
        counts[np.uintp(regions[at]), np.uintp(words[at])] += 1


def pack_counts(counts: np.ndarray) -> np.ndarray:
    total = int(counts.sum(dtype=np.uint32))
    row = np.empty(min(total, counts.size + total // 255) + 1, np.uint32)
    return row[: _pack(counts.ravel(), row)].copy()


@kernel
def _pack(counts: np.ndarray, row: np.ndarray) -> int:
    length = 0
    for slot in range(len(counts)):
        count = counts[slot]
        while count > 255:
            row[length] = slot << 8 | 255
            length += 1
            count -= 255
        row[np.uintp(length)] = slot << 8 | count
        length += count > 0  # a branch here would be mispredicted for every other word
    return length


@kernel
def add_to_cells(
    row: np.ndarray, columns: np.ndarray, cells_of_region: np.ndarray, out: np.ndarray
) -> None:
    """Add a row's counts to `out` (cells, columns). Word w goes to ``columns[w]``, unless -1."""
    n_words = len(columns)
    start = 0
    for region in range(len(cells_of_region)):
        first_slot, end = region * n_words, start
        while end < len(row) and row[end] >> 8 < first_slot + n_words:
            end += 1
        for cell in cells_of_region[region]:
            counts = out[cell]
            for entry in row[start:end]:
                column = columns[np.uintp((entry >> 8) - first_slot)]
                if column >= 0:
                    counts[np.uintp(column)] += np.float32(entry & 255)
        start = end


def take_cube_roots(counts: np.ndarray) -> None:
    """In place, for whole numbers as float32. A table is many times quicker than computing them."""
    _look_up_cube_roots(counts, _CUBE_ROOTS)


@kernel
def _look_up_cube_roots(counts: np.ndarray, table: np.ndarray) -> None:
    for at in range(len(counts)):
        count = counts[at]
        counts[at] = table[np.uintp(np.int32(count))] if count < len(table) else count ** (1 / 3)


def count_matrix(
    rows: Iterable[np.ndarray], columns: np.ndarray, cells_of_region: np.ndarray
) -> csr_matrix:
    """The rows as a sparse float32 matrix, images x (cells x columns)."""
    from scipy import sparse

    dense = np.zeros((cells_of_region.max() + 1, columns.max() + 1), np.float32)
    flat = dense.reshape(-1)
    indices, counts = [np.empty(0, np.int32)], [np.empty(0, np.float32)]
    for row in rows:
        add_to_cells(row, columns, cells_of_region, dense)
        indices.append(np.flatnonzero(flat != 0).astype(np.int32))
        counts.append(flat[indices[-1]])
        flat[indices[-1]] = 0
    bounds = np.cumsum([len(part) for part in indices])
    parts = np.concatenate(counts), np.concatenate(indices), bounds
    return sparse.csr_matrix(parts, shape=(len(bounds) - 1, dense.size))

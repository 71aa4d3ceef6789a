"""Dot products and the search for the largest, fused so that no table of products exists.

Four descriptors meet `TILE` words at a time. The sums stay in eight registers, and each word's
lane is loaded once for all four descriptors.
"""

import numpy as np

from viswords.runtime import simd
from viswords.runtime.dot_products import REGISTER_LANES
from viswords.runtime.jit import helper, kernel
from viswords.runtime.short_products import add_products, whole_products
from viswords.runtime.simd import load

TILE = 2 * REGISTER_LANES
_NO_WORD = 2**31 - 1


@helper
def _keep_best(
    sums: simd.Lanes,
    norms: simd.Lanes,
    ids: simd.Lanes,
    best: tuple[simd.Lanes, simd.Lanes],
    barred: np.ndarray,
    row: int,
) -> tuple[simd.Lanes, simd.Lanes]:
    products = whole_products(sums)
    scores = products + products - norms
    if barred.size:
        scores = simd.where(ids == barred[row], best[0], scores)
    return simd.maximum(scores, best[0]), simd.where(scores > best[0], ids, best[1])


@helper
def _record(
    best: tuple[simd.Lanes, simd.Lanes], row: int, scores: np.ndarray, words: np.ndarray
) -> None:
    score = simd.largest(best[0])
    word = simd.smallest(simd.where(best[0] < score, _NO_WORD, best[1]))
    if score > scores[row]:
        scores[row], words[row] = score, word


@kernel
def search(
    rows: np.ndarray,
    order: np.ndarray,
    starts: np.ndarray,
    ends: np.ndarray,
    panels: np.ndarray,
    norms: np.ndarray,
    ids: np.ndarray,
    barred: np.ndarray,
    scores: np.ndarray,
    words: np.ndarray,
) -> None:
    """Search list ``k`` for the rows ``order[starts[k]:ends[k]]``.

    A word's score is twice its product with the row, less its squared norm: the larger, the
    nearer. A row's entries in `scores` and `words` are replaced when they are beaten. Of equal
    words the lowest id wins, and a row never takes its `barred` word, if that is not empty.

    `panels` is (lists, tiles, lanes of a descriptor, TILE); `norms` and `ids` are (lists, words).
    """
    n_lists, n_tiles, n_lanes, _ = panels.shape
    zero = simd.repeat(rows.dtype.type(0), TILE)
    for k in range(n_lists):
        last = ends[k] - 1
        for at in range(starts[k], ends[k], 4):
            a, b = np.uintp(order[at]), np.uintp(order[min(at + 1, last)])
            c, d = np.uintp(order[min(at + 2, last)]), np.uintp(order[min(at + 3, last)])
            none = simd.repeat(np.int32(0), TILE)
            best_a, best_b = (
                (simd.repeat(scores[a], TILE), none),
                (simd.repeat(scores[b], TILE), none),
            )
            best_c, best_d = (
                (simd.repeat(scores[c], TILE), none),
                (simd.repeat(scores[d], TILE), none),
            )
            for tile in range(k * n_tiles, (k + 1) * n_tiles):
                sum_a = sum_b = sum_c = sum_d = zero
                for lane in range(n_lanes):
                    column = load(panels, (tile * n_lanes + lane) * TILE, TILE)
                    sum_a = add_products(sum_a, simd.repeat(rows[a, lane], TILE), column)
                    sum_b = add_products(sum_b, simd.repeat(rows[b, lane], TILE), column)
                    sum_c = add_products(sum_c, simd.repeat(rows[c, lane], TILE), column)
                    sum_d = add_products(sum_d, simd.repeat(rows[d, lane], TILE), column)
                its_norms, its_ids = load(norms, tile * TILE, TILE), load(ids, tile * TILE, TILE)
                best_a = _keep_best(sum_a, its_norms, its_ids, best_a, barred, a)
                best_b = _keep_best(sum_b, its_norms, its_ids, best_b, barred, b)
                best_c = _keep_best(sum_c, its_norms, its_ids, best_c, barred, c)
                best_d = _keep_best(sum_d, its_norms, its_ids, best_d, barred, d)
            _record(best_a, a, scores, words)
            _record(best_b, b, scores, words)
            _record(best_c, c, scores, words)
            _record(best_d, d, scores, words)


@kernel
def find_runs(rows: np.ndarray, starts: np.ndarray, equals: np.ndarray) -> int:
    """Count the runs of equal rows, and write where each starts, and each row's start."""
    count, width = 0, rows.shape[1]
    for row in range(rows.shape[0]):
        differences = 0 if row else 1
        for first in range(0, width, 32):  # most rows differ early, and then need no more reading
            if differences:
                break
            for at in range(np.uintp(first), np.uintp(min(first + 32, width))):
                differences |= rows[row, at] ^ rows[row - 1, at]
        if differences:
            starts[count] = row
            count += 1
        equals[row] = starts[count - 1]
    return count


@kernel
def largest_square(rows: np.ndarray) -> int:
    """The largest squared length among rows of bytes, whose width is a multiple of 32."""
    largest = np.int32(0)
    for row in range(len(rows)):
        squares = simd.repeat(np.int32(0), 32)
        for at in range(row * rows.shape[1], (row + 1) * rows.shape[1], 32):
            values = simd.widen(load(rows, at, 32))
            squares = squares + values * values
        largest = max(largest, simd.total(squares))
    return int(largest)


@kernel
def sort_by_cell(cells: np.ndarray, bounds: np.ndarray, order: np.ndarray) -> None:
    """A counting sort. `bounds` comes as zeros, and leaves with cell k at ``bounds[k:k + 2]``."""
    for cell in cells:
        bounds[cell] += 1
    for cell in range(1, len(bounds)):
        bounds[cell] += bounds[cell - 1]
    for row in range(len(cells) - 1, -1, -1):
        bounds[cells[row]] -= 1
        order[bounds[cells[row]]] = row

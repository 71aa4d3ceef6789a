"""Dropping repeats from the sample that the vocabulary is learned from.

Frames of a still scene give the same few hundred descriptors many times, with a little noise.
k-means would spend words on that noise, and a keypoint's word and signature would be chance.
"""

import numpy as np

from viswords.runtime.workers import Threads, slices
from viswords.vocabulary.codebook import Codebook
from viswords.vocabulary.search import sort_by_cell

# RootSIFT descriptors have a length of 512. Those of different things are seldom this close.
_SAME_WITHIN = 100
_MOST_CELLS = 1024
_ROWS_AT_ONCE = 256


def without_near_repeats(
    descriptors: np.ndarray, rng: np.random.Generator, threads: Threads
) -> np.ndarray:
    """Keep the first of each group of nearly equal uint8 descriptors."""
    # Comparing all pairs would be slow, so only those with the same nearest centre are compared.
    some = descriptors[rng.permutation(len(descriptors))[:_MOST_CELLS]]
    centres = some[_firsts(some)]
    cells = Codebook(centres).assign(descriptors, threads=threads)
    order, bounds = sort_by_cell(cells, len(centres))
    kept = threads.map(lambda rows: rows[_firsts(descriptors[rows])], np.split(order, bounds[1:-1]))
    distinct: np.ndarray = descriptors[np.sort(np.concatenate(list(kept)))]
    return distinct


def _firsts(descriptors: np.ndarray) -> np.ndarray:
    """Which descriptors are not close to an earlier one."""
    # These floats hold whole numbers exactly, so every processor keeps the same rows.
    points = descriptors.astype(np.float32)
    is_first = np.zeros(len(points), bool)
    for part in slices(len(points), _ROWS_AT_ONCE):
        block = points[part]
        repeats_kept = _are_close(block, points[is_first]).any(axis=1)
        repeats_block = np.tril(_are_close(block, block), -1).any(axis=1)
        is_first[part] = ~(repeats_kept | repeats_block)
    return is_first


def _are_close(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    squares = (rows**2).sum(axis=1)[:, None] + (columns**2).sum(axis=1)
    are_close: np.ndarray = squares - 2 * (rows @ columns.T) < _SAME_WITHIN**2
    return are_close

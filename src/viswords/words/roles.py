"""Describing words by their role, so that k-means can merge those that play the same one."""

import functools
import operator
from typing import TYPE_CHECKING

import numpy as np

from viswords.runtime.workers import SERIAL, Threads, slices

if TYPE_CHECKING:
    from scipy import sparse

_COMPONENTS, _SPARE_COMPONENTS, _POWER_ROUNDS = 200, 20, 3
_LOOKS_WEIGHT = 0.6
_ENTRIES_PER_TASK = 1_000_000


def role_vectors(
    contexts: sparse.csr_array,
    weights: np.ndarray,
    centroids: np.ndarray,
    rng: np.random.Generator,
    threads: Threads = SERIAL,
) -> np.ndarray:
    """One row a word: where it occurs, what it says, and how it looks, side by side.

    Args:
        contexts: a CSR matrix of counts, image regions x words.
        weights: (classes, words), from a linear classifier on all the words.
        centroids: (words, width).
    """
    looks = centroids - centroids.mean(axis=0, dtype=np.float32)
    where = occurrence_axes(contexts, _COMPONENTS, rng, threads)
    return np.hstack([_unit(where), _unit(weights.T), _LOOKS_WEIGHT * _unit(looks)])


def occurrence_axes(
    contexts: sparse.csr_array, count: int, rng: np.random.Generator, threads: Threads = SERIAL
) -> np.ndarray:
    """(words, count): the leading principal axes of the contexts' square-rooted frequencies.

    They are found by subspace iteration, and the matrix stays sparse because it is centred only
    through its products.
    """
    roots = contexts.astype(np.float32)
    totals = np.ravel(roots.sum(axis=1))
    roots.data = np.sqrt(roots.data / np.repeat(totals, np.diff(roots.indptr)))
    n_rows, n_words = roots.shape
    mean = np.ravel(roots.mean(axis=0)).astype(np.float32)
    rows_per_task = max(_ENTRIES_PER_TASK * n_rows // max(roots.nnz, 1), 1)
    blocks = [roots[part] for part in slices(n_rows, rows_per_task)]

    def times_scatter(axes: np.ndarray) -> np.ndarray:
        shift = mean @ axes
        parts = threads.map(lambda block: block.T @ (block @ axes - shift), blocks)
        return np.asarray(functools.reduce(operator.iadd, parts))

    width = min(count + _SPARE_COMPONENTS, n_words, n_rows)
    product = times_scatter(rng.standard_normal((n_words, width), np.float32))
    for _ in range(_POWER_ROUNDS):
        axes = np.ascontiguousarray(np.linalg.qr(product)[0])
        product = times_scatter(axes)
    turns = np.linalg.eigh(axes.T @ product)[1][:, ::-1]
    return np.asarray(axes @ turns[:, : min(count, max(min(n_words, n_rows) // 4, 1))])


def _unit(rows: np.ndarray) -> np.ndarray:
    return np.asarray(rows / np.linalg.norm(rows, axis=1, keepdims=True).clip(1e-30), np.float32)

"""Count matrices: images x words."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from viswords.errors import InputError

type CountMatrix = np.ndarray | sparse.csr_array | sparse.csr_matrix
type CountsLike = ArrayLike | sparse.sparray | sparse.spmatrix
"""Counts as users give them, which includes nested lists and data frames."""


def as_counts(counts: CountsLike) -> sparse.csr_array:
    """A checked float64 copy of a dense or sparse matrix, with no stored zeros or repeats."""
    if np.ndim(counts) != 2:
        raise InputError(
            f"Counts must be a matrix, images x words, not of shape {np.shape(counts)}."
        )
    matrix = sparse.csr_array(counts, dtype=np.float64, copy=True)
    matrix.sum_duplicates()
    if not np.isfinite(matrix.data).all():
        raise InputError(
            "The counts hold NaN or infinity. Replace those values, or drop their rows."
        )
    if (matrix.data < 0).any():
        raise InputError("Negative values in data: counts must be 0 or more.")
    matrix.eliminate_zeros()
    return matrix


def check_classes(indicator: np.ndarray, n_images: int) -> None:
    if len(indicator) != n_images:
        raise InputError(f"There are {n_images} rows of counts, but {len(indicator)} labels.")
    if indicator.any(axis=0).sum() < 2:
        raise InputError("The labels hold only one class, and at least two are needed.")


def images_with_word(counts: sparse.csr_array) -> np.ndarray:
    return np.bincount(counts.indices, minlength=counts.shape[1])


def merge_columns(counts: CountMatrix, word_map: np.ndarray, n_columns: int) -> CountMatrix:
    """Sum the words that share a value in `word_map`, and drop those at -1."""
    words = np.flatnonzero(word_map >= 0).astype(np.int32)
    parts = np.ones(len(words), counts.dtype), (words, word_map[words].astype(np.int32))
    return counts @ sparse.csr_array(parts, shape=(len(word_map), n_columns))

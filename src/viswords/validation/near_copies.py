"""Which images are near copies of each other, judged by their signatures."""

import numpy as np

from viswords.data.linking import linked_numbers


def near_copy_numbers(signatures: np.ndarray) -> np.ndarray:
    """Images get one number if they are near copies."""
    return linked_numbers(len(signatures), [[row.tobytes().rstrip(b"\0") for row in signatures]])


def originals_of(queries: np.ndarray, references: np.ndarray) -> np.ndarray:
    """For each query, the position of a reference that it is a near copy of, or -1."""
    known = {row.tobytes(): at for at, row in enumerate(references) if row.any()}
    return np.array([known.get(row.tobytes(), -1) for row in queries], np.intp)

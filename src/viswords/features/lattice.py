"""The positions of dense descriptors, which NumPy's broadcasting is slow to interleave."""

import numpy as np

from viswords.runtime.jit import kernel


@kernel
def fill_lattice(xs: np.ndarray, ys: np.ndarray, xy: np.ndarray) -> None:
    """Write each (x, y) pair, row by row."""
    for row in range(len(ys)):
        for column in range(len(xs)):
            xy[row * len(xs) + column, 0] = xs[column]
            xy[row * len(xs) + column, 1] = ys[row]

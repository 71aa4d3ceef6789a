"""Half a round of co-clustering. The same code moves words and images."""

import numpy as np

from viswords.runtime import simd
from viswords.runtime.jit import kernel

TILE = 64


@kernel
def best_prototypes(
    bounds: np.ndarray,
    columns: np.ndarray,
    masses: np.ndarray,
    logs: np.ndarray,
    best: np.ndarray,
    fits: np.ndarray,
    lanes: np.ndarray,
) -> None:
    """For each sparse row, find the prototype with the largest sum of mass x log probability.

    `logs` is (tiles, columns, TILE), with prototype ``tile * TILE + lane``. The first wins a tie.
    `lanes` is room for `TILE` floats.
    """
    for tile in range(len(logs)):
        for row in range(len(best)):
            sums = simd.repeat(np.float32(0), TILE)
            for at in range(np.uintp(bounds[row]), np.uintp(bounds[row + 1])):
                offset = (tile * logs.shape[1] + columns[at]) * TILE
                sums = sums + simd.load(logs, offset, TILE) * masses[at]
            fit = simd.largest(sums)
            if tile == 0 or fit > fits[row]:
                simd.store(lanes, 0, sums)
                lane = 0
                while lane < TILE - 1 and lanes[lane] != fit:
                    lane += 1
                best[row], fits[row] = tile * TILE + lane, fit


@kernel
def sum_by_cluster(
    bounds: np.ndarray,
    columns: np.ndarray,
    masses: np.ndarray,
    clusters: np.ndarray,
    sums: np.ndarray,
    out: tuple[np.ndarray, np.ndarray, np.ndarray],
) -> None:
    """Merge the columns of a sparse matrix of positive masses.

    `sums` is a zero for each cluster, and `out` has room for one more entry than it needs.
    """
    out_bounds, out_columns, out_masses = out
    end = out_bounds[0] = 0
    for row in range(len(bounds) - 1):
        start = end
        for at in range(np.uintp(bounds[row]), np.uintp(bounds[row + 1])):
            cluster = np.uintp(clusters[np.uintp(columns[at])])
            out_columns[np.uintp(end)] = cluster
            end += sums[cluster] == 0
            sums[cluster] += masses[at]
        for at in range(np.uintp(start), np.uintp(end)):
            cluster = np.uintp(out_columns[at])
            out_masses[at], sums[cluster] = sums[cluster], 0
        out_bounds[row + 1] = end


@kernel
def add_rows(
    bounds: np.ndarray,
    columns: np.ndarray,
    masses: np.ndarray,
    clusters: np.ndarray,
    table: np.ndarray,
) -> None:
    """Add each sparse row to its cluster's row of `table`."""
    for row in range(len(clusters)):
        totals = table[clusters[row]]
        for at in range(np.uintp(bounds[row]), np.uintp(bounds[row + 1])):
            totals[np.uintp(columns[at])] += masses[at]

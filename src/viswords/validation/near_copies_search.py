"""The few signatures that are most like a given one, under any turn or mirroring.

Only the long waves are compared, because a slight crop or rotation hardly changes them.
"""

import numpy as np

from viswords.runtime import simd
from viswords.runtime.jit import helper, kernel
from viswords.runtime.workers import slices

N_LONG = 10
_WEIGHTS = np.exp(-0.5 * (np.hypot(*np.indices((N_LONG, N_LONG), np.float32)) / 6) ** 2)
_LANES = 16
_PER_KIND = (N_LONG // 2) ** 2
_CELL_SIZE = 256
_N_PROBES = 64
_MOST_COMPARISONS = 24_000


class Shortlister:
    """Compares a query with a bounded number of references: all, or those in its nearest cells."""

    def __init__(self, references: np.ndarray) -> None:
        self._pivots = None
        if len(references) <= _MOST_COMPARISONS:
            cells = [np.arange(len(references))[at] for at in slices(len(references), _CELL_SIZE)]
        else:
            n_cells = len(references) // _CELL_SIZE
            chosen = np.random.default_rng(0).choice(len(references), n_cells, replace=False)
            self._pivots = Shortlister(references[chosen])
            homes = self._pivots.likest(references, 1)[0][:, 0]
            # Only a crowd of almost equal signatures makes a cell so large that it is cut short.
            cells = [cell[:_MOST_COMPARISONS] for cell in _positions_by_value(homes, n_cells)]
        self._cells = [(cell, _as_tiles(references[cell])) for cell in cells]

    def likest(self, queries: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Each query's likest references and their cosines, best first. Both are padded with -1."""
        found = np.full((len(queries), count), -1, np.intp)
        cosines = np.full(found.shape, -1, np.float32)
        room = np.empty(_LANES, np.float32)
        for block in slices(len(queries), 1 << 14):
            upright, transposed = _by_kind(queries[block]), _by_kind(queries[block].mT)
            for (cell, tiles), asking in zip(
                self._cells, self._asking(queries[block]), strict=True
            ):
                _scan(upright, transposed, asking, tiles, cell, found[block], cosines[block], room)
        return found, cosines

    def _asking(self, queries: np.ndarray) -> list[np.ndarray]:
        """For each cell, the queries that search it."""
        if self._pivots is None:
            return [np.arange(len(queries))] * len(self._cells)
        probes, _ = self._pivots.likest(queries, _N_PROBES)
        sizes = np.array([len(cell) for cell, _ in self._cells])[probes]
        is_searched = (probes >= 0) & (sizes.cumsum(axis=1) - sizes < _MOST_COMPARISONS)
        askers = np.nonzero(is_searched)[0]
        return [askers[at] for at in _positions_by_value(probes[is_searched], len(self._cells))]


def long_waves(strengths: np.ndarray) -> np.ndarray:
    """The long waves at unit length, with more weight on the longest."""
    waves = strengths[..., :N_LONG, :N_LONG].astype(np.float32, order="C")
    waves *= _WEIGHTS
    return np.asarray(waves / np.sqrt(np.einsum("...ij,...ij", waves, waves))[..., None, None])


def _positions_by_value(values: np.ndarray, n_values: int) -> list[np.ndarray]:
    ends = np.bincount(values, minlength=n_values).cumsum()
    return np.split(np.argsort(values, kind="stable"), ends[:-1])


def _by_kind(strengths: np.ndarray) -> np.ndarray:
    """Rows of long waves, in fours: even or odd down the picture, and even or odd across it."""
    waves = long_waves(strengths).reshape(-1, N_LONG // 2, 2, N_LONG // 2, 2)
    return np.ascontiguousarray(waves.swapaxes(2, 3)).reshape(-1, N_LONG**2)


def _as_tiles(strengths: np.ndarray) -> np.ndarray:
    """The same wave of several references lies side by side, to fill a vector."""
    rows = np.pad(_by_kind(strengths), ((0, -len(strengths) % _LANES), (0, 0)))
    return np.ascontiguousarray(rows.reshape(-1, _LANES, N_LONG**2).mT)


@kernel
def _scan(
    upright: np.ndarray,
    transposed: np.ndarray,
    asking: np.ndarray,
    tiles: np.ndarray,
    cell: np.ndarray,
    found: np.ndarray,
    cosines: np.ndarray,
    room: np.ndarray,
) -> None:
    last = found.shape[1] - 1
    for query in asking:
        for tile in range(len(tiles)):
            best = simd.maximum(
                _best_mirroring(upright, query, tiles, tile),
                _best_mirroring(transposed, query, tiles, tile),
            )
            if simd.largest(best) <= cosines[query, last]:
                continue
            simd.store(room, 0, best)
            for lane in range(min(_LANES, len(cell) - tile * _LANES)):
                if room[lane] > cosines[query, last]:
                    _insert(found, cosines, query, cell[tile * _LANES + lane], room[lane])


@helper
def _best_mirroring(queries: np.ndarray, query: int, tiles: np.ndarray, tile: int) -> simd.Lanes:
    """A mirroring changes the signs of the odd waves, so four partial sums give all four."""
    even = odd_across = odd_down = odd_both = simd.repeat(np.float32(0), _LANES)
    for wave in range(0, 4 * _PER_KIND, 4):
        at = (tile * 4 * _PER_KIND + wave) * _LANES
        even = even + simd.load(tiles, at, _LANES) * queries[query, wave]
        odd_across = odd_across + simd.load(tiles, at + _LANES, _LANES) * queries[query, wave + 1]
        odd_down = odd_down + simd.load(tiles, at + 2 * _LANES, _LANES) * queries[query, wave + 2]
        odd_both = odd_both + simd.load(tiles, at + 3 * _LANES, _LANES) * queries[query, wave + 3]
    return simd.maximum(
        even + odd_both + simd.absolute(odd_across + odd_down),
        even - odd_both + simd.absolute(odd_across - odd_down),
    )


@helper
def _insert(
    found: np.ndarray, cosines: np.ndarray, query: int, reference: int, cosine: float
) -> None:
    at = found.shape[1] - 1
    while at > 0 and cosines[query, at - 1] < cosine:
        found[query, at], cosines[query, at] = found[query, at - 1], cosines[query, at - 1]
        at -= 1
    found[query, at], cosines[query, at] = reference, cosine

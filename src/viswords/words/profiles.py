"""One side of a co-clustering: sparse rows, each a distribution, to be grouped by KL divergence."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from viswords.runtime.workers import SERIAL, Threads, slices
from viswords.words import coclustering_kernel as kernels
from viswords.words.coclustering_kernel import TILE

_SEED_SMOOTHING = 0.9
_SEED_BATCHES = 8


@dataclass(frozen=True, eq=False)
class Profiles:
    """A CSR matrix of positive masses, with no empty row."""

    bounds: np.ndarray
    columns: np.ndarray
    masses: np.ndarray
    n_columns: int

    @classmethod
    def of(cls, matrix: sparse.csr_array) -> Profiles:
        bounds, columns = matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32)
        return cls(bounds, columns, matrix.data, matrix.shape[1])

    def __len__(self) -> int:
        return len(self.bounds) - 1

    def over(self, clusters: np.ndarray, n_clusters: int) -> Profiles:
        """The same rows, as distributions over clusters of the columns."""
        room = min(len(self.masses), len(self) * n_clusters) + 1
        out = np.empty_like(self.bounds), np.empty(room, np.int32), np.empty(room)
        sums = np.zeros(n_clusters)
        kernels.sum_by_cluster(self.bounds, self.columns, self.masses, clusters, sums, out)
        return Profiles(out[0], out[1][: out[0][-1]], out[2][: out[0][-1]], n_clusters)

    def table(self, clusters: np.ndarray, n_clusters: int) -> np.ndarray:
        """(clusters, columns): the sums of each cluster's rows."""
        table = np.zeros((n_clusters, self.n_columns))
        kernels.add_rows(self.bounds, self.columns, self.masses, clusters, table)
        return table

    def reassign(self, table: np.ndarray, smoothing: float, threads: Threads) -> np.ndarray:
        """Move each row to the nearest row of `table`, and refill the clusters that empties."""
        clusters, fits = self._nearest(table, table.sum(axis=0), smoothing, threads)
        return self._refilled(clusters, fits, len(table))

    def seed(self, n_clusters: int, rng: np.random.Generator) -> np.ndarray:
        """Draw seeds in batches, each row as likely as its divergence from the seeds so far."""
        overall = np.bincount(self.columns, self.masses, self.n_columns)
        clusters, fits = np.zeros(len(self), np.int32), np.full(len(self), -np.inf)
        chances = np.add.reduceat(self.masses, self.bounds[:-1])
        seeds = np.empty(0, np.intp)
        for part in slices(min(n_clusters, len(self)), -(-n_clusters // _SEED_BATCHES)):
            chances = chances.clip(1e-30)
            chances[seeds] = 0
            new = rng.choice(len(self), part.stop - part.start, False, chances / chances.sum())
            seeds = np.concatenate([seeds, new])
            found, its_fits = self._nearest(self._dense(new), overall, _SEED_SMOOTHING, SERIAL)
            better = its_fits > fits
            clusters[better], fits[better] = found[better] + part.start, its_fits[better]
            chances = self._own_fits - fits
        return self._refilled(clusters, fits, n_clusters)

    def _dense(self, rows: np.ndarray) -> np.ndarray:
        dense = np.zeros((len(rows), self.n_columns))
        for out, start, end in zip(dense, self.bounds[rows], self.bounds[rows + 1], strict=True):
            out[self.columns[start:end]] = self.masses[start:end]
        return dense

    def _nearest(
        self, table: np.ndarray, overall: np.ndarray, smoothing: float, threads: Threads
    ) -> tuple[np.ndarray, np.ndarray]:
        """Prototypes are mixed with the `overall` distribution, so that none forbids a column."""
        shares = table * ((1 - smoothing) / table.sum(axis=1, keepdims=True).clip(1e-300))
        shares += overall * (smoothing / overall.sum())
        logs = np.full((len(table) + -len(table) % TILE, self.n_columns), -1e30, np.float32)
        np.log(shares.astype(np.float32).clip(1e-37), out=logs[: len(table)])
        tiles = logs.reshape(-1, TILE, self.n_columns).swapaxes(1, 2).copy()
        best, fits = np.empty(len(self), np.int32), np.empty(len(self), np.float32)

        def search(part: slice) -> None:
            bounds, lanes = self.bounds[part.start : part.stop + 1], np.empty(TILE, np.float32)
            kernels.best_prototypes(
                bounds, self.columns, self.masses, tiles, best[part], fits[part], lanes
            )

        threads.run(search, slices(len(self), 1024))
        return best, fits

    @cached_property
    def _own_fits(self) -> np.ndarray:
        """Each row's fit to itself. Less its fit to a prototype, that is mass x divergence."""
        totals = np.add.reduceat(self.masses, self.bounds[:-1])
        own = np.add.reduceat(self.masses * np.log(self.masses), self.bounds[:-1])
        return np.asarray(own - totals * np.log(totals))

    def _refilled(self, clusters: np.ndarray, fits: np.ndarray, n_clusters: int) -> np.ndarray:
        """The worst-fitting rows go to the empty clusters. Splitting never loses information."""
        sizes = np.bincount(clusters, minlength=n_clusters)
        empty = list(np.flatnonzero(sizes == 0))
        if empty:
            for row in np.argsort(fits - self._own_fits, kind="stable"):
                if sizes[clusters[row]] > 1:
                    sizes[clusters[row]] -= 1
                    clusters[row] = empty.pop(0)
                    if not empty:
                        break
        return clusters

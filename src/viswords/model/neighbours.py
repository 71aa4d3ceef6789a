"""A fitted k-nearest-neighbour classifier."""

import dataclasses
import functools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from viswords.encoding.sparse_vectors import SparseVectors
from viswords.encoding.store import VectorMap, Vectors
from viswords.runtime.stage import Stage, is_array
from viswords.runtime.workers import slices

_BYTES_TO_HOLD = 1 << 30
_BYTES_PER_BLOCK = 1 << 26


@dataclass(frozen=True, eq=False)
class NeighbourClassifier(Stage):
    """Votes among the `k` training images that are nearest in Euclidean distance.

    The images are kept as their rows, which are far smaller than their vectors: image i's is
    ``entries[bounds[i]:bounds[i + 1]]``. `member` is images x classes.
    """

    vector_map: VectorMap
    entries: np.ndarray
    bounds: np.ndarray
    member: np.ndarray
    k: int

    def __post_init__(self) -> None:
        self.require(is_array(self.member, "bool", None, None), "bad labels")
        self.require(is_array(self.bounds, "int64", len(self.member) + 1), "bad rows")
        self.require(1 <= self.k <= len(self.member), "bad number of neighbours")

    @classmethod
    def of(cls, vectors: Vectors, member: np.ndarray, k: int) -> "NeighbourClassifier":
        rows = [vectors.rows[number] for number in vectors.numbers]
        bounds = np.cumsum([0, *map(len, rows)], dtype=np.int64)
        return cls(vectors.vector_map, np.concatenate(rows), bounds, member, k)

    def with_k(self, k: int) -> "NeighbourClassifier":
        other = dataclasses.replace(self, k=k)
        vars(other).update(vars(self), k=k)  # what is cached does not depend on k
        return other

    @property
    def n_classes(self) -> int:
        return self.member.shape[1]

    @property
    def width(self) -> int:
        return self.vector_map.width

    def scores(self, vectors: np.ndarray) -> np.ndarray:
        return vote(*self.neighbours(vectors, self.k), self.member)

    def neighbours(
        self, vectors: np.ndarray, count: int, barred: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The nearest training images and their distances, nearest first.

        `barred` is vectors x training images, and puts those pairs infinitely far apart.
        """
        squared = np.hstack([norms - 2 * products for products, norms in self._products(vectors)])
        squared += np.einsum("ij,ij->i", vectors, vectors)[:, None]
        if barred is not None:
            squared[barred] = np.inf
        near = np.sort(np.argpartition(squared, count - 1, axis=1)[:, :count], axis=1)
        order = np.argsort(np.take_along_axis(squared, near, axis=1), axis=1, kind="stable")
        near = np.take_along_axis(near, order, axis=1)
        return near, np.sqrt(np.take_along_axis(squared, near, axis=1).clip(0))

    @functools.cached_property
    def vectors(self) -> Vectors:
        return Vectors.of(np.split(self.entries, self.bounds[1:-1]), self.vector_map)

    def _products(self, queries: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """For some training images at a time: their products with `queries`, and squared norms."""
        for known, norms in self._held or self._blocks():
            is_sparse = isinstance(known, SparseVectors)
            yield (known.products(queries) if is_sparse else queries @ known.T), norms

    def _blocks(self) -> Iterator[tuple[Any, np.ndarray]]:
        for part in slices(len(self.vectors), self.vectors.rows_within(_BYTES_PER_BLOCK, 4096)):
            block = self.vectors.block(part)
            yield block, np.einsum("ij,ij->i", block, block)

    @functools.cached_property
    def _held(self) -> list[tuple[Any, np.ndarray]]:
        if (sparse := SparseVectors.of(self.vectors)) is not None:
            return [(sparse, sparse.squared_norms())]
        return list(self._blocks()) if 4 * self.width * len(self.member) <= _BYTES_TO_HOLD else []


def vote(near: np.ndarray, distances: np.ndarray, member: np.ndarray) -> np.ndarray:
    """Each class's share of the votes, less a little, so that the nearer class wins a tie."""
    reachable = np.isfinite(distances)
    distances = np.where(reachable, distances, 0)
    votes = reachable - 0.1 * distances / distances.sum(axis=1, keepdims=True).clip(1e-30)
    rows, places, classes = np.unravel_index(np.flatnonzero(chosen := member[near]), chosen.shape)
    sums = np.bincount(
        rows * member.shape[1] + classes, votes[rows, places], len(near) * member.shape[1]
    )
    return (sums.reshape(len(near), member.shape[1]) / near.shape[1]).astype(np.float32)

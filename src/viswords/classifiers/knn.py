"""k nearest neighbours."""

import dataclasses
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from viswords.classifiers.answers import AnswerRule
from viswords.classifiers.base import Classifier, HeldOut, Reasons, TrainingSet, Voter
from viswords.classifiers.calibration import Calibration
from viswords.classifiers.sparse_vectors import SparseVectors
from viswords.encoders.vectors import NO_ROW, VectorMap, Vectors
from viswords.errors import InputError
from viswords.runtime.context import Runtime
from viswords.runtime.seeding import rng_for
from viswords.runtime.stage import is_array
from viswords.runtime.workers import slices
from viswords.settings import Settings
from viswords.validation import metrics

_BYTES_TO_HOLD = 1 << 30
_BYTES_PER_BLOCK = 1 << 26
_MOST_NEIGHBOURS_TRIED = 30
_MOST_IMAGES_LEFT_OUT = 5000
_IMAGES_FOR_CLASS_MEAN = 32


@dataclass(frozen=True, eq=False)
class Neighbours(Classifier):
    """Votes among the `k` training images that are nearest in Euclidean distance.

    The images are kept as their rows, which are far smaller than their vectors. For part p of the
    vector, image i's row is ``entries[p][bounds[p, i]:bounds[p, i + 1]]``.

    Attributes:
        labels: images x classes booleans.
        vote_weights: what a vote for each class counts; None if all count alike.
    """

    vector_map: VectorMap
    entries: tuple[np.ndarray, ...]
    bounds: np.ndarray
    labels: np.ndarray
    k: int
    vote_weights: np.ndarray | None = None

    def __post_init__(self) -> None:
        parts, weights = self.vector_map.parts, self.vote_weights
        self.require(is_array(self.labels, "bool", None, None), "bad labels")
        self.require(type(self.k) is int and 1 <= self.k <= len(self.labels), "bad k")
        self.require(weights is None or is_array(weights, "float64", self.n_classes), "bad votes")
        self.require(weights is None or weights.min() > 0, "bad votes")
        self.require(is_array(self.bounds, "int64", len(parts), len(self.labels) + 1), "bad bounds")
        for part, entries, bounds in zip(parts, self.entries, self.bounds, strict=True):
            self.require(entries.shape == (bounds[-1],) and bounds[0] == 0, "bad bounds")
            self.require((bounds[1:] >= bounds[:-1]).all(), "bad bounds")
            rows = np.split(entries, bounds[1:-1])
            self.require(all(part.accepts(row) for row in rows if len(row)), "bad rows")

    @classmethod
    def of(cls, vectors: Vectors, labels: np.ndarray, k: int, rebalance: bool = False) -> Self:
        rows = [list(vectors.rows(part)) for part in range(len(vectors.vector_map.parts))]
        entries = [np.concatenate(list(filter(len, each)) or [NO_ROW]) for each in rows]
        bounds = np.array([np.cumsum([0, *map(len, each)]) for each in rows], np.int64)
        vote_weights = 1 / labels.sum(axis=0).clip(1) if rebalance else None
        return cls(vectors.vector_map, tuple(entries), bounds, labels, k, vote_weights)

    @classmethod
    def fit(cls, data: TrainingSet, settings: Settings, runtime: Runtime) -> tuple[Self, HeldOut]:
        """Instead of folds, one group at a time is left out. "auto" is the smallest best k then."""
        vectors, labels, k = data.vectors, data.labels, settings.n_neighbours
        if k != "auto" and int(k) > len(vectors):
            raise InputError(
                f"n_neighbours (--neighbours) is {k}, but there are only {len(vectors)} training "
                "images. Lower it."
            )
        most = min(_MOST_NEIGHBOURS_TRIED, len(vectors)) if k == "auto" else int(k)
        widest = cls.of(vectors, labels.indicator, most, data.rebalance)
        if k != "auto" and not data.folds:
            return widest, HeldOut.of([], [], widest.n_classes)
        widest.warm_up()
        rng = rng_for(settings.random_state, "classifier")
        left_out = np.sort(rng.permutation(len(vectors))[:_MOST_IMAGES_LEFT_OUT])

        def search(part: slice) -> tuple[np.ndarray, np.ndarray]:
            same_group = data.groups[left_out[part], None] == data.groups
            return widest.nearest(vectors.block(left_out[part]), most, same_group)

        parts = slices(len(left_out), vectors.rows_within(1 << 27, 256))
        near, distances = map(np.concatenate, zip(*runtime.threads.map(search, parts), strict=True))
        truth, rule = labels.take(left_out), AnswerRule(Calibration.guess(labels))

        def scores(count: int) -> np.ndarray:
            return widest.vote(near[:, :count], distances[:, :count])

        def quality(count: int) -> float:
            return metrics.score(metrics.usual_score(truth), truth, rule.answers(scores(count)))

        best = max(range(1, most + 1), key=quality) if k == "auto" else most
        classifier = dataclasses.replace(widest, k=best)
        vars(classifier)["_held"] = widest._held  # it is slow to make, and does not depend on k
        return classifier, HeldOut(left_out, scores(best))

    @property
    def n_classes(self) -> int:
        return int(self.labels.shape[1])

    @property
    def width(self) -> int:
        return self.vector_map.width

    def facts(self) -> dict[str, object]:
        return {"n_neighbours": self.k}

    def scores(self, vectors: np.ndarray) -> np.ndarray:
        return self.vote(*self.nearest(vectors, self.k))

    def explain(self, vector: np.ndarray, label: int) -> Reasons:
        near, distances = self.nearest(vector[None], self.k)
        voters = [
            Voter(image, np.flatnonzero(self.labels[image]).tolist(), distance)
            for image, distance in zip(near[0].tolist(), distances[0].tolist(), strict=True)
        ]
        return Reasons(np.zeros_like(vector), float(self.vote(near, distances)[0, label]), voters)

    def class_weights(self) -> np.ndarray:
        """It has no weights, so each class's mean vector less the mean of all stands in."""
        means = np.zeros((self.n_classes, self.width), np.float32)
        for mean, inside in zip(means, self.labels.T, strict=True):
            if inside.any():
                mean[:] = self._known.block(np.flatnonzero(inside)[:_IMAGES_FOR_CLASS_MEAN]).mean(0)
        return np.asarray(means - means.mean(axis=0))

    def nearest(
        self, vectors: np.ndarray, count: int, barred: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The nearest training images and their distances, nearest first.

        `barred` is vectors x training images, and puts those pairs infinitely far apart.
        """
        blocks = self._held or self._blocks()
        squared = np.hstack([norms - 2 * _products(vectors, known) for known, norms in blocks])
        squared += np.einsum("ij,ij->i", vectors, vectors)[:, None]
        if barred is not None:
            squared[barred] = np.inf
        near = np.sort(np.argpartition(squared, count - 1, axis=1)[:, :count], axis=1)
        order = np.argsort(np.take_along_axis(squared, near, axis=1), axis=1, kind="stable")
        near = np.take_along_axis(near, order, axis=1)
        return near, np.sqrt(np.take_along_axis(squared, near, axis=1).clip(0))

    def vote(self, near: np.ndarray, distances: np.ndarray) -> np.ndarray:
        """Each class's share of the votes, less a little, so that the nearer class wins a tie."""
        reachable = np.isfinite(distances)
        # In float32, unanimous votes would differ by their rounding, which would then rank images.
        distances = np.where(reachable, distances, 0).astype(np.float64)
        votes = reachable - 0.1 * distances / distances.sum(axis=1, keepdims=True).clip(1e-30)
        images, places, classes = np.nonzero(self.labels[near])
        size = len(near) * self.n_classes
        sums = np.bincount(images * self.n_classes + classes, votes[images, places], size)
        shares = sums.reshape(len(near), self.n_classes) / near.shape[1]
        if self.vote_weights is not None:
            shares *= self.vote_weights
            shares /= shares.sum(axis=1, keepdims=True).clip(1e-30)
        return np.asarray(shares, np.float32)

    @cached_property
    def _known(self) -> Vectors:
        parts = zip(self.entries, self.bounds, strict=True)
        rows = [np.split(entries, bounds[1:-1]) for entries, bounds in parts]
        return Vectors.of(list(zip(*rows, strict=True)), self.vector_map)

    def _blocks(self) -> Iterator[tuple[np.ndarray | SparseVectors, np.ndarray]]:
        """Some training images at a time, with their squared norms."""
        for part in slices(len(self._known), self._known.rows_within(_BYTES_PER_BLOCK, 4096)):
            block = self._known.block(part)
            yield block, np.einsum("ij,ij->i", block, block)

    @cached_property
    def _held(self) -> list[tuple[np.ndarray | SparseVectors, np.ndarray]]:
        """All the blocks, if they fit in memory."""
        sparse = SparseVectors.of(self._known)
        if sparse is not None:
            return [(sparse, sparse.squared_norms())]
        return list(self._blocks()) if 4 * self.width * len(self.labels) <= _BYTES_TO_HOLD else []


def _products(vectors: np.ndarray, known: np.ndarray | SparseVectors) -> np.ndarray:
    return known.products(vectors) if isinstance(known, SparseVectors) else vectors @ known.T

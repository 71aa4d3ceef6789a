"""The linear SVM: its problems, which include the held-out folds', and its fitted weights."""

import dataclasses
import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from viswords.classifiers.base import Classifier, HeldOut, Reasons, TrainingSet
from viswords.classifiers.svm import gram, stream
from viswords.classifiers.svm.centred import Centred
from viswords.classifiers.svm.dual import LANES, Problems
from viswords.data.labelled import Labels
from viswords.errors import warn
from viswords.runtime.context import Runtime
from viswords.runtime.seeding import rng_for
from viswords.runtime.stage import is_array
from viswords.settings import Settings

MOST_IMAGES_FOR_GRAM = 8192
TOLERANCE = 0.005
"""Descent stops when the objective is within this share of its optimum."""
_HARMLESS_GAP = 0.05
_RELATIVE_COST = 2.0
_LARGEST_STEP = 32767


@dataclass(frozen=True, eq=False)
class LinearSVM(Classifier):
    """Class k's score is ``vector @ steps[k] * scales[k] + biases[k]``.

    The weights are most of a model's size, and 16 bits each are as accurate as 32.
    """

    steps: np.ndarray
    scales: np.ndarray
    biases: np.ndarray

    has_offsets = True

    def __post_init__(self) -> None:
        self.require(is_array(self.steps, "int16", None, None), "bad weights")
        self.require(is_array(self.scales, "float32", self.n_classes), "bad scales")
        self.require(is_array(self.biases, "float32", self.n_classes), "bad biases")

    @classmethod
    def fit(cls, data: TrainingSet, settings: Settings, runtime: Runtime) -> tuple[Self, HeldOut]:
        rng = rng_for(settings.random_state, "classifier")
        return cls.solve(data, settings.C, rng, runtime)

    @classmethod
    def solve(
        cls, data: TrainingSet, cost: float | str, rng: np.random.Generator, runtime: Runtime
    ) -> tuple[Self, HeldOut]:
        """`cost` is C. "auto" scales it to the vectors' spread, so that it suits any kernel map."""
        order = rng.permutation(len(data.vectors))  # descent is slow on blocks of one class
        centred = Centred.of(data.vectors.take(order), runtime.threads)
        cost = _RELATIVE_COST / centred.spread if cost == "auto" else float(cost)
        n_classes = len(data.labels.classes)
        mirrored = n_classes == 2 and not data.labels.multilabel  # one is the other's negative
        n_wanted = 1 if mirrored else n_classes
        problems = _problems(data.labels, n_wanted, cost, data.folds).reordered(order)
        solver = gram if len(order) <= MOST_IMAGES_FOR_GRAM else stream
        weights, biases, margins, gap = solver.solve(
            centred, problems, n_wanted, TOLERANCE, rng, runtime
        )
        if gap > TOLERANCE:
            # Large jobs stop a little early by design, and that costs them nothing.
            say = warn if gap > _HARMLESS_GAP else logging.getLogger("viswords").info
            say(
                "The SVM stopped before it had converged, so it may be less accurate than it "
                f"could be (its duality gap is {gap:.1%}). A lower --cost converges sooner."
            )
        biases = biases - weights @ centred.mean
        places = np.argsort(order)
        scores = [
            margins[places[images], fold * n_wanted : (fold + 1) * n_wanted]
            for fold, images in enumerate(data.folds, start=1)
        ]
        if mirrored:
            weights, biases = np.vstack([weights, -weights]), np.append(biases, -biases)
            scores = [np.hstack([part, -part]) for part in scores]
        return cls._rounded(weights, biases), HeldOut.of(data.folds, scores, n_classes)

    @classmethod
    def _rounded(cls, weights: np.ndarray, biases: np.ndarray) -> Self:
        largest = np.maximum(weights.max(axis=1), -weights.min(axis=1)).clip(1e-30)
        scales = (largest / _LARGEST_STEP).astype(np.float32)
        steps = np.empty(weights.shape, np.int16)
        for row, scale, out in zip(weights, scales, steps, strict=True):
            out[:] = np.rint(row / scale)
        return cls(steps, scales, biases.astype(np.float32))

    @property
    def n_classes(self) -> int:
        return len(self.steps)

    @property
    def width(self) -> int:
        return int(self.steps.shape[1])

    @cached_property
    def _weights(self) -> np.ndarray:
        return np.asarray(self.steps * self.scales[:, None])

    def class_weights(self) -> np.ndarray:
        return self._weights

    def scores(self, vectors: np.ndarray) -> np.ndarray:
        return np.asarray((self._weights @ vectors.T).T + self.biases)

    def explain(self, vector: np.ndarray, label: int) -> Reasons:
        return Reasons(self._weights[label], float(self.biases[label]))

    def shifted(self, offsets: np.ndarray) -> Self:
        return dataclasses.replace(self, biases=(self.biases + offsets).astype(np.float32))


def _problems(labels: Labels, n_wanted: int, cost: float, folds: Sequence[np.ndarray]) -> Problems:
    """Costs are set so that every class weighs the same, however many images it has."""
    indicator = labels.indicator
    own = np.where(indicator, np.int8(1), np.int8(-1))
    if labels.unsure is not None:
        own[labels.unsure] = 0
    sizes = indicator.sum(axis=0).clip(1)
    if labels.multilabel:
        image_costs = np.full(len(indicator), cost)
        positive_costs = (own < 0).sum(axis=0).clip(1) / sizes
    else:
        image_costs = (cost * sizes.mean() / sizes)[indicator.argmax(axis=1)]
        positive_costs = np.ones(n_wanted)

    n_problems = (1 + len(folds)) * n_wanted
    signs = np.zeros((len(indicator), n_problems + -n_problems % LANES), np.int8)
    signs[:, :n_problems] = np.tile(own[:, :n_wanted], 1 + len(folds))
    for fold, rows in enumerate(folds, start=1):
        signs[rows, fold * n_wanted : (fold + 1) * n_wanted] = 0
    positive_costs = np.resize(positive_costs, signs.shape[1])
    return Problems(signs, image_costs.astype(np.float32), positive_costs.astype(np.float32))

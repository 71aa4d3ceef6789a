"""A fitted linear classifier."""

import functools
from dataclasses import dataclass

import numpy as np

from viswords.runtime.stage import Stage, is_array

_LARGEST_STEP = 32767


@dataclass(frozen=True, eq=False)
class LinearClassifier(Stage):
    """Class k's score is ``vector @ steps[k] * scales[k] + biases[k]``.

    The weights are most of a model's size, and 16 bits each are as accurate as 32.
    """

    steps: np.ndarray
    scales: np.ndarray
    biases: np.ndarray

    def __post_init__(self) -> None:
        self.require(is_array(self.steps, "int16", None, None), "bad weights")
        self.require(is_array(self.scales, "float32", self.n_classes), "bad scales")
        self.require(is_array(self.biases, "float32", self.n_classes), "bad biases")

    @classmethod
    def of(cls, weights: np.ndarray, biases: np.ndarray) -> "LinearClassifier":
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
        return self.steps.shape[1]

    @functools.cached_property
    def weights(self) -> np.ndarray:
        """(classes, width)"""
        return self.steps * self.scales[:, None]

    def scores(self, vectors: np.ndarray) -> np.ndarray:
        return (self.weights @ vectors.T).T + self.biases

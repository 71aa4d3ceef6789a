"""From raw scores to probabilities."""

from dataclasses import dataclass

import numpy as np

from viswords.runtime.stage import Stage, is_array


@dataclass(frozen=True, eq=False)
class Calibration(Stage):
    """A softmax of ``slope * scores``, or with `offsets` a sigmoid for each class on its own.

    Attributes:
        n_images: how many held-out images it was fitted on. With none, it is only a guess.
    """

    slope: float
    offsets: np.ndarray | None
    n_images: int

    def __post_init__(self) -> None:
        self.require(0 < self.slope < np.inf, "bad slope")
        self.require(self.offsets is None or is_array(self.offsets, "float64", None), "bad offsets")

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        logits = self.slope * scores.astype(np.float64)
        return softmax(logits) if self.offsets is None else sigmoid(logits + self.offsets)


def softmax(logits: np.ndarray) -> np.ndarray:
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)


def sigmoid(logits: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(logits / 2)

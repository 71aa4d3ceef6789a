"""What every classifier does."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from viswords.data.labelled import Labels
from viswords.encoders.vectors import Vectors
from viswords.runtime.context import Runtime
from viswords.runtime.stage import Stage
from viswords.runtime.workers import Threads, slices
from viswords.settings import Settings


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """What a classifier learns from.

    Attributes:
        groups: a number for each image. Images that share one are held out together.
        folds: the positions to hold out in turn; none if no held-out scores are wanted.
        rebalance: whether the classes differ so much in size that the small ones need help.
    """

    vectors: Vectors
    labels: Labels
    groups: np.ndarray
    folds: Sequence[np.ndarray] = ()
    rebalance: bool = False


@dataclass(frozen=True, eq=False)
class HeldOut:
    """Positions among the training images, with their scores from models that lacked them."""

    images: np.ndarray
    scores: np.ndarray

    @classmethod
    def of(cls, folds: Sequence[np.ndarray], scores: Sequence[np.ndarray], n_classes: int) -> Self:
        images = np.concatenate([np.empty(0, np.intp), *folds])
        return cls(images, np.concatenate([np.empty((0, n_classes)), *scores]))


@dataclass(frozen=True, eq=False)
class Voter:
    """A training image that decided a score: its position, its classes and how far off it is."""

    image: int
    classes: Sequence[int]
    distance: float


@dataclass(frozen=True, eq=False)
class Reasons:
    """A class's score is ``weights @ vector + constant``, and `voters` may have decided that."""

    weights: np.ndarray
    constant: float
    voters: Sequence[Voter] = ()


class Classifier(Stage, ABC):
    """Gives each vector a raw score for each class. Higher is likelier."""

    has_offsets: ClassVar[bool] = False
    """Whether small classes are helped by `shifted`, which needs held-out scores."""

    @classmethod
    @abstractmethod
    def fit(
        cls, data: TrainingSet, settings: Settings, runtime: Runtime
    ) -> tuple[Self, HeldOut]: ...

    @property
    @abstractmethod
    def n_classes(self) -> int: ...

    @property
    @abstractmethod
    def width(self) -> int: ...

    @abstractmethod
    def scores(self, vectors: np.ndarray) -> np.ndarray:
        """(vectors, classes), as float32."""

    @abstractmethod
    def class_weights(self) -> np.ndarray:
        """(classes, width): how much each value of a vector speaks for each class."""

    @abstractmethod
    def explain(self, vector: np.ndarray, label: int) -> Reasons: ...

    def shifted(self, offsets: np.ndarray) -> Self:
        """A classifier whose scores are higher by `offsets`, if it `has_offsets`."""
        raise NotImplementedError

    def facts(self) -> dict[str, object]:
        """What it chose while it was fitted, for the model's summary."""
        return {}

    def warm_up(self) -> None:
        """Make what scoring needs now, or each thread would make a copy of its own."""
        self.scores(np.zeros((1, self.width), np.float32))

    def score_all(self, vectors: Vectors, threads: Threads) -> np.ndarray:
        self.warm_up()
        parts = slices(len(vectors), vectors.rows_within(1 << 25, 64))
        scores = threads.map(lambda part: self.scores(vectors.block(part)), parts)
        return np.concatenate([np.empty((0, self.n_classes), np.float32), *scores])

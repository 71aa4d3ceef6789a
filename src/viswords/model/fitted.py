"""A fitted model: every stage from an image to its class probabilities."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from viswords.encoding.dense import DenseMap
from viswords.encoding.describer import Describer
from viswords.encoding.histogram import HistogramMap, WordCounter
from viswords.encoding.residuals import ResidualEncoder
from viswords.encoding.with_colour import WithColour
from viswords.model.calibration import Calibration
from viswords.model.linear import LinearClassifier
from viswords.model.neighbours import NeighbourClassifier
from viswords.runtime.stage import Stage
from viswords.runtime.stage_files import plain_params


@dataclass(frozen=True, eq=False)
class Model(Stage):
    """Prediction depends on the stages alone.

    Attributes:
        settings: what it was trained with, as plain values.
        training: facts about the training run, as plain values.
        diagnostics: arrays that evaluation and reports use.
    """

    describer: Describer
    encoder: WordCounter | ResidualEncoder | WithColour
    vector_map: HistogramMap | DenseMap
    classifier: LinearClassifier | NeighbourClassifier
    calibration: Calibration
    classes: tuple[Any, ...]
    settings: dict[str, Any]
    training: dict[str, Any] = field(default_factory=dict)
    diagnostics: dict[str, np.ndarray] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.require(self.vector_map.reads(self.encoder), "its encoding stages do not match")
        self.require(self.classifier.width == self.vector_map.width, "bad number of weights")
        self.require(self.classifier.n_classes == len(self.classes), "bad number of classes")

    @property
    def multilabel(self) -> bool:
        return self.calibration.offsets is not None

    def summary(self) -> dict[str, Any]:
        extractor = self.describer.extractor
        return {
            "classes": list(self.classes),
            "multilabel": self.multilabel,
            "n_words": self.encoder.n_words,
            "n_features": self.vector_map.width,
            "descriptor": None if extractor is None else plain_params(extractor),
            "settings": self.settings,
            "training": self.training,
        }

"""A fitted model: every stage from an image to its class probabilities."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from viswords.classifiers.base import Classifier
from viswords.classifiers.calibration import Calibration
from viswords.classifiers.familiarity import Familiarity
from viswords.data.labelled import Label
from viswords.encoders.channel import Channel, Channels, first_words, vector_map_of
from viswords.encoders.vectors import VectorMap
from viswords.features.catalogue import name_of, plain_settings
from viswords.features.reader import Reader
from viswords.model.diagnostics import Diagnostics
from viswords.runtime.stage import Stage, is_number
from viswords.settings import Settings


@dataclass(frozen=True, eq=False, repr=False)
class Model(Stage):
    """Answers depend on the reader, channels, classifier, calibration and familiarity alone.

    Attributes:
        settings: the fields of the `Settings` that it was trained with.
        training: facts about the training run, as JSON values.
        familiarity: None in a model of format 1 or 2, to which every image is familiar.
    """

    reader: Reader
    channels: Channels
    classifier: Classifier
    calibration: Calibration
    classes: tuple[Label, ...]
    settings: dict[str, Any]
    training: dict[str, Any] = field(default_factory=dict)
    diagnostics: Diagnostics = field(default_factory=Diagnostics)
    familiarity: Familiarity | None = None

    def __post_init__(self) -> None:
        kinds = Reader, Classifier, Calibration, Diagnostics, *[Channel] * len(self.channels)
        parts = self.reader, self.classifier, self.calibration, self.diagnostics, *self.channels
        are_right = map(isinstance, parts, kinds, strict=True)
        self.require(all(are_right), "a stage is of the wrong kind")
        self.require(self.classifier.width == self.vector_map.width, "bad number of weights")
        n_classes, offsets = self.classifier.n_classes, self.calibration.offsets
        self.require(len(self.classes) == len(set(self.classes)) == n_classes, "bad classes")
        self.require(all(isinstance(name, Label.__value__) for name in self.classes), "bad classes")
        self.require(offsets is None or len(offsets) == n_classes, "bad offsets")
        self.require(isinstance(self.familiarity, Familiarity | None), "bad familiarity")
        judged = self.familiarity.channels if self.familiarity else ()
        is_channel = [type(at) is int and 0 <= at < len(self.channels) for at in judged]
        self.require(all(is_channel), "bad familiarity")
        sizes = [self.training.get(name) or 1 for name in ("largest_side", "pixel_size")]
        sizes += [side or 1 for side in self.training.get("image_size") or ()]
        self.require(all(is_number(size) and size > 0 for size in sizes), "bad image sizes")

    def __repr__(self) -> str:
        return f"<Model: {len(self.classes):,} classes, {self.n_words:,} words>"

    @cached_property
    def vector_map(self) -> VectorMap:
        return vector_map_of(self.channels)

    @property
    def multilabel(self) -> bool:
        return self.calibration.multilabel

    @property
    def n_words(self) -> int:
        """The words that are counted, or if none are, all the words."""
        counted = [channel for channel in self.channels if channel.encoder.has_counts]
        return int(first_words(counted or self.channels)[-1])

    def summary(self) -> dict[str, Any]:
        """JSON values, as ``viswords info --json`` prints them."""
        settings = Settings(**self.settings)
        names = [each if isinstance(each, str) else name_of(each) for each in settings.feature_list]
        vocabularies = [
            {
                "features": name_of(channel.extractor),
                "sees": channel.sees,
                "share": channel.share if len(self.channels) > 1 else 1.0,
                "descriptor": plain_settings(channel.extractor),
                "n_words": channel.encoder.n_words,
                "n_features": channel.encoder.width,
            }
            for channel in self.channels
        ]
        return {
            "classes": list(self.classes),
            "multilabel": self.multilabel,
            "n_words": self.n_words,
            "n_features": self.vector_map.width,
            "descriptor": vocabularies[0]["descriptor"] if settings.needs_pixels else None,
            "vocabularies": vocabularies,
            "settings": self.settings | {"features": names if len(names) > 1 else names[0]},
            "training": self.training,
        }

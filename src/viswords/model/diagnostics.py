"""What a model keeps for `evaluate`, `explain` and `report`. Prediction does not read it."""

from dataclasses import dataclass, field

import numpy as np

from viswords.data.signatures import SIGNATURE_BYTES
from viswords.encoders.channel import Channel, Channels, first_words
from viswords.runtime.stage import Stage, is_array


def _no_digests() -> np.ndarray:
    return np.empty((0, 16), np.uint8)


@dataclass(frozen=True, eq=False)
class RankedWords(Stage):
    """A whole ranking, and what a report shows of its two ends.

    Attributes:
        order: every word that was learned, best first.
        scores: each word's score.
        ends: the best few words and then the worst few.
        measures: by name, a value for each of `ends`.
        channels: vocabularies of those words alone, in ascending order of the words.
    """

    order: np.ndarray
    scores: np.ndarray
    ends: np.ndarray
    measures: dict[str, np.ndarray]
    channels: Channels

    def __post_init__(self) -> None:
        self.require(is_array(self.order, "int32", None), "bad order")
        self.require(is_array(self.scores, "float32", len(self.order)), "bad scores")
        self.require(is_array(self.ends, "int32", None), "bad ends")
        self.require(np.isin(self.ends, range(len(self.order))).all(), "bad ends")
        for values in self.measures.values():
            self.require(is_array(values, "float32 float64", len(self.ends)), "bad measures")
        self.require(all(isinstance(each, Channel) for each in self.channels), "bad channels")
        self.require(all(each.encoder.has_counts for each in self.channels), "bad channels")
        self.require(first_words(self.channels)[-1] == len(np.unique(self.ends)), "bad channels")


@dataclass(frozen=True, eq=False)
class Diagnostics(Stage):
    """Digests of the training images and groups, the topics' counts, and the ranking.

    Attributes:
        signatures: for finding near copies of the training images. Format 2 had none.
    """

    fingerprints: np.ndarray = field(default_factory=_no_digests)
    groups: np.ndarray = field(default_factory=_no_digests)
    topic_table: np.ndarray | None = None
    ranking: RankedWords | None = None
    signatures: np.ndarray = field(default_factory=lambda: np.empty((0, SIGNATURE_BYTES), np.uint8))

    def __post_init__(self) -> None:
        table = self.topic_table
        self.require(is_array(self.fingerprints, "uint8", None, 16), "bad fingerprints")
        self.require(is_array(self.signatures, "uint8", None, SIGNATURE_BYTES), "bad signatures")
        self.require(is_array(self.groups, "uint8", None, 16), "bad groups")
        self.require(table is None or is_array(table, "float32", None, None), "bad topic table")
        self.require(table is None or (table.min() >= 0 and table.any()), "bad topic table")
        self.require(isinstance(self.ranking, RankedWords | None), "bad ranking")

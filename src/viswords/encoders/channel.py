"""A channel is one of a model's vocabularies: an extractor, its encoder and its weight."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from viswords.data.looks import N_LOOK_ARRAYS, Look
from viswords.data.runner import ImageJob
from viswords.encoders.base import Encoder
from viswords.encoders.vectors import NO_ROW, VectorMap
from viswords.features.base import Extractor, Features
from viswords.features.catalogue import name_of, relocated
from viswords.features.reader import Reader
from viswords.runtime.stage import Stage, digest_of, is_number


@dataclass(frozen=True, eq=False)
class Channel(Stage):
    """`weights` is as in `VectorMap`, and gives it `share` of the spread of training vectors."""

    extractor: Extractor
    encoder: Encoder
    weights: tuple[float, ...] = ()
    share: float | None = None

    def __post_init__(self) -> None:
        self.require(isinstance(self.extractor, Extractor), "bad extractor")
        self.require(isinstance(self.encoder, Encoder), "bad encoder")
        self.require(self.share is None or is_number(self.share), "bad share")

    @property
    def sees(self) -> str:
        return self.extractor.sees or name_of(self.extractor)

    def with_encoder(self, encoder: Encoder) -> Channel:
        return dataclasses.replace(self, encoder=encoder)


Channels = tuple[Channel, ...]


def vector_map_of(channels: Sequence[Channel]) -> VectorMap:
    return VectorMap(tuple(c.encoder for c in channels), tuple(c.weights for c in channels))


def first_words(channels: Sequence[Channel]) -> np.ndarray:
    """Words are numbered through all the channels. Give where each one's start, and the total."""
    return np.cumsum([0, *(channel.encoder.n_words for channel in channels)])


def relocated_channels(
    channels: Channels, weights: str | None = None, device: str | None = None
) -> Channels:
    extractors = relocated([channel.extractor for channel in channels], weights, device)
    pairs = zip(channels, extractors, strict=True)
    return tuple(dataclasses.replace(channel, extractor=moved) for channel, moved in pairs)


@dataclass(frozen=True, eq=False)
class Encoded:
    """An image's row for each channel."""

    rows: Sequence[np.ndarray]
    look: Look


@dataclass(frozen=True, eq=False)
class RowMaker:
    """Describes an image once and sums it up for every channel. It keeps no descriptors.

    Attributes:
        remember: keep the rows in the cache.
    """

    reader: Reader
    channels: Sequence[Channel]
    remember: bool = False

    def __call__(self, job: ImageJob) -> Encoded:
        extractors = [channel.extractor for channel in self.channels]
        key = self.reader.cache_key(job.image, extractors) if self.remember and job.cache else None
        if key is None or job.cache is None:
            return self._encode(job)

        def as_arrays() -> list[np.ndarray]:
            encoded = self._encode(job)
            return [*encoded.look.to_arrays(), *encoded.rows]

        key = digest_of(key, *(channel.encoder.row_digest for channel in self.channels))
        arrays = job.cache.remember(key, as_arrays)
        return Encoded(arrays[N_LOOK_ARRAYS:], Look.from_arrays(arrays))

    def _encode(self, job: ImageJob) -> Encoded:
        extractors = {id(channel.extractor): channel.extractor for channel in self.channels}
        described = self.reader.describe(
            job.image, list(extractors.values()), job.cache, "reuse" if self.remember else None
        )
        sums = ImageSums(self.channels)
        for view in described.views:
            found = dict(zip(extractors, view, strict=True))
            sums.add([found[id(channel.extractor)] for channel in self.channels])
        return Encoded(sums.rows(), described.look)


class ImageSums:
    """Each channel's sums over the views of one image, which need not be held together."""

    def __init__(self, channels: Sequence[Channel]) -> None:
        self._encoders = [channel.encoder for channel in channels]
        self.sums = [encoder.start_grid() for encoder in self._encoders]
        self.is_blank = [True] * len(channels)

    def add(self, view: Sequence[Features]) -> None:
        for at, features in enumerate(view):
            self.is_blank[at] = self.is_blank[at] and features.is_blank
            if len(features):
                self._encoders[at].add_to_grid(self.sums[at], features)

    def rows(self) -> list[np.ndarray]:
        return [
            NO_ROW if blank else encoder.finish(sums)
            for encoder, sums, blank in zip(self._encoders, self.sums, self.is_blank, strict=True)
        ]

"""One image as some channels see it, descriptor by descriptor."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from viswords.encoders.channel import Channel
from viswords.encoders.vectors import NO_ROW
from viswords.features.base import Features
from viswords.features.reader import Reader


@dataclass(frozen=True, eq=False)
class Analysis:
    """One channel's features in each view of an image. Its arrays run through all the views."""

    channel: Channel
    views: Sequence[Features]

    @cached_property
    def sums(self) -> np.ndarray:
        return self.channel.encoder.grid_sums(self.views)

    @cached_property
    def words(self) -> np.ndarray:
        return np.concatenate([self.channel.encoder.words(view) for view in self.views])

    @property
    def features(self) -> Features:
        return Features(np.concatenate([view.descriptors for view in self.views]))

    @property
    def is_blank(self) -> bool:
        return all(view.is_blank for view in self.views)

    @property
    def can_be_shown(self) -> bool:
        return not self.is_blank and self.views[0].xy is not None

    @property
    def row(self) -> np.ndarray:
        return NO_ROW if self.is_blank else self.channel.encoder.finish(self.sums)

    def places(self, picture: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The descriptors' centres and sides in the pixels of `picture`."""
        xy = np.concatenate([view.upright_xy() for view in self.views])
        sides = np.concatenate([np.asarray(view.patch_sizes) for view in self.views])
        scale = max(picture.shape[:2]) / max(self.views[0].image_size or ())
        return (xy + 0.5) * scale - 0.5, sides * scale

    def shares(
        self, weights: np.ndarray, vector: np.ndarray, sums: np.ndarray | None = None
    ) -> np.ndarray:
        """Each descriptor's part of ``weights @ vector``, which are this channel's parts.

        If the views are only some of the image's, give the whole image's `sums`.
        """
        products, sums = weights.astype(np.float64) * vector, self.sums if sums is None else sums
        return self.channel.encoder.shares(self.views, self.words, sums, products)


def analyse(reader: Reader, channels: Sequence[Channel], image: object) -> list[Analysis]:
    views = list(reader.describe(image, [each.extractor for each in channels]).views)
    return [
        Analysis(channel, [view[at] for view in views if len(view[at])])
        for at, channel in enumerate(channels)
    ]

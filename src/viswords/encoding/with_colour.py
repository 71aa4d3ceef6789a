"""Shape and colour, each with a vocabulary of its own.

One vocabulary over both would split every shape by its colours, and lose much accuracy.
"""

import dataclasses
from dataclasses import dataclass
from typing import Any

import numpy as np

from viswords.encoding.residuals import ResidualEncoder
from viswords.features.base import Features
from viswords.features.colour import WIDTH
from viswords.runtime.stage import Stage
from viswords.runtime.workers import SERIAL, Threads

Sums = list[np.ndarray]


@dataclass(frozen=True, eq=False)
class WithColour(Stage):
    """The shape's vector, and then the colour's times `weight`. Its words are the shape's.

    `colour` is None if the training images were all grey.
    """

    shape: ResidualEncoder
    colour: ResidualEncoder | None
    weight: float

    @property
    def n_words(self) -> int:
        return self.shape.n_words

    @property
    def width(self) -> int:
        return sum(encoder.width for (encoder,) in self._each())

    def start(self) -> Sums:
        return [encoder.start() for (encoder,) in self._each()]

    def add(self, sums: Sums, features: Features, threads: Threads = SERIAL) -> None:
        for encoder, its_sums, part in self._each(sums, split_colour(features)):
            encoder.add(its_sums, part, threads)

    def finish(self, sums: Sums) -> np.ndarray:
        row = np.concatenate([encoder.finish(its_sums) for encoder, its_sums in self._each(sums)])
        row[self.shape.width :] *= np.float16(self.weight)
        return row

    def words(self, features: Features) -> np.ndarray:
        return self.shape.words(split_colour(features)[0])

    def worth_of_sums(self, sums: Sums, products: np.ndarray) -> Sums:
        parts = self._each(sums, np.split(products, [self.shape.width]))
        return [encoder.worth_of_sums(its_sums, part) for encoder, its_sums, part in parts]

    def shares(self, features: Features, worth: Sums) -> np.ndarray:
        parts = self._each(split_colour(features), worth)
        return np.sum([encoder.shares(part, its) for encoder, part, its in parts], axis=0)

    def _each(self, *pairs: Any) -> Any:
        return zip(filter(None, (self.shape, self.colour)), *pairs, strict=False)


def split_colour(features: Features) -> list[Features]:
    parts = np.split(features.descriptors, [-WIDTH], axis=1)
    return [dataclasses.replace(features, descriptors=part) for part in parts]

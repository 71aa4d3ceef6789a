"""Histograms as Gupta and Bowden's Eq. 3 defines them: plain counts of occurrences."""

from dataclasses import dataclass

import numpy as np

from viswords.encoders.channel import Channels
from viswords.encoders.vectors import Vectors
from viswords.training.corpus import Corpus
from viswords.training.trial import VectorsOf
from viswords.training.word_counts import cell_counts


@dataclass(frozen=True)
class CountVectors:
    """A trial's last step. With `unit_length`, each image's counts are divided by their length."""

    unit_length: bool

    def __call__(self, corpus: Corpus, channels: Channels, train: np.ndarray) -> VectorsOf:
        def vectors_of(images: np.ndarray) -> Vectors:
            rows = [corpus.rows(channel, images) for channel in channels]
            counts = cell_counts(channels, rows).toarray().astype(np.float32, copy=False)
            if self.unit_length:
                counts /= np.linalg.norm(counts, axis=1, keepdims=True).clip(1e-30)
            return Vectors.of_matrix(counts)

        return vectors_of

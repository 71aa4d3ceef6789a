"""A user's scikit-learn transformer as a way of shrinking."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from viswords.encoders.channel import Channels
from viswords.encoders.vectors import Vectors
from viswords.runtime.workers import slices
from viswords.training.corpus import Corpus
from viswords.training.trial import VectorsOf
from viswords.training.word_counts import cell_counts, word_counts

if TYPE_CHECKING:
    from sklearn.base import BaseEstimator


@dataclass(frozen=True, eq=False)
class OwnTransform:
    """Fits a clone on the training images' word counts, and then applies it to each cell.

    Attributes:
        take_roots: apply a signed square root, the one kernel map that takes negative values too.
    """

    transformer: BaseEstimator
    take_roots: bool

    def __call__(self, corpus: Corpus, channels: Channels, train: np.ndarray) -> VectorsOf:
        from sklearn.base import clone

        labels = corpus.dataset.labels.take(train)
        targets = labels.indicator.astype(int) if labels.multilabel else np.array(labels.tolist())
        fitted = clone(self.transformer).fit(word_counts(corpus, channels, train), targets)

        def transformed(images: np.ndarray) -> np.ndarray:
            rows = [corpus.rows(channel, images) for channel in channels]
            columns = fitted.transform(cell_counts(channels, rows))
            block = columns.toarray() if hasattr(columns, "toarray") else np.asarray(columns)
            block = block.reshape(len(images), -1).astype(np.float32)
            block /= np.abs(block).sum(axis=1, keepdims=True).clip(1e-30)
            return np.asarray(np.sign(block) * np.sqrt(np.abs(block)) if self.take_roots else block)

        def vectors_of(images: np.ndarray) -> Vectors:
            blocks = [transformed(images[part]) for part in slices(len(images), 256)]
            return Vectors.of_matrix(np.vstack(blocks))

        return vectors_of

"""A user's scikit-learn transformer as a way of shrinking."""

from typing import Any

import numpy as np

from viswords.encoding.dense import DenseMap
from viswords.encoding.histogram import HistogramMap
from viswords.encoding.store import Vectors
from viswords.experiments.scoring import Scorer
from viswords.runtime.workers import slices
from viswords.training.fitting import fit_calibration, fit_classifier, score_vectors
from viswords.training.workshop import Trial, Workshop


def score_with(
    transformer: Any, shop: Workshop, trial: Trial, test: np.ndarray, scorer: Scorer
) -> tuple[float, int]:
    """Give the score on the held-out images, and the transformer's number of columns.

    A clone is fitted on the training images' word counts, and then applied to each spatial cell.
    """
    from sklearn.base import clone

    shop.prepare([trial])
    counter, train = shop.counter(trial), trial.train[shop.readable[trial.train]]
    labels = shop.dataset.labels.take(train)
    targets = labels.member.astype(int) if labels.multilabel else np.array(labels.tolist())
    fitted = clone(transformer).fit(shop.word_counts(counter, train), targets)
    n_words = counter.n_words
    in_cells = HistogramMap(np.arange(n_words, dtype=np.int32), counter.grid, None, "none")

    def vectors_of(images: np.ndarray) -> Vectors:
        rows = []
        for part in slices(len(images), 256):
            counts = in_cells.counts(shop.rows(counter, images[part]))
            columns = fitted.transform(counts.reshape(-1, n_words).tocsr())
            block = columns.toarray() if hasattr(columns, "toarray") else np.asarray(columns)
            block = block.reshape(counts.shape[0], -1).astype(np.float32)
            block /= np.abs(block).sum(axis=1, keepdims=True).clip(1e-30)
            if trial.settings.kernel_map != "none":  # the one map that takes negative values too
                block = np.sign(block) * np.sqrt(np.abs(block))
            rows += list(block)
        return Vectors.of(rows, DenseMap(len(rows[0])))

    classifier, held_out = fit_classifier(shop, trial, vectors_of(train), train, scorer.calibrated)
    size = classifier.width * n_words // in_cells.n_counts
    scores = score_vectors(shop, classifier, vectors_of(test))
    return scorer(shop, test, scores, fit_calibration(shop, train, held_out)), size

"""Accuracy on images that are hard enough for a broken stage to show."""

import numpy as np
import pytest
from photographs import tiles

import viswords as vw
from viswords.encoders.histogram import Histogram

LEAST = 0.7


def accuracy(**options):
    fitted = vw.ImageClassifier(**options).fit(*tiles("train", 12))
    return fitted.score(*tiles("test", 12))


# Each bar is about six points below what was measured. Chance is an eighth.
@pytest.mark.parametrize(
    ("options", "least"),
    [
        ({}, LEAST),
        ({"n_topics": 100}, 0.68),
        ({"keep": 0.3}, 0.59),
        ({"classifier": "knn"}, 0.65),
        ({"features": "dense-sift"}, 0.4),
        ({"preset": "phow"}, 0.45),
        ({"preset": "accurate", "n_words": 56}, 0.63),
        ({"preset": "texture", "n_words": 56}, 0.72),
        ({"encoding": "vlad", "n_words": 56}, 0.58),
    ],
    ids=str,
)
def test_accuracy_holds(options, least):
    assert accuracy(**options) >= least


def test_too_few_words_fail():
    assert accuracy(n_words=14) < LEAST - 0.1


def test_a_search_that_mostly_misses_fails(monkeypatch):
    def careless(self, features, real=Histogram.words):
        words = real(self, features)
        rng = np.random.default_rng(int(words.sum()))
        guesses = rng.integers(0, self.n_words, len(words), np.int32)
        return np.where(rng.random(len(words)) < 0.9, guesses, words)

    monkeypatch.setattr(Histogram, "words", careless)
    assert accuracy() < LEAST

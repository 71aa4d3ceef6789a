"""Words that are multiples of four, and their search in 16-bit sums."""

import numpy as np
import pytest
from pictures import textures
from scipy.spatial.distance import cdist

import viswords as vw
from viswords.runtime.short_products import HAS_SHORT_SUMS, WORD_STEP
from viswords.vocabulary.codebook import Codebook
from viswords.vocabulary.search import SteppedWords, stepped

pytestmark = pytest.mark.portable


@pytest.fixture(scope="module")
def descriptors():
    found = np.concatenate([vw.DenseSIFT().extract(image).descriptors for image in textures(2)[0]])
    return np.random.default_rng(0).permutation(found[found.any(axis=1)])[:1500]


def nearest_literally(points, words):
    return cdist(points, words, "sqeuclidean").argmin(axis=1)


def test_stepping_moves_words_like_sifts_a_little_and_others_not_at_all(descriptors):
    words = stepped(descriptors)
    assert not (words % WORD_STEP).any()
    assert np.abs(words.astype(int) - descriptors).max() < WORD_STEP
    assert bool(SteppedWords.longest_row(words)) == HAS_SHORT_SUMS
    for others in (descriptors[:, :64], descriptors // 4, descriptors | 128, descriptors / 2):
        assert stepped(others) is others


@pytest.mark.parametrize("kind", ["sift", "spiky", "too long"])
def test_stepped_words_are_searched_exactly(descriptors, kind):
    rng = np.random.default_rng(0)
    points = descriptors.copy()
    if kind == "spiky":  # Four values of 255 give the largest sums that a descriptor can.
        points.fill(0)
        np.put_along_axis(points, rng.integers(0, 12, (len(points), 4)), 255, axis=1)
    words = stepped(points[:100])
    if kind == "too long":
        points[::3] = rng.integers(128, 256, points[::3].shape)
    assert not (words % WORD_STEP).any()
    assert np.array_equal(Codebook(words).assign(points), nearest_literally(points, words))

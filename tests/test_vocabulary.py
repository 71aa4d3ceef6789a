import os
import pickle
import platform
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from pictures import textures
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans

import viswords as vw
from viswords.vocabulary import kmeans, kmeans_kernels, shortlists
from viswords.vocabulary.codebook import Codebook
from viswords.vocabulary.search import nearest


@pytest.fixture(scope="module")
def descriptors():
    return np.concatenate([vw.DenseSIFT().extract(image).descriptors for image in textures(9)[0]])


def squared_error(points, centroids):
    return cdist(points, centroids, "sqeuclidean").min(axis=1).mean()


@pytest.mark.parametrize("seed", range(20))
def test_byte_search_is_exact_and_ties_go_to_the_lowest_word(seed):
    rng = np.random.default_rng(seed)
    width, n_words = rng.choice([1, 3, 13, 128, 130]), rng.choice([1, 5, 33, 700, 4500])
    points, words = (
        rng.choice([0, 1, 128, 255], (n, width)).astype(np.uint8) for n in (57, n_words)
    )
    np.testing.assert_array_equal(
        nearest(points, words), cdist(points, words, "sqeuclidean").argmin(1)
    )


@pytest.mark.parametrize("offset", [0, 10_000])
def test_float_search_finds_the_nearest_far_from_the_origin(offset):
    rng = np.random.default_rng(0)
    points, words = (rng.normal(offset, 1, (n, 19)).astype(np.float32) for n in (500, 300))
    distances = cdist(points, words)
    np.testing.assert_allclose(
        distances[range(500), nearest(points, words)], distances.min(1), 1e-5
    )


@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
@pytest.mark.parametrize("width", [1, 31, 70])
def test_runs_of_equal_descriptors_get_the_words_that_each_would_alone(dtype, width):
    rng = np.random.default_rng(width)
    words = np.vstack([np.zeros(width), 9 * np.eye(width)]).astype(dtype)
    chosen = np.repeat(rng.integers(0, len(words), 300), rng.integers(1, 4, 300))
    np.testing.assert_array_equal(Codebook(words).assign(words[chosen]), chosen)


_ON_ANOTHER_PROCESSOR = """
import sys, numpy as np, viswords as vw
from viswords.vocabulary.search import nearest
found = vw.DenseSIFT().extract(np.random.default_rng(0).integers(0, 255, (70, 90))).descriptors
np.savez(sys.argv[1], found, nearest(found, found[::7] ^ 3))
"""


@pytest.mark.parametrize("features", ["", "+avx2,+fma", "+avx2,+avx512f,+avx512bw,+avx512vl"])
def test_every_instruction_set_gives_the_same_descriptors_and_words(features, tmp_path):
    from numba.core.codegen import get_host_cpu_features

    if not set(features.split(",")) <= {"", *get_host_cpu_features().split(",")}:
        pytest.skip(f"this {platform.machine()} processor lacks {features}")
    other = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": features}
    for name, changes in {"here.npz": {}, "other.npz": other}.items():
        command = [sys.executable, "-c", _ON_ANOTHER_PROCESSOR, tmp_path / name]
        subprocess.run(command, env=os.environ | changes, check=True, cwd=Path(__file__).parent)
    with np.load(tmp_path / "here.npz") as here, np.load(tmp_path / "other.npz") as there:
        for name in here:
            np.testing.assert_array_equal(here[name], there[name])


@pytest.mark.parametrize("n_words", [20, 400])
@pytest.mark.parametrize("dtype", [np.uint8, np.float64])
def test_kmeans_is_as_good_as_scikit_learn(descriptors, n_words, dtype):
    points = descriptors[::3].astype(dtype)
    ours = vw.Vocabulary(n_words).fit(points)
    theirs = KMeans(n_words, init="random", n_init=1, max_iter=10, random_state=0).fit(points)
    assert ours.centroids_.dtype == (np.uint8 if dtype == np.uint8 else np.float32)
    assert squared_error(points, ours.centroids_) < 1.015 * squared_error(
        points, theirs.cluster_centers_
    )


@pytest.mark.parametrize("n_words", [12, 200])
@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
def test_lloyd_rounds_equal_their_literal_twin(n_words, dtype):
    points = np.random.default_rng(0).uniform(0, 40, (1500, 5)).astype(dtype)
    found = kmeans._lloyd(points, points[:n_words], 9, kmeans.SERIAL)
    expected = points[:n_words].astype(float)
    for _ in range(found.n_rounds):
        words = cdist(points, expected).argmin(axis=1)
        expected = np.array([points[words == word].mean(axis=0) for word in range(n_words)])
        expected = expected.round() if dtype == np.uint8 else expected
    assert found.n_rounds > 5
    np.testing.assert_allclose(found.centroids, expected, atol=1e-4)


def test_a_move_is_accepted_exactly_when_it_lowers_the_total_error():
    rng = np.random.default_rng(0)
    points = rng.normal(size=(60, 4)).astype(np.float32)
    words, proposed = (rng.permutation(60).astype(np.int32) % 9 for _ in range(2))

    def total(words):
        return sum(points[words == k].var(axis=0).sum() * (words == k).sum() for k in set(words))

    expected = words.copy()
    for row in range(60):
        moved = np.where(np.arange(60) == row, proposed, expected)
        expected = moved if len(set(moved)) == 9 and total(moved) < total(expected) else expected
    means = np.array([points[words == k].mean(axis=0) for k in range(9)])
    kmeans_kernels.accept_moves(points, proposed, words, means, np.bincount(words))
    np.testing.assert_array_equal(words, expected)


def test_shortlists_search_their_cells_list_and_lose_little(descriptors):
    vocabulary = vw.Vocabulary(600).fit(descriptors[::2])
    unseen, book = descriptors[1::10], vocabulary.codebook_
    distances = cdist(unseen, book.centroids, "sqeuclidean")
    lists = book.shortlists[cdist(unseen, book.cells, "sqeuclidean").argmin(axis=1)]
    expected = [words[row[words].argmin()] for row, words in zip(distances, lists, strict=True)]
    np.testing.assert_array_equal(vocabulary.predict(unseen, exact=False), expected)
    np.testing.assert_array_equal(vocabulary.predict(unseen), distances.argmin(axis=1))
    assert distances[range(len(unseen)), expected].mean() < 1.02 * distances.min(axis=1).mean()
    assert np.mean(vocabulary.predict(unseen / 1.0, exact=False) == expected) > 0.99
    copy = pickle.loads(pickle.dumps(vocabulary))
    np.testing.assert_array_equal(copy.predict(unseen, exact=False), expected)


@pytest.mark.parametrize("n_distinct", [10, 300])
def test_a_shortlist_is_the_words_nearest_to_the_cells_border(n_distinct):
    rng = np.random.default_rng(0)
    words = rng.integers(0, 50, (n_distinct, 4), np.uint8)[np.arange(300) % n_distinct]
    cells = rng.integers(0, 50, (8, 4), np.uint8)
    distances = cdist(cells, words, "sqeuclidean")
    order = np.argsort(distances - distances.min(axis=0), kind="stable")
    found = shortlists.Shortlister(words, cells, kmeans.SERIAL).lists(slice(None))
    np.testing.assert_array_equal(found, np.sort(order[:, : shortlists.list_length(300)]))


@pytest.mark.parametrize("exact", [False, True])
def test_equal_descriptors_claim_one_word_and_no_word_is_empty(descriptors, exact):
    points = np.concatenate([descriptors[:1500], np.zeros((20_000, 128), np.uint8)])
    vocabulary = vw.Vocabulary(300, exact=exact).fit(points)
    assert (~vocabulary.centroids_.any(axis=1)).sum() == 1
    assert len(np.unique(vocabulary.predict(points))) == 300


def test_empty_clusters_take_the_worst_fitting_distinct_points():
    points = np.array([[0], [1], [50], [50], [20]], np.float32)
    means, sizes = kmeans._means(points, np.zeros(5, np.int32), np.zeros((3, 1), np.float32))
    assert sorted(means[1:, 0]) == [20, 50] and sizes.tolist() == [3, 1, 1]


@pytest.mark.parametrize("seed", range(5))
def test_separate_blobs_are_all_found(seed):
    rng = np.random.default_rng(seed)
    centres = rng.normal(0, 30, (12, 6))
    points = np.repeat(centres, 100, axis=0) + rng.normal(size=(1200, 6))
    assert (
        cdist(centres, vw.Vocabulary(12, random_state=seed).fit(points).centroids_).min(1).max() < 1
    )


def test_unpacked_bits_get_fractional_centroids_and_packed_ones_a_warning():
    packed = np.random.default_rng(0).integers(0, 256, (300, 32), np.uint8)
    with pytest.warns(vw.ViswordsWarning, match="unpackbits"):
        vw.Vocabulary(4).fit(packed)
    centroids = vw.Vocabulary(4).fit(np.unpackbits(packed, axis=1)).centroids_
    assert 0 < centroids.min() < centroids.max() < 1


def test_fewer_descriptors_than_words(descriptors):
    with pytest.raises(vw.InputError, match="only 10 distinct descriptors"):
        vw.Vocabulary(11).fit(descriptors[:10])


@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
@pytest.mark.parametrize("share", [0, 0.05, 0.4, 1])
def test_searching_only_the_words_that_moved_finds_the_nearest_of_all(dtype, share):
    rng = np.random.default_rng(0)
    # Bytes take few values, so that many words tie.
    values = rng.integers(0, 3, (2400, 8)) if dtype == np.uint8 else rng.normal(size=(2400, 8))
    points, before, others = np.split(values.astype(dtype), [2000, 2200])
    has_moved = rng.random(200) < share
    after = np.where(has_moved[:, None], others, before)
    found = kmeans.nearest_again(points, after, nearest(points, before), has_moved)
    assert np.array_equal(found, nearest(points, after))

import dataclasses

import numpy as np
import pytest
from pictures import CLASSES, texture
from tiny_networks import save_convnet

import viswords as vw
from viswords.data.levels import window_levels
from viswords.maps import scanning
from viswords.maps.scanning import GAPS, scan
from viswords.maps.windows import Windows
from viswords.maps.word_scores import WordScorer
from viswords.rasters import open_raster
from viswords.runtime.context import Runtime, open_runtime

SIDE = 64
TINTS = dict(zip(CLASSES, ((1, 0.8, 0.6), (0.3, 0.4, 0.3), (0.5, 0.6, 1)), strict=True))


def ground(kind, seed, shape=(SIDE, SIDE), colour=True):
    """Each kind has its own brightness, so that windows on a border are stretched differently."""
    tint = TINTS[kind] if colour else TINTS[kind][0]
    grey = texture(kind, seed, (300, 300))[: shape[0], : shape[1]] * 0.8 + 30
    return (np.multiply.outer(grey, tint)).astype(np.uint8)


def model_of(colour=True, **options):
    images = [ground(kind, seed, colour=colour) for kind in CLASSES for seed in range(12)]
    return vw.ImageClassifier(**{"n_words": 120, "cache": False} | options).fit(
        images, np.repeat(CLASSES, 12)
    )


def scene(colour=True, shape=(130, 100)):
    return np.hstack([ground(kind, 99, shape, colour) for kind in CLASSES])


def scanned(clf, image, step=16, runtime=None, min_score=0, side=SIDE):
    windows = Windows(image.shape[1::-1], (side, side), step)
    return scan(clf.model_, open_raster(image), windows, runtime or Runtime(), min_score)


def crops_of(image, step=16, side=SIDE):
    """The slow twin: each window is centred on its pixel of the map, and moved inside."""
    starts = [
        [min(max(at + (step - side) // 2, 0), length - side) for at in range(0, length, step)]
        for length in image.shape[:2]
    ]
    return [image[y : y + side, x : x + side] for y in starts[0] for x in starts[1]]


@pytest.fixture(scope="module")
def fitted():
    return model_of()


@pytest.mark.parametrize(
    ("colour", "options"),
    [
        (True, {}),
        (False, {}),
        (True, {"n_topics": 30, "weighting": "tf-idf", "kernel_map": "sqrt"}),
        (True, {"intensity_range": (0, 255)}),
        (True, {"max_size": 48}),
        (True, {"classifier": "knn"}),
        (False, {"preset": "phow"}),
    ],
)
def test_shared_windows_answer_much_as_their_crops_do(colour, options):
    clf, image = model_of(colour, **options), scene(colour)
    found = scanned(clf, image)
    expected = clf.decision_function(crops_of(image)).argmax(axis=1) + 1
    assert found.labels.shape == (9, 19)
    assert np.mean(found.labels.ravel() == expected) > 0.93
    assert (found.labels[:, [1, 9, 17]] == [1, 2, 3]).all()


@pytest.mark.parametrize(
    ("options", "step"), [({}, 40), ({"preset": "accurate", "n_words": 8}, 32)]
)
def test_other_windows_answer_exactly_as_their_crops_do(options, step):
    clf, image = model_of(**options), scene()
    found = scanned(clf, image, step).probabilities.reshape(-1, 3)
    np.testing.assert_allclose(found, clf.predict_proba(crops_of(image, step)), atol=1e-4)


@pytest.mark.parametrize("colour", [False, True])
def test_a_lone_window_gets_the_stretch_and_the_words_of_its_crop(colour):
    clf, image = model_of(colour), scene(colour)[:SIDE, 70 : 70 + SIDE]
    found = scanned(clf, image).probabilities
    np.testing.assert_allclose(found[2, 2], clf.predict_proba([image])[0], atol=0.01)


@pytest.mark.parametrize("options", [{}, {"n_topics": 30, "weighting": "tf-idf", "grid": (2, 3)}])
def test_scores_from_words_equal_those_from_vectors(options, monkeypatch):
    clf = model_of(**options)
    quick = scanned(clf, scene(), min_score=None)
    monkeypatch.setattr(WordScorer, "of", lambda _: None)
    slow = scanned(clf, scene(), min_score=None)
    np.testing.assert_allclose(quick.probabilities, slow.probabilities, atol=2e-3)


def test_the_map_depends_on_neither_jobs_nor_much_on_blocks(fitted, monkeypatch):
    whole = scanned(fitted, scene())
    monkeypatch.setattr(scanning._BlockScanner, "windows_a_side", 5)
    with open_runtime(3) as runtime:
        pieces, threaded = scanned(fitted, scene()), scanned(fitted, scene(), runtime=runtime)
    np.testing.assert_array_equal(pieces.probabilities, threaded.probabilities)
    assert np.mean(pieces.labels == whole.labels) > 0.95


def test_gaps_are_told_apart(fitted):
    rng, image = np.random.default_rng(0), ground("blobs", 99, (96, 96)).astype(np.float32)
    noise, glass = rng.uniform(0, 255, image.shape), rng.integers(238, 242, image.shape)
    strip = np.hstack([image, noise, np.full_like(image, 90), np.full_like(image, np.nan)])
    found = scanned(fitted, strip.astype(np.float32), min_score=None)
    reasons = [None, *GAPS]
    assert [reasons[at] for at in found.gaps[3, 2::6]] == [None, "unfamiliar", "empty", "no data"]
    assert ((found.labels == 0) == (found.gaps > 0)).all()
    assert reasons[scanned(fitted, glass.astype("u1"), min_score=None).gaps[3, 3]] == "empty"
    assert reasons[scanned(fitted, image, min_score=1).gaps[3, 3]] == "unsure"


def test_a_finer_image_is_read_at_the_models_scale(fitted):
    finer = scene().repeat(2, axis=0).repeat(2, axis=1)
    windows = dataclasses.replace(Windows(finer.shape[1::-1], (128, 128), 32), scale=0.5)
    found = scan(fitted.model_, open_raster(finer), windows, Runtime(), 0)
    assert np.mean(found.labels == scanned(fitted, scene()).labels) > 0.95


@pytest.mark.parametrize("seed", range(5))
def test_window_levels_are_order_statistics(seed):
    rng = np.random.default_rng(seed)
    plane = rng.integers(-30, 30 * seed + 1, (50, 90)).astype(np.float32)
    tops, lefts, tail = rng.integers(0, 30, 3), rng.integers(0, 20, 4), int(rng.integers(0, 9))
    expected = [
        [np.sort(plane[y : y + 20, x : x + 70], axis=None)[[tail, -1 - tail]] for x in lefts]
        for y in tops
    ]
    found = window_levels(plane, tops, lefts, (70, 20), tail)
    np.testing.assert_array_equal(np.moveaxis(found, 0, 2), expected)


@pytest.mark.parametrize("architecture", ["mobilenetv3_small_100", "efficientnet_b0"])
def test_a_networks_blocks_answer_much_as_its_crops_do(architecture, tmp_path):
    kind = vw.MobileNet if architecture.startswith("mobile") else vw.EfficientNet
    network = kind(save_convnet(tmp_path, architecture), size=128)
    clf = model_of(features=network, n_words=30, n_samples=3000)
    found = scanned(clf, scene())
    assert np.mean(found.labels[:, [1, 9, 17]] == [1, 2, 3]) > 0.75  # its weights are random

    # Where a window reaches over the whole image, local gates are the usual ones.
    rgb, weights = scene()[:64, :96].astype(np.float32) / 255, network._weights()
    usual, local = weights.maps(rgb), weights.maps(rgb, window=256)
    np.testing.assert_allclose(local.last, usual.last, atol=1e-4)
    np.testing.assert_allclose(weights.pooled_of(usual.last), usual.pooled, atol=1e-4)


@pytest.mark.parametrize("min_score", [None, 0.8])
def test_smoothing_equals_its_literal_twin(fitted, min_score):
    image = scene().astype(np.float32)
    image[:50, :50] = np.nan
    plain, smooth = (fitted.map(image, smooth=n, min_score=min_score) for n in (0, 24))
    places = np.argwhere((plain.labels > 0) | (plain.gaps == GAPS.index("unsure") + 1))
    weights = np.exp(-np.square(places[:, None] - places).sum(axis=2) / (2 * 1.5**2))
    expected = weights @ plain.probabilities[*places.T] / weights.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(smooth.probabilities[*places.T], expected, atol=1e-3)
    labels = (expected.argmax(axis=1) + 1) * (expected.max(axis=1) >= (min_score or 0))
    assert np.array_equal(smooth.labels[*places.T], labels)
    assert np.array_equal(smooth.gaps == 1, plain.gaps == 1) and (plain.gaps == 1).any()
    assert np.array_equal(smooth.labels == 0, smooth.gaps > 0)
    lean = fitted.map(image, smooth=24, min_score=min_score, probabilities=False)
    assert lean.probabilities is None and np.array_equal(lean.labels, smooth.labels)

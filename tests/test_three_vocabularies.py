"""The default: shape, pattern and colour, and the weights between them."""

import json

import numpy as np
import pytest
from photographs import tiles
from pictures import colour_picture, cosine, texture, textures
from sklearn.kernel_ridge import KernelRidge

import viswords as vw
from viswords.cli import options
from viswords.data.labelled import Labels
from viswords.features.pca import Projection
from viswords.settings import Settings
from viswords.training.ridge_judge import RidgeJudge

TINTS = {"red": (1, 0.6, 0.6), "green": (0.6, 0.8, 0.6), "blue": (0.7, 0.7, 1)}


def shares_of(fitted):
    return {each["features"]: each["share"] for each in fitted.model_.summary()["vocabularies"]}


def tinted(images, names):
    return [image[..., None] * TINTS[name] for image, name in zip(images, names, strict=True)]


def with_random_tints(part, count):
    images, kinds = tiles(part, count)
    names = np.random.default_rng(count).choice(list(TINTS), len(images))
    return tinted(images, names), kinds, names


@pytest.mark.parametrize("preset", ["default", "accurate"])
def test_colour_gains_weight_where_it_tells_and_loses_it_where_it_misleads(preset):
    (images, kinds, hues), (tests, _, test_hues) = (
        with_random_tints(part, count) for part, count in (("train", 15), ("test", 6))
    )
    settings = {"n_words": 350 if preset == "default" else 28, "n_samples": 20_000}
    by_hue, by_kind = (vw.ImageClassifier(preset, **settings).fit(images, y) for y in (hues, kinds))
    assert by_hue.score(tests, test_hues) == 1
    assert shares_of(by_hue)["colour"] > 0.3 and shares_of(by_kind)["colour"] <= 0.2


def test_flat_colours_are_learned_by_the_one_vocabulary_that_sees_them():
    images = [np.full((30, 30, 3), tint) * light for tint in TINTS.values() for light in (9, 90)]
    fitted = vw.ImageClassifier().fit(images, np.repeat(list(TINTS), 2))
    assert shares_of(fitted) == {"colour": 1}
    assert fitted.predict([np.full((9, 9, 3), TINTS["blue"])]).tolist() == ["blue"]


def test_few_images_keep_the_usual_weights_and_every_page_says_them(run, train_folder, tmp_path):
    said = "This model goes 50% by shape, 30% by pattern, 20% by colour."
    assert said in run("train", train_folder, "-o", tmp_path / "m", "--words", 70).stdout
    assert said in run("info", tmp_path / "m").stdout
    run("report", tmp_path / "m", train_folder, "-o", tmp_path / "page.html")
    assert said in (tmp_path / "page.html").read_text()
    found = json.loads(run("info", tmp_path / "m", "--json").stdout)["vocabularies"]
    assert [each["n_words"] for each in found] == [40, 20, 10]


def test_a_share_is_the_vocabularys_part_of_the_spread():
    images, labels = tiles("train", 5)
    fitted = vw.ImageClassifier(n_words=70).fit(images, labels)
    spread = fitted.encode(images).var(axis=0).reshape(21, 70).sum(axis=0)
    found = np.add.reduceat(spread, [0, 40, 60])
    np.testing.assert_allclose(found, list(shares_of(fitted).values()), rtol=1e-3)


def test_the_judge_equals_ridge_regression_without_each_group():
    rng = np.random.default_rng(0)
    points, labels, groups = rng.normal(0, 0.3, (40, 9)), np.arange(40) % 3, rng.integers(0, 25, 40)
    kernel, targets, expected = points @ points.T, np.eye(3)[labels], np.empty((40, 3))
    for group in set(groups):
        out, rest = groups == group, groups != group
        ridge = KernelRidge(alpha=0.25, kernel="precomputed")
        ridge.fit(kernel[rest][:, rest] + 1, targets[rest])
        expected[out] = ridge.predict(kernel[out][:, rest] + 1)
    found = RidgeJudge(Labels.of(labels), groups).held_out_scores(np.tril(kernel).astype("f4"))
    np.testing.assert_allclose(found, expected, atol=1e-3)


def test_one_picture_gives_one_vector_unless_a_range_fixes_its_brightness():
    images, labels = [colour_picture(seed) // 2 for seed in range(4)], list("abab")
    for options_given, is_same in (({}, True), ({"intensity_range": (0, 255)}, False)):
        fitted = vw.ImageClassifier(n_words=70, **options_given).fit(images, labels)
        assert (cosine(*fitted.encode([images[0], images[0] * 2.0])) > 0.999) == is_same
    fitted = vw.ImageClassifier(n_words=70).fit(images, labels)
    assert cosine(*fitted.encode([images[0], images[0] * np.uint16(257)])) > 0.999


def test_with_a_range_brightness_alone_tells_classes_apart():
    def lit(seeds):
        images = [texture("blobs", seed) // 4 + light for seed in seeds for light in (20, 150)]
        return images, ["dark", "light"] * len(seeds)

    fitted = vw.ImageClassifier(n_words=70, intensity_range=(0, 255)).fit(*lit(range(6)))
    assert fitted.score(*lit(range(20, 26))) == 1


def test_keep_auto_drops_vocabularies_that_add_nothing(monkeypatch):
    images, _, hues = with_random_tints("train", 6)
    fitted = vw.ImageClassifier(n_words=140, keep="auto").fit(images, hues)
    assert "dense-sift" in fitted.model_.training["left_out"]
    monkeypatch.setattr(vw.DenseSIFT, "describe", lambda *_: pytest.fail("computed"))
    tests, _, test_hues = with_random_tints("test", 3)
    assert fitted.score(tests, test_hues) > 0.95


def test_patches_show_only_what_their_words_see():
    images, labels = textures(4)
    fitted = vw.ImageClassifier(n_words=70).fit(tinted(images, ["red"] * 12), labels)
    tests, truth = textures(2, 50)
    found = fitted.telling_words(tinted(tests, ["red"] * 6), truth, count=70)
    redness = {"shape": [], "pattern": [], "colour": []}
    for word, strip in found["blobs"].items():
        first = np.asarray(strip, float)[:, :48]
        kind = "shape" if word < 40 else "pattern" if word < 60 else "colour"
        redness[kind].append(np.mean(first[..., 0] - first[..., 1]))
    assert not np.any(redness["shape"]) and np.abs(redness["pattern"]).max() < 2
    assert min(redness["colour"]) > 10


@pytest.mark.parametrize(
    ("given", "features", "n_words"),
    [
        ({}, ("dense-sift", "patches", "colour"), 3584),
        ({"colour": False}, ("dense-sift", "patches"), 3072),
        ({"features": "dense-sift"}, "dense-sift", 4096),
        ({"features": "sift", "colour": True}, ("sift", "colour"), 2560),
        ({"preset": "phow"}, "dense-sift", 600),
        ({"preset": "accurate"}, ("dense-sift", "patches", "colour"), 224),
        ({"preset": "texture", "colour": False}, ("dense-sift", "patches"), 192),
    ],
)
def test_what_the_presets_stand_for(given, features, n_words):
    settings = Settings.of(**given)
    assert (settings.features, settings.n_words) == (features, n_words)


def test_the_help_shows_the_default_presets_values():
    assert options._OF_DEFAULT_PRESET.items() <= vars(Settings.of()).items()


@pytest.mark.parametrize("preset", ["default", "accurate"])
def test_a_model_that_saw_no_colour_is_not_upset_by_it(preset):
    (images, labels), (tests, _) = textures(4), textures(1, 50)
    fitted = vw.ImageClassifier(preset, n_words=28, n_samples=9000).fit(images, labels)
    with_cast = [image[..., None] * (1, 0.9, 0.7) for image in tests]
    np.testing.assert_allclose(*map(fitted.predict_proba, (with_cast, tests)), atol=0.01)


def test_directions_in_which_nothing_varied_are_dropped():
    points = np.random.default_rng(0).normal(size=(200, 4)) * (1, 2, 0, 0)
    projected = Projection.fit(points, 4).apply(np.full((1, 4), 9.0))
    assert projected[0, :2].all() and not projected[0, 2:].any()

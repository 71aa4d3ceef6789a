import json

import numpy as np
import pytest
from photographs import tiles
from pictures import texture, textures, write_classes
from PIL import Image
from scipy import ndimage

import viswords as vw
from viswords.classifiers.familiarity import Subspace, gists_of
from viswords.data.flaws import detail_flaws, exposure_flaws
from viswords.data.looks import Look
from viswords.data.pixels import PixelRule

KNOWN = ("brick", "grass", "gravel")


@pytest.fixture(scope="module")
def fitted():
    return vw.ImageClassifier(n_words=300, cache=False).fit(*tiles("train", 40, KNOWN))


def spoilt():
    rng, [good, *_] = np.random.default_rng(0), tiles("test", 1, KNOWN)[0]
    return {
        "blank": np.zeros_like(good),
        "too dark": rng.poisson(2, good.shape).astype("u1"),
        "too faint": good // 16 + 120,
        "mostly noise": rng.integers(0, 256, good.shape, "u1"),
        "blurred": ndimage.gaussian_filter(texture("blobs", 0) * 257.0, 5),
    }


def test_spoilt_frames_get_no_label_and_say_why(fitted):
    frames = spoilt()
    answers = fitted.classify(frames.values())
    assert [(each.label, each.reason) for each in answers] == [(None, why) for why in frames]
    np.testing.assert_allclose(fitted.predict_proba(frames.values()), 1 / 3, atol=0.02)
    assert set(fitted.predict(frames.values())) <= set(KNOWN)


def test_a_burnt_frame_gets_no_label(fitted):
    frame = tiles("test", 1, ["gravel"])[0][0].astype(int) * 6
    assert fitted.classify([frame.clip(0, 255).astype("u1")])[0].reason == "burnt out"


def test_familiar_images_are_labelled_and_foreign_ones_are_not(fitted):
    familiar = fitted.classify(tiles("test", 40, KNOWN)[0])
    foreign = fitted.classify(tiles("test", 20, ("astronaut", "coffee"))[0])
    assert np.mean([each.label is None for each in familiar]) < 0.05
    assert np.mean([each.label is None for each in foreign]) > 0.6
    assert not any(each.reason for each in fitted.classify(tiles("train", 40, KNOWN)[0][::7]))


def test_min_score_0_gives_the_label_that_predict_does(fitted):
    frames = list(spoilt().values())[1:]
    answers = fitted.classify(frames, min_score=0)
    assert [each.label for each in answers] == fitted.predict(frames).tolist()
    best = fitted.predict_proba(frames).max(axis=1)
    assert [each.scores[0] for each in answers] == pytest.approx(best)
    assert not any(each.labels for each in fitted.classify(frames, min_score=0.1, top=2))
    assert fitted.explain(frames[0]).probability == pytest.approx(best[0])


def test_with_several_labels_probabilities_fall_to_0():
    images, labels = tiles("train", 12, KNOWN)
    fitted = vw.ImageClassifier(n_words=60).fit(images, [{label, "any"} for label in labels])
    noise = [spoilt()["mostly noise"]]
    assert fitted.predict_proba(noise).max() < 0.2 and not fitted.classify(noise)[0].labels


def test_a_rare_class_is_not_taken_for_foreign():
    names = ("grass", "gravel", "coins")
    fitted = vw.ImageClassifier(n_words=200).fit(*tiles("train", (120, 120, 6), names))
    answers = fitted.classify(tiles("train", 20, ["coins"], seed=1)[0])
    assert np.mean([each.reason is None for each in answers]) >= 0.8


def test_its_size_does_not_grow_with_the_images(fitted):
    few = vw.ImageClassifier(n_words=300).fit(*tiles("train", 7, KNOWN))

    def shapes(clf):
        return [each.axes.shape for each in clf.model_.familiarity.subspaces]

    assert shapes(few) == shapes(fitted) != []


def test_the_command_says_why(fitted, run, tmp_path):
    fitted.save(model := tmp_path / "model.vw")
    Image.fromarray(spoilt()["too dark"]).save(dark := tmp_path / "cap.png")
    result = run("predict", model, dark)
    assert result.stdout.splitlines()[1].startswith(f"{dark},,0.3")
    assert "cap.png is too dark, so it gets no label" in result.stderr
    [row] = json.loads(run("predict", model, dark, "--json").stdout)
    assert (row["label"], row["reason"]) == (None, "too dark")
    assert json.loads(run("predict", model, dark, "--json", "--min-score", 0).stdout)[0]["label"]


def test_a_far_larger_image_points_to_map_once(fitted):
    with pytest.warns(vw.ViswordsWarning, match="image 1 .*largest of 2.*viswords map") as caught:
        fitted.classify([texture("blobs", 0, (side, side)) for side in (300, 400, 72)])
    assert len(caught) == 1


def test_evaluate_scores_the_best_label_and_counts_the_unfamiliar(fitted):
    images, labels = tiles("test", 4, KNOWN)
    images[0] = images[0] // 20
    found = fitted.evaluate(images, labels)
    summary, rows = found.summary(), found.records()
    assert summary["n_unfamiliar"] == 1 and rows[0]["unfamiliar"] == "too dark"
    assert summary["accuracy"] == np.mean(fitted.predict(images) == labels)
    assert [row["coverage"] for row in summary["coverage"][:2]] == [1, 11 / 12]
    assert len(repr(found)) < 200 and list(found.to_frame()["right"]) == [r["right"] for r in rows]


def test_evaluate_leads_with_the_score_without_copies_and_shared_groups():
    images, labels = textures(8)
    clf = vw.ImageClassifier(n_words=60).fit(images, labels, groups=list("abcd") * 6)
    others, names = textures(2, 50)
    copies = [np.asarray(Image.fromarray(a).resize((70, 56)))[:, ::-1] for a in images[::8]]
    with pytest.warns(vw.ViswordsWarning) as caught:
        found = clf.evaluate(others + copies, names + labels[::8], groups=list("auvwxyzzz"))
    assert any("near copies of 3 test images" in str(each.message) for each in caught)
    summary = found.summary()
    assert summary["near_copies_in_training"] == ["image 6", "image 7", "image 8"]
    assert (summary["n_images"], summary["without_overlap"]["n_images"]) == (9, 5)
    assert found.headline().startswith("Without 4 images")


def test_evaluate_knows_roboflows_variants(tmp_path):
    for part, seed in (("train", 0), ("test", 50)):
        for file in list(write_classes(tmp_path / part, 3, seed).glob("*/*.png")):
            source = file.stem if file.stem == "00" else file.stem + part
            file.rename(file.with_name(f"{source}_png.rf.{seed:032x}.png"))
    with pytest.warns(vw.ViswordsWarning, match="near copies of 1 test image"):
        vw.ImageClassifier(n_words=30).fit(tmp_path / "train").evaluate(tmp_path / "test")


def test_train_ends_with_its_held_out_score(run, train_folder, tmp_path):
    result = run("train", train_folder, "-o", tmp_path / "m.vw", "--words", 60)
    assert result.stdout.splitlines()[-1].startswith("Held-out accuracy 100.0% (95% interval 88")
    assert "chance" not in result.stderr
    with pytest.warns(vw.ViswordsWarning, match="no better than chance"):
        vw.ImageClassifier(n_words=60).fit([texture("down", n) for n in range(40)], [0, 1] * 20)


def test_answers_keep_their_paths_when_sorted(fitted):
    answers = fitted.classify([spoilt()["blank"], tiles("test", 1, KNOWN)[0][1]])
    answers.reverse()
    rows = answers.to_frame("polars").select("path", "label", "reason").rows()
    assert rows == [("image 1", "grass", None), ("image 0", None, "blank")]


@pytest.mark.parametrize("seed", range(5))
def test_flaws_equal_their_definitions(seed):
    rng = np.random.default_rng(seed)
    stored = texture("blobs", seed, tuple(rng.integers(33, 60, 2))) // rng.integers(1, 20) + 7
    values = np.sort(stored.ravel()).astype(float)
    darkest, brightest = values[len(values) // 1000], values[-1 - len(values) // 1000]
    shortfall = (brightest - values[1:]).clip(0).sum() / len(values) / brightest
    exposure = 1 + min(brightest, 48), 1 + min(brightest - darkest, 48), 0.005 + shortfall
    np.testing.assert_allclose(exposure_flaws(stored[..., None]), -np.log(exposure), rtol=1e-4)

    def variance_and_detail(side):
        height, width = np.array(stored.shape) // 8 * 8 // side
        blocks = stored[: height * side, : width * side].reshape(height, side, width, side)
        plane = blocks.mean(axis=(1, 3))
        return plane.var(), np.mean(ndimage.laplace(plane)[1:-1, 1:-1] ** 2)

    fine, coarse = variance_and_detail(2), variance_and_detail(8)
    expected = np.log([fine[0] / coarse[0], coarse[1] / fine[1]])
    np.testing.assert_allclose(detail_flaws(stored.astype("f4")), expected, atol=1e-2)


@pytest.mark.parametrize("edge", [3, 6, 16, 66])
def test_an_edge_near_the_border_is_not_noise(edge):
    step = np.where(np.arange(70) < edge, np.float32(1), np.float32(0)).repeat(70).reshape(70, 70)
    assert detail_flaws(step)[0] < 1.2


def test_an_even_white_is_not_dark():
    white, black = (exposure_flaws(np.full((40, 40, 3), value, "u1")) for value in (255, 0))
    assert white[0] == exposure_flaws(texture("blobs", 0)[..., None])[0] < black[0]


def test_an_explanation_says_why_an_image_is_unfamiliar(fitted):
    assert fitted.explain(tiles("test", 1, KNOWN)[0][1]).reason is None
    assert "but the image is too dark" in repr(fitted.explain(spoilt()["too dark"]))


def test_a_picture_has_the_same_flaws_at_any_bit_depth():
    grey = texture("blobs", 0) // 9
    same = grey, grey * np.uint16(257), grey * np.uint16(16), grey / 255, np.dstack([grey] * 3)
    flaws = [Look.of(PixelRule().read(each, colour=True)).flaws for each in same]
    np.testing.assert_allclose(flaws, [flaws[0]] * len(same), atol=1e-3)


@pytest.mark.parametrize("seed", range(3))
def test_a_subspace_leaves_the_residuals_of_an_exact_one(seed):
    rng = np.random.default_rng(seed)
    parts = (rng.normal(size=(90, 70)) * 0.9 ** np.arange(70)).astype("f4") + 1
    gists = gists_of(np.hstack([parts, 2 * parts]), 70)
    np.testing.assert_allclose(gists, parts / np.linalg.norm(parts, axis=1)[:, None], atol=1e-6)
    centred = gists - gists.mean(axis=0)
    rest = centred @ np.linalg.svd(centred)[2][32:].T
    exact = np.log([(rest**2).sum(axis=1) + 1e-3, (centred**2).sum(axis=1) + 1e-3])
    found = Subspace.fit(gists, np.ones(90), rng).distances(gists)
    np.testing.assert_allclose(found, exact, atol=0.05)

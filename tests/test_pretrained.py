"""Models on tiny networks of random weights, so that nothing is downloaded."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from network_twins import dinov2_twin
from pictures import colour_picture, textures
from PIL import Image
from tiny_networks import save_convnet, save_dinov2

import viswords as vw
from viswords.data.pixels import PixelRule, as_rgb
from viswords.encoders.pooled import Energy, Mean
from viswords.features.resizing import resized_rgb
from viswords.networks.convnet import ConvNet

FIXTURES = Path(__file__).with_name("fixtures")
SAVERS = {
    "mobilenet": save_convnet,
    "efficientnet": lambda folder, seed=0: save_convnet(folder, "efficientnet_b0", seed),
    "dinov2": save_dinov2,
}
SMALL = {"n_words": 30, "n_samples": 3000}


@pytest.fixture(scope="module")
def weights(tmp_path_factory):
    return {name: save(tmp_path_factory.mktemp(name)) for name, save in SAVERS.items()}


@pytest.mark.parametrize("features", SAVERS)
@pytest.mark.parametrize(
    "options",
    [{}, {"keep": 0.5, "n_topics": 6}, {"encoding": "vlad", "n_words": 6}, {"classifier": "knn"},
     {"keep": "auto", "device": "cpu"}],
)  # fmt: skip
def test_everything_works_on_a_networks_layers(features, options, weights, tmp_path):
    (images, labels), (tests, truth) = textures(4), textures(2, 50)
    settings = {"features": features, "weights": weights[features]} | SMALL | options
    for jobs in (1, 3):
        fitted = vw.ImageClassifier(**settings, n_jobs=jobs).fit(images, labels)
        fitted.save(tmp_path / str(jobs))
    assert (tmp_path / "1").read_bytes() == (tmp_path / "3").read_bytes()
    loaded = vw.load(tmp_path / "1")
    np.testing.assert_array_equal(loaded.predict_proba(tests), fitted.predict_proba(tests))
    why = loaded.explain(tests[0])
    assert why.shares.sum() + why.constant == pytest.approx(why.score, abs=1e-3)
    assert loaded.report(tests, truth, output=tmp_path / "page.html").summary()["accuracy"] > 0.4
    assert "Patches of word" in (tmp_path / "page.html").read_text()


def test_compare_and_counts_cover_the_three_layers(weights):
    settings = {"weights": weights["mobilenet"], **SMALL}
    result = vw.compare(*textures(4), preset="pretrained", sizes=[9], folds=2, **settings)
    assert result[0]["size"] == 30 and "--preset pretrained" in result.command
    fitted = vw.ImageClassifier("pretrained", **settings).fit(*textures(2))
    counts = fitted.encode([colour_picture()], counts=True)
    assert counts.reshape(3, 10).sum(axis=1).tolist() == [32 * 32, 16 * 16, 8 * 8]


def test_all_the_layers_share_one_run_of_the_network(weights, tmp_path, monkeypatch):
    fitted = vw.ImageClassifier("pretrained", weights=weights["mobilenet"], **SMALL)
    fitted.fit(*textures(2)).save(tmp_path / "m")
    runs, real = [], ConvNet.maps
    monkeypatch.setattr(ConvNet, "maps", lambda *given: runs.append(1) or real(*given))
    vw.load(tmp_path / "m").set_params(device="cpu").predict([colour_picture()])
    assert len(runs) == 1


@pytest.mark.parametrize("features", ["efficientnet", "dinov2"])
def test_a_slow_networks_maps_come_from_the_cache(features, weights, train_folder, monkeypatch):
    settings = {"features": features, "weights": weights[features], "n_samples": 3000}
    expected = vw.ImageClassifier(n_words=12, cache=False, **settings).fit(train_folder)
    vw.ImageClassifier(n_words=9, **settings).fit(train_folder)
    monkeypatch.setattr(PixelRule, "read", lambda *_: pytest.fail("read again"))
    again = vw.ImageClassifier(n_words=12, **settings).fit(train_folder)
    assert again.model_.classifier.digest == expected.model_.classifier.digest


def test_a_convnets_model_is_one_file_and_needs_no_pytorch(run, train_folder, tmp_path):
    folder, model = save_convnet(tmp_path / "weights"), tmp_path / "m.vw"
    run("train", train_folder, "-o", model, "--preset", "pretrained", "--weights", folder)
    shutil.rmtree(folder)
    program = (
        f"import sys, viswords as vw; print(vw.load(r'{model}').score(r'{train_folder}'));"
        "assert not {'torch', 'huggingface_hub', 'onnx'} & set(sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, check=True)
    assert float(done.stdout) > 0.9
    refused = run("predict", model, train_folder, "--weights", tmp_path, status=1)
    assert "holds its network's weights" in refused.stderr


def test_odd_images_go_through_the_same_pixel_rule(weights):
    fitted = vw.ImageClassifier("pretrained", weights=weights["mobilenet"], **SMALL)
    grey = textures(1, 9)[0][0]
    same = [grey, np.dstack([grey] * 3), grey * np.uint16(257), grey / 255 - 3]
    scores = fitted.fit(*textures(3)).decision_function(same)
    np.testing.assert_allclose(scores, scores[[0] * 4], atol=0.02)
    odd = [np.eye(2), np.tile(grey, (1, 60)), np.zeros((50, 50))]
    with pytest.warns(vw.ViswordsWarning, match="viswords map"):
        answers = fitted.classify(odd, min_score=0)
    assert [each.label is None for each in answers] == [False, False, True]


@pytest.mark.parametrize("shape", [(90, 120), (256, 31), (448, 300), (2, 2)])
@pytest.mark.parametrize("is_grey", [False, True])
def test_resizing_equals_pillows(shape, is_grey):
    stored = colour_picture(0, shape) // 2 + 60
    picture = PixelRule().read(stored[..., 0] if is_grey else stored, colour=True)
    bands = np.moveaxis(as_rgb(picture.pixels, picture.black), 2, 0)
    expected = [
        Image.fromarray(band).resize((224, 256), Image.Resampling.BICUBIC) for band in bands
    ]
    found = resized_rgb(picture.pixels, picture.black, 256, 224)
    np.testing.assert_allclose(found, np.dstack(expected).clip(0, 1), atol=1e-5)


@pytest.mark.parametrize("kind", [Mean, Energy])
def test_pooling_equals_its_literal_twin(kind):
    rng = np.random.default_rng(0)
    values, xy = rng.normal(size=(90, 5)).astype("f4"), rng.uniform(0, 19, (90, 2)).astype("f4")
    quarter = (xy >= 9.5) @ [1, 2]
    parts = [values, *(values[quarter == k] for k in range(4))]
    expected = np.ravel(
        [part.mean(0) if kind is Mean else np.mean(part**2, axis=0) ** 0.25 for part in parts]
    )
    encoder = kind((1, 2), 5)
    row = encoder.finish(encoder.grid_sums([vw.Features(values, xy, None, (20, 20))]))
    np.testing.assert_allclose(row, expected / np.linalg.norm(expected), atol=1e-3)


def test_dinov2s_descriptors_are_its_patch_tokens(weights):
    image = colour_picture(shape=(28, 56))
    image[:2] = np.array([0, 255])[:, None, None]  # so that the intensity rule changes nothing
    normalised = (image / 255 - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225)
    tokens = dinov2_twin(weights["dinov2"], normalised)[1:]
    found = vw.DINOv2(str(weights["dinov2"]), n_patches=8).extract(image)
    expected = tokens / np.linalg.norm(tokens, axis=1, keepdims=True)
    np.testing.assert_allclose(found.descriptors, expected, atol=1e-4)
    assert found.xy[[0, 1, 4]].tolist() == [[6.5, 6.5], [20.5, 6.5], [6.5, 20.5]]


@pytest.mark.parametrize(
    ("name", "tolerance"),
    [("model-1-dinov2.vw", 0.002), ("model-2-dinov2.vw", 0.03), ("model-2-mobilenet.vw", 0.01)],
)
def test_released_models_of_networks_predict_as_before(name, tolerance, weights):
    expected = json.loads((FIXTURES / "networks/probabilities.json").read_text())
    folder = weights["dinov2"] if "dinov2" in name else None
    loaded = vw.load(FIXTURES / "networks" / name, weights=folder)
    found = loaded.predict_proba(sorted(FIXTURES.glob("*.png")))
    np.testing.assert_allclose(found, expected[name], atol=tolerance)


def test_a_dinov2_model_follows_its_weights_and_refuses_others(
    run, weights, train_folder, tmp_path
):
    options = "--features", "dinov2", "--weights", weights["dinov2"], "--words", 9
    run("train", train_folder, "-o", tmp_path / "m", *options)
    assert json.loads(run("info", tmp_path / "m", "--json").stdout)["descriptor"]["weights_digest"]
    predict = "predict", tmp_path / "m", train_folder / "down"
    same, other = save_dinov2(tmp_path / "same"), save_dinov2(tmp_path / "other", seed=1)
    assert run(*predict, "--weights", same).stdout == run(*predict).stdout
    assert "not the weights" in run(*predict, "--weights", other, status=1).stderr


@pytest.mark.parametrize(
    ("option", "value", "message"),
    [
        ("--device", "cuda:99", "GPU"),
        ("--device", "tpu", "cpu, cuda"),
        ("--weights", "x", "only to"),
    ],
)
def test_what_a_model_without_a_network_refuses(
    option, value, message, run, train_folder, tmp_path
):
    assert (
        message in run("train", train_folder, "-o", tmp_path / "m", option, value, status=1).stderr
    )

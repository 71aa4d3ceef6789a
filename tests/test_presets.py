"""Comparing presets."""

import csv
import json
import shlex
import sys

import numpy as np
import pytest
from pictures import textures, write_classes
from sklearn.metrics import balanced_accuracy_score, zero_one_loss
from tiny_networks import save_convnet

import viswords as vw
from viswords.data.sources import as_dataset
from viswords.errors import MissingExtraError
from viswords.experiments import preset_choice
from viswords.experiments.preset_choice import choose_candidates
from viswords.experiments.recommendation import recommend_preset
from viswords.experiments.summary import paired
from viswords.networks import weights as network_weights
from viswords.presets import PRESETS
from viswords.runtime.context import Runtime

SMALL = {"n_words": 12, "n_samples": 2000, "folds": 2}


@pytest.fixture(scope="module")
def weights(tmp_path_factory):
    return str(save_convnet(tmp_path_factory.mktemp("weights")))


@pytest.fixture
def without_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)


def runnable(named=None, **chosen):
    candidates, skipped = choose_candidates(named, chosen, as_dataset(*textures(2)), Runtime())
    return [candidate.settings.preset for candidate in candidates], skipped


@pytest.mark.filterwarnings("ignore:The model is no better than chance")
def test_each_preset_scores_what_a_model_trained_on_the_same_fold_would(weights):
    images, labels = textures(8, shape=(40, 40))
    labels = np.roll(labels, 2)
    result = vw.compare(images, labels, presets=True, weights=weights, **SMALL)
    assert {row["preset"] for row in result} == set(PRESETS) and not result.skipped
    assert [row["mean"] for row in result] == pytest.approx(sorted(result.to_frame()["mean"])[::-1])
    train, test = result.splits[1]
    for row in result:
        its_weights = weights if row["preset"] == "pretrained" else None
        alone = vw.ImageClassifier(row["preset"], n_words=12, n_samples=2000, weights=its_weights)
        alone.fit([images[at] for at in train], labels[train])
        expected = balanced_accuracy_score(labels[test], alone.predict([images[at] for at in test]))
        assert row["scores"][1] == pytest.approx(expected)
        assert row["low"] < row["mean"] < row["high"]
        assert row["model_bytes"] > 0 and row["predict_seconds"] > 0
    assert ("--weights" in result.command) == (result[0]["preset"] == "pretrained")
    best = vw.ImageClassifier(n_words=12, weights=weights).set_params(**result.recommended)
    assert best.fit(images, labels).model_.settings["preset"] == result[0]["preset"]


def test_shuffled_labels_stay_at_chance_and_copies_do_not_narrow_the_interval():
    images, _ = textures(15, shape=(40, 40))
    labels = np.random.default_rng(0).permutation(45) % 3
    result = vw.compare(images * 3, np.tile(labels, 3), presets="default,accurate", **SMALL)
    for row in result:
        assert row["mean"] < 0.5 and row["high"] - row["low"] > 0.18


def test_a_missing_extra_is_skipped_unless_its_preset_is_named(without_the_extra):
    with pytest.warns(vw.ViswordsWarning, match="Skipped the pretrained preset.*pip install"):
        names, skipped = runnable()
    assert list(skipped) == ["pretrained"] and len(names) == len(PRESETS) - 1
    with pytest.raises(MissingExtraError):
        runnable(["default", "pretrained"])


def test_weights_that_cannot_be_had_are_skipped_unless_they_are_named(monkeypatch, tmp_path):
    def offline(name, _):
        raise vw.InputError(f"{name} cannot be downloaded.")

    monkeypatch.setattr(network_weights, "_from_hub", offline)
    with pytest.warns(vw.ViswordsWarning, match="cannot be downloaded"):
        assert "pretrained" not in runnable()[0]
    with pytest.raises(vw.InputError, match="has no config"):
        runnable(weights=str(tmp_path))


def test_a_preset_that_refuses_an_option_is_skipped(weights):
    with pytest.warns(vw.ViswordsWarning, match="works on word counts"):
        assert set(runnable(weighting="tf-idf", weights=weights)[1]) == {"accurate", "texture"}


def test_large_images_are_left_unshrunk_only_on_request(weights, monkeypatch):
    monkeypatch.setattr(preset_choice, "_MOST_UNSHRUNK_PIXELS", 1000)
    with pytest.warns(vw.ViswordsWarning, match="Give --max-size"):
        assert list(runnable(weights=weights)[1]) == ["texture"]
    assert "texture" in runnable(weights=weights, max_size=99)[0]
    assert runnable(["texture"])[0] == ["texture"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"presets": ["best"]}, "'best'"),
        ({"presets": []}, "at least one"),
        ({"presets": 3}, "at least one"),
        ({"presets": True, "methods": ["mi"]}, "one or the other"),
        ({"presets": True, "preset": "phow"}, "use --presets phow"),
        ({"presets": True, "features": "sift"}, "name one preset"),
        ({"presets": True, "n_words": 0}, "whole number"),
        ({"presets": "phow", "weights": "somewhere"}, "only to a pretrained network"),
        ({"presets": "phow", "folds": 4}, "'across' has 3"),
    ],
)
def test_bad_plans(options, message):
    with pytest.raises(vw.InputError, match=message):
        vw.compare(*textures(3), **options)


def test_a_loss_keeps_its_own_values_and_its_lowest_wins():
    images, labels = textures(8, shape=(40, 40))
    plan = {"presets": ["phow", "default"], **SMALL}
    score, loss = (
        vw.compare(images, np.roll(labels, 3), scoring=each, **plan)
        for each in ("accuracy", zero_one_loss)
    )
    for good, bad in zip(score, loss, strict=True):
        assert bad["preset"] == good["preset"] and bad["mean"] == pytest.approx(1 - good["mean"])
        assert bad["low"] <= bad["mean"] <= bad["high"]
        assert bad["low_from_best"] == pytest.approx(-good["high_from_best"])


def test_several_labels_and_one_split_of_the_users():
    images, labels = textures(6, shape=(40, 40))
    labels = [{label, "some" if at % 3 else "few"} for at, label in enumerate(labels)]
    split = np.arange(0, 18, 2), np.arange(1, 18, 2)
    result = vw.compare(images, labels, presets=["phow", "default"], splits=[split], **SMALL)
    assert result.scoring == "mean_average_precision" and result[0]["low"] < result[0]["mean"]
    assert "One split gives no intervals" in result.recommendation
    assert "(recommended)" in result._repr_html_()


@pytest.mark.parametrize(
    ("second", "n_images", "words"),
    [
        ([0.70, 0.71, 0.70], 900, "It beats the next, phow, by 19.7 points"),
        ([0.70, 0.95, 0.85], 900, "too wide to tell whether it really beats phow"),
        ([0.90, 0.90, 0.90], 30, "too wide to tell"),
        ([0.90, 0.90, 0.90], 900, "at most 0.3 points with phow. If time matters, phow predicts 3"),
    ],
)
def test_the_advice_claims_no_more_than_the_intervals_show(second, n_images, words):
    rows = []
    for name, scores, seconds in (("default", [0.9] * 3, 3), ("phow", second, 1)):
        keys = "difference_from_best", "low_from_best", "high_from_best"
        versus = dict(zip(keys, paired(scores, [0.9] * 3, 0.5), strict=True))
        rows.append({"preset": name, "scores": scores, "predict_seconds": seconds, **versus})
    assert words in recommend_preset(rows, "a score", n_images)


def test_the_command_writes_its_files_and_its_advice_runs(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_classes(tmp_path / "my data", 4)
    (tmp_path / "my data/blobs/damaged.png").write_text("no image")
    options = "--words", 12, "--folds", 2, "--seed", 4, "--group-by", "none", "-o", "out"
    alone = run("compare", "my data", "--presets", "phow", *options).stdout
    assert "phow has a mean class accuracy" in alone and "vs best" not in alone

    result = run("compare", "my data", "--presets", "phow,default", "--json", *options)
    found = json.loads(result.stdout)
    assert result.stderr.count("damaged.png") == 1
    assert found == json.loads((tmp_path / "out/results.json").read_text())
    rows = list(csv.DictReader((tmp_path / "out/results.csv").read_text().splitlines()))
    assert [float(row["mean"]) for row in rows] == [row["mean"] for row in found["results"]]
    page = (tmp_path / "out/report.html").read_text()
    assert page.index("too wide to tell") < page.index("<table") < page.index("(recommended)")

    assert "--group-by none" in found["command"]
    run(*shlex.split(found["command"])[1:])
    settings = vw.load("model.vw").model_.settings
    assert (found["recommended"] | {"random_state": 4, "n_words": 12}).items() <= settings.items()


def test_the_option_may_stand_before_the_data(run, tmp_path, without_the_extra):
    options = "--words", 12, "--folds", 2, "--weighting", "tf-idf", "--json"
    found = json.loads(run("compare", "--presets", write_classes(tmp_path, 2), *options).stdout)
    assert {row["preset"] for row in found["results"]} | found["skipped"].keys() == set(PRESETS)
    for arguments in ([], ["--presets"], ["--presets", "default,phow"]):
        assert "Missing argument 'DATA'" in run("compare", *arguments, status=2).stderr

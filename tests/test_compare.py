import csv
import json
import shlex

import numpy as np
import pytest
from pictures import textures, write_classes
from scipy import stats
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_selection import SelectKBest, chi2
from sklearn.metrics import accuracy_score, balanced_accuracy_score, make_scorer, zero_one_loss
from sklearn.model_selection import KFold, StratifiedKFold

import viswords as vw
from viswords.data.sources import as_dataset
from viswords.experiments import protocol, topics_protocol
from viswords.experiments.methods import Shrinking
from viswords.experiments.recommendation import recommend
from viswords.experiments.summary import paired, summarise
from viswords.runtime.context import Runtime
from viswords.settings import CONTROLS, METHODS, Settings
from viswords.training.corpus import Corpus
from viswords.training.fitting import fit_many
from viswords.training.trial import Trial


def test_shuffled_labels_leave_every_row_at_chance_even_with_copies():
    images, _ = textures(25, shape=(44, 44))
    labels = np.random.default_rng(0).permutation(75) % 3
    result = vw.compare(images * 2, np.tile(labels, 2), n_words=120, sizes=[30], folds=3)
    assert {row["method"] for row in result} == {*METHODS, *CONTROLS}
    assert all(0.17 < row["mean"] < 0.5 for row in result)


@pytest.mark.parametrize("method", [*METHODS, *CONTROLS])
def test_replacing_the_held_out_images_changes_nothing_that_was_fitted(method):
    settings = Settings.of(n_words=60, pca=20, weighting="tf-idf")
    (images, labels), train = textures(4), np.flatnonzero(np.arange(12) % 4)
    digests = []
    for others in (images, textures(4, 90, (50, 99))[0]):
        mixed = [(images if at in train else others)[at] for at in range(12)]
        with Corpus(as_dataset(mixed, labels), settings, Runtime()) as corpus:
            trial = Trial(settings.replace(**Shrinking(method, 9).changes), train, calibrated=True)
            [fitted] = fit_many(corpus, [trial])
            digests.append(fitted.model().digest)
    assert digests[0] == digests[1]


def test_a_folds_score_is_that_of_a_model_trained_on_it():
    images, labels = textures(10, shape=(33, 33))
    labels = np.roll(labels, 2)
    result = vw.compare(images, labels, methods=["chang"], sizes=[9], n_words=60, folds=2)
    train, test = result.splits[1]
    alone = vw.ImageClassifier(n_words=60, keep=9).fit([images[at] for at in train], labels[train])
    expected = balanced_accuracy_score(labels[test], alone.predict([images[at] for at in test]))
    assert result[-1]["method"] == "chang" and result[-1]["scores"][1] == pytest.approx(expected)


def test_own_scoring_transformers_and_splits():
    def errors(truth, predicted):
        assert set(truth) == {"across", "blobs", "down"}
        return -np.sum(truth != predicted)

    own = {"svd": TruncatedSVD(5), "chi2": lambda size: SelectKBest(chi2, k=size)}
    result = vw.compare(
        *textures(6), methods=[], sizes=[12], transformers=own, scoring=errors, n_words=40,
        splits=StratifiedKFold(2), grid=(1, 2),
    )  # fmt: skip
    rows = {(row["method"], row["size"]): row["mean"] for row in result}
    assert {("svd", 5), ("kmeans", 5), ("chi2", 12), ("random", 12)} < rows.keys()
    assert -2 <= rows["svd", 5] <= 0 and len(result.fold_scores) == 2 * len(rows)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sizes": [50]}, "is 50, but there are only 20 words"),
        ({"folds": 4}, "'across' has 3"),
        ({"splits": 3}, "use folds"),
        ({"scoring": make_scorer(balanced_accuracy_score)}, "not make_scorer"),
        ({"scoring": lambda *_: np.nan, "folds": 2, "methods": []}, "gave nan"),
        ({"methods": ["best"]}, "'best'"),
        ({"splits": [([0, 1, 3], [1, 4])]}, "both sides"),
        ({"splits": [([0, 3], [1, 4])], "groups": [0, 0, *range(1, 8)]}, "both sides"),
    ],
)
def test_bad_plans(options, message):
    with pytest.raises(vw.InputError, match=message):
        vw.compare(*textures(3), n_words=20, **options)


def test_a_loss_gives_the_advice_of_its_score_and_keeps_its_own_values():
    plan = {"methods": [], "sizes": 2, "n_words": 40, "folds": 2, "grid": (1,)}
    plan["transformers"] = {"svd": TruncatedSVD}
    images, labels = textures(8, shape=(33, 33))
    score, loss = (
        vw.compare(images, labels, scoring=each, random_state=1, **plan)
        for each in (accuracy_score, zero_one_loss)
    )
    assert score[0]["mean"] > score[1]["mean"] and loss.command == score.command
    for good, bad in zip(score[:3], loss[:3], strict=True):
        assert bad["control"] == good["control"]
        assert [bad["mean"], bad["low"]] == pytest.approx([1 - good["mean"], -good["high"]])


@pytest.mark.parametrize("scoring", ["accuracy", accuracy_score])
@pytest.mark.parametrize("label", ["across", "down"])
def test_a_blank_image_is_missed_whatever_its_class(scoring, label):
    images, labels = textures(3)
    images, labels = [*images, np.zeros((50, 50))], [*labels, label]
    with pytest.warns(vw.ViswordsWarning, match="No descriptors"):
        result = vw.compare(
            images, labels, methods=[], n_words=20, scoring=scoring, splits=[(range(9), [9])]
        )
    assert {row["mean"] for row in result} == {0}


@pytest.mark.parametrize("scoring", ["accuracy", "macro_f1", "mean_average_precision"])
@pytest.mark.parametrize("classifier", ["svm", "knn"])
def test_with_several_labels_a_fold_scores_what_evaluate_would(scoring, classifier):
    images, labels = textures(12, shape=(33, 33))
    labels = [{label, "some" if at % 5 else "few"} for at, label in enumerate(labels)]
    settings = {"n_words": 30, "classifier": classifier}
    result = vw.compare(images, labels, methods=[], sizes=9, folds=2, scoring=scoring, **settings)
    train, test = (as_dataset(images, labels).take(part) for part in result.splits[0])
    expected = vw.ImageClassifier(**settings).fit(train).evaluate(test).summary()[scoring]
    assert result[0]["scores"][0] == pytest.approx(expected, abs=1e-3)


def test_a_split_that_trains_without_a_class_names_it():
    with pytest.warns(vw.ViswordsWarning, match="trains on no image of") as caught:
        vw.compare(*textures(3), methods=[], sizes=5, n_words=20, splits=KFold(3))
    assert {str(each.message).split()[7] for each in caught} == {"across,", "blobs,", "down,"}


def test_unreadable_files_do_not_count_towards_the_folds(tmp_path):
    for at, file in enumerate(sorted(write_classes(tmp_path, 4).glob("blobs/*"))[:2]):
        file.write_text(f"damaged {at}")
    with pytest.warns(vw.ViswordsWarning), pytest.raises(vw.InputError, match="'blobs' has 2"):
        vw.compare(tmp_path, methods=[], sizes=5, n_words=20, folds=3)


def test_the_interval_is_nadeau_and_bengios():
    differences = np.array([0.02, 0.05, -0.01, 0.03, 0.04])
    scale = np.sqrt((1 / 5 + 1 / 4) * differences.var(ddof=1))
    expected = stats.t.interval(0.95, 4, differences.mean(), scale)
    assert paired(differences, np.zeros(5), 0.25)[1:] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("kmeans", "chang", "method", "words"),
    [
        (0.795, [0.79, 0.795, 0.792], "kmeans", "No method beats a smaller vocabulary here"),
        (0.70, [0.69, 0.70, 0.695], "all", "costs 10.0 points, so keep all 100 words"),
        (0.795, [0.75, 0.85, 0.82], "kmeans", "too wide to tell"),
        (0.70, [0.65, 0.79, 0.72], "all", "For now, keep all 100 words"),
        (0.70, [0.75, 0.751, 0.752], "chang", "beats a k-means vocabulary of that size by 5.1"),
    ],
)
def test_recommendations(kmeans, chang, method, words):
    scores = {("all", 100): [0.8] * 3, ("kmeans", 9): [kmeans] * 3, ("random", 9): [0.6] * 3}
    advice, row = recommend(summarise(scores | {("chang", 9): chang}, 0.5))
    assert row["method"] == method and words in advice


@pytest.mark.parametrize(
    ("folds", "n_images", "method", "words"),
    [
        (5, 30, "all", "too wide to tell"),
        (1, 3000, "all", "One split gives no intervals"),
        (5, 3000, "kmeans", "No method beats"),
    ],
)
def test_ties_show_that_no_method_helps_only_on_enough_images(folds, n_images, method, words):
    names = [("all", 100), ("kmeans", 9), ("random", 9), ("mi", 9)]
    advice, row = recommend(summarise(dict.fromkeys(names, [1.0] * folds), 0.25), n_images)
    assert row["method"] == method and words in advice
    assert ("No method beats" in advice) == (method == "kmeans")


@pytest.mark.parametrize(("n_images", "words"), [(100, "too wide to tell"), (1000, "Even so, use")])
def test_a_lead_of_a_few_images_is_no_win_even_if_the_folds_agree(n_images, words):
    scores = {("all", 100): [0.8] * 3, ("kmeans", 50): [0.8] * 3, ("kmeans", 9): [0.7] * 3}
    rows = summarise(scores | {("chang", 9): [0.75, 0.751, 0.752], ("mi", 9): [0, 1, 0]}, 0.5)
    assert words in recommend(rows, n_images)[0]
    assert (rows[-1]["low"], rows[-1]["high"]) == (-1, 1)


def test_results_print_briefly_draw_themselves_and_become_frames(tmp_path):
    own = {"<b>svd": TruncatedSVD(5)}
    result = vw.compare(
        *textures(4), methods=["mi"], sizes=5, n_words=20, folds=2, transformers=own
    )
    data = write_classes(tmp_path / "data", 4, shape=(100, 100))
    findings = vw.reproduce("phow", data, tmp_path / "out", words=[30], sizes=[10])
    for each in (result, findings):
        frame, page = each.to_frame(), each._repr_html_()
        assert len(repr(each)) < 200 and "scores" not in frame
        assert frame["mean"].tolist() == [row["mean"] for row in each.results]
        assert "mutual information" in page and "data:image/png" in page and "<b>svd" not in page
    assert result._repr_html_().count("(recommended)") == 1
    assert "too wide to tell" in result.recommendation


def test_the_command_writes_its_files_and_its_advice_runs(run, train_folder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    options = "--words", 50, "--sizes", "20%,25", "--folds", 2, "--grid", "1,2", "--methods", "mi"
    found = json.loads(run("compare", train_folder, *options, "--json", "-o", "out").stdout)
    assert found == json.loads((tmp_path / "out/results.json").read_text())
    rows = list(csv.DictReader((tmp_path / "out/results.csv").read_text().splitlines()))
    assert [float(row["mean"]) for row in rows] == [row["mean"] for row in found["results"]]
    assert (tmp_path / "out/results.png").read_bytes().startswith(b"\x89PNG")
    run(*shlex.split(found["command"])[1:])
    settings = vw.load("model.vw").model_.settings
    assert found["recommended"].items() <= settings.items() and settings["grid"] == (1, 2)


@pytest.mark.parametrize(
    ("name", "options", "variant"),
    [
        ("ranking", ["--words", 60, "--folds", 2], "chang (dropped)"),
        ("phow", ["--words", 40], "mi (dropped)"),
        ("topics", ["--words", 60, "--folds", 2], "topics-images (random start)"),
    ],
)
def test_protocols_run_and_resume(name, options, variant, run, tmp_path, monkeypatch):
    data = write_classes(tmp_path / "data", 22, shape=(100, 100))
    command = "reproduce", name, data, "-o", tmp_path / "out", "--quick", "--sizes", 20, *options
    run(*command)
    first = json.loads((tmp_path / "out/results.json").read_text())
    assert {variant, *CONTROLS} < {row["method"] for row in first["results"]}
    assert first["results"][0]["mean"] > 0.5

    journal = tmp_path / "out/progress.jsonl"
    journal.write_bytes(journal.read_bytes()[:-9])  # as a kill would leave it
    run(*command)
    again = json.loads((tmp_path / "out/results.json").read_text())
    assert again["results"] == first["results"]

    monkeypatch.setattr(protocol, "fit_many", lambda _, trials: pytest.fail() if trials else [])
    monkeypatch.setattr(topics_protocol, "_score_fold", lambda *_: pytest.fail())
    run(*command)

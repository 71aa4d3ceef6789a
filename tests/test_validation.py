import numpy as np
import pytest
from pictures import textures
from sklearn import metrics as reference

import viswords as vw
from viswords.data.labelled import Dataset, Labels
from viswords.validation import metrics
from viswords.validation.evaluation import Evaluation
from viswords.validation.groups import group_numbers
from viswords.validation.splits import calibration_folds, make_folds


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.filterwarnings("ignore:y_pred contains")
def test_metrics_equal_scikit_learns(seed):
    rng = np.random.default_rng(seed)
    scores = rng.integers(1, 6, (60, 5)) / 6  # full of ties
    if seed % 2:
        truth, predicted = rng.random((60, 5)) < 0.3, scores >= 0.5
        labels, ys = Labels.of(truth), (truth, predicted)
        balanced = np.mean(
            list(map(reference.balanced_accuracy_score, truth.T, predicted.T, strict=True))
        )
    else:
        ys = rng.integers(0, 4, 60), scores.argmax(axis=1)  # one class is only ever predicted
        truth, predicted = (np.eye(5, dtype=bool)[y] for y in ys)
        labels, balanced = Labels(tuple(range(5)), truth), reference.balanced_accuracy_score(*ys)
    per_image = {
        "overlaps": np.zeros(60, bool),
        "groups": np.arange(60),
        "strangeness": np.zeros((60, 1)),
    }
    found = Evaluation([], labels, scores, predicted, [], [], [], [], [], **per_image).summary()
    present = truth.any(axis=0)
    assert found["accuracy"] == pytest.approx(reference.accuracy_score(*ys))
    assert found["mean_class_accuracy"] == pytest.approx(balanced)
    assert found["macro_f1"] == pytest.approx(reference.f1_score(*ys, average="macro"))
    assert found["mean_average_precision"] == pytest.approx(
        reference.average_precision_score(truth[:, present], scores[:, present])
    )


def test_difficult_entries_count_neither_way():
    member, unsure = np.array([[[0], [1], [0]], [[1], [0], [0]]], bool)
    truth, scores = Labels(("cat",), member, True, unsure), np.array([[0.9], [0.8], [0.1]])
    assert (
        metrics.average_precisions(truth, scores) == metrics.Tally.of(truth, scores > 0.5).f1 == 1
    )


def test_calibration_error():
    confidences, right = np.array([0.95, 0.95, 0.55, 0.55]), np.array([True, False, True, True])
    assert metrics.calibration_error(confidences, right) == pytest.approx(0.45)


def test_groups_chain_through_columns_and_copies():
    kinds = {"patient": ["a", "a", "", "", "", "b"], "slide": ["", "s", "s", "", "", ""]}
    dataset = Dataset([""] * 6, Labels.of([0] * 6), kinds)
    assert group_numbers(dataset, [b"1", b"2", b"3", b"4", b"5", b"5"]).tolist() == [
        0,
        0,
        0,
        1,
        2,
        2,
    ]


@pytest.mark.parametrize("seed", range(10))
def test_folds_keep_groups_whole_and_hold_every_class(seed):
    rng = np.random.default_rng(seed)
    groups = rng.integers(0, 70, 400)
    labels = Labels.of(
        np.minimum(groups % 10, 3) if seed % 2 else rng.choice(3, 400, p=[0.05, 0.15, 0.8])
    )
    folds = make_folds(labels, groups, 5, rng)
    assert sorted(np.concatenate([test for _, test in folds])) == list(range(400))
    for train, test in folds:
        assert not set(groups[train]) & set(groups[test])
        assert labels.indicator[test].any(axis=0).all() and 55 < len(test) < 105
    for fold in calibration_folds(labels, groups, rng):
        assert not set(np.delete(groups, fold)) & set(groups[fold])


def test_a_class_with_too_few_groups_is_named():
    with pytest.raises(vw.InputError, match="'rare' has 2"):
        make_folds(Labels.of(["rare"] * 4 + ["x"] * 4), np.array([0, 0, 1, 1, 2, 3, 4, 5]), 3, None)


def test_split_is_stratified_and_keeps_copies_together():
    images, labels = textures(8)
    train, test = vw.split(images * 2, labels * 2)
    assert test.labels.indicator.sum(axis=0).tolist() == [4, 4, 4]
    assert not set(map(id, train.images)) & set(map(id, test.images))


def test_evaluate_reports_what_was_in_training_and_unknown_labels(tmp_path):
    (images, labels), (tests, truth) = textures(2), textures(1, 50)
    vw.ImageClassifier(n_words=20).fit(images, labels, groups=range(6)).save(tmp_path / "m")
    with pytest.warns(vw.ViswordsWarning) as caught:
        found = (
            vw.load(tmp_path / "m")
            .evaluate([*tests, images[0]], [*truth, "new"], [5, 7, 8, 9])
            .summary()
        )
    assert len(caught) == 3 and found["accuracy"] == 0.75
    assert (found["files_in_training"], found["groups_in_training"]) == (["image 3"], ["group 5"])
    assert found["unknown_labels"] == ["new"]
    assert found["per_class"]["new"]["average_precision"] == 0


@pytest.mark.parametrize(
    "options",
    [{}, {"n_topics": 20}, {"n_topics": 20, "topics_by": "labels"}, {"classifier": "knn"}],
)
def test_meaningless_labels_give_no_confidence_even_with_copies(options):
    images, _ = textures(20)
    labels = np.random.default_rng(0).permutation(60) % 3
    fitted = vw.ImageClassifier(n_words=200, **options).fit(images * 2, np.tile(labels, 2))
    assert fitted.predict_proba(textures(5, 50)[0]).max(axis=1).mean() < 0.5

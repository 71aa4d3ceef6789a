import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.svm import LinearSVC

from viswords.classifiers import sparse_vectors
from viswords.classifiers.base import TrainingSet
from viswords.classifiers.calibration import Calibration, rarity_offsets, sigmoid, softmax
from viswords.classifiers.knn import Neighbours
from viswords.classifiers.svm import gram, linear, stream, weights
from viswords.data.labelled import Labels
from viswords.encoders.vectors import Vectors
from viswords.errors import ViswordsWarning
from viswords.runtime.context import Runtime, open_runtime
from viswords.settings import Settings

as_vectors, calibrate = Vectors.of_matrix, Calibration.fit


def blobs(sizes, width=20, seed=0, apart=0.5):
    labels = np.repeat(range(len(sizes)), sizes)
    centres = np.random.default_rng(0).normal(3, apart, (len(sizes), width))
    noise = np.random.default_rng(seed + 1).normal(size=(len(labels), width))
    return (centres[labels] + noise).astype(np.float32), labels


def fit(points, labels, cost=0.02, held_out=()):
    data = TrainingSet(as_vectors(points), Labels.of(labels), np.arange(len(labels)), held_out)
    with open_runtime() as runtime:
        return linear.LinearSVM.solve(data, cost, np.random.default_rng(0), runtime)


@pytest.fixture(
    params=[
        "gram",
        "gram in panels",
        "sparse gram",
        "streamed",
        "streamed sparse",
        "streamed sparse, too large to hold",
    ]
)
def solver(request, monkeypatch):
    monkeypatch.setattr(linear, "TOLERANCE", 1e-7)
    if request.param.startswith("streamed"):
        monkeypatch.setattr(linear, "MOST_IMAGES_FOR_GRAM", 0)
        monkeypatch.setattr(weights, "MOST_DENSITY", "sparse" in request.param)
        if "too large" in request.param:
            monkeypatch.setattr(sparse_vectors, "_MOST_ENTRIES", 0)
    elif request.param == "sparse gram":
        monkeypatch.setattr(sparse_vectors, "MOST_DENSITY", 1)
    elif request.param == "gram in panels":
        monkeypatch.setattr(gram, "_PANEL_BYTES", 4 * 20 * 70)


@pytest.mark.parametrize("sizes", [(90, 40), (80, 50, 9, 71)])
def test_the_svm_equals_liblinear(solver, sizes, monkeypatch):
    monkeypatch.setattr(linear.Centred, "bias_square", np.float32(4))
    points, labels = blobs(sizes)
    centred = points - points.mean(axis=0)
    costs = (np.mean(sizes) / np.array(sizes))[labels]
    peer = LinearSVC(C=0.02, tol=1e-8, intercept_scaling=2)
    expected = [
        peer.fit(centred, labels == k, costs).decision_function(centred) for k in set(labels)
    ]
    np.testing.assert_allclose(fit(points, labels)[0].scores(points).T, expected, atol=0.01)


def test_held_out_scores_do_not_depend_on_the_held_out_labels(solver):
    points, labels = blobs((60, 60, 60))
    fold = np.arange(0, 180, 5)
    swapped = labels.copy()
    swapped[fold] = np.roll(labels[fold], 12)
    first, second = (fit(points, each, held_out=[fold])[1].scores for each in (labels, swapped))
    np.testing.assert_allclose(first, second, atol=0.01)
    assert np.mean(first.argmax(axis=1) == labels[fold]) > 0.7


def test_a_small_class_is_not_drowned():
    classifier, _ = fit(*blobs((1000, 1000, 20), apart=0.35), cost="auto")
    points, labels = blobs((300, 300, 300), seed=1, apart=0.35)
    assert np.mean(classifier.scores(points).argmax(axis=1)[labels == 2] == 2) > 0.45


@pytest.mark.parametrize(("density", "room"), [(0, 10**9), (0, 0), (1, 0)])
def test_knn_equals_its_literal_twin_and_the_nearer_class_wins_ties(density, room, monkeypatch):
    monkeypatch.setattr(sparse_vectors, "MOST_DENSITY", density)
    monkeypatch.setattr("viswords.classifiers.knn._BYTES_TO_HOLD", room)
    (points, labels), (queries, _) = blobs((30, 30, 30)), blobs((20, 20, 20), seed=1)
    voters = Neighbours.of(as_vectors(points), Labels.of(labels).indicator, 4)
    expected = []
    for distances in cdist(queries, points):
        near = distances.argsort()[:4]
        own = [distances[near][labels[near] == k] for k in range(3)]
        expected.append(min(range(3), key=lambda k: (-len(own[k]), own[k].sum())))
    assert voters.scores(queries).argmax(axis=1).tolist() == expected


def test_leave_one_out_leaves_out_the_whole_group():
    points, labels = (np.repeat(part, 2, axis=0) for part in blobs((60, 60), apart=0.3))
    sets = [TrainingSet(as_vectors(points), Labels.of(labels), np.arange(240) // n) for n in (1, 2)]
    alone, paired = (Neighbours.fit(data, Settings(), Runtime())[1].scores for data in sets)
    assert np.mean(alone.argmax(axis=1) == labels) == 1  # each image finds its twin
    assert 0.6 < np.mean(paired.argmax(axis=1) == labels) < 0.9


def test_calibration_recovers_the_true_slope_and_offsets():
    rng = np.random.default_rng(0)
    scores = rng.normal(size=(6000, 3))
    labels = (rng.random((6000, 1)) > softmax(2.5 * scores).cumsum(axis=1)).sum(axis=1)
    assert calibrate(scores, Labels.of(labels)).slope == pytest.approx(2.5, rel=0.05)
    member = rng.random(scores.shape) < sigmoid(1.5 * scores + [-2, 0, 1])
    found = calibrate(scores, Labels.of(member))
    np.testing.assert_allclose([found.slope, *found.offsets], [1.5, -2, 0, 1], atol=0.12)


def test_a_few_right_answers_do_not_justify_certainty():
    found = calibrate(np.eye(2)[[0, 0, 1, 1]], Labels.of([0, 0, 1, 1]))
    assert found.probabilities(np.eye(2)).max() == pytest.approx(5 / 6, abs=0.01)


def test_an_svm_that_stops_early_says_so(solver, monkeypatch):
    monkeypatch.setattr(linear, "TOLERANCE", 0.005)
    monkeypatch.setattr(gram, "_MOST_EPOCHS", 2)
    monkeypatch.setattr(stream, "_MOST_EPOCHS", 2)
    with pytest.warns(ViswordsWarning, match="before it had converged"):
        fit(*blobs((200, 200), apart=0.1), cost=1000)


def test_rarity_offsets_undo_a_known_shift():
    sizes = np.array([3000, 3000, 300, 100])
    truth = Labels.of(np.repeat(range(4), sizes)).indicator
    shift = -0.25 * np.log(sizes)
    scores = truth + np.random.default_rng(0).normal(0, 0.5, truth.shape) - shift
    found = rarity_offsets(scores, truth, sizes)
    np.testing.assert_allclose(found - found[0], shift - shift[0], atol=0.1)

"""Intervals of scores: their coverage in simulations, and their edges."""

import numpy as np
import pytest
from scipy.stats import binomtest

from viswords.classifiers.answers import Answers
from viswords.data.labelled import Labels
from viswords.settings import SCORES
from viswords.validation import intervals, metrics
from viswords.validation.intervals import interval


def simulated(rng, n_groups, size, shared=0.0, skill=2.0, multilabel=False, n_classes=4):
    """Each group has its labels, and `shared` of its images' noise is common to them."""
    groups = np.repeat(np.arange(n_groups), size)
    if multilabel:
        indicator = (rng.random((n_groups, n_classes)) < 0.3)[groups]
    else:
        indicator = np.eye(n_classes, dtype=bool)[groups % n_classes]
    noise = shared**0.5 * rng.normal(size=(n_groups, n_classes))[groups]
    scores = skill * indicator + noise + (1 - shared) ** 0.5 * rng.normal(size=indicator.shape)
    chosen = scores > skill / 2 if multilabel else scores == scores.max(axis=1, keepdims=True)
    truth = Labels(tuple(range(n_classes)), indicator, multilabel)
    return truth, Answers(1 / (1 + np.exp(-scores)), chosen), groups


def answered(labels, given):
    chosen = np.eye(max(labels) + 1, dtype=bool)[given]
    return Labels.of(labels), Answers(chosen.astype(float), chosen)


@pytest.mark.parametrize("name", SCORES)
@pytest.mark.parametrize(
    "design",
    [
        {"n_groups": 120, "size": 1},
        {"n_groups": 24, "size": 10, "shared": 0.6},
        {"n_groups": 4, "size": 40, "shared": 0.6},
        {"n_groups": 20, "size": 10, "shared": 0.9, "skill": 3.5},
        {"n_groups": 60, "size": 4, "shared": 0.6, "multilabel": True},
    ],
    ids=["independent", "groups", "one group a class", "nearly perfect", "several labels"],
)
def test_the_interval_holds_the_true_score_about_95_times_in_100(name, design):
    rng = np.random.default_rng(0)
    endless = design | {"n_groups": 40_000, "size": 1}
    true_score = metrics.score(name, *simulated(rng, **endless)[:2])
    low, high = np.transpose([interval(name, *simulated(rng, **design)) for _ in range(200)])
    assert np.mean((low <= true_score) & (true_score <= high)) >= 0.91


@pytest.mark.parametrize("name", SCORES)
def test_the_interval_is_not_needlessly_wide(name):
    rng = np.random.default_rng(1)
    draws = [simulated(rng, 100, 5, shared=0.5) for _ in range(150)]
    spread = np.std([metrics.score(name, truth, answers) for truth, answers, _ in draws])
    width = np.mean([np.ptp(interval(name, *draw)) for draw in draws])
    assert width == pytest.approx(2 * 1.96 * spread, rel=0.25)


@pytest.mark.parametrize("n_right", [0, 1, 37, 59, 60])
def test_independent_images_get_wilsons_interval(n_right):
    labels = np.arange(60) % 2
    truth, answers = answered(labels, np.where(np.arange(60) < n_right, labels, 1 - labels))
    expected = binomtest(n_right, 60).proportion_ci(method="wilson")
    assert interval("accuracy", truth, answers, np.arange(60)) == pytest.approx(expected, abs=2e-3)


@pytest.mark.parametrize("name", SCORES)
def test_copies_of_the_images_add_no_certainty(name):
    truth, answers, groups = simulated(np.random.default_rng(2), 80, 1)
    again = np.repeat(groups, 6)
    copied = Answers(answers.probabilities[again], answers.chosen[again])
    once = interval(name, truth, answers, groups)
    # Average precision varies less than a share of its positives, the floor without copies.
    tolerance = 0.04 if name == metrics.RANKED else 0.01
    found = interval(name, truth.take(again), copied, 7 * again - 3)
    assert found == pytest.approx(once, abs=tolerance)


@pytest.mark.parametrize("name", SCORES)
@pytest.mark.parametrize("all_right", [True, False])
def test_a_perfect_or_hopeless_score_is_as_uncertain_as_its_groups_are_few(name, all_right):
    labels = np.arange(40) % 2
    truth, answers = answered(labels, labels if all_right else 1 - labels)
    found = [interval(name, truth, answers, np.arange(40) // size) for size in (1, 4, 20, 40)]
    assert all(0 <= low <= metrics.score(name, truth, answers) <= high <= 1 for low, high in found)
    widths = np.ptp(found, axis=1)
    assert widths[0] > 0.05
    assert widths[-1] > 0.75


def test_a_small_class_that_is_all_right_still_widens_the_interval():
    labels = np.array([0] * 995 + [1] * 5)
    truth, answers = answered(labels, np.where(np.arange(1000) < 10, 1, labels))
    assert interval("mean_class_accuracy", truth, answers, np.arange(1000))[0] < 0.85
    assert interval("accuracy", truth, answers, np.arange(1000))[0] > 0.98


@pytest.mark.parametrize("name", SCORES)
def test_no_images_say_nothing(name):
    nothing = np.zeros((0, 2), bool)
    found = interval(name, Labels((0, 1), nothing), Answers(nothing * 1.0, nothing), np.arange(0))
    assert found == pytest.approx((0, 1))


@pytest.mark.parametrize("name", SCORES)
@pytest.mark.parametrize("multilabel", [False, True])
def test_the_terms_average_to_the_score_with_ties_and_unsure_entries(name, multilabel):
    rng = np.random.default_rng(3)
    truth, answers, _ = simulated(rng, 50, 1, multilabel=multilabel)
    if multilabel:
        unsure = ~truth.indicator & (rng.random(truth.indicator.shape) < 0.2)
        truth = Labels(truth.classes, truth.indicator, True, unsure)
    answers = Answers(answers.probabilities.round(1) * [0, 1, 1, 1], answers.chosen)
    means = [term.weights @ term.credits for term in intervals._terms(name, truth, answers)]
    assert np.mean(means) == pytest.approx(metrics.score(name, truth, answers))


def test_an_images_influence_on_average_precision_is_the_slope_of_its_weight():
    rng = np.random.default_rng(4)
    positive, scores = rng.random(30) < 0.4, rng.random(30).round(1)

    def weighted(weights):
        precisions = [
            np.average(positive[scores >= s], weights=weights[scores >= s]) for s in scores
        ]
        return np.average(precisions, weights=weights * positive)

    score = weighted(np.ones(30))
    slopes = [(weighted(1 + 1e-6 * nudge) - score) / 1e-6 for nudge in np.eye(30)]
    term = intervals._average_precision(positive, ~positive, scores)
    influences = term.weights * (term.credits - score) + term.side_effects
    assert influences == pytest.approx(slopes, abs=1e-5)

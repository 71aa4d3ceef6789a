"""Training a one-against-rest linear SVM, and scoring held-out folds in the same passes."""

import numpy as np

from viswords.data.labelled import Labels
from viswords.encoding.store import Vectors
from viswords.model.linear import LinearClassifier
from viswords.runtime.context import Runtime
from viswords.training import svm_gram, svm_stream
from viswords.training.centred import Centred
from viswords.training.svm_dual import LANES, Problems

MOST_IMAGES_FOR_GRAM = 8192
TOLERANCE = 0.005
"""Descent stops when the objective is within this share of its optimum."""
_RELATIVE_COST = 2.0


def fit_svm(
    vectors: Vectors,
    labels: Labels,
    cost: float | str,
    held_out: list[np.ndarray],
    rng: np.random.Generator,
    runtime: Runtime,
) -> tuple[LinearClassifier, list[np.ndarray]]:
    """Give the classifier, and for each of `held_out` its scores from one trained without it.

    `cost` is C. "auto" scales it to the vectors' spread, so that it suits any kernel map.
    """
    order = rng.permutation(len(vectors))  # descent is slow on blocks of one class
    data = Centred.of(vectors.take(order), runtime.threads)
    cost = _RELATIVE_COST / data.spread if cost == "auto" else float(cost)
    n_classes = len(labels.classes)
    mirrored = n_classes == 2 and not labels.multilabel  # one problem is the other's negative
    n_wanted = 1 if mirrored else n_classes
    problems = _problems(labels, n_wanted, cost, held_out).reordered(order)
    if len(vectors) <= MOST_IMAGES_FOR_GRAM:
        solved = svm_gram.solve(data, problems, n_wanted, TOLERANCE, rng, runtime.threads)
    else:
        solved = svm_stream.solve(data, problems, n_wanted, TOLERANCE, rng, runtime)
    weights, biases, margins = solved
    biases = biases - weights @ data.mean
    places = np.argsort(order)
    scores = [
        margins[places[rows], fold * n_wanted : (fold + 1) * n_wanted]
        for fold, rows in enumerate(held_out, start=1)
    ]
    if mirrored:
        weights, biases = np.vstack([weights, -weights]), np.append(biases, -biases)
        scores = [np.hstack([part, -part]) for part in scores]
    return LinearClassifier.of(weights, biases), scores


def _problems(labels: Labels, n_wanted: int, cost: float, held_out: list[np.ndarray]) -> Problems:
    """Costs are set so that every class weighs the same, however many images it has."""
    member = labels.member
    own = np.where(member, np.int8(1), np.int8(-1))
    if labels.unsure is not None:
        own[labels.unsure] = 0
    sizes = member.sum(axis=0).clip(1)
    if labels.multilabel:
        image_costs = np.full(len(member), cost)
        positive_costs = (own < 0).sum(axis=0).clip(1) / sizes
    else:
        image_costs = (cost * sizes.mean() / sizes)[member.argmax(axis=1)]
        positive_costs = np.ones(n_wanted)

    n_problems = (1 + len(held_out)) * n_wanted
    signs = np.zeros((len(member), n_problems + -n_problems % LANES), np.int8)
    signs[:, :n_problems] = np.tile(own[:, :n_wanted], 1 + len(held_out))
    for fold, rows in enumerate(held_out, start=1):
        signs[rows, fold * n_wanted : (fold + 1) * n_wanted] = 0
    positive_costs = np.resize(positive_costs, signs.shape[1])
    return Problems(signs, image_costs.astype(np.float32), positive_costs.astype(np.float32))

from fractions import Fraction

import numpy as np
import pytest
from scipy import sparse
from sklearn.metrics import mutual_info_score

import viswords as vw
from viswords.words import measures


def ranks(values):
    return [sum(v > x for v in values) + Fraction(values.count(x) + 1, 2) for x in values]


def literal_m3(rows):
    n_words = len(rows[0])
    positions = list(zip(*map(ranks, rows), strict=True))
    return [sum(p - min(ps) for p in ps) / ((len(rows) - 1) * (n_words - 1)) for ps in positions]


def literal_m2(counts):
    size, total = len(counts), sum(counts)
    if not total or size < 2:
        return Fraction(0)
    spread = sum(abs(Fraction(count, total) - Fraction(1, size)) for count in counts)
    return 1 - Fraction(size, 2 * (size - 1)) * spread


def literal_ranking(counts, member):
    columns = counts.T.tolist()
    parts = [counts[inside].T.tolist() for inside in member.T]
    m1 = [[Fraction(sum(o), sum(n) or 1) for o, n in zip(p, columns, strict=True)] for p in parts]
    m2 = [[literal_m2(word) for word in part] for part in parts]
    halves = (
        literal_m3(m1),
        literal_m3([m for m, p in zip(m2, parts, strict=True) if len(p[0]) > 1]),
    )
    places = [a + b for a, b in zip(*map(ranks, halves), strict=True)]
    spread = np.count_nonzero(counts, axis=0)
    return m1, m2, sorted(range(len(columns)), key=lambda k: (not spread[k], places[k], -spread[k]))


def tied_counts(seed):
    rng = np.random.default_rng(seed)
    counts = rng.poisson(rng.choice([0, 0.2, 1, 3], 30), (16, 30))
    counts[3] = 0
    labels = np.repeat(range(4), [6, 5, 4, 1])
    member = labels[:, None] == np.arange(4)
    return counts, member | (rng.random(member.shape) < 0.15 * (seed % 2))


@pytest.mark.parametrize("seed", range(20))
def test_ranking_equals_the_equations_in_exact_fractions(seed):
    counts, member = tied_counts(seed)
    m1, m2, order = literal_ranking(counts, member)
    selector = vw.WordSelector().fit(sparse.coo_matrix(counts) if seed % 3 else counts, member)
    np.testing.assert_array_equal(selector.m1_, np.array(m1, float))
    np.testing.assert_array_equal(selector.m2_, np.array(m2, float))
    assert selector.ranking_.tolist() == order


@pytest.mark.parametrize("method", ["chang", "mi", "frequency"])
@pytest.mark.parametrize("seed", range(4))
def test_scores_do_not_depend_on_any_order(method, seed):
    counts, member = tied_counts(seed)
    images, words, classes = map(np.random.default_rng(seed).permutation, (16, 30, 4))
    shuffled = vw.rank_words(counts[images][:, words], member[images][:, classes], method)
    np.testing.assert_array_equal(
        shuffled.scores, vw.rank_words(counts, member, method).scores[words]
    )


def test_figure_2():
    found = measures.m1([[17, 7], [2, 6], [1, 7]], np.eye(3, dtype=bool))
    assert found.T.tolist() == [[0.85, 0.10, 0.05], [0.35, 0.30, 0.35]]


def test_figure_3_as_the_equation_gives_it():
    found = measures.m2([[5, 1], [4, 13], [4, 1], [4, 2]], np.ones((4, 1), bool))
    assert found.tolist() == [[16 / 17, 16 / 51]]


def test_figure_4():
    orders = np.array([[2, 1, 3, 4, 6, 5], [2, 5, 4, 6, 1, 3], [1, 2, 4, 6, 5, 3]])
    assert measures.m3(-np.argsort(orders, axis=1)).tolist() == [0.5, 0.1, 0.6, 0.1, 0.7, 0.1]


@pytest.mark.parametrize("seed", range(6))
def test_mutual_information_equals_its_literal_twin(seed):
    counts, member = (part[seed % 3 :] for part in tied_counts(seed))
    shares = counts / counts.sum(axis=1, keepdims=True).clip(1)
    targets = member.T if seed % 2 else [member.argmax(axis=1)]
    bits = (shares > np.median(shares, axis=0)).T
    expected = [sum(mutual_info_score(y, bit) for y in targets) / np.log(2) for bit in bits]
    np.testing.assert_allclose(vw.rank_words(counts, member, "mi").scores, expected, atol=1e-12)


@pytest.mark.parametrize("keep", [3, 0.1, "10%"])
def test_the_selector_keeps_the_best_columns_and_leaves_its_input_alone(keep):
    counts, member = tied_counts(0)
    given = sparse.csr_matrix(counts.astype(float))
    selector = vw.WordSelector(keep, rank_by="mi").fit(given, member.argmax(axis=1))
    best = sorted(selector.ranking_[:3])
    np.testing.assert_array_equal(selector.transform(given).toarray(), counts[:, best])
    assert selector.get_feature_names_out().tolist() == [f"x{word}" for word in best]


@pytest.mark.parametrize(
    ("value", "labels", "keep", "message"),
    [
        (-1, [0, 1], 1, "Negative"),
        (np.nan, [0, 1], 1, "NaN"),
        (np.inf, [0, 1], 1, "infinity"),
        (1, [0, 1, 1], 1, "2 rows of counts, but 3 labels"),
        (1, [0, 0], 1, "one class"),
        (1, [0, 1], 0, "1 or more"),
        (1, [0, 1], 3, "only 2 words"),
        (1, [0, None], 1, "missing"),
    ],
)
def test_bad_input(value, labels, keep, message):
    with pytest.raises(ValueError, match=message):
        vw.WordSelector(keep).fit([[value, 1], [2, 3]], labels)

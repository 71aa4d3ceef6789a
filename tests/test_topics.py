import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse
from scipy.special import rel_entr
from sklearn.metrics import adjusted_rand_score

import viswords as vw
from viswords.words.roles import occurrence_axes

CLASSIC3 = Path(__file__).parents[2] / "shared/data/classic3"
DHILLON = (
    [[5, 5, 5, 0, 0, 0]] * 2 + [[0, 0, 0, 5, 5, 5]] * 2 + [[4, 4, 0, 4, 4, 4], [4, 4, 4, 0, 4, 4]]
)


def literal_loss(counts, rows, columns):
    """The divergence of the whole approximation q from the data, as the paper defines it."""
    p = counts / counts.sum()
    same_row, same_column = rows[:, None] == rows, columns[:, None] == columns
    row_share, column_share = p.sum(1) / (same_row @ p.sum(1)), p.sum(0) / (same_column @ p.sum(0))
    return rel_entr(
        p, same_row @ p @ same_column * np.outer(row_share, column_share)
    ).sum() / np.log(2)


@pytest.mark.parametrize("seed", range(10))
def test_dhillons_example(seed):
    assert vw.WordTopics(2, 3, random_state=seed).fit(DHILLON).loss_ == pytest.approx(
        0.0957021, abs=1e-7
    )


@pytest.mark.parametrize("seed", range(15))
def test_the_loss_is_the_papers_and_never_rises(seed):
    rng = np.random.default_rng(seed)
    counts = rng.poisson(rng.choice([0.1, 2]), (40, 90)) + np.eye(40, 90, dtype=int)
    counts[0] += 1
    n_topics = int(rng.integers(1, 80))
    found = vw.cocluster(counts, n_topics, int(rng.integers(1, 20)), n_init=1, random_state=seed)
    assert (np.diff(found.losses) <= 0).all()
    assert found.loss == pytest.approx(literal_loss(counts, found.image_labels, found.word_labels))
    assert set(found.word_labels) == set(range(n_topics))


def test_a_round_moves_each_word_to_the_nearest_topic_by_divergence():
    rng = np.random.default_rng(0)
    counts, classes = rng.gamma(1, size=(30, 400)), np.arange(30) % 7
    start = np.arange(400) % 70
    found = vw.cocluster(counts, 70, image_labels=classes, start=start, max_iter=1)
    words = (np.eye(7)[classes].T @ counts).T
    topics = np.eye(70)[start].T @ words
    words, topics = (rows / rows.sum(axis=1, keepdims=True) for rows in (words, topics))
    topics = 0.7 * topics + 0.3 * np.bincount(classes, counts.sum(axis=1)) / counts.sum()
    expected = rel_entr(words[:, None], topics).sum(axis=2).argmin(axis=1)
    was_refilled = ~np.isin(found.word_labels, expected)
    assert ((found.word_labels == expected) | was_refilled).all()


@pytest.mark.parametrize("topics_by", ["images", "labels"])
def test_planted_blocks_are_found_and_empty_rows_and_columns_left_out(topics_by):
    rows, columns = np.arange(60) % 3, np.arange(100) % 4
    rates = np.array([[6, 1, 1, 3], [1, 6, 1, 3], [1, 1, 6, 3]])[rows][:, columns]
    counts = (np.random.default_rng(0).poisson(rates) * 9).astype(np.uint8)
    counts[0] = counts[:, 0] = 0
    topics = vw.WordTopics(4, 3, topics_by=topics_by).fit(counts, rows)
    assert topics.word_labels_[0] == topics.image_labels_[0] == -1
    assert adjusted_rand_score(columns[1:], topics.word_labels_[1:]) == 1
    assert adjusted_rand_score(rows[1:], topics.image_labels_[1:]) == 1
    expected = np.column_stack([counts[:, topics.word_labels_ == k].sum(axis=1) for k in range(4)])
    np.testing.assert_array_equal(topics.transform(counts), expected)
    np.testing.assert_array_equal(topics.transform(sparse.csc_array(counts)).toarray(), expected)


def test_occurrence_axes_span_the_leading_principal_axes():
    rng = np.random.default_rng(0)
    counts = rng.poisson(rng.dirichlet([0.3] * 5, 400) @ rng.gamma(0.5, 9, (5, 80)))
    roots = np.sqrt(counts / counts.sum(axis=1, keepdims=True))
    expected = np.linalg.svd(roots - roots.mean(axis=0), full_matrices=False)[2][:4]
    found = occurrence_axes(sparse.csr_matrix(counts), 4, rng)
    np.testing.assert_allclose(np.abs(expected @ found), np.eye(4), atol=0.01)


@pytest.mark.skipif(not CLASSIC3.exists(), reason="CLASSIC3 is not beside the checkout")
@pytest.mark.parametrize("seed", range(10))
def test_classic3(seed):
    labels = np.unique((CLASSIC3 / "labels.txt").read_text().split(), return_inverse=True)[1]
    topics = vw.WordTopics(100, 3, random_state=seed).fit(sparse.load_npz(CLASSIC3 / "counts.npz"))
    right = sum(np.bincount(labels[topics.image_labels_ == k]).max() for k in range(3))
    assert right / len(labels) >= 0.98


@pytest.mark.parametrize("estimator", [vw.WordTopics(50, 8, n_init=1), vw.WordSelector()], ids=repr)
def test_memory_follows_the_non_zero_counts(estimator):
    rng = np.random.default_rng(0)
    counts = sparse.csr_array((np.ones(100_000), rng.integers(0, 30_000, (2, 100_000))))
    estimator.fit(np.eye(60), np.arange(60) % 2)  # compile first
    tracemalloc.start()
    estimator.fit(counts, np.arange(counts.shape[0]) % 3)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 60e6  # dense, it would take 7 GB


@pytest.mark.parametrize(
    ("counts", "n_topics", "message"),
    [(DHILLON, 7, "only 6 words"), (np.zeros((3, 3)), 2, "zero"), (-np.eye(3), 2, "Negative")],
)
def test_bad_input(counts, n_topics, message):
    with pytest.raises(ValueError, match=message):
        vw.cocluster(counts, n_topics)

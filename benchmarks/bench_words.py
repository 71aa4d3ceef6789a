"""Ranking and co-clustering, on keypoint counts of Caltech-101's 3,060 training images."""

import functools

import numpy as np
from harness import Result, benchmark, timed
from sklearn.feature_selection import mutual_info_classif

import viswords as vw
from viswords.words.coclustering import information


@functools.cache
def counts_of(data, n_words):
    dataset = vw.load_dataset(data / "caltech101/train30.csv")
    counts = vw.BagOfWords("sift", n_words, max_size=None).fit_transform(dataset.images)
    return counts, dataset.labels.tolist()


@benchmark
def ranking(data, scratch):
    counts, labels = counts_of(data, 25_000)
    ours = timed(vw.WordSelector().fit, counts, labels, repeat=3)
    numbers = np.unique(labels, return_inverse=True)[1]
    theirs = timed(mutual_info_classif, counts.astype(int), numbers, discrete_features=True)
    yield Result("Ranking 25,000 words, 102 classes", ours, "mutual_info_classif", theirs)


@benchmark
def topics(data, scratch):
    counts, _ = counts_of(data, 10_000)
    counts = counts[counts.getnnz(axis=1) > 0][:, counts.getnnz(axis=0) > 0]

    def bits_kept(rows, columns):
        table = np.eye(64)[rows].T @ (counts @ np.eye(500)[columns])
        return information(table / table.sum())

    ours = timed(vw.WordTopics(500, 64).fit, counts, repeat=2)
    note = f"{bits_kept(ours.value.image_labels_, ours.value.word_labels_):.3f} bits kept"
    theirs = timed(dense_coclustering, counts.toarray().astype(float), 64, 500)
    note += f" against {bits_kept(*theirs.value):.3f}"
    yield Result(
        "500 topics from 10,000 words, 64 image clusters", ours, "dense NumPy", theirs, note
    )


def dense_coclustering(counts, n_clusters, n_topics, n_rounds=20):
    """Dhillon et al.'s algorithm from a random start, with dense products by BLAS."""
    rng, joint = np.random.default_rng(0), counts / counts.sum()
    rows, columns = (
        rng.integers(0, n_clusters, len(joint)),
        rng.integers(0, n_topics, joint.shape[1]),
    )

    def moved(profiles, labels, count):
        table = np.eye(count)[labels].T @ profiles + 1e-12
        return (profiles @ np.log(table / table.sum(axis=1, keepdims=True)).T).argmax(axis=1)

    for _ in range(n_rounds):
        rows = moved(joint @ np.eye(n_topics)[columns], rows, n_clusters)
        columns = moved(joint.T @ np.eye(n_clusters)[rows], columns, n_topics)
    return rows, columns

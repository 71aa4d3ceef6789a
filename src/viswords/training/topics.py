"""Merging an image vocabulary's words into topics."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from viswords.encoding.grid import grid_of
from viswords.encoding.histogram import HistogramMap, WordCounter
from viswords.encoding.rows import count_matrix
from viswords.runtime.workers import Threads
from viswords.training.seeding import rng_for
from viswords.training.svm import fit_svm
from viswords.training.workshop import Trial, Workshop
from viswords.vocabulary.kmeans import kmeans
from viswords.vocabulary.search import nearest
from viswords.vocabulary.seeds import distinct_rows
from viswords.words.coclustering import cocluster, cocluster_by_labels
from viswords.words.counts import merge_columns
from viswords.words.roles import role_vectors

_MOST_CONTEXTS = 24_000
_KMEANS_ROUNDS = 20


@dataclass(frozen=True, eq=False)
class Topics:
    """Each word's topic, and the counts summed by image cluster (or class) and topic."""

    word_map: np.ndarray
    table: np.ndarray


def find_topics(shop: Workshop, trial: Trial, counter: WordCounter, images: np.ndarray) -> Topics:
    settings, threads = trial.settings, shop.runtime.threads
    rng, n_topics = rng_for(settings, "topics"), int(settings.n_topics or 0)
    centroids, member = counter.codebook.centroids, shop.dataset.labels.member[images]
    counts = shop.word_counts(counter, images)
    if settings.topics_by == "roles":
        key = "roles", counter, images.tobytes(), settings.C
        roles = shop.once(key, lambda: _roles(shop, trial, counter, images))
        word_map = _clustered(roles, n_topics, rng, threads)
        return Topics(word_map, member.T @ merge_columns(counts, word_map, n_topics))

    if trial.random_start:
        start = rng.permutation(len(centroids)) % n_topics
    else:
        start = _clustered(centroids, n_topics, rng, threads)
    options: dict[str, Any] = {"start": start, "random_state": rng, "threads": threads}
    if settings.topics_by == "labels":
        found = cocluster_by_labels(counts, member, n_topics, **options)
    else:
        found = cocluster(counts, n_topics, **options)
    return Topics(adopt_unseen(found.word_labels, centroids, n_topics), found.table)


def _roles(shop: Workshop, trial: Trial, counter: WordCounter, images: np.ndarray) -> np.ndarray:
    settings, grid = trial.settings, grid_of(counter.grid)
    rng, words = rng_for(settings, "roles"), np.arange(counter.n_words, dtype=np.int32)
    vectors = shop.vectors(counter, HistogramMap(words, counter.grid, None, "sqrt"), images)
    svm, _ = fit_svm(vectors, shop.dataset.labels.take(images), "auto", [], rng, shop.runtime)
    coarsest = grid.level_of_cell == np.argmin(counter.grid)
    weights = svm.weights.reshape(svm.n_classes, grid.n_cells, -1)[:, coarsest].sum(axis=1)

    some = np.sort(rng.permutation(images)[: _MOST_CONTEXTS // grid.n_tiles])
    tiles = np.arange(grid.n_tiles, dtype=np.int32)[:, None]
    contexts = count_matrix(shop.rows(counter, some), words, tiles).reshape(-1, len(words)).tocsr()
    return role_vectors(contexts, weights, counter.codebook.centroids, rng, shop.runtime.threads)


def _clustered(
    points: np.ndarray, count: int, rng: np.random.Generator, threads: Threads
) -> np.ndarray:
    if len(distinct_rows(points, count, rng)) < count:  # some words are the very same
        return np.arange(len(points), dtype=np.int32) % count
    return kmeans(points, count, rng, _KMEANS_ROUNDS, threads=threads).words


def adopt_unseen(topics: np.ndarray, centroids: np.ndarray, n_topics: int) -> np.ndarray:
    """A word that no training image has (-1) joins the topic of the nearest word that one has."""
    topics, seen = topics.copy(), topics >= 0
    unused = np.setdiff1d(np.arange(n_topics), topics)
    topics[~seen] = topics[seen][nearest(centroids[~seen], centroids[seen])]
    topics[np.flatnonzero(~seen)[: len(unused)]] = unused
    return topics

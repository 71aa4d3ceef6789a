"""Merging words into topics. A topic stays within one vocabulary."""

import dataclasses
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from viswords.classifiers.base import TrainingSet
from viswords.classifiers.svm.linear import LinearSVM
from viswords.encoders.channel import Channels, vector_map_of
from viswords.encoders.grid import grid_of
from viswords.encoders.histogram import Histogram
from viswords.runtime.seeding import rng_for
from viswords.runtime.workers import Threads
from viswords.settings import apportion
from viswords.training.corpus import Corpus
from viswords.training.word_counts import counters, word_counts
from viswords.vocabulary.kmeans import kmeans
from viswords.vocabulary.search import nearest
from viswords.vocabulary.seeds import distinct_rows
from viswords.words.coclustering import cocluster, cocluster_by_labels
from viswords.words.counts import merge_columns
from viswords.words.roles import role_vectors

_MOST_CONTEXTS = 24_000
_KMEANS_ROUNDS = 20


@dataclass(frozen=True)
class TopicSettings:
    n_topics: int
    topics_by: str
    random_start: bool
    random_state: int


def merge_into_topics(
    corpus: Corpus, channels: Channels, images: np.ndarray, settings: TopicSettings
) -> tuple[Channels, np.ndarray]:
    """Give the channels with topics, and the counts by image cluster (or class) and topic."""
    counting, threads = counters(channels), corpus.runtime.threads
    n_words = [counter.n_words for _, counter in counting]
    sizes = apportion(min(settings.n_topics, sum(n_words)), n_words)
    if 1 in sizes and sum(sizes) >= 2 * len(sizes) and min(n_words) > 1:
        # One topic would be the same in every image, so each vocabulary gets two.
        sizes = [
            1 + size
            for size in apportion(sum(sizes) - len(sizes), np.subtract(n_words, 1).tolist())
        ]
    labels = corpus.dataset.labels.indicator[images]
    merged, tables = {}, []
    clusters = labels if settings.topics_by != "images" else None
    for at, ((channel, counter), size) in enumerate(zip(counting, sizes, strict=True)):
        if not size:
            continue
        rng, centroids = rng_for(settings.random_state, "topics"), counter.codebook.centroids
        counts = word_counts(corpus, [channel], images)
        if settings.topics_by == "roles":
            roles = corpus.once(_roles, channels, images, settings.random_state)[at]
            topics = _clustered(roles, size, rng, threads)
        else:
            if settings.random_start:
                start = rng.permutation(len(centroids)) % size
            else:
                start = _clustered(centroids, size, rng, threads)
            if settings.topics_by == "labels":
                found = cocluster_by_labels(
                    counts, labels, size, start=start, random_state=rng, threads=threads
                )
            else:
                found = cocluster(counts, size, start=start, random_state=rng, threads=threads)
            topics = adopt_unseen(found.word_labels, centroids, size)
            if clusters is None:  # the first vocabulary's clusters of images serve the whole table
                clusters = found.image_labels[:, None] == np.arange(len(found.table))
        merged[channel] = channel.with_encoder(dataclasses.replace(counter, word_map=topics))
        tables.append(merge_columns(counts, topics, size))
    assert clusters is not None
    kept = [
        merged.get(each, each) for each in channels if each in merged or not each.encoder.counter
    ]
    return tuple(kept), np.asarray(clusters.T @ sparse.hstack(tables, "csr"), np.float32)


def _roles(corpus: Corpus, channels: Channels, images: np.ndarray, seed: int) -> list[np.ndarray]:
    """For each histogram, its words' roles. One classifier on all the words says what they mean."""
    counting, rng = counters(channels), rng_for(seed, "roles")
    plain = [
        each.with_encoder(dataclasses.replace(c, kernel_map=_root_for(c))) for each, c in counting
    ]
    labels = corpus.dataset.labels.take(images)
    data = TrainingSet(corpus.vectors(plain, images), labels, np.arange(len(images)))
    weights = LinearSVM.solve(data, "auto", rng, corpus.runtime)[0].class_weights()

    roles = []
    for (channel, counter), span in zip(counting, vector_map_of(plain).spans, strict=True):
        grid = grid_of(counter.grid)
        coarsest = grid.level_of_cell == np.argmin(counter.grid)
        votes = weights[:, span].reshape(len(weights), grid.n_cells, -1)[:, coarsest].sum(axis=1)
        some = np.sort(rng.permutation(images)[: _MOST_CONTEXTS // grid.n_regions])
        contexts = counter.region_counts(corpus.rows(channel, some))
        centroids = counter.codebook.centroids
        roles.append(role_vectors(contexts, votes, centroids, rng, corpus.runtime.threads))
    return roles


def _root_for(counter: Histogram) -> str:
    return "cbrt" if counter.kernel_map == "cbrt" else "sqrt"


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

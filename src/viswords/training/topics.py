"""Merging an image vocabulary's words into topics."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from viswords.data.labelled import Labels
from viswords.encoding.histogram import WordCounter
from viswords.runtime.workers import Threads
from viswords.settings import Settings
from viswords.training.seeding import rng_for
from viswords.vocabulary.kmeans import kmeans
from viswords.vocabulary.search import nearest
from viswords.vocabulary.seeds import distinct_rows
from viswords.words.coclustering import cocluster, cocluster_by_labels


@dataclass(frozen=True, eq=False)
class Topics:
    """Each word's topic, and the counts summed by image cluster (or class) and topic."""

    word_map: np.ndarray
    table: np.ndarray


def find_topics(
    counts: Any,
    labels: Labels,
    counter: WordCounter,
    settings: Settings,
    threads: Threads,
    random_start: bool = False,
) -> Topics:
    """`counts` is the training images x words."""
    rng, n_topics = rng_for(settings, "topics"), int(settings.n_topics or 0)
    centroids = counter.codebook.centroids
    if random_start or len(distinct_rows(centroids, n_topics, rng)) < n_topics:
        start = rng.permutation(len(centroids)) % n_topics
    else:
        start = kmeans(centroids, n_topics, rng, threads=threads).words
    options: dict[str, Any] = {"start": start, "random_state": rng, "threads": threads}
    if settings.topics_by == "labels":
        found = cocluster_by_labels(counts, labels.member, n_topics, **options)
    else:
        found = cocluster(counts, n_topics, **options)
    return Topics(adopt_unseen(found.word_labels, centroids, n_topics), found.table)


def adopt_unseen(topics: np.ndarray, centroids: np.ndarray, n_topics: int) -> np.ndarray:
    """A word that no training image has (-1) joins the topic of the nearest word that one has."""
    topics, seen = topics.copy(), topics >= 0
    unused = np.setdiff1d(np.arange(n_topics), topics)
    topics[~seen] = topics[seen][nearest(centroids[~seen], centroids[seen])]
    topics[np.flatnonzero(~seen)[: len(unused)]] = unused
    return topics

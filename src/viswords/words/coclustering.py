"""Information-theoretic co-clustering (Dhillon, Mallela and Modha 2003).

The counts are taken as a joint distribution of images and words. Words and images move in turn
to the cluster whose distribution over the other side's clusters is nearest in KL divergence.
"""

import dataclasses
from dataclasses import dataclass
from typing import Any, TypedDict, Unpack

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from viswords.errors import InputError, counted
from viswords.runtime.tabular import Tabular, html_table, records_of
from viswords.runtime.workers import SERIAL, Threads
from viswords.settings import check_whole, count_of
from viswords.words.counts import CountsLike, as_counts, check_classes, images_with_word
from viswords.words.profiles import Profiles

_TRIAL_ROUNDS = 4
_FIRST_SMOOTHING, _COOLING, _LAST_SMOOTHING = 0.3, 0.7, 1e-6
"""Smooth prototypes let a sparse row leave a cluster that it alone made look right."""
_LEAST_GAIN = 1e-4
_ENTRIES_FOR_STARTS = 3_000_000


@dataclass(frozen=True, eq=False, repr=False)
class CoClustering(Tabular):
    """The result of `cocluster`.

    Attributes:
        word_labels: each word's topic, or -1 for a word that no image has.
        image_labels: each image's cluster, or -1 for an image with no words.
        losses: the mutual information lost, in bits, at the start and after each round.
        table: (image clusters, topics), the summed counts.
    """

    word_labels: np.ndarray
    image_labels: np.ndarray
    losses: np.ndarray
    table: np.ndarray

    @property
    def loss(self) -> float:
        return float(self.losses[-1])

    def headline(self) -> str:
        clusters, topics = self.table.shape
        return (
            f"{counted(len(self.word_labels), 'word')} in {counted(topics, 'topic')} and "
            f"{counted(len(self.image_labels), 'image')} in {counted(clusters, 'cluster')}, "
            f"losing {self.loss:.3g} bits"
        )

    def records(self) -> list[dict[str, Any]]:
        return records_of({"word": range(len(self.word_labels)), "topic": self.word_labels})

    def html_body(self) -> str:
        n_topics = self.table.shape[1]
        sizes = np.bincount(self.word_labels[self.word_labels >= 0], minlength=n_topics)
        columns = {"topic": range(n_topics), "words": sizes, "count": self.table.sum(axis=0)}
        return html_table(records_of(columns))


class SearchOptions(TypedDict, total=False):
    """The arguments of `cocluster` that say how it searches."""

    start: ArrayLike | None
    n_init: int | None
    max_iter: int
    random_state: int | np.random.Generator | None
    threads: Threads


@dataclass(frozen=True, eq=False)
class _State:
    """`table` is (topics, image clusters), and `kept` the bits that it held after each round."""

    topics: np.ndarray
    clusters: np.ndarray
    table: np.ndarray
    kept: tuple[float, ...]
    smoothing: float
    settled: bool = False


def cocluster(
    counts: CountsLike,
    n_topics: int,
    n_image_clusters: int | None = None,
    *,
    image_labels: ArrayLike | None = None,
    start: ArrayLike | None = None,
    n_init: int | None = None,
    max_iter: int = 20,
    random_state: int | np.random.Generator | None = 0,
    threads: Threads = SERIAL,
) -> CoClustering:
    """Merge words into topics and images into clusters, losing as little information as possible.

    Args:
        counts (array or sparse matrix): The counts, (images, words).
        n_topics (int): The number of topics.
        n_image_clusters (int or None, default None): The number of image clusters. None means a
            quarter of the images, and at most 256.
        image_labels (array or None, default None): Whole numbers from 0 that fix each image's
            cluster, such as its class.
        start (array or None, default None): Each word's first topic. Without it, the topics start
            from words that are far apart.
        n_init (int or None, default None): How many starts run a few rounds before the best goes
            on. None means 2 to 20, with more for smaller matrices, or 1 with `start`.
        max_iter (int, default 20): The most rounds.
        random_state (int, Generator or None, default 0): The seed.
        threads (Threads, default one thread): An open pool of threads. To use several cores, call
            `WordTopics`, which opens one.

    Returns:
        CoClustering: `word_labels` has each word's topic and `image_labels` each image's cluster,
        with -1 for an empty column or row. `loss` is the mutual information lost, in bits, and
        `losses` its course over the rounds. `table` has the summed counts, (clusters, topics).

    Raises:
        InputError: If a count is negative or not finite, every count is zero, there are more
            topics than words, or `image_labels` or `start` does not fit the matrix.

    Examples:
        >>> import viswords as vw
        >>> counts = [[4, 5, 0, 0], [5, 4, 0, 0], [0, 0, 3, 6], [0, 0, 6, 3]]
        >>> found = vw.cocluster(counts, n_topics=2, n_image_clusters=2)
        >>> sorted(found.table.round().ravel().tolist())
        [0.0, 0.0, 18.0, 18.0]
    """
    matrix = as_counts(counts)
    check_whole("n_topics", n_topics)
    count_of(n_topics, matrix.shape[1], "n_topics")
    check_whole("max_iter", max_iter)
    if not matrix.nnz:
        raise InputError("Every count is zero, so there are no topics to find.")
    if n_init is None:
        n_init = 1 if start is not None else min(max(_ENTRIES_FOR_STARTS // matrix.nnz, 2), 20)
    check_whole("n_init", n_init)
    images, words = np.flatnonzero(np.diff(matrix.indptr)), np.flatnonzero(images_with_word(matrix))
    fixed = _given(image_labels, matrix.shape[0], 2**31, "image_labels", images)
    first = _given(start, matrix.shape[1], n_topics, "start", words)
    if image_labels is not None:
        n_image_clusters = int(np.asarray(image_labels).max()) + 1
    elif n_image_clusters is None:
        n_image_clusters = min(max(len(images) // 4, 2), 256, len(images))
    else:
        check_whole("n_image_clusters", n_image_clusters, most=matrix.shape[0])

    total = matrix.data.sum()
    joint = matrix[images][:, words] / total
    problem = _Problem(
        Profiles.of(joint), Profiles.of(joint.T.tocsr()), n_topics, n_image_clusters, fixed
    )
    inner, outer = (threads, SERIAL) if n_init == 1 else (SERIAL, threads)

    def trial(rng: np.random.Generator) -> _State:
        return problem.improve(problem.begin(first, rng), min(_TRIAL_ROUNDS, max_iter), inner)

    trials = outer.map(trial, np.random.default_rng(random_state).spawn(n_init))
    best = problem.improve(max(trials, key=lambda state: state.kept[-1]), max_iter, threads)

    word_labels, labels = (np.full(side, -1, np.int32) for side in matrix.shape[::-1])
    word_labels[words], labels[images] = best.topics, best.clusters
    losses = (information(joint) - np.array(best.kept)).clip(0)
    return CoClustering(word_labels, labels, losses, best.table.T * total)


def cocluster_by_labels(
    counts: CountsLike, indicator: np.ndarray, n_topics: int, **options: Unpack[SearchOptions]
) -> CoClustering:
    """`cocluster` with the classes as image clusters. `indicator` is images x classes booleans.

    An image with several labels counts for each of them, and is reported under its first.
    """
    matrix, indicator = as_counts(counts), np.asarray(indicator, bool)
    check_classes(indicator, matrix.shape[0])
    images, classes = np.nonzero(indicator)
    found = cocluster(matrix[images], n_topics, image_labels=classes, **options)
    labels = np.full(len(indicator), -1, np.int32)
    labelled, first = np.unique(images, return_index=True)
    labels[labelled] = found.image_labels[first]
    return dataclasses.replace(found, image_labels=labels)


def _given(
    given: ArrayLike | None, length: int, limit: int, name: str, used: np.ndarray
) -> np.ndarray | None:
    if given is None:
        return None
    labels = np.asarray(given)
    if labels.shape != (length,) or labels.dtype.kind not in "iu" or not (
        0 <= labels[used].min() <= labels.max() < limit
    ):  # fmt: skip
        raise InputError(f"{name} must be {length} whole numbers from 0 to {limit - 1}.")
    return np.asarray(labels[used], np.int32)


@dataclass(frozen=True, eq=False)
class _Problem:
    images: Profiles
    words: Profiles
    n_topics: int
    n_clusters: int
    fixed_clusters: np.ndarray | None

    def begin(self, topics: np.ndarray | None, rng: np.random.Generator) -> _State:
        clusters = self.fixed_clusters
        if clusters is None:
            images = self.images if topics is None else self.images.over(topics, self.n_topics)
            clusters = images.seed(self.n_clusters, rng)
        words = self.words.over(clusters, self.n_clusters)
        if topics is None:
            topics = words.seed(self.n_topics, rng)
        table = words.table(topics, self.n_topics)
        return _State(topics, clusters, table, (information(table),), _FIRST_SMOOTHING)

    def improve(self, state: _State, max_rounds: int, threads: Threads) -> _State:
        while len(state.kept) <= max_rounds and not state.settled:
            clusters, table = state.clusters, state.table
            words = self.words.over(clusters, self.n_clusters)
            topics = words.reassign(table, state.smoothing, threads)
            table = words.table(topics, self.n_topics)
            if self.fixed_clusters is None:
                images = self.images.over(topics, self.n_topics)
                clusters = images.reassign(table.T, state.smoothing, threads)
                table = images.table(clusters, self.n_clusters).T
            kept = information(table)
            if kept < state.kept[-1]:  # moves are chosen with smoothing, but judged without
                topics, clusters, table = state.topics, state.clusters, state.table
                kept = state.kept[-1]
            stalled = kept - state.kept[-1] <= _LEAST_GAIN * kept
            smoothing = max(0 if stalled else state.smoothing * _COOLING, _LAST_SMOOTHING)
            settled = stalled and state.smoothing == _LAST_SMOOTHING
            state = _State(topics, clusters, table, (*state.kept, kept), smoothing, settled)
        return state


def information(joint: np.ndarray | sparse.csr_array) -> float:
    """The mutual information, in bits, between the rows and columns of a table that sums to 1."""

    def entropy(shares: np.ndarray) -> float:
        shares = shares[shares > 0]
        return -float(np.sum(shares * np.log2(shares)))

    entries = joint if isinstance(joint, np.ndarray) else joint.data
    return entropy(joint.sum(axis=0)) + entropy(joint.sum(axis=1)) - entropy(entries)

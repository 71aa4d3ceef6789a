"""The counts from which words are ranked, merged and weighted."""

import dataclasses
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from viswords.encoders.channel import Channel, Channels
from viswords.encoders.histogram import Histogram
from viswords.runtime.seeding import rng_for
from viswords.training.corpus import Corpus

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix

MOST_IMAGES_FOR_WORDS = 10_000


def some_images(
    corpus: Corpus, images: np.ndarray, seed: int, most: int | None = None
) -> np.ndarray:
    """The readable images, or if they are too many, some from each class in turn."""
    images, most = corpus.readable_of(images), most or MOST_IMAGES_FOR_WORDS
    if len(images) <= most:
        return images
    images = rng_for(seed, "images for words").permutation(images)
    turns = np.full(len(images), len(images))
    for inside in corpus.dataset.labels.indicator[images].T:
        turns[inside] = np.minimum(turns[inside], np.arange(inside.sum()))
    return np.sort(images[np.argsort(turns, kind="stable")[:most]])


def counters(channels: Sequence[Channel]) -> list[tuple[Channel, Histogram]]:
    """The channels that count words, each with its counter."""
    return [(each, each.encoder.counter) for each in channels if each.encoder.counter]


def word_counts(corpus: Corpus, channels: Sequence[Channel], images: np.ndarray) -> csr_matrix:
    """images x the words of all the histograms."""
    from scipy.sparse import hstack

    parts = [counter.word_counts(corpus.rows(each, images)) for each, counter in counters(channels)]
    return hstack(parts, "csr")


def cell_counts(channels: Sequence[Channel], rows: Sequence[Iterable[np.ndarray]]) -> csr_matrix:
    """(images x cells) x the words of all the histograms, from each channel's rows."""
    from scipy.sparse import hstack

    parts = [
        counter.cell_counts(its_rows).reshape(-1, counter.n_columns).tocsr()
        for channel, its_rows in zip(channels, rows, strict=True)
        if (counter := channel.encoder.counter)
    ]
    return hstack(parts, "csr")


def with_idf(corpus: Corpus, channels: Channels, images: np.ndarray) -> Channels:
    """Smoothed as in scikit-learn: dense words are in nearly every image, and must not weigh 0."""
    from viswords.words.counts import images_with_word, merge_columns

    weighted = {}
    for channel, counter in counters(channels):
        counts = word_counts(corpus, [channel], images)
        spread = images_with_word(merge_columns(counts, counter.word_map, counter.n_columns))
        idf = (np.log((1 + len(images)) / (1 + spread)) + 1).astype(np.float32)
        weighted[channel] = channel.with_encoder(dataclasses.replace(counter, idf=idf))
    return tuple(weighted.get(channel, channel) for channel in channels)

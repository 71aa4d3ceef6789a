"""Ranking the words of all the histograms together, and keeping the best."""

import dataclasses
from collections.abc import Iterator

import numpy as np

from viswords.encoders.channel import Channel, Channels
from viswords.encoders.histogram import Histogram
from viswords.encoders.sampling import Sample
from viswords.model.diagnostics import RankedWords
from viswords.runtime.seeding import rng_for
from viswords.settings import count_of
from viswords.training.corpus import Corpus
from viswords.training.trial import Trial
from viswords.training.vocabularies import Samples
from viswords.training.word_counts import some_images, word_counts
from viswords.vocabulary.codebook import Codebook, for_clustering
from viswords.words.ranking import Ranking, rank

_WORDS_AT_EACH_END = 12


def ranking_for(corpus: Corpus, trial: Trial, channels: Channels) -> Ranking:
    settings = trial.settings
    images = some_images(corpus, trial.images_for_words, settings.random_state)
    return corpus.once(rank_vocabularies, channels, images, settings.rank_by, settings.random_state)


def rank_vocabularies(
    corpus: Corpus, channels: Channels, images: np.ndarray, rank_by: str, seed: int
) -> Ranking:
    counts, labels = word_counts(corpus, channels, images), corpus.dataset.labels.indicator[images]
    return rank(counts, labels, rank_by, rng_for(seed, "ranking"))


def keep_best_words(corpus: Corpus, trial: Trial, channels: Channels, samples: Samples) -> Channels:
    """A vocabulary that keeps no word is left out, and its descriptors are no longer computed."""
    settings = trial.settings
    if settings.keep is None:
        return channels
    ranking = ranking_for(corpus, trial, channels)
    best = ranking.best(count_of(settings.keep, settings.n_words, "keep"))
    sample_of = dict(zip(map(id, corpus.extractors), samples, strict=True))
    kept = []
    for channel, counter, words in _by_channel(channels, best):
        if counter is None or len(words) == counter.n_words:
            kept.append(channel)
        elif len(words) and trial.drop_words:
            columns = np.full(counter.n_words, -1, np.int32)
            columns[words] = np.arange(len(words))
            kept.append(channel.with_encoder(dataclasses.replace(counter, word_map=columns)))
        elif len(words):
            sample = sample_of[id(channel.extractor)]
            subset = corpus.once(_subset, counter, words, sample, settings.random_state)
            kept.append(channel.with_encoder(subset))
    return tuple(kept)


def ranked_words(ranking: Ranking, channels: Channels) -> RankedWords:
    """What a model keeps of the ranking of these channels' words."""
    count = max(min(_WORDS_AT_EACH_END, len(ranking.order) // 2), 1)
    ends = np.concatenate([ranking.order[:count], ranking.order[-count:]]).astype(np.int32)
    measures = {
        name: np.atleast_2d(values)[:, ends].max(axis=0)
        for name, values in ranking.measures.items()
    }
    of_ends = tuple(
        channel.with_encoder(counter.with_codebook(Codebook(counter.codebook.centroids[words])))
        for channel, counter, words in _by_channel(channels, np.unique(ends))
        if counter and len(words)
    )
    order, scores = ranking.order.astype(np.int32), ranking.scores.astype(np.float32)
    return RankedWords(order, scores, ends, measures, of_ends)


def _by_channel(
    channels: Channels, words: np.ndarray
) -> Iterator[tuple[Channel, Histogram | None, np.ndarray]]:
    """Each channel with its counter, and which of its own words are among `words`."""
    for channel in channels:
        counter = channel.encoder.counter
        n_words = counter.n_words if counter else 0
        yield channel, counter, words[words < n_words]
        words = words[words >= n_words] - n_words


def _subset(
    corpus: Corpus, counter: Histogram, words: np.ndarray, sample: Sample, seed: int
) -> Histogram:
    points, rng = for_clustering(counter.points(sample.descriptors)), rng_for(seed, "kept words")
    return counter.with_codebook(
        counter.codebook.subset(words, points, rng, corpus.runtime.threads)
    )

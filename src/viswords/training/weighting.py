"""How much each vocabulary counts, and each level of the grid."""

import dataclasses
import functools
import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from viswords.encoders.channel import Channel, Channels
from viswords.encoders.vectors import Vectors
from viswords.runtime.workers import Threads, slices
from viswords.training.corpus import Corpus
from viswords.training.ridge_judge import RidgeJudge
from viswords.training.word_counts import some_images

_MOST_IMAGES, _IMAGES_FOR_SPREAD = 1600, 200
_PANEL_BYTES = 300 << 20
_DECAYS = (0.5, 1.0, 0.2)
"""What a level weighs against the coarser one before it. The first is used if none is better."""
_FACTORS = (1 / 4, 4, 1 / 40, 40)
_MANY_IMAGES = 100
_ROWS_PER_TASK = 400


@dataclass(frozen=True)
class Mix:
    """Each channel's share of the vectors' spread, by its extractor's `id`, and the decay."""

    shares: tuple[tuple[int, float], ...]
    decay: float


def choose_mix(corpus: Corpus, channels: Channels, images: np.ndarray, seed: int) -> Mix:
    """The extractors' usual shares, unless other ones do clearly better on held-out images."""
    images = some_images(corpus, images[~corpus.blank[images]], seed, _MOST_IMAGES)
    labels, groups = corpus.dataset.labels.take(images), corpus.groups[images]
    shares = np.array([channel.extractor.usual_share for channel in channels])
    shares, decay = shares / shares.sum(), _DECAYS[0]
    if sum(np.unique(groups[inside]).size > 1 for inside in labels.indicator.T) > 1:
        threads = corpus.runtime.threads
        statistics = [
            _level_statistics(corpus.vectors([channel], images), threads, with_grams=True)
            for channel in channels
        ]
        judge = RidgeJudge(labels, groups)

        def mixed(shares: np.ndarray, decay: float) -> np.ndarray:
            total = np.zeros((len(images), len(images)), np.float32)
            for channel, share, (sizes, grams) in zip(channels, shares, statistics, strict=True):
                weights = _squared_weights(channel, share, decay, sizes).astype(np.float32)
                total += np.tensordot(weights, grams, 1)
            return total

        has_levels = any(len(channel.encoder.grid) > 1 for channel in channels)
        decays = _DECAYS if has_levels else _DECAYS[:1]
        decay = _clear_winner(decays, lambda each: judge.credits(mixed(shares, each)), threads)
        mixes = _candidates(shares)
        shares = _clear_winner(mixes, lambda each: judge.credits(mixed(each, decay)), threads)
    extractors = (id(channel.extractor) for channel in channels)
    return Mix(tuple(zip(extractors, shares.tolist(), strict=True)), decay)


def weighted(
    corpus: Corpus, channels: Channels, learned: Channels, mix: Mix, images: np.ndarray, seed: int
) -> Channels:
    """Scale each channel to its share. One that has lost most of its `learned` words gets less."""
    images = some_images(corpus, images, seed, _IMAGES_FOR_SPREAD)
    chosen, before = dict(mix.shares), {id(c.extractor): c.encoder.n_words for c in learned}
    shares = [
        chosen[id(c.extractor)] * np.sqrt((c.encoder.n_words or 1) / (before[id(c.extractor)] or 1))
        for c in channels
    ]

    def scaled(channel: Channel, share: float) -> Channel:
        plain = corpus.vectors([Channel(channel.extractor, channel.encoder)], images)
        sizes, _ = _level_statistics(plain, corpus.runtime.threads, with_grams=False)
        squares = _squared_weights(channel, share, mix.decay, sizes)
        return dataclasses.replace(channel, weights=tuple(np.sqrt(squares).tolist()), share=share)

    return tuple(map(scaled, channels, (np.array(shares) / sum(shares)).tolist(), strict=True))


def _squared_weights(channel: Channel, share: float, decay: float, sizes: np.ndarray) -> np.ndarray:
    """For each level. `sizes` is as `_level_statistics` gives it."""
    squares, spread = sizes
    fineness = np.argsort(np.argsort(channel.encoder.grid))
    weights = decay**fineness / squares.clip(1e-12)
    # A channel that hardly varies must not have its rounding errors blown up.
    return np.asarray(share * weights / max(weights @ spread, 1e-3))


def _candidates(usual: np.ndarray) -> list[np.ndarray]:
    """The usual shares, and those with one of them raised or lowered. None falls to nothing."""
    changes = np.eye(len(usual), dtype=bool)[: 1 if len(usual) == 2 else None]
    factors = _FACTORS if len(usual) <= 3 else _FACTORS[:2]
    others = [usual * np.where(one, factor, 1) for factor in factors for one in changes]
    return [usual, *(shares / shares.sum() for shares in others if len(usual) > 1)]


def _clear_winner[T](
    candidates: Sequence[T], credits_of: Callable[[T], np.ndarray], threads: Threads
) -> T:
    """The first, unless another beats it by a standard error, or with few images by three."""
    if len(candidates) == 1:
        return candidates[0]
    credits = np.array(list(threads.map(credits_of, candidates)))
    best = int(credits.mean(axis=1).argmax())
    gains = credits[best] - credits[0]
    n_errors = 1 if len(gains) >= _MANY_IMAGES else 3
    return candidates[best if gains.mean() > n_errors * gains.std() / np.sqrt(len(gains)) else 0]


def _level_statistics(
    vectors: Vectors, threads: Threads, with_grams: bool
) -> tuple[np.ndarray, np.ndarray]:
    """For each level of one channel: its sizes, and the lower half of its centred Gram matrix.

    The sizes are the vectors' mean squared length, and their spread about their mean. Wide vectors
    are taken some columns at a time.
    """
    levels, n_images = vectors.vector_map.parts[0].level_of_values, len(vectors)
    sizes = np.zeros((2, levels.max() + 1))
    grams = np.zeros((sizes.shape[1], *[n_images if with_grams else 0] * 2), np.float32)
    panel = np.empty((n_images, min(_PANEL_BYTES // (4 * n_images), len(levels))), np.float32)
    parts = slices(len(grams[0]), _ROWS_PER_TASK)
    pairs = [(rows, others) for at, rows in enumerate(parts) for others in parts[: at + 1]]

    def fill(rows: slice, columns: slice) -> None:
        panel[rows, : columns.stop - columns.start] = vectors.block(rows)[:, columns]

    def multiply(pair: tuple[slice, slice], block: np.ndarray, level: int) -> None:
        grams[level][pair] += block[pair[0]] @ block[pair[1]].T

    for columns in slices(len(levels), panel.shape[1]):
        threads.run(functools.partial(fill, columns=columns), slices(n_images, 8))
        its_levels = levels[columns]
        edges = [0, *(np.flatnonzero(np.diff(its_levels)) + 1), len(its_levels)]
        for start, end in itertools.pairwise(edges):
            block, level = panel[:, start:end], int(its_levels[start])
            mean = block.mean(axis=0)
            block -= mean
            spread = np.einsum("ij,ij->i", block, block).mean()
            sizes[:, level] += spread + mean @ mean, spread
            threads.run(functools.partial(multiply, block=block, level=level), pairs)
    return sizes, grams

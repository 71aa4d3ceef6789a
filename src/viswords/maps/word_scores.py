"""An SVM's scores straight from a window's words.

A window's vector is mostly zeros, and making it would take longer than finding its words. For the
usual kernel maps a value is a power of a count, scaled so that the channel has unit length. So only
the counts that occur are visited.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from viswords.classifiers.familiarity import MOST_GIST_VALUES
from viswords.classifiers.svm.linear import LinearSVM
from viswords.encoders.grid import grid_of
from viswords.encoders.histogram import Histogram
from viswords.maps.lattices import WordCounter
from viswords.model.prediction import Scorer
from viswords.runtime import simd
from viswords.runtime.jit import kernel
from viswords.runtime.simd import aligned, load, store

_POWERS = {"cbrt": 1 / 3, "sqrt": 1 / 2}
_LANES = 16


@dataclass(frozen=True, eq=False)
class _ChannelWeights:
    """`weights` is (groups of classes, values, `_LANES`), and holds each value's gain too."""

    encoder: Histogram
    gains: np.ndarray
    weights: np.ndarray

    def add_scores(
        self, counter: WordCounter, places: np.ndarray, scores: np.ndarray
    ) -> np.ndarray:
        """Add this channel's part to `scores`, and give the windows' gists, at any length."""
        encoder, grid, n_words = self.encoder, grid_of(self.encoder.grid), len(counter.regions)
        power = _POWERS[encoder.kernel_map]
        of_count = np.arange(n_words + 1, dtype=np.float32) ** np.float32(power)
        of_column = np.ones(encoder.n_columns, np.float32) if encoder.idf is None else encoder.idf
        counts = np.zeros((grid.n_regions + grid.n_cells, encoder.n_columns), np.uint32)
        lists = np.empty((3, len(encoder.grid) * n_words + 1), np.uint32)
        gists = np.zeros((len(places), encoder.n_columns), np.float32)
        _add_scores(
            counter.words(places), counter.regions, encoder.word_map, grid.cells_of_region,
            of_count, of_column ** np.float32(power), self.gains, self.weights,
            counts[: grid.n_regions], counts[grid.n_regions :], lists, lists[0].view(np.float32),
            scores, gists,
        )  # fmt: skip
        return gists


@dataclass(frozen=True, eq=False)
class WordScorer:
    """It gives what `Scorer` would, for the models that `of` accepts."""

    channels: Sequence[_ChannelWeights]
    biases: np.ndarray

    @classmethod
    def of(cls, scorer: Scorer) -> Self | None:
        svm, vector_map = scorer.classifier, scorer.vector_map
        encoders = [part for part in vector_map.parts if isinstance(part, Histogram)]
        if not isinstance(svm, LinearSVM) or len(encoders) < len(vector_map.parts):
            return None
        if any(e.kernel_map not in _POWERS or e.n_columns > MOST_GIST_VALUES for e in encoders):
            return None
        gains = np.ones(svm.width, np.float32) if vector_map.gains is None else vector_map.gains
        padded = np.pad(svm.class_weights() * gains, ((0, -svm.n_classes % _LANES), (0, 0)))
        channels = []
        for encoder, span in zip(encoders, vector_map.spans, strict=True):
            weights = aligned((len(padded) // _LANES, encoder.width, _LANES), np.float32)
            weights[...] = padded[:, span].reshape(-1, _LANES, encoder.width).swapaxes(1, 2)
            channels.append(
                _ChannelWeights(encoder, gains[span][:: encoder.n_columns].copy(), weights)
            )
        return cls(channels, svm.biases)

    def scores_and_gists(
        self, counters: Sequence[WordCounter], places: np.ndarray
    ) -> tuple[np.ndarray, list[np.ndarray]]:
        scores = np.zeros((len(places), len(self.channels[0].weights) * _LANES), np.float32)
        pairs = zip(self.channels, counters, strict=True)
        gists = [channel.add_scores(counter, places, scores) for channel, counter in pairs]
        return scores[:, : len(self.biases)] + self.biases, gists


@kernel
def _add_scores(
    words: np.ndarray,
    regions: np.ndarray,
    word_map: np.ndarray,
    cells_of_region: np.ndarray,
    of_count: np.ndarray,
    of_column: np.ndarray,
    gains: np.ndarray,
    weights: np.ndarray,
    in_regions: np.ndarray,
    in_cells: np.ndarray,
    lists: np.ndarray,
    values: np.ndarray,
    scores: np.ndarray,
    gists: np.ndarray,
) -> None:
    """The counts come and leave as zeros. `values` takes the room of the first of `lists`.

    An entry of a list holds a region or a cell in its upper half, and a column in its lower.
    Lists grow without a branch, which would be mispredicted for every other word.
    """
    region_list, cell_list, positions = lists[0], lists[1], lists[2]
    n_columns, half, lower = np.uintp(len(of_column)), np.uintp(16), np.uintp(0xFFFF)
    for window in range(len(words)):
        its_words, gist, n_listed, n_values = words[window], gists[window], np.uintp(0), np.uintp(0)
        for at in range(len(regions)):
            if word_map[np.uintp(its_words[at])] >= 0:
                region, column = np.uintp(regions[at]), np.uintp(word_map[np.uintp(its_words[at])])
                region_list[n_listed] = region << half | column
                n_listed += np.uintp(in_regions[region, column] == 0)
                in_regions[region, column] += 1

        for entry in region_list[:n_listed]:
            region, column = entry >> half, entry & lower
            count, in_regions[region, column] = in_regions[region, column], 0
            for level in range(cells_of_region.shape[1]):
                cell = np.uintp(cells_of_region[region, level])
                cell_list[n_values] = cell << half | column
                n_values += np.uintp(in_cells[cell, column] == 0)
                in_cells[cell, column] += count

        squares = np.float32(1e-30)
        for at in range(n_values):
            cell, column = cell_list[at] >> half, cell_list[at] & lower
            values[at] = value = of_count[in_cells[cell, column]] * of_column[column]
            in_cells[cell, column], positions[at] = 0, cell * n_columns + column
            squares += value * value
            gist[column] += value * gains[cell]

        for group in range(len(weights)):
            total = simd.repeat(np.float32(0), _LANES)
            for at in range(n_values):
                row = group * weights.shape[1] + np.intp(positions[at])
                total = total + load(weights, row * _LANES, _LANES) * values[at]
            first = window * scores.shape[1] + group * _LANES
            store(scores, first, load(scores, first, _LANES) + total / np.sqrt(squares))

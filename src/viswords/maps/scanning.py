"""Scoring every window of a large image, a block of windows at a time."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import batched
from typing import NamedTuple, cast

import numpy as np

from viswords.classifiers.answers import AnswerRule
from viswords.data.looks import Look
from viswords.data.runner import ImageJob
from viswords.encoders.channel import Encoded
from viswords.errors import ImageError, InputError
from viswords.features.reader import ImageReader
from viswords.maps.block import Block, read_block
from viswords.maps.lattices import WordCounter
from viswords.maps.sharing import SharedBlock, Sharing, sharing_for
from viswords.maps.windows import Windows
from viswords.maps.word_scores import WordScorer
from viswords.model.fitted import Model
from viswords.model.prediction import Scorer
from viswords.rasters import Raster
from viswords.runtime.context import Runtime
from viswords.runtime.workers import slices

GAPS = ("no data", "empty", "unfamiliar", "unsure")
_NO_DATA, _EMPTY, _UNFAMILIAR, _UNSURE = range(1, 5)
_CROPS_A_SIDE = 8
_MOST_PIXELS_A_SIDE = 2048
_WORTH_SHARING = 1 / 8
_VECTOR_BYTES_AT_ONCE = 1 << 22
_WINDOWS_AT_ONCE = 48


@dataclass(frozen=True, eq=False)
class Scan:
    """Arrays of the map's rows and columns.

    Attributes:
        labels: 0 for none, and k for the model's k-th class.
        gaps: 0 where there is a label, and otherwise 1 more than the reason's place in `GAPS`.
        probabilities: with the classes last. They are 0 where there is no data or nothing to see.
    """

    labels: np.ndarray
    gaps: np.ndarray
    probabilities: np.ndarray | None

    @classmethod
    def empty(cls, shape: tuple[int, ...], n_classes: int, with_probabilities: bool) -> Scan:
        probabilities = np.zeros((*shape, n_classes), np.float32) if with_probabilities else None
        labels = np.zeros(shape, np.min_scalar_type(n_classes))
        return cls(labels, np.zeros(shape, np.uint8), probabilities)

    def smooth(self, sigma: float, least_score: float) -> None:
        """Average each window's probabilities with its neighbours', and label it again.

        `sigma` is in windows. One that has no data, is empty or is unfamiliar stays so, and has
        no say.
        """
        from scipy.ndimage import gaussian_filter

        assert self.probabilities is not None
        has_say = (self.labels > 0) | (self.gaps == _UNSURE)
        weights = gaussian_filter(has_say.astype(np.float32), sigma, mode="constant")
        for plane in np.moveaxis(self.probabilities, 2, 0):
            sums = gaussian_filter(plane * has_say, sigma, mode="constant")
            np.divide(sums, weights, out=plane, where=has_say)
        is_sure = self.probabilities.max(axis=2) >= least_score
        self.labels[has_say] = ((self.probabilities.argmax(axis=2) + 1) * is_sure)[has_say]
        self.gaps[has_say] = np.where(is_sure[has_say], 0, _UNSURE)


def scan(
    model: Model,
    raster: Raster,
    windows: Windows,
    runtime: Runtime,
    min_score: float | None = None,
    keep_probabilities: bool = True,
) -> Scan:
    """The blocks depend on nothing but the model and the windows, and so neither does the map."""
    if not isinstance(model.reader, ImageReader):
        raise InputError("This model takes descriptor arrays, so it cannot map an image.")
    scorer = Scorer.of(model, runtime)
    sharing = sharing_for(model.reader, tuple(scorer.make_rows.channels), windows)
    rule = AnswerRule(model.calibration, None, min_score)
    word_scorer = WordScorer.of(scorer) if sharing else None
    scanner = _BlockScanner(raster, windows, scorer, sharing, word_scorer, rule)
    whole = Scan.empty(windows.shape, len(model.classes), keep_probabilities)
    blocks = list(windows.blocks(scanner.windows_a_side))
    with runtime.progress("Mapping", whole.labels.size) as advance:
        for where, part in zip(blocks, runtime.spread(scanner, blocks), strict=True):
            whole.labels[where], whole.gaps[where] = part.labels, part.gaps
            if whole.probabilities is not None:
                whole.probabilities[where] = part.probabilities
            advance(part.labels.size)
    return whole


class _Scores(NamedTuple):
    """For some windows: their (row, column), raw scores, blankness and largest strangeness."""

    places: np.ndarray
    scores: np.ndarray
    blank: np.ndarray
    strangeness: np.ndarray


@dataclass(frozen=True, eq=False)
class _BlockScanner:
    """All that a worker needs. Without `sharing`, each window is described as a crop."""

    raster: Raster
    windows: Windows
    scorer: Scorer
    sharing: Sharing | None
    word_scorer: WordScorer | None
    rule: AnswerRule

    @property
    def scale(self) -> float:
        return self.windows.scale * (self.sharing.reading_scale if self.sharing else 1)

    @property
    def windows_a_side(self) -> int:
        room = _MOST_PIXELS_A_SIDE / self.scale - max(self.windows.size)
        most = self.sharing.windows_a_side if self.sharing else _CROPS_A_SIDE
        return min(max(int(room / self.windows.step) + 1, 1), most)

    def __call__(self, where: tuple[slice, slice]) -> Scan:
        context = self.sharing.context if self.sharing else 0
        block = read_block(self.raster, self.windows, where, self.scale, context)
        found = Scan.empty(block.shape, self.scorer.classifier.n_classes, True)
        assert found.probabilities is not None
        if self.raster.is_slide:
            found.gaps[block.is_glass] = _EMPTY
        found.gaps[block.lacks_data] = _NO_DATA
        try:
            parts = list(self._scored(block, found.gaps == 0))
        except ImageError as error:
            raise InputError(f"{self.raster.name}: {error}") from None
        if not parts:
            return found

        places, scores, blank, strangeness = map(np.concatenate, zip(*parts, strict=True))
        at = tuple(places.T)
        answers = self.rule.answers(scores, blank, strangeness)
        best = np.where(answers.chosen, answers.probabilities, -1).argmax(axis=1)
        labelled, unfamiliar = answers.chosen.any(axis=1), strangeness > 1
        # Outside a slide, what looks like glass may be snow or paper that the model knows.
        empty = blank | (unfamiliar & block.is_glass[at]) if unfamiliar.any() else blank
        found.labels[at], found.probabilities[at] = labelled * (best + 1), answers.probabilities
        reasons = [0, _EMPTY, _UNFAMILIAR]
        found.gaps[at] = np.select([labelled, empty, unfamiliar], reasons, _UNSURE)
        return found

    def _scored(self, block: Block, wanted: np.ndarray) -> Iterator[_Scores]:
        shareable, shared = wanted & block.is_whole, None
        if self.sharing and shareable.mean() > _WORTH_SHARING:
            shared = self.sharing.describe(block, shareable)
        if shared:
            wanted[*shared.places.T] = False
            yield from self._from_words(shared) if self.word_scorer else self._from_rows(shared)
        places = np.argwhere(wanted)
        crops = (self.scorer.make_rows(ImageJob(block.crop(*place))) for place in places)
        yield from self._from_encoded(places, crops)

    def _from_rows(self, shared: SharedBlock) -> Iterator[_Scores]:
        encoded = (
            Encoded([make(*place) for make in shared.makers], Look(flaws=flaws))
            for place, flaws in zip(shared.places.tolist(), shared.flaws, strict=True)
        )
        return self._from_encoded(shared.places, encoded)

    def _from_encoded(self, places: np.ndarray, encoded: Iterator[Encoded]) -> Iterator[_Scores]:
        at_once = min(max(_VECTOR_BYTES_AT_ONCE // (4 * self.scorer.vector_map.width), 1), 64)
        for part, batch in zip(
            slices(len(places), at_once), batched(encoded, at_once, strict=False), strict=True
        ):
            scored = self.scorer.score([(each, b"") for each in batch])
            columns = zip(*((s.scores, s.blank, s.strangeness.max()) for s in scored), strict=True)
            yield _Scores(places[part], *map(np.array, columns))

    def _from_words(self, shared: SharedBlock) -> Iterator[_Scores]:
        assert self.word_scorer
        counters, familiarity = cast("list[WordCounter]", shared.makers), self.scorer.familiarity
        for part in slices(len(shared.places), _WINDOWS_AT_ONCE):
            scores, gists = self.word_scorer.scores_and_gists(counters, shared.places[part])
            strangeness = np.zeros(len(scores))
            if familiarity:
                strangeness = familiarity.strangeness(gists, shared.flaws[part]).max(axis=1)
            yield _Scores(shared.places[part], scores, np.zeros(len(scores), bool), strangeness)

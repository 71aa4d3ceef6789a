"""Scoring every window of a large image, a block of windows at a time."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from viswords.classifiers.answers import AnswerRule
from viswords.data.runner import ImageJob
from viswords.encoders.channel import Encoded
from viswords.errors import ImageError, InputError
from viswords.features.reader import ImageReader
from viswords.maps.block import Block, read_block
from viswords.maps.sharing import Sharing, sharing_for
from viswords.maps.windows import Windows
from viswords.model.fitted import Model
from viswords.model.prediction import Scored, Scorer
from viswords.rasters import Raster
from viswords.runtime.context import Runtime
from viswords.runtime.workers import batches

GAPS = ("no data", "empty", "unfamiliar", "unsure")
_NO_DATA, _EMPTY, _UNFAMILIAR, _UNSURE = range(1, 5)
_CROPS_A_SIDE = 8
_MOST_PIXELS_A_SIDE = 2048
_WORTH_SHARING = 1 / 8
_VECTOR_BYTES_AT_ONCE = 1 << 21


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
    def empty(cls, shape: tuple[int, ...], n_classes: int, with_probabilities: bool) -> "Scan":
        probabilities = np.zeros((*shape, n_classes), np.float32) if with_probabilities else None
        labels = np.zeros(shape, np.min_scalar_type(n_classes))
        return cls(labels, np.zeros(shape, np.uint8), probabilities)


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
    sharing = sharing_for(model.reader, scorer.make_rows.channels, windows)
    rule = AnswerRule(model.calibration, None, min_score)
    scanner = _BlockScanner(raster, windows, scorer, sharing, rule)
    whole = Scan.empty(windows.shape, len(model.classes), keep_probabilities)
    blocks = list(windows.blocks(scanner.windows_a_side))
    with runtime.progress("Mapping", whole.labels.size) as advance:
        for where, part in zip(blocks, runtime.spread(scanner, blocks), strict=True):
            whole.labels[where], whole.gaps[where] = part.labels, part.gaps
            if whole.probabilities is not None:
                whole.probabilities[where] = part.probabilities
            advance(part.labels.size)
    return whole


@dataclass(frozen=True, eq=False)
class _BlockScanner:
    """All that a worker needs. Without `sharing`, each window is described as a crop."""

    raster: Raster
    windows: Windows
    scorer: Scorer
    sharing: Sharing | None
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
            scored = dict(self._scored(block, found.gaps == 0))
        except ImageError as error:
            raise InputError(f"{self.raster.name}: {error}") from None
        if not scored:
            return found

        at = tuple(np.array(list(scored)).T)
        scores = np.array([each.scores for each in scored.values()])
        blank = np.array([each.blank for each in scored.values()])
        strangeness = np.array([each.strangeness for each in scored.values()]).max(axis=1)
        answers = self.rule.answers(scores, blank, strangeness)
        best = np.where(answers.chosen, answers.probabilities, -1).argmax(axis=1)
        labelled, unfamiliar = answers.chosen.any(axis=1), strangeness > 1
        # Outside a slide, what looks like glass may be snow or paper that the model knows.
        empty = blank | (unfamiliar & block.is_glass[at]) if unfamiliar.any() else blank
        found.labels[at], found.probabilities[at] = labelled * (best + 1), answers.probabilities
        reasons = [0, _EMPTY, _UNFAMILIAR]
        found.gaps[at] = np.select([labelled, empty, unfamiliar], reasons, _UNSURE)
        return found

    def _scored(self, block: Block, wanted: np.ndarray) -> Iterable[tuple[tuple[int, int], Scored]]:
        at_once = min(max(_VECTOR_BYTES_AT_ONCE // (4 * self.scorer.vector_map.width), 1), 64)
        for batch in batches(self._encoded(block, wanted), at_once):
            scored = self.scorer.score([(encoded, b"") for _, encoded in batch])
            yield from zip((at for at, _ in batch), scored, strict=True)

    def _encoded(
        self, block: Block, wanted: np.ndarray
    ) -> Iterator[tuple[tuple[int, int], Encoded]]:
        shareable = wanted & block.is_whole
        if self.sharing and shareable.mean() > _WORTH_SHARING:
            for at, encoded in self.sharing.encode(block, shareable):
                wanted[at] = False
                yield at, encoded
        for row, column in np.argwhere(wanted).tolist():
            yield (row, column), self.scorer.make_rows(ImageJob(block.crop(row, column)))

"""Scoring settings on held-out images, with what their models cost."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from viswords.encoders.grid import grid_of
from viswords.experiments.methods import Shrinking
from viswords.experiments.own_splits import SplitsLike, checked_splits
from viswords.experiments.own_transformer import OwnTransform
from viswords.experiments.scoring import Scorer
from viswords.experiments.summary import Row, means_of
from viswords.model.file import saved_size
from viswords.model.fitted import Model
from viswords.model.prediction import score_images
from viswords.runtime.context import Runtime
from viswords.runtime.seeding import rng_for
from viswords.settings import Settings
from viswords.training.corpus import Corpus
from viswords.training.fitting import Fitted, fit_many
from viswords.training.trial import Trial
from viswords.validation.fold_count import fold_count
from viswords.validation.splits import Split, check_groups_per_class, make_folds

if TYPE_CHECKING:
    from sklearn.base import BaseEstimator

type Transformers = Mapping[str, BaseEstimator | Callable[[int], BaseEstimator]]

_IMAGES_TO_TIME = 12


@dataclass(frozen=True, eq=False)
class CrossValidation:
    """`are_folds` is False for a user's own splits, which need not hold every class."""

    splits: list[Split]
    scorer: Scorer
    are_folds: bool

    @classmethod
    def of(
        cls, corpus: Corpus, scorer: Scorer, folds: int, splits: SplitsLike | None, seed: int
    ) -> CrossValidation:
        dataset, groups = corpus.dataset, corpus.groups
        if splits is not None:
            return cls(checked_splits(splits, dataset, groups), scorer, are_folds=False)
        folds = fold_count(dataset, groups, folds)
        pairs = make_folds(dataset.labels, groups, folds, rng_for(seed, "folds"))
        return cls(pairs, scorer, are_folds=True)

    @property
    def n_held_out(self) -> int:
        return len(np.unique(np.concatenate([test for _, test in self.splits])))

    def fits(
        self, corpus: Corpus, candidates: Sequence[Settings]
    ) -> Iterator[tuple[int, Fitted, np.ndarray]]:
        """For each candidate and split: the candidate's position, its fit, and the held-out set."""
        plan = [(at, *split) for at in range(len(candidates)) for split in self.splits]
        trials = [Trial(candidates[at], train, self.scorer.calibrated) for at, train, _ in plan]
        for number, fitted in enumerate(fit_many(corpus, trials)):
            if self.are_folds and number == 0:
                self._check_readable(corpus)
            at, _, test = plan[number]
            yield at, fitted, test

    def score_shrinkings(
        self, corpus: Corpus, settings: Settings, shrinkings: list[Shrinking]
    ) -> tuple[dict[Shrinking, list[float]], dict[Shrinking, Row]]:
        """Give each one's score in each split, and its further columns, such as its costs."""
        candidates = [settings.replace(**shrinking.changes) for shrinking in shrinkings]
        scores: dict[Shrinking, list[float]] = {shrinking: [] for shrinking in shrinkings}
        further: dict[Shrinking, list[dict[str, float]]] = {each: [] for each in shrinkings}
        costs: dict[Shrinking, Row] = {}
        for at, fitted, test in self.fits(corpus, candidates):
            shrinking, images = shrinkings[at], fitted.corpus.readable_of(test)
            truth, answers = fitted.labels.take(images), fitted.answers(images)
            scores[shrinking].append(self.scorer.score(truth, answers))
            further[shrinking].append(self.scorer.beside(truth, answers))
            if shrinking not in costs:
                model_bytes, predict_seconds = costs_of(fitted)
                costs[shrinking] = {"model_bytes": model_bytes, "predict_seconds": predict_seconds}
        return scores, {each: means_of(further[each]) | costs[each] for each in shrinkings}

    def score_transformers(
        self, corpus: Corpus, settings: Settings, transformers: Transformers, sizes: list[int]
    ) -> dict[Shrinking, list[float]]:
        results = {}
        for name, given in transformers.items():
            is_made = hasattr(given, "fit") and not isinstance(given, type)
            for transformer in [given] if is_made else map(given, sizes):
                transform = OwnTransform(transformer, settings.kernel_map != "none")
                trials = [
                    Trial(settings, train, self.scorer.calibrated, transform=transform)
                    for train, _ in self.splits
                ]
                scores, widths = [], []
                for (_, test), fit in zip(self.splits, fit_many(corpus, trials), strict=True):
                    scores.append(self.scorer(fit, test))
                    widths.append(fit.classifier.width // grid_of(settings.grid).n_cells)
                results[Shrinking(name, round(np.mean(widths)))] = scores
        return results

    def _check_readable(self, corpus: Corpus) -> None:
        """Only after the first pass is it known which files can be read."""
        read = np.flatnonzero(corpus.readable)
        purpose = f"{len(self.splits)} folds, not counting unreadable files"
        labels = corpus.dataset.labels.take(read)
        check_groups_per_class(labels, corpus.groups[read], len(self.splits), purpose)


def costs_of(fitted: Fitted) -> tuple[int, float]:
    """The model's bytes, and its seconds an image."""
    model = fitted.model()
    return saved_size(model), _seconds_per_image(model, fitted.corpus.dataset.images)


def _seconds_per_image(model: Model, images: Sequence[object]) -> float:
    """From file to score on one thread; the quicker of two runs, as the first warms up."""
    images = images[:: max(len(images) // _IMAGES_TO_TIME, 1)]
    times = []
    for _ in range(2):
        start = time.perf_counter()
        list(score_images(model, images, Runtime()))
        times.append(time.perf_counter() - start)
    return min(times) / len(images)

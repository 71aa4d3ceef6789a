"""Cross-validating the ways to shrink a vocabulary, beside their controls."""

import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from viswords.data.sources import as_dataset
from viswords.errors import InputError
from viswords.experiments.methods import changes_for, trial_for, with_controls
from viswords.experiments.own_splits import checked_splits
from viswords.experiments.own_transformer import score_with
from viswords.experiments.recommendation import recommend
from viswords.experiments.scoring import Scorer, Scoring
from viswords.experiments.summary import Row, held_out_ratio, negated, summarise
from viswords.model.file import saved_size
from viswords.model.fitted import Model
from viswords.model.prediction import score_images
from viswords.runtime.context import Runtime, open_runtime
from viswords.settings import (
    COMPARED_SIZES,
    CONTROLS,
    FOLDS,
    METHODS,
    RUNTIME_OPTIONS,
    Settings,
    check_choice,
    count_of,
)  # fmt: skip
from viswords.shell_command import train_command
from viswords.training.fitting import fit_trial, scores_of
from viswords.training.seeding import rng_for
from viswords.training.train import check_trainable
from viswords.training.workshop import Trial, Workshop
from viswords.validation.splits import Split, check_groups_per_class, make_folds

_IMAGES_TO_TIME = 12


@dataclass(frozen=True, eq=False)
class Comparison(Sequence[Row]):
    """A tidy table: a sequence of dictionaries, which ``pandas.DataFrame(comparison)`` takes.

    Attributes:
        results: the rows, one for each method and size. `scores` holds each fold's score.
        scoring: the name of the score.
        recommendation: the advice, in plain words.
        recommended: the arguments of `ImageClassifier` that differ from the compared settings.
        command: the ``viswords train`` command for it.
        splits: each fold's training and held-out positions.
    """

    results: list[Row]
    scoring: str
    recommendation: str
    recommended: dict[str, Any]
    command: str
    splits: list[Split]

    def __len__(self) -> int:
        return len(self.results)

    def __getitem__(self, index: Any) -> Any:
        return self.results[index]

    @property
    def fold_scores(self) -> list[Row]:
        """One row for each method, size and fold."""
        return [
            {"method": row["method"], "size": row["size"], "fold": fold, "score": score}
            for row in self.results
            for fold, score in enumerate(row["scores"])
        ]

    def summary(self) -> dict[str, Any]:
        names = ("scoring", "results", "recommendation", "recommended", "command")
        return {"n_folds": len(self.splits)} | {name: getattr(self, name) for name in names}


def compare(
    images: Any,
    labels: Any = None,
    *,
    methods: Iterable[str] = METHODS,
    sizes: Iterable[int | float | str] = COMPARED_SIZES,
    folds: int = FOLDS,
    groups: Any = None,
    splits: Any = None,
    scoring: Scoring | None = None,
    transformers: Mapping[str, Any] | None = None,
    **settings: Any,
) -> Comparison:
    """Cross-validate ways of shrinking, beside all words, random words and a smaller k-means.

    Args:
        images, labels, groups: as for `ImageClassifier.fit`.
        methods: any of "chang", "mi", "frequency", "topics-images", "topics-labels" and
            "topics-roles".
        sizes: counts of words or topics, or shares of the vocabulary.
        folds: how many stratified, grouped folds.
        splits: instead of `folds`, (training, held-out) positions, or a scikit-learn splitter.
        scoring: a score's name as `evaluate` gives it, or a function of (true, predicted) labels.
            By default mean class accuracy, or with several labels mean average precision. Higher
            is better, unless the function's name ends in `_loss` or `_error`.
        transformers: your own ways, by name. Each is a scikit-learn transformer of word counts,
            or a function from a size to one.
        settings: any arguments of `ImageClassifier`.
    """
    options = {name: settings.pop(name) for name in RUNTIME_OPTIONS if name in settings}
    base = Settings.of(**settings)
    if base.keep is not None or base.n_topics is not None:
        raise InputError("compare chooses keep and n_topics itself. Use methods and sizes instead.")
    if base.encoding != "histogram":
        raise InputError(
            f"compare shrinks word counts, and the {base.encoding} encoding has none. "
            "Use --encoding histogram."
        )
    methods = [methods] if isinstance(methods, str) else list(methods)
    for method in methods:
        check_choice("each of methods", method, (*METHODS, *CONTROLS))
    if taken := set(transformers or ()) & {*METHODS, *CONTROLS}:
        raise InputError(f"A transformer cannot be named {taken.pop()}. Choose another name.")
    sizes = sizes if isinstance(sizes, Iterable) and not isinstance(sizes, str) else [sizes]
    counts = sorted({count_of(size, base.n_words, "a size") for size in sizes})
    if not counts:
        raise InputError("sizes is empty. Give at least one.")
    dataset = as_dataset(images, labels, groups)
    check_trainable(dataset)
    scorer = Scorer.of(scoring, dataset.labels)

    with open_runtime(**options) as runtime, Workshop(dataset, base, runtime) as shop:
        if are_folds := splits is None:
            splits = make_folds(dataset.labels, shop.groups, folds, rng_for(base, "folds"))
        else:
            splits = checked_splits(splits, dataset, shop.groups)
        own = _score_transformers(shop, base, splits, transformers or {}, counts, scorer)
        counts += [size for _, size in own if size <= base.n_words]
        ways = with_controls(methods, counts, base.n_words)
        trials = [(trial_for(*way, base, train), test) for way in ways for train, test in splits]
        shop.prepare(trial for trial, _ in trials)
        if are_folds:  # only now is it known which files can be read
            read = np.flatnonzero(shop.readable)
            purpose = f"{folds} folds, not counting unreadable files"
            check_groups_per_class(dataset.labels.take(read), shop.groups[read], folds, purpose)
        rows = _score_ways(shop, ways, trials, scorer, own, splits)

    advice, choice = recommend(rows)
    changes = changes_for(choice["method"], choice["size"])
    rows = list(map(negated, rows)) if scorer.is_loss else rows
    command = train_command(base.replace(**changes), dataset.arguments)
    return Comparison(rows, scorer.name, advice, changes, command, splits)


def run_trials(
    shop: Workshop, trials: Sequence[tuple[Trial, np.ndarray]], scorer: Scorer
) -> Iterator[tuple[float, Model]]:
    """Fit each trial and score it on its held-out images, with the passes over images shared."""
    shop.prepare(trial for trial, _ in trials)
    with shop.runtime.progress("Fitting and scoring", len(trials)) as advance:
        for trial, test in trials:
            model, test = fit_trial(shop, trial, scorer.calibrated).model, test[shop.readable[test]]
            yield scorer(shop, test, scores_of(shop, model, test), model.calibration), model
            advance(1)


def _score_ways(
    shop: Workshop,
    ways: list[tuple[str, int]],
    trials: list[tuple[Trial, np.ndarray]],
    scorer: Scorer,
    own: dict[tuple[str, int], list[float]],
    splits: list[Split],
) -> list[Row]:
    scores: dict[tuple[str, int], list[float]] = defaultdict(list)
    costs = {}
    for at, (score, model) in enumerate(run_trials(shop, trials, scorer)):
        scores[way := ways[at // len(splits)]].append(score)
        if way not in costs:
            costs[way] = saved_size(model), _seconds_per_image(model, shop)
    rows = summarise(scores | own, held_out_ratio(splits))
    for row in rows:
        row["model_bytes"], row["predict_seconds"] = costs.get(
            (row["method"], row["size"]), [None] * 2
        )
    return sorted(rows, key=lambda row: (row["method"] != "all", row["size"]))


def _seconds_per_image(model: Model, shop: Workshop) -> float:
    """From file to score on one thread; the quicker of two runs, as the first warms up."""
    images = shop.dataset.images[:: max(len(shop.dataset) // _IMAGES_TO_TIME, 1)]
    times = []
    for _ in range(2):
        start = time.perf_counter()
        list(score_images(model, iter(images), Runtime()))
        times.append(time.perf_counter() - start)
    return min(times) / len(images)


def _score_transformers(
    shop: Workshop,
    base: Settings,
    splits: list[Split],
    transformers: Mapping[str, Any],
    sizes: list[int],
    scorer: Scorer,
) -> dict[tuple[str, int], list[float]]:
    results = {}
    for name, given in transformers.items():
        shop.prepare(Trial(base, train) for train, _ in splits)
        is_made = hasattr(given, "fit") and not isinstance(given, type)
        for transformer in [given] if is_made else map(given, sizes):
            scores, widths = [], []
            for train, test in splits:
                test = test[shop.readable[test]]
                score, width = score_with(transformer, shop, Trial(base, train), test, scorer)
                scores.append(score)
                widths.append(width)
            results[name, round(np.mean(widths))] = scores
    return results

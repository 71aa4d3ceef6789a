"""Cross-validating the ways to shrink a vocabulary, beside their controls."""

import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeAlias, overload

import numpy as np

from viswords.data.inputs import DataLike, GroupsLike, LabelsLike
from viswords.data.sources import as_dataset
from viswords.encoders.grid import grid_of
from viswords.errors import InputError
from viswords.experiments.methods import Shrinking, with_controls
from viswords.experiments.own_splits import SplitsLike, checked_splits
from viswords.experiments.own_transformer import OwnTransform
from viswords.experiments.recommendation import recommend
from viswords.experiments.scoring import Scorer, Scoring
from viswords.experiments.summary import Row, held_out_ratio, negated, summarise
from viswords.model.file import saved_size
from viswords.model.fitted import Model
from viswords.model.prediction import score_images
from viswords.runtime.context import Runtime, open_runtime, pop_runtime_options
from viswords.runtime.seeding import rng_for
from viswords.settings import (
    COMPARED_SIZES,
    CONTROLS,
    FOLDS,
    METHODS,
    Settings,
    check_choice,
    count_of,
)  # fmt: skip
from viswords.shell_command import train_command
from viswords.training.corpus import Corpus
from viswords.training.fitting import fit_many
from viswords.training.train import check_trainable
from viswords.training.trial import Trial
from viswords.validation.fold_count import fold_count
from viswords.validation.splits import Split, check_groups_per_class, make_folds

if TYPE_CHECKING:
    from sklearn.base import BaseEstimator

Transformers: TypeAlias = "Mapping[str, BaseEstimator | Callable[[int], BaseEstimator]]"

_IMAGES_TO_TIME = 12


@dataclass(frozen=True, eq=False)
class Comparison(Sequence[Row]):
    """What `compare` gives: a sequence of dictionaries, which ``pandas.DataFrame`` takes.

    Attributes:
        results (list of dict): The rows, one for each "method" and "size". "scores" has each
            fold's score, and "mean" and "std" sum them up. "difference" is the lead over
            "control", the better control of that size, and "low" and "high" are its 95% interval.
            The three that end in "_from_all" are the same against all the words. "model_bytes"
            and "predict_seconds" are the costs.
        scoring (str): The name of the score.
        recommendation (str): The advice, in plain words.
        recommended (dict): The arguments of `ImageClassifier` that differ from the compared ones.
        command (str): The ``viswords train`` command for the recommended model.
        splits (list of pairs of ndarray): Each fold's training and held-out positions.

    Examples:
        >>> import viswords as vw
        >>> found = vw.compare("photos/train", methods=["mi"], sizes=[10], folds=2, n_words=30)
        >>> len(found), found.scoring, len(found[0]["scores"])
        (4, 'mean_class_accuracy', 2)
        >>> best = vw.ImageClassifier(n_words=30).set_params(**found.recommended)
    """

    results: list[Row]
    scoring: str
    recommendation: str
    recommended: dict[str, Any]
    command: str
    splits: list[Split]

    def __len__(self) -> int:
        return len(self.results)

    @overload
    def __getitem__(self, index: int) -> Row: ...

    @overload
    def __getitem__(self, index: slice) -> list[Row]: ...

    def __getitem__(self, index: int | slice) -> Row | list[Row]:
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
        """Give the results and the advice as plain values.

        Returns:
            dict: What ``viswords compare --json`` prints.

        Examples:
            >>> import viswords as vw
            >>> found = vw.compare("photos/train", methods=[], sizes=[10], folds=2, n_words=30)
            >>> found.summary()["n_folds"]
            2
        """
        names = ("scoring", "results", "recommendation", "recommended", "command")
        return {"n_folds": len(self.splits)} | {name: getattr(self, name) for name in names}


def compare(
    images: DataLike,
    labels: LabelsLike | None = None,
    *,
    methods: Iterable[str] = METHODS,
    sizes: Iterable[int | float | str] | int | float = COMPARED_SIZES,
    folds: int = FOLDS,
    groups: GroupsLike | None = None,
    splits: SplitsLike | None = None,
    scoring: Scoring | None = None,
    transformers: "Transformers | None" = None,
    preset: str = "default",
    **settings: object,
) -> Comparison:
    """Cross-validate ways of shrinking, beside all words, random words and a smaller k-means.

    Args:
        images (path, Dataset or iterable of images): A folder, a table or a `Dataset`, or paths,
            arrays or Pillow images.
        labels (sequence or None, default None): With a list of images, each one's label or labels.
        methods (iterable of str, default all of them): Any of "chang", "mi", "frequency",
            "topics-images", "topics-labels" and "topics-roles". The controls always run.
        sizes (iterable of int, float or str, default ("2%", "5%", "10%")): Counts of words or
            topics, or shares of the vocabulary.
        folds (int, default 5): How many stratified, grouped folds.
        groups (sequence or None, default None): Each image's group, such as its patient. None
            takes the groups that `load_dataset` finds.
        splits (splitter, iterable of pairs or None, default None): Instead of `folds`, a
            scikit-learn splitter, or pairs of training and held-out positions.
        scoring (str, function or None, default None): A score's name as `evaluate` gives it, or a
            function of the true and the predicted labels. None means mean class accuracy, or with
            several labels mean average precision. Higher is better, unless the function's name
            ends in ``_loss`` or ``_error``.
        transformers (dict or None, default None): Your own methods, by name. Each is a
            scikit-learn transformer of word counts, or a function from a size to one.
        preset (str, default "default"): The preset that the settings start from.
        **settings: Any other arguments of `ImageClassifier`, except `keep` and `n_topics`.

    Returns:
        Comparison: A row for each method and size, and a recommendation.

    Raises:
        InputError: If a method, size or setting is wrong, the encoding has no word counts, a class
            has too few images or groups for the folds, or a split has a group on both sides.

    Examples:
        >>> import viswords as vw
        >>> rows = vw.compare("photos/train", methods=["mi"], sizes=[10], folds=2, n_words=30)
        >>> [(row["method"], row["size"]) for row in rows]
        [('all', 30), ('kmeans', 10), ('random', 10), ('mi', 10)]
    """
    options = pop_runtime_options(settings)
    base = Settings.of(preset, **settings)
    if base.keep is not None or base.n_topics is not None:
        raise InputError("compare chooses keep and n_topics itself. Use methods and sizes instead.")
    if not base.has_counts:
        raise InputError(
            f"compare shrinks word counts, and the {base.encoding} encoding has none. "
            "Use --encoding histogram."
        )
    methods = [methods] if isinstance(methods, str) else list(methods)
    for method in methods:
        check_choice("each of methods", method, (*METHODS, *CONTROLS))
    taken = set(transformers or ()) & {*METHODS, *CONTROLS}
    if taken:
        raise InputError(f"A transformer cannot be named {taken.pop()}. Choose another name.")
    sizes = sizes if isinstance(sizes, Iterable) and not isinstance(sizes, str) else [sizes]
    counts = sorted({count_of(size, base.n_words, "a size") for size in sizes})
    if not counts:
        raise InputError("sizes is empty. Give at least one.")
    dataset = as_dataset(images, labels, groups)
    check_trainable(dataset)
    scorer = Scorer.of(scoring, dataset.labels)

    with open_runtime(**options) as runtime, Corpus(dataset, base, runtime) as corpus:
        if splits is None:
            folds = fold_count(dataset, corpus.groups, folds)
            rng = rng_for(base.random_state, "folds")
            pairs = make_folds(dataset.labels, corpus.groups, folds, rng)
        else:
            pairs = checked_splits(splits, dataset, corpus.groups)
        validation = _CrossValidation(corpus, base, pairs, scorer, are_folds=splits is None)
        own = validation.score_transformers(transformers or {}, counts)
        counts += [size for _, size in own if size <= base.n_words]
        scores, costs = validation.score(with_controls(methods, counts, base.n_words))

    rows = summarise(scores | own, held_out_ratio(pairs))
    for row in rows:
        its_costs = costs.get(Shrinking(row["method"], row["size"]), (None, None))
        row["model_bytes"], row["predict_seconds"] = its_costs
    rows.sort(key=lambda row: (row["method"] != "all", row["size"]))
    advice, choice = recommend(rows)
    changes = Shrinking(choice["method"], choice["size"]).changes
    rows = list(map(negated, rows)) if scorer.is_loss else rows
    command = train_command(base.replace(**changes), dataset.arguments)
    return Comparison(rows, scorer.name, advice, changes, command, pairs)


@dataclass(frozen=True, eq=False)
class _CrossValidation:
    corpus: Corpus
    settings: Settings
    splits: list[Split]
    scorer: Scorer
    are_folds: bool

    def score(
        self, shrinkings: list[Shrinking]
    ) -> tuple[dict[Shrinking, list[float]], dict[Shrinking, tuple[int, float]]]:
        """Give each one's score in each split, and its first model's bytes and seconds an image."""
        plan = [(shrinking, *split) for shrinking in shrinkings for split in self.splits]
        trials = [
            Trial(self.settings.replace(**shrinking.changes), train, self.scorer.calibrated)
            for shrinking, train, _ in plan
        ]
        scores: dict[Shrinking, list[float]] = {shrinking: [] for shrinking in shrinkings}
        costs: dict[Shrinking, tuple[int, float]] = {}
        for (shrinking, _, test), fitted in zip(plan, fit_many(self.corpus, trials), strict=True):
            if self.are_folds and not costs:
                self._check_readable()
            scores[shrinking].append(self.scorer(fitted, test))
            if shrinking not in costs:
                model = fitted.model()
                costs[shrinking] = saved_size(model), self._seconds_per_image(model)
        return scores, costs

    def score_transformers(
        self, transformers: "Transformers", sizes: list[int]
    ) -> dict[Shrinking, list[float]]:
        results = {}
        for name, given in transformers.items():
            is_made = hasattr(given, "fit") and not isinstance(given, type)
            for transformer in [given] if is_made else map(given, sizes):
                transform = OwnTransform(transformer, self.settings.kernel_map != "none")
                trials = [
                    Trial(self.settings, train, self.scorer.calibrated, transform=transform)
                    for train, _ in self.splits
                ]
                scores, widths = [], []
                for (_, test), fit in zip(self.splits, fit_many(self.corpus, trials), strict=True):
                    scores.append(self.scorer(fit, test))
                    widths.append(fit.classifier.width // grid_of(self.settings.grid).n_cells)
                results[Shrinking(name, round(np.mean(widths)))] = scores
        return results

    def _check_readable(self) -> None:
        """Only after the first pass is it known which files can be read."""
        corpus, read = self.corpus, np.flatnonzero(self.corpus.readable)
        purpose = f"{len(self.splits)} folds, not counting unreadable files"
        labels = corpus.dataset.labels.take(read)
        check_groups_per_class(labels, corpus.groups[read], len(self.splits), purpose)

    def _seconds_per_image(self, model: Model) -> float:
        """From file to score on one thread; the quicker of two runs, as the first warms up."""
        dataset = self.corpus.dataset
        images = dataset.images[:: max(len(dataset) // _IMAGES_TO_TIME, 1)]
        times = []
        for _ in range(2):
            start = time.perf_counter()
            list(score_images(model, images, Runtime()))
            times.append(time.perf_counter() - start)
        return min(times) / len(images)

"""Cross-validating the presets, or the ways to shrink a vocabulary beside their controls."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, overload

from viswords.data.inputs import DataLike, GroupsLike, LabelsLike
from viswords.data.labelled import Dataset
from viswords.data.sources import as_dataset
from viswords.errors import InputError, counted
from viswords.experiments.cross_validation import CrossValidation, Transformers
from viswords.experiments.drawing import results_html
from viswords.experiments.methods import Shrinking, with_controls
from viswords.experiments.own_splits import SplitsLike
from viswords.experiments.preset_choice import PresetsLike, choose_candidates, named_presets
from viswords.experiments.preset_scores import score_presets
from viswords.experiments.provenance import provenance_of
from viswords.experiments.recommendation import recommend, recommend_preset
from viswords.experiments.scoring import Scorer, Scoring
from viswords.experiments.summary import Row, held_out_ratio, negated, summarise, without_scores
from viswords.report.names import shrinking_in_words
from viswords.report.result_tables import score_in_words
from viswords.runtime.context import RuntimeOptions, open_runtime, pop_runtime_options
from viswords.runtime.tabular import Tabular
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
from viswords.training.train import check_trainable
from viswords.validation.splits import Split


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Tabular, Sequence[Row]):
    """What `compare` gives: a sequence of dictionaries, which ``pandas.DataFrame`` takes.

    It draws itself in a notebook, and `to_frame` gives its rows without each fold's scores.

    Attributes:
        results (list of dict): The rows, one for each "method" and "size". "scores" has each
            fold's score, and "mean" and "std" sum them up. "difference" is the lead over
            "control", the better control of that size, and "low" and "high" are its 95% interval.
            The three that end in "_from_all" are the same against all the words. "model_bytes"
            and "predict_seconds" are the costs, and "recommended" marks one row.
            With `presets` there is a row for each "preset", best first. Then "low" and "high" are
            the 95% interval of its own score, the three that end in "_from_best" set it against
            the first row, and "validation_seconds" is the time that all its folds took.
            On Pascal VOC, "voc_mean_average_precision" is VOC 2007's own 11-point score.
        scoring (str): The name of the score.
        recommendation (str): The advice, in plain words.
        recommended (dict): The arguments of `ImageClassifier` that differ from the compared ones.
        command (str): The ``viswords train`` command for the recommended model.
        splits (list of pairs of ndarray): Each fold's training and held-out positions.
        skipped (dict): For each preset that could not run, the reason.
        provenance (dict): The "data", "seed" and "version" of the run, and the "citations" of its
            methods. From the command line, also the "command".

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
    skipped: dict[str, str] = field(default_factory=dict)
    provenance: dict[str, Any] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.results)

    @overload
    def __getitem__(self, index: int) -> Row: ...

    @overload
    def __getitem__(self, index: slice) -> list[Row]: ...

    def __getitem__(self, index: int | slice) -> Row | list[Row]:
        return self.results[index]

    @property
    def of_presets(self) -> bool:
        """Whether the rows are presets, rather than ways to shrink."""
        return "preset" in self.results[0]

    @property
    def fold_scores(self) -> list[Row]:
        """One row for each fold of each method and size, or of each preset."""
        names = ("preset",) if self.of_presets else ("method", "size")
        return [
            {name: row[name] for name in names} | {"fold": fold, "score": score}
            for row in self.results
            for fold, score in enumerate(row["scores"])
        ]

    def headline(self) -> str:
        """Name the recommended row, and its score.

        Returns:
            str: One sentence.
        """
        row = next(row for row in self.results if row["recommended"])
        name = row["preset"] if self.of_presets else shrinking_in_words(row["method"], row["size"])
        return (
            f"{counted(len(self), 'preset' if self.of_presets else 'row')} over "
            f"{counted(len(self.splits), 'fold')}; use {name}, with "
            f"{score_in_words(self.scoring, row['mean'])}."
        )

    def records(self) -> list[Row]:
        """List the rows, without each fold's scores, which are in `fold_scores`.

        Returns:
            list of dict: The rows of ``results.csv``.
        """
        return without_scores(self.results)

    def html_body(self) -> str:
        """Draw the advice, the table and the plot for a notebook.

        Returns:
            str: HTML.
        """
        return results_html({"": self.results}, self.scoring, [self.recommendation], self.command)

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
        names = ("scoring", "results", "recommendation", "recommended", "command", "skipped")
        values = {name: getattr(self, name) for name in (*names, "provenance")}
        return {"n_folds": len(self.splits)} | values


def compare(
    images: DataLike,
    labels: LabelsLike | None = None,
    *,
    presets: PresetsLike | None = None,
    methods: Iterable[str] = METHODS,
    sizes: Iterable[int | float | str] | int | float = COMPARED_SIZES,
    folds: int = FOLDS,
    groups: GroupsLike | None = None,
    splits: SplitsLike | None = None,
    scoring: Scoring | None = None,
    transformers: Transformers | None = None,
    preset: str = "default",
    **settings: object,
) -> Comparison:
    """Cross-validate the presets, or ways of shrinking the vocabulary.

    Ways of shrinking are set beside all words, random words and a smaller k-means.

    Args:
        images (path, Dataset or iterable of images): A folder, a table or a `Dataset`, or paths,
            arrays or Pillow images.
        labels (sequence or None, default None): With a list of images, each one's label or labels.
        presets (iterable of str, str, bool or None, default None): Compare these presets instead
            of ways to shrink. True means all of them, but skips with a warning any that cannot
            run here. One name gives that preset's cross-validated score.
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
            They apply to every preset, but `weights` and `device` only to a network.

    Returns:
        Comparison: A row for each preset, or each method and size, and a recommendation.

    Raises:
        InputError: If a method, size or setting is wrong, the encoding has no word counts, a class
            has too few images or groups for the folds, or a split has a group on both sides.
        ImportError: If a preset that was named needs an extra that is not installed.

    Examples:
        >>> import viswords as vw
        >>> rows = vw.compare("photos/train", methods=["mi"], sizes=[10], folds=2, n_words=30)
        >>> [(row["method"], row["size"]) for row in rows]
        [('all', 30), ('kmeans', 10), ('random', 10), ('mi', 10)]
        >>> found = vw.compare("photos/train", presets=["default", "phow"], folds=2, n_words=30)
        >>> sorted(row["preset"] for row in found)
        ['default', 'phow']
        >>> best = vw.ImageClassifier(n_words=30).set_params(**found.recommended)
    """
    options = pop_runtime_options(settings)
    if settings.get("keep") is not None or settings.get("n_topics") is not None:
        raise InputError("compare chooses keep and n_topics itself. Use methods and sizes instead.")
    if presets is not None and presets is not False:
        if methods is not METHODS or sizes is not COMPARED_SIZES or transformers:
            raise InputError(
                "presets (--presets) compares whole presets, and methods, sizes and transformers "
                "compare ways to shrink one. Leave out one or the other."
            )
        if preset != "default":
            raise InputError(
                f"Give preset (--preset) or presets (--presets), not both. For the score of "
                f"{preset} alone, use --presets {preset}."
            )
        named, dataset = named_presets(presets), as_dataset(images, labels, groups)
        return _compare_presets(dataset, named, settings, folds, splits, scoring, options)

    base = Settings.of(preset, **settings)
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
        validation = CrossValidation.of(corpus, scorer, folds, splits, base.random_state)
        own = validation.score_transformers(corpus, base, transformers or {}, counts)
        counts += [size for _, size in own if size <= base.n_words]
        shrinkings = with_controls(methods, counts, base.n_words)
        scores, columns = validation.score_shrinkings(corpus, base, shrinkings)

    rows = summarise(scores | own, held_out_ratio(validation.splits))
    rows.sort(key=lambda row: (row["method"] != "all", row["size"]))
    advice, choice = recommend(rows, validation.n_held_out)
    for row in rows:
        unknown = dict.fromkeys(columns[shrinkings[0]])
        row |= columns.get(Shrinking(row["method"], row["size"]), unknown)
        row["recommended"] = row is choice
    changes = Shrinking(choice["method"], choice["size"]).changes
    rows = list(map(negated, rows)) if scorer.is_loss else rows
    command = train_command(base.replace(**changes), dataset.arguments)
    provenance = provenance_of(dataset, base.random_state, rows)
    return Comparison(
        rows, scorer.name, advice, changes, command, validation.splits, {}, provenance
    )


def _compare_presets(
    dataset: Dataset,
    named: list[str] | None,
    chosen: Mapping[str, object],
    folds: int,
    splits: SplitsLike | None,
    scoring: Scoring | None,
    options: RuntimeOptions,
) -> Comparison:
    check_trainable(dataset)
    scorer = Scorer.of(scoring, dataset.labels)
    with open_runtime(**options) as runtime:
        candidates, skipped = choose_candidates(named, chosen, dataset, runtime)
        rows, validation = score_presets(dataset, candidates, scorer, folds, splits)

    for row in rows:
        row["recommended"] = row is rows[0]
    shown = list(map(negated, rows)) if scorer.is_loss else rows
    best = shown[0]
    score = score_in_words(scorer.name, best["mean"], best["low"], best["high"])
    advice = recommend_preset(rows, score, validation.n_held_out)
    [settings] = (each.settings for each in candidates if each.settings.preset == best["preset"])
    changes: dict[str, Any] = {"preset": settings.preset}
    if chosen.get("weights") is not None:
        changes["weights"] = settings.weights  # a preset without a network would refuse them
    command = train_command(settings, dataset.arguments)
    provenance = provenance_of(dataset, settings.random_state, rows)
    return Comparison(
        shown, scorer.name, advice, changes, command, validation.splits, skipped, provenance
    )

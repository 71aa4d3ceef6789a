"""What the papers' protocols share."""

import itertools
import logging
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from viswords.data.labelled import Dataset
from viswords.errors import InputError, counted, some_of, warn
from viswords.experiments.drawing import results_html
from viswords.experiments.journal import Journal
from viswords.experiments.methods import Shrinking
from viswords.experiments.scoring import Scorer
from viswords.experiments.summary import Row, held_out_ratio, summarise, without_scores
from viswords.report.names import experiment_in_words
from viswords.runtime.context import Runtime
from viswords.runtime.tabular import Tabular
from viswords.settings import Settings
from viswords.training.corpus import Corpus
from viswords.training.fitting import fit_many
from viswords.validation.splits import Split


@dataclass(frozen=True, eq=False)
class Study:
    """The data that a protocol runs on, with each image's group, and where its results go."""

    dataset: Dataset
    groups: np.ndarray
    journal: Journal
    runtime: Runtime
    seed: int

    def take(self, images: np.ndarray) -> Study:
        return Study(
            self.dataset.take(images), self.groups[images], self.journal, self.runtime, self.seed
        )

    def corpus(self, settings: Settings) -> Corpus:
        """It has the study's groups, so copies are looked for and announced only once."""
        corpus = Corpus(self.dataset, settings, self.runtime)
        corpus.groups = self.groups
        return corpus

    def key(self, *parts: object) -> str:
        return self.journal.key(self.dataset.labels.indicator, self.groups, *parts)


@dataclass(frozen=True, repr=False)
class Findings(Tabular):
    """A protocol's results. They draw themselves in a notebook, and `to_frame` gives their rows.

    Attributes:
        panels: the columns that tell one experiment's rows from another's.
        results: rows as `compare` gives them, with those columns.
        tables: further tables, by name.
        notes: where this run differs from the paper.
        verdicts: for each "claim", its "verdict" in this run and the "evidence".
        provenance: the run's "data", "seed", "version" and "command", and the "citations".
        chance: the score of always answering yes, where that is of use.
    """

    title: str
    scoring: str
    panels: tuple[str, ...]
    results: list[Row] = field(default_factory=list)
    tables: dict[str, list[Row]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    verdicts: list[Row] = field(default_factory=list)
    provenance: Row = field(default_factory=dict)
    chance: float | None = None

    def by_panel(self) -> dict[str, list[Row]]:
        """Each experiment's rows, under its title."""

        def title(row: Row) -> str:
            return experiment_in_words({name: row[name] for name in self.panels})

        return {name: list(rows) for name, rows in itertools.groupby(self.results, title)}

    def headline(self) -> str:
        experiments = counted(len(self.by_panel()), "experiment")
        rows = counted(len(self.results), "row")
        return f"{self.title}: {self.scoring} in {experiments}, {rows} in all."

    def records(self) -> list[Row]:
        return without_scores(self.results)

    def html_body(self) -> str:
        notes = [*self.verdict_lines(), *self.notes]
        return results_html(self.by_panel(), self.scoring, notes, chance=self.chance)

    def verdict_lines(self) -> list[str]:
        return [
            f"{each['verdict'].capitalize()}: the claim that {each['claim']} {each['evidence']}"
            for each in self.verdicts
        ]


def score_shrinkings(
    study: Study,
    corpus: Corpus,
    settings: Settings,
    shrinkings: list[Shrinking],
    splits: Sequence[Split],
    word_images: np.ndarray | None = None,
) -> list[Row]:
    """The accuracy of each shrinking on each split. Only what the journal lacks is computed."""
    trials = [
        (shrinking.paper_trial(settings, train, word_images), test)
        for shrinking in shrinkings
        for train, test in splits
    ]
    keys = [study.key(trial, test) for trial, test in trials]
    missing = {
        key: trial for key, trial in zip(keys, trials, strict=True) if key not in study.journal
    }
    fits = fit_many(corpus, [trial for trial, _ in missing.values()])
    for (key, (_, test)), fitted in zip(missing.items(), fits, strict=True):
        study.journal[key] = Scorer("accuracy")(fitted, test)
    scores = np.reshape([study.journal[key] for key in keys], (len(shrinkings), -1)).tolist()
    return summarise(dict(zip(shrinkings, scores, strict=True)), held_out_ratio(splits))


def draw_two_parts(
    study: Study, n_first: int, n_second: int, rng: np.random.Generator
) -> tuple[Study, np.ndarray, np.ndarray]:
    """Draw two sets of images from each class, with no group in both.

    Give the study cut down to them, and their positions in it. A small class gives half its
    images to the first set.
    """
    labels = study.dataset.labels
    part_of_group: dict[int, int] = {}
    parts, left_out = np.full(len(labels), -1), []
    for name, inside in zip(labels.classes, labels.indicator.T, strict=True):
        images = rng.permutation(np.flatnonzero(inside))
        room = [min(n_first, len(images) // 2), n_second]
        n_groups = len(np.unique(study.groups[images]))
        firsts: set[int] = set()
        for image in images:
            # A few large groups would all be drawn for the first set, so it gets at most half.
            is_first = room[0] and len(firsts) < max(n_groups // 2, 1)
            part = part_of_group.setdefault(study.groups[image], 0 if is_first else 1)
            if part == 0:
                firsts.add(study.groups[image])
            if room[part]:
                parts[image], room[part] = part, room[part] - 1
        if not {0, 1} <= set(parts[images].tolist()):
            parts[images] = -1
            left_out.append(name)
    if len(labels.classes) - len(left_out) < 2:
        raise InputError("The protocol needs two classes with at least two groups of images each.")
    if left_out:
        warn(f"Left out classes with too few images or groups to split: {some_of(left_out, 20)}.")
    used = np.flatnonzero(parts >= 0)
    return study.take(used), np.flatnonzero(parts[used] == 0), np.flatnonzero(parts[used] == 1)


def announce(panel: Row) -> None:
    logging.getLogger("viswords").info(f"Running {experiment_in_words(panel)}.")

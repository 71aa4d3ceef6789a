"""Gupta and Bowden, section 5: topics against k-means, one yes-or-no task for each category."""

import dataclasses
import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from viswords.data.labelled import Labels
from viswords.errors import InputError, some_of, warn
from viswords.experiments.count_vectors import CountVectors
from viswords.experiments.methods import Shrinking, with_controls
from viswords.experiments.protocol import Findings, Study, announce
from viswords.experiments.summary import Row, held_out_ratio, summarise
from viswords.experiments.verdicts import against, verdict_on
from viswords.settings import Settings, count_of
from viswords.training.corpus import Corpus
from viswords.training.fitting import fit_many
from viswords.validation import metrics
from viswords.validation.splits import assign_parts

_NEIGHBOURS = 10
_ALWAYS_YES = 2 / 3
_METHODS = ("topics-images", "topics-images (random start)")
_SCALINGS = {"plain counts": CountVectors(False), "unit length": CountVectors(True)}


@dataclass(frozen=True)
class TopicsProtocol:
    words: Sequence[int] = (10_000,)
    sizes: Sequence[float] = (50, 100, 500, 1000, 5000)
    folds: int = 10

    @classmethod
    def quick(cls) -> TopicsProtocol:
        return cls((2000,), (50, 500), folds=3)

    def run(self, study: Study) -> Findings:
        rng = np.random.default_rng(study.seed)
        parts = assign_parts(study.dataset.labels, study.groups, [1] * self.folds, rng)
        tasks = self._tasks(study, parts, rng)
        splits = [
            (np.flatnonzero(parts != k), np.flatnonzero(parts == k)) for k in range(self.folds)
        ]
        findings = Findings(
            "Merging words into topics (Gupta and Bowden 2012)",
            "F1",
            ("words", "codebook", "histogram"),
            tables={"categories": []},
            chance=_ALWAYS_YES,
        )
        findings.notes.append(
            f"There are {self.folds} folds (the paper has 10). A fold's score is the mean F1 of "
            f"{len(tasks)} categories, each against as many negatives, where always answering yes "
            f"scores {_ALWAYS_YES:.1%}. The paper learns a codebook for each category, and its "
            "Eq. 3 uses plain counts; one codebook for all, and unit length, are our variants. It "
            "does not say how topics start, so the verdicts use our start, from words that look "
            "alike. Unlike the paper, codebooks and topics see only a fold's training images. "
            "The paper gives its results only as plots."
        )
        for n_words in self.words:
            settings = Settings.of(
                features="sift", pca=13, n_words=n_words, n_samples=max(10 * n_words, 100_000),
                max_iter=100, exact=True, max_size=None, grid=(1,), kernel_map="none",
                classifier="knn", n_neighbours=_NEIGHBOURS, random_state=study.seed,
            )  # fmt: skip
            sizes = [count_of(size, n_words, "a size") for size in self.sizes]
            shrinkings = with_controls(_METHODS, sizes, n_words)
            for codebook in ("for each category", "one for all"):
                announce({"words": n_words, "codebook": codebook})
                shared = [tasks] if codebook == "one for all" else [{at: tasks[at]} for at in tasks]
                by_codebook = [
                    self._f1(study, settings, shrinkings, parts, some, codebook == "one for all")
                    for some in shared
                ]
                by_scaling = np.concatenate(by_codebook, axis=3).swapaxes(0, 1)
                for scaling, scores in zip(_SCALINGS, by_scaling, strict=True):
                    panel = {"words": n_words, "codebook": codebook, "histogram": scaling}
                    means = dict(zip(shrinkings, scores.mean(axis=2).T.tolist(), strict=True))
                    findings.results.extend(
                        panel | row for row in summarise(means, held_out_ratio(splits))
                    )
                    by_task = scores.mean(axis=0).tolist()
                    findings.tables["categories"].extend(
                        panel | {"category": study.dataset.labels.classes[at], "method": method,
                                 "size": size, "f1": f1}
                        for (method, size), its_f1 in zip(shrinkings, by_task, strict=True)
                        for at, f1 in zip(tasks, its_f1, strict=True)
                    )  # fmt: skip
        findings.verdicts.extend(_verdicts(findings, held_out_ratio(splits)))
        return findings

    def _tasks(
        self, study: Study, parts: np.ndarray, rng: np.random.Generator
    ) -> dict[int, np.ndarray]:
        """For each category, a mask of its positives and of as many negatives in each fold."""
        labels, tasks, left_out = study.dataset.labels, {}, []
        negatives = ~labels.indicator & labels.counted
        for at, name in enumerate(labels.classes):
            chosen = labels.indicator[:, at].copy()
            sizes = np.bincount(parts[chosen], minlength=self.folds)
            for k, size in enumerate(sizes):
                chosen[rng.permutation(np.flatnonzero(negatives[:, at] & (parts == k)))[:size]] = (
                    True
                )
            if sizes.min() and chosen.sum() - np.bincount(parts[chosen]).max() >= _NEIGHBOURS:
                tasks[at] = chosen
            else:
                left_out.append(name)
        if not tasks:
            raise InputError(
                f"No category has enough images for {self.folds} folds. Lower --folds."
            )
        if left_out:
            warn(f"Left out categories that do not reach every fold: {some_of(left_out, 20)}.")
        return tasks

    def _f1(
        self,
        study: Study,
        settings: Settings,
        shrinkings: list[Shrinking],
        parts: np.ndarray,
        tasks: dict[int, np.ndarray],
        from_all_images: bool,
    ) -> np.ndarray:
        """(folds, scalings, shrinkings, tasks), with one codebook a fold for all of `tasks`."""
        used = np.flatnonzero(np.any(list(tasks.values()), axis=0) | from_all_images)
        study, parts = study.take(used), parts[used]
        tasks = {at: chosen[used] for at, chosen in tasks.items()}
        keys = [
            study.key(settings, *_SCALINGS, shrinkings, parts == k, list(tasks), *tasks.values())
            for k in range(self.folds)
        ]
        for k, key in enumerate(keys):
            if key not in study.journal:
                with study.corpus(settings) as corpus:
                    study.journal[key] = _score_fold(
                        corpus, settings, shrinkings, parts == k, tasks
                    )
        return np.array([study.journal[key] for key in keys])


def _verdicts(findings: Findings, ratio: float) -> list[Row]:
    """The paper's claim as it ran it, and then with each of our variants."""
    claims = {
        ("for each category", "plain counts"): "in the paper's protocol",
        ("for each category", "unit length"): "with histograms of unit length",
        ("one for all", "plain counts"): "with one codebook for all categories",
    }
    verdicts = []
    for experiment, how in claims.items():
        pairs = [
            pair
            for rows in findings.by_panel().values()
            if (rows[0]["codebook"], rows[0]["histogram"]) == experiment
            for pair in against(rows, "topics-images", "kmeans")
        ]
        verdict = verdict_on(f"topics beat k-means of the same size, {how}.", pairs, ratio)
        if useless := sum(max(a["mean"], b["mean"]) < _ALWAYS_YES for a, b in pairs):
            verdict["evidence"] += f" In {useless}, both score less than always answering yes."
        verdicts.append(verdict)
    return verdicts


def _score_fold(
    corpus: Corpus,
    settings: Settings,
    shrinkings: list[Shrinking],
    held_out: np.ndarray,
    tasks: dict[int, np.ndarray],
) -> list[list[list[float]]]:
    """The F1 of each scaling, shrinking and task. Words come from all the training images."""
    trials, tests = [], []
    for scaling, shrinking, category in itertools.product(_SCALINGS.values(), shrinkings, tasks):
        positive, chosen = corpus.dataset.labels.indicator[:, category], tasks[category]
        yes_or_no = Labels((True, False), np.column_stack([positive, ~positive]))
        train = np.flatnonzero(chosen & ~held_out)
        trial = shrinking.paper_trial(settings, train, np.flatnonzero(~held_out))
        trials.append(dataclasses.replace(trial, labels=yes_or_no, transform=scaling))
        tests.append(np.flatnonzero(chosen & held_out))
    scores = []
    for fitted, test in zip(fit_many(corpus, trials), tests, strict=True):
        images = corpus.readable_of(test)
        tally = metrics.Tally.of(fitted.labels.take(images), fitted.answers(images).chosen)
        scores.append(float(tally.f1[0]))
    return list(np.reshape(scores, (len(_SCALINGS), len(shrinkings), len(tasks))).tolist())

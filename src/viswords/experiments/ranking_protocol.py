"""Chang et al., sections 4.1 and 4.3: keypoint words, ranked and cut."""

import dataclasses
import itertools
import math
import time
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from viswords.data.labelled import Labels
from viswords.errors import InputError
from viswords.experiments import published
from viswords.experiments.methods import Shrinking, with_controls
from viswords.experiments.protocol import (
    Findings,
    Study,
    announce,
    draw_two_parts,
    score_shrinkings,
)
from viswords.experiments.summary import Row, held_out_ratio
from viswords.experiments.verdicts import against, verdict_on
from viswords.settings import Settings, count_of
from viswords.training.corpus import Corpus
from viswords.training.kept_words import ranking_for
from viswords.training.vocabularies import learn_vocabularies, take_samples
from viswords.validation.splits import Split, assign_parts

_VOC_2006 = ("bicycle", "bus", "car", "cat", "cow", "dog", "horse", "motorbike", "person", "sheep")
_SAMPLE = 250_000
_SIGNIFICANT = 0.05


@dataclass(frozen=True)
class RankingProtocol:
    features: Sequence[str] = ("sift", "surf")
    words: Sequence[int] = (10_000, 15_000, 20_000, 25_000)
    weightings: Sequence[str] = ("tf", "tf-idf")
    sizes: Sequence[float] = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)
    folds: int = 10
    repeats: int = 10

    @classmethod
    def quick(cls) -> RankingProtocol:
        return cls(("sift",), (10_000,), ("tf",), (0.1, 0.3), folds=3, repeats=1)

    def run(self, study: Study) -> Findings:
        findings = Findings(
            "Ranking words (Chang et al. 2017)",
            "accuracy",
            ("features", "words", "weighting", "classifier"),
            tables={"paper": [], "timing": []},
        )
        study, papers_data = _single_labelled(study, findings.notes)
        rng = np.random.default_rng(study.seed)
        study, word_images, others = draw_two_parts(study, 10, 50, rng)
        splits = self._splits(study, others, rng)
        findings.notes.append(
            f"The vocabulary and ranking come from {len(word_images):,} images, and "
            f"{len(others):,} others are cross-validated {self.repeats} x {self.folds}-fold (the "
            "paper: 10 x 10). The best size is picked on the reported score, as in the paper, "
            "which flatters it."
        )
        if not _can_be_significant(len(splits)):
            findings.notes.append(
                f"The paper's Mann-Whitney test is left out, because {len(splits)} folds could "
                "never pass it. Use --folds 4 or more."
            )
        for features, n_words in itertools.product(self.features, self.words):
            base = Settings.of(
                features=features, n_words=n_words, n_samples=max(_SAMPLE, 10 * n_words),
                max_size=None, grid=(1,), kernel_map="none", exact=True, random_state=study.seed,
            )  # fmt: skip
            sizes = [count_of(size, n_words, "a size") for size in self.sizes]
            shrinkings = with_controls(("chang", "chang (dropped)"), sizes, n_words)
            with study.corpus(base) as corpus:
                findings.tables["timing"].append(
                    _timing(study, corpus, base, word_images, papers_data)
                )
                for weighting, classifier in itertools.product(self.weightings, ("svm", "knn")):
                    values = features, n_words, weighting, classifier
                    panel = dict(zip(findings.panels, values, strict=True))
                    announce(panel)
                    settings = base.replace(weighting=weighting, classifier=classifier)
                    rows = score_shrinkings(
                        study, corpus, settings, shrinkings, splits, word_images
                    )
                    rows = _with_significance(rows)
                    findings.results.extend(panel | row for row in rows)
                    findings.tables["paper"].append(_beside_paper(panel, rows, papers_data))
        findings.verdicts.extend(_verdicts(findings, held_out_ratio(splits)))
        return findings

    def _splits(self, study: Study, images: np.ndarray, rng: np.random.Generator) -> list[Split]:
        labels, groups = study.dataset.labels.take(images), study.groups[images]
        rounds = [assign_parts(labels, groups, [1] * self.folds, rng) for _ in range(self.repeats)]
        splits = [(images[r != k], images[r == k]) for r in rounds for k in range(self.folds)]
        if not all(len(test) for _, test in splits):
            raise InputError(
                f"Only {len(images)} images are left for {self.folds} folds. Lower --folds."
            )
        return splits


def _single_labelled(study: Study, notes: list[str]) -> tuple[Study, str]:
    """Keep the images with one label, and name the paper's data set that they match, if any."""
    labels = study.dataset.labels
    if not labels.multilabel:
        return study, "Caltech-101" if "BACKGROUND_Google" in labels.classes else ""
    is_voc = set(_VOC_2006) <= set(labels.classes)
    classes = _VOC_2006 if is_voc else labels.classes
    indicator = labels.indicator[:, [labels.classes.index(name) for name in classes]]
    single = np.flatnonzero(indicator.sum(axis=1) == 1)
    which = "VOC 2006's ten classes" if is_voc else "the classes"
    notes.append(f"Only the {len(single):,} images with exactly one of {which} are used.")
    study = study.take(single)
    dataset = dataclasses.replace(study.dataset, labels=Labels(classes, indicator[single]))
    return dataclasses.replace(study, dataset=dataset), "VOC 2006" if is_voc else ""


def _verdicts(findings: Findings, ratio: float) -> list[Row]:
    experiments, verdicts = findings.by_panel().values(), []
    for classifier, name in {"svm": "an SVM", "knn": "kNN"}.items():
        claim = f"with {name}, the best ranked part beats the whole vocabulary."
        pairs = [
            (_best(rows), rows[0]) for rows in experiments if rows[0]["classifier"] == classifier
        ]
        verdicts.append(verdict_on(claim, pairs, ratio))
    claim = "ranked words beat as many random words, and k-means of that size."
    pairs = [pair for rows in experiments for pair in against(rows, "chang")]
    return [*verdicts, verdict_on(claim, pairs, ratio)]


def _best(rows: list[Row]) -> Row:
    return max((row for row in rows if row["method"] == "chang"), key=lambda row: row["mean"])


def _can_be_significant(n_folds: int) -> bool:
    """The least p is that of one side's scores all lying above the other's."""
    return 2 / math.comb(2 * n_folds, n_folds) < _SIGNIFICANT


def _with_significance(rows: list[Row]) -> list[Row]:
    """The paper's test. It takes folds as independent, so the intervals are the better guide."""
    from scipy.stats import mannwhitneyu

    if not _can_be_significant(len(rows[0]["scores"])):
        return [row | {"mann_whitney_p": None} for row in rows]
    for row in rows:
        same = len({*row["scores"], *rows[0]["scores"]}) == 1
        test = mannwhitneyu(row["scores"], rows[0]["scores"], alternative="two-sided")
        row["mann_whitney_p"] = 1.0 if same else float(test.pvalue)
    return rows


def _beside_paper(panel: Row, rows: list[Row], papers_data: str) -> Row:
    best = _best(rows)
    all_words, best_accuracy, kept = published.accuracies(papers_data, **panel)
    return panel | {
        "all_words": rows[0]["mean"],
        "paper_all_words": all_words,
        "best": best["mean"],
        "paper_best": best_accuracy,
        "best_kept": best["size"] / panel["words"],
        "paper_best_kept": kept,
        "its_control": best["mean"] - best["difference"],
        "mann_whitney_p": best["mann_whitney_p"],
    }


def _timing(
    study: Study, corpus: Corpus, base: Settings, word_images: np.ndarray, papers_data: str
) -> Row:
    """Time k-means and both rankings. The trials that follow share what is made here."""
    key = study.key("timing", base, word_images)
    if key not in study.journal:
        samples = take_samples(corpus, base, word_images)
        # A vocabulary from the cache would take no time.
        corpus.runtime = dataclasses.replace(study.runtime, cache=None)
        start = time.perf_counter()
        channels = learn_vocabularies(corpus, base, samples)
        seconds = [time.perf_counter() - start]
        corpus.runtime = study.runtime
        corpus.encode([channels])
        for method in ("chang", "mi"):
            start = time.perf_counter()
            trial = Shrinking(method, base.n_words).paper_trial(base, word_images)
            ranking_for(corpus, trial, channels)
            seconds.append(time.perf_counter() - start)
        study.journal[key] = seconds
    row: Row = {"features": base.features, "words": base.n_words}
    theirs = published.seconds(papers_data, base.n_words)
    for name, ours, paper in zip(
        ("kmeans", "chang", "mi"), study.journal[key], theirs, strict=True
    ):
        row |= {f"{name}_seconds": ours, f"paper_{name}_seconds": paper}
    return row

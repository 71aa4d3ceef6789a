"""Cross-validating whole presets, on the same folds."""

import logging
import time
from collections.abc import Sequence

import numpy as np

from viswords.classifiers.answers import Answers
from viswords.data.labelled import Dataset
from viswords.experiments.cross_validation import CrossValidation, costs_of
from viswords.experiments.own_splits import SplitsLike
from viswords.experiments.preset_choice import Candidate
from viswords.experiments.scoring import Scorer
from viswords.experiments.summary import Row, held_out_ratio, mean_and_std, means_of, paired
from viswords.settings import Settings
from viswords.training.corpus import Corpus
from viswords.validation.intervals import effective_size, wilson_interval


def score_presets(
    dataset: Dataset,
    candidates: Sequence[Candidate],
    scorer: Scorer,
    folds: int,
    splits: SplitsLike | None,
) -> tuple[list[Row], CrossValidation]:
    """A row for each preset, best first. Of equal scores, the preset listed first wins."""
    rows: list[Row] = []
    for number, candidate in enumerate(candidates, start=1):
        settings = candidate.settings
        # Presets read and describe images differently, so each has a corpus of its own.
        with Corpus(dataset, settings, candidate.runtime) as corpus:
            if not rows:
                validation = CrossValidation.of(
                    corpus, scorer, folds, splits, settings.random_state
                )
                groups, readable = corpus.groups, corpus.readable
            # Copies are looked for once, and an unreadable file is named once.
            corpus.groups, corpus.readable = groups, readable
            logging.getLogger("viswords").info(
                f"Cross-validating {settings.preset} ({number} of {len(candidates)})."
            )
            rows.append(_score_preset(corpus, settings, validation))

    rows.sort(key=lambda row: -round(row["mean"], 12))
    for row in rows:
        versus = paired(row["scores"], rows[0]["scores"], held_out_ratio(validation.splits))
        row["difference_from_best"], row["low_from_best"], row["high_from_best"] = versus
    return rows, validation


def _score_preset(corpus: Corpus, settings: Settings, validation: CrossValidation) -> Row:
    scorer, start = validation.scorer, time.perf_counter()
    scores, further, held_out, answers = [], [], [], []
    for _, fitted, test in validation.fits(corpus, [settings]):
        held_out.append(corpus.readable_of(test))
        answers.append(fitted.answers(held_out[-1]))
        truth = fitted.labels.take(held_out[-1])
        scores.append(scorer.score(truth, answers[-1]))
        further.append(scorer.beside(truth, answers[-1]))
    seconds = time.perf_counter() - start
    model_bytes, predict_seconds = costs_of(fitted)

    low: float | None
    high: float | None
    if callable(scorer.scoring):
        _, low, high = paired(scores, [0] * len(scores), held_out_ratio(validation.splits))
    else:
        images = np.concatenate(held_out)
        pooled = Answers(
            np.concatenate([fold.probabilities for fold in answers]),
            np.concatenate([fold.chosen for fold in answers]),
        )
        truth = corpus.dataset.labels.take(images)
        score = scorer.score(truth, pooled)
        size = effective_size(scorer.scoring, truth, pooled, corpus.groups[images], score)
        low, high = wilson_interval(float(np.mean(scores)), size)
    return {
        "preset": settings.preset,
        **mean_and_std(scores),
        "low": low,
        "high": high,
        **means_of(further),
        "model_bytes": model_bytes,
        "predict_seconds": predict_seconds,
        "validation_seconds": seconds,
        "scores": scores,
    }

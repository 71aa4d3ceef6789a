"""Rows of results, each set against its controls."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from viswords.experiments.methods import Shrinking
from viswords.settings import CONTROLS
from viswords.validation.splits import Split

Row = dict[str, Any]


def summarise(scores: Mapping[Shrinking, Sequence[float]], held_out_ratio: float) -> list[Row]:
    """One row for each (method, size), from its score in each fold.

    `difference` is from the better control of the same size, and `difference_from_all` from all
    words. `held_out_ratio` is the held-out images over the training images.
    """
    everything = next(folds for (method, _), folds in scores.items() if method == "all")
    rows = []
    for (method, size), folds in scores.items():
        rivals = [name for name in CONTROLS[1:] if method != "all" and (name, size) in scores]
        control = max(
            rivals, key=lambda name: float(np.mean(scores[Shrinking(name, size)])), default="all"
        )
        versus = paired(folds, scores.get(Shrinking(control, size), everything), held_out_ratio)
        versus_all = paired(folds, everything, held_out_ratio)
        rows.append({
            "method": method,
            "size": size,
            **mean_and_std(folds),
            "control": control,
            **dict(zip(("difference", "low", "high"), versus, strict=True)),
            **{
                f"{name}_from_all": value
                for name, value in zip(("difference", "low", "high"), versus_all, strict=True)
            },
            "scores": list(folds),
        })  # fmt: skip
    return rows


def mean_and_std(scores: Sequence[float]) -> Row:
    std = float(np.std(scores, ddof=1)) if len(scores) > 1 else 0.0
    return {"mean": float(np.mean(scores)), "std": std}


def means_of(folds: Sequence[Mapping[str, float]]) -> Row:
    return {name: float(np.mean([fold[name] for fold in folds])) for name in folds[0]}


def without_scores(rows: Sequence[Row]) -> list[Row]:
    """Rows with one value in each cell, as a table needs."""
    return [{name: value for name, value in row.items() if name != "scores"} for row in rows]


def negated(row: Row) -> Row:
    """The row that scores of the opposite sign would give, with the same control."""
    changed = {"mean": -row["mean"], "scores": [-score for score in row["scores"]]}
    for suffix in ("", "_from_all", "_from_best"):
        for name, source in {"difference": "difference", "low": "high", "high": "low"}.items():
            if source + suffix in row:
                changed[name + suffix] = row[source + suffix] and -row[source + suffix]
    return row | changed


def paired(
    scores: Sequence[float], others: Sequence[float], held_out_ratio: float
) -> tuple[float, float | None, float | None]:
    """The mean difference with its 95% interval, which one split alone cannot give.

    Folds share training images, so their differences vary less than fresh data would. Nadeau and
    Bengio's (2003) correction widens the interval for that.
    """
    from scipy.special import stdtrit

    differences = np.subtract(scores, others)
    mean, n_folds = float(differences.mean()), len(differences)
    if n_folds < 2:
        return mean, None, None
    variance = differences.var(ddof=1) * (1 / n_folds + held_out_ratio)
    margin = float(stdtrit(n_folds - 1, 0.975) * np.sqrt(variance))
    # Two shares cannot differ by more than the whole.
    limit = 1 if 0 <= min(*scores, *others) <= max(*scores, *others) <= 1 else np.inf
    return mean, max(mean - margin, -limit), min(mean + margin, limit)


def held_out_ratio(splits: Sequence[Split]) -> float:
    return sum(len(test) for _, test in splits) / sum(len(train) for train, _ in splits)

"""What a comparison means for the user. In these rows, a higher score is always better."""

import math

from viswords.experiments.summary import Row
from viswords.report.names import shrinking_in_words
from viswords.settings import CONTROLS, FOLDS, METHODS

_AS_GOOD = 0.01
_CHANCE_ALLOWED = 0.025
WORTH_HAVING = 0.02
_MUCH_QUICKER = 2
_WAYS = {"kmeans": "a k-means vocabulary", "random": "random words"}


def recommend(rows: list[Row], n_held_out: float = math.inf) -> tuple[str, Row]:
    """Give the advice, and the row to train. A method must clearly beat its control."""
    everything = next(row for row in rows if row["method"] == "all")
    methods = [row for row in rows if row["method"] not in CONTROLS]
    # Few folds can agree by luck. A lead of k images has a chance of at least 2**-k by luck alone,
    # and every row has that chance.
    least_lead = math.log2(max(len(methods), 1) / _CHANCE_ALLOWED) / n_held_out
    winners = [row for row in methods if (row["low"] or 0) > 0 and row["difference"] > least_lead]
    options = [row for row in rows if row["method"] == "kmeans"]
    options += [row for row in winners if row["method"] in METHODS]
    as_good = [row for row in options if row["difference_from_all"] >= -_AS_GOOD]

    def gain(row: Row) -> float:
        return _most(row["difference"], row["high"], n_held_out)

    def loss(row: Row) -> float:
        low = row["low_from_all"]
        return _most(-row["difference_from_all"], low and -low, n_held_out)

    undecided = [] if winners else [row for row in methods if gain(row) > WORTH_HAVING]
    if winners:
        best = max(winners, key=lambda row: row["mean"])
        finding = (
            f"Using {_named(best)} beats {_WAYS[best['control']]} of that size by "
            f"{_points(best['difference'])} (95% interval {100 * best['low']:.1f} to "
            f"{100 * best['high']:.1f})."
        )
    elif undecided:
        hope = max(undecided, key=lambda row: row["difference"])
        finding = _too_wide(
            "whether any method beats a smaller vocabulary",
            f"{_named(hope)} might gain as much as {_points(gain(hope))}, or nothing",
            hope,
        )
        # A score that is close to that of all words may then be luck too.
        as_good = [row for row in as_good if loss(row) <= WORTH_HAVING]
    elif methods:
        finding = "No method beats a smaller vocabulary here."
    else:
        finding = "Only the controls were run."

    if as_good:
        choice = min(as_good, key=lambda row: (row["size"], -row["mean"]))
        use = "Even so, use" if winners and choice not in winners else "Use"
        return (
            f"{finding} {use} {_named(choice)}: it is within a point of all words, or better.",
            choice,
        )
    if undecided:
        return f"{finding} For now, keep all {everything['size']:,} words.", everything
    closest = max(options, key=lambda row: row["mean"])
    cost = f"using {_named(closest)} costs {_points(-closest['difference_from_all'])}"
    if closest in winners:
        return f"{finding} Against all words, {cost}: use it if size matters to you.", closest
    return f"{finding} Even {cost}, so keep all {everything['size']:,} words.", everything


def recommend_preset(rows: list[Row], score: str, n_held_out: float = math.inf) -> str:
    """The rows come best first, and `score` is the best one's, in words."""
    best, *others = rows
    if not others:
        return f"On images that it was not trained on, {best['preset']} has {score}."
    opening = f"Use {best['preset']}, which has {score}."

    def lead(row: Row) -> float:
        """The most by which the best preset might really lead this one."""
        low = row["low_from_best"]
        return _most(-row["difference_from_best"], low and -low, n_held_out)

    rivals = [row for row in others if _may_be_as_good(row, n_held_out)]
    if not rivals:
        margin = _points(-others[0]["difference_from_best"])
        return f"{opening} It beats the next, {others[0]['preset']}, by {margin}."

    names, widest = _either([row["preset"] for row in rivals]), max(rivals, key=lead)
    if lead(widest) > WORTH_HAVING:
        finding = _too_wide(
            f"whether it really beats {names}",
            f"it might lead {widest['preset']} by up to {_points(lead(widest))}, or not at all",
            widest,
        )
    else:
        finding = f"You would lose at most {_points(lead(widest))} with {names}."
    quickest = min(rivals, key=lambda row: row["predict_seconds"])
    ratio = best["predict_seconds"] / quickest["predict_seconds"]
    if ratio >= _MUCH_QUICKER:
        finding += f" If time matters, {quickest['preset']} predicts {ratio:.0f} times as fast."
    return f"{opening} {finding}"


def _may_be_as_good(row: Row, n_held_out: float) -> bool:
    return _most(row["difference_from_best"], row["high_from_best"], n_held_out) >= 0


def _most(difference: float, high: float | None, n_held_out: float) -> float:
    """The largest difference that the results leave open.

    Folds of few images can all tie, which gives an interval of no width. Yet n images may well
    miss something that happens to 3 in n.
    """
    return math.inf if high is None else max(high, difference + 3 / n_held_out)


def _too_wide(question: str, range_left: str, row: Row) -> str:
    if len(row["scores"]) < 2:
        return f"One split gives no intervals, so it cannot tell {question}. Use several splits."
    more_folds = " So would more --folds." * (len(row["scores"]) < FOLDS)
    return (
        f"The intervals are too wide to tell {question}: {range_left}. More images would narrow "
        f"them, or more groups if they come in groups.{more_folds}"
    )


def _named(row: Row) -> str:
    return shrinking_in_words(row["method"], row["size"])


def _either(names: list[str]) -> str:
    return " or ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def _points(difference: float) -> str:
    return f"{100 * difference:.1f} points"

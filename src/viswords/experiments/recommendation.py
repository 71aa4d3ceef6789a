"""What a comparison means for the user."""

from viswords.experiments.summary import Row
from viswords.settings import CONTROLS, METHODS

_AS_GOOD = 0.01
_WAYS = {"kmeans": "a k-means vocabulary", "random": "random words"}


def recommend(rows: list[Row]) -> tuple[str, Row]:
    """Give the advice, and the row to train. A method must clearly beat its control."""
    everything = next(row for row in rows if row["method"] == "all")
    winners = [row for row in rows if row["method"] not in CONTROLS and (row["low"] or 0) > 0]
    smaller = [row for row in rows if row["method"] == "kmeans"]
    if winners:
        best = max(winners, key=lambda row: row["mean"])
        finding = (
            f"{_named(best)} beats {_WAYS[best['control']]} of that size by "
            f"{_points(best['difference'])} (95% interval {100 * best['low']:.1f} to "
            f"{100 * best['high']:.1f})."
        )
    else:
        finding = "No method beats a smaller vocabulary here."

    options = smaller + [row for row in winners if row["method"] in METHODS]
    as_good = [row for row in options if row["difference_from_all"] >= -_AS_GOOD]
    if as_good:
        choice = min(as_good, key=lambda row: (row["size"], -row["mean"]))
        return (
            f"{finding} Use {_named(choice)}: it is within a point of all words, or better.",
            choice,
        )
    closest = max(options, key=lambda row: row["mean"])
    cost = f"{_named(closest)} costs {_points(-closest['difference_from_all'])}"
    if closest in winners:
        return f"{finding} Against all words, {cost}: use it if size matters to you.", closest
    return f"{finding} Even {cost}, so keep all {everything['size']:,} words.", everything


def _named(row: Row) -> str:
    return f"{row['method']} at {row['size']:,}"


def _points(difference: float) -> str:
    return f"{100 * difference:.1f} points"

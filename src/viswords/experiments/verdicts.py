"""Whether a run bears out a paper's claim."""

from collections.abc import Iterable, Sequence

from viswords.errors import counted
from viswords.experiments.recommendation import WORTH_HAVING
from viswords.experiments.summary import Row, paired

_BY_CHANCE = 0.05

Pair = tuple[Row, Row]
"""A method's row, and that of the rival that it is said to beat."""


def verdict_on(claim: str, pairs: Sequence[Pair], held_out_ratio: float) -> Row:
    """A lead is clear if its 95% interval lies above zero, which one split can never show."""
    found = [paired(row["scores"], rival["scores"], held_out_ratio) for row, rival in pairs]
    leads = [lead for lead, _, _ in found]
    intervals = [(low, high) for _, low, high in found if low is not None and high is not None]
    least, most = (f"{100 * each:+.1f}" for each in (min(leads), max(leads)))
    evidence = (
        f"Ahead in {sum(lead > 0 for lead in leads)} of {counted(len(leads), 'comparison')}; the "
        f"difference is {least if least == most else f'{least} to {most}'} points."
    )
    if not intervals:
        verdict, evidence = "undecided", f"{evidence} One split gives no intervals."
    else:
        wins, losses = sum(low > 0 for low, _ in intervals), sum(high < 0 for _, high in intervals)
        evidence += (
            f" By the 95% intervals, clearly ahead in {wins} and clearly behind in {losses}."
            if wins or losses
            else " Every 95% interval holds zero."
        )
        # Folds that all tie give an interval of no width, which rules nothing out.
        ruled_out = sum(low < high <= WORTH_HAVING for low, high in intervals)
        if 2 * wins > len(leads) and not losses:
            verdict = "held"
        elif wins > max(losses, _BY_CHANCE * len(leads)):
            verdict = "partly held"
        elif 2 * ruled_out > len(leads) or (losses > wins and sum(leads) < 0):
            verdict = "not held"
        else:
            verdict = "undecided"
    return {"claim": claim, "verdict": verdict, "evidence": evidence}


def against(rows: Iterable[Row], method: str, rival: str | None = None) -> list[Pair]:
    """One experiment's rows of a method, each with the rival's of its size, or its control's."""
    by_name = {(row["method"], row["size"]): row for row in rows}
    return [
        (row, by_name[rival or row["control"], size])
        for (name, size), row in by_name.items()
        if name == method
    ]

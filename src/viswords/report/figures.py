"""Figures. Each `plot_` function draws on the axes that it is given, or new ones, and returns them."""

from collections.abc import Iterable, Mapping
from typing import Any

from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure

_CONTROL_STYLES = {"kmeans": ("black", "s"), "random": ("grey", "x")}
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")


def axes_or_new(ax: Axes | None) -> Axes:
    if ax is not None:
        return ax
    from matplotlib import pyplot

    return pyplot.subplots(layout="constrained")[1]


def as_text(label: Any) -> str:
    """matplotlib would read what lies between dollar signs as mathematics."""
    return str(label).replace("$", r"\$")


def plot_comparison(
    rows: Iterable[Mapping[str, Any]], ax: Axes | None = None, scoring: str = ""
) -> Axes:
    """Score against size for each method of a comparison. Bars are one standard deviation."""
    ax = axes_or_new(ax)
    scoring = scoring or getattr(rows, "scoring", "score")
    by_method: dict[str, list[Mapping[str, Any]]] = {}
    for row in rows:
        by_method.setdefault(row["method"], []).append(row)
    for row in by_method.pop("all", ()):
        ax.axhline(100 * row["mean"], color="black", ls=":", label=f"all {row['size']:,} words")
    methods = [method for method in by_method if method not in _CONTROL_STYLES]
    for at, (method, points) in enumerate(by_method.items()):
        colour, marker = _CONTROL_STYLES.get(method) or (
            _COLOURS[methods.index(method) % len(_COLOURS)], "oD^v<>"[methods.index(method) % 6],
        )  # fmt: skip
        nudge = 1.012 ** (at - len(by_method) / 2)  # so that the bars do not hide each other
        ax.errorbar(
            [point["size"] * nudge for point in points],
            [100 * point["mean"] for point in points],
            [100 * point["std"] for point in points],
            color=colour, marker=marker, ms=4, elinewidth=0.6, ls="-" if method in methods else "--",
            label=as_text(method) + " (control)" * (method not in methods),
        )  # fmt: skip
    sizes = sorted({point["size"] for points in by_method.values() for point in points})
    ax.set(xscale="log", xlabel="words or topics", ylabel=f"{scoring.replace('_', ' ')} (%)")
    ax.set_xticks(sizes, [f"{size:,}" for size in sizes], rotation=60 * (len(sizes) > 5))
    ax.xaxis.set_minor_locator(ticker.NullLocator())
    ax.spines[["top", "right"]].set_visible(False)
    ax.legend(frameon=False, fontsize="small", loc="upper left", bbox_to_anchor=(1, 1))
    return ax


def comparison_sheet(panels: Mapping[str, list[dict[str, Any]]], scoring: str) -> Figure:
    n_columns = min(len(panels), 2)
    n_rows = -(-len(panels) // n_columns)
    figure = Figure((7.5 * n_columns, 4 * n_rows), layout="constrained")
    for at, (title, rows) in enumerate(panels.items(), start=1):
        ax = plot_comparison(rows, figure.add_subplot(n_rows, n_columns, at), scoring)
        ax.set_title(title, fontsize="medium")
    return figure

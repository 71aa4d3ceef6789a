"""Plots of the rows that `compare` and `reproduce` give."""

import itertools
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from matplotlib import ticker
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from viswords.report.drawing import as_text, axes_or_new
from viswords.report.fonts import add_fonts
from viswords.report.names import base_method, method_in_words, scoring_in_words
from viswords.settings import CONTROLS

Rows = Sequence[Mapping[str, Any]]

_CONTROL_STYLES = {"kmeans": ("0.2", "s"), "random": ("0.6", "x")}
_COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00")
_MARKERS = "oD^v<>"
_RECOMMENDED = "#009e73"
_MOST_LINES = 2
_MOST_TICKS = 5
# For one to four columns of panels.
_SHEET_INCHES, _TITLE_LETTERS = (6.4, 8.4, 9.6, 11.2), (70, 44, 36, 33)


def plot_comparison(
    rows: Iterable[Mapping[str, Any]], ax: Axes | None = None, scoring: str = ""
) -> Axes:
    """Draw score against size for each method of a comparison. Bars are one standard deviation.

    One or two methods are lines beside their controls. More are points, side by side at each
    size. For a comparison of presets, it draws each one's score with its 95% interval.

    Args:
        rows (Iterable[Mapping]): What `compare` returns, or some of its rows.
        ax (matplotlib.axes.Axes | None): Where to draw. Default: None, for a new figure.
        scoring (str): The score's name on the vertical axis. Default: "", for the comparison's.

    Returns:
        matplotlib.axes.Axes: The axes that were drawn on.

    Raises:
        KeyError: If a row lacks one of the values that `compare` gives it.

    Examples:
        >>> import viswords as vw
        >>> rows = vw.compare("photos/train", methods=["mi"], sizes=[10], folds=2, n_words=30)
        >>> vw.plot_comparison(rows).get_ylabel()
        'mean class accuracy (%)'
    """
    ax, axis_name = axes_or_new(ax), _axis_name(scoring or getattr(rows, "scoring", "score"))
    rows = list(rows)
    if rows and "preset" in rows[0]:
        return _plot_presets(rows, ax, axis_name)
    _plot_methods(rows, ax)
    ax.set(xlabel="words or topics", ylabel=axis_name)
    ax.legend(frameon=False, fontsize="small", loc="upper left", bbox_to_anchor=(1, 1))
    add_fonts(ax)
    return ax


def comparison_sheet(
    experiments: Mapping[str, Rows], scoring: str, chance: float | None = None
) -> Figure:
    """One panel for each method of each experiment, with its variants and the controls.

    `chance` is the score of always answering yes.
    """
    first = next(iter(experiments.values()))
    if "preset" in first[0]:
        figure = Figure((7.5, 0.9 + 0.4 * len(first)), layout="constrained")
        plot_comparison(first, figure.add_subplot(), scoring)
        return figure

    panels = [(title, *panel) for title, rows in experiments.items() for panel in _panels(rows)]
    per_experiment = len(panels) // len(experiments)
    n_columns = _column_count(len(panels), per_experiment)
    n_rows = -(-len(panels) // n_columns)
    size = _SHEET_INCHES[n_columns - 1], 2.8 * n_rows + 0.8
    figure = Figure(size, layout="constrained")
    legend: dict[str, Artist] = {}
    for at, (title, method, rows) in enumerate(panels):
        # Experiments that have one level of chance have one scale too.
        place = at if chance else at % per_experiment
        leader = figure.axes[at - place] if place else None
        ax = figure.add_subplot(n_rows, n_columns, at + 1, sharey=leader)
        _plot_methods(rows, ax, name_in_title=per_experiment > 1)
        if chance:
            ax.axhline(100 * chance, color=_COLOURS[3], lw=1, ls="-.", label="always answering yes")
        names = [title, method_in_words(method) * (per_experiment > 1)]
        lines = [textwrap.fill(name, _TITLE_LETTERS[n_columns - 1]) for name in names if name]
        ax.set_title(as_text("\n".join(lines)), fontsize="medium", loc="left")
        if at % n_columns == 0:
            ax.set_ylabel(_axis_name(scoring))
        if at + n_columns >= len(panels):
            ax.set_xlabel("words or topics")
        handles, labels = ax.get_legend_handles_labels()
        legend |= dict(zip(labels, handles, strict=True))
    figure.legend(
        legend.values(), legend, loc="outside lower center", frameon=False,
        ncols=(2, 3, 3, 4)[n_columns - 1],
    )  # fmt: skip
    return figure


def _axis_name(scoring: str) -> str:
    return f"{as_text(scoring_in_words(scoring))} (%)"


def _panels(rows: Rows) -> list[tuple[str, Rows]]:
    methods = dict.fromkeys(base_method(row["method"]) for row in rows)
    return [
        (method, [row for row in rows if base_method(row["method"]) in (method, *CONTROLS)])
        for method in methods
        if method not in CONTROLS
    ] or [("", rows)]


def _column_count(n_panels: int, per_experiment: int) -> int:
    """Rows are full if they can be, and an experiment's panels stay in one."""
    if n_panels == 4 or (per_experiment == 2 and n_panels > 2):
        return 2
    return 4 if n_panels > 6 and n_panels % 4 == 0 else min(n_panels, 3)


def _plot_methods(rows: Rows, ax: Axes, name_in_title: bool = False) -> None:
    by_method: dict[str, list[Mapping[str, Any]]] = {}
    for row in rows:
        by_method.setdefault(row["method"], []).append(row)
    for row in by_method.pop("all", ()):
        label = "all words (recommended)" if row.get("recommended") else "all words"
        colour = _RECOMMENDED if row.get("recommended") else "black"
        ax.axhline(100 * row["mean"], color=colour, ls=":", lw=1.8, label=label)
    methods = sorted((name for name in by_method if name not in CONTROLS), key=_is_variant)
    sizes = sorted({point["size"] for points in by_method.values() for point in points})
    has_lines = len(methods) <= _MOST_LINES and len(sizes) > 1
    narrowest_gap = min((b / a for a, b in itertools.pairwise(sizes)), default=2)

    for at, (method, points) in enumerate(by_method.items()):
        offset = 0 if has_lines else 0.7 * ((at + 0.5) / len(by_method) - 0.5)
        x = [point["size"] * narrowest_gap**offset for point in points]
        y = [100 * point["mean"] for point in points]
        label = as_text(method_in_words(method))
        if method in CONTROLS:
            (colour, marker), line = _CONTROL_STYLES[method], {"ls": "--", "lw": 1, "ms": 4}
            label += " (control)"
        else:
            number = methods.index(method) % len(_COLOURS)
            colour, marker, line = _COLOURS[number], _MARKERS[number], {"lw": 2, "zorder": 3}
            if name_in_title:
                label = "the panel's method" + label.removeprefix(
                    as_text(method_in_words(base_method(method)))
                )
        style: dict[str, Any] = line if has_lines else line | {"ls": "none"}
        ax.plot(x, y, color=colour, marker=marker, label=label, **style)
        if method not in CONTROLS or not has_lines:
            spread = [100 * point["std"] for point in points]
            ax.errorbar(x, y, spread, fmt="none", ecolor=colour, elinewidth=0.8)
        for place, point in zip(zip(x, y, strict=True), points, strict=True):
            if point.get("recommended"):
                ax.plot(*place, "o", ms=15, mfc="none", mec=_RECOMMENDED, mew=2, zorder=4,
                        label="recommended")  # fmt: skip

    ax.set_xscale("log")
    if sizes:
        ax.set_xlim(sizes[0] / narrowest_gap**0.45, sizes[-1] * narrowest_gap**0.45)
    ticks = _spaced_out(sizes)
    ax.set_xticks(ticks, [f"{size:,}" for size in ticks])
    ax.xaxis.set_minor_locator(ticker.NullLocator())
    ax.yaxis.set_major_locator(ticker.MaxNLocator(5, steps=[1, 2, 5, 10]))
    ax.margins(y=0.1)
    ax.grid(axis="y", color="0.92")
    ax.set_axisbelow(True)
    ax.spines[["top", "right"]].set_visible(False)


def _is_variant(method: str) -> bool:
    return method != base_method(method)


def _spaced_out(sizes: list[int]) -> list[int]:
    """The sizes whose names have room on a logarithmic axis."""
    if len(sizes) <= _MOST_TICKS:
        return sizes
    ticks, least_gap = sizes[:1], (sizes[-1] / sizes[0]) ** (1 / _MOST_TICKS)
    for size in sizes:
        if size >= ticks[-1] * least_gap:
            ticks.append(size)
    return ticks


def _plot_presets(rows: Rows, ax: Axes, axis_name: str) -> Axes:
    for at, row in enumerate(rows):
        colour, score = _COLOURS[0] if row["recommended"] else "grey", 100 * row["mean"]
        if row["low"] is not None:
            ax.hlines(at, 100 * row["low"], 100 * row["high"], colour)
        ax.plot(score, at, "o", color=colour)
        ax.annotate(
            f"{score:.1f}",
            (score, at),
            (0, 6),
            textcoords="offset points",
            ha="center",
            size="small",
        )
    ax.set_yticks(
        range(len(rows)), [row["preset"] + " (recommended)" * row["recommended"] for row in rows]
    )
    ax.set(ylim=(len(rows) - 0.5, -0.7), xlabel=f"{axis_name}, with its 95% interval")
    ax.tick_params(axis="y", length=0)
    ax.spines[["top", "right", "left"]].set_visible(False)
    return ax

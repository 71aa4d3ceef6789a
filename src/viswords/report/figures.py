"""Figures. A `plot_` function draws on the given axes, or on new ones, and returns them."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, cast

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from PIL import Image

from viswords.errors import InputError
from viswords.report.result_tables import method_in_words
from viswords.runtime.file_kinds import FIGURE, FIGURE_MARK
from viswords.runtime.files import StrPath, replacing, valid_text

if TYPE_CHECKING:
    from viswords.estimators.image_classifier import ImageClassifier
    from viswords.estimators.word_topics import WordTopics
    from viswords.model.fitted import Model
    from viswords.validation.evaluation import Evaluation

Name = TypeVar("Name")

_CONTROL_STYLES = {"kmeans": ("black", "s"), "random": ("grey", "x")}
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
# Each format keeps in a field of its own the mark by which a later run may replace the figure.
_MARKED_FORMATS: dict[str, dict[str, Any]] = {
    ".png": {"format": "png", "metadata": {"Software": FIGURE_MARK}},
    ".svg": {"format": "svg", "metadata": {"Creator": FIGURE_MARK}},
    ".pdf": {"format": "pdf", "metadata": {"Producer": FIGURE_MARK}},
    ".jpg": {"format": "jpeg", "pil_kwargs": {"comment": FIGURE_MARK}},
    ".jpeg": {"format": "jpeg", "pil_kwargs": {"comment": FIGURE_MARK}},
}


def axes_or_new(ax: Axes | None) -> Axes:
    if ax is not None:
        return ax
    from matplotlib import pyplot

    return pyplot.subplots(layout="constrained")[1]


def as_text(label: object) -> str:
    """matplotlib draws only valid text, and reads text between dollar signs as mathematics."""
    return valid_text(str(label)).replace("$", r"\$")


def plot_comparison(
    rows: Iterable[Mapping[str, Any]], ax: Axes | None = None, scoring: str = ""
) -> Axes:
    """Draw score against size for each method of a comparison. Bars are one standard deviation.

    For a comparison of presets, it draws each one's score with its 95% interval.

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
    ax = axes_or_new(ax)
    scoring = scoring or getattr(rows, "scoring", "score")
    axis_name, rows = f"{as_text(scoring).replace('_', ' ')} (%)", list(rows)
    if rows and "preset" in rows[0]:
        return _plot_presets(rows, ax, axis_name)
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
            color=colour, marker=marker, ms=4, elinewidth=0.6,
            ls="-" if method in methods else "--",
            label=as_text(method_in_words(method)) + " (control)" * (method not in methods),
        )  # fmt: skip
    sizes = sorted({point["size"] for points in by_method.values() for point in points})
    ax.set(xscale="log", xlabel="words or topics", ylabel=axis_name)
    ax.set_xticks(sizes, [f"{size:,}" for size in sizes], rotation=60 * (len(sizes) > 5))
    ax.xaxis.set_minor_locator(ticker.NullLocator())
    ax.spines[["top", "right"]].set_visible(False)
    ax.legend(frameon=False, fontsize="small", loc="upper left", bbox_to_anchor=(1, 1))
    return ax


def _plot_presets(rows: Sequence[Mapping[str, Any]], ax: Axes, axis_name: str) -> Axes:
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
    ax.set_yticks(range(len(rows)), [row["preset"] for row in rows])
    ax.set(ylim=(len(rows) - 0.5, -0.7), xlabel=f"{axis_name}, with its 95% interval")
    ax.tick_params(axis="y", length=0)
    ax.spines[["top", "right", "left"]].set_visible(False)
    return ax


def comparison_sheet(panels: Mapping[str, list[dict[str, Any]]], scoring: str) -> Figure:
    n_columns = min(len(panels), 2)
    n_rows = -(-len(panels) // n_columns)
    first = next(iter(panels.values()))
    height = 0.9 + 0.4 * len(first) if "preset" in first[0] else 4
    figure = Figure((7.5 * n_columns, height * n_rows), layout="constrained")
    for at, (title, rows) in enumerate(panels.items(), start=1):
        ax = plot_comparison(rows, figure.add_subplot(n_rows, n_columns, at), scoring)
        ax.set_title(as_text(title), fontsize="medium")
    return figure


def plot_confusion(evaluation: "Evaluation", ax: Axes | None = None) -> Axes:
    """Draw each true class's images, as shares by predicted class.

    Args:
        evaluation (Evaluation): What `ImageClassifier.evaluate` returns.
        ax (matplotlib.axes.Axes | None): Where to draw. Default: None, for a new figure.

    Returns:
        matplotlib.axes.Axes: The axes that were drawn on.

    Raises:
        AttributeError: If `evaluation` is something else, such as its summary.

    Examples:
        >>> import viswords as vw
        >>> model = vw.ImageClassifier(n_words=50).fit("photos/train")
        >>> vw.plot_confusion(model.evaluate("photos/test")).get_xlabel()
        'predicted'
    """
    ax, counts = axes_or_new(ax), evaluation.confusion()
    shares = counts / evaluation.truth.indicator.sum(axis=0).clip(1)[:, None]
    ax.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    names = [as_text(name) for name in evaluation.truth.classes]
    size = min(10, 0.6 * 72 * ax.bbox.height / ax.figure.dpi / len(names))
    ax.set_xticks(range(len(names)), names, rotation=90, fontsize=size)
    ax.set_yticks(range(len(names)), names, fontsize=size)
    ax.set(xlabel="predicted", ylabel="true")
    for (row, column), count in np.ndenumerate(counts):
        if count and len(names) <= 30:
            colour = "white" if shares[row, column] > 0.5 else "black"
            ax.text(column, row, str(count), ha="center", va="center", size=size, color=colour)
    return ax


def plot_topic_blocks(
    model: "ImageClassifier | WordTopics | Model", ax: Axes | None = None
) -> Axes:
    """Draw the co-clustered counts, with one column for each topic.

    Colour is a block's count against what its row's and column's totals would give by chance.

    Args:
        model (ImageClassifier | WordTopics): A fitted classifier with topics, or fitted topics.
        ax (matplotlib.axes.Axes | None): Where to draw. Default: None, for a new figure.

    Returns:
        matplotlib.axes.Axes: The axes that were drawn on.

    Raises:
        InputError: If the classifier was trained without `n_topics`.

    Examples:
        >>> import viswords as vw
        >>> model = vw.ImageClassifier(n_words=50, n_topics=5).fit("photos/train")
        >>> vw.plot_topic_blocks(model).get_xlabel()
        'topics'
    """
    from scipy.cluster import hierarchy

    table, names = _topic_table(model)
    ax, expected = axes_or_new(ax), np.outer(table.sum(axis=1), table.sum(axis=0)) / table.sum()
    ratios = np.log2((table + 1) / (expected + 1))
    rows = np.arange(len(table))
    if 2 < len(table) <= 2000:
        rows = hierarchy.leaves_list(hierarchy.linkage(ratios, "ward"))
    columns = np.argsort(ratios[rows].argmax(axis=0), kind="stable")
    picture = ax.imshow(
        ratios[np.ix_(rows, columns)],
        "RdBu_r",
        vmin=-2,
        vmax=2,
        aspect="auto",
        interpolation="nearest",
    )
    ax.set(xlabel="topics", ylabel="classes" if names else "image clusters", xticks=[], yticks=[])
    if names and len(rows) <= 30:
        ax.set_yticks(
            range(len(rows)), [as_text(names[row]) for row in rows.tolist()], fontsize="small"
        )
    bar = ax.figure.colorbar(picture, ax=ax, label="count against chance")
    bar.set_ticks([-2, -1, 0, 1, 2], labels=["1/4", "1/2", "1", "2", "4"])
    return ax


def _topic_table(
    fitted: "ImageClassifier | WordTopics | Model",
) -> tuple[np.ndarray, Sequence[object] | None]:
    """The summed counts, and the names of their rows if those are classes."""
    if hasattr(fitted, "cluster_counts_"):
        return fitted.cluster_counts_, None
    model = cast("Model", getattr(fitted, "model_", fitted))
    if model.diagnostics.topic_table is None:
        raise InputError("This model has no topics. Train it with n_topics (--topics).")
    names = None if model.settings["topics_by"] == "images" else model.classes
    return model.diagnostics.topic_table, names


def plot_strips(strips: Mapping[Name, Image.Image], ax: Axes | None = None) -> Axes:
    """Draw rows of patches, each beside its name.

    Args:
        strips (dict of Pillow images): A picture for each name, such as
            `ImageClassifier.telling_words` gives.
        ax (matplotlib.axes.Axes | None): Where to draw. Default: None, for a new figure.

    Returns:
        matplotlib.axes.Axes: The axes that were drawn on.

    Raises:
        AttributeError: If a strip is not a Pillow image.

    Examples:
        >>> import viswords as vw
        >>> from PIL import Image
        >>> ax = vw.plot_strips({"sky": Image.new("RGB", (160, 20), "skyblue")})
        >>> [label.get_text() for label in ax.get_yticklabels()]
        ['sky']
    """
    ax = axes_or_new(ax)
    lengths = [strip.width / strip.height for strip in strips.values()]
    for row, (strip, length) in enumerate(zip(strips.values(), lengths, strict=True)):
        ax.imshow(strip, extent=(0, length, row + 0.48, row - 0.48))
    ax.set(xlim=(0, max(lengths, default=1)), ylim=(max(len(strips), 1) - 0.5, -0.5), xticks=[])
    ax.set_yticks(range(len(strips)), [as_text(name) for name in strips])
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
    return ax


def save_figure(figure: Figure, path: StrPath) -> None:
    """In the format that the name's ending says, which is PNG unless it is SVG, PDF or JPEG."""
    options = _MARKED_FORMATS.get(Path(path).suffix.lower(), _MARKED_FORMATS[".png"])
    with replacing(path, FIGURE) as stream:
        figure.savefig(stream, dpi=130, bbox_inches="tight", **options)

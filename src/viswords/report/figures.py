"""Figures. A `plot_` function draws on the given axes, or on new ones, and returns them."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, cast

import numpy as np
from matplotlib.axes import Axes
from PIL import Image

from viswords.errors import InputError
from viswords.report.drawing import as_text as as_text
from viswords.report.drawing import axes_or_new
from viswords.report.drawing import save_figure as save_figure
from viswords.report.fonts import add_fonts

if TYPE_CHECKING:
    from viswords.estimators.image_classifier import ImageClassifier
    from viswords.estimators.word_topics import WordTopics
    from viswords.model.fitted import Model
    from viswords.validation.evaluation import Evaluation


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
    counts = evaluation.confusion()
    side = min(4 + 0.25 * len(counts), 14)
    ax = axes_or_new(ax, (side, side))
    shares = counts / evaluation.truth.indicator.sum(axis=0).clip(1)[:, None]
    ax.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    names = [as_text(name) for name in evaluation.truth.classes]
    cell_points = 72 * min(ax.bbox.size) / ax.figure.dpi / len(names)
    size = min(11, 0.75 * cell_points)
    is_upright = 0.7 * size * max(map(len, names)) < cell_points
    ax.set_xticks(range(len(names)), names, rotation=0 if is_upright else 90, fontsize=size)
    ax.set_yticks(range(len(names)), names, fontsize=size)
    ax.set(xlabel="predicted", ylabel="true")
    digits = min(18, cell_points / max(len(str(counts.max())), 2))
    for (row, column), count in np.ndenumerate(counts):
        if count and len(names) <= 30:
            colour = "white" if shares[row, column] > 0.5 else "black"
            ax.text(column, row, str(count), ha="center", va="center", size=digits, color=colour)
    add_fonts(ax)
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
    add_fonts(ax)
    return ax


def _topic_table(
    fitted: ImageClassifier | WordTopics | Model,
) -> tuple[np.ndarray, Sequence[object] | None]:
    """The summed counts, and the names of their rows if those are classes."""
    if hasattr(fitted, "cluster_counts_"):
        return fitted.cluster_counts_, None
    model = cast("Model", getattr(fitted, "model_", fitted))
    if model.diagnostics.topic_table is None:
        raise InputError("This model has no topics. Train it with n_topics (--topics).")
    names = None if model.settings["topics_by"] == "images" else model.classes
    return model.diagnostics.topic_table, names


def plot_strips[Name](strips: Mapping[Name, Image.Image], ax: Axes | None = None) -> Axes:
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
    add_fonts(ax)
    return ax

"""Pictures of an explanation."""

import textwrap

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LinearSegmentedColormap, Normalize
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from matplotlib.patheffects import withStroke
from PIL import Image

from viswords.errors import counted
from viswords.model.explanation import Explanation
from viswords.report.contact_sheet import notebook_picture, show_file
from viswords.report.drawing import as_text, axes_or_new
from viswords.report.figures import plot_strips
from viswords.report.patches import crop, strip_of

# Red would read as a defect. These two differ in lightness, and without red-green vision they
# are yellow and blue.
_FOR, _AGAINST = "#86e01e", "#6a28d9"
_HEAT = LinearSegmentedColormap.from_list(
    "evidence",
    [(0, (_AGAINST, 0.75)), (0.499, (_AGAINST, 0)), (0.501, (_FOR, 0)), (1, (_FOR, 0.75))],
)
_MOST_NEIGHBOURS = 12


def plot_explanation(explanation: Explanation, ax: Axes | None = None) -> Axes:
    """Draw the evidence for the class in green and against it in purple, over the image.

    Args:
        explanation (Explanation): What `ImageClassifier.explain` returns.
        ax (matplotlib.axes.Axes | None): Where to draw. Default: None, for a new figure.

    Returns:
        matplotlib.axes.Axes: The axes that were drawn on.

    Raises:
        AttributeError: If `explanation` is something else, such as the image itself.

    Examples:
        >>> import viswords as vw
        >>> model = vw.ImageClassifier(n_words=50).fit("photos/train")
        >>> ax = vw.plot_explanation(model.explain("photo.png"))
        >>> ax.figure.savefig("evidence.png")
    """
    ax, heat = axes_or_new(ax), explanation.heat_map()
    ax.imshow(explanation.picture.mean(axis=2), "gray", vmin=-90, vmax=360)
    reach = max(float(np.percentile(np.abs(heat), 99.5)), float(np.abs(heat).max()) / 4, 1e-30)
    ax.imshow(heat, _HEAT, vmin=-reach, vmax=reach)
    bar = ax.figure.colorbar(ScalarMappable(Normalize(-1, 1), _HEAT), ax=ax, shrink=0.6)
    bar.set_ticks([-1, 0, 1], labels=["against", "neither", "for"])
    bar.ax.set_facecolor("0.55")  # the grey that shows through where there is no evidence
    ax.set_axis_off()
    return ax


def strongest(explanation: Explanation, sign: int, count: int = 8) -> list[int]:
    """The descriptors with the largest shares of that sign, no two in one place."""
    strength = sign * explanation.shares
    chosen: list[int] = []
    # Among dense patches one share says little, so its surroundings must agree.
    heat = sign * explanation.heat_map()
    x, y = np.rint(explanation.xy).astype(int).clip(0, np.array(heat.shape[::-1]) - 1).T
    strength = strength.clip(0) * heat[y, x].clip(0)
    while len(chosen) < count and strength[at := int(strength.argmax())] > 0:
        chosen.append(at)
        apart = np.abs(explanation.xy - explanation.xy[at]).max(axis=1)
        strength[apart <= 0.4 * (explanation.patch_sizes + explanation.patch_sizes[at])] = 0
    return chosen


def explanation_sheet(explanation: Explanation) -> Figure:
    height, width = explanation.picture.shape[:2]
    picture_height = min(max(4.6 * height / width, 1.5), 6)
    if explanation.neighbours:
        return _neighbour_sheet(explanation)
    figure = Figure((10, picture_height + 2.7), layout="constrained")
    axes = figure.subplot_mosaic("ab;cc", height_ratios=[picture_height, 1.7])
    figure.suptitle(_title(explanation), fontsize="x-large")
    axes["a"].set_title("The strongest patches\n(solid: for, dashed: against)", size="medium")
    axes["b"].set_title("Where the evidence lies", size="medium")
    axes["a"].imshow(explanation.picture)
    axes["a"].set_axis_off()
    plot_explanation(explanation, axes["b"])
    picture, strips = Image.fromarray(explanation.picture), {}
    for name, sign, colour, line, edge in (
        ("for", 1, _FOR, "solid", "black"),
        ("against", -1, _AGAINST, "dashed", "white"),
    ):
        chosen = strongest(explanation, sign)
        boxes = [(*explanation.xy[at], explanation.patch_sizes[at]) for at in chosen]
        for x, y, side in boxes:
            box = Rectangle((x - side / 2, y - side / 2), side, side, fill=False, lw=1.5)
            box.set(ec=colour, ls=line, path_effects=[withStroke(linewidth=2.7, foreground=edge)])
            axes["a"].add_patch(box)
        if boxes:
            strips[f"strongest {name}"] = strip_of([
                explanation.extractors[vocabulary].as_seen(crop(picture, *box))
                for vocabulary, box in zip(explanation.vocabularies[chosen], boxes, strict=True)
            ])  # fmt: skip
    plot_strips(strips, axes["c"])
    return figure


def probability_in_words(probability: float) -> str:
    """Rounding must not make the model seem certain."""
    if probability > 0.999:
        return "over 99.9%"
    return "under 0.1%" if probability < 0.001 else f"{probability:.1%}"


def _title(explanation: Explanation) -> str:
    probability = probability_in_words(explanation.probability)
    sentence = f"Is this “{explanation.label}”? The model's probability is {probability}."
    lines = textwrap.wrap(sentence, 80)
    if explanation.reason:
        lines.append(f"The image is {explanation.reason}, so the model gives it no label.")
    return as_text("\n".join(lines))


def explanation_html(explanation: Explanation) -> str:
    return notebook_picture(
        explanation_sheet(explanation), "The evidence for and against the class"
    )


def _neighbour_sheet(explanation: Explanation) -> Figure:
    neighbours = explanation.neighbours
    shown = neighbours[:_MOST_NEIGHBOURS]
    n_rows = -(-len(shown) // 4)
    figure = Figure((11, max(2.2 * n_rows + 0.8, 3.6)), layout="constrained")
    votes = sum(explanation.label in neighbour.labels for neighbour in neighbours)
    figure.suptitle(
        f"{_title(explanation)}\nOf the {counted(len(neighbours), 'most similar training image')}, "
        f"{votes} voted for it and {len(neighbours) - votes} against."
    )
    places = figure.add_gridspec(n_rows, 6)
    ax = figure.add_subplot(places[:, :2])
    ax.imshow(explanation.picture)
    ax.set_axis_off()
    for at, neighbour in enumerate(shown):
        side = "for" if explanation.label in neighbour.labels else "against"
        labels = ", ".join(map(str, neighbour.labels))
        caption = f"{labels}\n{side}, at distance {neighbour.distance:.3g}"
        ax = figure.add_subplot(places[at // 4, 2 + at % 4])
        show_file(ax, neighbour.image, caption, "give the training\nimages with --data\nto see it")
    return figure

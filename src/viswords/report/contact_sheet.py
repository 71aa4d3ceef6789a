"""Rows of thumbnails: each query, and then its hits."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from viswords.data.inputs import ImageLike
from viswords.data.pixels import PixelRule
from viswords.errors import ImageError
from viswords.features.reader import ImageReader
from viswords.report.drawing import as_text, axes_or_new, figure_bytes
from viswords.report.fonts import add_fonts
from viswords.runtime.tabular import html_image
from viswords.search.index import Hit, Hits

MOST_QUERIES, _MOST_HITS = 40, 10
_SIDE = 200


def plot_hits(
    query: ImageLike, hits: Sequence[Hit], ax: Axes | None = None, slots: int = 0
) -> Axes:
    """Draw the query and its first ten hits in a row. A file that has moved is an empty frame.

    Args:
        query (str | os.PathLike | numpy.ndarray | PIL.Image.Image): The image searched for.
        hits (Sequence[Hit]): What `ImageIndex.search` returns.
        ax (matplotlib.axes.Axes | None): Where to draw. Default: None, for a new figure.
        slots (int): Leave room for this many hits, so that several rows line up. Default: 0.

    Returns:
        matplotlib.axes.Axes: The axes that were drawn on.

    Raises:
        AttributeError: If `hits` holds something else, such as bare paths.

    Examples:
        >>> import viswords as vw
        >>> hits = vw.ImageIndex.build("photos/test").search("photo.png", top=3)
        >>> ax = vw.plot_hits("photo.png", hits)
        >>> ax.figure.savefig("hits.png")
    """
    ax = axes_or_new(ax)
    ax.set_axis_off()
    thumbnails = [(query, f"query\n{_short(query)}")]
    for rank, hit in enumerate(hits[:_MOST_HITS], start=1):
        check = f"{hit.inliers} points agree" if hit.inliers else "unconfirmed"
        thumbnails.append((hit.path, f"{rank}. {check}\n{_short(hit.path)}"))
    width = 1 / max(len(thumbnails), slots + 1)
    for at, (image, caption) in enumerate(thumbnails):
        thumbnail = ax.inset_axes(((at + 0.04) * width, 0, 0.92 * width, 0.76))
        show_file(thumbnail, image, caption, "file not found")
    add_fonts(ax)
    return ax


def contact_sheet(results: Sequence[tuple[ImageLike, Sequence[Hit]]]) -> Figure:
    results = results[:MOST_QUERIES]
    slots = min(max((len(hits) for _, hits in results), default=0), _MOST_HITS)
    figure = Figure((1.6 * (slots + 1), 1.8 * max(len(results), 1)))
    for row, (query, hits) in enumerate(results):
        place = 0, 1 - (row + 0.97) / len(results), 1, 0.97 / len(results)
        plot_hits(query, hits, figure.add_axes(place), slots)
    return figure


def hits_html(hits: Hits) -> str:
    return notebook_picture(contact_sheet([(hits.query, hits)]), "The query and its hits")


def notebook_picture(figure: Figure, description: str) -> str:
    return html_image(figure_bytes(figure, dpi=90), description)


def show_file(ax: Axes, image: object, caption: str, if_missing: str) -> None:
    ax.set_axis_off()
    ax.set_title(as_text(caption), fontsize=8)
    try:
        ax.imshow(ImageReader(PixelRule(removes_offset=True)).picture(image, _SIDE))
    except ImageError:
        ax.imshow(np.full((3, 4, 3), 0.9))
        ax.text(1.5, 1, if_missing, ha="center", va="center", fontsize=8)
    ax.set_anchor("N")


def _short(image: object) -> str:
    name = "/".join(Path(image).parts[-2:]) if isinstance(image, str | Path) else ""
    return name if len(name) <= 24 else "…" + name[-23:]

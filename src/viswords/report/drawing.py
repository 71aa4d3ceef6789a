"""What all figures share: new axes, users' text, and the way to a file."""

import io
from pathlib import Path
from typing import IO, Any

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from viswords.report.fonts import add_fonts, drawable
from viswords.runtime.file_kinds import FIGURE, FIGURE_MARK
from viswords.runtime.files import StrPath, replacing, valid_text

# Each format keeps in a field of its own the mark by which a later run may replace the figure.
_MARKED_FORMATS: dict[str, dict[str, Any]] = {
    ".png": {"format": "png", "metadata": {"Software": FIGURE_MARK}},
    ".svg": {"format": "svg", "metadata": {"Creator": FIGURE_MARK}},
    ".pdf": {"format": "pdf", "metadata": {"Producer": FIGURE_MARK}},
    ".jpg": {"format": "jpeg", "pil_kwargs": {"comment": FIGURE_MARK}},
    ".jpeg": {"format": "jpeg", "pil_kwargs": {"comment": FIGURE_MARK}},
}


def axes_or_new(ax: Axes | None, inches: tuple[float, float] | None = None) -> Axes:
    if ax is not None:
        return ax
    from matplotlib import pyplot

    return pyplot.subplots(figsize=inches, layout="constrained")[1]


def as_text(label: object) -> str:
    """matplotlib draws only valid text, and reads text between dollar signs as mathematics."""
    return drawable(valid_text(str(label))).replace("$", r"\$")


def save_figure(figure: Figure, path: StrPath) -> None:
    """In the format that the name's ending says, which is PNG unless it is SVG, PDF or JPEG."""
    with replacing(path, FIGURE) as stream:
        _write(figure, stream, Path(path).suffix.lower(), 130)


def figure_bytes(figure: Figure, ending: str = ".png", dpi: int = 130) -> bytes:
    stream = io.BytesIO()
    _write(figure, stream, ending, dpi)
    return stream.getvalue()


def _write(figure: Figure, stream: IO[bytes], ending: str, dpi: int) -> None:
    options = _MARKED_FORMATS.get(ending, _MARKED_FORMATS[".png"])
    # Publishers refuse Type 3 fonts in a PDF, but only that type takes every installed font.
    with rc_context({"pdf.fonttype": 3 if add_fonts(figure) else 42}):
        figure.savefig(stream, dpi=dpi, bbox_inches="tight", **options)

"""What the manual's pictures share."""

import io
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from PIL import Image
from walkthrough import DOCS

from viswords.maps.colours import class_colours

PICTURES = DOCS / "pictures"
CLASS_COLOURS = class_colours(range(12)) / 255
WIDEST = 1200


def strip(images: Sequence[Image.Image], side: int = 120, gap: int = 8) -> Image.Image:
    row = Image.new("RGB", ((side + gap) * len(images) - gap, side), "white")
    for place, image in enumerate(images):
        row.paste(image.resize((side, side)), ((side + gap) * place, 0))
    return row


def show(
    ax: Axes, image: Image.Image | np.ndarray, above: str = "", below: str = "", beside: str = ""
) -> None:
    ax.imshow(image, "gray", vmin=0, vmax=255, interpolation="lanczos")
    ax.set(xticks=[], yticks=[], xlabel=below, frame_on=False)
    ax.set_title(above, size="medium")
    ax.set_ylabel(beside, rotation=0, ha="right", va="center")


def save(figure: Figure, name: str) -> None:
    stream = io.BytesIO()
    figure.savefig(stream, format="png", dpi=125, bbox_inches="tight")
    save_image(Image.open(stream), PICTURES / name)


def save_image(image: Image.Image, path: Path) -> None:
    """The pictures live in the repository, so they are kept small."""
    image = image.convert("RGB")
    image.thumbnail((WIDEST, WIDEST), Image.Resampling.LANCZOS)
    if path.suffix == ".png":
        image.quantize(method=Image.Quantize.FASTOCTREE).save(path, optimize=True)
    else:
        image.save(path, quality=80, optimize=True)

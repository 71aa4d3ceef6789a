"""The picture of a map: the image, and the classes' colours over it, with a legend."""

import io
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Patch as Swatch

from viswords.errors import counted
from viswords.maps.scanning import GAPS
from viswords.maps.units import area_text
from viswords.rasters import Patch, Raster
from viswords.report.figures import as_text
from viswords.runtime.workers import SERIAL, Threads

if TYPE_CHECKING:
    from viswords.maps.result import Map

_OVERVIEW_SIDE = 1000
_PANEL_INCHES = 7
_OPACITY = 0.7
_DOUBTS = ("unfamiliar", "unsure")
_N_STRIPES = 200
_MOST_LISTED = 24
_LONGEST_NAME = 40


def overview_of(raster: Raster, threads: Threads = SERIAL) -> np.ndarray:
    """The whole image as a small RGBA picture, clear where it has no data."""
    shrinkage = max(max(raster.size) / _OVERVIEW_SIDE, 1)
    size = [max(round(side / shrinkage), 1) for side in raster.size]
    with raster:
        patch = raster.read(0, 0, *raster.size, (size[0], size[1]), threads)
    opacity = np.full(size[::-1], 255) if patch.valid is None else 255 * patch.valid
    return np.dstack([_shown(patch), opacity]).astype(np.uint8)


def _shown(patch: Patch) -> np.ndarray:
    """The first three bands as RGB. What is not 8 bits is stretched."""
    values = patch.values[..., {1: [0, 0, 0], 2: [0, 1, 0]}.get(patch.values.shape[2], [0, 1, 2])]
    known = values if patch.valid is None else values[patch.valid]
    if values.dtype == np.uint8 or not known.size:
        return np.asarray(np.nan_to_num(values).clip(0, 255))
    black, white = np.percentile(known.astype(float), (1, 99))
    stretched = (values.astype(float).clip(black, white) - black) / (white - black or 1)
    return np.asarray(255 * np.nan_to_num(stretched))


def overlay_figure(found: Map, overview: np.ndarray) -> Figure:
    width, height = found.raster.size
    across, down = (max(_PANEL_INCHES * side / max(width, height), 1) for side in (width, height))
    is_wide = width > 1.6 * height
    figure = Figure((across, 2.04 * down) if is_wide else (2.04 * across, down))
    spacing = {"left": 0, "right": 1, "bottom": 0, "top": 1, "wspace": 0.03, "hspace": 0.03}
    axes = figure.subplots(*((2, 1) if is_wide else (1, 2)), gridspec_kw=spacing)
    for ax, picture in zip(axes, (overview, _painted(found, overview)), strict=True):
        ax.imshow(picture, extent=(0, width, height, 0), interpolation="nearest")
        ax.set(xticks=[], yticks=[])
    axes[0].set_title(as_text(Path(found.raster.name).name), loc="left")
    swatches = _swatches(found)
    # Labels that are passed by name are shown even if they start with an underscore.
    figure.legend(
        [swatch for swatch, _ in swatches], [f" {as_text(text)}" for _, text in swatches],
        loc="upper left", bbox_to_anchor=(1, 1), frameon=False, alignment="left",
        title="Shares of the labelled area" if found.labels.any() else None,
    )  # fmt: skip
    return figure


def overlay_png(found: Map, overview: np.ndarray) -> bytes:
    stream = io.BytesIO()
    overlay_figure(found, overview).savefig(stream, format="png", dpi=65, bbox_inches="tight")
    return stream.getvalue()


def _painted(found: Map, overview: np.ndarray) -> np.ndarray:
    """The colours lie over a grey image, so that they stay those of the legend."""
    rows, columns = (
        ((np.arange(n_shown) + 0.5) * side / n_shown // found.windows.step).astype(int)
        for n_shown, side in zip(overview.shape, found.raster.size[::-1], strict=False)
    )
    labels = found.labels[np.ix_(rows, columns)].astype(int)
    grey = overview[..., :3].mean(axis=2, keepdims=True)
    tinted = _OPACITY * found.colours[labels - 1] + (1 - _OPACITY) * grey
    painted = np.where(labels[..., None] > 0, tinted, grey)
    # Stripes of black and white show on any ground.
    stripes = np.indices(labels.shape).sum(axis=0) * _N_STRIPES // max(labels.shape) % 2
    doubtful = np.isin(found.gaps[np.ix_(rows, columns)], [GAPS.index(g) + 1 for g in _DOUBTS])
    painted[doubtful] = (grey[doubtful] + 255 * stripes[doubtful, None]) / 2
    return np.dstack([painted, overview[..., 3]]).astype(np.uint8)


def _swatches(found: Map) -> list[tuple[Swatch, str]]:
    """The largest classes, and then what has no label."""
    rows = found.records()
    whole = sum(row["area"] or 0 for row in rows)

    def figures(share: float, area: float | None, of: str = "") -> str:
        return f"{share:.1%}{of}" + ("" if area is None else f", {area_text(area, whole)}")

    classes = zip(rows, found.colours / 255, strict=False)
    present = sorted((each for each in classes if each[0]["share"]), key=lambda e: -e[0]["share"])
    swatches = []
    for row, colour in present[:_MOST_LISTED]:
        name = str(row["label"])
        name = name if len(name) <= _LONGEST_NAME else name[: _LONGEST_NAME - 3] + "..."
        swatches.append((Swatch(color=colour), f"{name}: {figures(row['share'], row['area'])}"))
    if n_more := len(present[_MOST_LISTED:]):
        rest = counted(n_more, "smaller class", "smaller classes")
        swatches.append((Swatch(visible=False), f"and {rest}"))
    for row in rows[len(found.classes) :]:
        if row["share_of_image"]:
            swatch = Swatch(
                facecolor="white" if row["gap"] == "no data" else "0.8",
                edgecolor="0.3",
                hatch="////" * (row["gap"] in _DOUBTS),
            )
            text = figures(row["share_of_image"], row["area"], " of the image")
            swatches.append((swatch, f"no label ({row['gap']}): {text}"))
    return swatches

"""Choosing a map's windows from what the model and the image know about their scales."""

import logging

from viswords.errors import InputError, warn
from viswords.maps.units import length_text
from viswords.maps.windows import Windows
from viswords.model.fitted import Model
from viswords.rasters import Raster

_STEPS_A_WINDOW = 4
_SAME_SCALE = 1.05
_MOST_ENLARGEMENT = 2.2
_LEAST_PART_OF_A_WINDOW = 1 / 4


def plan_windows(model: Model, raster: Raster, window: int | None, step: int | None) -> Windows:
    """`window` and `step` are in the image's pixels."""
    trained = model.training.get("image_size")
    if trained is not None and not all(trained):
        raise InputError("This model takes descriptor arrays, so it cannot map an image.")
    scale = _scale(model.training.get("pixel_size"), raster, min(trained or [1]))
    if window is not None:
        width = height = window
    elif trained is not None:
        width, height = (max(round(side / scale), 1) for side in trained)
    else:
        raise InputError(
            "This model was saved before models kept the size of their training images. "
            "Give that size with --window, or train it again."
        )
    if width > raster.size[0] or height > raster.size[1]:
        warn(
            f"{raster.name} is {raster.size[0]:,} x {raster.size[1]:,} pixels, so the window of "
            f"{width:,} x {height:,} is cut down to fit it. For a finer map, lower --window."
        )
        width, height = min(width, raster.size[0]), min(height, raster.size[1])
    step = step or max(min(width, height) // _STEPS_A_WINDOW, 1)
    return Windows(raster.size, (width, height), step, scale)


def _scale(trained: float | None, raster: Raster, window: int) -> float:
    """The model's pixels for each of the image's."""
    note = logging.getLogger("viswords").info
    if not trained:
        return 1.0
    if not raster.pixel_size:
        note(
            f"{raster.name} does not give the size of its pixels, so they are taken to be the "
            f"model's {length_text(trained)}. If they are not, give --pixel-size."
        )
        return 1.0
    scale = raster.pixel_size / trained
    sizes = (
        f"The pixels of {raster.name} are {length_text(raster.pixel_size)}, and the model was "
        f"trained on {length_text(trained)}"
    )
    if 1 / _SAME_SCALE <= scale <= _SAME_SCALE:
        return 1.0
    if scale > _MOST_ENLARGEMENT or max(raster.size) * scale < _LEAST_PART_OF_A_WINDOW * window:
        warn(
            f"{sizes}. The image cannot be brought to that scale, so it is mapped as it is, and "
            "the labels may mean little. Train on tiles of this scale, or correct --pixel-size."
        )
        return 1.0
    if scale > 1:
        warn(f"{sizes}. The image is enlarged to match, but lacks the detail that the model saw.")
    else:
        note(f"{sizes}, so the image is read at that scale.")
    return scale

"""From a model and an image to a map: what `viswords map` and `ImageClassifier.map` share."""

import math
from collections.abc import Mapping
from numbers import Real

from viswords.classifiers.answers import AnswerRule
from viswords.data.inputs import ImageLike
from viswords.data.labelled import Label
from viswords.errors import InputError, warn
from viswords.features.reader import ImageReader
from viswords.maps.colours import class_colours
from viswords.maps.planning import plan_windows
from viswords.maps.result import Map
from viswords.maps.scanning import scan
from viswords.model.fitted import Model
from viswords.rasters import Raster, open_raster
from viswords.runtime.context import Runtime
from viswords.settings import check_whole

_MOSTLY = 0.5


def open_for(model: Model, image: ImageLike | Raster) -> Raster:
    """A band that the model was trained on is never taken for opacity."""
    rule = model.reader.pixel_rule if isinstance(model.reader, ImageReader) else None
    picked = rule.bands if rule else None
    return open_raster(image, bool(rule and picked and (rule.n_bands == 2 or max(picked) == 4)))


def map_image(
    model: Model,
    image: ImageLike | Raster,
    runtime: Runtime,
    window: int | None = None,
    step: int | None = None,
    min_score: float | None = None,
    pixel_size: float | None = None,
    keep_probabilities: bool = True,
    colours: Mapping[Label, str] | None = None,
    smooth: float = 0,
) -> Map:
    rule = AnswerRule(model.calibration, min_score=min_score)
    if not (isinstance(smooth, Real) and 0 <= smooth < math.inf):
        raise InputError(f"smooth is a distance in the image's pixels, such as 12, not {smooth!r}.")
    for name, value in (("window", window), ("step", step)):
        if value is not None:
            check_whole(name, value)
    if pixel_size is not None and not (isinstance(pixel_size, Real) and 0 < pixel_size < math.inf):
        raise InputError(f"pixel_size is a length in metres, such as 0.5e-6, not {pixel_size!r}.")
    palette = class_colours(model.classes, colours)
    with open_for(model, image) as raster:
        if pixel_size is not None:
            raster.pixel_size = float(pixel_size)
        windows = plan_windows(model, raster, window and int(window), step and int(step))
        scanned = scan(model, raster, windows, runtime, min_score, keep_probabilities or smooth > 0)
    if smooth:
        scanned.smooth(min(smooth / windows.step, max(windows.shape)), rule.least_score)
    arrays = scanned.labels, scanned.gaps, scanned.probabilities if keep_probabilities else None
    found = Map(*arrays, model.classes, palette, windows, raster, runtime.threads.count)
    _warn_of_gaps(found)
    return found


def _warn_of_gaps(found: Map) -> None:
    gaps, name = found.unlabelled, found.raster.name
    shown = 1 - gaps["no data"] - gaps["empty"]
    if math.isclose(shown, 0, abs_tol=1e-12):
        warn(f"{name}: every window is empty or has no data. Check the image, and --window.")
    elif gaps["unfamiliar"] > _MOSTLY * shown:
        warn(
            f"{name}: {gaps['unfamiliar'] / shown:.0%} of what it shows is unlike the training "
            "images, and has no label. Check the scale and --window, or train on tiles of images "
            "like it. --min-score 0 gives the best guess."
        )

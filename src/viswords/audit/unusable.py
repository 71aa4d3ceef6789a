"""Images that cannot be read, or that show nothing."""

import dataclasses
import functools
from typing import cast

import numpy as np

from viswords.data.labelled import Dataset
from viswords.data.pixels import ImageSource, PixelRule
from viswords.data.runner import ImageJob, map_images, name_of_image
from viswords.runtime.context import Runtime

BLANK = "blank: it is one flat shade"

_DECODED_SIZE = 128
_FLAT = 1e-4


def unusable_images(
    dataset: Dataset, signatures: np.ndarray, rule: PixelRule, runtime: Runtime
) -> dict[int, str]:
    """Their positions, each with a reason. An image that has a signature is not read again."""
    unsigned = np.flatnonzero(~signatures.any(axis=1)).tolist()
    is_blank = functools.partial(_is_blank, dataclasses.replace(rule, max_size=_DECODED_SIZE))
    images = [dataset.images[at] for at in unsigned]
    reasons = {}
    for number, outcome in enumerate(map_images(is_blank, images, runtime, "Looking for blanks")):
        if outcome.error:
            name = name_of_image(images[number], number)
            cause = outcome.error.removeprefix(f"{name}: ").removeprefix(f"Image {number}: ")
            reasons[unsigned[number]] = f"unreadable: {cause}"
        elif outcome.value:
            reasons[unsigned[number]] = BLANK
    return reasons


def _is_blank(rule: PixelRule, job: ImageJob) -> bool:
    return bool(np.ptp(rule.read(cast("ImageSource", job.image)).pixels) <= _FLAT)

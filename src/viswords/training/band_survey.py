"""What a reader must learn from the training images: how many bands they have, and their scales."""

import dataclasses
import functools
from collections import Counter
from collections.abc import Sequence
from typing import cast

import numpy as np

from viswords.data.bands import RGB, band_levels, band_sample, is_same_kind
from viswords.data.pixels import ImageSource, PixelRule
from viswords.data.runner import ImageJob, map_images, name_of_image
from viswords.errors import InputError
from viswords.features.reader import ImageReader
from viswords.runtime.context import Runtime

_IMAGES_TO_COUNT, _IMAGES_TO_MEASURE = 15, 200


def with_band_count(reader: ImageReader, images: Sequence[object], runtime: Runtime) -> ImageReader:
    """A reader that takes only images with the bands that most of these have."""
    counts = _band_counts(reader.pixel_rule, _some_of(images, _IMAGES_TO_COUNT), runtime)
    usual = max(Counter(filter(None, counts)).items(), key=lambda pair: pair[1], default=(RGB, 0))
    rule = dataclasses.replace(reader.pixel_rule, n_bands=usual[0])
    return dataclasses.replace(reader, pixel_rule=rule, any_bands=False)


def with_band_levels(
    reader: ImageReader, images: Sequence[object], runtime: Runtime
) -> ImageReader:
    """A reader that puts each band on the scale that it has in these images."""
    sample = functools.partial(_sample, reader.pixel_rule)
    outcomes = map_images(sample, _some_of(images, _IMAGES_TO_MEASURE), runtime, "Measuring bands")
    # The encoding pass names the images that cannot be read.
    samples = [outcome.value for outcome in outcomes if not outcome.error]
    if not samples:
        return reader
    rule = dataclasses.replace(reader.pixel_rule, band_levels=band_levels(samples))
    return dataclasses.replace(reader, pixel_rule=rule)


def refuse_other_bands(rule: PixelRule, image: object, position: int, runtime: Runtime) -> None:
    """Leaving such images out could lose half of a data set, so they stop the training."""
    [count] = _band_counts(rule, [image], runtime)
    if count and rule.n_bands and not is_same_kind(count, rule.n_bands, rule.bands):
        its, usual = (_in_words(each, rule) for each in (count, rule.n_bands))
        raise InputError(
            f"The images differ in their bands: {name_of_image(image, position)} has {its}, and "
            f"others have {usual}. Remove one kind, or save them all with the same bands."
        )


def _in_words(count: int, rule: PixelRule) -> str:
    if count == RGB and rule.bands is None:
        return "the bands of grey or RGB"
    return "1 band" if count == 1 else f"{count} bands"


def _some_of(images: Sequence[object], most: int) -> list[object]:
    """Evenly spread, because images often come class by class."""
    return [images[at] for at in range(0, len(images), max(-(-len(images) // most), 1))]


def _band_counts(rule: PixelRule, images: Sequence[object], runtime: Runtime) -> list[int | None]:
    outcomes = map_images(functools.partial(_count, rule), images, runtime, "")
    return [outcome.result for outcome in outcomes]


def _count(rule: PixelRule, job: ImageJob) -> int:
    return rule.count_bands(cast("ImageSource", job.image))


def _sample(rule: PixelRule, job: ImageJob) -> np.ndarray:
    return band_sample(rule.read_bands(cast("ImageSource", job.image))[0])

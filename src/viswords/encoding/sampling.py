"""A seeded sample of descriptors, for learning a vocabulary."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from viswords.encoding.describer import Describer
from viswords.encoding.grid import points_of
from viswords.encoding.passes import named_error
from viswords.errors import ImageError, InputError, warn
from viswords.features.base import Features
from viswords.runtime.cache import Cache
from viswords.runtime.context import Runtime
from viswords.runtime.workers import batches
from viswords.settings import Settings

_ENOUGH_IMAGES = 400
_WIDTHS_OF_BINARY_DESCRIPTORS = {32: "ORB or BRIEF", 61: "AKAZE", 64: "BRISK or FREAK"}


@dataclass(frozen=True, eq=False)
class _SamplingTask:
    describer: Describer
    quota: int
    settings: Settings
    cache: Cache | None
    strict: bool

    def __call__(self, numbered: list[tuple[int, Any]]) -> list[Features | str]:
        return [self._sample(*pair) for pair in numbered]

    def _sample(self, position: int, image: Any) -> Features | str:
        try:
            parts, _ = self.describer.describe(image, self.cache)
        except ImageError as error:
            message = named_error(str(error), image, position)
            if self.strict:
                raise ImageError(message) from None
            return message
        rng = np.random.default_rng([self.settings.random_state, position])
        some = [self._some(self._usable(part), rng) for part in parts if len(part)]
        return self._some(joined(some), rng) if some else Features(np.empty((0, 0)))

    def _usable(self, part: Features) -> Features:
        usable = Features(part.descriptors, points_of(part) if self.settings.position else None)
        if self.settings.encoding == "histogram":
            return usable
        return without_flat(usable)

    def _some(self, part: Features, rng: np.random.Generator) -> Features:
        if len(part) <= self.quota:
            return part
        return _taken(part, rng.choice(len(part), self.quota, replace=False))


def without_flat(features: Features) -> Features:
    return _taken(features, np.flatnonzero(features.descriptors.any(axis=1)))


def _taken(features: Features, rows: np.ndarray) -> Features:
    return Features(features.descriptors[rows], None if features.xy is None else features.xy[rows])


def joined(parts: Sequence[Features]) -> Features:
    if len(widths := sorted({part.descriptors.shape[1] for part in parts})) > 1:
        raise InputError(f"Descriptors must all be equally wide, but there are widths {widths}.")
    places = [part.xy for part in parts if part.xy is not None]
    descriptors = np.concatenate([part.descriptors for part in parts])
    return Features(descriptors, np.concatenate(places) if places else None)


def sample_descriptors(
    images: Sequence[Any],
    describer: Describer,
    size: int,
    settings: Settings,
    runtime: Runtime,
    strict: bool,
) -> Features:
    """About `size` descriptors: an equal quota from images in random order, until it is reached.

    If the settings use positions, `xy` holds their places, from -0.5 to 0.5.
    """
    order = np.random.default_rng(settings.random_state).permutation(len(images)).tolist()
    quota = -(-size // min(len(images), _ENOUGH_IMAGES))
    while True:
        task = _SamplingTask(describer, quota, settings, runtime.cache, strict)
        parts = _collect(task, [(position, images[position]) for position in order], size, runtime)
        if sum(map(len, parts)) >= 0.8 * size or all(len(part) < quota for part in parts):
            break
        quota *= 3  # most images had few descriptors, and some have more to give
    if not parts:
        raise InputError(
            "No image gave any descriptors: they are blank, or smaller than one patch. "
            "Use larger images, or other features."
        )
    sample = joined(parts)
    if describer.extractor is None:
        note_packed_bits(sample.descriptors)
    return sample


def _collect(
    task: _SamplingTask, numbered: list[tuple[int, Any]], size: int, runtime: Runtime
) -> list[Features]:
    parts, errors, found = [], [], 0
    with runtime.progress("Sampling descriptors", size) as advance:
        for results in runtime.spread(task, batches(numbered, 4)):
            for part in results:
                if isinstance(part, str):
                    errors.append(part)  # the encoding pass names each one
                elif len(part):
                    parts.append(part)
                    found += len(part)
                    advance(len(part))
            if found >= size:
                break
    if len(errors) == len(numbered):
        raise InputError(f"No image could be read. {errors[0]}")
    return parts


def note_packed_bits(descriptors: np.ndarray) -> None:
    kind = _WIDTHS_OF_BINARY_DESCRIPTORS.get(descriptors.shape[1])
    if kind and descriptors.dtype == np.uint8:
        warn(
            f"These descriptors are {descriptors.shape[1]} bytes wide, like the packed bits of "
            f"{kind}, and are being clustered as numbers. If they are bits, pass "
            "np.unpackbits(descriptors, axis=1). If they are numbers, pass floats to hide this."
        )

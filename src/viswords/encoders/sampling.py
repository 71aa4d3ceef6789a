"""Seeded samples of descriptors, for learning vocabularies."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from viswords.data.runner import ImageJob, Outcome, map_images
from viswords.encoders.grid import places_of
from viswords.errors import InputError
from viswords.features.base import Extractor, Features
from viswords.features.reader import Reader
from viswords.runtime.context import Runtime

_IMAGES_TO_GIVE_UP = 400
_IMAGES_PER_TASK = 4


@dataclass(frozen=True)
class SampleSettings:
    """All that a sample depends on, besides its images and extractors.

    Attributes:
        sizes: about how many descriptors to take from each extractor.
        places: also keep where each descriptor lies in its image.
    """

    sizes: tuple[int, ...]
    places: bool = False
    skip_flat_patches: bool = False
    random_state: int = 0


@dataclass(frozen=True, eq=False)
class Sample:
    """One extractor's descriptors, with their places from -0.5 to 0.5 if those were asked for.

    Attributes:
        bounds: for a vocabulary of each class, where each one's descriptors start and end.
    """

    descriptors: np.ndarray
    places: np.ndarray | None
    bounds: np.ndarray

    @classmethod
    def of(cls, sources: Sequence[Features]) -> Sample:
        sources = [source for source in sources if len(source)]
        whole = _joined(sources)
        return cls(whole.descriptors, whole.xy, np.cumsum([0, *map(len, sources)]))


def sample_descriptors(
    images: Sequence[object],
    reader: Reader,
    extractors: Sequence[Extractor],
    settings: SampleSettings,
    runtime: Runtime,
    strict: bool = False,
) -> list[Features]:
    """For each extractor, an equal quota from images in random order, until its size is reached.

    With `strict`, an unreadable image is an error, rather than left for a later pass to name.
    """
    order = np.random.default_rng(settings.random_state).permutation(len(images)).tolist()
    n_images = min(len(images), max(extractor.images_to_sample for extractor in extractors))
    quotas = [-(-size // n_images) for size in settings.sizes]
    samples: list[Features | None] = [None] * len(extractors)
    while short := [at for at, sample in enumerate(samples) if sample is None]:
        wanted = [(extractors[at], quotas[at]) for at in short]
        take = functools.partial(_take, reader, wanted, settings)
        sizes = [settings.sizes[at] for at in short]
        for at, parts in zip(
            short, _collect(take, images, order, sizes, runtime, strict), strict=True
        ):
            is_all = all(len(part) < quotas[at] for part in parts)
            if is_all or sum(map(len, parts)) >= 0.8 * settings.sizes[at]:
                samples[at] = _joined(parts)
            quotas[at] *= 3  # most images had few descriptors, and some have more to give
    return [sample for sample in samples if sample is not None]


def _collect(
    take: functools.partial[list[Features]],
    images: Sequence[object],
    order: list[int],
    sizes: list[int],
    runtime: Runtime,
    strict: bool,
) -> list[list[Features]]:
    parts: list[list[Features]] = [[] for _ in sizes]
    found, wanted, errors = np.zeros(len(sizes)), np.ones(len(sizes), bool), []
    with runtime.progress("Sampling descriptors", sum(sizes)) as advance:
        outcomes = map_images(take, images, runtime, "", _IMAGES_PER_TASK, order=order)
        for n_seen, outcome in enumerate(outcomes, start=1):
            if outcome.error and not strict:
                errors.append(outcome.error)  # the encoding pass names each one
                outcome = Outcome([])
            for at, part in enumerate(outcome.value):
                if wanted[at] and len(part):
                    parts[at].append(part)
                    found[at] += len(part)
                    advance(len(part))
            if n_seen % _IMAGES_PER_TASK == 0:
                wanted = found < sizes
                # An extractor that has found nothing by now, such as colour in grey images,
                # does not hold up the others.
                hopeful = (found > 0) | (n_seen < _IMAGES_TO_GIVE_UP) | wanted.all()
                if not (wanted & hopeful).any():
                    break
    if len(errors) == len(images):
        raise InputError(f"No image could be read. {errors[0]}")
    return parts


def _take(
    reader: Reader, wanted: list[tuple[Extractor, int]], settings: SampleSettings, job: ImageJob
) -> list[Features]:
    extractors, quotas = zip(*wanted, strict=True)
    rngs = [np.random.default_rng([settings.random_state, job.position]) for _ in wanted]
    taken: list[list[Features]] = [[] for _ in wanted]
    for view in reader.describe(job.image, extractors, job.cache, pictures="keep").views:
        for features, parts, quota, rng in zip(view, taken, quotas, rngs, strict=True):
            if len(features):
                parts.append(_at_most(quota, _usable(features, settings), rng))
    return [
        _at_most(quota, _joined(parts), rng)
        for parts, quota, rng in zip(taken, quotas, rngs, strict=True)
    ]


def _usable(features: Features, settings: SampleSettings) -> Features:
    usable = Features(features.descriptors, places_of(features) if settings.places else None)
    if not settings.skip_flat_patches:
        return usable
    return _rows(usable, np.flatnonzero(usable.descriptors.any(axis=1)))


def _at_most(count: int, features: Features, rng: np.random.Generator) -> Features:
    if len(features) <= count:
        return features
    return _rows(features, rng.choice(len(features), count, replace=False))


def _rows(features: Features, rows: np.ndarray) -> Features:
    return Features(features.descriptors[rows], None if features.xy is None else features.xy[rows])


def _joined(parts: Sequence[Features]) -> Features:
    if not parts:
        return Features(np.empty((0, 0), np.uint8))
    if len(widths := sorted({part.descriptors.shape[1] for part in parts})) > 1:
        raise InputError(f"Descriptors must all be equally wide, but there are widths {widths}.")
    places = [part.xy for part in parts if part.xy is not None]
    descriptors = np.concatenate([part.descriptors for part in parts])
    return Features(descriptors, np.concatenate(places) if places else None)

"""Learning a vocabulary from images."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from viswords.data.labelled import Labels
from viswords.encoding.describer import Describer
from viswords.encoding.histogram import WordCounter
from viswords.encoding.sampling import sample_descriptors
from viswords.errors import InputError
from viswords.features.pca import Projection
from viswords.runtime.context import Runtime
from viswords.runtime.stage import digest_of
from viswords.settings import Settings
from viswords.training.seeding import rng_for
from viswords.vocabulary.codebook import Codebook, for_clustering, learn_codebook

_FEWEST_SAMPLES = 150_000
_SAMPLES_PER_WORD = 25


@dataclass(frozen=True, eq=False)
class Sample:
    """Projected descriptors. For a vocabulary of each class, `bounds` says where each one's lie."""

    projection: Projection | None
    points: np.ndarray
    bounds: np.ndarray


def sample_size(settings: Settings) -> int:
    return settings.n_samples or max(_FEWEST_SAMPLES, _SAMPLES_PER_WORD * settings.n_words)


def take_sample(
    images: Sequence[Any],
    labels: Labels | None,
    describer: Describer,
    settings: Settings,
    runtime: Runtime,
    strict: bool = False,
) -> Sample:
    """With `strict`, an unreadable image is an error, rather than left for a later pass to name."""
    sources = [images]
    if settings.per_class_vocabulary:
        if labels is None:
            raise InputError("A vocabulary for each class needs the labels. Pass y.")
        sources = [[images[at] for at in np.flatnonzero(inside)] for inside in labels.member.T]
        sources = [source for source in sources if source]
    size = -(-sample_size(settings) // len(sources))
    parts = [
        sample_descriptors(source, describer, size, settings.random_state, runtime, strict)
        for source in sources
    ]
    points, projection = np.concatenate(parts), None
    if settings.pca is not None:
        projection = Projection.fit(points, settings.pca)
        points = projection.apply(points)
    return Sample(projection, for_clustering(points), np.cumsum([0, *map(len, parts)]))


def learn_counter(sample: Sample, settings: Settings, runtime: Runtime) -> WordCounter:
    def learn() -> list[np.ndarray]:
        codebook = _learn_codebook(sample, settings, runtime)
        parts = codebook.centroids, codebook.cells, codebook.shortlists
        return [part for part in parts if part is not None]

    with runtime.progress("Learning the vocabulary", None):
        if runtime.cache is None:
            arrays = learn()
        else:
            recipe = settings.n_words, settings.max_iter, settings.exact, settings.random_state
            arrays = runtime.cache.remember(digest_of(sample, recipe), learn)
    return WordCounter(sample.projection, Codebook(*arrays), settings.grid)


def _learn_codebook(sample: Sample, settings: Settings, runtime: Runtime) -> Codebook:
    rng, threads = rng_for(settings, "vocabulary"), runtime.threads
    sources = np.split(sample.points, sample.bounds[1:-1])
    if settings.n_words < len(sources):
        raise InputError(f"{settings.n_words} words cannot be shared among {len(sources)} classes.")
    shares = map(len, np.array_split(range(settings.n_words), len(sources)))
    books = [
        learn_codebook(points, n_words, rng, settings.max_iter, settings.exact, threads)[0]
        for points, n_words in zip(sources, shares, strict=True)
    ]
    if len(books) == 1:
        return books[0]
    centroids = np.concatenate([book.centroids for book in books]).astype(sample.points.dtype)
    return Codebook(centroids) if settings.exact else Codebook.around(centroids, sample.points, rng)

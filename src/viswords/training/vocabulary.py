"""Learning a vocabulary from images."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from viswords.data.labelled import Labels
from viswords.encoding.describer import Describer
from viswords.encoding.histogram import WordCounter
from viswords.encoding.mixture import Mixture
from viswords.encoding.residuals import ResidualEncoder, as_points
from viswords.encoding.sampling import joined, sample_descriptors, without_flat
from viswords.encoding.with_colour import WithColour, split_colour
from viswords.errors import InputError
from viswords.features.base import Features
from viswords.features.pca import Projection
from viswords.runtime.context import Runtime
from viswords.runtime.stage import digest_of, fields_of
from viswords.settings import Settings
from viswords.training.seeding import rng_for
from viswords.vocabulary.codebook import Codebook, for_clustering, learn_codebook
from viswords.vocabulary.seeds import distinct_rows

_FEWEST_SAMPLES = 150_000
_SAMPLES_PER_WORD = 25
_COLOUR_WORDS, _COLOUR_COMPONENTS, _COLOUR_WEIGHT = 32, 8, 0.2
_POSITION_WEIGHT = 1.5
"""The image's side counts as this many times the descriptors' spread."""


@dataclass(frozen=True, eq=False)
class Sample:
    """Projected descriptors. For a vocabulary of each class, `bounds` says where each one's lie."""

    projection: Projection | None
    position_scale: float
    points: np.ndarray
    bounds: np.ndarray
    has_colour_columns: bool = False
    colour: "Sample | None" = None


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
        sources = [
            [images[at] for at in np.flatnonzero(inside).tolist()] for inside in labels.member.T
        ]
        sources = [source for source in sources if source]
    size = -(-sample_size(settings) // len(sources))
    parts = [
        sample_descriptors(source, describer, size, settings, runtime, strict) for source in sources
    ]
    if not describer.colour:
        return _projected(parts, settings.pca, settings)
    shapes, colours = zip(*map(split_colour, parts), strict=True)
    sample = _projected([without_flat(part) for part in shapes], settings.pca, settings)
    tints = without_flat(joined(colours))
    colour = _projected([tints], _COLOUR_COMPONENTS, settings) if len(tints) else None
    return dataclasses.replace(sample, has_colour_columns=True, colour=colour)


def _projected(parts: list[Features], pca: int | None, settings: Settings) -> Sample:
    sample, projection, position_scale = joined(parts), None, 0.0
    points = sample.descriptors
    if not len(points):
        raise InputError("No image has any texture, so there are no words to learn.")
    if pca is not None:
        projection = Projection.fit(points, pca)
        points = projection.apply(points)
    if sample.xy is not None:
        position_scale = _POSITION_WEIGHT * float(np.sqrt(points.var(axis=0).sum()))
        points = as_points(points, None, sample.xy * np.float32(position_scale))
    elif settings.encoding != "histogram":
        points = as_points(points, None, None)
    bounds = np.cumsum([0, *map(len, parts)])
    return Sample(projection, position_scale, for_clustering(points), bounds)


def learn_encoder(sample: Sample, settings: Settings, runtime: Runtime) -> Any:
    """A `WordCounter`, a `ResidualEncoder`, or with colour a pair of the latter."""
    shape = _learn_one(sample, settings, runtime)
    if not sample.has_colour_columns:
        return shape
    if sample.colour is None:
        return WithColour(shape, None, 0.0)
    rng = rng_for(settings, "colours")
    n_words = len(distinct_rows(sample.colour.points, min(_COLOUR_WORDS, settings.n_words), rng))
    colour = _learn_one(sample.colour, settings.replace(n_words=n_words, grid=(1,)), runtime)
    return WithColour(shape, colour, _COLOUR_WEIGHT)


def _learn_one(sample: Sample, settings: Settings, runtime: Runtime) -> Any:
    is_fisher, threads = settings.encoding == "fisher", runtime.threads

    def learn() -> list[np.ndarray]:
        codebook = _learn_codebook(sample, settings, runtime)
        stage = Mixture.fit(sample.points, codebook.centroids, threads) if is_fisher else codebook
        return [part for part in fields_of(stage).values() if part is not None]

    with runtime.progress("Learning the vocabulary", None):
        if runtime.cache is None:
            arrays = learn()
        else:
            recipe = settings.n_words, settings.max_iter, settings.exact, settings.random_state
            key = digest_of(sample, recipe, is_fisher, threads.device)
            arrays = runtime.cache.remember(key, learn)
    if settings.encoding == "histogram":
        return WordCounter(sample.projection, Codebook(*arrays), settings.grid)
    vocabulary = Mixture(*arrays) if is_fisher else Codebook(*arrays)
    power = settings.kernel_map == "sqrt"
    return ResidualEncoder(
        sample.projection, sample.position_scale, vocabulary, settings.grid, power
    )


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

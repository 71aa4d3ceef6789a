"""Reading files of format 1, in which a model had one extractor.

Each maker's arguments are the fields that the format saved. A stage that has no maker here is
saved as it was then. Stages that no longer stand alone are held as namespaces until they are used.
"""

import dataclasses
from types import SimpleNamespace
from typing import Any

import numpy as np

from viswords.classifiers.base import Classifier
from viswords.classifiers.calibration import Calibration
from viswords.classifiers.knn import Neighbours
from viswords.classifiers.svm.linear import LinearSVM
from viswords.data.labelled import Label
from viswords.data.pixels import PixelRule
from viswords.encoders.channel import Channel, Channels, vector_map_of
from viswords.encoders.fisher import Fisher
from viswords.encoders.histogram import Histogram
from viswords.encoders.mixture import Mixture
from viswords.encoders.vectors import NO_ROW, Vectors
from viswords.encoders.vlad import Vlad
from viswords.features.base import Extractor
from viswords.features.catalogue import name_of, plain_settings
from viswords.features.chroma import Chroma
from viswords.features.pca import Projection
from viswords.features.precomputed import DescriptorReader, Precomputed
from viswords.features.reader import ImageReader
from viswords.model.diagnostics import Diagnostics, RankedWords
from viswords.model.fitted import Model
from viswords.runtime.schema import Maker
from viswords.settings import Settings
from viswords.vocabulary.codebook import Codebook


def _describer(
    pixel_rule: PixelRule, extractor: Extractor | None, colour: bool, symmetry: str, tile_size: int
) -> SimpleNamespace:
    if extractor is None:
        return SimpleNamespace(reader=DescriptorReader(), extractor=Precomputed())
    return SimpleNamespace(reader=ImageReader(pixel_rule, symmetry, tile_size), extractor=extractor)


def _residual_encoder(
    projection: Projection | None,
    position_scale: float,
    vocabulary: Codebook | Mixture,
    grid: tuple[int, ...],
    power: bool,
) -> Fisher | Vlad:
    if isinstance(vocabulary, Mixture):
        return Fisher(grid, projection, position_scale, vocabulary, power)
    return Vlad(grid, projection, position_scale, vocabulary, power)


def _model(
    describer: SimpleNamespace,
    encoder: SimpleNamespace | Fisher | Vlad,
    vector_map: SimpleNamespace,
    classifier: SimpleNamespace | Classifier,
    calibration: Calibration,
    classes: tuple[Label, ...],
    settings: dict[str, Any],
    training: dict[str, Any],
    diagnostics: dict[str, np.ndarray] | None = None,
) -> Model:
    extractor = describer.extractor
    channels = _channels(extractor, encoder, vector_map)
    if isinstance(classifier, SimpleNamespace):
        classifier = _neighbours(channels, **vars(classifier))
    named = type(extractor).named_in(Settings(**settings))
    is_usual = plain_settings(named) == plain_settings(extractor)
    settings = settings | {"features": name_of(extractor) if is_usual else extractor}
    return Model(
        describer.reader, channels, classifier, calibration, classes, settings, training,
        _diagnostics(channels[0], diagnostics) if diagnostics else Diagnostics(),
    )  # fmt: skip


def _channels(
    extractor: Extractor, encoder: SimpleNamespace | Fisher | Vlad, vector_map: SimpleNamespace
) -> Channels:
    if not isinstance(encoder, SimpleNamespace):
        return (Channel(extractor, encoder),)
    if hasattr(encoder, "codebook"):
        mapping = vector_map.word_map, vector_map.idf, vector_map.kernel_map
        histogram = Histogram(encoder.grid, encoder.projection, encoder.codebook, *mapping)
        return (Channel(extractor, histogram),)
    shape = Channel(extractor, encoder.shape)
    if encoder.colour is None:
        return (shape,)
    return shape, Channel(Chroma(extractor), encoder.colour, (encoder.weight,))


def _neighbours(
    channels: Channels,
    vector_map: SimpleNamespace,
    entries: np.ndarray,
    bounds: np.ndarray,
    member: np.ndarray,
    k: int,
) -> Neighbours:
    if len(channels) == 1:
        return Neighbours(vector_map_of(channels), (entries,), bounds[None], member, k)
    # A row was the shape's and then the colour's, which was already weighted.
    shape, colour = channels
    rows = [
        (row[: shape.encoder.width], row[shape.encoder.width :] / np.float16(colour.weights[0]))
        if len(row)
        else (NO_ROW, NO_ROW)
        for row in np.split(entries, bounds[1:-1])
    ]
    return Neighbours.of(Vectors.of(rows, vector_map_of(channels)), member, k)


def _diagnostics(channel: Channel, arrays: dict[str, np.ndarray]) -> Diagnostics:
    found = Diagnostics(arrays["fingerprints"], arrays["groups"], arrays.get("topic_table"))
    if "ranking" not in arrays or channel.encoder.counter is None:
        return found
    ends = arrays["extreme_words"]
    centroids = arrays["extreme_centroids"][np.unique(ends, return_index=True)[1]]
    of_ends = channel.with_encoder(channel.encoder.counter.with_codebook(Codebook(centroids)))
    names = [name for name in ("m1", "m2", "m3_of_m1", "m3_of_m2") if f"extreme_{name}" in arrays]
    measures = {name: arrays[f"extreme_{name}"] for name in names}
    ranking = RankedWords(arrays["ranking"], arrays["ranking_scores"], ends, measures, (of_ends,))
    return dataclasses.replace(found, ranking=ranking)


MAKERS: dict[str, Maker] = {
    "model": _model,
    "describer": _describer,
    "word-counter": SimpleNamespace,
    "histogram-map": SimpleNamespace,
    "residual-encoder": _residual_encoder,
    "with-colour": SimpleNamespace,
    "dense-map": SimpleNamespace,
    "linear": LinearSVM,
    "neighbours": SimpleNamespace,
}

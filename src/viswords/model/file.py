"""Saving and loading a model."""

import io
from typing import BinaryIO

from viswords.data.pixels import PixelRule
from viswords.encoding.dense import DenseMap
from viswords.encoding.describer import Describer
from viswords.encoding.histogram import HistogramMap, WordCounter
from viswords.encoding.mixture import Mixture
from viswords.encoding.residuals import ResidualEncoder
from viswords.encoding.with_colour import WithColour
from viswords.errors import InputError
from viswords.features.catalogue import EXTRACTORS
from viswords.features.dinov2 import DINOv2
from viswords.features.pca import Projection
from viswords.model.calibration import Calibration
from viswords.model.fitted import Model
from viswords.model.linear import LinearClassifier
from viswords.model.neighbours import NeighbourClassifier
from viswords.runtime.archive import MODEL
from viswords.runtime.files import StrPath, replacing
from viswords.runtime.stage_files import flatten, rebuild
from viswords.vocabulary.codebook import Codebook

# These names, and the fields of these classes, are the file format.
STAGES: dict[str, type] = {
    "model": Model,
    "describer": Describer,
    "pixel-rule": PixelRule,
    "projection": Projection,
    "codebook": Codebook,
    "word-counter": WordCounter,
    "histogram-map": HistogramMap,
    "mixture": Mixture,
    "residual-encoder": ResidualEncoder,
    "with-colour": WithColour,
    "dense-map": DenseMap,
    "linear": LinearClassifier,
    "neighbours": NeighbourClassifier,
    "calibration": Calibration,
    **EXTRACTORS,
}


def save_model(model: Model, path: StrPath) -> None:
    with replacing(path, MODEL.file_kind) as stream:
        _write(model, stream)


def saved_size(model: Model) -> int:
    _write(model, stream := io.BytesIO())
    return stream.getbuffer().nbytes


def _write(model: Model, stream: BinaryIO) -> None:
    arrays: dict[str, object] = {}
    manifest = {"summary": model.summary(), "model": flatten(model, STAGES, arrays)}
    MODEL.write(stream, manifest, arrays)


def load_model(path: StrPath, diagnostics: bool = True, weights: str | None = None) -> Model:
    """`weights` says where the network's weights are now, if not where they were in training."""
    with MODEL.open(path) as (manifest, archive):
        if not diagnostics:
            del manifest["model"]["fields"]["diagnostics"]
        model = rebuild(manifest["model"], STAGES, archive)
        if not isinstance(model, Model):
            raise TypeError("it holds no model")
    if weights is not None:
        if not isinstance(model.describer.extractor, DINOv2):
            raise InputError(f"{path}: this model uses no network. Leave out --weights.")
        model.describer.extractor.weights = weights
    if model.describer.extractor is not None:
        model.describer.extractor.check_ready()
    return model

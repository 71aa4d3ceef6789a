"""Every extractor, encoder and classifier by name, with the fields that a file holds for each.

These tables are the schema of the current file formats. A class is imported when it is first
needed, so that listing the names costs nothing.
"""

import importlib
from dataclasses import dataclass
from typing import TYPE_CHECKING, cast

if TYPE_CHECKING:
    from viswords.classifiers.base import Classifier
    from viswords.encoders.base import Encoder
    from viswords.features.base import Extractor


@dataclass(frozen=True)
class Kind[T]:
    """A class, as ``module:name`` within viswords, and the names under which it is saved.

    Those names are the file format. If a field is renamed, write ``saved_name=field`` here.
    """

    home: str
    saved: str = ""

    def load(self) -> type[T]:
        module, name = self.home.split(":")
        return cast("type[T]", getattr(importlib.import_module(f"viswords.{module}"), name))

    def holds(self, value: object) -> bool:
        """Whether `value` is of exactly this class. Nothing is imported to find out."""
        home = f"{type(value).__module__}:{type(value).__qualname__}"
        return home == f"viswords.{self.home}"

    @property
    def fields(self) -> dict[str, str]:
        """Each saved name's field."""
        pairs = (entry.partition("=") for entry in self.saved.split())
        return {saved: field or saved for saved, _, field in pairs}


EXTRACTORS: dict[str, Kind[Extractor]] = {
    "dense-sift": Kind("features.dense_sift:DenseSIFT", "step sizes root min_contrast"),
    "patches": Kind("features.patches:Patches", "step max_size"),
    "colour": Kind("features.colour:Colour", "step max_size"),
    "sift": Kind("features.sift:SIFT", "max_keypoints contrast_threshold root"),
    "surf": Kind("features.surf:SURF", "max_keypoints threshold"),
    "mobilenet": Kind("features.convnets:MobileNet", "weights size loaded"),
    "efficientnet": Kind("features.convnets:EfficientNet", "weights size loaded"),
    "dinov2": Kind("features.dinov2:DINOv2", "weights n_patches weights_digest quantised"),
    "precomputed": Kind("features.precomputed:Precomputed"),
}

_RESIDUALS = "grid projection position_scale vocabulary power evens_words"
ENCODERS: dict[str, Kind[Encoder]] = {
    "histogram": Kind(
        "encoders.histogram:Histogram", "grid projection codebook word_map idf kernel_map"
    ),
    "vlad": Kind("encoders.vlad:Vlad", _RESIDUALS),
    "fisher": Kind("encoders.fisher:Fisher", _RESIDUALS),
}

POOLINGS: dict[str, Kind[Encoder]] = {
    "mean": Kind("encoders.pooled:Mean", "grid n_values"),
    "energy": Kind("encoders.pooled:Energy", "grid n_values"),
}
"""Encoders with no words. An extractor may ask for one, but `--encoding` cannot."""

CLASSIFIERS: dict[str, Kind[Classifier]] = {
    "svm": Kind("classifiers.svm.linear:LinearSVM", "steps scales biases"),
    "knn": Kind("classifiers.knn:Neighbours", "vector_map entries bounds labels k vote_weights"),
}

PARTS: dict[str, Kind[object]] = {
    "model": Kind(
        "model.fitted:Model",
        "reader channels classifier calibration classes settings training diagnostics familiarity",
    ),
    "image-reader": Kind("features.reader:ImageReader", "pixel_rule symmetry tile_size any_bands"),
    "descriptor-reader": Kind("features.precomputed:DescriptorReader"),
    "pixel-rule": Kind(
        "data.pixels:PixelRule",
        "max_size intensity_range tail_percent min_side removes_offset drops_colour "
        "bands n_bands band_levels reduces_early",
    ),
    "channel": Kind("encoders.channel:Channel", "extractor encoder weights share"),
    "layer": Kind("features.network:Layer", "network map_name form sees"),
    "convnet": Kind("networks.convnet:ConvNet", "architecture mean deviation arrays"),
    "chroma": Kind("features.chroma:Chroma", "patches_of"),
    "projection": Kind("features.pca:Projection", "mean axes"),
    "codebook": Kind("vocabulary.codebook:Codebook", "centroids cells shortlists"),
    "mixture": Kind("encoders.mixture:Mixture", "means deviations priors"),
    "vector-map": Kind("encoders.vectors:VectorMap", "parts weights"),
    "calibration": Kind("classifiers.calibration:Calibration", "slope offsets n_images"),
    "familiarity": Kind(
        "classifiers.familiarity:Familiarity", "channels subspaces novelty usual limits"
    ),
    "subspace": Kind("classifiers.familiarity:Subspace", "centre axes"),
    "novelty": Kind("classifiers.familiarity:Novelty", "means deviations precision"),
    "diagnostics": Kind(
        "model.diagnostics:Diagnostics", "fingerprints groups topic_table ranking signatures"
    ),
    "ranking": Kind("model.diagnostics:RankedWords", "order scores ends measures channels"),
    "index": Kind("search.index_data:IndexData", "quantiser paths fingerprints keypoints bounds"),
    "quantiser": Kind("search.keypoints:Quantiser", "reader extractor codebook planes"),
}


def saved_kinds() -> dict[str, Kind[object]]:
    return {**EXTRACTORS, **ENCODERS, **POOLINGS, **CLASSIFIERS, **PARTS}

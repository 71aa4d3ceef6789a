"""Extractors by name."""

import dataclasses
from typing import Any

from viswords.features.base import Extractor
from viswords.features.dense_sift import DenseSIFT
from viswords.features.dinov2 import DINOv2
from viswords.features.sift import SIFT
from viswords.features.surf import SURF
from viswords.runtime.workers import single_threaded_libraries
from viswords.settings import DENSE_SIFT_OF_PRESET, Settings

EXTRACTORS: dict[str, type[Extractor]] = {
    "dense-sift": DenseSIFT,
    "sift": SIFT,
    "surf": SURF,
    "dinov2": DINOv2,
}


def extractor_for(settings: Settings) -> Extractor | None:
    """None stands for descriptors that the user computed."""
    if isinstance(settings.features, Extractor):
        extractor = dataclasses.replace(settings.features)  # the user may go on to change theirs
    elif settings.features == "precomputed":
        return None
    else:
        options: dict[str, Any] = {}
        if settings.features == "dense-sift":
            options = DENSE_SIFT_OF_PRESET[settings.preset]
        elif settings.weights is not None:
            options = {"weights": settings.weights}
        extractor = EXTRACTORS[settings.features](**options)
    extractor.check_ready()
    single_threaded_libraries.include_new()
    return extractor


def name_of(extractor: Extractor | None) -> str:
    if extractor is None:
        return "precomputed"
    names = {kind: name for name, kind in EXTRACTORS.items()}
    return names.get(type(extractor), type(extractor).__name__)

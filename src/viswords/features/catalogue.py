"""Extractors by name."""

import dataclasses
from typing import Any

from viswords.features.base import Extractor
from viswords.features.dense_sift import DenseSIFT
from viswords.features.dinov2 import DINOv2
from viswords.features.sift import SIFT
from viswords.features.surf import SURF
from viswords.presets import DENSE_SIFT_OF_PRESET
from viswords.runtime.stage_files import plain_params
from viswords.runtime.workers import single_threaded_libraries
from viswords.settings import Settings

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
        extractor = _named(settings)
    extractor.check_ready()
    single_threaded_libraries.include_new()
    return extractor


def is_usual(extractor: Extractor, settings: Settings) -> bool:
    """Whether naming the features gives this extractor, so that a command can ask for it."""
    if settings.features not in EXTRACTORS:
        return False
    usual = plain_params(_named(settings))
    return all(
        usual[name] == value
        for name, value in plain_params(extractor).items()
        if name != "weights_digest"
    )


def _named(settings: Settings) -> Extractor:
    options: dict[str, Any] = {} if settings.weights is None else {"weights": settings.weights}
    if settings.features == "dense-sift":
        options = DENSE_SIFT_OF_PRESET[settings.preset]
    return EXTRACTORS[settings.features](**options)


def name_of(extractor: Extractor | None) -> str:
    if extractor is None:
        return "precomputed"
    names = {kind: name for name, kind in EXTRACTORS.items()}
    return names.get(type(extractor), type(extractor).__name__)

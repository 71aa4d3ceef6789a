"""The reader and the extractors that a model's settings ask for."""

import copy
import os
from collections.abc import Sequence

import numpy as np

from viswords.data.pixels import PixelRule
from viswords.errors import InputError, warn
from viswords.features.base import Extractor
from viswords.features.precomputed import DescriptorReader
from viswords.features.reader import ImageReader, Reader
from viswords.networks.session import check_device
from viswords.registry import EXTRACTORS
from viswords.runtime.stage import digest_of
from viswords.runtime.thread_limits import single_threaded_libraries
from viswords.settings import Settings

SHORTEST_SIDE = 48
"""A thin image is not shrunk below this, so that patches still fit across it."""


def reader_for(settings: Settings) -> Reader:
    if not settings.needs_pixels:
        return DescriptorReader()
    min_side = min(SHORTEST_SIDE, (settings.max_size or 0) // 2)
    rule = PixelRule(
        settings.max_size,
        settings.intensity_range,
        min_side=min_side,
        removes_offset=True,
        bands=settings.bands,
        reduces_early=True,
    )
    return ImageReader(rule, settings.symmetry, any_bands=True)


def extractors_for(settings: Settings) -> tuple[Extractor, ...]:
    """A user's extractors are copied, because the user may go on to change them."""
    extractors = tuple(
        EXTRACTORS[each].load().named_in(settings) if isinstance(each, str) else copy.copy(each)
        for each in settings.feature_list
    )
    return prepared(relocated(extractors, weights=settings.weights))


def for_many_bands(extractors: Sequence[Extractor], n_bands: int) -> tuple[Extractor, ...]:
    """The extractors for bands that are kept apart. It warns if none tells those bands apart."""
    if not any(extractor.sees_every_band for extractor in extractors):
        names = " and ".join(dict.fromkeys(map(name_of, extractors)))
        warn(
            f"The features ({names}) see only a blend of the {n_bands} bands. Choose one or three "
            "with --bands, such as --bands 4,3,2, or add patches and colour to --features."
        )
    return tuple(extractor.for_bands(n_bands) for extractor in extractors)


def prepared(extractors: tuple[Extractor, ...]) -> tuple[Extractor, ...]:
    for extractor in extractors:
        extractor.prepare()
    single_threaded_libraries.include_new()
    return extractors


def relocated(
    extractors: Sequence[Extractor], weights: str | None = None, device: str | None = None
) -> tuple[Extractor, ...]:
    """Give the networks among them other weights or another device, if that is asked for."""
    if weights is None and device is None:
        return tuple(extractors)
    check_device(device)
    moved = tuple(extractor.relocated(weights, device) for extractor in extractors)
    # Everything runs on the CPU, so asking for that is never a mistake.
    is_needless = weights is not None or device != "cpu"
    if is_needless and all(new is old for new, old in zip(moved, extractors, strict=True)):
        option = "device (--device)" if weights is None else "weights (--weights)"
        raise InputError(f"{option} applies only to a pretrained network. Leave it out.")
    return moved


def name_of(extractor: Extractor) -> str:
    extractor = extractor.named_after
    names = (name for name, kind in EXTRACTORS.items() if kind.holds(extractor))
    return next(names, type(extractor).__name__)


def plain_settings(extractor: Extractor) -> dict[str, object]:
    """Its settings as JSON values. Large arrays become digests, and other objects their names."""
    return {name: _plain(value) for name, value in extractor.get_params().items()}


def _plain(value: object) -> object:
    if isinstance(value, np.ndarray | np.generic):
        return _plain(value.tolist()) if value.size <= 64 else digest_of(value).hex()
    if isinstance(value, tuple | list | range):
        return [_plain(item) for item in value]
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, os.PathLike) or (isinstance(value, float) and not np.isfinite(value)):
        return str(value)
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, Extractor):
        return {type(value).__name__: plain_settings(value)}
    return getattr(value, "__name__", type(value).__name__)

"""Stages to and from the manifest and arrays of an archive.

A stage is saved as ``{"stage": name, "fields": {...}}``, an array as ``{"array": member}`` and a
dictionary as ``{"items": {...}}``. Only the classes that the caller names are ever made.
"""

import dataclasses
import zipfile
from collections.abc import Mapping
from typing import Any

import numpy as np

from viswords.errors import InputError
from viswords.runtime.archive import read_array
from viswords.runtime.stage import fields_of


def flatten(value: Any, kinds: Mapping[str, type], arrays: dict[str, Any], at: str = "") -> Any:
    """Give plain values for JSON, and add the arrays to `arrays`."""

    def each(items: Mapping[str, Any]) -> dict[str, Any]:
        return {key: flatten(item, kinds, arrays, f"{at}{key}/") for key, item in items.items()}

    if isinstance(value, np.ndarray):
        arrays[name := at[:-1] + ".npy"] = value
        return {"array": name}
    if isinstance(value, dict):
        return {"items": each(value)}
    if dataclasses.is_dataclass(value):
        names = {kind: name for name, kind in kinds.items()}
        if type(value) not in names:
            raise InputError(
                f"A {type(value).__name__} cannot be saved, because these files hold no code. "
                "Pass its descriptors with features='precomputed' instead."
            )
        fields = plain_params(value) if hasattr(value, "get_params") else fields_of(value)
        return {"stage": names[type(value)], "fields": each(fields)}
    if isinstance(value, tuple | list | range):
        return list(each({str(number): item for number, item in enumerate(value)}).values())
    return value.item() if isinstance(value, np.generic) else value


def plain_params(extractor: Any) -> dict[str, Any]:
    return {name: np.asarray(value).tolist() for name, value in fields_of(extractor).items()}


def rebuild(value: Any, kinds: Mapping[str, type], archive: zipfile.ZipFile) -> Any:
    match value:
        case {"array": name}:
            return read_array(archive, name)
        case {"items": items}:
            return {key: rebuild(item, kinds, archive) for key, item in items.items()}
        case {"stage": name, "fields": fields}:
            return kinds[name](**rebuild({"items": fields}, kinds, archive))
        case list():
            return tuple(rebuild(item, kinds, archive) for item in value)
    return value

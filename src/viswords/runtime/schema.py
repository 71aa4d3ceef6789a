"""Stages to and from the manifest and arrays of an archive, as `viswords.registry` lays down.

A stage is saved as ``{"stage": name, "fields": {...}}``, an array as ``{"array": entry}`` and a
dictionary as ``{"items": {...}}``. A file names only entries of the schema, and never code.
"""

import json
import zipfile
from collections.abc import Callable, Mapping

import numpy as np

from viswords.registry import saved_kinds
from viswords.runtime.archive import read_array

Maker = Callable[..., object]
"""Makes a stage from its saved fields, which it takes by name."""


class Writer:
    """Turns stages into plain values for JSON, and collects their `arrays`, each of them once.

    `stand_in` gives the name and fields under which an object outside the schema is saved.
    """

    def __init__(
        self, stand_in: Callable[[object], tuple[str, Mapping[str, object]]] | None = None
    ) -> None:
        self.arrays: dict[str, np.ndarray] = {}
        self._names: dict[int, str] = {}
        self._stand_in = stand_in

    def node(self, value: object, at: str = "") -> object:
        if isinstance(value, np.generic):
            return value.item()
        if value is None or isinstance(value, str | int | float):
            return value
        if isinstance(value, np.ndarray):
            name = self._names.setdefault(id(value), at[:-1] + ".npy")
            self.arrays[name] = value
            return {"array": name}
        if isinstance(value, tuple | list | range):
            return [self.node(item, f"{at}{number}/") for number, item in enumerate(value)]
        if isinstance(value, Mapping):
            return {"items": self._nodes(value, at)}
        name, fields = self._stage(value)
        return {"stage": name, "fields": self._nodes(fields, at)}

    def _nodes(self, items: Mapping[str, object], at: str) -> dict[str, object]:
        return {key: self.node(item, f"{at}{key}/") for key, item in items.items()}

    def _stage(self, value: object) -> tuple[str, Mapping[str, object]]:
        for name, kind in saved_kinds().items():
            if kind.holds(value):
                return name, {saved: getattr(value, field) for saved, field in kind.fields.items()}
        if self._stand_in is None:
            raise TypeError(f"a {type(value).__name__} cannot be saved")
        return self._stand_in(value)


def rebuild(node: object, archive: zipfile.ZipFile, makers: Mapping[str, Maker]) -> object:
    """Make what `node` stands for. `makers` come before the schema, and read older formats.

    Equal nodes give one object, so that what was shared when it was saved is shared again.
    """
    made: dict[str, object] = {}

    def build(node: object) -> object:
        if isinstance(node, list):
            return tuple(map(build, node))
        if not isinstance(node, dict):
            return node
        if "items" in node:
            return {key: build(item) for key, item in node["items"].items()}
        key = json.dumps(node)
        if key not in made:
            made[key] = read_array(archive, node["array"]) if "array" in node else stage(node)
        return made[key]

    def stage(node: Mapping[str, object]) -> object:
        name, fields = str(node["stage"]), build({"items": node["fields"]})
        assert isinstance(fields, dict)
        if name in makers:
            return makers[name](**fields)
        kind = saved_kinds()[name]
        return kind.load()(**{kind.fields[saved]: value for saved, value in fields.items()})

    return build(node)

"""The classed polygons of a GeoJSON file, in the file's own coordinates."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from viswords.data.tables import column_key
from viswords.errors import InputError, counted, some_of, warn
from viswords.tiling.annotation import tidy_name
from viswords.tiling.class_names import read_json

_CLASS_KEYS = ("classification", "classname", "class", "label", "category", "landcover", "name")
_DETECTIONS = ("detection", "cell", "tile")


@dataclass(frozen=True, eq=False)
class Polygon:
    """`rings` are the outline and then the holes, each with a row of x and y for each corner."""

    name: str
    rings: list[np.ndarray]


@dataclass(frozen=True, eq=False)
class RegionFile:
    """`crs` is the coordinate system that the file names, if it names one."""

    file: Path
    polygons: list[Polygon]
    crs: str | None


def read_regions(file: Path, class_property: str | None) -> RegionFile:
    content = read_json(file)
    try:
        features = content if isinstance(content, list) else content.get("features", [content])
        crs = None if isinstance(content, list) else content.get("crs")
        shapes = [
            (each.get("properties") or {}, list(_rings_of(each["geometry"]))) for each in features
        ]
        polygons = _classed(file, shapes, class_property)
        return RegionFile(file, polygons, str(crs["properties"]["name"]) if crs else None)
    except InputError:
        raise
    except AttributeError, IndexError, KeyError, TypeError, ValueError:
        raise InputError(
            f"{file}: these are not GeoJSON features with sound coordinates. "
            "Export the regions as a GeoJSON FeatureCollection."
        ) from None


def _rings_of(geometry: Mapping[str, Any] | None) -> Iterator[list[np.ndarray]]:
    """The rings of each polygon. Points and lines have none."""
    if geometry is None:
        return
    if geometry["type"] == "GeometryCollection":
        for part in geometry["geometries"]:
            yield from _rings_of(part)
    elif geometry["type"] in ("Polygon", "MultiPolygon"):
        parts = geometry["coordinates"]
        for part in filter(any, [parts] if geometry["type"] == "Polygon" else parts):
            rings = [np.array(ring, float)[:, [0, 1]] for ring in part if ring]
            if not all(np.isfinite(ring).all() for ring in rings):
                raise ValueError("a coordinate is not finite")
            yield rings


def _classed(
    file: Path, shapes: list[tuple[dict[str, Any], list[list[np.ndarray]]]], asked: str | None
) -> list[Polygon]:
    # QuPath exports the cells that it detected along with the annotations that hold them.
    drawn = [shape for shape in shapes if shape[0].get("objectType") not in _DETECTIONS] or shapes
    areas = [shape for shape in drawn if shape[1]]
    key = _class_key(file, [properties for properties, _ in areas], asked) if areas else ""
    named = [(name, parts) for properties, parts in areas if (name := _name(properties.get(key)))]
    left_out = [
        counted(number, *nouns)
        for number, *nouns in (
            (len(shapes) - len(drawn), "detection", ""),
            (len(drawn) - len(areas), "point or line", "points or lines"),
            (len(areas) - len(named), "region with no class", "regions with no class"),
        )
        if number
    ]
    if left_out:
        warn(f"{file}: left out {' and '.join(left_out)}.")
    return [Polygon(name, rings) for name, parts in named for rings in parts]


def _class_key(file: Path, properties: Sequence[dict[str, Any]], asked: str | None) -> str:
    keys = list(dict.fromkeys(key for each in properties for key in each if _name(each[key])))
    wanted = _CLASS_KEYS if asked is None else (column_key(asked),)
    for key in (key for name in wanted for key in keys if column_key(key) == name):
        return key
    cause = (
        "no property gives the regions' classes" if asked is None else f"no region has '{asked}'"
    )
    raise InputError(
        f"{file}: {cause}. Their properties are: {some_of(keys, 12) or 'none'}. "
        "Name one with --class-property, or give the regions classes."
    )


def _name(value: object) -> str:
    """QuPath's classification is an object with a name, or with the names of its parts."""
    if isinstance(value, dict):
        value = value.get("name") or ": ".join(map(str, value.get("names", ())))
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return "" if value is None else tidy_name(str(value))

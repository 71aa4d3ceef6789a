"""A map's regions as GeoJSON, for QuPath and QGIS."""

import itertools
import json
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from viswords.maps.areas import areas_by, cell_edges
from viswords.maps.outlines import number_regions, trace
from viswords.rasters.gdal import system_name
from viswords.runtime.file_kinds import REGIONS, REGIONS_MARK
from viswords.runtime.files import StrPath, replacing, valid_text
from viswords.runtime.workers import slices

if TYPE_CHECKING:
    from viswords.maps.result import Map

_CORNERS_AT_ONCE = 1 << 18


def write_regions(found: Map, path: StrPath) -> None:
    """One feature a line, so that the text is never whole in memory."""
    header: dict[str, Any] = {"type": "FeatureCollection", "generator": REGIONS_MARK}
    placed = found.raster.georeference
    if placed and (name := system_name(placed)):
        header["crs"] = {"type": "name", "properties": {"name": name}}
    with replacing(path, REGIONS) as stream:
        stream.write(json.dumps(header)[:-1].encode() + b', "features": [')
        for at, feature in enumerate(_features(found)):
            stream.write(b",\n" if at else b"\n")
            stream.write(json.dumps(feature, separators=(",", ":")).encode())
        stream.write(b"\n]}\n")


def _features(found: Map) -> Iterator[dict[str, Any]]:
    regions, labels = number_regions(found.labels)
    outlines, raster = trace(regions), found.raster
    areas = areas_by(regions, len(labels), found.windows, raster)
    points, starts, direction = _placed(outlines.corners, found), np.r_[0, outlines.ends], 1
    if raster.georeference:
        a, b, _, d, e, _ = raster.georeference.transform
        direction = 1 if a * e > b * d else -1  # GeoJSON's outer rings run anticlockwise.
    names, colours = [valid_text(str(name)) for name in found.classes], found.colours.tolist()
    area_name = "area_m2" if raster.pixel_size else "area_pixels"

    in_order = np.argsort(outlines.regions, kind="stable")
    for region, rings in itertools.groupby(in_order, outlines.regions.__getitem__):
        corners = [points[starts[at] : starts[at + 1]][::direction].tolist() for at in rings]
        at = labels[region] - 1
        yield {
            "type": "Feature",
            "geometry": {"type": "Polygon", "coordinates": [[*ring, ring[0]] for ring in corners]},
            "properties": {
                "objectType": "annotation",
                "classification": {"name": names[at], "color": colours[at]},
                "label": names[at],
                area_name: float(areas[region]),
            },
        }


def _placed(corners: np.ndarray, found: Map) -> np.ndarray:
    """The corners of cells in the image's coordinates. A speckled map has many millions."""
    place, edges = found.raster.georeference, [cell_edges(found.windows, axis) for axis in (0, 1)]
    points = np.empty(corners.shape, float if place else np.int32)
    for part in slices(len(corners), _CORNERS_AT_ONCE):
        x, y = (edges[axis][corners[part, axis]] for axis in (0, 1))
        points[part] = np.column_stack(place.coordinates(x, y) if place else (x, y))
    return points

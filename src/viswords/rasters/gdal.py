"""What the rest of the package asks of rasterio, apart from pixels."""

import dataclasses
import io
import threading
import warnings
from typing import Any

import numpy as np
import tifffile

from viswords.errors import import_extra
from viswords.rasters.georeference import Georeference, Transform
from viswords.runtime.locks import hold_during_fork

_changing_filters = threading.RLock()
hold_during_fork(_changing_filters)


def open_dataset(source: Any, **options: Any) -> Any:
    import rasterio

    with _changing_filters, warnings.catch_warnings():
        warnings.simplefilter("ignore", rasterio.errors.NotGeoreferencedWarning)
        return rasterio.open(source, **options)


def georeference_of(dataset: Any) -> Georeference | None:
    """GDAL also finds it in a world file or an .aux.xml beside the image."""
    points, points_crs = dataset.gcps
    if not dataset.transform.is_identity:
        return _in_system(dataset.crs, tuple(dataset.transform)[:6])
    if len(points) < 3:
        return None
    placed = [(point.col, point.row, point.x, point.y, point.z or 0.0) for point in points]
    return _in_system(points_crs, (1, 0, 0, 0, 1, 0)).placed_by(placed)


def _in_system(crs: Any, transform: Transform) -> Georeference:
    """GDAL turns the coordinate system into GeoTIFF's keys, by writing a file of one pixel."""
    from rasterio import Affine, MemoryFile

    if not crs:
        return Georeference(transform)
    profile = {"driver": "GTiff", "width": 1, "height": 1, "count": 1, "dtype": "uint8"}
    with MemoryFile() as file:
        file.open(crs=crs, transform=Affine.scale(2, -2), **profile).close()
        with tifffile.TiffFile(io.BytesIO(file.read())) as tiff:
            system = Georeference.of_page(tiff.pages.first)
    assert system is not None
    return dataclasses.replace(system, transform=transform, wkt=crs.to_wkt())


def system_name(georeference: Georeference) -> str:
    """The coordinate system as GeoJSON names it, or "" if there is none."""
    if georeference.epsg == 4326:
        return "urn:ogc:def:crs:OGC:1.3:CRS84"
    if georeference.epsg:
        return f"urn:ogc:def:crs:EPSG::{georeference.epsg}"
    if georeference.wkt or not georeference.keys:
        return georeference.wkt
    purpose = "Naming a coordinate system that has no EPSG code in GeoJSON"
    rasterio = import_extra("rasterio", "maps", purpose)
    file = io.BytesIO()
    tifffile.imwrite(file, np.zeros((1, 1), np.uint8), extratags=georeference.tags())
    with rasterio.MemoryFile(file.getvalue()) as memory, open_dataset(memory.name) as dataset:
        crs = dataset.crs or dataset.gcps[1]
    return str(crs.to_wkt()) if crs else ""

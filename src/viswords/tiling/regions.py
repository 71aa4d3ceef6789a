"""GeoJSON regions, laid over an image's pixels."""

import re
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from viswords.errors import InputError, import_extra
from viswords.rasters import Raster
from viswords.rasters.gdal import system_name
from viswords.tiling.annotation import PixelLabels, Window, class_or_none
from viswords.tiling.geojson import Polygon, RegionFile
from viswords.tiling.polygons import area_of, pixels_inside

_LONGITUDE_AND_LATITUDE = "EPSG:4326"

Move = Callable[[np.ndarray], np.ndarray]
"""From rows of x and y in a file's coordinates to the image's columns and rows."""


class Regions:
    """Where regions overlap, the smaller one wins, because it is drawn inside the larger."""

    def __init__(self, polygons: Sequence[Polygon], unlabelled: Sequence[str]) -> None:
        self._polygons = sorted(polygons, key=lambda polygon: -area_of(polygon.rings[0]))
        self._boxes = _boxes_of(self._polygons)
        names = dict.fromkeys(polygon.name for polygon in polygons)
        self._numbers = {name: number for number, name in enumerate(names, start=1)}
        self._names = [None, *(class_or_none(name, unlabelled) for name in names)]

    def labels_in(self, window: Window) -> PixelLabels | None:
        corner = np.array(window[:2] * 2)
        boxes = (self._boxes - corner).clip(0, window[2:] * 2).astype(int)
        near = np.flatnonzero((boxes[:, 2:] > boxes[:, :2]).all(axis=1))
        if not len(near):
            return None
        numbers = np.zeros((window.height, window.width), np.int32)
        for at in near:
            polygon, (left, top, right, bottom) = self._polygons[at], boxes[at]
            box = Window(window.left + left, window.top + top, right - left, bottom - top)
            inside = pixels_inside(polygon.rings, box)
            numbers[top:bottom, left:right][inside] = self._numbers[polygon.name]
        return PixelLabels(numbers, self._names)


def in_pixels(regions: RegionFile, image: Raster, is_shared: bool) -> list[Polygon]:
    """The polygons that lie on the image, in the first coordinate system that puts any there.

    A file that several images share cannot be in pixels, and need not touch them all.
    """
    if not regions.polygons:
        return []
    if image.georeference is None and (regions.crs or is_shared):
        cause = (
            f"its coordinates are {regions.crs[:60]}" if regions.crs else "several images share it"
        )
        raise InputError(
            f"{regions.file}: {cause}, but {image.name} has no georeferencing. "
            "Give each image regions in its own pixels, in a file with the image's name."
        )
    rings = [ring for polygon in regions.polygons for ring in polygon.rings]
    points, ends = np.concatenate(rings), np.cumsum([len(ring) for ring in rings])
    covering: list[Polygon] = []
    for move in _moves(regions, points, image, is_shared):
        with np.errstate(invalid="ignore"):  # A projection has no place for some of the Earth.
            moved = move(points)
        moved_rings = iter(np.split(moved, ends[:-1]))
        polygons = [
            Polygon(each.name, [next(moved_rings) for _ in each.rings]) for each in regions.polygons
        ]
        boxes = _boxes_of(polygons)
        touches = (boxes[:, :2] < image.size) & (boxes[:, 2:] > 0)
        is_on = touches.all(axis=1) & np.isfinite(boxes).all(axis=1)
        polygons = [polygons[at] for at in np.flatnonzero(is_on)]
        # Pixels that are taken for degrees may cover the image, but leave no corner on it.
        if polygons and ((moved >= -1) & (moved <= np.add(image.size, 1))).all(axis=1).any():
            return polygons
        covering = covering or polygons
    if covering or is_shared:
        return covering
    (left, top), (right, bottom) = points.min(axis=0), points.max(axis=0)
    raise InputError(
        f"{regions.file}: its regions (x from {left:.8g} to {right:.8g}, y from {top:.8g} to "
        f"{bottom:.8g}) do not lie on {image.name}. Check that they belong to it, and export "
        "them in its pixels, or with their coordinate system named in 'crs'."
    )


def _moves(regions: RegionFile, points: np.ndarray, image: Raster, shared: bool) -> Iterator[Move]:
    could_be_degrees = (np.abs(points) <= (180, 90)).all()
    if named := regions.crs:
        yield lambda points: _from_map(_reprojected(points, named, regions, image), image)
        return
    if image.georeference is not None:
        if could_be_degrees and (image.georeference.keys or image.georeference.wkt):
            yield lambda points: _from_map(
                _reprojected(points, _LONGITUDE_AND_LATITUDE, regions, image), image
            )
        yield lambda points: _from_map(points, image)
    # Degrees of some other place would pass for specks near the image's corner.
    is_a_speck = could_be_degrees and np.ptp(points, axis=0).max() < 8
    if not shared and not is_a_speck:
        # QGIS counts the rows of a plain image downwards from 0.
        is_upside_down = points[:, 1].mean() < 0
        yield lambda points: points * (1, -1 if is_upside_down else 1)


def _from_map(points: np.ndarray, image: Raster) -> np.ndarray:
    assert image.georeference is not None
    matrix = np.reshape(image.georeference.transform, (2, 3))
    return np.asarray((points - matrix[:, 2]) @ np.linalg.inv(matrix[:, :2]).T)


def _reprojected(points: np.ndarray, crs: str, regions: RegionFile, image: Raster) -> np.ndarray:
    assert image.georeference is not None
    own = system_name(image.georeference)
    if own and _code_or_text(crs) == _code_or_text(own):
        return points
    purpose = f"Laying {regions.file} over an image in another coordinate system"
    rasterio = import_extra("rasterio", "maps", purpose)
    warp = import_extra("rasterio.warp", "maps", purpose)
    try:
        if not own:
            raise ValueError("the image names no coordinate system")
        # These two readers take only codes and definitions. GDAL's own would open an address.
        source, target = (
            rasterio.CRS.from_authority(*each)
            if isinstance(each, tuple)
            else rasterio.CRS.from_wkt(each)
            for each in map(_code_or_text, (crs, own))
        )
        return np.column_stack(warp.transform(source, target, *points.T))
    except Exception as error:  # GDAL's errors have no public class.
        raise InputError(
            f"{regions.file}: its coordinates ({crs[:60]}) cannot be turned into those of "
            f"{image.name} ({error}). Export the regions in the image's coordinate system."
        ) from None


def _code_or_text(crs: str) -> tuple[str, str] | str:
    """The authority and the number in a name such as urn:ogc:def:crs:EPSG::32633."""
    crs = _LONGITUDE_AND_LATITUDE if crs.endswith("CRS84") else crs
    code = re.search(r"(?i)\b(EPSG|ESRI)\b.*?(\d+)$", crs)
    return (code[1].upper(), code[2]) if code else crs


def _boxes_of(polygons: Sequence[Polygon]) -> np.ndarray:
    """The left, top, right and bottom of each, in whole pixels."""
    outlines = [polygon.rings[0] for polygon in polygons]
    boxes = [[*np.floor(each.min(axis=0)), *np.ceil(each.max(axis=0))] for each in outlines]
    return np.reshape(boxes, (-1, 4))

"""Where an image lies on the Earth, in GeoTIFF's own terms, so that keeping it needs no extra."""

import dataclasses
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from tifffile import TiffPage

type Transform = tuple[float, float, float, float, float, float]
type Tag = tuple[int, str, int, Any, bool]

_PIXEL_SCALE, _TIE_POINTS, _MATRIX = 33550, 33922, 34264
_KEYS, _KEY_NUMBERS, _KEY_TEXT = 34735, 34736, 34737
_MODEL_TYPE, _RASTER_TYPE, _GEOGRAPHIC_CODE, _ANGULAR_UNIT = 1024, 1025, 2048, 2054
_PROJECTED_CODE, _LINEAR_UNIT, _LINEAR_UNIT_SIZE = 3072, 3076, 3077
_GEOGRAPHIC, _PIXEL_IS_AREA, _PIXEL_IS_POINT, _USER_DEFINED = 2, 1, 2, 32767
_METRES = {9001: 1.0, 9002: 0.3048, 9003: 1200 / 3937, 9036: 1000.0}
_DEGREES = {9101: 180 / math.pi, 9105: 0.9}
_WEB_MERCATOR = (3857, 3785, 900913)
_UTM_ZONES = (range(32601, 32661), range(32701, 32761), range(25828, 25839), range(26901, 26924))
_EQUATORIAL_RADIUS, _ECCENTRICITY_SQUARED = 6378137.0, 0.00669437999014


@dataclass(frozen=True)
class Georeference:
    """From (column, row), counted from the image's top left corner, to map coordinates.

    Attributes:
        transform: (a, b, c, d, e, f), where x = a column + b row + c and y = d column + e row + f.
            With control points, it is the best such fit to them.
        control_points: (column, row, x, y, z) of each, if the image is placed by those.
        keys, key_numbers, key_text: the coordinate system, as GeoTIFF's three tags hold it.
        wkt: the same as text, if GDAL read it.
    """

    transform: Transform
    control_points: tuple[tuple[float, ...], ...] = ()
    keys: tuple[int, ...] = ()
    key_numbers: tuple[float, ...] = ()
    key_text: str = ""
    wkt: str = ""

    @classmethod
    def of_page(cls, page: TiffPage) -> Georeference | None:
        def numbers(code: int) -> list[Any]:
            return list(np.ravel(page.tags.valueof(code, ())).tolist())

        system = cls(
            (1, 0, 0, 0, 1, 0),
            keys=tuple(numbers(_KEYS)),
            key_numbers=tuple(numbers(_KEY_NUMBERS)),
            key_text=str(page.tags.valueof(_KEY_TEXT, "")),
        )
        scale, ties, matrix = numbers(_PIXEL_SCALE), numbers(_TIE_POINTS), numbers(_MATRIX)
        # Such files count from the middle of the first pixel.
        shift = 0.5 if system._key(_RASTER_TYPE) == _PIXEL_IS_POINT else 0.0
        if len(scale) >= 2 and all(scale[:2]) and len(ties) >= 6:
            a, b, d, e = scale[0], 0.0, 0.0, -abs(scale[1])  # GDAL ignores the sign too.
            c, f = ties[3] - ties[0] * a, ties[4] - ties[1] * e
        elif len(matrix) == 16:
            a, b, _, c, d, e, _, f = matrix[:8]
        elif len(ties) >= 18:
            points = (ties[at : at + 6] for at in range(0, len(ties) - 5, 6))
            return system.placed_by([(p[0] + shift, p[1] + shift, *p[3:]) for p in points])
        else:
            return None
        transform = (a, b, c - shift * (a + b), d, e, f - shift * (d + e))
        return dataclasses.replace(system, transform=transform)

    def placed_by(self, control_points: Sequence[tuple[float, ...]]) -> Georeference:
        points = np.array(control_points)
        pixels = np.column_stack([points[:, :2], np.ones(len(points))])
        fit = np.linalg.lstsq(pixels, points[:, 2:4], rcond=None)[0]
        transform = tuple(fit.T.ravel().tolist())
        return dataclasses.replace(self, transform=transform, control_points=tuple(control_points))

    @property
    def epsg(self) -> int | None:
        code = self._key(_GEOGRAPHIC_CODE if self.is_geographic else _PROJECTED_CODE)
        return int(code) if code and code != _USER_DEFINED else None

    @property
    def is_geographic(self) -> bool:
        """Whether the coordinates are longitude and latitude."""
        return self._key(_MODEL_TYPE) == _GEOGRAPHIC

    def coordinates(self, columns: Any, rows: Any) -> tuple[np.ndarray, np.ndarray]:
        a, b, c, d, e, f = self.transform
        columns, rows = np.asarray(columns, float), np.asarray(rows, float)
        if len(self.control_points) >= 6:  # GDAL, and so QGIS, then bends the image.
            points = np.array(self.control_points)
            reach = np.abs(points[:, :2]).max()
            known = _quadratic_terms(*points[:, :2].T / reach)
            fit, _, rank, _ = np.linalg.lstsq(known, points[:, 2:4], rcond=1e-9)
            if rank == len(fit):
                placed = _quadratic_terms(columns / reach, rows / reach) @ fit
                return placed[..., 0], placed[..., 1]
        return a * columns + b * rows + c, d * columns + e * rows + f

    def pixel_areas(self, columns: Any, rows: Any) -> np.ndarray | None:
        """The ground that a pixel covers at each place, in square metres, if the unit is known."""
        a, b, _, d, e, _ = self.transform
        area, y = abs(a * e - b * d), self.coordinates(columns, rows)[1]
        if self.is_geographic:
            unit = math.radians(_DEGREES.get(int(self._key(_ANGULAR_UNIT) or 0), 1.0))
            return np.asarray(area * unit**2 * _area_of_a_square_radian(y * unit))
        if self.epsg in _WEB_MERCATOR:  # Its metres are true only at the equator.
            latitude = np.arctan(np.sinh(y / _EQUATORIAL_RADIUS))
            radians = area * np.cos(latitude) / _EQUATORIAL_RADIUS**2
            return np.asarray(radians * _area_of_a_square_radian(latitude))
        metres = _METRES.get(int(self._key(_LINEAR_UNIT) or 0), self._key(_LINEAR_UNIT_SIZE))
        if not metres and any(self.epsg in zones for zones in _UTM_ZONES):
            metres = 1.0  # GeoTIFF 1.1 leaves out the unit that a code implies.
        return np.full(y.shape, area * metres**2) if metres else None

    def pixel_size(self, size: tuple[int, int]) -> float | None:
        """The side of a square with the area of the image's middle pixel, in metres."""
        area = self.pixel_areas(size[0] / 2, size[1] / 2)
        return math.sqrt(area) if area is not None and 0 < area < math.inf else None

    def coarser(self, step: int) -> Georeference:
        """That of a grid whose pixels each cover `step` by `step` of these."""
        a, b, c, d, e, f = self.transform
        return dataclasses.replace(
            self,
            transform=(a * step, b * step, c, d * step, e * step, f),
            control_points=tuple((p[0] / step, p[1] / step, *p[2:]) for p in self.control_points),
        )

    def tags(self) -> list[Tag]:
        """GeoTIFF's tags, as tifffile writes them."""
        a, b, c, d, e, f = self.transform
        numbers: dict[int, Any]
        if self.control_points:
            numbers = {_TIE_POINTS: [v for p in self.control_points for v in (*p[:2], 0, *p[2:])]}
        elif b == d == 0 and a > 0 > e:
            numbers = {_PIXEL_SCALE: (a, -e, 0), _TIE_POINTS: (0, 0, 0, c, f, 0)}
        else:
            numbers = {_MATRIX: (a, b, 0, c, d, e, 0, f, 0, 0, 0, 0, 0, 0, 0, 1)}
        numbers[_KEY_NUMBERS] = self.key_numbers
        tags: list[Tag] = [(code, "d", len(v), v, True) for code, v in numbers.items() if v]
        if self.keys:
            keys = list(self.keys)
            for at in range(4, len(keys) - 3, 4):
                if keys[at] == _RASTER_TYPE:
                    keys[at + 3] = _PIXEL_IS_AREA
            tags.append((_KEYS, "H", len(keys), keys, True))
        if self.key_text:
            tags.append((_KEY_TEXT, "s", 0, self.key_text.encode(), True))
        return tags

    def _key(self, wanted: int) -> float | None:
        for at in range(4, len(self.keys) - 3, 4):
            key, place, _, value = self.keys[at : at + 4]
            if key == wanted and place == 0:
                return value
            if key == wanted and place == _KEY_NUMBERS and value < len(self.key_numbers):
                return self.key_numbers[value]
        return None


def _quadratic_terms(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    return np.stack(np.broadcast_arrays(1.0, x, y, x * x, x * y, y * y), axis=-1)


def _area_of_a_square_radian(latitude: np.ndarray) -> np.ndarray:
    """In square metres, on the WGS 84 ellipsoid."""
    flattening = 1 - _ECCENTRICITY_SQUARED * np.sin(latitude) ** 2
    radii = _EQUATORIAL_RADIUS**2 * (1 - _ECCENTRICITY_SQUARED) / flattening**2
    return np.asarray(radii * np.abs(np.cos(latitude)))

"""How much of the image, and of the ground, the pixels of a map cover."""

import numpy as np

from viswords.maps.windows import Windows
from viswords.rasters import Raster
from viswords.runtime.workers import slices

_CELLS_AT_ONCE = 1 << 20


def cell_edges(windows: Windows, axis: int) -> np.ndarray:
    """In the image's pixels, across (axis 0) or down. The last cell ends with the image."""
    n_cells = windows.shape[1 - axis]
    return np.minimum(np.arange(n_cells + 1) * windows.step, windows.image_size[axis])


def areas_by(codes: np.ndarray, n_codes: int, windows: Windows, raster: Raster) -> np.ndarray:
    """The area with each code: in square metres if the pixel size is known, or else in pixels."""
    xs, ys = cell_edges(windows, 0), cell_edges(windows, 1)
    columns, rows = (xs[1:] + xs[:-1]) / 2, (ys[1:] + ys[:-1]) / 2
    areas = np.zeros(n_codes)
    for part in slices(len(codes), max(_CELLS_AT_ONCE // len(columns), 1)):
        pixels = np.outer(np.diff(ys)[part], np.diff(xs))
        weights = pixels * _pixel_areas(raster, columns, rows[part, None])
        areas += np.bincount(codes[part].ravel(), weights.ravel(), n_codes)
    return areas


def _pixel_areas(raster: Raster, columns: np.ndarray, rows: np.ndarray) -> np.ndarray | float:
    """In degrees, and in Web Mercator, a pixel covers less ground the nearer it is to a pole."""
    placed = raster.georeference
    # A pixel size that the user gave overrules the file's.
    if placed and raster.pixel_size and placed.pixel_size(raster.size) == raster.pixel_size:
        areas = placed.pixel_areas(columns, rows)
        assert areas is not None
        return areas
    return (raster.pixel_size or 1.0) ** 2

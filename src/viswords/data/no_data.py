"""GDAL's no-data value, which a TIFF gives as text."""

import numpy as np

_HUGE = 1e30
_LARGEST = float(np.finfo(np.float32).max)


def without_no_data(bands: np.ndarray, text: str | None) -> np.ndarray:
    """The bands, with NaN throughout each pixel that has no data."""
    marked = _marked(bands, text)
    if marked is None or not marked.any():
        return bands
    if bands.dtype.itemsize == 1:
        # In 8 bits the marker is 0 or 255, which one band of a real colour often is too.
        missing = marked.all(axis=2, keepdims=True)
    else:
        # A band with no data anywhere is padding, and must not blank the others.
        unused = marked.all(axis=(0, 1)) & ~marked.all()
        missing = (marked & ~unused).any(axis=2, keepdims=True)
        bands = np.where(unused, 0, bands)
    return np.where(missing, np.float32("nan"), bands)


def without_no_data_by_band(bands: np.ndarray, text: str | None) -> np.ndarray:
    """NaN only where a band itself has no data, because of many bands one often has gaps."""
    if bands.dtype.itemsize == 1:
        return without_no_data(bands, text)
    marked = _marked(bands, text)
    if marked is None or not marked.any():
        return bands
    return np.where(marked, np.float32("nan"), bands)


def _marked(bands: np.ndarray, text: str | None) -> np.ndarray | None:
    """tifffile's own reading is not used, because it is 0 for many values that it cannot cast."""
    if text is None:
        return None
    try:
        value = float(str(text).replace(",", "."))
    except ValueError:
        return None
    if bands.dtype.kind != "f" or not abs(value) >= _HUGE:
        with np.errstate(over="ignore"):  # The value may be past the range of float16.
            return np.asarray(bands == value)
    # Programs round the extreme floats in the tag, in the pixels or in both.
    limit = np.float32(0.99 * min(abs(value), _LARGEST))
    return bands <= -limit if value < 0 else bands >= limit

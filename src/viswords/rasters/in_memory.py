"""Arrays, Pillow images and ordinary files, which are decoded whole."""

import numpy as np

from viswords.data.last_band import is_opacity
from viswords.data.limits import MOST_BANDS
from viswords.errors import ImageError
from viswords.rasters.base import Patch, Raster


class ArrayRaster(Raster):
    def __init__(self, stored: np.ndarray, name: str, keeps_bands: bool = False) -> None:
        """With `keeps_bands`, the last band is never taken for opacity."""
        values = stored[..., None] if stored.ndim == 2 else stored
        if values.dtype.kind not in "buif":
            raise ImageError(
                f"{name}: an image must be a path, a Pillow image or an array of real numbers, "
                f"not {values.dtype} values."
            )
        if values.ndim != 3 or values.shape[2] > MOST_BANDS or values.size == 0:
            raise ImageError(
                f"{name}: an image must have the shape (height, width) or (height, width, 1 to "
                f"{MOST_BANDS} bands), not {stored.shape}. Put the bands last."
            )
        if values.dtype.kind == "b":
            values = np.where(values, np.uint8(255), np.uint8(0))
        self._hidden = np.ma.getmaskarray(values) if np.ma.is_masked(values) else None
        values = np.asarray(values)
        self._alpha = None
        if values.shape[2] in (2, 4) and not keeps_bands and is_opacity(values):
            values, alpha = values[..., :-1], values[..., -1]
            # As in training, an alpha band that is the same everywhere is padding.
            self._alpha = None if alpha.min() == alpha.max() else alpha
        self._values = values
        self.name = name
        self.levels = ((values.shape[1], values.shape[0]),)
        self.n_bands = values.shape[2]

    def _read_level(self, level: int, left: int, top: int, width: int, height: int) -> Patch:
        box = np.s_[top : top + height, left : left + width]
        return Patch.of(
            self._values[box],
            None if self._alpha is None else self._alpha[box] > 0,
            None if self._hidden is None else ~np.asarray(self._hidden[box].all(axis=2)),
        )

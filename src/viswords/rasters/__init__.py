"""Images of any size, read a window at a time, with their scale and their place on the Earth."""

from viswords.rasters.base import Patch, Raster
from viswords.rasters.georeference import Georeference
from viswords.rasters.opening import open_raster
from viswords.rasters.pixel_size import pixel_size_of

__all__ = ["Georeference", "Patch", "Raster", "open_raster", "pixel_size_of"]

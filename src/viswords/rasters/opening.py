"""Choosing the reader for an image."""

import os

import numpy as np
from PIL import Image

from viswords.data.decoding import ImageFile, decode, from_pillow
from viswords.data.pixels import ImageSource
from viswords.rasters.base import Raster
from viswords.rasters.in_memory import ArrayRaster
from viswords.rasters.pixel_size import pixel_size_of


def open_raster(image: "ImageSource | Raster") -> Raster:
    if isinstance(image, Raster):
        return image
    if isinstance(image, Image.Image):
        return ArrayRaster(from_pillow(image), "the image")
    if not isinstance(image, str | os.PathLike):
        return ArrayRaster(np.asanyarray(image), "the image")
    raster = ArrayRaster(decode(ImageFile.read(image), None)[0], str(image))
    raster.pixel_size = pixel_size_of(image)
    return raster

"""The EXIF flag that says which way up a picture is stored."""

import numpy as np
from PIL import ExifTags, Image

SIDEWAYS = (5, 6, 7, 8)


def orientation_of(image: Image.Image) -> int:
    """Unsound metadata says nothing about the pixels, which are then taken as upright."""
    try:
        return int(image.getexif().get(ExifTags.Base.Orientation, 1))
    except MemoryError:
        raise
    except Exception:  # Pillow meets unsound EXIF with errors of every class.
        return 1


def orientation_in(metadata: dict[str, bytes | str]) -> int:
    """The flag in EXIF or XMP blocks, which are named as in a Pillow image's `info`."""
    holder = Image.Image()
    holder.info.update(metadata.items())
    return orientation_of(holder) if metadata else 1


def upright(stored: np.ndarray, orientation: int) -> np.ndarray:
    if orientation in SIDEWAYS:
        stored = stored.swapaxes(0, 1)
    if orientation in (2, 3, 6, 7):
        stored = stored[:, ::-1]
    if orientation in (3, 4, 7, 8):
        stored = stored[::-1]
    return stored

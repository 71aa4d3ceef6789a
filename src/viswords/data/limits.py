"""What an image file may hold. These are checked on its header, before it is decoded."""

from viswords.errors import ImageError
from viswords.settings import MOST_BANDS

MOST_PIXELS = 250_000_000
_MOST_VALUES = 4 * MOST_PIXELS


def check_pixel_count(width: int, height: int) -> None:
    if width * height > MOST_PIXELS:
        raise ImageError(
            f"{width:,} x {height:,} pixels is past the limit of {MOST_PIXELS // 10**6} "
            "megapixels. Cut it into tiles, or save a smaller copy."
        )


def check_size_of_bands(width: int, height: int, n_bands: int) -> None:
    if n_bands > MOST_BANDS:
        raise ImageError(
            f"it has {n_bands} bands, and at most {MOST_BANDS} can be read. "
            "Save a copy with the ones that you want."
        )
    if width * height * n_bands > _MOST_VALUES:
        raise ImageError(
            f"{n_bands} bands of {width:,} x {height:,} pixels are past the limit of "
            f"{_MOST_VALUES // 10**6:,} million values. Cut it into tiles, or save a smaller copy."
        )


def refuse_pages(count: int) -> None:
    if count > 1:
        raise ImageError(
            f"it holds {count} pages or frames, and one file must be one picture. "
            "Save each one that you want as a file of its own."
        )

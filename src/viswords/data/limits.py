"""What an image file may hold. These are checked on its header, before it is decoded."""

from viswords.errors import ImageError

MOST_PIXELS = 250_000_000


def check_pixel_count(width: int, height: int) -> None:
    if width * height > MOST_PIXELS:
        raise ImageError(
            f"{width:,} x {height:,} pixels is past the limit of {MOST_PIXELS // 10**6} "
            "megapixels. Cut it into tiles, or save a smaller copy."
        )


def refuse_pages(count: int) -> None:
    if count > 1:
        raise ImageError(
            f"it holds {count} pages or frames, and one file must be one picture. "
            "Save each one that you want as a file of its own."
        )

"""Finding the one picture in a TIFF file. Its pages count for more than its description."""

import itertools
import math
import struct

import numpy as np
from tifffile import TiffFile, TiffFrame, TiffPage, TiffPageSeries

from viswords.data.limits import refuse_pages
from viswords.settings import MOST_BANDS

BAND_AXES = "SC"
type Part = TiffPage | TiffFrame | TiffPageSeries


def find_picture(tiff: TiffFile) -> list[Part]:
    """The parts that hold the picture's bands, in order. Several pictures are refused."""
    pages = list(itertools.islice((page for page in tiff.pages if _is_picture(page)), 2))
    if len(pages) == 1 and not _may_hide_a_stack(tiff, pages[0].keyframe):
        refuse_pages(pages[0].keyframe.imagedepth)
        return [pages[0]]
    pictures = [
        series
        for series in tiff.series
        if _is_picture(series.keyframe) and not (tiff.is_svs and series.name == "Thumbnail")
    ] or tiff.series
    refuse_pages(sum(map(_count_pictures, pictures)))
    if _has_absent_planes(pictures[0]):
        return [page for page in pictures[0] if page is not None]
    return [pictures[0]]


def array_with_bands_last(tiff: TiffFile) -> TiffPageSeries | None:
    """Unless it is told of bands, tifffile saves (height, width, bands) with each row as a page."""
    if not (tiff.is_shaped and tiff.pages.first.imagewidth <= MOST_BANDS and len(tiff.series) == 1):
        return None
    [series] = tiff.series
    return series if series.axes == "QYX" and series.shape[2] < min(series.shape[:2]) else None


def extent(part: Part, axes: str) -> int:
    return math.prod(side for axis, side in zip(part.axes, part.shape, strict=True) if axis in axes)


def _is_picture(page: TiffPage | TiffFrame) -> bool:
    """Thumbnails, masks and a pyramid's lower levels only repeat the picture."""
    return not (page.keyframe.is_reduced or page.keyframe.is_mask)


def _may_hide_a_stack(tiff: TiffFile, page: TiffPage) -> bool:
    """ImageJ and others may store a whole stack behind one page."""
    if not (tiff.is_imagej or tiff.is_shaped or tiff.is_stk or tiff.is_ome):
        return False
    if _next_page_offset(tiff) >= tiff.filehandle.size:
        raise ValueError("the file is truncated")
    room = tiff.filehandle.size - page.dataoffsets[0]
    return page.is_final and room >= 2 * page.nbytes and len(tiff.pages) == 1 and not tiff.is_ome


def _next_page_offset(tiff: TiffFile) -> int:
    """Where the first page says that the second starts, or 0 if it is the last."""
    layout, file = tiff.tiff, tiff.filehandle
    file.seek(tiff.pages.first.offset)
    (n_tags,) = struct.unpack(layout.tagnoformat, file.read(layout.tagnosize))
    file.seek(file.tell() + n_tags * layout.tagsize)
    return int(struct.unpack(layout.offsetformat, file.read(layout.offsetsize))[0])


def _has_absent_planes(series: TiffPageSeries) -> bool:
    """Each file of a multi-file OME-TIFF describes the planes of all the others too."""
    return series.kind == "ome" and any(page is None for page in series)


def _count_pictures(series: TiffPageSeries) -> int:
    if not _has_absent_planes(series):
        return int(series.size) // extent(series, "YX" + BAND_AXES)
    n_outer = series.ndim - series.keyframe.ndim
    present = np.reshape([page is not None for page in series], series.shape[:n_outer])
    band_axes = tuple(at for at in range(n_outer) if series.axes[at] in BAND_AXES)
    return int(np.count_nonzero(present.any(axis=band_axes)))

"""The images to cut, each with its mask or its regions."""

import contextlib
import functools
import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from viswords.errors import InputError
from viswords.rasters import Raster, open_raster
from viswords.runtime.files import StrPath, expanded, valid_text
from viswords.tiling.annotation import Annotation
from viswords.tiling.class_names import ClassTable
from viswords.tiling.geojson import RegionFile, read_regions
from viswords.tiling.masks import Mask, check_fit
from viswords.tiling.pairing import (
    RASTER_SUFFIXES,
    REGION_SUFFIXES,
    files_in,
    in_given_order,
    pair_up,
)
from viswords.tiling.regions import Regions, in_pixels

type Paths = StrPath | Iterable[StrPath]


@dataclass(frozen=True, eq=False)
class Source:
    """`annotate` reads `annotation_file`, and leaves what it opens to be closed by the stack."""

    image: Path
    annotation_file: Path
    annotate: Callable[[Raster, contextlib.ExitStack], Annotation]


def sources_with_masks(
    images: Paths, masks: Paths, table: ClassTable | None, unlabelled: Sequence[str], resize: bool
) -> list[Source]:
    def annotate(file: Path, image: Raster, opened: contextlib.ExitStack) -> Annotation:
        mask = opened.enter_context(open_raster(file))
        check_fit(mask, image, resize)
        return Mask(mask, image, table, unlabelled)

    pairs = _pairs(_images(images), _listed(masks), RASTER_SUFFIXES, "mask")
    return [Source(image, file, functools.partial(annotate, file)) for image, file in pairs.items()]


def sources_with_regions(
    images: Paths, regions: Paths, class_property: str | None, unlabelled: Sequence[str]
) -> list[Source]:
    files, given = _images(images), _listed(regions)
    is_shared = len(files) > 1 and len(given) == 1 and expanded(given[0]).is_file()

    @functools.lru_cache(maxsize=1)
    def read(file: Path) -> RegionFile:
        return read_regions(file, class_property)

    def annotate(file: Path, image: Raster, _: contextlib.ExitStack) -> Annotation:
        return Regions(in_pixels(read(file), image, is_shared), unlabelled)

    if is_shared:
        pairs = dict.fromkeys(files, expanded(given[0]))
    else:
        pairs = _pairs(files, given, REGION_SUFFIXES, "GeoJSON file")
    return [Source(image, file, functools.partial(annotate, file)) for image, file in pairs.items()]


def group_names(sources: Sequence[Source]) -> list[str]:
    """Each image's name, with as many of its folders as tell it from the others."""
    paths = [source.image.absolute() for source in sources]
    for depth in range(1, max(len(path.parts) for path in paths) + 1):
        names = [valid_text(Path(*path.parts[-depth:]).as_posix()) for path in paths]
        if len(set(names)) == len(names):
            break
    return names


def _listed(paths: Paths) -> list[StrPath]:
    return [paths] if isinstance(paths, str | os.PathLike) else list(paths)


def _images(images: Paths) -> list[Path]:
    files = files_in(_listed(images), RASTER_SUFFIXES)
    if not files:
        raise InputError("There are no images to cut. Give at least one.")
    return files


def _pairs(
    images: list[Path], given: list[StrPath], suffixes: frozenset[str], noun: str
) -> dict[Path, Path]:
    files = files_in(given, suffixes)
    are_listed = all(expanded(path).is_file() for path in given)
    pairs = (are_listed and in_given_order(images, files)) or pair_up(images, files, noun)
    # The order of the arguments must not change which tiles are drawn.
    return dict(sorted(pairs.items()))

"""Which mask, or which file of regions, belongs to which image."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from viswords.data.folders import IMAGE_SUFFIXES, existing, walk_images
from viswords.data.image_finder import composed
from viswords.errors import InputError, counted, some_of, warn
from viswords.rasters.opening import GDAL_SUFFIXES, SLIDE_SUFFIXES
from viswords.runtime.files import StrPath

RASTER_SUFFIXES = IMAGE_SUFFIXES | {*SLIDE_SUFFIXES, *GDAL_SUFFIXES}
REGION_SUFFIXES = frozenset({".geojson", ".json"})
_IMAGE_WORDS = frozenset({"image", "img", "sat", "rgb", "ome", *(s[1:] for s in RASTER_SUFFIXES)})
_ANNOTATION_WORDS = frozenset({
    "mask", "masks", "label", "labels", "gt", "seg", "segmentation", "annotation", "annotations",
    "region", "regions",
})  # fmt: skip


def files_in(paths: Iterable[StrPath], suffixes: frozenset[str]) -> list[Path]:
    """Each file as it was given, and those below each folder. A file counts once."""
    files: dict[Path, Path] = {}
    for given in paths:
        if not isinstance(given, str | os.PathLike):
            raise InputError(f"Tiles are cut from files. Give paths, not {type(given).__name__}.")
        found = [existing(given)]
        if found[0].is_dir():
            others: list[str] = []
            below = sorted([*walk_images(str(found[0]), others), *others])
            found = [Path(name) for name in below if Path(name).suffix.lower() in suffixes]
        if not found:
            raise InputError(f"{given}: this folder has no file of the right type. Check the path.")
        for file in found:
            files.setdefault(file.resolve(), file)
    return list(files.values())


def pair_up(images: Sequence[Path], annotations: Sequence[Path], noun: str) -> dict[Path, Path]:
    """Match files by name. Where images and masks share a folder, a mask's name must say so."""
    shared = {file.resolve() for file in images} & {file.resolve() for file in annotations}
    masks = {file for file in shared if _ANNOTATION_WORDS.intersection(_words(file))}
    images = [file for file in images if file.resolve() not in masks]
    annotations = [file for file in annotations if file.resolve() not in shared - masks]
    if not images:
        raise InputError(f"{some_of(annotations)}: these are all {noun}s. Give the images too.")

    pairs: dict[Path, Path] = {}
    keys: tuple[Callable[[Path], object], ...] = _stem, _bare_name
    for key in keys:
        named = defaultdict(list)
        for file in sorted(set(annotations) - set(pairs.values())):
            named[key(file)].append(file)
        for image in images:
            if image not in pairs and named[key(image)]:
                pairs[image] = _nearest(image, named[key(image)], noun)
    if missing := [image for image in images if image not in pairs]:
        raise InputError(
            f"{counted(len(missing), 'image')} with no {noun}: {some_of(missing)}. Give each "
            f"{noun} its image's name, before the ending, or leave those images out."
        )
    owners: dict[Path, Path] = {}
    for image, file in pairs.items():
        if owners.setdefault(file, image) != image:
            raise InputError(
                f"{file}: its name fits both {owners[file]} and {image}. "
                f"Give each image a {noun} of its own."
            )
    return {image: pairs[image] for image in images}


def in_given_order(images: Sequence[Path], files: Sequence[Path]) -> dict[Path, Path] | None:
    """Files that were listed one for each image go by their order, if their names say nothing."""
    if len(images) != len(files) or any(map(Path.samefile, images, files, strict=True)):
        return None
    if len(images) > 1:
        if set(map(_bare_name, images)) & set(map(_bare_name, files)):
            return None
        warn(f"No names match, so files are paired in order: {images[0]} with {files[0]}, and on.")
    return dict(zip(images, files, strict=True))


def _stem(file: Path) -> str:
    return composed(file.stem).casefold()


def _words(file: Path) -> list[str]:
    return re.findall(r"\d+|[^\W\d_]+", _stem(file))


def _bare_name(file: Path) -> tuple[str, ...]:
    """What image_01.jpg, 01.jpg.png and 01_mask.png have in common."""
    return tuple(word for word in _words(file) if word not in _IMAGE_WORDS | _ANNOTATION_WORDS)


def _nearest(image: Path, candidates: Sequence[Path], noun: str) -> Path:
    """Of files with one name, the one whose folders are most like the image's."""
    folders = set(image.absolute().parent.parts)
    likeness = {file: len(folders & set(file.absolute().parent.parts)) for file in candidates}
    best = [file for file in candidates if likeness[file] == max(likeness.values())]
    if len(best) > 1:
        raise InputError(f"{image}: {some_of(best)} could each be its {noun}. Keep just one.")
    return best[0]

"""The first pass over the images, which chooses the tiles and writes nothing."""

import contextlib
import functools
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from viswords.errors import InputError, counted, some_of, warn
from viswords.rasters import open_raster
from viswords.runtime.context import Runtime
from viswords.tiling.choosing import Shortlist, TileRule
from viswords.tiling.masks import is_blank
from viswords.tiling.sources import Source
from viswords.tiling.survey import Block, block_windows, survey

_MOST_UNKNOWN = 0.01
_MOST_ALL_UNKNOWN = 0.5
_SCALES_DIFFER = 1.1
_TICKS = 1000


@dataclass(eq=False)
class Plan:
    """Each class's tiles and its labelled pixels, and each image's (width, height)."""

    tiles: dict[str, np.ndarray] = field(default_factory=dict)
    areas: Counter[str] = field(default_factory=Counter)
    sizes: list[tuple[int, int]] = field(default_factory=list)


def find_tiles(sources: Sequence[Source], rule: TileRule, seed: int, runtime: Runtime) -> Plan:
    plan, shortlist, scales = Plan(), Shortlist(rule.most), {}
    unknown: Counter[str] = Counter()
    look = functools.partial(survey, rule, seed)
    with runtime.progress("Finding tiles", _TICKS * len(sources)) as advance:
        for number, source in enumerate(sources):
            its_unknown: Counter[str] = Counter()
            with contextlib.ExitStack() as opened:
                image = opened.enter_context(open_raster(source.image))
                annotation = source.annotate(image, opened)
                windows = block_windows(image.size, rule)
                blocks = (Block(number, image, annotation, window) for window in windows)
                for at, found in enumerate(runtime.threads.map(look, blocks)):
                    shortlist.add(number, found.candidates.items())
                    plan.areas += found.areas
                    its_unknown.update(found.unknown)
                    advance(_TICKS * (at + 1) // len(windows) - _TICKS * at // len(windows))
            _check_unknown(source, its_unknown, image.size[0] * image.size[1])
            unknown.update(its_unknown)
            plan.sizes.append(image.size)
            if image.pixel_size:
                scales[source.image] = image.pixel_size
    plan.tiles = shortlist.chosen()
    _note_unknown(unknown)
    if scales and max(scales.values()) > _SCALES_DIFFER * min(scales.values()):
        finest, *_, coarsest = sorted(scales, key=scales.__getitem__)
        warn(
            f"The pixels of {coarsest} are {scales[coarsest] / scales[finest]:.2g} times as wide "
            f"as those of {finest}, so their tiles differ in scale. Resample the images to one."
        )
    return plan


def _check_unknown(source: Source, unknown: Counter[str], n_pixels: int) -> None:
    """Soft edges and stray marks are small. A large area is a class that the table lacks."""
    shares = {text: n / n_pixels for text, n in unknown.most_common() if not is_blank(text)}
    large = [text for text, share in shares.items() if share > _MOST_UNKNOWN]
    if large or sum(shares.values()) > _MOST_ALL_UNKNOWN:
        listed = some_of([f"{text} ({shares[text]:.0%} of it)" for text in large or shares])
        raise InputError(
            f"{source.annotation_file}: no class is given for {listed}. Add a row for each to "
            f"--classes, or pass --unlabelled '{next(iter(shares))}'."
        )


def _note_unknown(unknown: Counter[str]) -> None:
    if unknown:
        warn(
            f"{counted(unknown.total(), 'mask pixel')} with no class in --classes count as "
            f"unlabelled: {some_of([text for text, _ in unknown.most_common()], 3)}."
        )

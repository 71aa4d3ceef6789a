"""One pass over a block of an image: where its tiles could lie, and what covers it."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from viswords.rasters import Raster
from viswords.runtime.seeding import rng_for
from viswords.tiling.annotation import Annotation, Window
from viswords.tiling.choosing import CANDIDATE, TileRule, best_of, square_sums

BLOCK_SIDE = 1536


@dataclass(frozen=True, eq=False)
class Block:
    """The tiles whose top left corners lie in `own`. Those of the next blocks reach into it."""

    source: int
    image: Raster
    annotation: Annotation
    own: Window


@dataclass(eq=False)
class Survey:
    """`areas` and `unknown` count pixels by class, and by a colour or value that is in none."""

    block: Block
    candidates: dict[str, np.ndarray] = field(default_factory=dict)
    areas: Counter[str] = field(default_factory=Counter)
    unknown: Counter[str] = field(default_factory=Counter)


def block_windows(size: tuple[int, int], rule: TileRule) -> list[Window]:
    side = max(BLOCK_SIDE // rule.step, 1) * rule.step
    return [
        Window(left, top, min(side, size[0] - left), min(side, size[1] - top))
        for top in range(0, size[1], side)
        for left in range(0, size[0], side)
    ]


def survey(rule: TileRule, seed: int, block: Block) -> Survey:
    own, found = block.own, Survey(block)
    window = own._replace(
        width=min(own.width + rule.size, block.image.size[0] - own.left),
        height=min(own.height + rule.size, block.image.size[1] - own.top),
    )
    labels = block.annotation.labels_in(window)
    if labels is None:
        return found
    counts = np.bincount(labels.numbers.ravel(), minlength=len(labels.names))
    own_numbers = labels.numbers[: own.height, : own.width]
    areas = np.bincount(own_numbers.ravel(), minlength=len(labels.names)).tolist()
    found.unknown.update({text: areas[at] for at, text in labels.unknown.items() if areas[at]})
    classes = {at: name for at, name in enumerate(labels.names) if name is not None and counts[at]}
    found.areas.update({name: areas[at] for at, name in classes.items()})

    lefts, tops = (
        np.arange(0, min(length, whole - rule.size + 1), rule.spare_step)
        for length, whole in zip(own[2:], window[2:], strict=True)
    )
    least = rule.n_pixels(rule.spare_purity)
    classes = {at: name for at, name in classes.items() if counts[at] >= least}
    if not (classes and len(lefts) and len(tops)):
        return found
    valid = block.image.read(*window).valid
    is_whole = True if valid is None else square_sums(~valid, tops, lefts, rule.size) == 0
    lots = rng_for(seed, f"tiles {block.source} {own.left} {own.top}").random(
        (len(tops), len(lefts))
    )
    for number, name in classes.items():
        n_pixels = square_sums(labels.numbers == number, tops, lefts, rule.size)
        rows, columns = np.nonzero((n_pixels >= least) & is_whole)
        if not len(rows):
            continue
        squares = np.zeros(len(rows), CANDIDATE)
        squares["source"], squares["purity"] = block.source, n_pixels[rows, columns] / rule.size**2
        squares["left"], squares["top"] = own.left + lefts[columns], own.top + tops[rows]
        squares["is_spare"] = (
            (n_pixels[rows, columns] < rule.n_pixels(rule.purity))
            | (squares["left"] % rule.step > 0)
            | (squares["top"] % rule.step > 0)
        )
        # Among spare tiles, the purer ones have the better chance.
        squares["lot"] = lots[rows, columns] - 2 * squares["is_spare"] * squares["purity"]
        found.candidates[name] = best_of(squares, rule.most)
    return found

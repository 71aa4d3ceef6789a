"""A small set on which a weakened stage shows: tiles of scikit-image's photographs.

Tiles are cut at a random scale, and get noise and a change of contrast. Those for training come
from the left of each photograph, and those for testing from the right.
"""

import functools

import numpy as np
from PIL import Image
from skimage import data

NAMES = ("astronaut", "brick", "camera", "coffee", "coins", "grass", "gravel", "moon")
SIDE = 56


@functools.cache
def _grey(name):
    return Image.fromarray(getattr(data, name)()).convert("L")


def tile(name, rng, part):
    photograph = _grey(name)
    half, side = photograph.width // 2, rng.integers(SIDE, 2 * SIDE)
    left = rng.integers(half - side) + (half if part == "test" else 0)
    top = rng.integers(photograph.height - side)
    values = np.asarray(photograph.resize((SIDE, SIDE), box=(left, top, left + side, top + side)))
    values = 255 * (values / 255) ** rng.uniform(0.7, 1.4) + rng.normal(0, 3, values.shape)
    return values.clip(0, 255).astype(np.uint8)


def tiles(part, counts, names=NAMES, seed=0):
    """`counts` is the number of tiles of every photograph, or one for each."""
    labels = np.repeat(names, counts)
    rng = np.random.default_rng([seed, part == "test"])
    return [tile(name, rng, part) for name in labels], labels

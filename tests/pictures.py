"""Seeded images for the tests."""

import numpy as np
from PIL import Image
from scipy import ndimage

CLASSES = ("across", "blobs", "down")
_BLUR = {"across": (1, 5), "blobs": (2.5, 2.5), "down": (5, 1)}


def texture(kind, seed, shape=(64, 80)):
    """Noise that is smeared across, down or evenly, as uint8."""
    noise = np.random.default_rng([seed, CLASSES.index(kind)]).normal(size=shape)
    smooth = ndimage.gaussian_filter(noise, _BLUR[kind])
    return np.rint((smooth - smooth.min()) / np.ptp(smooth) * 255).astype(np.uint8)


def colour_picture(seed=0, shape=(90, 120)):
    return np.dstack([texture(kind, seed, shape) for kind in CLASSES])


def textures(per_class, first_seed=0, shape=(64, 80)):
    seeds = range(first_seed, first_seed + per_class)
    pairs = [(texture(kind, seed, shape), kind) for kind in CLASSES for seed in seeds]
    return [image for image, _ in pairs], [kind for _, kind in pairs]


def write_classes(root, per_class, first_seed=0, shape=(64, 80)):
    for at, (image, kind) in enumerate(zip(*textures(per_class, first_seed, shape), strict=True)):
        (root / kind).mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(root / kind / f"{at:02}.png")
    return root


def cosine(first, second):
    first, second = (np.ravel(values).astype(float) for values in (first, second))
    return first @ second / np.sqrt((first @ first) * (second @ second))

"""From masks to maps on aerial images of Dubai, beside a random forest on each pixel.

The recipes were chosen on the training images alone, by mapping half of them from the others.
"""

from collections import defaultdict

import numpy as np
from harness import HERE, Result, benchmark, python, viswords
from PIL import Image, ImageColor

import viswords as vw

STEP = 8
RECIPES = [
    ("tiles of 32", 32, (), {}),
    ("tiles of 24, with options", 24, ("--range", "0,255"), {"smooth": 12, "min_score": 0}),
]
CLASSES = {
    "#3C1098": "building",
    "#8429F6": "land",
    "#6EC1E4": "road",
    "#FEDD3A": "vegetation",
    "#E2A929": "water",
}
NAMES = list(CLASSES.values())
WITH_UNLABELLED = CLASSES | {"#9B9B9B": "unlabelled"}


def alternate(images):
    """The first, third and so on of each area's images, and the others."""
    areas = defaultdict(list)
    for image in sorted(images):
        areas[image.stem.partition("_")[0]].append(image)
    return [[image for area in areas.values() for image in area[start::2]] for start in (0, 1)]


def train_and_test(data):
    return alternate((data / "dubai/images").glob("*.jpg"))


def masks_of(image):
    return image.parents[1] / "masks"


def truth_of(image):
    """Each pixel's place among the classes, from 1. An unlabelled pixel has 0."""
    mask = np.asarray(Image.open(masks_of(image) / f"{image.stem}.png").convert("RGB"))
    truth = np.zeros(mask.shape[:2], np.uint8)
    for number, colour in enumerate(CLASSES, start=1):
        truth[(mask == ImageColor.getrgb(colour)).all(axis=2)] = number
    return truth


def share_right(images, maps, step=1, classes=NAMES):
    """Of all the labelled pixels. One that the map leaves without a label is wrong."""
    numbers = np.array([0, *(NAMES.index(name) + 1 for name in classes)])
    n_right = n_labelled = 0
    for image, labels in zip(images, maps, strict=True):
        truth = truth_of(image)
        rows, columns = (np.arange(length) // step for length in truth.shape)
        n_right += np.count_nonzero((numbers[labels][np.ix_(rows, columns)] == truth) & (truth > 0))
        n_labelled += np.count_nonzero(truth)
    return n_right / n_labelled


def map_all(model, images, step, **options):
    return [model.map(image, step=step, **options).labels for image in images]


def run_peer(train, test, scratch):
    """The time to train, the time to map, and the share of the pixels that are right."""
    (folder := scratch / "forest").mkdir(exist_ok=True)
    model, files = folder / "forest.pickle", []
    for image in train:
        np.save(truth := folder / f"{image.stem}.npy", truth_of(image))
        files += [image, truth]
    trained = python(HERE / "peer_forest.py", "train", model, *files)
    mapped = python(HERE / "peer_forest.py", "map", model, folder, *test)
    maps = [np.load(folder / f"{image.stem}.npy") for image in test]
    return trained, mapped, share_right(test, maps)


@benchmark
def dubai(data, scratch):
    """With no option but the tiles' size, and with those that suit images from one sensor."""
    (train, test), folder, model = train_and_test(data), scratch / "dubai", scratch / "dubai.vw"
    classes = ",".join(f"{colour}={name}" for colour, name in WITH_UNLABELLED.items())
    trained, peer_mapped, peer_right = run_peer(train, test, scratch)
    for what, size, training, mapping in RECIPES:
        options = "--masks", masks_of(train[0]), "--classes", classes, "--size", size
        cut = viswords("tiles", *train, *options, "-o", folder)
        fit = viswords("train", folder / "tiles.csv", "-o", model, "--no-cache", *training)
        maps = map_all(loaded := vw.load(model), test, STEP, **mapping)
        note = f"{share_right(test, maps, STEP, loaded.classes_):.1%} against {peer_right:.1%}"

        # Like the peer, it starts one process for all the images, and pays for its imports.
        program = "import sys, viswords; model = viswords.load(sys.argv[1]); "
        program += f"[model.map(image, step={STEP}, **{mapping}) for image in sys.argv[2:]]"
        mapped = python("-c", program, model, *test)
        yield Result(f"Dubai, {what}", cut + fit + mapped, "forest", trained + peer_mapped, note)

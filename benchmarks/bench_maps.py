"""`map` beside `predict` on the same windows, and on very large files."""

import numpy as np
import tifffile
from harness import Result, Timing, benchmark, timed, viswords
from PIL import Image

import viswords as vw

MOSAICS = {"eurosat": (64, "RGB"), "scene15": (256, "L")}
MOST_CROPS = 4000


def tiles_of(folder, side, mode):
    data = vw.load_dataset(folder)
    images = [np.asarray(Image.open(p).convert(mode).resize((side, side))) for p in data.images]
    return np.array(images), data.labels.indicator.argmax(axis=1)


def mosaic(tiles, labels, n_a_side, rng):
    """Each patch of 2 x 2 tiles has one class. Gives the image, and each tile's class."""
    classes = rng.integers(labels.max() + 1, size=(n_a_side, n_a_side))
    classes = classes.repeat(2, axis=0).repeat(2, axis=1)[:n_a_side, :n_a_side]
    rows = [[tiles[rng.choice(np.flatnonzero(labels == k))] for k in row] for row in classes]
    return np.concatenate([np.concatenate(row, axis=1) for row in rows]), classes


@benchmark
def map_mosaic(data, scratch):
    """`predict` gets a sample of the windows, as arrays, and its time is scaled to all of them."""
    for name, (side, mode) in MOSAICS.items():
        rng, step = np.random.default_rng(0), side // 4
        image, classes = mosaic(*tiles_of(data / name / "test", side, mode), -(-3000 // side), rng)
        truth = classes.repeat(4, axis=0).repeat(4, axis=1)
        starts = (np.arange(len(truth)) * step + (step - side) // 2).clip(0, len(image) - side)
        rows, columns = np.divmod(rng.permutation(truth.size)[:MOST_CROPS], len(truth))
        corners = zip(starts[rows], starts[columns], strict=True)
        crops = [image[y : y + side, x : x + side] for y, x in corners]
        for preset in ("default", "pretrained"):
            clf = vw.ImageClassifier(preset, cache=False)
            clf.fit(*tiles_of(data / name / "train", side, mode)).map(image[: 2 * side, : 2 * side])
            ours, peer = timed(clf.map, image, min_score=0), timed(clf.predict, crops)
            mapped, right = ours.value.labels[rows, columns].astype(int) - 1, truth[rows, columns]
            note = (
                f"{np.mean(mapped == right):.1%} against {np.mean(peer.value == right):.1%}; "
                f"{np.mean(mapped == peer.value):.0%} agree"
            )
            whole = Timing(peer.seconds * truth.size / len(crops))
            yield Result(
                f"{name}, `{preset}`, {truth.size:,} windows", ours, "predict", whole, note
            )


def write_large(path, pictures, side):
    """A tiled TIFF of JPEG tiles, each cut from one of the pictures."""
    rng = np.random.default_rng(0)

    def tile():
        picture = pictures[rng.integers(len(pictures))]
        top, left = (rng.integers(length - 511) for length in picture.shape[:2])
        return picture[top : top + 512, left : left + 512]

    tiles = (tile() for _ in range((-(-side // 512)) ** 2))
    options = {"tile": (512, 512), "compression": "jpeg", "photometric": "rgb", "bigtiff": True}
    tifffile.imwrite(path, tiles, shape=(side, side, 3), dtype="u1", **options)


@benchmark
def map_large(data, scratch):
    dubai, model = data / "dubai", scratch / "large.vw"
    files = sorted((dubai / "images").iterdir())
    pictures = [np.asarray(Image.open(file).convert("RGB")) for file in files]
    pictures = [picture for picture in pictures if min(picture.shape[:2]) >= 512]
    # Any classes will do for a timing, so a tile's class is its area.
    crops = [(np.asarray(Image.open(file).convert("RGB")), file.stem[:5]) for file in files]
    tiles = [
        (a[y : y + 256, x : x + 256], area) for a, area in crops for y in (0, 250) for x in (0, 250)
    ]
    vw.ImageClassifier(cache=False).fit(*map(list, zip(*tiles, strict=True))).save(model)
    for side in (10_000, 40_000):
        write_large(image := scratch / "large.tif", pictures, side)
        run = viswords("map", model, image, "-o", scratch / f"map{side}.tif")
        note = f"{side**2 / 1e6 / run.seconds:.1f} megapixels a second"
        yield Result(f"{side:,} pixels a side, window 256, step 64", run, note=note)

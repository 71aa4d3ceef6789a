"""Near copies: how many are kept with their originals, how many strangers, and how fast."""

import io

import numpy as np
from harness import Result, benchmark, timed
from PIL import Image, ImageEnhance

import viswords as vw
from viswords.data.labelled import Dataset, Labels
from viswords.data.pixels import PixelRule
from viswords.data.signatures import signature_of
from viswords.features.reader import ImageReader
from viswords.runtime.context import open_runtime
from viswords.runtime.workers import open_threads
from viswords.validation.groups import identify
from viswords.validation.near_copies import near_copy_numbers

SETS = "caltech101/test15.csv", "scene15/test", "eurosat/test", "neu/test"


def cropped(image, left, top, right, bottom):
    width, height = image.size
    return image.crop((left * width, top * height, (1 - right) * width, (1 - bottom) * height))


def recompressed(image, quality):
    stream = io.BytesIO()
    image.save(stream, "JPEG", quality=quality)
    return Image.open(stream)


COPIES = {
    "half size": lambda image: image.resize((image.width // 2, image.height // 2)),
    "JPEG 75": lambda image: recompressed(image, 75),
    "JPEG 40": lambda image: recompressed(image, 40),
    "mirrored": lambda image: image.transpose(Image.Transpose.FLIP_LEFT_RIGHT),
    "turned": lambda image: image.transpose(Image.Transpose.ROTATE_90),
    "dimmed": lambda image: ImageEnhance.Brightness(image).enhance(0.6),
    "4% off all sides": lambda image: cropped(image, 0.04, 0.04, 0.04, 0.04),
    "7% off two sides": lambda image: cropped(image, 0.07, 0.07, 0, 0),
    "rotated 4 degrees": lambda image: image.rotate(4, Image.Resampling.BILINEAR),
}


def signatures_of(images):
    dataset = Dataset(images, Labels.of([0] * len(images)))
    with open_runtime(cache=False) as runtime:
        return identify(dataset, ImageReader(PixelRule()), runtime).signatures


def copy_signatures(files, change, scratch):
    """Copies are saved without loss, so that each kind is measured alone."""
    copies = [scratch / f"copy{at}.bmp" for at in range(len(files))]
    for file, copy in zip(files, copies, strict=True):
        with Image.open(file) as image:
            change(image.convert("RGB")).save(copy)
    return signatures_of(copies)


def shares_kept_together(originals, chosen, copies):
    """Each kind of copy is added alone, so that no other kind can link it to its original."""
    shares = []
    for kind, signatures in copies.items():
        numbers = near_copy_numbers(np.vstack([originals, signatures]))
        shares.append(f"{kind} {np.mean(numbers[chosen] == numbers[len(originals) :]):.1%}")
    return ", ".join(shares)


@benchmark
def near_copies(data, scratch, sets=SETS):
    for name in sets:
        files = vw.load_dataset(data / name).images
        originals, chosen = signatures_of(files), np.linspace(0, len(files) - 1, 300).astype(int)
        some = [files[at] for at in chosen]
        copies = {kind: copy_signatures(some, change, scratch) for kind, change in COPIES.items()}
        search = timed(near_copy_numbers, originals, repeat=2)
        joined = np.mean(np.bincount(search.value)[search.value] > 1)
        note = (
            f"joined as published {joined:.1%}; {shares_kept_together(originals, chosen, copies)}"
        )
        yield Result(f"near copies in {name}, {len(files):,} images", search, note=note)


def collages(files, count, rng):
    """Distinct pictures with natural content: each is four random crops, side by side."""
    sources = [PixelRule().read(file).pixels for file in files]

    def quarter():
        source = sources[rng.integers(len(sources))]
        top, left = (rng.integers(side - 96) for side in source.shape)
        return np.rot90(source[top : top + 96 : 3, left : left + 96 : 3], rng.integers(4))

    for _ in range(count):
        yield np.block([[quarter(), quarter()], [quarter(), quarter()]])


@benchmark
def many_near_copies(data, scratch, count=100_000):
    files = vw.load_dataset(data / "scene15/test").images
    kinds = "half size", "4% off all sides", "7% off two sides", "rotated 4 degrees"
    originals, copies = [], []
    for at, picture in enumerate(collages(files, count - 2000, np.random.default_rng(0))):
        originals.append(signature_of(picture))
        if at < 2000:
            copy = COPIES[kinds[at % len(kinds)]](Image.fromarray(picture))
            copies.append(signature_of(np.asarray(copy)))
    near_copy_numbers(np.array(copies))
    with open_threads(None) as threads:
        search = timed(near_copy_numbers, np.array(originals + copies), threads)
    numbers, of_copies = np.split(search.value, [len(originals)])
    is_kept = (numbers[: len(copies)] == of_copies).reshape(-1, len(kinds))
    kept = [f"{kind} {share:.1%}" for kind, share in zip(kinds, is_kept.mean(axis=0), strict=True)]
    note = f"strangers joined {np.mean(np.bincount(numbers)[numbers] > 1):.2%}; {', '.join(kept)}"
    yield Result(f"near copies in {count:,} collages", search, note=note)

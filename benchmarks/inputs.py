"""Inputs that several benchmarks share. They are made once in a run, in its scratch folder."""

import csv
import functools
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from PIL import Image

import viswords as vw


def caltech_paths(data, table="train15.csv"):
    return np.random.default_rng(0).permutation(vw.load_dataset(data / "caltech101" / table).images)


@functools.cache
def keypoint_descriptors(data):
    """188,248 SIFT descriptors, as many as Chang et al. cluster, and 50,000 from other images."""
    with ThreadPoolExecutor() as pool:
        found = pool.map(vw.SIFT().extract, caltech_paths(data)[:600])
        points = np.concatenate([features.descriptors for features in found])
    return points[:188_248], points[-50_000:]


def dense_descriptors(data, n_points, n_unseen):
    """Dense SIFT descriptors of Caltech images, and some of other images. None is flat."""

    def some(path):
        found = vw.DenseSIFT(step=5).extract(path).descriptors
        return np.random.default_rng(0).permutation(found[found.any(axis=1)])[:1000]

    with ThreadPoolExecutor() as pool:
        points = np.concatenate(list(pool.map(some, caltech_paths(data, "train30.csv")[:2400])))
    return points[:n_points], points[-8 * n_unseen :: 8]


def write_table(file, rows):
    with file.open("w", newline="") as stream:
        csv.writer(stream).writerows([("path", "label", "group")[: len(rows[0])], *rows])
    return file


def random_crop(image, size, rng):
    size = np.array(size, int)
    corner = rng.integers(0, np.array(image.size) - size + 1)
    return image.crop(np.append(corner, corner + size).tolist())


def save_crop(image, size, rng, file):
    random_crop(image, size, rng).save(file, quality=90)
    return file.name


def write_crops(data, folder, count, side=None, part="train"):
    """A table of random crops of Scene-15's images: 3/4 to all of each, or `side` pixels."""
    source, rng = vw.load_dataset(data / "scene15" / part), np.random.default_rng(0)
    folder.mkdir(exist_ok=True)
    rows = []
    for at, (path, label) in enumerate(zip(source.images, source.labels.tolist(), strict=True)):
        image = Image.open(path)
        for number in range(at, count, len(source)):
            size = [side] * 2 if side else rng.uniform(0.75, 1, 2) * image.size
            rows.append(
                (save_crop(image, size, rng, folder / f"{number}.jpg"), label, part + str(at))
            )
    return write_table(folder / "labels.csv", rows)


def write_tiles_of_pictures(data, folder, n_classes):
    """A class is one Scene-15 picture: three crops of it to train on, and one to test."""
    paths, rng = vw.load_dataset(data / "scene15/test").images, np.random.default_rng(0)
    folder.mkdir(exist_ok=True)
    rows = [
        (save_crop(Image.open(path), (96, 96), rng, folder / f"{at}-{k}.jpg"), f"picture {at}")
        for k in range(4)
        for at, path in enumerate(paths[:n_classes])
    ]
    train, test = rows[:-n_classes], rows[-n_classes:]
    return write_table(folder / "train.csv", train), write_table(folder / "test.csv", test)


@functools.cache
def write_large_photographs(data, folder, part):
    """Ten Caltech images of ten classes, enlarged to 4000 x 3000 and given a camera's grain."""
    source = vw.load_dataset(data / f"caltech101/{part}15.csv")
    chosen = [
        at for inside in source.labels.indicator.T[10:20] for at in np.flatnonzero(inside)[:10]
    ]
    grain = Image.fromarray(np.random.default_rng(0).integers(0, 256, (3000, 4000, 3), np.uint8))
    labels = source.labels.tolist()
    folder.mkdir(exist_ok=True)

    def write(number, at):
        image = Image.open(source.images[at]).convert("RGB").resize(grain.size)
        Image.blend(image, grain, 0.09).save(file := folder / f"{part}{number}.jpg", quality=90)
        return file.name, labels[at]

    with ThreadPoolExecutor(2) as pool:
        return write_table(folder / f"{part}.csv", list(pool.map(write, range(100), chosen)))


def scene_model(data, scratch):
    if not (path := scratch / "scene15.vw").exists():
        vw.ImageClassifier(cache=False).fit(data / "scene15/train").save(path)
    return path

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


def write_crops(data, folder, count, side=None):
    """A table of random crops of Scene-15's training images: 3/4 to all of each, or `side`."""
    source, rng = vw.load_dataset(data / "scene15/train"), np.random.default_rng(0)
    folder.mkdir(exist_ok=True)
    labels, rows = source.labels.tolist(), [("path", "label", "group")]
    for at, path in enumerate(source.images):
        image = Image.open(path)
        for number in range(at, count, len(source)):
            size = np.array([side] * 2 if side else rng.uniform(0.75, 1, 2) * image.size, int)
            corner = rng.integers(0, np.array(image.size) - size + 1)
            image.crop(np.append(corner, corner + size).tolist()).save(
                folder / f"{number}.jpg", quality=90
            )
            rows.append((f"{number}.jpg", labels[at], at))
    with (folder / "labels.csv").open("w", newline="") as stream:
        csv.writer(stream).writerows(rows)
    return folder / "labels.csv"


def scene_model(data, scratch):
    if not (path := scratch / "scene15.vw").exists():
        vw.ImageClassifier(cache=False).fit(data / "scene15/train").save(path)
    return path

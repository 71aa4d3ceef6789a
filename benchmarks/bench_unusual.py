"""Inputs that nothing was tuned on. Both sides follow the `phow` recipe, from files to accuracy."""

import shutil

import faiss
import numpy as np
from harness import HERE, Result, benchmark, python, timed, two_cores_against_one, viswords
from inputs import write_crops, write_large_photographs, write_table, write_tiles_of_pictures
from PIL import Image
from sklearn.svm import LinearSVC

import viswords as vw

IN_PYTHON = """import sys, viswords as vw
vw.ImageClassifier("phow").fit(sys.argv[1]).evaluate(sys.argv[2]).summary()"""
DECODE_ONLY = """import sys
from concurrent.futures import ThreadPoolExecutor
from PIL import Image
def decode(path):
    with Image.open(path) as image:
        image.draft("RGB", (320, 240))
        image.load()
list(ThreadPoolExecutor().map(decode, sys.argv[1:]))"""


def three_ways(what, train, test, scratch):
    """Each run starts with an empty cache. The peer is stopped once it is twenty times as slow."""
    runs, model = {}, scratch / "model.vw"
    for preset in ("phow", "default"):
        shutil.rmtree(scratch / "cache", ignore_errors=True)
        trained = viswords("train", train, "-o", model, "--preset", preset)
        runs[preset] = trained + viswords("evaluate", model, test, "--json")
    shutil.rmtree(scratch / "cache", ignore_errors=True)
    in_python = python("-c", IN_PYTHON, train, test)
    peer = python(HERE / "peer_phow.py", train, test, limit=20 * runs["phow"].seconds)
    for preset, ours in runs.items():
        against = "" if peer.stopped else f" against {float(peer.value):.1%}"
        note = f"{ours.json['mean_class_accuracy']:.1%}{against}"
        yield Result(f"{what}, `{preset}`", ours, "assembled", peer, note)
    yield Result(f"{what}, `phow` in Python", in_python, "assembled", peer)


@benchmark
def photographs(data, scratch):
    tables = [write_large_photographs(data, scratch / "large", part) for part in ("train", "test")]
    yield from three_ways("100 + 100 photographs of 12 megapixels", *tables, scratch)


@benchmark
def decoding(data, scratch):
    """`predict` beside a program that only decodes the same files, at the smallest useful size."""
    tables = [write_large_photographs(data, scratch / "large", part) for part in ("train", "test")]
    files, model = sorted(tables[0].parent.glob("*.jpg")), scratch / "model.vw"
    peer = python("-c", DECODE_ONLY, *files, repeat=2)
    for preset in ("default", "phow", "pretrained"):
        shutil.rmtree(scratch / "cache", ignore_errors=True)
        job = viswords("train", tables[0], "-o", model, "--preset", preset)
        job += viswords("evaluate", model, tables[1])
        ours = viswords("predict", model, *files, repeat=2)
        yield Result(f"`predict`, 200 photographs, `{preset}`", ours, "decoding", peer)
        yield Result("`train` on 100 and `evaluate` on 100", job, "decoding", peer)


@benchmark
def huge_images(data, scratch):
    table = write_large_photographs(data, scratch / "large", "train")
    photograph, model = Image.open(table.parent / "train0.jpg"), scratch / "model.vw"
    viswords("train", table, "-o", model)
    viswords("train", data / "eurosat/test", "-o", scratch / "whole.vw", "--max-size", "none")
    photograph.resize((8660, 5770)).save(large := scratch / "50.png", compress_level=1)
    photograph.resize((18250, 13690)).save(huge := scratch / "250.png", compress_level=1)
    for what, its_model in (("", model), (", `--max-size none`", scratch / "whole.vw")):
        ours = viswords("explain", its_model, large, "-o", scratch / "why.png")
        yield Result(f"`explain`, a PNG of 50 megapixels{what}", ours)
    note = f"a file of {huge.stat().st_size / 1e6:.0f} MB"
    yield Result("`predict`, a PNG of 250 megapixels", viswords("predict", model, huge), note=note)


@benchmark
def tile_cores(data, scratch):
    for preset, count in (("default", 10_000), ("pretrained", 4000)):
        table, model = write_crops(data, scratch / preset, count, side=64), scratch / "model.vw"
        for command in (
            ("train", table, "-o", model, "--preset", preset),
            ("predict", model, table.parent),
        ):
            what = f"`{command[0]}`, {count:,} tiles of 64 pixels, `{preset}`"
            yield two_cores_against_one(what, *command)


@benchmark
def tiles(data, scratch):
    train = write_crops(data, scratch / "tiles", 10_000, side=64)
    test = write_crops(data, scratch / "test tiles", 3000, side=64, part="test")
    yield from three_ways("10,000 + 3,000 tiles of 64 pixels", train, test, scratch)


@benchmark
def two_classes(data, scratch):
    tables = [
        write_table(
            scratch / f"two-{part}.csv",
            [
                (path, name)
                for name in ("Coast", "Mountain")
                for path in sorted((data / "scene15" / part / name).iterdir())
            ],
        )
        for part in ("train", "test")
    ]
    yield from three_ways("2 classes, 200 + 200 images", *tables, scratch)


@benchmark
def many_classes(data, scratch):
    tables = write_tiles_of_pictures(data, scratch / "many", 1000)
    yield from three_ways("1,000 classes, 3,000 + 1,000 tiles of 96 pixels", *tables, scratch)


@benchmark
def float_descriptors(data, scratch):
    def described(part):
        dataset, extractor = vw.load_dataset(data / "scene15" / part), vw.DenseSIFT(12, (4, 8))
        found = (extractor.extract(path).descriptors[:, :96] for path in dataset.images)
        return [each / np.float32(512) for each in found], dataset.labels.tolist()

    (train, labels), test = described("train"), described("test")

    def ours():
        return (
            vw.ImageClassifier(features="precomputed", cache=False).fit(train, labels).score(*test)
        )

    def theirs():
        kmeans = faiss.Kmeans(96, 4096, niter=10, min_points_per_centroid=1)
        kmeans.train(np.concatenate([each[:: -(-len(each) // 100)] for each in train]))

        def vectors(images):
            words = (kmeans.index.search(each, 1)[1][:, 0] for each in images)
            return np.sqrt([np.bincount(each, minlength=4096) / len(each) for each in words])

        return LinearSVC().fit(vectors(train), labels).score(vectors(test[0]), test[1])

    mine, peer = timed(ours, repeat=2), timed(theirs)
    what = "1,500 + 1,500 images as 96-wide float descriptors, 4,096 words, in Python"
    note = f"{mine.value:.1%} against {peer.value:.1%}"
    yield Result(what, mine, "faiss + scikit-learn", peer, note)


@benchmark
def one_image(data, scratch):
    table = write_large_photographs(data, scratch / "large", "train")
    viswords("train", table, "-o", model := scratch / "model.vw")
    images = {"small": next((data / "scene15/test/Coast").iterdir())}
    images["12-megapixel"] = table.parent / "train0.jpg"
    classifier = vw.load(model).set_params(cache=False)
    for name, image in images.items():
        ours = viswords("predict", model, image, "--no-cache", repeat=3)
        yield Result(f"`predict`, one {name} image", ours)
        yield Result("The same in Python, loaded", timed(classifier.predict, [image], repeat=5))

"""Every feature through the command and through Python, on a small and a large input."""

import contextlib
import math
import os
import shutil
from unittest import mock

import numpy as np
from harness import Result, benchmark, python, viswords
from PIL import Image

import viswords as vw

LOAD, FILES = "vw.load('model.vw')", "vw.load_dataset('test').images"
FEATURES = {
    "train train -o model.vw": "vw.ImageClassifier().fit('train').save('model.vw')",
    "evaluate model.vw test": f"{LOAD}.evaluate('test').summary()",
    "predict model.vw test": f"{LOAD}.classify({FILES})",
    "encode model.vw test -o vectors.npz": f"{LOAD}.encode({FILES})",
    "report model.vw test -o page.html": f"{LOAD}.report('test', output='page.html')",
    "explain model.vw query.jpg -o why.png": (
        f"vw.plot_explanation({LOAD}.explain('query.jpg')).figure.savefig('why.png')"
    ),
    "info model.vw": f"{LOAD}.model_.summary()",
    "split train -o parts": "vw.split('train')",
    "compare train --methods topics-roles --sizes 10% --folds 2": (
        "vw.compare('train', methods=['topics-roles'], sizes=['10%'], folds=2)"
    ),
    "check train": "vw.check('train')",
    "tiles scene.png --masks masks --size 64 -o tiles": (
        "vw.tiles('scene.png', 'tiles', masks='masks', size=64)"
    ),
    "map model.vw scene.png -o map.tif": (
        f"land = {LOAD}.map('scene.png'); land.save('map.tif'); "
        "land.save_regions('map.regions.geojson'); land.save_overlay('map.overlay.png')"
    ),
    "index train -o index.vwi": "vw.ImageIndex.build('train').save('index.vwi')",
    "search index.vwi query.jpg": "vw.ImageIndex.load('index.vwi').search('query.jpg')",
}


def write_scene(folder):
    """A mosaic of a tenth of the test images, and a mask of their classes."""
    test = vw.load_dataset(folder / "test")
    chosen = np.linspace(0, len(test) - 1, math.isqrt(len(test) // 10 + 3) ** 2).astype(int)
    tiles = [
        np.asarray(Image.open(test.images[at]).convert("L").resize((256, 256))) for at in chosen
    ]
    masks = [np.full_like(tiles[0], 1 + test.labels.indicator[at].argmax()) for at in chosen]
    (folder / "masks").mkdir()
    for parts, name in ((tiles, "scene.png"), (masks, "masks/scene.png")):
        rows = np.split(np.array(parts), math.isqrt(len(parts)))
        Image.fromarray(np.vstack([np.hstack(row) for row in rows])).save(folder / name)


@contextlib.contextmanager
def among_scenes(data, folder, per_class):
    """Work in a folder that has `train`, `test` and `query.jpg`, with nothing cached."""
    for source in sorted((data / "scene15").glob("t*/*/")):
        (target := folder / source.parent.name / source.name).mkdir(parents=True)
        for file in sorted(source.iterdir())[:per_class]:
            shutil.copy(file, target)
    shutil.copy(next((folder / "test/Coast").iterdir()), folder / "query.jpg")
    write_scene(folder)
    with contextlib.chdir(folder), mock.patch.dict(os.environ, VISWORDS_CACHE_MB="0"):
        shutil.rmtree(os.environ["VISWORDS_CACHE_DIR"], ignore_errors=True)
        yield


@benchmark
def features(data, scratch):
    with among_scenes(data, scratch / "warm-up", 3):
        for command in FEATURES:
            viswords(*command.split())  # compiles the kernels
    for per_class in (4, 100):
        with among_scenes(data, scratch / f"scenes{per_class}", per_class):
            for command, code in FEATURES.items():
                what = f"`{command.split()[0]}`, {15 * per_class:,} images"
                ours = viswords(*command.split())
                yield Result(what, ours, "Python", python("-c", f"import viswords as vw; {code}"))

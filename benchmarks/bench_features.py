"""Every feature through the command and through Python, on a small and a large input."""

import contextlib
import os
import shutil
from unittest import mock

from harness import Result, benchmark, python, viswords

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
    "index train -o index.vwi": "vw.ImageIndex.build('train').save('index.vwi')",
    "search index.vwi query.jpg": "vw.ImageIndex.load('index.vwi').search('query.jpg')",
}


@contextlib.contextmanager
def among_scenes(data, folder, per_class):
    """Work in a folder that has `train`, `test` and `query.jpg`, with nothing cached."""
    for source in sorted((data / "scene15").glob("t*/*/")):
        (target := folder / source.parent.name / source.name).mkdir(parents=True)
        for file in sorted(source.iterdir())[:per_class]:
            shutil.copy(file, target)
    shutil.copy(next((folder / "test/Coast").iterdir()), folder / "query.jpg")
    with contextlib.chdir(folder), mock.patch.dict(os.environ, VISWORDS_CACHE_MB="0"):
        shutil.rmtree(os.environ["VISWORDS_CACHE_DIR"], ignore_errors=True)
        yield


@benchmark
def features(data, scratch):
    with among_scenes(data, scratch / "warm-up", 2):
        for command in FEATURES:
            viswords(*command.split())  # compiles the kernels
    for per_class in (4, 100):
        with among_scenes(data, scratch / f"scenes{per_class}", per_class):
            for command, code in FEATURES.items():
                what = f"`{command.split()[0]}`, {15 * per_class:,} images"
                ours = viswords(*command.split())
                yield Result(what, ours, "Python", python("-c", f"import viswords as vw; {code}"))

"""Whole jobs, from image files to accuracy."""

import os
import sys
from pathlib import Path
from unittest import mock

import numpy as np
from harness import (
    AVX2_ONLY,
    HERE,
    Result,
    Timing,
    benchmark,
    python,
    timed,
    train_and_evaluate,
    two_cores_against_one,
    viswords,
)
from inputs import scene_model, write_crops

import viswords as vw
from viswords.runtime.context import open_runtime
from viswords.settings import Settings
from viswords.training.corpus import Corpus
from viswords.training.fitting import fit_many
from viswords.training.trial import Trial


@benchmark
def caltech(data, scratch):
    tables = data / "caltech101/train15.csv", data / "caltech101/test15.csv"
    peer = python(HERE / "peer_phow.py", *tables)
    for preset in ("phow", "default"):
        ours = train_and_evaluate(*tables, scratch / "model.vw", "--preset", preset)
        note = f"{ours.json['mean_class_accuracy']:.1%} against {float(peer.value):.1%}"
        what = f"Caltech-101 15/15, `{preset}`, train and evaluate"
        yield Result(what, ours, "VLFeat + faiss + scikit-learn", peer, note)
        if "avx512" not in Path("/proc/cpuinfo").read_text():
            continue
        with mock.patch.dict(os.environ, AVX2_ONLY):
            viswords("demo", "-o", scratch / "demo")  # compiles the kernels
            ours = train_and_evaluate(*tables, scratch / "model.vw", "--preset", preset)
        yield Result("The same, with viswords alone held to AVX2", ours, "the same", peer)


@benchmark
def start_up(data, scratch):
    model, image = scene_model(data, scratch), next((data / "scene15/test/Coast").iterdir())
    numpy, numba = (python("-c", f"import {name}", repeat=5) for name in ("numpy", "numba"))
    yield Result("`--help`", viswords("--help", repeat=5), "import numpy", numpy)
    yield Result("`info`", viswords("info", model, repeat=5), "import numpy", numpy)
    yield Result(
        "`predict`, one image", viswords("predict", model, image, repeat=5), "import numba", numba
    )


@benchmark
def first_run(data, scratch):
    with mock.patch.dict(os.environ, NUMBA_CACHE_DIR=str(scratch / "no kernels yet")):
        first, later = (viswords("demo", "-o", scratch / "demo", repeat=n) for n in (1, 2))
    note = f"compiling takes {first.seconds - later.seconds:.1f} s"
    yield Result("`demo`, the first time", first, "later", later, note)


@benchmark
def cores(data, scratch):
    model = scratch / "model.vw"
    for command in (
        ("train", data / "scene15/train", "-o", model),
        ("evaluate", model, data / "scene15/test"),
    ):
        yield two_cores_against_one(f"`{command[0]}`, Scene-15", *command)


def fit_one(corpus, calibrated):
    trial = Trial(Settings.of(), np.arange(len(corpus.dataset)), calibrated)
    return list(fit_many(corpus, [trial]))


@benchmark
def calibration(data, scratch):
    for name in ("scene15/train", "caltech101/train15.csv"):
        dataset = vw.load_dataset(data / name)
        with (
            open_runtime(cache=False) as runtime,
            Corpus(dataset, Settings.of(), runtime) as corpus,
        ):
            # The first fit also encodes the images, and the later ones share that work.
            whole = timed(fit_one, corpus, False)
            plain, calibrated = (timed(fit_one, corpus, on, repeat=2) for on in (False, True))
        calibrating = Timing(calibrated.seconds - plain.seconds, None, calibrated.megabytes)
        yield Result(f"Calibrated training, {name}", whole + calibrating, "not", whole)


@benchmark
def compare(data, scratch):
    folder = data / "scene15/train"
    train = viswords("train", folder, "-o", scratch / "model.vw", "--no-cache")
    ours = viswords("compare", folder, "--no-cache", "--json")
    note = f"{ours.seconds / train.seconds:.1f} times one `train`"
    yield Result("`compare`, Scene-15, defaults", ours, "one `train`", train, note)
    print(ours.value, file=sys.stderr)


@benchmark
def report(data, scratch):
    model, test = scratch / "caltech.vw", data / "caltech101/test15.csv"
    viswords("train", data / "caltech101/train15.csv", "-o", model)
    evaluate = viswords("evaluate", model, test)
    ours = viswords("report", model, test, "-o", scratch / "page.html")
    note = f"a page of {(scratch / 'page.html').stat().st_size / 1e6:.1f} MB"
    yield Result("`report`, Caltech-101", ours, "`evaluate`", evaluate, note)


@benchmark
def scale(data, scratch):
    for count in (5000, 50_000):
        table, model = write_crops(data, scratch / f"crops{count}", count), scratch / "model.vw"
        train = viswords("train", table, "-o", model, "--no-cache")
        accuracy = viswords("evaluate", model, data / "scene15/test", "--json").json["accuracy"]
        note = f"{accuracy:.1%} on Scene-15's test images"
        yield Result(f"`train`, {count:,} crops of Scene-15", train, note=note)
    for count in (500, 5000):
        files = sorted((scratch / "crops5000").glob("*.jpg"))[:count]
        yield Result(f"`predict`, {count:,} crops", viswords("predict", model, *files))
        yield Result(
            f"`encode`, {count:,} crops", viswords("encode", model, *files, "-o", scratch / "v.npz")
        )

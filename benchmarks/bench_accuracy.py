"""Accuracy on the test images: of each preset, and of each way to shrink the vocabulary."""

import os
import sys

import numpy as np
from harness import HERE, Result, benchmark, process, timed, train_and_evaluate
from PIL import Image

import viswords as vw
from viswords.data.sources import as_dataset
from viswords.experiments.methods import Shrinking
from viswords.experiments.scoring import Scorer
from viswords.runtime.context import open_runtime
from viswords.settings import Settings
from viswords.training.corpus import Corpus
from viswords.training.fitting import fit_many
from viswords.training.trial import Trial

SETS = {
    "Caltech-101 15/15": ("caltech101/train15.csv", "caltech101/test15.csv"),
    "Scene-15": ("scene15/train", "scene15/test"),
    "EuroSAT": ("eurosat/train", "eurosat/test"),
    "NEU": ("neu/train", "neu/test"),
    "Caltech-101 30/25": ("caltech101/train30.csv", "caltech101/test30.csv"),
}
FOUR = tuple(SETS)[:4]
CALTECH = FOUR[0]


def job(data, scratch, name, options, peer_network=None):
    model, parts = scratch / "model.vw", [data / part for part in SETS[name]]
    ours = train_and_evaluate(*parts, model, *options.split())
    note = (
        f"{ours.json['mean_class_accuracy']:.1%}; calibration error "
        f"{ours.json['calibration_error']:.1%}; {model.stat().st_size / 1e6:.1f} MB"
    )
    if peer_network is None:
        return Result(f"{name}, `{options}`", ours, note=note)
    # PyTorch may live in an environment of its own.
    interpreter = os.environ.get("PEER_PYTHON", sys.executable)
    peer = process(interpreter, HERE / "peer_network.py", peer_network, *parts)
    note += f"; the peer {float(peer.value):.1%}"
    return Result(f"{name}, `{options}`", ours, peer_network, peer, note)


def warm_up(data, scratch, options, peer_network=None):
    """Download the weights and compile the kernels before anything is timed."""
    job(data, scratch, "NEU", options, peer_network)


@benchmark
def presets(data, scratch):
    for options in ("--preset default", "--features dense-sift", "--preset phow"):
        warm_up(data, scratch, options)
        for name in FOUR:
            yield job(data, scratch, name, options)


@benchmark
def accurate(data, scratch):
    warm_up(data, scratch, "--preset accurate")
    for name in SETS:
        yield job(data, scratch, name, "--preset accurate")


@benchmark
def texture(data, scratch):
    warm_up(data, scratch, "--preset texture")
    for name in ("Scene-15", "EuroSAT", "NEU"):
        yield job(data, scratch, name, "--preset texture")


@benchmark
def pretrained(data, scratch):
    for options, peer, names in (
        ("--preset pretrained", "mobilenetv3_small_100.lamb_in1k", FOUR),
        ("--preset pretrained", "resnet18.a1_in1k", [CALTECH]),
        ("--features efficientnet", "efficientnet_b0.ra_in1k", FOUR),
    ):
        warm_up(data, scratch, options, peer)
        for name in names:
            yield job(data, scratch, name, options, peer)
    yield job(data, scratch, "EuroSAT", "--preset pretrained --topics auto")


@benchmark
def dinov2(data, scratch):
    vw.DINOv2().prepare()
    yield job(data, scratch, CALTECH, "--features dinov2")


@benchmark
def pretrained_one_image(data, scratch):
    path = next(iter(sorted((data / "caltech101/images/butterfly").iterdir())))
    model = vw.ImageClassifier("pretrained", n_jobs=1).fit(data / SETS["EuroSAT"][0])
    network = model.model_.channels[0].extractor.network
    pixels = np.zeros((network.size, network.size, 3), np.float32)
    ours = timed(model.predict, [path], repeat=200)
    alone = timed(lambda: (Image.open(path).load(), network.loaded.maps(pixels)), repeat=200)
    yield Result("`pretrained`, one image, one thread", ours, "decoding and the network", alone)


def scores_of(data, name, base, shrinkings):
    """Each shrinking's test score, with the passes over the images shared."""
    train, test = (vw.load_dataset(data / part) for part in SETS[name])
    both = as_dataset([*train.images, *test.images], train.labels.tolist() + test.labels.tolist())
    first, second = np.split(np.arange(len(both)), [len(train)])
    trials = [Trial(base.replace(**shrinking.changes), first) for shrinking in shrinkings]
    scorer = Scorer("mean_class_accuracy")
    with open_runtime(cache=False) as runtime, Corpus(both, base, runtime) as corpus:
        return [scorer(fitted, second) for fitted in fit_many(corpus, trials)]


@benchmark
def auto(data, scratch):
    for name in ("Scene-15", "EuroSAT"):
        for option in ("topics", "keep"):
            result = job(data, scratch, name, f"--{option} auto")
            model = vw.load(scratch / "model.vw").model_
            chosen = model.settings["keep"] or model.settings["n_topics"] or model.n_words
            result.note += f"; chose {chosen:,}; left out {model.training.get('left_out', [])}"
            yield result


@benchmark
def shrinking(data, scratch):
    base = Settings.of()
    methods = ("kmeans", "random", "chang", "topics-images", "topics-labels", "topics-roles")
    shrinkings = [Shrinking("all", base.n_words)]
    shrinkings += [Shrinking(method, base.n_words // 10) for method in methods]
    for name in FOUR:
        found = timed(scores_of, data, name, base, shrinkings)
        scores = (f"{m} {n}: {s:.1%}" for (m, n), s in zip(shrinkings, found.value, strict=True))
        yield Result(f"{name}, shrinking", found, note="; ".join(scores))

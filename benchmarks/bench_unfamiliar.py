"""How many images are left without a label: familiar ones, spoilt frames and foreign images."""

import numpy as np
from harness import Result, benchmark, timed
from PIL import Image, ImageFilter

import viswords as vw

SETS = {
    "Caltech": ("caltech101/train15.csv", "caltech101/test15.csv"),
    "Scene-15": ("scene15/train", "scene15/test"),
    "EuroSAT": ("eurosat/train", "eurosat/test"),
    "NEU": ("neu/train", "neu/test"),
}


def spoilt(paths, rng):
    """Frames of four kinds. Half of the dark and burnt ones still show a trace of the picture."""
    frames = {"dark": [], "burnt": [], "noise": [], "blurred": []}
    for path in paths:
        image = Image.open(path)
        image = image.convert("L" if image.mode == "L" else "RGB")
        values = np.asarray(image, float)
        grain = rng.poisson(2, values.shape)
        frames["dark"] += [grain, values * 0.04 + grain / 2]
        frames["burnt"] += [255 - grain, values * 8 + 60]
        frames["noise"] += [rng.uniform(0, 255, grain.shape), rng.normal(128, 30, grain.shape)]
        radii = 4, max(image.size) / 25
        frames["blurred"] += [np.asarray(image.filter(ImageFilter.GaussianBlur(r))) for r in radii]
    return {
        kind: [np.rint(a).clip(0, 255).astype("u1") for a in its] for kind, its in frames.items()
    }


def refused(clf, images):
    return np.mean([not answer.labels for answer in clf.classify(images)])


def some(images, count, rng):
    return [images[at] for at in rng.permutation(len(images))[:count]]


@benchmark
def unfamiliar(data, scratch):
    tests = {name: vw.load_dataset(data / test).images for name, (_, test) in SETS.items()}
    for preset in ("default", "pretrained"):
        for name, (train, _) in SETS.items():
            rng = np.random.default_rng(0)
            fit = timed(vw.ImageClassifier(preset, cache=False).fit, data / train)
            sets = {"familiar": tests[name], **spoilt(some(tests[name], 50, rng), rng)}
            sets |= {other: some(its, 150, rng) for other, its in tests.items() if other != name}
            note = ", ".join(f"{kind} {refused(fit.value, its):.1%}" for kind, its in sets.items())
            yield Result(f"{preset}, {name}", fit, note=note)


@benchmark
def unseen_classes(data, scratch):
    """Every third class is left out of training."""
    for preset in ("default", "pretrained"):
        for name, (train, test) in SETS.items():
            train, test = vw.load_dataset(data / train), vw.load_dataset(data / test)
            unseen = train.labels.classes[::3]
            pairs = zip(train.images, train.labels.tolist(), strict=True)
            images, labels = zip(*(pair for pair in pairs if pair[1] not in unseen), strict=True)
            fit = timed(vw.ImageClassifier(preset, cache=False).fit, images, list(labels))
            new = test.take(np.flatnonzero(np.isin(test.labels.tolist(), unseen))).images
            yield Result(f"{preset}, {name}", fit, note=f"{refused(fit.value, new):.1%}")

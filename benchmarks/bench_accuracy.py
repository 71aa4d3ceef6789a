"""Accuracy on the test images: of each preset, and of each way to shrink the vocabulary."""

import numpy as np
from harness import Result, benchmark, timed, train_and_evaluate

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
    "Caltech-101 30/25": ("caltech101/train30.csv", "caltech101/test30.csv"),
}
BOTH = tuple(SETS)[:2]


def job(data, scratch, name, options):
    model = scratch / "model.vw"
    ours = train_and_evaluate(*(data / part for part in SETS[name]), model, *options.split())
    note = (
        f"{ours.json['mean_class_accuracy']:.1%}; calibration error "
        f"{ours.json['calibration_error']:.1%}; {model.stat().st_size / 1e6:.1f} MB"
    )
    return Result(f"{name}, `{options}`", ours, note=note)


@benchmark
def presets(data, scratch):
    for name in BOTH:
        yield job(data, scratch, name, "--preset default")
    yield job(data, scratch, "Scene-15", "--preset phow")


@benchmark
def accurate(data, scratch):
    for name in SETS:
        yield job(data, scratch, name, "--preset accurate")


@benchmark
def texture(data, scratch):
    yield job(data, scratch, "Scene-15", "--preset texture")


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
    """Each choice is set against every size that it could have made."""
    methods, sizes = {"topics": "topics-roles", "keep": "chang"}, (64, 128, 256, 512, 1024, 2048)
    shrinkings = [
        Shrinking("all", 4096),
        *(Shrinking(method, size) for method in methods.values() for size in sizes),
    ]
    for name in BOTH:
        scores = scores_of(data, name, Settings(), shrinkings)
        for option, method in methods.items():
            result = job(data, scratch, name, f"--{option} auto")
            settings = vw.load(scratch / "model.vw").model_.settings
            best, size = max(
                (score, size)
                for score, (its_method, size) in zip(scores, shrinkings, strict=True)
                if its_method in ("all", method)
            )
            chosen = settings["keep"] or settings["n_topics"] or settings["n_words"]
            result.note += f"; chose {chosen:,}; the best fixed size, {size:,}, scores {best:.1%}"
            yield result


@benchmark
def shrinking(data, scratch):
    methods = ("kmeans", "random", "chang", "topics-images", "topics-labels", "topics-roles")
    shrinkings = [Shrinking("all", 4096), *(Shrinking(method, 410) for method in methods)]
    shrinkings += [Shrinking("topics-roles", size) for size in (256, 512, 1024, 2048)]
    for name in BOTH:
        found = timed(scores_of, data, name, Settings(), shrinkings)
        scores = (
            f"{m} {size}: {s:.1%}" for (m, size), s in zip(shrinkings, found.value, strict=True)
        )
        yield Result(f"{name}, shrinking", found, note="; ".join(scores))

    methods = ("kmeans", "topics-images", "topics-labels", "topics-roles")
    base = Settings.of(grid=(1,), classifier="knn")
    found = timed(scores_of, data, "Scene-15", base, [Shrinking(method, 50) for method in methods])
    scores = (f"{method}: {score:.1%}" for method, score in zip(methods, found.value, strict=True))
    yield Result("Scene-15, no cells, kNN, size 50", found, note="; ".join(scores))


@benchmark
def dinov2(data, scratch):
    """Tokens are computed once, and cached: the first row of each set pays for them."""
    for name in BOTH:
        train, test = (vw.load_dataset(data / part) for part in SETS[name])
        for title, options in {
            "histogram": {},
            "`--encoding vlad`": {"encoding": "vlad"},
            "the mean token": {"encoding": "vlad", "n_words": 1, "kernel_map": "none"},
        }.items():
            classifier = vw.ImageClassifier(features="dinov2", **options)
            ours = timed(lambda c=classifier, a=train, b=test: c.fit(a).evaluate(b).summary())
            classifier.save(model := scratch / "model.vw")
            note = f"{ours.value['mean_class_accuracy']:.1%}; {model.stat().st_size / 1e6:.1f} MB"
            yield Result(f"{name}, DINOv2, {title}", ours, note=note)

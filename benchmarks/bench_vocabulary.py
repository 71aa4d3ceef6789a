"""k-means and nearest-word search, through Python."""

import functools

import faiss
import numpy as np
from harness import Result, benchmark, timed
from inputs import dense_descriptors, keypoint_descriptors

import viswords as vw
from viswords.runtime.workers import open_threads
from viswords.vocabulary.search import nearest

SUPER_SETTINGS = {
    "its defaults": {},
    "2 refining rounds": {"iters_refinement": 2},
    "5 refining rounds": {"iters_refinement": 5},
}


def squared_error(points, centroids, words=None):
    points, centroids = points.astype(np.float32), centroids.astype(np.float32)
    with open_threads(None) as threads:
        words = nearest(points, centroids, threads) if words is None else words
    return np.square(points - centroids[words]).sum(axis=1, dtype=float).mean()


def errors_of(centroids, judges):
    return np.array([squared_error(points, centroids) for points in judges])


def error_note(ours, theirs):
    return "squared error {:+.1%}; on unseen ones {:+.1%}".format(*ours / theirs - 1)


def against_superkmeans(points, unseen, n_words, settings, repeat):
    """The peer takes its faster number type, and we the fewest rounds that match its error."""
    from superkmeans import SuperKMeans  # It must be compiled, and only this benchmark needs it.

    judges, floats = (points[:: len(points) // 25_000], unseen), points.astype(np.float32)

    def train(**options):
        return SuperKMeans(n_words, points.shape[1], hierarchical=True, **options).train(floats)

    @functools.cache
    def fitted(rounds):
        run = timed(vw.Vocabulary(n_words, max_iter=rounds).fit, points, repeat=repeat)
        return rounds, run, errors_of(run.value.centroids_, judges)

    for name in settings:
        runs = [
            timed(train, quantizer=kind, **SUPER_SETTINGS[name], repeat=repeat)
            for kind in ("f32", "sq8")
        ]
        theirs = min(runs, key=lambda run: run.seconds)
        bars = errors_of(theirs.value, judges)
        matching = (each for each in map(fitted, range(1, 10)) if (each[2] <= bars).all())
        rounds, ours, errors = next(matching, None) or fitted(10)
        what = f"k-means, {len(points):,} descriptors, {n_words:,} words, `max_iter={rounds}`"
        yield Result(what, ours, f"SuperKMeans, {name}", theirs, error_note(errors, bars))


@benchmark
def kmeans(data, scratch):
    points, _ = judges = keypoint_descriptors(data)
    peer = faiss.Kmeans(128, 10_000, niter=10, min_points_per_centroid=1)
    theirs = timed(peer.train, points.astype(np.float32))
    bars = errors_of(peer.centroids, judges)
    for name, given in {"bytes": points, "floats": points.astype(np.float32)}.items():
        ours = timed(vw.Vocabulary(10_000).fit, given, repeat=2)
        note = error_note(errors_of(ours.value.centroids_, judges), bars)
        what = f"k-means, 188,248 descriptors as {name}, 10,000 words"
        yield Result(what, ours, "faiss", theirs, note)


@benchmark
def superkmeans(data, scratch):
    yield from against_superkmeans(*keypoint_descriptors(data), 10_000, SUPER_SETTINGS, repeat=2)


@benchmark
def large_kmeans(data, scratch):
    points, unseen = dense_descriptors(data, 2_000_000, 25_000)
    yield from against_superkmeans(points, unseen, 100_000, ["its defaults"], repeat=1)


def fastest_index(recipes, knob, centroids, queries, most_error):
    """Each faiss index searches just hard enough to reach `most_error`; the quickest wins."""
    runs = {}
    for recipe in recipes:
        index = faiss.index_factory(centroids.shape[1], recipe)
        index.train(centroids)
        index.add(centroids)
        for effort in np.unique(np.geomspace(1, 256, 33).astype(int)).tolist():
            faiss.ParameterSpace().set_index_parameter(index, knob, effort)
            if squared_error(queries, centroids, index.search(queries, 1)[1][:, 0]) <= most_error:
                runs[f"faiss {recipe}, {knob} {effort}"] = timed(index.search, queries, 1, repeat=3)
                break
    return min(runs.items(), key=lambda item: item[1].seconds)


@benchmark
def nearest_word(data, scratch):
    points, unseen = keypoint_descriptors(data)
    vocabulary = vw.Vocabulary(10_000).fit(points)
    centroids, queries = vocabulary.centroids_.astype(np.float32), unseen.astype(np.float32)
    flat = faiss.IndexFlatL2(128)
    flat.add(centroids)
    theirs = timed(flat.search, queries, 1, repeat=2)
    least = squared_error(unseen, centroids, theirs.value[1][:, 0])
    for name, exact in {"exact": True, "by shortlists": False}.items():
        ours = timed(vocabulary.predict, unseen, exact, repeat=3)
        error = squared_error(unseen, centroids, ours.value)
        what, note = f"Nearest of 10,000 words for 50,000, {name}", f"{error / least - 1:+.1%}"
        yield Result(what, ours, "faiss flat", theirs, f"squared error {note}")
    for knob, recipes in {
        "nprobe": [f"IVF{cells},{kind}" for cells in (100, 250) for kind in ("Flat", "SQ8")],
        "efSearch": ["HNSW16", "HNSW32"],
    }.items():
        peer = fastest_index(recipes, knob, centroids, queries, error)
        yield Result("The same", ours, *peer, "at equal error")

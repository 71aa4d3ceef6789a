"""Dense SIFT, k-means, nearest-word search and Fisher vectors, through Python."""

import faiss
import numpy as np
import vlfeat
from harness import Result, Timing, benchmark, timed
from inputs import caltech_paths, keypoint_descriptors
from threadpoolctl import threadpool_limits

import viswords as vw
from viswords.data.pixels import PixelRule
from viswords.encoding.mixture import Mixture
from viswords.encoding.passes import rows_of
from viswords.encoding.residuals import ResidualEncoder
from viswords.features.pca import Projection
from viswords.runtime.workers import SERIAL
from viswords.vocabulary.search import nearest


def squared_error(points, centroids, words=None):
    points, centroids = points.astype(np.float32), centroids.astype(np.float32)
    words = nearest(points, centroids) if words is None else words
    return np.square(points - centroids[words]).sum(axis=1, dtype=float).mean()


def each(function, items, repeat=3):
    return Timing(
        timed(lambda: [len(function(x)) for x in items], repeat=repeat).seconds / len(items)
    )


@benchmark
def dense_sift(data, scratch):
    images = [PixelRule(480).read(path).pixels for path in caltech_paths(data)[:40]]
    extractor = vw.DenseSIFT(root=False)
    ours = np.vstack([extractor.describe(image).descriptors for image in images[:5]]).astype(float)
    theirs = np.vstack([vlfeat.phow(image)[0] for image in images[:5]]).astype(float)
    both = ours.any(axis=1) & theirs.any(axis=1)
    products, lengths = (ours * theirs).sum(axis=1), (ours**2).sum(axis=1) * (theirs**2).sum(axis=1)
    note = f"median cosine {np.median(products[both] / np.sqrt(lengths[both])):.5f}"
    for name, some in {
        "a Caltech image": images,
        "a 64-pixel tile": [image[:64, :64].copy() for image in images],
        "2 megapixels": [np.tile(images[0], (12, 12))[:1200, :1600].copy()],
    }.items():
        what = f"Dense SIFT, {name}, one thread"
        yield Result(what, each(extractor.describe, some), "VLFeat", each(vlfeat.phow, some), note)
        note = ""


@benchmark
def kmeans(data, scratch):
    points, unseen = keypoint_descriptors(data)
    peer = faiss.Kmeans(128, 10_000, niter=10, min_points_per_centroid=1)
    theirs = timed(peer.train, points.astype(np.float32))
    bars = [squared_error(some, peer.centroids) for some in (points, unseen)]
    for name, given in {"bytes": points, "floats": points.astype(np.float32)}.items():
        ours = timed(vw.Vocabulary(10_000).fit, given, repeat=2)
        seen, new = (squared_error(some, ours.value.centroids_) for some in (points, unseen))
        note = f"squared error {seen / bars[0] - 1:+.1%}; on unseen ones {new / bars[1] - 1:+.1%}"
        yield Result(f"k-means, 188,248 x 128 {name}, 10,000 words", ours, "faiss", theirs, note)


@benchmark
def nearest_word(data, scratch):
    points, unseen = keypoint_descriptors(data)
    vocabulary = vw.Vocabulary(10_000).fit(points)
    centroids, flat = vocabulary.centroids_, faiss.IndexFlatL2(128)
    flat.add(centroids.astype(np.float32))
    theirs = timed(flat.search, unseen.astype(np.float32), 1, repeat=2)
    least = squared_error(unseen, centroids, theirs.value[1][:, 0])
    for name, exact in {"exact": True, "by shortlists": False}.items():
        ours = timed(vocabulary.predict, unseen, exact, repeat=3)
        note = f"squared error {squared_error(unseen, centroids, ours.value) / least - 1:+.1%}"
        yield Result(
            f"Nearest of 10,000 words for 50,000, {name}", ours, "faiss flat", theirs, note
        )


@benchmark
def fisher(data, scratch):
    images = [vw.DenseSIFT().extract(path).descriptors for path in caltech_paths(data)[:6]]
    images = [image[image.any(axis=1)] for image in images]
    projection = Projection.fit(np.vstack(images), 80)
    images = [projection.apply(image) for image in images]
    sample = np.vstack(images)[::3].copy()
    mixture = Mixture.fit(sample, vw.Vocabulary(256).fit(sample).centroids_, SERIAL)
    encoder = ResidualEncoder(None, 0.0, mixture, (1,), True)

    def ours(points):
        return rows_of([vw.Features(points)], [encoder])[0]

    def theirs(points):
        return vlfeat.fisher(points, mixture.means, mixture.deviations**2, mixture.priors)

    cosine = ours(images[0]).reshape(256, 2, 80).swapaxes(0, 1).ravel() @ theirs(images[0])
    with threadpool_limits(1):
        timings = each(ours, images), each(theirs, images, repeat=1)
    what = "Fisher vector, 256 x 80, a Caltech image, one thread"
    yield Result(what, timings[0], "VLFeat", timings[1], f"cosine {cosine:.3f}")

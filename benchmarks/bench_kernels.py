"""Dense SIFT and Fisher vectors, through Python."""

import numpy as np
import vlfeat
from harness import Result, Timing, benchmark, timed
from inputs import caltech_paths
from skimage.feature import fisher_vector
from sklearn.mixture import GaussianMixture
from threadpoolctl import threadpool_limits

import viswords as vw
from viswords.data.pixels import PixelRule
from viswords.encoders.fisher import Fisher
from viswords.encoders.mixture import Mixture
from viswords.features.pca import Projection
from viswords.runtime.workers import SERIAL


def each(function, items, repeat=3):
    run = timed(lambda: [len(function(item)) for item in items], repeat=repeat)
    return Timing(run.seconds / len(items), None, run.megabytes)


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
def fisher(data, scratch):
    images = [vw.DenseSIFT().extract(path).descriptors for path in caltech_paths(data)[:6]]
    images = [image[image.any(axis=1)] for image in images]
    projection = Projection.fit(np.vstack(images), 80)
    images = [projection.apply(image) for image in images]
    sample = np.vstack(images)[::3].copy()
    mixture = Mixture.fit(sample, vw.Vocabulary(256).fit(sample).centroids_, SERIAL)
    encoder = Fisher(grid=(1,), projection=None, position_scale=0.0, vocabulary=mixture, power=True)

    def ours(points):
        return encoder.finish(encoder.grid_sums([vw.Features(points)]))

    def theirs(points):
        return vlfeat.fisher(points, mixture.means, mixture.deviations**2, mixture.priors)

    cosine = ours(images[0]).reshape(256, 2, 80).swapaxes(0, 1).ravel() @ theirs(images[0])
    gmm = GaussianMixture(256, covariance_type="diag")
    gmm.weights_, gmm.means_, gmm.covariances_ = (
        mixture.priors,
        mixture.means,
        mixture.deviations**2,
    )
    gmm.precisions_cholesky_ = 1 / mixture.deviations
    with threadpool_limits(1):
        what, mine = "Fisher vector, 256 x 80, a Caltech image, one thread", each(ours, images)
        yield Result(what, mine, "VLFeat", each(theirs, images, repeat=1), f"cosine {cosine:.3f}")
        peer = each(lambda points: fisher_vector(points, gmm, improved=True), images)
        yield Result("The same", mine, "scikit-image", peer)

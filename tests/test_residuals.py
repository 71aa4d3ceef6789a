"""VLAD, Fisher vectors, colour and symmetry."""

import numpy as np
import pytest
from pictures import colour_picture, cosine, textures
from scipy import special, stats
from scipy.spatial.distance import cdist
from sklearn.mixture import GaussianMixture

import viswords as vw
from viswords.data.pixels import PixelRule
from viswords.encoders.fisher import Fisher
from viswords.encoders.mixture import Mixture
from viswords.encoders.vlad import Vlad
from viswords.features.chroma import Chroma
from viswords.features.reader import ImageReader
from viswords.runtime.workers import SERIAL
from viswords.vocabulary.codebook import Codebook

SMALL = {"n_words": 6, "pca": 16, "n_samples": 5000}


def literal_fisher(points, mixture):
    logs = stats.norm.logpdf(points[:, None], mixture.means, mixture.deviations).sum(axis=2)
    posteriors = special.softmax(logs + np.log(mixture.priors), axis=1)[..., None]
    z = (points[:, None] - mixture.means) / mixture.deviations
    first = (posteriors * z).sum(axis=0) / np.sqrt(mixture.priors[:, None])
    second = (posteriors * (z**2 - 1)).sum(axis=0) / np.sqrt(2 * mixture.priors[:, None])
    return np.stack([first, second], axis=1).ravel()


def literal_vlad(points, codebook):
    words = cdist(points, codebook.centroids).argmin(axis=1)
    return np.ravel(
        [(points[words == k] - c).sum(axis=0) for k, c in enumerate(codebook.centroids)]
    )


@pytest.mark.parametrize("encoding", ["fisher", "vlad"])
@pytest.mark.parametrize("seed", range(4))
def test_encodings_equal_their_literal_twins(encoding, seed):
    rng = np.random.default_rng(seed)
    descriptors, xy = (
        rng.normal(0, 2, (1200, 9)).astype("f4"),
        rng.uniform(0, 99, (1200, 2)).astype("f4"),
    )
    descriptors[:50] = 0
    means = rng.normal(0, 2, (7, 11)).astype("f4")
    vocabulary, literal = Codebook(means), literal_vlad
    if encoding == "fisher":
        priors = rng.dirichlet([5] * 7).astype("f4")
        vocabulary, literal = (
            Mixture(means, rng.uniform(1, 2, (7, 11)).astype("f4"), priors),
            literal_fisher,
        )
    places = (xy[50:] + 0.5) / 100 - 0.5
    points, quarter = np.hstack([descriptors[50:], 3 * places]), (places >= 0) @ [1, 2]
    cells = np.array(
        [
            literal(points[inside], vocabulary)
            for inside in [quarter >= 0, *np.eye(4, dtype=bool)[quarter].T]
        ]
    )
    cells = np.sign(cells) * np.sqrt(np.abs(cells))
    expected = cells / np.linalg.norm(cells, axis=1, keepdims=True) / np.sqrt([[2], *[[8]] * 4])

    encoder = (Fisher if encoding == "fisher" else Vlad)((1, 2), None, 3.0, vocabulary, True)
    parts = [
        vw.Features(descriptors[s], xy[s], None, (100, 100)) for s in (np.s_[:700], np.s_[700:])
    ]
    row = encoder.finish(encoder.grid_sums(parts))
    assert cosine(row, expected) > 0.9995 and np.linalg.norm(row.astype(float)) == pytest.approx(
        1, abs=1e-3
    )


def test_em_is_as_likely_as_scikit_learns():
    rng = np.random.default_rng(0)
    points = np.vstack(
        [rng.normal(rng.normal(0, 3, 5), rng.uniform(0.7, 2, 5), (n, 5)) for n in (300, 900, 2000)]
    )
    points = points.astype(np.float32)
    ours = Mixture.fit(points, vw.Vocabulary(3).fit(points).centroids_, SERIAL)
    logs = stats.norm.logpdf(points[:, None], ours.means, ours.deviations).sum(axis=2)
    likelihood = special.logsumexp(logs + np.log(ours.priors), axis=1).mean()
    peer = GaussianMixture(3, covariance_type="diag", random_state=0).fit(points)
    assert likelihood > peer.score(points) - 0.02


@pytest.mark.parametrize(
    "options",
    [{"preset": "accurate"}, {"preset": "texture"}, {"encoding": "vlad", "symmetry": "mirror"},
     {"encoding": "fisher", "features": "sift", "classifier": "knn", "position": False},
     {"encoding": "vlad", "pca": None, "kernel_map": "none", "grid": (1, 2)}],
)  # fmt: skip
def test_training_saving_and_any_number_of_jobs(options, tmp_path):
    (images, labels), (tests, truth) = textures(5, shape=(90, 90)), textures(3, 50, (90, 90))
    for jobs in (1, 3):
        fitted = vw.ImageClassifier(**SMALL | options, n_jobs=jobs).fit(images, labels)
        fitted.save(tmp_path / str(jobs))
    assert (tmp_path / "1").read_bytes() == (tmp_path / "3").read_bytes()
    loaded = vw.load(tmp_path / "1")
    np.testing.assert_array_equal(loaded.predict_proba(tests), fitted.predict_proba(tests))
    # Turned by a right angle, "across" is "down".
    part = slice(3, 6) if "texture" in options.values() else slice(None)
    assert loaded.score(tests[part], truth[part]) > 0.6
    assert [each.label for each in loaded.classify([np.ones((60, 60)), np.eye(2)])] == [None, None]


@pytest.mark.parametrize("encoding", ["fisher", "histogram"])
def test_the_texture_preset_gives_one_answer_however_an_image_is_turned(encoding):
    fitted = vw.ImageClassifier("texture", encoding=encoding, **SMALL).fit(*textures(2))
    image = colour_picture(5, (70, 101))
    turned = [np.rot90(side, k) for side in (image, image[:, ::-1]) for k in range(4)]
    scores = fitted.decision_function(turned)
    np.testing.assert_allclose(scores, np.tile(scores[0], (8, 1)), atol=2e-3)


def test_tiles_and_views_cover_the_image_and_map_back_to_it():
    image = np.zeros((100, 200))
    image[20:30, 150:160] = 1
    views = ImageReader(PixelRule(), "all", 70).describe(image, [vw.DenseSIFT(2, (2,))]).views
    parts = [features for [features] in views]
    assert len(parts) == 8 * 2 * 3
    marked = np.vstack([part.upright_xy()[part.descriptors.any(axis=1)] for part in parts])
    assert np.abs(marked - (154.5, 24.5)).max() < 12


def test_chroma_equals_its_literal_twin():
    pixels = PixelRule().read(colour_picture(), colour=True).pixels
    found = Chroma(vw.DenseSIFT(9, (4, 6))).extract(colour_picture())
    for (x, y), side, descriptor in zip(
        (found.xy + 0.5).astype(int), found.patch_sizes, found.descriptors, strict=True
    ):
        half = int(side) // 2
        quarters = [
            pixels[max(top, 0) : top + half, max(left, 0) : left + half, 1:].mean(axis=(0, 1))
            for top in (y - half, y)
            for left in (x - half, x)
        ]
        parts = np.stack([quarters, np.negative(quarters)], axis=2).clip(0)
        np.testing.assert_allclose(descriptor, 250 * np.sqrt(parts).ravel(), atol=1.01)


@pytest.mark.parametrize(
    "options", [{"keep": 3}, {"n_topics": "auto"}, {"weighting": "tf-idf"}, {"kernel_map": "chi2"}]
)
def test_what_needs_counts_is_refused(options):
    with pytest.raises(vw.InputError, match="fisher encoding has none"):
        vw.ImageClassifier("accurate", **options).fit(*textures(1))

import sys

import numpy as np
import pytest
from pictures import colour_picture, texture
from scipy import ndimage
from sklearn.decomposition import PCA

import viswords as vw
from viswords.features.pca import Projection


def literal_dense_sift(pixels, step, sizes, root):
    descriptors, centres = [], []
    for size in sizes:
        sigma = size / 6
        smooth = ndimage.gaussian_filter(
            pixels.astype(float), sigma, mode="nearest", radius=int(np.ceil(4 * sigma))
        )
        dy, dx = np.gradient(smooth)
        eighths = np.arctan2(dy, dx) * 4 / np.pi
        apart = np.abs((eighths[..., None] - np.arange(8) + 4) % 8 - 4)
        energy = np.hypot(dx, dy)[..., None] * np.maximum(1 - apart, 0)
        offsets = np.arange(1 - size, size)
        for axis in (0, 1):
            energy = ndimage.convolve1d(energy, 1 - np.abs(offsets) / size, axis, mode="nearest")
        window = [np.exp(-0.5 * ((offsets / size - k + 1.5) / 1.5) ** 2).mean() for k in range(4)]
        first = 3 * (max(sizes) - size) // 2
        for y in range(first, pixels.shape[0] - 3 * size, step):
            for x in range(first, pixels.shape[1] - 3 * size, step):
                bins = energy[y : y + 4 * size : size, x : x + 4 * size : size]
                values = (bins * np.outer(window, window)[..., None]).ravel()
                if values.sum() / (3 * size + 1) ** 2 < 0.005:
                    values = np.zeros(128)
                else:
                    values = np.minimum(values / np.linalg.norm(values), 0.2)
                    values = (
                        np.sqrt(values / values.sum()) if root else values / np.linalg.norm(values)
                    )
                descriptors.append(np.minimum(512 * values, 255).astype(int))
                centres.append((x + 1.5 * size, y + 1.5 * size))
    return np.reshape(descriptors, (-1, 128)), np.reshape(centres, (-1, 2))


@pytest.mark.parametrize("seed", range(12))
def test_dense_sift_equals_its_literal_twin(seed):
    rng = np.random.default_rng(seed)
    pixels = texture("blobs", seed, tuple(rng.integers(40, 75, 2))).astype(np.float32) / 255
    sizes = tuple(rng.choice(np.arange(1, 13), 3, replace=False).tolist())
    step, root = int(rng.integers(1, 6)), bool(seed % 2)
    found = vw.DenseSIFT(step, sizes, root).describe(pixels)
    expected, centres = literal_dense_sift(pixels, step, sizes, root)
    assert found.descriptors.dtype == np.uint8
    np.testing.assert_array_equal(found.xy, centres)
    differences = np.abs(found.descriptors - expected)
    assert differences.mean() < 0.5
    assert np.percentile(differences, 99.9) <= 6


def test_flat_regions_are_exactly_zero_however_far_from_texture():
    pixels = np.full((60, 3000), 0.7, np.float32)
    pixels[:, :1500] = texture("blobs", 0, (60, 1500)) / 255
    found = vw.DenseSIFT().describe(pixels)
    assert not found.descriptors[found.xy[:, 0] > 1540].any()
    assert found.descriptors[found.xy[:, 0] < 1500].any(axis=1).all()


@pytest.mark.parametrize("extractor", [vw.DenseSIFT(), vw.SIFT(), vw.SURF()], ids=repr)
@pytest.mark.parametrize("shape", [(1, 1), (1, 200), (200, 2), (13, 13), (40, 40)])
def test_tiny_and_blank_images_give_nothing(extractor, shape):
    assert extractor.extract(np.full(shape, 9, np.uint8)).is_blank


@pytest.mark.parametrize(
    ("extractor", "width"), [(vw.SIFT(), 128), (vw.SIFT(root=True), 128), (vw.SURF(), 64)]
)
def test_keypoints_lie_in_the_image_as_x_then_y(extractor, width):
    found = extractor.extract(colour_picture(shape=(150, 400)))
    assert found.descriptors.shape[1] == width
    assert found.descriptors.dtype == (np.uint8 if width == 128 else np.float32)
    assert len(found.xy) == len(found.patch_sizes) == len(found) > 20
    assert 150 < found.xy[:, 0].max() < 400 and found.xy[:, 1].max() < 150


def test_a_missing_extra_names_its_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "cv2", None)
    with pytest.raises(ImportError, match=r'pip install "viswords\[sift\]"'):
        vw.SIFT().extract(colour_picture())


@pytest.mark.parametrize("options", [{"step": 0}, {"sizes": ()}, {"sizes": 4}, {"sizes": (99,)}])
def test_bad_dense_sift_settings(options):
    with pytest.raises(vw.InputError):
        vw.DenseSIFT(**options)


def test_pca_equals_scikit_learn():
    points = np.random.default_rng(0).normal(50, np.arange(1, 11), (20_000, 10)).astype(np.float32)
    expected = PCA(4).fit_transform(points.astype(float))
    np.testing.assert_allclose(Projection.fit(points, 4).apply(points), expected, atol=5e-3)

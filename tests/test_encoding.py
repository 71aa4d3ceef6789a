import numpy as np
import pytest
from pictures import textures
from scipy.spatial.distance import cdist

import viswords as vw
from viswords.encoders.histogram import Histogram
from viswords.encoders.packed_counts import pack_counts
from viswords.encoders.vectors import VectorMap, Vectors
from viswords.runtime import row_store
from viswords.vocabulary.codebook import Codebook


def histogram(word_map, grid, idf, kernel_map):
    codebook = Codebook(np.eye(len(word_map), dtype=np.uint8))
    return Histogram(grid, None, codebook, word_map, idf, kernel_map)


def vectors_of(rows, encoder):
    return Vectors.of([[row] for row in rows], VectorMap((encoder,), ((),)))


@pytest.mark.parametrize("grid", [(1,), (1, 2, 4), (2, 3), (5,)])
def test_counts_equal_their_literal_twin(grid):
    rng = np.random.default_rng(len(grid))
    centroids = rng.integers(0, 256, (6, 8), np.uint8)
    descriptors = rng.integers(0, 256, (9000, 8), np.uint8)  # so that some counts pass 255
    xy = rng.uniform(-0.5, (99.5, 59.5), (9000, 2)).astype(np.float32)
    word_map = np.array([1, 0, -1, 1, 2, 0], np.int32)
    columns = word_map[cdist(descriptors, centroids).argmin(axis=1)]
    expected = []
    for side in grid:
        counts = np.zeros((side, side, 3))
        for (x, y), column in zip(xy + 0.5, columns, strict=True):
            counts[int(y / 60 * side), int(x / 100 * side), column] += column >= 0
        expected += counts.ravel().tolist()

    features = vw.Features(descriptors, xy, None, (100, 60))
    mapper = Histogram(grid, None, Codebook(centroids), word_map, np.float32([1, 2, 3]))
    row = mapper.finish(mapper.grid_sums([features]))
    np.testing.assert_array_equal(mapper.cell_counts([row]).toarray()[0], expected)
    weighted = np.reshape(expected, (-1, 3)) * [1, 2, 3]
    vector = vectors_of([row], mapper).block(slice(None))[0]
    np.testing.assert_allclose(vector, np.sqrt(weighted / weighted.sum()).ravel(), 1e-5)


@pytest.mark.parametrize("kernel_map", ["none", "sqrt", "cbrt", "chi2"])
@pytest.mark.parametrize("idf", [None, np.float32([1, 2, 3, 5])])
def test_sparse_vectors_equal_dense_ones(kernel_map, idf):
    counts = np.random.default_rng(0).poisson(0.3, (300, 4, 6)).astype(np.uint32)
    counts[[0, 7, -1]] = 0
    mapper = histogram(np.int32([3, 0, -1, 1, 2, 0]), (1, 2), idf, kernel_map)
    rows = list(map(pack_counts, counts))
    vectors = Vectors.of(
        list(zip(rows, rows[::-1], strict=True)), VectorMap((mapper,) * 2, ((), (2, 0.5)))
    )
    for some in (vectors, vectors.take(slice(1))):
        np.testing.assert_allclose(some.sparse().toarray(), some.block(slice(None)), atol=1e-6)


def test_the_cube_root_map_equals_its_literal_twin():
    counts = np.random.default_rng(0).geometric(0.003, (1, 300)).astype(np.uint32) - 1
    idf = np.linspace(1, 3, 300, dtype=np.float32)
    mapper = histogram(np.arange(300, dtype=np.int32), (1,), idf, "cbrt")
    expected = np.cbrt(counts * idf)
    found = vectors_of([pack_counts(counts)], mapper).block(slice(None))
    assert counts.max() > 1024
    np.testing.assert_allclose(found, expected / np.linalg.norm(expected), 1e-5)


def test_the_chi2_map_approximates_its_kernel():
    counts = np.random.default_rng(0).integers(0, 40, (2, 200), np.uint32)
    rows = [np.arange(200, dtype=np.uint32) << 8 | each for each in counts]
    mapper = histogram(np.arange(200, dtype=np.int32), (1,), None, "chi2")
    first, second = vectors_of(rows, mapper).block(slice(None))
    x, y = (counts / counts.sum(axis=1, keepdims=True))[:, counts.all(axis=0)]
    kernel = (x * y) ** 0.25 * 2 * np.sqrt(x * y) / (x + y)  # homogeneous of degree 0.5
    assert first @ second == pytest.approx(kernel.sum(), rel=0.03)


def test_bag_of_words_counts_every_descriptor_once_a_level():
    images, _ = textures(2)
    bag = vw.BagOfWords(vw.DenseSIFT(step=4), n_words=20, grid=(1, 2))
    counts = bag.fit_transform(images).toarray().reshape(6, 5, 20)
    assert (counts[:, 0].sum(axis=1) == len(vw.DenseSIFT(step=4).extract(images[0]))).all()
    np.testing.assert_array_equal(counts[:, 1:].sum(axis=1), counts[:, 0])
    assert bag.get_feature_names_out()[21] == "cell1_word1"


def test_own_descriptors_may_be_missing_and_of_any_width():
    rng = np.random.default_rng(0)
    given = [rng.normal(size=(40, 7)), None, np.empty((0, 7)), rng.normal(size=(3, 7))]
    counts = vw.BagOfWords("precomputed", n_words=5).fit_transform(given)
    assert np.ravel(counts.sum(axis=1)).tolist() == [40, 0, 0, 3]


def test_own_positions_decide_the_cell():
    given = (np.eye(3), [(1, 1), (9, 1), (9, 3)], (10, 20))
    counts = vw.BagOfWords("precomputed", n_words=1, grid=(2,)).fit_transform([given])
    assert counts.toarray().tolist() == [[1, 2, 0, 0]]


def test_one_rich_image_among_poor_ones_still_fills_the_sample():
    rng = np.random.default_rng(0)
    given = [rng.normal(size=(n, 3)) for n in [1] * 99 + [400]]
    assert len(vw.BagOfWords("precomputed", 200, n_samples=400).fit(given).centroids_) == 200


@pytest.mark.parametrize(
    ("given", "options", "message"),
    [
        ([np.eye(5), np.eye(6)], {}, "equally wide"),
        ([np.full((9, 2), np.nan)], {}, "NaN"),
        ([np.eye(5)], {"grid": (2,)}, "need positions"),
        ([(np.eye(5), np.eye(2))], {}, "one for each"),
        ([np.eye(5)], {"pca": 9}, "pca is 9"),
    ],
)
def test_bad_own_descriptors(given, options, message):
    with pytest.raises(vw.InputError, match=message):
        vw.BagOfWords("precomputed", n_words=2, **options).fit_transform(given)


def test_rows_on_disk_give_the_same_model_and_leave_no_file(
    train_folder, model_file, tmp_path, monkeypatch
):
    monkeypatch.setattr(row_store, "MEMORY_BUDGET", 5000)
    vw.ImageClassifier(n_words=200, scratch=tmp_path / "scratch").fit(train_folder).save(
        tmp_path / "m"
    )
    assert (tmp_path / "m").read_bytes() == model_file.read_bytes()
    assert not list((tmp_path / "scratch").iterdir())


def test_too_little_room_is_found_early(tmp_path):
    with pytest.raises(vw.InputError, match=r"GB is needed.*--scratch"):
        row_store.RowStore(tmp_path).check_room(1e18)

"""Images of more than four bands, and the choice of some bands."""

import io
import json
import shlex

import numpy as np
import pytest
import tifffile
from PIL import Image
from scipy.ndimage import gaussian_filter

import viswords as vw
from viswords.data.decoding import ImageFile
from viswords.data.labelled import Dataset, Labels
from viswords.data.pixels import PixelRule
from viswords.features.reader import ImageReader
from viswords.runtime.context import Runtime
from viswords.settings import Settings
from viswords.shell_command import train_command
from viswords.training.corpus import Corpus
from viswords.training.fitting import fit_many
from viswords.training.trial import Trial

SIDE = 40
SMALL = {"n_words": 210, "n_samples": 8000, "cache": False, "n_jobs": 1}
STORED = np.random.default_rng(0).integers(1, 60000, (SIDE, 50, 7)).astype(np.uint16)
PLANES = np.moveaxis(STORED, 2, 0)


def scenes(count, n_bands=9, differs_in="level", scale=1.0, seed=0):
    """Two classes that differ only in band 7, among bands of values in the thousands."""
    rng, images, labels = np.random.default_rng(seed), [], np.arange(count) % 2
    for label in labels:
        ground = gaussian_filter(rng.normal(size=(SIDE, SIDE)), 2)[..., None]
        bands = 3000 + 4000 * ground + rng.normal(0, 200, (SIDE, SIDE, n_bands))
        waves = np.sin(np.indices((SIDE, SIDE))[label] * rng.uniform(0.8, 1.4) + rng.uniform(0, 6))
        mark = 2 * label if differs_in == "level" else waves
        bands[..., 6] = scale * (500 + mark + rng.normal(0, 0.3, (SIDE, SIDE)))
        images.append(bands.astype(np.float32))
    return images, labels


def tiff(values, **options):
    stream = io.BytesIO()
    tifffile.imwrite(stream, values, **options)
    return ImageFile("scene.tif", stream.getvalue())


@pytest.fixture(scope="module")
def model():
    return vw.ImageClassifier(**SMALL).fit(*scenes(12))


@pytest.fixture
def folder(tmp_path):
    for at, (image, label) in enumerate(zip(*scenes(12), strict=True)):
        (home := tmp_path / "data" / "ab"[label]).mkdir(parents=True, exist_ok=True)
        tifffile.imwrite(home / f"{at}.tif", image, planarconfig="contig")
    return tmp_path / "data"


@pytest.mark.parametrize(
    "file",
    [
        tiff(STORED, planarconfig="contig"),
        tiff(STORED, planarconfig="contig", photometric="rgb", tile=(16, 16), compression="zlib"),
        tiff(STORED),
        tiff(PLANES, planarconfig="separate", bigtiff=True),
        tiff(PLANES, imagej=True, metadata={"axes": "CYX"}),
        tiff(PLANES, ome=True, metadata={"axes": "CYX"}),
    ],
)
def test_every_layout_gives_the_stored_bands(file):
    bands, size = PixelRule().read_bands(file)
    np.testing.assert_array_equal(bands, STORED)
    assert size == (50, SIDE) and PixelRule().count_bands(file) == 7


def test_no_data_in_one_band_leaves_the_others():
    values = STORED.copy()
    values[:10, :, 4] = 65535
    file = tiff(values, planarconfig="contig", extratags=[(42113, "s", 0, "65535")])
    planes = PixelRule().read(file, colour=True).pixels[..., 3:]
    assert not planes[:10, :, 4].any() and planes[10:, :, 4].max() == pytest.approx(1, abs=0.05)
    clean = PixelRule().read(STORED, colour=True).pixels[..., 3:]
    np.testing.assert_array_equal(np.delete(planes, 4, 2), np.delete(clean, 4, 2))


@pytest.mark.parametrize("bands", [(5, 3, 2), (6,)])
@pytest.mark.parametrize("colour", [False, True])
def test_three_picked_bands_are_rgb_and_one_is_grey(bands, colour):
    picked = PixelRule(bands=bands).read(tiff(STORED, planarconfig="contig"), colour)
    alone = PixelRule().read(STORED[..., np.subtract(bands, 1)], colour)
    np.testing.assert_array_equal(picked.pixels, alone.pixels)


def test_a_picked_fourth_band_is_neither_mixed_in_nor_opacity():
    file = tiff(STORED[..., :4], photometric="rgb", extrasamples=[0])
    np.testing.assert_array_equal(PixelRule(bands=(4, 1)).read_bands(file)[0], STORED[..., [3, 0]])
    assert PixelRule(bands=(1, 2, 3, 4)).read(file, colour=True).pixels.shape[2] == 3 + 4


def test_grey_rgb_and_rgba_stand_for_each_other_when_bands_are_picked():
    rule, grey = PixelRule(bands=(2,), n_bands=3), STORED[..., 1]
    for image in (grey, STORED[..., :3], STORED[..., :4]):
        np.testing.assert_array_equal(rule.read(image).pixels, PixelRule().read(grey).pixels)


@pytest.mark.parametrize("kind", [vw.Patches, vw.Colour])
@pytest.mark.parametrize("n_bands", [2, 7, 32])
def test_descriptors_equal_those_of_each_band_alone(kind, n_bands):
    lab = np.random.default_rng(n_bands).uniform(0, 100, (n_bands, 24, 22)).astype(np.float32)
    rows, columns, extractor = np.arange(2, 22), np.arange(2, 20, 2), kind()
    found = extractor.describe_at(lab, rows, columns).reshape(len(rows), len(columns), -1)
    described = set()
    for row, column in np.ndindex(found.shape[:2]):

        def alone(plane, place=(rows[[row]], columns[[column]])):
            return extractor.describe_at(plane[None], *place)[0]

        if kind is vw.Colour:
            pairs = found[row, column].reshape(-1, 2)
            bands = np.flatnonzero(pairs.any(axis=1))
            assert len(bands) == (1 if row % 2 else n_bands)
            for band in bands:
                np.testing.assert_array_equal(pairs[band], alone(1.5 * lab[band] + 30)[[0, 3]])
        else:
            bands = [(found[row, column, 24:30] == 255) @ 2 ** np.arange(6)]
            plane = lab[bands[0]] if row % 2 else lab.mean(axis=0)
            np.testing.assert_array_equal(found[row, column, :24], alone(plane)[:24])
        described |= set(bands) if row % 2 else set()
    assert described == set(range(n_bands))


@pytest.mark.parametrize(
    ("differs_in", "scale", "preset"),
    [("level", 1e-6, "default"), ("stripes", 1e-6, "default"), ("level", 1e4, "accurate")],
)
def test_a_class_that_differs_in_one_band_is_learned_at_any_scale(differs_in, scale, preset):
    images, labels = scenes(36, differs_in=differs_in, scale=scale)
    settings = SMALL | ({"n_words": 24} if preset == "accurate" else {})
    clf = vw.ImageClassifier(preset, **settings).fit(images[:16], labels[:16])
    assert clf.score(images[16:], labels[16:]) >= 0.9


def test_a_saved_model_keeps_its_bands_and_their_scales(tmp_path):
    images, labels = scenes(8)
    clf = vw.ImageClassifier(bands=[7, 1], **SMALL).fit(images, labels)
    clf.save(tmp_path / "model.vw")
    loaded = vw.load(tmp_path / "model.vw")
    assert loaded.bands == (7, 1)
    np.testing.assert_array_equal(loaded.predict_proba(images), clf.predict_proba(images))


@pytest.mark.parametrize("n_bands", [3, 8])
def test_a_model_refuses_other_bands_by_name(model, n_bands, tmp_path):
    tifffile.imwrite(tmp_path / "other.tif", scenes(1)[0][0][..., :n_bands], photometric="rgb")
    with pytest.raises(vw.InputError, match=f"other.tif: it has {n_bands} bands.* had 9"):
        model.predict([tmp_path / "other.tif"])


def test_a_reader_that_was_saved_without_a_band_count_points_to_the_option():
    with pytest.raises(vw.InputError, match=r"scene.tif: it has 7 bands.*--bands"):
        ImageReader(PixelRule()).describe(tiff(STORED), [vw.DenseSIFT()])


def test_an_rgb_model_points_to_the_option():
    images, labels = scenes(6)
    clf = vw.ImageClassifier(**SMALL).fit([image[..., :3] for image in images], labels)
    with pytest.raises(vw.InputError, match=r"9 bands.*--bands"):
        clf.predict(images)


def test_training_stops_at_mixed_band_counts(folder):
    Image.new("RGB", (SIDE, SIDE), "red").save(folder / "b" / "preview.png")
    with pytest.raises(vw.InputError, match=r"differ in their bands: .*preview.png.* 9 bands"):
        vw.ImageClassifier(**SMALL).fit(folder)


def test_held_out_images_do_not_set_the_scales():
    images, labels = scenes(8)
    images[-1] = images[-1] * 5
    settings = Settings.of(features="colour", n_words=20, n_samples=1000)
    with Corpus(Dataset(images, Labels.of(labels)), settings, Runtime()) as corpus:
        fits = fit_many(corpus, [Trial(settings, np.arange(6)), Trial(settings, np.arange(8))])
        whites = [fit.model().reader.pixel_rule.band_levels[0][1] for fit in fits]
    assert whites[0] < 10_000 < whites[1]


def test_bag_of_words_takes_bands():
    images = scenes(2)[0]
    picked = vw.BagOfWords("patches", 20, bands=(7, 2, 1), n_samples=500).fit_transform(images)
    alone = vw.BagOfWords("patches", 20, n_samples=500)
    assert (picked != alone.fit_transform([image[..., [6, 1, 0]] for image in images])).nnz == 0


def test_features_that_blend_the_bands_say_so():
    with pytest.warns(vw.ViswordsWarning, match=r"blend of the 9 bands.*--bands"):
        vw.BagOfWords(n_words=10, n_samples=500).fit(scenes(2)[0])


@pytest.mark.parametrize(
    ("bands", "message"),
    [
        ((0, 1), "from 1 to 32"),
        ((33,), "from 1 to 32"),
        ((2, 2), "twice"),
        ((), "must list"),
        ("4,3", "must list"),
        ((1, 12), "has 9 bands.*band 12"),
    ],
)
def test_bad_choices_of_bands(bands, message):
    with pytest.raises(vw.InputError, match=message):
        vw.ImageClassifier(bands=bands, **SMALL).fit(*scenes(4))


@pytest.mark.parametrize("shape", [(40, 40, 33), (3, 32, 32), (13, 24, 24)])
def test_arrays_with_too_many_bands_or_their_bands_first(shape):
    with pytest.raises(vw.InputError, match="1 to 32 bands"):
        PixelRule().read(np.zeros(shape))


def test_too_many_bands_are_refused_by_the_header(monkeypatch):
    file = tiff(np.zeros((33, 8, 8), np.uint8), imagej=True, metadata={"axes": "CYX"})
    monkeypatch.setattr("viswords.data.tiff._read_bands", lambda *_: pytest.fail("decoded"))
    with pytest.raises(vw.InputError, match=r"scene.tif: it has 33 bands, and at most 32"):
        PixelRule(bands=(1,)).read(file)


def test_the_printed_train_command_gives_a_model_with_the_bands(folder, tmp_path, run):
    settings = Settings.of(bands=[7, 3, 2, 1], features="colour", n_words=30)
    words = shlex.split(train_command(settings, [str(folder)], str(tmp_path / "model.vw")))
    run(*words[1:])
    summary = json.loads(run("info", tmp_path / "model.vw", "--json").stdout)
    assert summary["settings"]["bands"] == [7, 3, 2, 1]


def test_many_bands_are_shown_in_false_colour(model):
    image = scenes(1)[0][0]
    for reader in (model.model_.reader, ImageReader(PixelRule())):
        picture = reader.picture(image, 100)
        assert picture.shape == (SIDE, SIDE, 3) and picture.std(axis=(0, 1)).min() > 10
        assert picture.std(axis=2).mean() > 1

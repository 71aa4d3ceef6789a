"""Large files: reducing them early, decoding them once, and explaining them tile by tile."""

import dataclasses

import numpy as np
import pytest
from pictures import textures
from PIL import Image

import viswords as vw
from viswords.data import decoding, pixels, reduction
from viswords.data.decoding import ImageFile
from viswords.data.pixels import PixelRule
from viswords.features import reader
from viswords.model import explanation
from viswords.runtime.cache import Cache


@pytest.fixture(autouse=True)
def small_limits(monkeypatch):
    monkeypatch.setattr(reduction, "_FEWEST_PIXELS", 2000)
    monkeypatch.setattr(reader, "_LARGE_FILE_BYTES", 0)


def photograph(size=(403, 301), seed=0):
    coarse = np.random.default_rng(seed).integers(0, 256, (9, 12, 3), np.uint8)
    return Image.fromarray(coarse).resize(size, Image.Resampling.BICUBIC)


@pytest.mark.filterwarnings("ignore:Mean of empty slice")
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float32])
def test_reducing_equals_its_literal_twin(dtype):
    rng = np.random.default_rng(0)
    bands = rng.integers(0, 256, (151, 200, 2)).astype(dtype)
    if dtype == np.float32:
        bands[rng.random(bands.shape) < 0.3] = bands[:9, :9] = np.nan
    expected = [
        [np.nanmean(bands[y : y + 3, x : x + 3], axis=(0, 1)) for x in range(0, 200, 3)]
        for y in range(0, 151, 3)
    ]
    np.testing.assert_allclose(reduction.reduced(bands, (10, 8)), expected, rtol=1e-5)
    assert reduction.reduced(bands, (40, 30)) is bands


@pytest.mark.parametrize("suffix", ["png", "jpg"])
def test_reducing_early_hardly_changes_the_picture(suffix, tmp_path):
    photograph((1003, 801)).save(file := tmp_path / f"large.{suffix}")
    late, early = (PixelRule(80, reduces_early=on).read(file, True) for on in (False, True))
    assert early.original_size == late.original_size == (1003, 801)
    assert 0 < np.abs(early.pixels - late.pixels).mean() < 0.02


@pytest.mark.parametrize("mode", ["1", "L", "LA", "P", "RGB", "RGBA"])
@pytest.mark.parametrize("options", [{}, {"transparency": 1}])
def test_the_decoder_of_huge_pngs_gives_the_same_picture(mode, options, tmp_path, monkeypatch):
    options = options if mode in ("L", "P") else {}
    photograph().convert(mode).save(file := tmp_path / "huge.png", **options)
    rule = PixelRule(None, (0, 255))
    usual = rule.read(file, True).pixels
    monkeypatch.setattr(decoding, "_HUGE_PNG_PIXELS", 0)
    assert np.array_equal(rule.read(file, True).pixels, usual)


@pytest.mark.parametrize("extractor", [vw.DenseSIFT(), vw.Colour()])
def test_a_sampled_file_is_decoded_once(extractor, tmp_path, monkeypatch):
    photograph().save(path := tmp_path / "large.png")
    file, cache = ImageFile.read(path), Cache(tmp_path / "cache", 10**8)
    its_reader = reader.ImageReader(PixelRule(80, removes_offset=True))
    its_reader.describe(file, [extractor], cache, "reuse")
    assert not list(cache.entries())

    first = its_reader.describe(file, [extractor], cache, "keep")
    monkeypatch.delattr(pixels, "decode")
    again = its_reader.describe(file, [extractor], cache, "reuse")
    [[expected]], [[found]] = first.views, again.views
    assert np.array_equal(found.descriptors, expected.descriptors)
    np.testing.assert_equal(dataclasses.astuple(again.look), dataclasses.astuple(first.look))


@pytest.mark.parametrize("encoding", ["histogram", "vlad"])
def test_an_image_too_large_to_hold_gets_the_same_explanation(encoding, monkeypatch):
    model = vw.ImageClassifier(n_words=24, max_size=None, encoding=encoding).fit(*textures(4))
    image = photograph((1700, 200))
    whole = model.explain(image)
    monkeypatch.setattr(explanation, "_MOST_BYTES_HELD", 0)
    pooled = model.explain(image)
    assert len(pooled.shares) < len(whole.shares) / 2 and pooled.score == whole.score
    for vocabulary in range(len(whole.extractors)):
        sums = [each.shares[each.vocabularies == vocabulary].sum() for each in (whole, pooled)]
        assert sums[1] == pytest.approx(sums[0], abs=1e-6)
    coarse = [each.heat_map().sum(axis=0).reshape(-1, 36).sum(axis=1) for each in (whole, pooled)]
    assert np.corrcoef(coarse)[0, 1] > 0.9

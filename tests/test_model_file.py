import io
import json
import zipfile
from pathlib import Path

import numpy as np
import pytest
from pictures import textures

import viswords as vw
from viswords.runtime import archive

FIXTURES = Path(__file__).with_name("fixtures")


def rewritten(source, target, change):
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED) as new:
        for name in old.namelist():
            new.writestr(name, change(name, old.read(name)))
    return target


def npy(array):
    np.save(stream := io.BytesIO(), array, allow_pickle=True)
    return stream.getvalue()


@pytest.mark.portable
@pytest.mark.parametrize("path", sorted(FIXTURES.glob("*.vw")), ids=lambda path: path.stem)
def test_released_models_open_and_predict_as_before(path):
    expected = json.loads((FIXTURES / "probabilities.json").read_text())[path.name]
    found = vw.load(path).predict_proba(sorted(FIXTURES.glob("*.png")))
    np.testing.assert_allclose(found, expected, atol=0.01)


@pytest.mark.parametrize("path", sorted(FIXTURES.glob("model-3*.vw")), ids=lambda path: path.stem)
def test_released_models_still_know_what_is_unfamiliar(path):
    rings = np.uint8(127 + 120 * np.sin(np.hypot(*np.indices((96, 96)) - 48) / 2))
    answers = vw.load(path).classify([np.dstack([rings] * 3), FIXTURES / "picture0.png"])
    assert [each.label for each in answers] == [None, "across"]


def test_a_model_opens_whole(model_file, tmp_path):
    vw.load(model_file).save(tmp_path / "copy.vw")
    assert (tmp_path / "copy.vw").read_bytes() == model_file.read_bytes()


def test_a_newer_format_is_refused(model_file, tmp_path):
    def change(_, content):
        return content.replace(b'"format_version": 3', b'"format_version": 99')

    with pytest.raises(vw.InputError, match="Upgrade viswords"):
        vw.load(rewritten(model_file, tmp_path / "new.vw", change))


@pytest.mark.parametrize("seed", range(30))
def test_damage_is_refused_or_harmless(seed, model_file, classifier, tmp_path):
    rng, content = np.random.default_rng(seed), bytearray(model_file.read_bytes())
    at = int(rng.integers(len(content)) if seed % 2 else rng.integers(-1500, 0))
    content[at] ^= 0x55
    (tmp_path / "bad.vw").write_bytes(content if seed % 3 else content[:at])
    try:
        loaded = vw.load(tmp_path / "bad.vw")
    except vw.InputError as error:
        assert "bad.vw" in str(error)
    else:
        assert loaded.model_.classifier.digest == classifier.model_.classifier.digest


@pytest.mark.parametrize(
    ("member", "content"),
    [
        ("word_map", npy(np.full(114, 9999, np.int32))),
        ("centroids", npy(np.array([print], object))),
        ("word_map", npy(np.arange(7, dtype=np.int32))),
        ("biases", npy(np.full(3, np.nan, np.float32))),
        (
            "steps",
            npy(np.zeros(3, np.int16)).replace(b"(3,), }" + b" " * 12, b"(3000000000000,), }"),
        ),
    ],
    ids=range(5),
)
def test_arrays_that_do_not_fit_are_refused(member, content, model_file, tmp_path):
    bad = rewritten(
        model_file, tmp_path / "bad.vw", lambda name, old: content if member in name else old
    )
    with pytest.raises(vw.InputError, match="damaged"):
        vw.load(bad)


def test_the_unpacked_size_is_limited(model_file, monkeypatch):
    monkeypatch.setattr(archive, "MOST_BYTES", 1000)
    with pytest.raises(vw.InputError, match="past the limit"):
        vw.load(model_file)


def test_an_interrupted_save_leaves_the_old_file(classifier, tmp_path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    classifier.save(path := tmp_path / "m.vw")
    old = path.read_bytes()
    monkeypatch.setattr(np.lib.format, "write_array", interrupt)
    with pytest.raises(KeyboardInterrupt):
        classifier.save(path)
    assert list(tmp_path.iterdir()) == [path] and path.read_bytes() == old


def test_a_model_of_own_descriptors(tmp_path):
    images, labels = textures(3)
    given = [vw.DenseSIFT().extract(image).descriptors[:, :50] / 9 for image in images]
    vw.ImageClassifier(features="precomputed", n_words=12).fit(given, labels).save(tmp_path / "m")
    assert vw.load(tmp_path / "m").predict(given).tolist() == labels

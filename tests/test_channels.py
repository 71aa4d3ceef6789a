"""A model is a list of vocabularies, and a user's extractor is as good as any other."""

from dataclasses import dataclass

import numpy as np
import pytest
from pictures import textures
from sklearn.base import clone

import viswords as vw
from viswords import registry
from viswords.encoders.grid import regions_between
from viswords.settings import apportion

BOTH = {"features": ["dense-sift", "sift"], "n_words": 60, "grid": (1, 2)}


class Squares(vw.Extractor):
    def __init__(self, step=8, gain=1.0):
        self.step, self.gain = step, gain

    def describe(self, pixels):
        windows = np.lib.stride_tricks.sliding_window_view(pixels, (7, 7))
        windows = windows[:: self.step, :: self.step]
        ys, xs = np.indices(windows.shape[:2]).reshape(2, -1) * self.step + 3
        values = windows.reshape(-1, 49).astype(float)
        return vw.Features(self.gain * (values - values[:, 24:25]), np.column_stack([xs, ys]))


@dataclass
class Noise(vw.Extractor):
    """The same descriptors for every image, so that its words tell nothing."""

    calls = 0

    def describe(self, pixels):
        Noise.calls += 1
        rng = np.random.default_rng(0)
        return vw.Features(rng.normal(size=(40, 4)), rng.uniform(0, 40, (40, 2)))


@pytest.mark.parametrize(
    "options",
    [{}, {"keep": 20}, {"n_topics": 9, "weighting": "tf-idf"}, {"classifier": "knn"},
     {"keep": 0.5, "n_topics": 8, "topics_by": "images"}, {"n_topics": "auto", "pca": 9},
     {"kernel_map": "chi2", "n_topics": 1}, {"encoding": "vlad", "n_words": 6, "pca": 9}],
)  # fmt: skip
def test_a_list_trains_saves_shrinks_explains_and_reports(options, tmp_path):
    data, (images, labels) = textures(4, shape=(90, 90)), textures(2, 50, (90, 90))
    fitted = vw.ImageClassifier(**BOTH | options).fit(*data)
    fitted.save(tmp_path / "first.vw")
    loaded = vw.load(tmp_path / "first.vw")
    np.testing.assert_array_equal(loaded.predict_proba(images), fitted.predict_proba(images))
    again = clone(loaded).fit(*data)
    np.testing.assert_array_equal(again.predict_proba(images), fitted.predict_proba(images))
    why = loaded.explain(images[0], "down")
    assert why.shares.sum() + why.constant == pytest.approx(why.score, abs=1e-4)
    loaded.report(images, labels, output=tmp_path / "page.html")
    assert "--features dense-sift,sift" in (tmp_path / "page.html").read_text()


def test_the_words_of_all_histograms_share_one_numbering():
    images, labels = textures(4, shape=(90, 90))
    full = vw.ImageClassifier(**BOTH).fit(images, labels)
    counts = full.encode(images, counts=True).reshape(12, 5, 60)
    np.testing.assert_array_equal(counts[:, 1:].sum(axis=1), counts[:, 0])
    assert counts[0, 0, 30:].sum() == len(vw.SIFT().extract(images[0]))
    np.testing.assert_array_equal(full.encode(images).reshape(12, 5, 60) > 0, counts > 0)
    bag = vw.BagOfWords(BOTH["features"], 60, grid=(1, 2)).fit_transform(images)
    np.testing.assert_array_equal(bag.toarray(), counts.reshape(12, -1))

    kept = vw.ImageClassifier(**BOTH, keep=20).fit(images, labels).model_
    best = np.sort(vw.rank_words(counts[:, 0], labels).order[:20])
    every, chosen = (
        np.vstack([each.encoder.codebook.centroids for each in model.channels])
        for model in (full.model_, kept)
    )
    np.testing.assert_array_equal(chosen, every[best])


def test_a_vocabulary_with_no_kept_word_is_not_computed(tmp_path):
    images, labels = textures(4)
    settings = {"n_words": 40, "keep": 8, "rank_by": "mi"}
    fitted = vw.ImageClassifier(features=[Noise(), "dense-sift"], **settings).fit(images, labels)
    Noise.calls = 0
    assert fitted.predict(images).tolist() == labels and Noise.calls == 0
    fitted.report(images, labels, output=tmp_path / "page.html")
    assert "Rank 40" in (tmp_path / "page.html").read_text()


def test_an_own_extractor_keeps_its_settings_everywhere(tmp_path, run):
    (images, labels), mine = textures(4), Squares(step=3)
    fitted = vw.ImageClassifier(features=mine, n_words=30).fit(images, labels)
    mine.step = 20
    n_found = len(Squares(step=3).extract(images[0]))
    assert fitted.encode(images[:1], counts=True)[0, :30].sum() == n_found
    assert len(fitted.explain(images[0]).shares) == n_found
    fitted.report(images, labels, output=tmp_path / "page.html")
    assert "Squares(step=3, gain=1.0)" in (tmp_path / "page.html").read_text()
    assert clone(fitted).set_params(features__step=5).features.step == 5 and mine.step == 20

    fitted.save(path := tmp_path / "m.vw")
    loaded = vw.load(path, features=Squares(step=3))
    np.testing.assert_array_equal(loaded.predict_proba(images), fitted.predict_proba(images))
    for wrong in ((), Squares(step=4), Noise()):
        with pytest.raises(vw.InputError, match=r"features=Squares\(gain=1.0, step=3\)"):
            vw.load(path, features=wrong)
    assert "in Python" in run("predict", path, tmp_path / "any.png", status=1).stderr
    assert "Squares" in run("info", path).stdout


def test_own_extractors_of_one_class_stay_apart(tmp_path):
    images, labels = textures(4)
    features = [Squares(4), "dense-sift", Squares(9)]
    fitted = vw.ImageClassifier(features=features, n_words=30, grid=(1,)).fit(images, labels)
    fitted.save(tmp_path / "m.vw")
    counts = vw.load(tmp_path / "m.vw", features=features[::-1]).encode(images[:1], counts=True)
    expected = [len(each.extract(images[0])) for each in (Squares(4), vw.DenseSIFT(), Squares(9))]
    assert [channel.encoder.n_words for channel in fitted.model_.channels] == [10] * 3
    assert counts.reshape(3, 10).sum(axis=1)[[0, 2]].tolist() == expected[::2]
    result = vw.compare(images, labels, features=features, n_words=30, sizes=[9], folds=2)
    assert result[0]["mean"] > 0.9


@pytest.mark.parametrize("encoding", ["histogram", "vlad", "fisher"])
def test_a_windows_sums_are_the_total_of_its_regions(encoding):
    images, labels = textures(2, shape=(90, 120))
    options = {"features": "dense-sift", "encoding": encoding, "n_words": 5, "grid": (1,)}
    options |= {} if encoding == "histogram" else {"position": False}
    [channel] = vw.ImageClassifier(**options).fit(images, labels).model_.channels
    found, encoder = channel.extractor.extract(images[0]), channel.encoder
    sums = encoder.start(4 * 3)
    encoder.add(sums, found, regions_between(found.xy, np.array([30, 60, 90]), np.array([30, 60])))
    window = sums.reshape(3, 4, *sums.shape[1:])[1:, 1:3].sum(axis=(0, 1))
    inside = (found.xy >= (30, 30)).all(axis=1) & (found.xy[:, 0] < 90)
    expected = encoder.grid_sums([vw.Features(found.descriptors[inside])])[0]
    np.testing.assert_allclose(window, expected, rtol=1e-3, atol=0.05)


def test_one_line_registers_an_extractor(monkeypatch, tmp_path):
    monkeypatch.setattr(Squares, "__module__", "viswords.features.sift")
    monkeypatch.setattr("viswords.features.sift.Squares", Squares, raising=False)
    monkeypatch.setitem(registry.EXTRACTORS, "sq", registry.Kind("features.sift:Squares", "step"))
    images, labels = textures(3)
    vw.ImageClassifier(features="sq", n_words=20).fit(images, labels).save(tmp_path / "m")
    assert vw.load(tmp_path / "m").predict(images).tolist() == labels


@pytest.mark.parametrize("seed", range(20))
def test_totals_are_divided_in_proportion(seed):
    rng = np.random.default_rng(seed)
    shares = rng.integers(1, 50, rng.integers(1, 6)).tolist()
    total = int(rng.integers(1, sum(shares) + 1))
    parts = np.array(apportion(total, shares))
    assert parts.sum() == total and (parts <= shares).all()
    assert np.count_nonzero(parts) == min(total, len(shares))
    assert np.abs(parts - np.multiply(shares, total / sum(shares))).max() < len(shares)


class Renamed(Squares):
    def __init__(self, spacing=8, gain=1.0):
        super().__init__(spacing, gain)


class Relayed(vw.DenseSIFT):
    def __init__(self, gain=1, **others):
        super().__init__(**others)
        self.gain = gain


@dataclass(frozen=True, slots=True)
class Frozen(vw.Extractor):
    step: int = 8
    gain: float = 1.0

    describe = Squares.describe


@pytest.mark.parametrize(
    ("kind", "name"), [(Renamed, "spacing"), (Relayed, "step"), (Frozen, "step")]
)
def test_settings_are_kept_however_a_subclass_holds_them(kind, name, tmp_path):
    changed = clone(kind(**{name: 3})).set_params(gain=2)
    assert (changed.step, changed.gain) == (3, 2)
    vw.ImageClassifier(features=changed, n_words=9).fit(*textures(2)).save(tmp_path / "m")
    assert vw.load(tmp_path / "m", features=kind(**{name: 3, "gain": 2})).features.step == 3
    with pytest.raises(vw.InputError, match="your own extractor"):
        vw.load(tmp_path / "m", features=kind(**{name: 4, "gain": 2}))


def test_an_overridden_describe_is_used_and_cannot_spoil_the_others_pixels():
    class Sparser(vw.Patches):
        def describe(self, pixels):
            found = super().describe(pixels)
            pixels[:] = 0
            return vw.Features(found.descriptors[::10], found.xy[::10])

    class Vandal(Squares):
        def describe(self, pixels):
            found = super().describe(pixels)
            pixels[:] = 0
            return found

    (images, labels), features = textures(2), [Sparser(), Vandal(), "dense-sift"]
    fitted = vw.ImageClassifier(features=features, n_words=25, grid=(1,)).fit(images, labels)
    counts = fitted.encode(images[:1], counts=True)[0]
    assert counts[:5].sum() == len(vw.Patches().extract(images[0])) // 10
    assert np.count_nonzero(counts[15:]) > 1


def test_a_loaded_models_features_can_be_changed(model_file):
    loaded = vw.load(model_file).set_params(features="dense-sift", n_words=9)
    assert len(loaded.fit(*textures(2)).model_.channels) == 1


def test_a_plain_class_takes_no_words_from_the_others():
    images, labels = textures(2)
    images, labels = (
        [*images, *[np.full((40, 40, 3), (9, 9, n)) for n in (50, 90)]],
        [*labels, "x", "x"],
    )
    fitted = vw.ImageClassifier(n_words=140, per_class_vocabulary=True).fit(images, labels)
    assert fitted.model_.channels[0].encoder.n_words == 3 * 20 + 1

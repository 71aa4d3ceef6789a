import itertools
import pickle

import numpy as np
import pytest
from pictures import CLASSES, texture, textures
from PIL import Image
from sklearn.base import clone
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC
from sklearn.utils import estimator_checks

import viswords as vw


@estimator_checks.parametrize_with_checks(
    [
        vw.WordSelector(),
        vw.WordSelector(rank_by="mi"),
        vw.WordTopics(),
        vw.WordTopics(topics_by="labels"),
    ]
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    "estimator", [vw.BagOfWords(), vw.ImageClassifier(), vw.Vocabulary()], ids=repr
)
@pytest.mark.parametrize(
    "check",
    ["no_attributes_set_in_init", "parameters_default_constructible", "get_params_invariance",
     "set_params", "estimator_repr", "estimator_cloneable", "mixin_order", "valid_tag_types"],
)  # fmt: skip
def test_the_checks_that_need_no_table_of_numbers(estimator, check):
    getattr(estimator_checks, f"check_{check}")(type(estimator).__name__, estimator)


def test_grid_search_over_a_pipeline_and_into_the_extractor():
    steps = vw.BagOfWords(vw.DenseSIFT(), 40), vw.WordSelector(0.5), vw.WordTopics(8), LinearSVC()
    grid = {"bagofwords__features__step": [4, 6], "wordtopics__n_topics": [6]}
    assert GridSearchCV(make_pipeline(*steps), grid, cv=2).fit(*textures(6)).best_score_ > 0.8
    search = GridSearchCV(vw.ImageClassifier(n_words=30), {"keep": [0.5, None]}, cv=2)
    assert search.fit(*textures(6)).best_score_ > 0.8


def test_text_counts():
    texts = ["cat dog pet", "dog pet vet", "cat pet", "bond bank", "bank loan", "loan bond rate"]
    model = make_pipeline(CountVectorizer(), vw.WordTopics(2, 2), MultinomialNB())
    assert model.fit(texts, list("aaabbb")).predict(["vet cat", "rate"]).tolist() == ["a", "b"]


def test_paths_arrays_and_pillow_images_agree(classifier, test_folder):
    paths = sorted(test_folder.rglob("*.png"))
    expected = classifier.predict_proba(paths)
    for convert in (str, Image.open, lambda path: np.asarray(Image.open(path))):
        np.testing.assert_array_equal(classifier.predict_proba(list(map(convert, paths))), expected)
    np.testing.assert_allclose(expected.sum(axis=1), 1)
    assert classifier.predict(paths).tolist() == [path.parent.name for path in paths]
    np.testing.assert_array_equal(
        pickle.loads(pickle.dumps(classifier)).predict_proba(paths), expected
    )


_STAGES = {
    "features": ["dense-sift", "sift", "surf", "dense-sift,patches,colour"],
    "pca": [None, 13],
    "keep": [None, 0.5],
    "n_topics": [None, 12],
    "topics_by": ["images", "labels", "roles"],
    "rank_by": ["chang", "mi", "frequency", "random"],
    "weighting": ["tf", "tf-idf"],
    "kernel_map": ["cbrt", "sqrt", "chi2", "none"],
    "classifier": ["svm", "knn"],
    "per_class_vocabulary": [False, True],
    "exact": [False, True],
}


def every_pair_of_stages():
    rng, seen = np.random.default_rng(0), set()
    for _ in range(300):
        trials = [{k: v[rng.integers(len(v))] for k, v in _STAGES.items()} for _ in range(20)]
        best = max(
            trials, key=lambda each: len(set(itertools.combinations(each.items(), 2)) - seen)
        )
        if not (pairs := set(itertools.combinations(best.items(), 2))) <= seen:
            seen |= pairs
            yield best


@pytest.mark.parametrize("settings", list(every_pair_of_stages()))
def test_each_stage_works_with_each_and_survives_saving(settings, tmp_path):
    (images, labels), (tests, truth) = textures(5, shape=(180, 200)), textures(2, 50, (180, 200))
    fitted = vw.ImageClassifier(n_words=40, n_samples=4000, grid=(1,), **settings)
    fitted.fit(images, labels).save(tmp_path / "first.vw")
    loaded = vw.load(tmp_path / "first.vw")
    np.testing.assert_array_equal(loaded.predict_proba(tests), fitted.predict_proba(tests))
    assert loaded.score(tests, truth) >= 0.5
    clone(loaded).fit(images, labels).save(tmp_path / "again.vw")
    assert (tmp_path / "again.vw").read_bytes() == (tmp_path / "first.vw").read_bytes()


def test_kept_words_are_the_vocabulary_and_take_over_the_descriptors():
    images, labels = textures(4)
    full, kept = (
        vw.ImageClassifier(features="dense-sift", n_words=300, keep=k, grid=(1,)).fit(
            images, labels
        )
        for k in (None, 30)
    )
    counts = full.encode(images, counts=True)
    best = np.sort(vw.WordSelector(30).fit(counts, labels).ranking_[:30])
    np.testing.assert_array_equal(
        kept.model_.channels[0].encoder.codebook.centroids,
        full.model_.channels[0].encoder.codebook.centroids[best],
    )
    np.testing.assert_array_equal(kept.encode(images, counts=True).sum(axis=1), counts.sum(axis=1))


@pytest.mark.parametrize("name", ["keep", "n_topics"])
def test_auto_takes_the_smallest_size_that_is_as_good_as_the_best(name):
    model = vw.ImageClassifier(n_words=64, **{name: "auto"}).fit(*textures(6)).model_
    scores = model.training["score_by_size"]
    good = [int(size) for size, score in scores.items() if score >= max(scores.values()) - 0.005]
    assert model.settings[name] == min(good) < 64


@pytest.mark.parametrize("classes", [(3, 10), (False, True), ("007", "NA")])
def test_two_classes_keep_their_type(classes, tmp_path):
    images, kinds = (part[:8] for part in textures(4))
    labels = [classes[CLASSES.index(kind)] for kind in kinds]
    vw.ImageClassifier(n_words=20).fit(images, labels).save(tmp_path / "m")
    loaded = vw.load(tmp_path / "m")
    assert [(type(x), x) for x in loaded.predict(images).tolist()] == [(type(x), x) for x in labels]
    assert (loaded.decision_function(images) > 0).tolist() == [False] * 4 + [True] * 4


@pytest.mark.parametrize(
    "options", [{}, {"classifier": "knn"}, {"n_topics": 5}, {"n_topics": 5, "topics_by": "labels"}]
)
def test_one_image_a_class_is_enough(options):
    images, labels = textures(1)
    with pytest.warns(vw.ViswordsWarning, match="a guess"):
        fitted = vw.ImageClassifier(n_words=20, **options).fit(images, labels)
    assert fitted.predict(images).tolist() == labels


def test_blank_and_tiny_images_get_no_label_and_no_nan(classifier):
    odd = [np.zeros((60, 60)), np.full((60, 60, 3), 255, np.uint8), np.eye(3)]
    np.testing.assert_array_equal(classifier.predict_proba(odd), np.full((3, 3), 1 / 3))
    assert [each.label for each in classifier.classify(odd)] == [None] * 3
    images, labels = textures(3)
    with pytest.warns(vw.ViswordsWarning, match="No descriptors in 3 images"):
        fitted = vw.ImageClassifier(n_words=20).fit(images + odd, [*labels, *CLASSES])
    assert fitted.predict(images).tolist() == labels


@pytest.mark.parametrize("options", [{}, {"keep": 0.5}, {"n_topics": 9}, {"classifier": "knn"}])
def test_several_labels_an_image(options):
    def mixtures(seeds):
        pairs = list(itertools.product(seeds, itertools.combinations_with_replacement(CLASSES, 2)))
        images = [np.hstack([texture(a, 2 * s), texture(b, 2 * s + 1)]) for s, (a, b) in pairs]
        return images, [set(kinds) for _, kinds in pairs]

    fitted = vw.ImageClassifier(n_words=60, grid=(1,), **options).fit(*mixtures(range(6)))
    images, labels = mixtures(range(20, 22))
    summary = fitted.evaluate(images, labels).summary()
    assert summary["mean_average_precision"] > 0.9 and summary["macro_f1"] > 0.8
    answers = fitted.classify(images)
    listed = np.array([[kind in each.labels for kind in CLASSES] for each in answers])
    familiar = [each.reason is None for each in answers]
    assert sum(familiar) >= 10
    np.testing.assert_array_equal(fitted.predict(images)[familiar], listed[familiar])
    assert fitted.score(images, labels) == summary["accuracy"]
    assert fitted.score(images, fitted.predict(images).tolist()) == 1


@pytest.mark.parametrize(
    ("images", "labels", "message"),
    [
        (textures(1)[0], ["a", "b"], "3 images, but 'labels' has 2"),
        (textures(1)[0], ["a"] * 3, "only one class"),
        (["nowhere.png", "nor.png"], ["a", "b"], "2 images not found"),
        (texture("down", 0), list(range(64)), "list of images"),
        ([np.zeros((3, 40, 40)), *textures(1)[0]], list("abab"), "Image 0.*bands last"),
        ([np.zeros((50, 50))] * 2, ["a", "b"], "distinct descriptors"),
        ([np.eye(4)] * 2, ["a", "b"], "No image gave any descriptors"),
    ],
)
def test_bad_training_input(images, labels, message):
    with pytest.raises(vw.InputError, match=message):
        vw.ImageClassifier(n_words=10).fit(images, labels)

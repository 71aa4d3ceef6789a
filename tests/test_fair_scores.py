"""Small classes are found, probabilities are honest, and every entry point counts alike."""

import numpy as np
import pytest
from pictures import textures
from sklearn.base import clone
from sklearn.metrics import balanced_accuracy_score

import viswords as vw
from viswords.data.sources import as_dataset


def bags(sizes, seed, apart=0.33):
    """Descriptors of one of 150 kinds, which each class draws a little differently."""
    kinds = np.random.default_rng(0).normal(size=(150, 8))
    tastes = np.exp(np.random.default_rng(1).normal(0, apart, (len(sizes), 150)))
    rng, labels = np.random.default_rng(seed), np.repeat(range(len(sizes)), sizes)
    drawn = [rng.choice(150, 80, p=tastes[k] / tastes[k].sum()) for k in labels]
    return [kinds[each] + rng.normal(0, 0.02, (80, 8)) for each in drawn], labels


def fitted_on(sizes, seed=2, **options):
    options = {"features": "precomputed", "n_words": 150} | options
    return vw.ImageClassifier(**options).fit(*bags(sizes, seed))


@pytest.mark.parametrize("sizes", [(200, 10), (990, 10)])
@pytest.mark.parametrize("options", [{}, {"n_topics": 60}, {"keep": 0.8}])
def test_a_rare_class_is_found_nearly_as_well_as_by_the_best_threshold(sizes, options):
    fitted, (images, truth) = fitted_on(sizes, **options), bags((300, 300), 3)
    margins = fitted.decision_function(images)
    best = max(np.mean((margins > threshold) == truth) for threshold in margins)
    assert np.mean(fitted.predict(images) == truth) > best - 0.06
    np.testing.assert_array_equal(fitted.predict(images), margins > 0)


@pytest.mark.parametrize(("classifier", "least"), [("svm", 0.4), ("knn", 0.3)])
def test_rare_classes_among_many(classifier, least):
    fitted = fitted_on((150, 150, 60, 10, 10, 10), classifier=classifier)
    images, truth = bags([100] * 6, 3)
    assert np.mean((fitted.predict(images) == truth)[truth > 2]) > least


def test_compare_helps_a_rare_class_as_train_does():
    data, settings = as_dataset(*bags((90, 12), 2)), {"features": "precomputed", "n_words": 150}
    result = vw.compare(data, methods=["mi"], sizes=[100], folds=2, **settings)
    train, test = (data.take(part) for part in result.splits[0])
    alone = vw.ImageClassifier(keep=100, rank_by="mi", **settings).fit(train)
    expected = balanced_accuracy_score(test.labels.tolist(), alone.predict(test))
    assert result[-1]["scores"][0] == pytest.approx(expected)


@pytest.mark.parametrize(
    "options",
    [{"keep": 20}, {"keep": 20, "rank_by": "mi"}, {"per_class_vocabulary": True},
     {"n_topics": 10, "topics_by": "labels"}],
)  # fmt: skip
def test_labels_that_mean_nothing_give_no_confidence(options):
    def noise(seed):
        rng = np.random.default_rng(seed)
        return [rng.normal(0, 0.2, (30, 12)) + rng.normal(size=12) for _ in range(90)]

    fitted = vw.ImageClassifier(features="precomputed", n_words=300, **options)
    fitted.fit(noise(0), np.arange(90) % 3)
    assert fitted.predict_proba(noise(1)).max(axis=1).mean() < 0.42


def test_score_and_evaluate_both_miss_a_blank_image(classifier):
    images, labels = textures(1, 50)
    images, labels = [*images, np.zeros((60, 60))], [*labels, classifier.classes_[0]]
    assert classifier.score(images, labels) == 0.75
    assert classifier.evaluate(images, labels).summary()["accuracy"] == 0.75
    assert classifier.score(images, labels, sample_weight=[1, 1, 1, 3]) == 0.5


@pytest.mark.parametrize("classifier", ["svm", "knn"])
@pytest.mark.parametrize("scoring", ["mean_average_precision", "macro_f1"])
def test_compare_and_evaluate_agree_with_single_labels(scoring, classifier):
    data = as_dataset(*bags([20] * 4, 2))
    settings = {"features": "precomputed", "n_words": 60, "classifier": classifier}
    result = vw.compare(data, methods=[], sizes=9, folds=2, scoring=scoring, **settings)
    train, test = (data.take(part) for part in result.splits[0])
    expected = vw.ImageClassifier(**settings).fit(train).evaluate(test).summary()[scoring]
    assert result[0]["scores"][0] == pytest.approx(expected) and expected < 0.95


@pytest.mark.parametrize("names", [(3, 10, 20), (1, 2, 3), (0, 1, 2), ("1", "10", "2")])
def test_several_numbered_labels_score_their_own_predictions(names):
    images, kinds = bags([12] * 3, 2, apart=1)
    labels = [{names[k], names[0] if at % 2 else names[k]} for at, k in enumerate(kinds)]
    fitted = vw.ImageClassifier(features="precomputed", n_words=60).fit(images, labels)
    predicted = fitted.predict(images)
    assert fitted.score(images, predicted) == fitted.score(images, predicted.tolist()) == 1
    with pytest.raises(vw.InputError, match="has 2 columns"):
        fitted.score(images, predicted[:, :2])


@pytest.mark.parametrize("method", ["chang", "mi"])
def test_rank_words_takes_labels_in_every_form(method):
    counts, labels = np.random.default_rng(0).poisson(1, (30, 25)), np.arange(30) % 3
    expected = vw.WordSelector(rank_by=method).fit(counts, labels).ranking_
    for form in (labels, labels + 1, ["abc"[k] for k in labels], np.eye(3, dtype=bool)[labels]):
        np.testing.assert_array_equal(vw.rank_words(counts, form, method).order, expected)


@pytest.mark.parametrize("kind", [vw.ImageClassifier, vw.BagOfWords])
def test_clones_share_a_connection_that_cannot_be_copied(kind):
    class Client:
        def __deepcopy__(self, _):
            raise TypeError("a connection cannot be copied")

    original = kind(features=vw.DenseSIFT(5), scheduler=Client())
    twin = clone(original)
    assert twin.scheduler is original.scheduler
    assert twin.features == original.features and twin.features is not original.features


def test_thin_images_keep_room_for_a_patch():
    images, labels = textures(3, shape=(100, 2000))
    fitted = vw.ImageClassifier(features="dense-sift", n_words=20).fit(images, labels)
    assert fitted.score(*textures(1, 9, (100, 2000))) == 1

import numpy as np
import pytest
from matplotlib.figure import Figure
from pictures import colour_picture, texture, textures
from PIL import Image

import viswords as vw

FISHER = {"n_words": 5, "pca": 12, "n_samples": 4000}


def half_and_half(seed):
    return np.hstack([texture("across", seed), texture("down", seed)])


@pytest.mark.parametrize(
    "options",
    [{}, {"preset": "phow"}, {"keep": 20, "n_topics": 7, "weighting": "tf-idf"},
     {"kernel_map": "none"}, {"features": "sift", "pca": 9}, {"preset": "accurate", **FISHER},
     {"preset": "texture", **FISHER}, {"encoding": "vlad", "grid": (1, 3), **FISHER}],
)  # fmt: skip
def test_the_shares_and_the_constant_add_up_to_the_score(options):
    fitted, image = (
        vw.ImageClassifier(**{"n_words": 40} | options).fit(*textures(3)),
        half_and_half(9),
    )
    for label, score in zip(fitted.classes_, fitted.decision_function([image])[0], strict=True):
        found = fitted.explain(image, label)
        assert found.shares.sum() + found.constant == pytest.approx(score, abs=1e-4)
        assert found.heat_map().sum() == pytest.approx(found.shares.sum(), abs=1e-6)


def test_the_heat_lies_where_the_class_is_in_the_upright_image(classifier, tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    large = Image.fromarray(np.rot90(half_and_half(9))).resize((256, 640))
    large.save(path := tmp_path / "turned.png", exif=exif)
    heat = classifier.explain(path, "across").heat_map()
    assert heat.shape == (256, 640) and heat[:, :320].sum() > heat[:, 320:].sum() + 0.3


def test_blanking_the_hottest_tenth_costs_more_than_a_random_tenth(classifier):
    wins, rng = 0, np.random.default_rng(0)
    for image in map(half_and_half, range(20, 30)):
        blocks = (
            classifier.explain(image, "across").heat_map().reshape(4, 16, 10, 16).sum(axis=(1, 3))
        )
        masks = (
            rank.reshape(4, 10) < 4
            for rank in (np.argsort(np.argsort(-blocks.ravel())), rng.permutation(40))
        )
        blanked = [
            np.where(np.kron(mask, np.ones((16, 16))), image.mean(), image) for mask in masks
        ]
        hot, random = classifier.decision_function(blanked)[:, 0]
        wins += hot < random
    assert wins >= 9


def test_knn_shows_its_neighbours(run, train_folder, tmp_path):
    fitted = vw.ImageClassifier(n_words=30, classifier="knn", n_neighbours=3).fit(train_folder)
    image = train_folder / "down/25.png"
    neighbours = fitted.explain(image, data=train_folder).neighbours
    assert (
        neighbours[0].image == str(image)
        and [each.labels for each in neighbours] == [("down",)] * 3
    )
    fitted.save(tmp_path / "m")
    assert "down" in run("explain", tmp_path / "m", image, "-o", tmp_path / "why.png").stdout


def test_the_command_draws_a_picture_or_says_why_not(run, model_file, test_folder, tmp_path):
    command = "explain", model_file, "-o", tmp_path / "why.png"
    run(*command, test_folder / "down/08.png", "--label", "blobs")
    assert Image.open(tmp_path / "why.png").width > 800
    assert (
        "no class 'cat'"
        in run(*command, test_folder / "down/08.png", "--label", "cat", status=1).stderr
    )
    Image.new("L", (60, 60)).save(tmp_path / "blank.png")
    assert "no descriptors" in run(*command, tmp_path / "blank.png", status=1).stderr


def test_figures_draw_on_the_axes_that_they_are_given(classifier, test_folder):
    topics = vw.WordTopics(3, 4).fit(np.random.default_rng(0).poisson(2, (20, 12)))
    for plot, subject in [
        (vw.plot_confusion, classifier.evaluate(test_folder)),
        (vw.plot_explanation, classifier.explain(half_and_half(0))),
        (vw.plot_strips, classifier.telling_words(test_folder)["down"]),
        (vw.plot_topic_blocks, topics),
    ]:
        ax = Figure().add_subplot()
        assert plot(subject, ax) is ax and ax.images and plot(subject).images


def test_colour_has_its_share_too():
    images = [colour_picture(seed) for seed in range(4)]
    found = vw.ImageClassifier("accurate", **FISHER).fit(images, list("abab")).explain(images[0])
    assert found.shares.sum() + found.constant == pytest.approx(found.score, abs=1e-4)

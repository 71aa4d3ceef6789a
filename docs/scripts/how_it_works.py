"""The pictures of "How it works", from a model that is small enough to draw whole."""

from pathlib import Path

import numpy as np
from drawing import CLASS_COLOURS, save, show, strip
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from PIL import Image
from sklearn.svm import LinearSVC

import viswords as vw

CLASSES = ("brick", "galaxies", "gravel")
N_WORDS, N_TOPICS = 12, 4
TOPIC_NAMES = "ABCD"
# Faint patches count as flat, or the noise of the night sky would take half of the words.
EXTRACTOR = vw.DenseSIFT(step=4, sizes=(4,), min_contrast=0.03)


class Toy:
    """Words, topics and a classifier. Each class's last image is not learned from."""

    def __init__(self, textures: Path) -> None:
        paths = [sorted((textures / name).iterdir()) for name in CLASSES]
        training = [path for some in paths for path in some[:-1]]
        self.images = [Image.open(path).convert("L") for path in training]
        self.new_images = [Image.open(some[-1]).convert("L") for some in paths]
        self.features = [EXTRACTOR.extract(image) for image in self.images]
        descriptors = np.concatenate([each.descriptors for each in self.features])
        self.vocabulary = vw.Vocabulary(N_WORDS, exact=True).fit(descriptors)

        counts = self.counts_of(self.images)
        self.topics = vw.WordTopics(N_TOPICS).fit(counts)
        # Words are shown in the order of their topics, so that a topic's words are neighbours.
        self.order = np.argsort(self.topics.word_labels_, kind="stable")
        labels = [path.parent.name for path in training]
        self.classifier = LinearSVC(random_state=0).fit(self.vectors_of(counts), labels)

    def counts_of(self, images: list[Image.Image]) -> np.ndarray:
        words = [self.vocabulary.predict(EXTRACTOR.extract(each).descriptors) for each in images]
        return np.array([np.bincount(each, minlength=N_WORDS) for each in words])

    def vectors_of(self, counts: np.ndarray) -> np.ndarray:
        merged = self.topics.transform(counts)
        return np.sqrt(merged / merged.sum(axis=1, keepdims=True))

    def patches_of(self, word: int, count: int) -> list[Image.Image]:
        """A word's most typical patches, each from another image."""
        centre = self.vocabulary.centroids_[word].astype(float)
        candidates = []
        for image, features in zip(self.images, self.features, strict=True):
            distances = np.linalg.norm(features.descriptors - centre, axis=1)
            row = distances.argmin()
            patch = image.crop(box_of(features, row))
            if self.vocabulary.predict(features.descriptors[[row]])[0] == word:
                candidates.append((distances[row], np.std(patch), patch))
        return [patch for *_, patch in sorted(candidates, key=lambda each: each[:2])[:count]]


def box_of(features: vw.Features, row: int) -> tuple[int, int, int, int]:
    side = round(float(features.patch_sizes[row]))
    left, top = (max(round(float(centre) - side / 2), 0) for centre in features.xy[row])
    width, height = features.image_size
    left, top = min(left, width - side), min(top, height - side)
    return left, top, left + side, top + side


def draw_patches(toy: Toy) -> None:
    image = toy.new_images[0]
    features = EXTRACTOR.extract(image)
    figure = Figure((7.4, 2.7), layout="constrained")
    grid = figure.add_gridspec(3, 3, width_ratios=(3, 1, 4.5))
    whole = figure.add_subplot(grid[:, 0])
    show(whole, image, above="an image")
    for line, place in enumerate([(32, 12), (58, 36), (10, 54)]):
        row = np.linalg.norm(features.xy - place, axis=1).argmin()
        left, top, right, bottom = box = box_of(features, row)
        colour = CLASS_COLOURS[(0, 6, 3)[line]]
        corner = left - 0.5, top - 0.5
        whole.add_patch(Rectangle(corner, right - left, bottom - top, fill=False, ec=colour, lw=2))
        show(figure.add_subplot(grid[line, 1]), image.crop(box), above="" if line else "a patch")
        ax = figure.add_subplot(grid[line, 2])
        ax.bar(range(128), features.descriptors[row], width=1, color=colour)
        ax.set(xticks=[], yticks=[], ylim=(0, features.descriptors.max()))
        ax.set_title("" if line else "its descriptor: 128 numbers", size="medium")
        ax.spines[["top", "right", "left"]].set_visible(False)
    save(figure, "patches.jpg")


def draw_words(toy: Toy) -> None:
    figure = Figure((7.4, 3), layout="constrained")
    for number, ax in enumerate(figure.subplots(N_WORDS // 2, 2).T.flat):
        show(ax, strip(toy.patches_of(toy.order[number], 6)), beside=f"word {number + 1}")
    save(figure, "words.jpg")


def draw_bars(ax: Axes, heights: np.ndarray, names: list[str], colours: object) -> None:
    ax.bar(range(len(names)), heights, color=colours)
    ax.set_xticks(range(len(names)), names)
    ax.spines[["top", "right"]].set_visible(False)


def draw_counts(toy: Toy) -> None:
    counts = toy.counts_of(toy.new_images)[:, toy.order]
    figure = Figure((7.4, 4.2), layout="constrained")
    grid = figure.add_gridspec(4, 1 + N_WORDS, width_ratios=(2.6, *[1] * N_WORDS),
                               height_ratios=(1, 1, 1, 0.55))  # fmt: skip
    for line, image in enumerate(toy.new_images):
        show(figure.add_subplot(grid[line, 0]), image)
        ax = figure.add_subplot(grid[line, 1:])
        ax.bar_label(ax.bar(range(N_WORDS), counts[line], color="grey"))
        ax.set(xticks=[], yticks=[], xlim=(-0.45, N_WORDS - 0.55), ylim=(0, 1.25 * counts.max()))
        ax.set_title("" if line else "how many patches are of each word", size="medium")
        ax.spines[["top", "right", "left"]].set_visible(False)
    for number, word in enumerate(toy.order, start=1):
        show(figure.add_subplot(grid[3, number]), toy.patches_of(word, 1)[0], below=str(number))
    save(figure, "counts.jpg")


def draw_topics(toy: Toy) -> None:
    topic_of = toy.topics.word_labels_[toy.order]
    figure = Figure((7.4, 1.15), layout="constrained")
    panels = figure.subfigures(1, N_TOPICS, width_ratios=np.bincount(topic_of), wspace=0.03)
    for topic, panel in enumerate(panels):
        panel.set_facecolor((*CLASS_COLOURS[topic], 0.35))
        panel.suptitle(f"topic {TOPIC_NAMES[topic]}", size="medium")
        numbers = np.flatnonzero(topic_of == topic)
        for ax, number in zip(
            panel.subplots(1, len(numbers), squeeze=False)[0], numbers, strict=True
        ):
            show(ax, toy.patches_of(toy.order[number], 1)[0], below=str(number + 1))
    save(figure, "topics.jpg")


def draw_answers(toy: Toy) -> None:
    counts = toy.counts_of(toy.new_images)
    merged = toy.topics.transform(counts)
    scores = toy.classifier.decision_function(toy.vectors_of(counts))
    figure = Figure((7.4, 4.2), layout="constrained")
    axes = figure.subplots(3, 3, width_ratios=(1, 2, 2))
    for line, (picture, topics, classes) in enumerate(axes):
        show(picture, toy.new_images[line])
        draw_bars(topics, merged[line], list(TOPIC_NAMES), CLASS_COLOURS[:N_TOPICS])
        topics.set_ylim(0, merged.max())
        is_best = scores[line] == scores[line].max()
        draw_bars(classes, scores[line], list(CLASSES), np.where(is_best, "black", "silver"))
        classes.axhline(0, color="black", lw=0.8)
        classes.set_ylim(1.1 * scores.min(), 1.1 * scores.max())
    titles = "a new image", "its patches in each topic", "each class's score"
    for ax, title in zip(axes[0], titles, strict=True):
        ax.set_title(title, size="medium")
    save(figure, "answers.jpg")


def draw_how_it_works(textures: Path) -> None:
    toy = Toy(textures)
    for draw in (draw_patches, draw_words, draw_counts, draw_topics, draw_answers):
        draw(toy)

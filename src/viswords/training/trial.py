"""One model to fit."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from viswords.data.labelled import Labels
from viswords.encoders.channel import Channels
from viswords.encoders.vectors import Vectors
from viswords.settings import Settings
from viswords.training.corpus import Corpus

VectorsOf = Callable[[np.ndarray], Vectors]
"""Gives the vectors of the images at some positions."""


@dataclass(frozen=True, eq=False)
class Trial:
    """A model's settings, and the positions of the images that it may see.

    Attributes:
        calibrated: fit its probabilities. Otherwise they are in the right order, but no more.
        rebalance: help small classes, which the papers do not.
        word_images: other images than `train`, from which words are learned, ranked and merged.
        vocabulary_images: still other images, from which they are only learned.
        labels: other labels than the data set's, for the classifier.
        without: the positions of extractors whose vocabularies are left out.
        drop_words: lose the descriptors of words that are not kept, instead of reassigning them.
        random_start: start the topics at random, instead of from their centroids.
        transform: a user's own last step from word counts to vectors, fitted on given images.
    """

    settings: Settings
    train: np.ndarray
    calibrated: bool = False
    rebalance: bool = True
    word_images: np.ndarray | None = None
    vocabulary_images: np.ndarray | None = None
    labels: Labels | None = None
    without: tuple[int, ...] = ()
    drop_words: bool = False
    random_start: bool = False
    transform: Callable[[Corpus, Channels, np.ndarray], VectorsOf] | None = None

    @property
    def images_for_words(self) -> np.ndarray:
        return self.train if self.word_images is None else self.word_images

    @property
    def images_for_vocabulary(self) -> np.ndarray:
        return self.images_for_words if self.vocabulary_images is None else self.vocabulary_images

    @property
    def words_use_labels(self) -> bool:
        settings = self.settings
        return (
            settings.per_class_vocabulary
            or (settings.keep is not None and settings.rank_by in ("chang", "mi"))
            or (settings.n_topics is not None and settings.topics_by != "images")
            or self.transform is not None
        )

"""The stages that need passes over the images, each done once however many models share it."""

import functools
import logging
import os
import time
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from viswords.data.labelled import Dataset
from viswords.encoding.describer import Describer
from viswords.encoding.histogram import WordCounter, check_slots
from viswords.encoding.passes import (
    Encoder,
    EncodingTask,
    for_each_image,
    name_of_image,
    named_error,
)
from viswords.encoding.store import RowStore, VectorMap, Vectors
from viswords.errors import InputError, counted, some_of, warn
from viswords.runtime.context import Runtime
from viswords.settings import Settings, count_of
from viswords.training.seeding import rng_for
from viswords.training.vocabulary import Sample, learn_encoder, sample_size, take_sample
from viswords.validation.groups import fingerprints_of, group_numbers
from viswords.words.ranking import Ranking, rank_words

MOST_IMAGES_FOR_WORDS = 10_000
_IMAGES_BEFORE_ROOM_CHECK = (32, 1024)
_log = logging.getLogger("viswords")


@dataclass(frozen=True, eq=False)
class Trial:
    """One model to fit: its settings, and the positions of the images that it may see.

    Attributes:
        word_images: other images, from which to learn and rank the vocabulary.
        drop_words: lose the descriptors of words that are not kept, instead of reassigning them.
        random_start: start the topics at random, instead of from their centroids.
    """

    settings: Settings
    train: np.ndarray
    word_images: np.ndarray | None = None
    drop_words: bool = False
    random_start: bool = False

    @property
    def source(self) -> np.ndarray:
        return self.train if self.word_images is None else self.word_images

    def key(self, *names: str) -> Hashable:
        """What its sample depends on, and the named settings."""
        names = ("pca", "per_class_vocabulary", "random_state", *names)
        chosen = (repr(getattr(self.settings, name)) for name in names)
        return self.source.tobytes(), sample_size(self.settings), *chosen


_VOCABULARY = ("n_words", "max_iter", "exact", "grid")


class Workshop:
    """Holds one data set's samples, vocabularies and rows. All trials describe images alike."""

    def __init__(
        self,
        dataset: Dataset,
        settings: Settings,
        runtime: Runtime,
        cache_vocabularies: bool = True,
    ) -> None:
        check_slots(settings.n_words, settings.grid)
        self.dataset, self.runtime = dataset, runtime
        self._for_vocabularies = runtime if cache_vocabularies else replace(runtime, cache=None)
        self.plain_describer = Describer.of(settings)
        self.describer = self.plain_describer.on(runtime.threads.device)
        self.readable = np.ones(len(dataset), bool)
        self.shrunk, self.blank = np.zeros((2, len(dataset)), bool)
        self._store = RowStore(runtime.scratch)
        self._numbers: dict[Encoder, np.ndarray] = {}
        self._made: dict[Hashable, Any] = {}
        self.seconds: dict[int, float] = {}
        """How long each vocabulary and ranking took to make, by its `id`."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._store.close()

    @functools.cached_property
    def fingerprints(self) -> list[bytes]:
        return fingerprints_of(self.dataset, self.describer, self.runtime)

    @functools.cached_property
    def groups(self) -> np.ndarray:
        return group_numbers(self.dataset, self.fingerprints)

    def prepare(self, trials: Iterable[Trial]) -> None:
        """Encode for all the trials together: one pass, and a second if some keep words."""
        trials = list(trials)
        self._encode([self.full_counter(trial) for trial in trials])
        self._encode([self.counter(trial) for trial in trials])

    def full_counter(self, trial: Trial) -> WordCounter:
        sample = self._sample(trial)
        key = "vocabulary", trial.key(*_VOCABULARY)
        return self.once(key, lambda: learn_encoder(sample, trial.settings, self._for_vocabularies))

    def counter(self, trial: Trial) -> WordCounter:
        """The vocabulary that the trial's model searches."""
        full, settings = self.full_counter(trial), trial.settings
        kept = None if trial.drop_words else self.kept_words(trial)
        if kept is None or len(kept) == full.n_words:
            return full

        def subset() -> WordCounter:
            points, rng = self._sample(trial).points, rng_for(settings, "kept words")
            codebook = full.codebook.subset(kept, points, rng, self.runtime.threads)
            return WordCounter(full.projection, codebook, full.grid)

        return self.once((full, kept.tobytes()), subset)

    def kept_words(self, trial: Trial) -> np.ndarray | None:
        if trial.settings.keep is None:
            return None
        return self.ranking(trial).best(
            count_of(trial.settings.keep, trial.settings.n_words, "keep")
        )

    def ranking(self, trial: Trial) -> Ranking:
        full, settings = self.full_counter(trial), trial.settings
        key = "ranking", trial.key(*_VOCABULARY, "rank_by")
        if key in self._made:
            return self._made[key]
        images = self.some_readable(trial.source, settings)
        counts, member = self.word_counts(full, images), self.dataset.labels.member[images]
        rng = rng_for(settings, "ranking")
        return self.once(key, lambda: rank_words(counts, member, settings.rank_by, rng))

    def some_readable(self, images: np.ndarray, settings: Settings) -> np.ndarray:
        """The images from which words are ranked, merged or weighted, each class taking turns."""
        images = images[self.readable[images]]
        if len(images) <= MOST_IMAGES_FOR_WORDS:
            return images
        images = rng_for(settings, "images for words").permutation(images)
        turns = np.full(len(images), len(images))
        for inside in self.dataset.labels.member[images].T:
            turns[inside] = np.minimum(turns[inside], np.arange(inside.sum()))
        return np.sort(images[np.argsort(turns, kind="stable")[:MOST_IMAGES_FOR_WORDS]])

    def rows(self, counter: WordCounter, images: np.ndarray) -> Iterable[np.ndarray]:
        return (self._store[number] for number in self._numbers[counter][images].tolist())

    def word_counts(self, counter: WordCounter, images: np.ndarray) -> Any:
        return counter.word_counts(self.rows(counter, images))

    def vectors(self, counter: Encoder, vector_map: VectorMap, images: np.ndarray) -> Vectors:
        return Vectors(self._store, self._numbers[counter][images], vector_map)

    def once(self, key: Hashable, make: Callable[[], Any]) -> Any:
        if key not in self._made:
            start = time.perf_counter()
            self._made[key] = made = make()
            self.seconds[id(made)] = time.perf_counter() - start
        return self._made[key]

    def _sample(self, trial: Trial) -> Sample:
        def take() -> Sample:
            part = self.dataset.take(trial.source)
            return take_sample(
                part.images, part.labels, self.describer, trial.settings, self.runtime
            )

        return self.once(("sample", trial.key()), take)

    def _encode(self, counters: list[WordCounter]) -> None:
        counters = [counter for counter in dict.fromkeys(counters) if counter not in self._numbers]
        if not counters:
            return
        images, store, is_first = self.dataset.images, self._store, not self._numbers
        # Rows for many vocabularies at once would only push better entries out of the cache.
        task = EncodingTask(self.describer, counters, self.runtime.cache, len(counters) == 1)
        numbers, bytes_before = np.empty((len(counters), len(images)), np.int64), store.n_bytes
        for at, found in enumerate(for_each_image(task, images, self.runtime, "Encoding images")):
            if found.error is not None:
                self._leave_out(at, found.error)
            rows = found.rows or [np.empty(0, np.uint32)] * len(counters)
            numbers[:, at] = [store.add(row) for row in rows]
            self.shrunk[at], self.blank[at] = found.shrunk, not (found.error or len(rows[0]))
            if (done := at + 1) in _IMAGES_BEFORE_ROOM_CHECK:
                store.check_room((store.n_bytes - bytes_before) / done * (len(images) - done))
        self._numbers.update(zip(counters, numbers, strict=True))
        if is_first:
            self._report()

    def _leave_out(self, at: int, error: str) -> None:
        image = self.dataset.images[at]
        if not isinstance(image, str | os.PathLike):
            raise InputError(named_error(error, image, at))
        if self.readable[at]:
            self.readable[at] = False
            warn(f"Left out {error}")

    def _report(self) -> None:
        images, labels = self.dataset.images, self.dataset.labels
        if n_shrunk := int(self.shrunk.sum()):
            _log.info(
                f"Shrank {n_shrunk:,} of {len(images):,} images to a longest side of "
                f"{self.describer.pixel_rule.max_size} pixels; --max-size changes that."
            )
        if blank := [name_of_image(images[at], at) for at in np.flatnonzero(self.blank).tolist()]:
            warn(f"No descriptors in {counted(len(blank), 'image')}: {some_of(blank, 3)}.")
        if n_unreadable := int((~self.readable).sum()):
            warn(f"{counted(n_unreadable, 'image')} of {len(images):,} could not be read.")
            lost = labels.member.any(axis=0) & ~labels.member[self.readable].any(axis=0)
            if lost.any():
                names = some_of([labels.classes[at] for at in np.flatnonzero(lost)])
                raise InputError(f"No image of {names} could be read. Replace or remove the class.")

"""A data set's images, and the rows that have been made of them."""

import copy
import logging
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import cached_property
from typing import Concatenate, Self, cast

import numpy as np

from viswords.data.flaws import FLAWS
from viswords.data.labelled import Dataset
from viswords.data.looks import Look
from viswords.data.runner import is_path, map_images, name_of_image
from viswords.data.signatures import SIGNATURE_BYTES
from viswords.encoders.channel import Channel, Channels, RowMaker, relocated_channels, vector_map_of
from viswords.encoders.vectors import Vectors
from viswords.errors import InputError, counted, some_of, warn
from viswords.features.catalogue import extractors_for, for_many_bands, reader_for, relocated
from viswords.features.reader import ImageReader
from viswords.runtime.context import Runtime
from viswords.runtime.row_store import RowStore
from viswords.settings import Settings
from viswords.training.band_survey import refuse_other_bands, with_band_count, with_band_levels
from viswords.validation.groups import fingerprints_of, group_numbers, identify

_IMAGES_BEFORE_ROOM_CHECK = (32, 1024)


class Corpus:
    """All the trials on one corpus read and describe images alike, as `settings` say.

    Attributes:
        features: an extractor for each of the features that were asked for.
        extractors: one for each vocabulary. Unless `in_parts` is off, a network has several.
        readable, shrunk, grey, blank, sizes, flaws: for each image, known after the first `encode`.
    """

    def __init__(
        self, dataset: Dataset, settings: Settings, runtime: Runtime, in_parts: bool = True
    ) -> None:
        self.dataset, self.runtime, self.reader = dataset, runtime, reader_for(settings)
        self.features = extractors_for(settings)
        parts = [part for each in self.features for part in each.parts(settings)]
        self.extractors = relocated(parts if in_parts else self.features, device=runtime.device)
        if isinstance(self.reader, ImageReader):
            self.reader = with_band_count(self.reader, dataset.images, runtime)
            if n_bands := self.reader.pixel_rule.n_bands_apart:
                self.extractors = for_many_bands(self.extractors, n_bands)
        self.readable = np.ones(len(dataset), bool)
        self.shrunk, self.grey, self.blank = np.zeros((3, len(dataset)), bool)
        self.sizes = np.zeros((len(dataset), 2), np.int32)
        self.flaws = np.zeros((len(dataset), len(FLAWS)), np.float32)
        self._signatures = np.zeros((len(dataset), SIGNATURE_BYTES), np.uint8)
        self._max_size = settings.max_size
        self._store = RowStore(runtime.scratch)
        self._row_numbers: dict[Hashable, np.ndarray] = {}
        self._results: dict[Hashable, object] = {}
        self._is_reported = np.zeros((), bool)  # an array, so that copies share it

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._store.close()

    @cached_property
    def fingerprints(self) -> list[bytes]:
        return fingerprints_of(self.dataset, self.reader, self.runtime)

    @cached_property
    def signatures(self) -> np.ndarray:
        """Encoding finds them on its way. Before that, they need a pass of their own."""
        if self._row_numbers:
            return self._signatures
        return identify(self.dataset, self.reader, self.runtime).signatures

    @cached_property
    def groups(self) -> np.ndarray:
        return group_numbers(self.dataset, self.fingerprints, self.signatures, self.runtime.threads)

    def scaled_by(self, images: np.ndarray) -> Corpus:
        """The corpus for a trial that may see only `images`.

        The scales of many bands are learned, so each set of images has its own reader and rows.
        """
        rule = self.reader.pixel_rule if isinstance(self.reader, ImageReader) else None
        if rule is None or not rule.n_bands_apart or rule.intensity_range:
            return self
        return self.once(Corpus._with_band_levels, images)

    def _with_band_levels(self, images: np.ndarray) -> Corpus:
        assert isinstance(self.reader, ImageReader)
        seen = [self.dataset.images[at] for at in images.tolist()]
        twin = copy.copy(self)  # It shares the store, and what is known of each image.
        twin.reader = with_band_levels(self.reader, seen, self.runtime)
        twin._row_numbers, twin._results = {}, {}
        return twin

    def off_device(self, channels: Channels) -> Channels:
        """Where a network ran in training does not decide where it runs later."""
        return relocated_channels(channels, device="cpu" if self.runtime.device else None)

    def readable_of(self, images: np.ndarray) -> np.ndarray:
        return np.asarray(images[self.readable[images]])

    def once[**P, T](
        self, stage: Callable[Concatenate[Corpus, P], T], *inputs: P.args, **named: P.kwargs
    ) -> T:
        """Run a stage, unless it has run with the same inputs. It can depend on nothing else."""
        given = *inputs, *named.items()
        key = stage, *(each.tobytes() if isinstance(each, np.ndarray) else each for each in given)
        if key not in self._results:
            self._results[key] = stage(self, *inputs, **named)
        return cast("T", self._results[key])

    def vectors(self, channels: Sequence[Channel], images: np.ndarray) -> Vectors:
        numbers = [self._row_numbers[_row_key(channel)][images] for channel in channels]
        return Vectors(self._store, np.column_stack(numbers), vector_map_of(channels))

    def rows(self, channel: Channel, images: np.ndarray) -> Iterable[np.ndarray]:
        return self.vectors([channel], images).rows(0)

    def encode(self, models: Iterable[Sequence[Channel]]) -> None:
        """One pass over the images, for all of these models' channels that have no rows yet."""
        channels = {_row_key(channel): channel for model in models for channel in model}
        new = {key: channel for key, channel in channels.items() if key not in self._row_numbers}
        if not new:
            return
        # Rows for many models at once would only push better entries out of the cache.
        is_one_model = len({id(channel.extractor) for channel in new.values()}) == len(new)
        maker = RowMaker(self.reader, list(new.values()), is_one_model)
        images, store, bytes_before = self.dataset.images, self._store, self._store.n_bytes
        numbers = np.full((len(new), len(images)), -1)
        for at, outcome in enumerate(map_images(maker, images, self.runtime, "Encoding images")):
            if outcome.error:
                self._leave_out(at, outcome.error)
            else:
                numbers[:, at] = [store.add(row) if len(row) else -1 for row in outcome.value.rows]
                self._note(at, outcome.value.look)
            if at + 1 in _IMAGES_BEFORE_ROOM_CHECK:
                store.check_room((store.n_bytes - bytes_before) * (len(images) / (at + 1) - 1))
        if not self._row_numbers:
            self.blank[:] = self.readable & (numbers < 0).all(axis=0)
        if not self._is_reported:
            self._is_reported[...] = True
            self._report()
        self._row_numbers.update(zip(new, numbers, strict=True))

    def _note(self, at: int, look: Look) -> None:
        self.shrunk[at], self.sizes[at], self.flaws[at] = look.shrunk, look.size, look.flaws
        self.grey[at] |= look.is_grey
        self._signatures[at] = look.signature

    def _leave_out(self, at: int, error: str) -> None:
        if isinstance(self.reader, ImageReader) and self.readable[at]:
            refuse_other_bands(self.reader.pixel_rule, self.dataset.images[at], at, self.runtime)
        if not is_path(self.dataset.images[at]):
            raise InputError(error)
        if self.readable[at]:
            self.readable[at] = False
            warn(f"Left out {error}")

    def _report(self) -> None:
        images, labels = self.dataset.images, self.dataset.labels
        if self.shrunk.any():
            logging.getLogger("viswords").info(
                f"Shrank {self.shrunk.sum():,} of {len(images):,} images to a longest side of "
                f"{self._max_size} pixels; --max-size changes that."
            )
        if blank := [name_of_image(images[at], at) for at in np.flatnonzero(self.blank).tolist()]:
            warn(f"No descriptors in {counted(len(blank), 'image')}: {some_of(blank, 3)}.")
        if n_unreadable := int((~self.readable).sum()):
            warn(f"{counted(n_unreadable, 'image')} of {len(images):,} could not be read.")
            lost = labels.indicator.any(axis=0) & ~labels.indicator[self.readable].any(axis=0)
            if lost.any():
                names = some_of([labels.classes[at] for at in np.flatnonzero(lost)])
                raise InputError(f"No image of {names} could be read. Replace or remove the class.")


def _row_key(channel: Channel) -> Hashable:
    return id(channel.extractor), channel.encoder.row_digest

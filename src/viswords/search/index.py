"""Finding edited copies of an image, and other photographs of the same thing."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from viswords.data.folders import find_images
from viswords.encoding.describer import Describer
from viswords.encoding.passes import for_each_image
from viswords.encoding.sampling import sample_descriptors
from viswords.errors import ImageError, InputError, counted, some_of, warn
from viswords.features.sift import SIFT
from viswords.runtime.context import Runtime, open_runtime
from viswords.runtime.files import StrPath
from viswords.runtime.workers import single_threaded_libraries
from viswords.search.contents import Contents, load_contents, save_contents
from viswords.search.geometry import count_inliers
from viswords.search.keypoints import Described, Quantiser, QuantisingTask
from viswords.settings import HITS, Settings, check_whole
from viswords.vocabulary.codebook import learn_codebook
from viswords.vocabulary.seeds import distinct_rows

_MOST_WORDS, _SAMPLES_PER_WORD = 8192, 40
_CHECKED_HITS = 30
_INLIERS_FOR_HALF = 20


@dataclass(frozen=True)
class Hit:
    """An indexed image that resembles the query.

    Attributes:
        score: 1 for the identical file; 0.2 or more if the geometry agrees; below that otherwise.
        inliers: the matching keypoints that agree on one transformation, or 0.
    """

    path: str
    score: float
    inliers: int


@dataclass(frozen=True)
class Answer:
    """A query's hits, with the reason if there are none, or else why it could not be read."""

    hits: list[Hit]
    reason: str | None = None
    error: str | None = None


class ImageIndex:
    """Search by image, with no labels. Needs the ``sift`` extra. Make one with `build` or `load`.

    Wherever images are given, they are files, folders, or a dictionary from a name to an array
    or Pillow image. Files are known by their absolute path. `options` are `n_jobs`, `cache`,
    `scheduler` and `progress`, as for `ImageClassifier`.

    Attributes:
        unreadable: a message for each file that the last `build` or `add` left out.
    """

    def __init__(self, contents: Contents) -> None:
        self._contents = contents
        self.unreadable: list[str] = []

    @classmethod
    def build(cls, images: Any, *, random_state: int = 0, **options: Any) -> Self:
        """Learn a vocabulary from the images, and index them."""
        named = _named(images)
        extractor = SIFT(max_keypoints=600, contrast_threshold=0.02, root=True)
        settings = Settings.of(features=extractor, max_size=640, random_state=random_state)
        describer, rng = Describer.of(settings), np.random.default_rng(random_state)
        with open_runtime(**options) as runtime:
            size, sources = _MOST_WORDS * _SAMPLES_PER_WORD, list(named.values())
            points = sample_descriptors(
                sources, describer, size, settings, runtime, False
            ).descriptors
            n_words = min(max(len(points) // _SAMPLES_PER_WORD, 1), _MOST_WORDS)
            n_words = len(distinct_rows(points, n_words, rng))
            codebook, _ = learn_codebook(points, n_words, rng, threads=runtime.threads)
            index = cls(Contents.of(Quantiser.of(describer, codebook, rng), {}))
            index._add(named, runtime)
        return index

    @classmethod
    def load(cls, path: StrPath) -> Self:
        contents = load_contents(path)
        SIFT().check_ready()
        return cls(contents)

    def save(self, path: StrPath) -> None:
        save_contents(self._contents, path)

    @property
    def paths(self) -> tuple[str, ...]:
        return self._contents.paths

    def __len__(self) -> int:
        return len(self.paths)

    def add(self, images: Any, **options: Any) -> Self:
        """Index more images with the same vocabulary. One that is there already is read anew."""
        with open_runtime(**options) as runtime:
            self._add(_named(images), runtime)
        n_words = len(self._contents.quantiser.codebook)
        if (
            n_words < _MOST_WORDS // 8
            and len(self._contents.keypoints) > 50 * n_words * _SAMPLES_PER_WORD
        ):
            warn("The index has far outgrown its first images. Build it anew for better searches.")
        return self

    def remove(self, paths: StrPath | Iterable[StrPath]) -> Self:
        """Forget files, names or whole folders, which need not exist any more."""
        images = self._contents.images()
        for given in [paths] if isinstance(paths, str | os.PathLike) else paths:
            place = _absolute(given)
            matches = [name for name in (str(given), place) if name in self._contents.paths][:1]
            matches = matches or [
                name for name in self.paths if name.startswith(place.rstrip(os.sep) + os.sep)
            ]
            if not matches:
                raise InputError(
                    f"{given}: this is not in the index. Give the path that it had then."
                )
            for name in matches:
                images.pop(name, None)
        self._contents = Contents.of(self._contents.quantiser, images)
        return self

    def search(self, image: Any, top: int = HITS) -> list[Hit]:
        """The best hits for a path, an array or a Pillow image. If none, a warning says why."""
        check_whole("top", top)
        with single_threaded_libraries:
            answer = self._answer(image, top)
        if answer.error:
            raise ImageError(answer.error)
        if answer.reason:
            warn(f"No hits: {answer.reason}.")
        return answer.hits

    def answers(self, images: Sequence[Any], top: int, runtime: Runtime) -> Iterator[Answer]:
        """Search for many images at once, in order."""
        _ = self._contents.inverted  # built once, before the threads need it
        return runtime.threads.map(lambda image: self._answer(image, top), images)

    def _answer(self, image: Any, top: int) -> Answer:
        contents = self._contents
        query = contents.quantiser.describe(image)
        if not len(query.keypoints):
            return Answer([], "it has no keypoints, being blank, smooth or tiny", query.error)
        similarities = contents.inverted.similarities(query.keypoints)
        copies = contents.copies_of(query.fingerprint)
        similarities[copies] = np.inf
        count = min(max(top, _CHECKED_HITS), int(np.count_nonzero(similarities)))
        if not count:
            return Answer([], "none of its keypoints matches one in the index")
        hits = []
        for at in {*np.argpartition(-similarities, count - 1)[:count], *copies}:
            inliers = count_inliers(query.keypoints, contents.keypoints_of(at))
            # The similarity orders the unconfirmed hits, and those with equally many inliers.
            support = inliers + float(min(similarities[at], 1))
            score = 1.0 if at in copies else support / (support + _INLIERS_FOR_HALF)
            hits.append(Hit(contents.paths[at], score, inliers))
        itself = _absolute(image) if isinstance(image, str | os.PathLike) else None
        return Answer(
            sorted(hits, key=lambda hit: (-hit.score, hit.path != itself, hit.path))[:top]
        )

    def _add(self, named: dict[str, Any], runtime: Runtime) -> None:
        quantiser, images = self._contents.quantiser, self._contents.images()
        task, self.unreadable, plain = QuantisingTask(quantiser, runtime.cache), [], []
        found: Iterable[Described] = for_each_image(task, list(named.values()), runtime, "Indexing")
        for name, described in zip(named, found, strict=True):
            if described.error is None:
                images[name] = described
                plain += [] if len(described.keypoints) else [name]
            else:
                self.unreadable.append(described.error)
                warn(f"Left out {described.error}")
        if plain:
            warn(
                f"No keypoints to search for in {counted(len(plain), 'image')}: "
                f"{some_of(plain, 3)}."
            )
        self._contents = Contents.of(quantiser, images)


def _named(images: Any) -> dict[str, Any]:
    if isinstance(images, dict):
        named = {str(name): image for name, image in images.items()}
    else:
        paths = [images] if isinstance(images, str | os.PathLike) else list(images)
        if not all(isinstance(path, str | os.PathLike) for path in paths):
            raise InputError("Arrays and Pillow images need names. Give them as {name: image}.")
        if missing := [path for path in paths if not Path(path).exists()]:
            raise InputError(
                f"{some_of(missing)}: there is no such file or folder. Check the path."
            )
        named = {_absolute(path): path for path in find_images(map(str, paths))}
    if not named:
        raise InputError("There are no images to index.")
    return named


def _absolute(path: StrPath) -> str:
    return os.path.abspath(path)  # noqa: PTH100  Path.resolve would follow links to other names.

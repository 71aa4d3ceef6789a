"""Finding edited copies of an image, and other photographs of the same thing."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self, Unpack

import numpy as np

from viswords.data.inputs import ImageLike
from viswords.data.runner import ImageJob, map_images, opened
from viswords.encoders.sampling import SampleSettings, sample_descriptors
from viswords.errors import ImageError, InputError, counted, some_of, warn
from viswords.features.catalogue import prepared, reader_for
from viswords.features.sift import SIFT
from viswords.runtime.context import Runtime, RuntimeOptions, open_runtime
from viswords.runtime.files import StrPath
from viswords.runtime.tabular import Tabular, drawn_by, html_table
from viswords.runtime.thread_limits import single_threaded_libraries
from viswords.search.geometry import positions
from viswords.search.index_data import IndexData, load_index, save_index
from viswords.search.keypoints import IndexedImage, Quantiser
from viswords.search.paths import NamedImages, absolute, by_name, is_gone
from viswords.search.ranking import score_candidates
from viswords.search.repeats import without_near_repeats
from viswords.settings import HITS, Settings, check_whole
from viswords.vocabulary.codebook import learn_codebook

_MOST_WORDS, _SAMPLES_PER_WORD = 8192, 40


@dataclass(frozen=True)
class Hit:
    """An indexed image that resembles the query.

    Attributes:
        path (str): The file's absolute path when it was indexed, or the name given to the image.
        score (float): 1 for the identical file, 0.2 or more if the geometry agrees, and below that
            for a mere resemblance.
        inliers (int): The matching keypoints that agree on one transformation, or 0.

    Examples:
        >>> import viswords as vw
        >>> hit = vw.ImageIndex.build("photo.png").search("photo.png")[0]
        >>> hit.path.endswith("photo.png"), hit.score
        (True, 1.0)
    """

    path: str
    score: float
    inliers: int


class Hits(Tabular, list[Hit]):
    """A list of `Hit`, best first, which a notebook draws beside the query.

    Args:
        hits (iterable of Hit): The hits.
        query (path, array or Pillow image): The image that was searched for.

    Examples:
        >>> import viswords as vw
        >>> hits = vw.ImageIndex.build({"mine": "photo.png"}).search("photo.png")
        >>> hits.records()[0]["path"]
        'mine'
    """

    def __init__(self, hits: Iterable[Hit], query: ImageLike) -> None:
        super().__init__(hits)
        self.query = query

    def headline(self) -> str:
        if not self:
            return "no hits"
        confirmed = sum(hit.inliers > 0 for hit in self)
        return (
            f"{counted(len(self), 'hit')}, {confirmed} confirmed by geometry; "
            f"the first is {self[0].path}, with a score of {self[0].score:.2f}"
        )

    def records(self) -> list[dict[str, Any]]:
        return [{"rank": rank, **asdict(hit)} for rank, hit in enumerate(self, start=1)]

    def record_columns(self) -> Sequence[str]:
        return ("rank", "path", "score", "inliers")

    def html_body(self) -> str:
        return drawn_by("contact_sheet:hits_html", self) + html_table(self.records())


@dataclass(frozen=True)
class Answer:
    """A query's hits, with the reason if there are none, or else why it could not be read."""

    hits: list[Hit]
    reason: str | None = None
    error: str | None = None


class ImageIndex(Tabular):
    """Search by image, with no labels. Needs the ``sift`` extra. Make one with `build` or `load`.

    Files are known by their absolute path, and other images by the name that you give them.

    Attributes:
        unreadable (list[str]): A message for each file that the last `build` or `add` left out.

    Examples:
        >>> import viswords as vw
        >>> index = vw.ImageIndex.build("photos/train").add("photo.png")
        >>> index.search("photo.png", top=1)[0].score
        1.0
    """

    def __init__(self, data: IndexData) -> None:
        self._data = data
        self.unreadable: list[str] = []

    @classmethod
    def build(
        cls, images: NamedImages, *, random_state: int = 0, **options: Unpack[RuntimeOptions]
    ) -> Self:
        """Learn a vocabulary from the images, and index them.

        Args:
            images (path, list of paths or dict): Files, folders and tables, a frame, or a
                dictionary from a name to a path, an array or a Pillow image. An unreadable file is
                left out with a warning.
            random_state (int): The seed. Defaults to 0.
            **options: `n_jobs`, `cache`, `scheduler` and `progress`, as for `ImageClassifier`.

        Returns:
            ImageIndex: The new index.

        Raises:
            InputError: If a path does not exist, or no image has any keypoints.
            MissingExtraError: If the ``sift`` extra is not installed.

        Examples:
            >>> import viswords as vw
            >>> len(vw.ImageIndex.build({"mine": "photo.png"}))
            1
        """
        named = by_name(images)
        extractor = SIFT(max_keypoints=600, contrast_threshold=0.02, root=True)
        settings = Settings.of(features=extractor, max_size=640, random_state=random_state)
        prepared((extractor,))
        reader, rng = reader_for(settings), np.random.default_rng(random_state)
        with open_runtime(**options) as runtime:
            sampling = SampleSettings((_MOST_WORDS * _SAMPLES_PER_WORD,), random_state=random_state)
            [sample] = sample_descriptors(
                list(named.values()), reader, [extractor], sampling, runtime
            )
            if not len(sample):
                raise InputError("No image has any keypoints, being blank, smooth or tiny.")
            points = without_near_repeats(sample.descriptors, rng, runtime.threads)
            n_words = min(max(len(points) // _SAMPLES_PER_WORD, 1), _MOST_WORDS)
            codebook, _ = learn_codebook(points, n_words, rng, threads=runtime.threads)
            index = cls(IndexData.of(Quantiser.of(reader, extractor, codebook, rng), {}))
            index._add(named, runtime)
        return index

    @classmethod
    def load(cls, path: StrPath) -> Self:
        """Open an index that `save` or ``viswords index`` wrote.

        Args:
            path (str or path): The index file.

        Returns:
            ImageIndex: The index, held in memory.

        Raises:
            InputError: If the file is missing, damaged or not an index.
            MissingExtraError: If the ``sift`` extra is not installed.

        Examples:
            >>> import viswords as vw
            >>> vw.ImageIndex.build("photo.png").save("one.vwi")
            >>> len(vw.ImageIndex.load("one.vwi"))
            1
        """
        data = load_index(path)
        prepared((data.quantiser.extractor,))
        return cls(data)

    def save(self, path: StrPath) -> None:
        """Write the index to one file. It holds keypoints and paths, but no pixels.

        Args:
            path (str or path): The file to write. An index that is there is replaced.

        Raises:
            InputError: If the file cannot be written.

        Examples:
            >>> import viswords as vw
            >>> vw.ImageIndex.build("photos/train").save("photos.vwi")
        """
        save_index(self._data, path)

    @property
    def paths(self) -> tuple[str, ...]:
        """Each indexed image's absolute path, or the name that it was given.

        Examples:
            >>> import viswords as vw
            >>> vw.ImageIndex.build({"mine": "photo.png"}).paths
            ('mine',)
        """
        return self._data.paths

    def __len__(self) -> int:
        return len(self.paths)

    def summary(self) -> dict[str, Any]:
        """Give what ``viswords info`` shows.

        Returns:
            dict: The numbers of images, keypoints and words, of images without keypoints and of
            files that are gone, and the folder that holds all the files, or None.

        Examples:
            >>> import viswords as vw
            >>> vw.ImageIndex.build("photo.png").summary()["n_images"]
            1
        """
        folders = {Path(name).parent for name in self.paths if Path(name).is_absolute()}
        share_a_drive = len({folder.anchor for folder in folders}) == 1
        return {
            "n_images": len(self),
            "n_keypoints": len(self._data.keypoints),
            "n_words": len(self._data.quantiser.codebook),
            "n_without_keypoints": int((np.diff(self._data.bounds) == 0).sum()),
            "n_gone": sum(map(is_gone, self.paths)),
            "folder": os.path.commonpath(list(folders)) if share_a_drive else None,
        }

    def headline(self) -> str:
        return (
            f"{counted(len(self), 'image')}, {counted(len(self._data.keypoints), 'keypoint')}, "
            f"{counted(len(self._data.quantiser.codebook), 'word')}"
        )

    def records(self) -> list[dict[str, Any]]:
        counts = zip(self.paths, np.diff(self._data.bounds).tolist(), strict=True)
        return [{"path": path, "keypoints": count} for path, count in counts]

    def record_columns(self) -> Sequence[str]:
        return ("path", "keypoints")

    def add(self, images: NamedImages, **options: Unpack[RuntimeOptions]) -> Self:
        """Index more images with the same vocabulary.

        An image that is there already is read anew. A file has moved if the index knows its
        content under a path that is gone, and then the new path replaces the old one.

        Args:
            images (path, list of paths or dict): As for `build`.
            **options: `n_jobs`, `cache`, `scheduler` and `progress`, as for `ImageClassifier`.

        Returns:
            ImageIndex: This index, changed.

        Raises:
            InputError: If a path does not exist, or there are no images.

        Examples:
            >>> import viswords as vw
            >>> index = vw.ImageIndex.build("photos/train").add({"mine": "photo.png"})
            >>> index.paths[-1]
            'mine'
        """
        with open_runtime(**options) as runtime:
            self._add(by_name(images), runtime)
        if _has_outgrown_its_words(self._data):
            warn("The index has far outgrown its first images. Build it anew for better searches.")
        return self

    def remove(self, paths: StrPath | Iterable[StrPath]) -> Self:
        """Forget files, names or whole folders, which need not exist any more.

        Args:
            paths (path or list of paths): What to forget, as it was called when it was indexed.

        Returns:
            ImageIndex: This index, changed.

        Raises:
            InputError: If one of them is not in the index. Nothing is then removed.

        Examples:
            >>> import viswords as vw
            >>> index = vw.ImageIndex.build(["photos/train", "photo.png"])
            >>> len(index.remove("photos/train"))
            1
        """
        images = self._data.images()
        for given in [paths] if isinstance(paths, str | os.PathLike) else paths:
            place = absolute(given)
            matches = [name for name in (str(given), place) if name in self._data.paths][:1]
            matches = matches or [
                name for name in self.paths if name.startswith(place.rstrip(os.sep) + os.sep)
            ]
            if not matches:
                raise InputError(
                    f"{given}: this is not in the index. Give the path that it had then."
                )
            for name in matches:
                images.pop(name, None)
        self._data = IndexData.of(self._data.quantiser, images)
        return self

    def search(self, image: ImageLike, top: int = HITS) -> Hits:
        """Find the indexed images that show the same thing.

        A caption or watermark that several unrelated images share does not count as a match. A
        warning says why if there are no hits, and names any hit whose file is gone.

        Args:
            image (path, array or Pillow image): The query.
            top (int): The most hits to give. Defaults to 10.

        Returns:
            Hits: A list of `Hit`, best first.

        Raises:
            ImageError: If the query cannot be read.
            InputError: If `top` is not a positive whole number.

        Examples:
            >>> import viswords as vw
            >>> index = vw.ImageIndex.build({"mine": "photo.png"})
            >>> [(hit.path, hit.score) for hit in index.search("photo.png")]
            [('mine', 1.0)]
        """
        check_whole("top", top)
        with single_threaded_libraries:
            answer = self._answer(image, top)
        if answer.error:
            raise ImageError(answer.error)
        if answer.reason:
            warn(f"No hits: {answer.reason}.")
        _warn_of_gone(answer.hits, set())
        return Hits(answer.hits, image)

    def answers(self, images: Sequence[ImageLike], top: int, runtime: Runtime) -> Iterator[Answer]:
        """Search for many images at once, in order. This serves the ``search`` command.

        :meta private:
        """
        _ = self._data.inverted  # built once, before the threads need it
        seen: set[str] = set()
        for answer in runtime.threads.map(lambda image: self._answer(image, top), images):
            _warn_of_gone(answer.hits, seen)
            yield answer

    def _answer(self, image: ImageLike, top: int) -> Answer:
        data = self._data
        try:
            query = data.quantiser.describe(ImageJob(opened(image)))
        except ImageError as error:
            return Answer([], error=str(error))
        if not len(query.keypoints):
            return Answer([], "it has no keypoints, being blank, smooth or tiny")
        hits = [
            Hit(data.paths[candidate.image], candidate.score, candidate.inliers)
            for candidate in score_candidates(data, query, top)
        ]
        if not hits:
            return Answer(
                [], "none of its keypoints matches one in the index, shared captions aside"
            )
        itself = absolute(image) if isinstance(image, str | os.PathLike) else None
        hits.sort(key=lambda hit: (-hit.score, hit.path != itself, hit.path))
        return Answer(hits[:top])

    def _add(self, named: dict[str, ImageLike], runtime: Runtime) -> None:
        quantiser, images = self._data.quantiser, self._data.images()
        added: dict[str, IndexedImage] = {}
        self.unreadable, plain = [], []
        outcomes = map_images(quantiser.describe, list(named.values()), runtime, "Indexing")
        for name, outcome in zip(named, outcomes, strict=True):
            if outcome.error is None:
                added[name] = outcome.value
                plain += [] if len(outcome.value.keypoints) else [name]
            else:
                self.unreadable.append(outcome.error)
                warn(f"Left out {outcome.error}")
        if plain:
            warn(
                f"No keypoints to search for in {counted(len(plain), 'image')}: "
                f"{some_of(plain, 3)}."
            )
        fingerprints = {described.fingerprint for described in added.values()}
        unmoved = {
            name: described
            for name, described in images.items()
            if not (described.fingerprint in fingerprints and is_gone(name))
        }
        self._data = IndexData.of(quantiser, unmoved | added)


def _has_outgrown_its_words(data: IndexData) -> bool:
    n_words, keypoints = len(data.quantiser.codebook), data.keypoints
    too_many = 50 * n_words * _SAMPLES_PER_WORD
    if n_words >= _MOST_WORDS // 8 or len(keypoints) <= too_many:
        return False
    # Frames of a still scene repeat each word in the same place, and need no more words.
    across, down = (positions(keypoints) // 2).astype(np.int64).T
    return len(np.unique(across << 32 | down << 16 | keypoints["word"])) > too_many


def _warn_of_gone(hits: list[Hit], seen: set[str]) -> None:
    """Name the hits whose files are gone, unless they are in `seen`, and add all hits to it."""
    gone = [hit.path for hit in hits if hit.path not in seen and is_gone(hit.path)]
    seen.update(hit.path for hit in hits)
    if gone:
        warn(
            f"The index has {counted(len(gone), 'hit')} whose file has moved or been deleted: "
            f"{some_of(gone, 3)}. Add the new folder to the index (--add), or remove the old "
            "path (--remove)."
        )

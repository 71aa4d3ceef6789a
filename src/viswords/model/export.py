"""Images as vectors or counts, for other tools."""

import contextlib
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from viswords.data.runner import Outcome, map_images
from viswords.encoders.channel import Encoded
from viswords.encoders.histogram import Histogram
from viswords.errors import InputError
from viswords.model.fitted import Model
from viswords.model.prediction import row_maker
from viswords.runtime.context import Runtime
from viswords.runtime.file_kinds import VECTORS
from viswords.runtime.files import StrPath, replacing, target_of
from viswords.runtime.row_store import RowStore


@dataclass(frozen=True, eq=False)
class Exporter:
    """Gives the vector that the classifier sees, or with `counts` the raw counts in each cell.

    Columns run over cells and then over the words of all the histograms, as if they were one.
    Any other parts of the vector follow.
    """

    model: Model
    counts: bool

    def __post_init__(self) -> None:
        if self.counts and not any(self._counters):
            raise InputError(
                "Only the histogram encoding has counts. Ask for this model's vectors."
            )

    @property
    def width(self) -> int:
        if self.counts:
            return sum(counter.n_counts for counter in self._counters if counter)
        return self.model.vector_map.width

    @property
    def dtype(self) -> str:
        return "<i4" if self.counts else "<f4"

    def encode(self, images: Sequence[object], runtime: Runtime) -> Iterator[Outcome[Encoded]]:
        return map_images(row_maker(self.model, runtime), images, runtime, "Encoding images")

    def vector(self, rows: Sequence[np.ndarray]) -> np.ndarray:
        if self.counts:
            counts = [
                counter.fill_counts(row, np.empty(counter.n_counts, np.float32))
                for counter, row in zip(self._counters, rows, strict=True)
                if counter
            ]
            return np.hstack(counts).astype(self.dtype).ravel()
        vector, vector_map = np.empty(self.width, self.dtype), self.model.vector_map
        vector_map.fill(rows, vector)
        parts = list(zip(self._counters, vector_map.spans, strict=True))
        words = [vector[span].reshape(-1, counter.n_columns) for counter, span in parts if counter]
        others = [vector[span] for counter, span in parts if not counter]
        return np.concatenate([np.hstack(words).ravel(), *others]) if words else vector

    def save(self, encoded: Iterable[tuple[str, Encoded]], path: StrPath) -> tuple[int, int]:
        """Write an .npz of `paths` and `vectors`, one at a time, and give the latter's shape."""
        paths, numbers = [], []
        # The array's header needs the number of readable images, so their rows wait on disk.
        with contextlib.closing(RowStore(target_of(path).parent, budget=1 << 24)) as store:
            for name, each in encoded:
                paths.append(name)
                numbers.append([store.add(row) for row in each.rows])
            shape = len(paths), self.width
            header = {"descr": self.dtype, "fortran_order": False, "shape": shape}
            with replacing(path, VECTORS) as stream, zipfile.ZipFile(stream, "w") as archive:
                with archive.open("paths.npy", "w", force_zip64=True) as entry:
                    np.lib.format.write_array(entry, np.array(paths, str))
                with archive.open("vectors.npy", "w", force_zip64=True) as entry:
                    np.lib.format.write_array_header_1_0(entry, header)
                    for its_numbers in numbers:
                        entry.write(self.vector([store[at] for at in its_numbers]).data)
        return shape

    @property
    def _counters(self) -> list[Histogram | None]:
        return [channel.encoder.counter for channel in self.model.channels]

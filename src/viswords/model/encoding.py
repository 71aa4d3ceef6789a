"""Images as vectors or counts, for other tools."""

import contextlib
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from viswords.encoding.describer import Describer
from viswords.encoding.histogram import HistogramMap
from viswords.encoding.passes import Encoded, Encoder, EncodingTask, for_each_image, named_error
from viswords.encoding.store import RowStore
from viswords.errors import ImageError, InputError
from viswords.model.fitted import Model
from viswords.runtime.context import Runtime
from viswords.runtime.file_kinds import VECTORS
from viswords.runtime.files import StrPath, replacing, target_of


def encode_images(
    describer: Describer, encoder: Encoder, images: Sequence[Any], runtime: Runtime
) -> Iterator[Encoded]:
    task = EncodingTask(describer.on(runtime.threads.device), [encoder], runtime.cache)
    return for_each_image(task, images, runtime, "Encoding images")


def raise_unreadable(results: Iterator[Any], images: Sequence[Any]) -> Iterator[Any]:
    for position, result in enumerate(results):
        if result.error is not None:
            raise ImageError(named_error(result.error, images[position], position))
        yield result


def vector_width(model: Model, counts: bool) -> int:
    return _histogram_map(model).n_counts if counts else model.vector_map.width


def _histogram_map(model: Model) -> HistogramMap:
    if not isinstance(model.vector_map, HistogramMap):
        raise InputError("Only the histogram encoding has counts. Ask for this model's vectors.")
    return model.vector_map


def vector_of(model: Model, row: np.ndarray, counts: bool) -> np.ndarray:
    """The vector that the classifier sees, or the raw counts in each cell."""
    vector = np.empty(vector_width(model, counts), np.float32)
    (_histogram_map(model).fill_counts if counts else model.vector_map.fill)(row, vector)
    return vector.astype(np.int32) if counts else vector


def save_vectors(
    model: Model, rows: Iterable[tuple[str, np.ndarray]], counts: bool, path: StrPath
) -> tuple[int, int]:
    """Write an .npz of `paths` and `vectors`, a vector at a time, and give the latter's shape."""
    width, paths = vector_width(model, counts), []
    # The array's header needs the number of readable images, so their rows wait on disk.
    with contextlib.closing(RowStore(target_of(path).parent, budget=1 << 24)) as store:
        for name, row in rows:
            paths.append(name)
            store.add(row)
        shape = len(paths), width
        header = {"descr": "<i4" if counts else "<f4", "fortran_order": False, "shape": shape}
        with replacing(path, VECTORS) as stream, zipfile.ZipFile(stream, "w") as archive:
            with archive.open("paths.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, np.array(paths, str))
            with archive.open("vectors.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array_header_1_0(member, header)
                for number in range(len(paths)):
                    member.write(vector_of(model, store[number], counts).data)
    return shape

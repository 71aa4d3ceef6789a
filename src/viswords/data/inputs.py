"""The types of what users pass to the public functions and estimators."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any, Protocol

import numpy as np
from PIL import Image

from viswords.data.decoding import ImageFile
from viswords.data.labelled import Dataset, Label, Labels
from viswords.runtime.context import Scheduler as Scheduler
from viswords.runtime.files import StrPath


class HasArray(Protocol):
    """A NumPy array, or what turns into one, such as a data frame's column or a tensor."""

    def __array__(self) -> np.ndarray: ...


class Frame(Protocol):
    """A pandas or Polars data frame."""

    @property
    def columns(self) -> Any: ...


class SparseMatrix(Protocol):
    def toarray(self) -> np.ndarray: ...


class HasDescriptors(Protocol):
    """What an extractor gives."""

    @property
    def descriptors(self) -> np.ndarray: ...


type Matrix = HasArray | Sequence[Sequence[float]]

type ImageLike = StrPath | HasArray | Image.Image | ImageFile
"""One image."""

type Descriptors = (
    Matrix
    | tuple[Matrix, Matrix]
    | tuple[Matrix, Matrix, Sequence[int]]
    | HasDescriptors
    | None
)  # fmt: skip
"""What stands for one image with "precomputed" features."""

type ImagesLike = Iterable[ImageLike | Descriptors] | Dataset | Frame | StrPath
"""Several images, or a frame or table of them, whose labels are given apart or are not needed."""

type DataLike = ImagesLike
"""Images that come with labels beside them, or alone a folder, a table, a frame or a `Dataset`."""

type LabelsLike = (
    Collection[Label | np.generic | Collection[Label | np.generic]]
    | HasArray
    | SparseMatrix
    | Labels
)
"""One label an image, a collection of labels an image, or a 0/1 matrix."""

type GroupsLike = Iterable[object]
"""Each image's patient, slide or the like."""

type RandomStateLike = int | np.integer | np.random.Generator | np.random.RandomState | None

"""Which images must stay on one side of every split."""

import functools
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePath
from typing import cast

import numpy as np

from viswords.data.labelled import Dataset
from viswords.data.linking import linked_numbers
from viswords.data.pixels import ImageSource
from viswords.data.runner import ImageJob, map_images
from viswords.data.signatures import SIGNATURE_BYTES, signature_of
from viswords.errors import ImageError
from viswords.features.reader import ImageReader, Reader
from viswords.runtime.context import Runtime
from viswords.runtime.stage import digest_of
from viswords.runtime.workers import SERIAL, Threads
from viswords.validation.near_copies import find_near_copies
from viswords.validation.near_copies_groups import with_near_copies
from viswords.validation.placeholders import without_placeholders

_DECODED_SIZE = 128
_ROBOFLOW_NAME = re.compile(
    r"(.+?_[a-z]{3,4})\.rf\.[0-9a-z]+[._].+|(.+?)\.rf\.[0-9a-f]{32}[._].+", re.IGNORECASE
)


@dataclass(frozen=True, eq=False)
class Identities:
    """What tells each image from the others.

    Attributes:
        fingerprints: equal for identical images, and empty for a file that cannot be read.
        signatures: a row for each image, alike for near copies.
    """

    fingerprints: list[bytes]
    signatures: np.ndarray


def identify(dataset: Dataset, reader: Reader, runtime: Runtime) -> Identities:
    """A pass of its own over the images, which decodes them at a small size."""
    identity = functools.partial(_identity, reader)
    fingerprints, signatures = [], np.zeros((len(dataset), SIGNATURE_BYTES), np.uint8)
    outcomes = map_images(identity, dataset.images, runtime, "Looking for copies", per_task=64)
    for at, outcome in enumerate(outcomes):
        fingerprint, signature = outcome.result or (b"", None)
        fingerprints.append(fingerprint)
        if signature is not None:
            signatures[at] = signature
    return Identities(fingerprints, signatures)


def _identity(reader: Reader, job: ImageJob) -> tuple[bytes, np.ndarray | None]:
    fingerprint = reader.fingerprint(job.image)
    if not isinstance(reader, ImageReader):
        return fingerprint, None
    rule = reader.pixel_rule.shrinking_to(_DECODED_SIZE)
    try:
        return fingerprint, signature_of(rule.read(cast("ImageSource", job.image)).pixels)
    except ImageError:  # the encoding pass names a damaged file
        return fingerprint, None


def source_name(path: object) -> str:
    """The NAME_jpg of a file that Roboflow named NAME_jpg.rf.HASH.jpg, or else ""."""
    if not isinstance(path, str | os.PathLike):
        return ""
    match = _ROBOFLOW_NAME.fullmatch(PurePath(path).name)
    return (match[1] or match[2]) if match else ""


def fingerprints_of(dataset: Dataset, reader: Reader, runtime: Runtime) -> list[bytes]:
    """A digest of each image's content. It is empty for an image that cannot be read."""
    fingerprint = functools.partial(_fingerprint, reader)
    outcomes = map_images(fingerprint, dataset.images, runtime, "Looking for copies", per_task=64)
    return [outcome.result or b"" for outcome in outcomes]


def _fingerprint(reader: Reader, job: ImageJob) -> bytes:
    return reader.fingerprint(job.image)


def images_by_fingerprint(
    dataset: Dataset, reader: Reader, runtime: Runtime
) -> dict[bytes, object]:
    return dict(zip(fingerprints_of(dataset, reader, runtime), dataset.images, strict=True))


def group_numbers(
    dataset: Dataset,
    fingerprints: Sequence[bytes],
    signatures: np.ndarray | None = None,
    threads: Threads = SERIAL,
) -> np.ndarray:
    """Images get one number if a chain of shared groups or identical content links them.

    With signatures, near copies and Roboflow's variants link them too, where that leaves every
    class fit to be split.
    """
    identical = without_placeholders(dataset, fingerprints)
    groups = linked_numbers(len(dataset), [identical, *dataset.groups.values()])
    if signatures is None:
        return groups
    # One of each set of identical files stands for it, and placeholders link nothing.
    is_compared = np.array([not fingerprint for fingerprint in fingerprints], bool)
    is_compared[list({each: at for at, each in enumerate(identical) if each}.values())] = True
    copies = find_near_copies(signatures * is_compared[:, None], threads)
    return with_near_copies(dataset, groups, copies, _sources(dataset))


def _sources(dataset: Dataset) -> list[object]:
    """Each class may have had a 1.jpg of its own, so variants must share their labels too."""
    names = map(source_name, dataset.images)
    return [
        name and (name, labels.tobytes())
        for name, labels in zip(names, dataset.labels.indicator, strict=True)
    ]


def group_digest(kind: str, name: str) -> bytes:
    """A model remembers its training groups by digest, so that it does not spell out patients."""
    # The digest is of the repr, which differs between NumPy's strings and Python's.
    return digest_of(str(kind), str(name))


def as_digest_array(digests: Sequence[bytes]) -> np.ndarray:
    return np.frombuffer(b"".join(digests), np.uint8).reshape(-1, 16)

"""Which images must stay on one side of every split."""

import functools
from collections.abc import Sequence

import numpy as np

from viswords.data.labelled import Dataset
from viswords.data.linking import linked_numbers
from viswords.data.runner import ImageJob, map_images
from viswords.features.reader import Reader
from viswords.runtime.context import Runtime
from viswords.runtime.stage import digest_of
from viswords.validation.placeholders import without_placeholders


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


def group_numbers(dataset: Dataset, fingerprints: Sequence[bytes]) -> np.ndarray:
    """Images get one number if a chain of shared groups or identical content links them."""
    copies = without_placeholders(dataset, fingerprints)
    return linked_numbers(len(dataset), [copies, *dataset.groups.values()])


def group_digest(kind: str, name: str) -> bytes:
    """A model remembers its training groups by digest, so that it does not spell out patients."""
    # The digest is of the repr, which differs between NumPy's strings and Python's.
    return digest_of(str(kind), str(name))


def as_digest_array(digests: Sequence[bytes]) -> np.ndarray:
    return np.frombuffer(b"".join(digests), np.uint8).reshape(-1, 16)

"""Which images must stay on one side of every split."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from viswords.data.labelled import Dataset
from viswords.data.linking import linked_numbers
from viswords.encoding.describer import Describer
from viswords.encoding.passes import for_each_image
from viswords.errors import ImageError
from viswords.runtime.context import Runtime
from viswords.runtime.stage import digest_of
from viswords.validation.placeholders import without_placeholders


@dataclass(frozen=True, eq=False)
class _FingerprintTask:
    describer: Describer

    def __call__(self, images: list[Any]) -> list[bytes]:
        return [self._fingerprint(image) for image in images]

    def _fingerprint(self, image: Any) -> bytes:
        try:
            return self.describer.fingerprint(image)
        except ImageError:
            return b""  # the encoding pass names it


def fingerprints_of(dataset: Dataset, describer: Describer, runtime: Runtime) -> list[bytes]:
    task = _FingerprintTask(describer)
    return list(for_each_image(task, dataset.images, runtime, "Looking for copies", per_task=64))


def images_by_fingerprint(
    dataset: Dataset, describer: Describer, runtime: Runtime
) -> dict[bytes, Any]:
    return dict(zip(fingerprints_of(dataset, describer, runtime), dataset.images, strict=True))


def group_numbers(dataset: Dataset, fingerprints: Sequence[bytes]) -> np.ndarray:
    """Images get one number if a chain of shared groups or identical content links them."""
    copies = without_placeholders(dataset, fingerprints)
    return linked_numbers(len(dataset), [copies, *dataset.groups.values()])


def group_digest(kind: str, name: str) -> bytes:
    """A model remembers its training groups by digest, so that it does not spell out patients."""
    return digest_of(str(kind), str(name))  # NumPy's strings have another repr


def as_digest_array(digests: Sequence[bytes]) -> np.ndarray:
    return np.frombuffer(b"".join(digests), np.uint8).reshape(-1, 16)

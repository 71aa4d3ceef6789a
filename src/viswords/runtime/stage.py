"""The base of all fitted state."""

import dataclasses
import hashlib
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from viswords.errors import InputError

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

_LARGEST = 1e17
"""The squares of larger values could overflow float32."""


@dataclass(frozen=True, eq=False)
class Stage:
    """A frozen dataclass of arrays, plain values and other stages.

    Only the fields are its state. What it caches may depend on the processor, and stays behind
    when it is saved, copied or sent to a worker.
    """

    def __reduce__(self) -> tuple[type[Self], tuple[object, ...]]:
        return type(self), tuple(fields_of(self).values())

    @cached_property
    def digest(self) -> bytes:
        return digest_of(self)

    def require(self, holds: object, what: str) -> None:
        """Kernels do not check their indices, so each stage checks its arrays when it is made."""
        if not holds:
            raise InputError(f"{type(self).__name__}: {what}")


def is_array(value: object, dtypes: str, *shape: int | None) -> bool:
    """Whether `value` has this shape, one of the space-separated types, and no huge value."""
    return (
        isinstance(value, np.ndarray)
        and value.dtype in [np.dtype(name) for name in dtypes.split()]
        and value.ndim == len(shape)
        and all(side in (None, actual) for side, actual in zip(shape, value.shape, strict=True))
        and (value.dtype.kind != "f" or _is_moderate(value))
    )


def is_number(value: object) -> bool:
    return isinstance(value, int | float) and abs(value) < _LARGEST


def _is_moderate(values: np.ndarray) -> bool:
    return float(values.min(initial=0)) > -_LARGEST and float(values.max(initial=0)) < _LARGEST


def fields_of(instance: DataclassInstance) -> dict[str, Any]:
    return {field.name: getattr(instance, field.name) for field in dataclasses.fields(instance)}


def digest_of(*values: object) -> bytes:
    """A digest of arrays, dataclasses and plain values, by content."""
    digest = hashlib.sha256()
    for value in values:
        if isinstance(value, np.ndarray):
            digest.update(repr((value.dtype.str, value.shape)).encode())
            digest.update(np.ascontiguousarray(value).reshape(-1).view(np.uint8).data)
        elif dataclasses.is_dataclass(value) and not isinstance(value, type):
            digest.update(digest_of(type(value).__qualname__, *fields_of(value).values()))
        elif isinstance(value, tuple):
            digest.update(digest_of("tuple", *value))
        else:
            digest.update(repr(value).encode() + b"\0")
    return digest.digest()[:16]

"""The errors and warnings that are meant for users."""

import importlib
import warnings
from collections.abc import Sequence
from types import ModuleType


class ViswordsError(Exception):
    """A problem whose message names the cause and the remedy."""


class InputError(ViswordsError, ValueError):
    """Data or settings that cannot be used. The message names the cause and the remedy.

    It is a `ValueError`, so code that catches those catches this too.

    Examples:
        >>> import viswords as vw
        >>> try:
        ...     vw.load_dataset("nowhere")
        ... except vw.InputError as error:
        ...     print(error)
        nowhere: there is no such file or folder. Check the path.
    """


class ImageError(InputError):
    """One image that cannot be read."""


class MissingExtraError(ViswordsError, ImportError):
    """An optional dependency that is not installed."""


class ViswordsWarning(UserWarning):
    """Something that you should know, which does not stop the work.

    It is a `UserWarning`. Python's `warnings` filters can hide it, or make it an error.

    Examples:
        >>> import warnings
        >>> import viswords as vw
        >>> model = vw.ImageClassifier(n_words=50).fit("photos/train")
        >>> with warnings.catch_warnings(record=True) as caught:
        ...     warnings.simplefilter("always", vw.ViswordsWarning)
        ...     result = model.evaluate("photos/train")
        >>> str(caught[0].message).split(",")[0]
        'The model was also trained on 18 test images'
    """


def warn(message: str) -> None:
    warnings.warn(message, ViswordsWarning, stacklevel=3)


def import_extra(module: str, extra: str, purpose: str) -> ModuleType:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise MissingExtraError(
            f"{purpose} needs the '{extra}' extra ({error}). Install it with "
            f'pip install "viswords[{extra}]", or in a clone: pip install ".[{extra}]"'
        ) from error


def check_width(given: int, expected: int) -> None:
    if given != expected:
        raise InputError(
            f"These descriptors have {given} values each, but the vocabulary was learned from "
            f"ones with {expected}. Use the same kind for every image."
        )


def some_of(names: Sequence[object], most: int = 5) -> str:
    """List the first few names for a message, and count the rest."""
    listed = ", ".join(str(name) for name in names[:most])
    return listed if len(names) <= most else f"{listed} and {len(names) - most} more"


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"

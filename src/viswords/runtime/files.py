"""Writing files so that a reader sees the old content or the new, and never a part."""

import contextlib
import os
import secrets
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

from viswords.errors import InputError

StrPath = str | os.PathLike[str]


def check_writable(path: StrPath, inputs: Iterable[StrPath] = ()) -> None:
    """Fail now, rather than after the long work. None of `inputs` may be overwritten."""
    target = Path(path).resolve()
    if target.exists() and any(Path(given).resolve() == target for given in inputs):
        raise InputError(f"{path}: this is also an input. Choose another name for the output.")
    if target.is_dir():
        raise InputError(f"{path}: this is a folder. Give the name of a file to write.")
    if target.exists() and not target.is_file():
        raise InputError(f"{path}: this is not an ordinary file. Give the name of a file to write.")
    with _explained(path):
        tempfile.TemporaryFile(dir=target.parent).close()


def make_folder(path: StrPath) -> Path:
    with _explained(path):
        Path(path).mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=path).close()
    return Path(path)


@contextlib.contextmanager
def replacing(path: StrPath) -> Iterator[BinaryIO]:
    """Write beside `path`, and take its place only once everything is on the disk."""
    check_writable(path)
    target = Path(path).resolve()
    partial = target.with_name(f".viswords-{secrets.token_hex(6)}.partial")
    try:
        with _explained(path):
            with partial.open("xb") as stream:
                yield stream
                stream.flush()
                os.fsync(stream.fileno())
            if target.exists():
                partial.chmod(target.stat().st_mode)
            partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


def write_text(path: StrPath, text: str) -> None:
    with replacing(path) as stream:
        stream.write(text.encode("utf-8", "surrogateescape"))


@contextlib.contextmanager
def _explained(path: StrPath) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(
            f"{path}: cannot write here ({error.strerror}). "
            "Choose a folder that exists, is writable and has free space."
        ) from None

"""Writing files so that none is lost, and a reader sees the old content or the new in full."""

import contextlib
import os
import secrets
import sys
import time
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import BinaryIO

from viswords.errors import InputError
from viswords.runtime.file_kinds import FileKind

StrPath = str | os.PathLike[str]

_SHARING_VIOLATIONS = (32, 33)  # Windows' codes for a file that another program holds
_PAUSES = (0.1, 0.2, 0.5, 1.0)


def expand_home(path: StrPath) -> str:
    """Read a leading ~ as the home folder, unless a file really has that name."""
    name = os.fsdecode(path)
    if not name.startswith("~") or os.path.lexists(name):
        return name
    # Path.expanduser would raise on a name such as "~draft.png".
    return os.path.expanduser(name)  # noqa: PTH111


def expanded(path: StrPath) -> Path:
    """As `expand_home`, for a path that is passed on."""
    place = Path(expand_home(path))
    # Path drops the dot of "./~", which a second call would then take for the home folder.
    return place.absolute() if str(place).startswith("~") else place


def target_of(path: StrPath) -> Path:
    """The file that writing to `path` changes, at the end of any links."""
    # Path.resolve would raise on a loop of links.
    return Path(os.path.realpath(expanded(path)))


def has_content(path: StrPath) -> bool:
    target = target_of(path)
    return target.is_file() and target.stat().st_size > 0


def try_writing_in(folder: Path) -> None:
    """Raise the system's error if no file can be made in `folder`."""
    # On Windows, tempfile takes a refusal for a clash of names, and tries two billion others.
    with _partial_in(folder) as partial:
        partial.open("xb").close()


def check_writable(path: StrPath, kind: FileKind, inputs: Iterable[object] = ()) -> None:
    """Fail now, rather than after the long work, unless a file of `kind` may be written here.

    It may replace an empty file or one of its own kind, but none of the paths among `inputs`.
    """
    target = target_of(path)
    with explained(path):
        if target.exists():
            _check_replaceable(path, kind, inputs)
        try_writing_in(target.parent)


def check_outputs(outputs: Iterable[tuple[StrPath, FileKind]], inputs: Iterable[object]) -> None:
    """Do `check_writable` for the several outputs of one command, which must all differ."""
    inputs, targets = list(inputs), set()
    for path, kind in outputs:
        if target_of(path) in targets:
            raise InputError(f"{path}: two outputs have this name. Give each its own.")
        targets.add(target_of(path))
        check_writable(path, kind, inputs)


def _check_replaceable(path: StrPath, kind: FileKind, inputs: Iterable[object]) -> None:
    target = target_of(path)
    if _is_among(target, inputs):
        raise InputError(f"{path}: this is also an input. Choose another name for the output.")
    if target.is_dir():
        raise InputError(f"{path}: this is a folder. Give the name of a file to write.")
    if not target.is_file():
        raise InputError(f"{path}: this is not an ordinary file. Give the name of a file to write.")
    if sys.platform == "win32":
        _check_windows_lets_go(path)
    if has_content(target) and not kind.recognises(target):
        raise InputError(
            f"{path}: this file exists and is not {kind.name}, so it is not replaced. "
            "Choose another name for the output, or move the file away."
        )


def _check_windows_lets_go(path: StrPath) -> None:
    """Unlike other systems, Windows will not replace a file that is read-only or open."""
    target = target_of(path)
    if not os.access(target, os.W_OK):
        raise InputError(f"{path}: this file is read-only. Choose another name for the output.")
    # Giving a file its own name changes nothing, but is refused just as replacing it would be.
    for pause in _PAUSES:
        with contextlib.suppress(PermissionError):
            target.rename(target)
            return
        time.sleep(pause)  # A virus scanner, or another command that reads it, soon lets go.
    target.rename(target)


def _is_among(target: Path, inputs: Iterable[object]) -> bool:
    status = target.stat()
    for given in inputs:
        if isinstance(given, str | os.PathLike):
            with contextlib.suppress(OSError):  # whoever reads a missing input reports it
                if os.path.samestat(status, expanded(given).stat()):
                    return True
    return False


def check_folder(
    path: StrPath, kinds: Mapping[str, FileKind], inputs: Iterable[object] = ()
) -> Path:
    """Do `check_writable` for each named file of a folder, which need not exist yet."""
    folder, inputs = expanded(path), list(inputs)
    with explained(path):
        nearest = next(place for place in (folder, *folder.parents) if place.exists())
        try_writing_in(nearest)
    if nearest == folder:
        for name, kind in kinds.items():
            check_writable(folder / name, kind, inputs)
    return folder


def make_folder(path: StrPath) -> Path:
    folder = expanded(path)
    with explained(path):
        folder.mkdir(parents=True, exist_ok=True)
        try_writing_in(folder)
    return folder


@contextlib.contextmanager
def replacing(path: StrPath, kind: FileKind) -> Iterator[BinaryIO]:
    """Write beside `path`, and take its place only once everything is on the disk."""
    check_writable(path, kind)
    target = target_of(path)
    with explained(path), _partial_in(target.parent) as partial:
        with _writing(partial, target) as stream:
            yield stream
        partial.replace(target)


def write_text(path: StrPath, kind: FileKind, text: str) -> None:
    with replacing(path, kind) as stream:
        stream.write(valid_text(text).encode())


def valid_text(text: str) -> str:
    """Show the bytes of a name that is not UTF-8 as escapes, as messages do."""
    return text.encode("utf-8", "backslashreplace").decode()


def write_together(
    contents: Mapping[Path, bytes], kind: FileKind | Mapping[Path, FileKind]
) -> None:
    """Replace all of the files, or none. They are of one kind, or each of its own."""
    with contextlib.ExitStack() as stack:
        partials: dict[Path, Path] = {}
        for path, content in contents.items():
            check_writable(path, kind if isinstance(kind, FileKind) else kind[path], partials)
            partials[path] = stack.enter_context(_partial_in(target_of(path).parent))
            with explained(path), _writing(partials[path], target_of(path)) as stream:
                stream.write(content)
        _swap_in(partials)


def _swap_in(partials: Mapping[Path, Path]) -> None:
    # Every old file goes before a new one comes, so that not even a kill can mix the two.
    old_files = {path: partial.with_suffix(".old") for path, partial in partials.items()}
    with contextlib.ExitStack() as undo:
        for path, old in old_files.items():
            if target_of(path).exists():
                with explained(path):
                    target_of(path).replace(old)
                undo.callback(old.replace, target_of(path))
        for path, partial in partials.items():
            undo.callback(target_of(path).unlink, missing_ok=True)
            with explained(path):
                partial.replace(target_of(path))
        undo.pop_all()
    for old in old_files.values():
        old.unlink(missing_ok=True)


@contextlib.contextmanager
def _partial_in(folder: Path) -> Iterator[Path]:
    partial = folder / f".viswords-{secrets.token_hex(6)}.partial"
    try:
        yield partial
    finally:
        partial.unlink(missing_ok=True)


@contextlib.contextmanager
def _writing(partial: Path, target: Path) -> Iterator[BinaryIO]:
    with partial.open("xb") as stream:
        yield stream
        stream.flush()
        os.fsync(stream.fileno())
    if target.exists():
        partial.chmod(target.stat().st_mode)


@contextlib.contextmanager
def explained(path: StrPath) -> Iterator[None]:
    """Turn the system's refusal to write into a message."""
    try:
        yield
    except OSError as error:
        if getattr(error, "winerror", None) in _SHARING_VIOLATIONS:
            raise InputError(
                f"{path}: another program has this open, so it cannot be replaced. "
                "Close it there, or choose another name for the output."
            ) from None
        raise InputError(
            f"{path}: cannot write here ({error.strerror}). "
            "Choose a folder that exists, is writable and has free space."
        ) from None

"""The container of a saved model or index: a ZIP of `manifest.json` and `.npy` arrays.

It holds no pickle, date or path, so equal content gives equal bytes. Reading the manifest does
not import NumPy.
"""

import contextlib
import io
import json
import math
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, BinaryIO

from viswords.errors import InputError, ViswordsError
from viswords.runtime.file_kinds import FileKind
from viswords.runtime.files import StrPath, expanded

if TYPE_CHECKING:
    import numpy as np

MOST_BYTES = 16 * 10**9
_MOST_MANIFEST_BYTES = 10**8
_MOST_EXPANSION = 200
_SURELY_FINE_BYTES = 200 * 10**6
_MANIFEST = "manifest.json"


@dataclass(frozen=True)
class Format:
    """`kind` is "model" or "index". Files of `version` or lower can be read."""

    kind: str
    version: int

    @property
    def file_kind(self) -> FileKind:
        """Known by the start of the manifest, so that a file that was cut short counts too."""
        start = rf'PK\x03\x04.{{26}}{_MANIFEST}\{{\s*"format": "viswords {self.kind}"'
        return FileKind.starting(f"a viswords {self.kind}", start)

    def write(
        self, stream: BinaryIO, manifest: dict[str, Any], arrays: dict[str, np.ndarray]
    ) -> None:
        import numpy as np

        size = sum(array.nbytes for array in arrays.values())
        if size > MOST_BYTES:
            raise InputError(f"The {self.kind} would take {_past_limit(size)}. Make it smaller.")
        manifest = {"format": f"viswords {self.kind}", "format_version": self.version, **manifest}
        with zipfile.ZipFile(stream, "w") as archive:
            archive.writestr(_entry(_MANIFEST), json.dumps(manifest, indent=1, allow_nan=False))
            for name, array in arrays.items():
                with archive.open(_entry(name), "w", force_zip64=array.nbytes > 2**30) as entry:
                    np.lib.format.write_array(entry, np.ascontiguousarray(array), (1, 0), False)

    @contextlib.contextmanager
    def open(self, path: StrPath) -> Iterator[tuple[dict[str, Any], zipfile.ZipFile]]:
        """Give the manifest and the archive. Damage that is met in the block is explained too."""
        try:
            with zipfile.ZipFile(expanded(path)) as archive:
                _check_size(path, archive)
                manifest = json.loads(archive.read(_MANIFEST))
                self._check_kind(path, manifest)
                yield manifest, archive
        except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
            raise InputError(
                f"{path}: {error.strerror}. Give the path of a viswords {self.kind}."
            ) from None
        except Refusal as refusal:
            raise InputError(str(refusal)) from None
        except (
            zipfile.BadZipFile, zlib.error, ArithmeticError, AttributeError, EOFError, LookupError,
            OSError, RuntimeError, TypeError, ValueError,
        ) as error:  # fmt: skip
            raise InputError(
                f"{path}: this is damaged, or not a viswords {self.kind} ({error}). "
                "Copy it again, or make it anew."
            ) from None

    def _check_kind(self, path: StrPath, manifest: dict[str, Any]) -> None:
        if manifest["format"] != f"viswords {self.kind}":
            raise Refusal(
                f"{path}: this is a {manifest['format']}. Give a viswords {self.kind} here."
            )
        if manifest["format_version"] > self.version:
            raise Refusal(
                f"{path}: a newer viswords wrote this {self.kind} (format "
                f"{manifest['format_version']}; this one reads up to {self.version}). "
                "Upgrade viswords."
            )


class Refusal(ViswordsError):
    """Raised while a sound file is open, to refuse it without calling it damaged."""


def read_array(archive: zipfile.ZipFile, name: str) -> np.ndarray:
    import numpy as np

    with archive.open(name) as entry:
        np.lib.format.read_magic(entry)
        shape, _, dtype = np.lib.format.read_array_header_1_0(entry)
        # The header alone must not decide how much memory is taken.
        if math.prod(shape) * dtype.itemsize != archive.getinfo(name).file_size - entry.tell():
            raise ValueError(f"{name} has the wrong size")
        entry.seek(0, io.SEEK_SET)
        return np.lib.format.read_array(entry, allow_pickle=False)


def _check_size(path: StrPath, archive: zipfile.ZipFile) -> None:
    unpacked = sum(entry.file_size for entry in archive.infolist())
    packed = sum(entry.compress_size for entry in archive.infolist())
    if unpacked > MOST_BYTES:
        raise Refusal(f"{path}: it unpacks to {_past_limit(unpacked)}. Check where it came from.")
    if (
        unpacked > max(_MOST_EXPANSION * packed, _SURELY_FINE_BYTES)
        or archive.getinfo(_MANIFEST).file_size > _MOST_MANIFEST_BYTES
    ):
        raise Refusal(
            f"{path}: it unpacks to {unpacked / 1e6:,.0f} MB, which is past the limit for a file "
            "of its size. Check where it came from."
        )


def _past_limit(size: int) -> str:
    return f"{size / 1e9:,.1f} GB, which is past the limit of {MOST_BYTES // 10**9} GB"


def _entry(name: str) -> zipfile.ZipInfo:
    entry = zipfile.ZipInfo(name)
    entry.create_system, entry.external_attr = 3, 0o644 << 16
    return entry


MODEL = Format("model", 3)
INDEX = Format("index", 2)

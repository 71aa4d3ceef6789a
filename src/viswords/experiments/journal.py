"""Finished results on disk, so that a stopped run resumes."""

import contextlib
import json
from pathlib import Path
from typing import Any

from viswords import __version__
from viswords.runtime.file_kinds import FileKind
from viswords.runtime.files import explained
from viswords.runtime.stage import digest_of

# Even the first line may have been cut short, anywhere in its key.
JOURNAL = FileKind.starting("a viswords journal", r'\n\{"[0-9a-f]*(\n|\Z|(?<=[0-9a-f]{16})")')


class Journal:
    """One JSON line a result, under a digest of the data and all else that it depends on."""

    def __init__(self, path: Path, *data: object) -> None:
        self._path, self._data = path, digest_of(__version__, *data)
        self._results: dict[str, Any] = {}
        for line in path.read_bytes().splitlines() if path.exists() else ():
            with contextlib.suppress(ValueError):  # a kill may have cut a line short
                self._results.update(json.loads(line))

    def key(self, *parts: object) -> str:
        return digest_of(self._data, *parts).hex()

    def __contains__(self, key: str) -> bool:
        return key in self._results

    def __getitem__(self, key: str) -> Any:
        return self._results[key]

    def __setitem__(self, key: str, result: object) -> None:
        self._results[key] = result
        with explained(self._path), self._path.open("a") as stream:
            stream.write("\n" + json.dumps({key: result}))

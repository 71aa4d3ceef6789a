"""Compiled kernels on disk. This file holds every use of the private parts of numba's cache."""

import contextlib
import functools
import hashlib
import logging
import pickle
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import numba
from numba.core.caching import CompileResultCacheImpl, FunctionCache, NullCache
from numba.core.runtime import rtsys
from numba.core.serialize import dumps

from viswords.runtime.files import try_writing_in

if TYPE_CHECKING:
    from numba.core.caching import IndexDataCacheFile

_HELPER_FILES = ("jit.py", "kernel_cache.py", "simd.py", "dot_products.py", "short_products.py")


def cache_for(function: Callable[..., object]) -> object:
    try:
        return _KernelCache(function)
    except RuntimeError:  # no cache folder is writable
        return _NoCache("set NUMBA_CACHE_DIR to a writable folder to keep them")
    except AttributeError:
        # numba's public cache is no way out, because it can load the wrong machine code.
        return _NoCache(f"they cannot be kept with numba {numba.__version__}")


class _SealedFiles:
    """Wraps numba's index and data files, and seals each kernel's data with its key.

    numba writes the index before the data, and reuses the names of data files. After a failed
    write, or two at once, the index points to the machine code of another version or signature.
    """

    def __init__(self, files: IndexDataCacheFile, source_stamp: object) -> None:
        self._load, self._save, self.flush = files.load, files.save, files.flush
        self._source_stamp = source_stamp

    def load(self, key: object) -> object:
        key = self._whole_key(key)
        entry = self._load(key)
        if entry is None:
            return None
        seal, content = entry
        return pickle.loads(content) if seal == _seal(key, content) else None

    def save(self, key: object, compiled: object) -> None:
        key, content = self._whole_key(key), dumps(compiled)
        try:
            self._load(key)
        except Exception:  # a damaged index would otherwise refuse every later save
            self.flush()
        self._save(key, (_seal(key, content), content))

    def _whole_key(self, key: object) -> object:
        """numba's key has the signature and the processor."""
        # numba watches only the kernel's own file, but the vector helpers are compiled into it.
        return key, self._source_stamp, _helpers_digest(), numba.__version__


class _PromptLocator:
    """numba tries a folder with tempfile, which hangs on Windows if the folder is not writable."""

    get_cache_path: Callable[[], str]

    def ensure_cache_path(self) -> None:
        folder = Path(self.get_cache_path())
        folder.mkdir(parents=True, exist_ok=True)
        try_writing_in(folder)


class _PromptCacheImpl(CompileResultCacheImpl):
    _locator_classes = tuple(
        type(locator.__name__, (_PromptLocator, locator), {})
        for locator in CompileResultCacheImpl._locator_classes
    )


class _KernelCache(FunctionCache):
    _impl_class = _PromptCacheImpl
    _cache_file: object

    def __init__(self, function: Callable[..., object]) -> None:
        super().__init__(function)
        self._cache_file = _SealedFiles(self._cache_file, self._impl.locator.get_source_stamp())

    def load_overload(self, signature: object, context: object) -> object:
        compiled = None
        # Unpickling a damaged file can raise anything. It costs a compilation, not the run.
        with contextlib.suppress(Exception):
            # numba's own method first imports all that compiling needs, which takes half a second.
            rtsys.initialize(context)
            compiled = self._load_overload(signature, context)
        if compiled is None:
            _announce_compiling("later runs skip this")
        return compiled

    def save_overload(self, signature: object, compiled: object) -> None:
        with contextlib.suppress(OSError):  # such as a full disk
            super().save_overload(signature, compiled)


class _NoCache(NullCache):
    def __init__(self, outlook: str) -> None:
        self._outlook = outlook

    def load_overload(self, signature: object, context: object) -> None:
        _announce_compiling(self._outlook)


def _seal(key: object, content: bytes) -> bytes:
    return hashlib.sha256(repr(key).encode() + content).digest()


@functools.cache
def _helpers_digest() -> str:
    sources = (Path(__file__).with_name(name).read_bytes() for name in _HELPER_FILES)
    return hashlib.sha256(b"".join(sources)).hexdigest()


@functools.cache
def _announce_compiling(outlook: str) -> None:
    logging.getLogger("viswords").info(f"Compiling kernels for this processor; {outlook}.")

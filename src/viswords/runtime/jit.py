"""The one place where numba is configured."""

import contextlib
import functools
import hashlib
import logging
import pickle
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache, NullCache
from numba.core.runtime import rtsys

_HELPER_FILES = ("jit.py", "simd.py", "dot_products.py")
# Without its runtime numba counts no references, which are atomic calls even in inner loops.
# The price is that a kernel cannot allocate. Skipping the rewrites shortens compiling.
_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True, "no_rewrites": True, "_nrt": False}


@functools.cache
def _helpers_digest() -> str:
    sources = (Path(__file__).with_name(name).read_bytes() for name in _HELPER_FILES)
    return hashlib.sha256(b"".join(sources)).hexdigest()


@functools.cache
def _announce_compiling(outlook: str) -> None:
    logging.getLogger("viswords").info(f"Compiling kernels for this processor; {outlook}.")


class _KernelCache(FunctionCache):
    def _index_key(self, signature: Any, codegen: Any) -> Any:
        # numba watches only the kernel's own file, but the vector helpers are compiled into it.
        return super()._index_key(signature, codegen), _helpers_digest()

    def load_overload(self, signature: Any, context: Any) -> Any:
        # numba's own method first imports all that compiling needs, which takes half a second.
        rtsys.initialize(context)
        compiled = None
        with contextlib.suppress(OSError, EOFError, pickle.UnpicklingError):
            compiled = self._load_overload(signature, context)
        if compiled is None:
            _announce_compiling("later runs skip this")
        return compiled

    def save_overload(self, signature: Any, compiled: Any) -> None:
        # A full disk or a damaged index costs a recompilation, not the run.
        with contextlib.suppress(OSError, EOFError, pickle.UnpicklingError):
            super().save_overload(signature, compiled)


class _NoCache(NullCache):
    def load_overload(self, signature: Any, context: Any) -> None:
        _announce_compiling("set NUMBA_CACHE_DIR to a writable folder to keep them")


def kernel(function: Callable[..., Any], **options: Any) -> Callable[..., Any]:
    """Compile on first use, release the GIL, and keep the code on disk where that is possible."""
    compiled = numba.njit(nogil=True, **_OPTIONS, **options)(function)
    try:
        compiled._cache = _KernelCache(function)
    except RuntimeError:  # no cache folder is writable
        compiled._cache = _NoCache()
    return compiled


def summing_kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """A kernel whose float sums may be reordered, so that they can use vector instructions."""
    return kernel(function, fastmath={"reassoc", "contract", "nsz"})


def helper(function: Callable[..., Any]) -> Callable[..., Any]:
    """A function that only kernels of the same file call."""
    return numba.njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)(function)

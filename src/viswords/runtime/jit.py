"""The one place where numba is configured."""

from collections.abc import Callable

import numba
from numba.core.compiler_lock import global_compiler_lock

from viswords.runtime.kernel_cache import cache_for
from viswords.runtime.locks import hold_during_fork

# numba's runtime is off, because it counts references with atomic calls, even in inner loops.
# The price is that a kernel cannot allocate. Skipping the rewrites shortens compiling.
_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True, "no_rewrites": True, "_nrt": False}

# A child that was forked while another thread loaded or compiled a kernel could never load its own.
hold_during_fork(global_compiler_lock)


def kernel[Result](function: Callable[..., Result], **options: object) -> Callable[..., Result]:
    """Compile on first use, release the GIL, and keep the code on disk where that is possible."""
    compiled: Callable[..., Result] = numba.njit(nogil=True, **_OPTIONS, **options)(function)
    vars(compiled)["_cache"] = cache_for(function)
    return compiled


def summing_kernel[Result](function: Callable[..., Result]) -> Callable[..., Result]:
    """A kernel whose float sums may be reordered, so that they can use vector instructions."""
    return kernel(function, fastmath={"reassoc", "contract", "nsz"})


def helper[Result](function: Callable[..., Result]) -> Callable[..., Result]:
    """A function that only kernels of the same file call."""
    compile_inline = numba.njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)
    compiled: Callable[..., Result] = compile_inline(function)
    return compiled

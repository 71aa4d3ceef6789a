"""VLFeat's dense SIFT through ctypes, as its `vl_phow` calls it. Needs Debian's libvlfeat-dev."""

import ctypes
import ctypes.util
from ctypes import POINTER, c_double, c_float, c_int, c_size_t, c_void_p

import numpy as np

vl = ctypes.CDLL(ctypes.util.find_library("vl") or "libvl.so")


class _Filter(ctypes.Structure):
    """The start of VlDsiftFilter. Its accessors are inline, so the library does not export them."""

    _fields_ = (
        ("size_step_bounds", c_int * 8),
        ("geometry", c_int * 5),
        ("flat_window", c_int),
        ("window_size", c_double),
        ("n_frames", c_int),
        ("descriptor_size", c_int),
        ("frames", POINTER(c_double)),
        ("descriptors", POINTER(c_float)),
    )


vl.vl_dsift_new_basic.restype = POINTER(_Filter)
vl.vl_dsift_process.argtypes = (c_void_p, c_void_p)
vl.vl_imsmooth_f.argtypes = (
    c_void_p, c_size_t, c_void_p, c_size_t, c_size_t, c_size_t, c_double, c_double,
)  # fmt: skip


def phow(grey, sizes=(4, 6, 8, 10), step=3):
    """Give uint8 descriptors and their centres for float32 pixels from 0 to 1."""
    grey = np.ascontiguousarray(grey, np.float32)
    height, width = grey.shape
    smoothed = np.empty_like(grey)
    descriptors, centres = [np.empty((0, 128), np.uint8)], [np.empty((0, 2))]
    for size in sizes:
        vl.vl_imsmooth_f(
            smoothed.ctypes.data, width, grey.ctypes.data, width, height, width, size / 6, size / 6
        )
        handle = vl.vl_dsift_new_basic(width, height, step, size)
        state = handle.contents
        state.size_step_bounds[4] = state.size_step_bounds[5] = 3 * (max(sizes) - size) // 2
        state.flat_window, state.window_size = 1, 1.5
        vl.vl_dsift_process(handle, smoothed.ctypes.data)
        if state.n_frames:
            frames = np.ctypeslib.as_array(state.frames, (state.n_frames, 4))
            values = np.ctypeslib.as_array(state.descriptors, (state.n_frames, 128))
            values *= 512
            as_bytes = np.minimum(values, 255, out=values).astype(np.uint8)
            as_bytes[frames[:, 3] < 0.005] = 0
            descriptors.append(as_bytes)
            centres.append(frames[:, :2].copy())
        vl.vl_dsift_delete(handle)
    return np.concatenate(descriptors), np.concatenate(centres)


def fisher(points, means, variances, priors):
    """The improved Fisher vector of float32 points."""
    out, as_float, improved = np.empty(2 * means.size, np.float32), 1, 3
    vl.vl_fisher_encode.argtypes = (
        c_void_p, c_int, c_void_p, c_size_t, c_size_t, c_void_p, c_void_p,
        c_void_p, c_size_t, c_int,
    )  # fmt: skip
    vl.vl_fisher_encode(
        out.ctypes.data, as_float, means.ctypes.data, means.shape[1], len(means),
        variances.ctypes.data, priors.ctypes.data, points.ctypes.data, len(points), improved,
    )  # fmt: skip
    return out

"""ONNX Runtime's sessions: one in each process, for each network and device."""

import re
import threading
from collections.abc import Callable, Hashable, Mapping
from contextlib import AbstractContextManager
from typing import Protocol, cast

from viswords.errors import InputError, import_extra
from viswords.networks.graph import Floats, Graph
from viswords.runtime.locks import after_fork

_CPU = "CPUExecutionProvider"
_CUDA = "CUDAExecutionProvider"
_MOST_SESSIONS = 8
_FATAL_MESSAGES_ONLY = 4


class Session(Protocol):
    """Several threads may run one session at once."""

    def run(self, outputs: None, inputs: Mapping[str, Floats], /) -> list[Floats]: ...


_lock = threading.RLock()
_sessions: dict[Hashable, Session] = {}
_inherited: list[Session] = []


def session_for(key: Hashable, build: Callable[[], Graph], device: str | None) -> Session:
    """Give the session of the network that `key` stands for. Only the first call builds it."""
    place = key, _gpu_number(device)
    with _lock:
        session = _sessions.pop(place, None) or _start(build, device)
        # The newest goes last, so that the one that has been idle the longest is dropped.
        _sessions[place] = session
        if len(_sessions) > _MOST_SESSIONS:
            del _sessions[next(iter(_sessions))]
        return session


def loading() -> AbstractContextManager[object]:
    """A lock to hold while loading weights, so that many threads do not each load a copy."""
    return _lock


def check_device(device: str | None) -> None:
    """Refuse a device that has a wrong name, or that this build of ONNX Runtime cannot use."""
    if _gpu_number(device) is None:
        return
    onnxruntime = import_extra("onnxruntime", "pretrained", "--device")
    if _CUDA not in onnxruntime.get_available_providers():
        raise InputError(
            f"This ONNX Runtime has no GPU support, so it cannot use '{device}'. Leave out "
            "--device to use the CPU. On a machine with an NVIDIA GPU, run: pip uninstall "
            'onnxruntime, and then: pip install "onnxruntime-gpu[cuda,cudnn]"'
        )


def _gpu_number(device: str | None) -> int | None:
    if device in (None, "cpu"):
        return None
    match = re.fullmatch(r"cuda(?::([0-9]{1,4}))?", str(device))
    if match is None:
        raise InputError(f"The device must be cpu, cuda or cuda:N, not '{device}'.")
    return int(match[1] or 0)


def _start(build: Callable[[], Graph], device: str | None) -> Session:
    check_device(device)
    onnxruntime = import_extra("onnxruntime", "pretrained", "A pretrained network")
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    # Images are spread over the cores already, and results must not depend on their number.
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = _FATAL_MESSAGES_ONLY
    model, gpu = build().serialise(), _gpu_number(device)
    if gpu is None:
        return cast(Session, onnxruntime.InferenceSession(model, options, [_CPU]))
    # This finds the CUDA libraries that pip installed, which are not on the loader's path.
    onnxruntime.preload_dlls()
    # TensorFloat-32 would round the maps differently from the CPU's.
    cuda = _CUDA, {"device_id": gpu, "use_tf32": 0, "cudnn_conv_algo_search": "HEURISTIC"}
    started = onnxruntime.InferenceSession(model, options, [cuda, _CPU])
    # ONNX Runtime falls back to the CPU when it cannot start the GPU.
    if _CUDA not in started.get_providers():
        raise InputError(
            f"onnxruntime-gpu finds no GPU '{device}' here. Check the number, the NVIDIA driver "
            "and the CUDA libraries, or leave out --device to use the CPU."
        )
    return cast(Session, started)


def _start_afresh() -> None:
    """A forked child may have inherited held locks, so it neither uses nor frees those sessions."""
    global _lock
    _lock = threading.RLock()
    _inherited.extend(_sessions.values())
    _sessions.clear()


after_fork(_start_afresh)

"""Timing, and the table of results."""

import ctypes
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).parent
BENCHMARKS = {}
TIMED_OUT = 124
AVX2_ONLY = {
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": "+avx2,+fma,+bmi2",
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
    "OPENBLAS_CORETYPE": "Haswell",
    "FAISS_OPT_LEVEL": "avx2",
    "FAISS_SIMD_LEVEL": "AVX2",
}


def benchmark(function):
    """Register a generator of `Result`s. It gets the data folder and a scratch folder."""
    BENCHMARKS[function.__name__.replace("_", "-")] = function
    return function


@dataclass
class Timing:
    seconds: float
    value: object = None
    megabytes: float | None = None
    stopped: bool = False

    def __add__(self, other):
        peak = max(self.megabytes, other.megabytes)
        return Timing(self.seconds + other.seconds, other.value, peak)

    @property
    def json(self):
        return json.loads(self.value)


@dataclass
class Result:
    what: str
    ours: Timing
    peer_name: str = ""
    peer: Timing | None = None
    note: str = ""

    def __str__(self):
        peer = ["", ""]
        if self.peer:
            costs = ", ".join(filter(None, [_seconds(self.peer), _memory(self.peer)]))
            ratio = f"{self.peer.seconds / self.ours.seconds:.3g}"
            if self.peer.stopped:
                costs, ratio = f"stopped after {costs}", f"over {ratio}"
            peer = [f"{self.peer_name}: {costs}", ratio]
        cells = [self.what, _seconds(self.ours), _memory(self.ours), *peer, self.note]
        return f"| {' | '.join(cells)} |"


def _seconds(timing):
    seconds = timing.seconds
    return f"{seconds * 1000:.3g} ms" if seconds < 0.9995 else f"{seconds:.3g} s"


def _memory(timing):
    return "" if timing.megabytes is None else f"{timing.megabytes:,.0f} MB"


def timed(function, *args, repeat=1, **kwargs):
    """The best of `repeat` calls, with the most memory that they added to this process."""
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    runs, before = [], _peak_megabytes()
    for _ in range(repeat):
        start = time.perf_counter()
        value = function(*args, **kwargs)
        runs.append(time.perf_counter() - start)
    return Timing(min(runs), value, _peak_megabytes() - before)


def _peak_megabytes():
    return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1000


def process(*command, repeat=1, limit=0):
    """The best of `repeat` runs of a program, with its output and peak memory.

    With a `limit`, it is stopped after so many seconds.
    """
    command = ("timeout", limit, *command) if limit else command
    runs = []
    for _ in range(repeat):
        with tempfile.TemporaryDirectory() as folder:
            # A child of this large process would inherit its peak memory, so `time` starts it.
            peak = Path(folder, "peak")
            wrapped = ["/usr/bin/time", "-f", "%M", "-o", peak, *map(str, command)]
            run = timed(subprocess.run, wrapped, capture_output=True, text=True)
            if limit and run.value.returncode == TIMED_OUT:
                return Timing(limit, stopped=True)
            if run.value.returncode:
                raise RuntimeError(f"{command} failed:\n{run.value.stderr}")
            runs.append(Timing(run.seconds, run.value.stdout, int(peak.read_text()) / 1000))
    return min(runs, key=lambda run: run.seconds)


def python(*arguments, **options):
    return process(sys.executable, *arguments, **options)


def viswords(*arguments, repeat=1):
    return process(Path(sys.executable).with_name("viswords"), *arguments, repeat=repeat)


def two_cores_against_one(what, *command):
    """The best of two runs each, taken in turn, because a shared machine's speed drifts."""
    runs = [viswords(*command, "--no-cache", "--jobs", jobs) for jobs in (1, 2, 1, 2)]
    one, two = (min(runs[at::2], key=lambda run: run.seconds) for at in (0, 1))
    return Result(f"{what}, two cores", two, "one core", one)


def train_and_evaluate(train, test, model, *options):
    trained = viswords("train", train, "-o", model, "--no-cache", *options)
    return trained + viswords("evaluate", model, test, "--json", "--no-cache")


def machine():
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    facts = dict(map(str.strip, line.split(":", 1)) for line in lines if ":" in line)
    name = (
        f"{facts.get('model name')} (family {facts.get('cpu family')}, model {facts.get('model')})"
    )
    return f"{name}, {len(os.sched_getaffinity(0))} cores"

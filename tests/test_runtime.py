"""Cached kernels, inherited locks, thread limits, CPU quotas and full disks."""

import builtins
import contextlib
import errno
import importlib.util
import io
import os
import signal
import sys
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor

import numba
import numpy as np
import pytest
from numba.core.caching import IndexDataCacheFile
from numba.core.compiler_lock import global_compiler_lock
from threadpoolctl import threadpool_info, threadpool_limits

import viswords as vw
from viswords.runtime import cores, kernel_cache, thread_limits
from viswords.runtime.locks import OneAtATime
from viswords.runtime.row_store import RowStore
from viswords.runtime.thread_limits import single_threaded_libraries
from viswords.runtime.workers import open_threads

pytestmark = pytest.mark.filterwarnings("ignore:.*fork")


def disk_full(*_):
    raise OSError(errno.ENOSPC, "No space left on device")


@pytest.fixture
def new_kernel(tmp_path, monkeypatch):
    """Load a kernel that multiplies by a factor, as a new run would."""
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "kernels"))

    def load(factor):
        source = "from viswords.runtime.jit import kernel\n@kernel\n"
        source += f"def times(x):\n    return x * {factor}\n"
        path = tmp_path / "scaling.py"
        if not path.exists() or path.read_text() != source:
            path.write_text(source)
        spec = importlib.util.spec_from_file_location("scaling", path)
        module = importlib.util.module_from_spec(spec)
        monkeypatch.setitem(sys.modules, "scaling", module)
        spec.loader.exec_module(module)
        return module.times

    return load


@pytest.mark.parametrize(("factor", "value"), [(300, 5), (2, 0.25)])
def test_a_failed_write_never_serves_old_machine_code(factor, value, new_kernel, monkeypatch):
    assert new_kernel(2)(5) == 10
    assert new_kernel(40)(5) == 200
    with monkeypatch.context() as patch:
        patch.setattr(IndexDataCacheFile, "_save_data", disk_full)
        assert new_kernel(factor)(value) == factor * value
    assert new_kernel(factor)(value) == factor * value
    repaired = new_kernel(factor)
    assert repaired(value) == factor * value and repaired.stats.cache_hits


def test_swapped_data_files_are_noticed(new_kernel, tmp_path):
    times = new_kernel(2)
    assert (times(5), times(0.25)) == (10, 0.5)
    first, second = tmp_path.rglob("*.nbc")
    second.write_bytes(first.read_bytes())
    for value in (5, 0.25):
        assert new_kernel(2)(value) == 2 * value


def test_changed_helpers_compile_again(new_kernel, monkeypatch):
    new_kernel(2)(5)
    monkeypatch.setattr(kernel_cache, "_helpers_digest", lambda: "changed")
    times = new_kernel(2)
    assert times(5) == 10 and not times.stats.cache_hits


@pytest.mark.parametrize("pattern", ["*.nbi", "*.nbc"])
def test_a_damaged_kernel_cache_is_repaired(pattern, new_kernel, tmp_path):
    new_kernel(2)(5)
    [path] = tmp_path.rglob(pattern)
    path.write_bytes(path.read_bytes()[:40])
    assert new_kernel(2)(5) == 10
    repaired = new_kernel(2)
    assert repaired(5) == 10 and repaired.stats.cache_hits


def test_kernels_run_uncached_if_numba_renames_its_private_parts(new_kernel, monkeypatch, tmp_path):
    monkeypatch.delattr(IndexDataCacheFile, "load")
    assert new_kernel(2)(5) == 10
    assert not list(tmp_path.rglob("*.nbc"))


def holds_in_a_child(check):
    pid = os.fork()
    if not pid:
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.alarm(60)
        try:
            os._exit(0 if check() else 1)
        finally:
            os._exit(2)
    return os.waitpid(pid, 0)[1] == 0


@contextlib.contextmanager
def in_another_thread(context, seconds=None):
    """Keep another thread inside `context` for the block, or for so many seconds."""
    entered, finished = threading.Event(), threading.Event()

    def stay():
        with context:
            entered.set()
            finished.wait(seconds)

    thread = threading.Thread(target=stay)
    thread.start()
    entered.wait()
    try:
        yield
    finally:
        finished.set()
        thread.join()


def test_a_child_forked_during_a_compilation_can_compile(new_kernel):
    with in_another_thread(global_compiler_lock, seconds=0.3):
        assert holds_in_a_child(lambda: new_kernel(2)(5) == 10)


def test_a_child_does_not_inherit_another_threads_turn():
    turns = OneAtATime()

    def gets_a_turn():
        with turns.attempt() as is_ours:
            return is_ours

    with in_another_thread(turns.attempt()):
        assert not gets_a_turn()
        assert holds_in_a_child(gets_a_turn)
    assert gets_a_turn()


def blas_counts():
    return {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"}


def counts_inside():
    with single_threaded_libraries:
        return blas_counts()


def test_blas_is_limited_from_any_thread_and_restored_by_the_last():
    with threadpool_limits(2, "blas"), ThreadPoolExecutor(1) as pool:
        assert counts_inside() == pool.submit(counts_inside).result() == {1}
        assert blas_counts() == {2}
        with contextlib.ExitStack() as other:
            with single_threaded_libraries:
                other.enter_context(in_another_thread(single_threaded_libraries))
            assert blas_counts() == {1}
            assert holds_in_a_child(lambda: counts_inside() == {1} and blas_counts() == {2})
        assert blas_counts() == {2}


def test_a_limit_for_one_thread_is_lifted_by_that_thread(monkeypatch):
    class Counts(threading.local):
        value = 8

    counts = Counts()
    library = thread_limits._Library(
        "local", lambda: counts.value, lambda count: setattr(counts, "value", count), True
    )
    monkeypatch.setattr(thread_limits, "_loaded_libraries", lambda: [library])
    with in_another_thread(single_threaded_libraries):
        with single_threaded_libraries:
            with single_threaded_libraries:
                assert counts.value == 1
            assert counts.value == 1
        assert counts.value == 8


@pytest.mark.skipif(sys.platform != "linux", reason="quotas are a Linux feature")
@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"cpu.max": "200000 100000"}, 2),
        ({"cpu.max": "50000 100000"}, 1),
        ({"cpu.max": "max 100000"}, 64),
        ({"cpu/cpu.cfs_quota_us": "250000", "cpu/cpu.cfs_period_us": "100000"}, 3),
        ({"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, 64),
    ],
)
def test_a_containers_quota_sets_the_number_of_threads(files, expected, tmp_path, monkeypatch):
    (tmp_path / "cpu").mkdir()
    for name, content in files.items():
        (tmp_path / name).write_text(content)

    def redirected(call):
        return lambda path, *more, **options: call(
            path.replace("/sys/fs/cgroup", str(tmp_path)) if isinstance(path, str) else path,
            *more,
            **options,
        )

    monkeypatch.delenv("LOKY_MAX_CPU_COUNT", raising=False)
    monkeypatch.setattr(builtins, "open", redirected(open))
    monkeypatch.setattr(os.path, "exists", redirected(os.path.exists))
    monkeypatch.setattr(os, "cpu_count", lambda: 64)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(64)))
    assert cores.usable_cores() == expected
    with open_threads(None) as threads:
        assert threads.count == expected


def test_a_full_scratch_disk_keeps_its_message(tmp_path, monkeypatch):
    class Full(io.BytesIO):
        write = disk_full

    monkeypatch.setattr(tempfile, "TemporaryFile", lambda **_: io.BufferedRandom(Full()))
    with (
        pytest.raises(vw.InputError, match=r"No space left.*--scratch"),
        contextlib.closing(RowStore(tmp_path, budget=0)) as store,
    ):
        store.add(np.zeros(10))


def test_no_usable_temporary_folder(monkeypatch):
    def none_usable():
        raise FileNotFoundError(errno.ENOENT, "No usable temporary directory found")

    monkeypatch.setattr(tempfile, "gettempdir", none_usable)
    with pytest.raises(vw.InputError, match="--scratch"):
        RowStore(budget=0).add(np.zeros(10))

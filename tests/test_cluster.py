"""Against a real scheduler and two workers on loopback."""

import contextlib
import gc
import json
import logging
import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest
from distributed import Client
from pictures import write_classes

import viswords as vw
from viswords.runtime.cluster import open_cluster


@contextlib.contextmanager
def dask(*arguments, folder):
    command = [sys.executable, "-m", "dask", *map(str, arguments), "--host", "127.0.0.1"]
    command += ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    with subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.kill()


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cluster")
    where = "--scheduler-file", folder / "scheduler.json"
    with contextlib.ExitStack() as stack:
        stack.enter_context(dask("scheduler", "--port", 0, *where, folder=folder))
        worker = "worker", *where, "--nthreads", 1, "--no-nanny", "--local-directory", folder
        workers = [stack.enter_context(dask(*worker, folder=folder)) for _ in range(2)]
        client = stack.enter_context(Client(scheduler_file=str(where[1]), set_as_default=False))
        client.wait_for_workers(2, timeout=120)
        yield client, workers


def test_commands_agree_with_local_ones_from_relative_paths(
    cluster, run, train_folder, model_file, tmp_path, monkeypatch
):
    remote = "--scheduler", cluster[0].scheduler.address
    monkeypatch.chdir(train_folder)
    run("train", ".", "-o", tmp_path / "m", "--words", 200, *remote)
    assert (tmp_path / "m").read_bytes() == model_file.read_bytes()
    there, here = (
        run("predict", model_file, "down", "gone.png", *extra, status=1) for extra in (remote, ())
    )
    assert there.output == here.output
    assert json.loads(run("evaluate", model_file, ".", "--json", *remote).stdout)["accuracy"] == 1


@pytest.mark.skipif(not Path("/proc/self/cwd").exists(), reason="needs a path that is per process")
def test_a_path_that_workers_cannot_see(cluster, train_folder, monkeypatch):
    monkeypatch.chdir(train_folder)
    with pytest.raises(vw.InputError, match="worker cannot see"):
        vw.ImageClassifier(scheduler=cluster[0]).fit("/proc/self/cwd")


def test_a_worker_killed_half_way_changes_nothing(cluster, start, run, tmp_path):
    client, workers = cluster
    data = write_classes(tmp_path / "data", 60, shape=(250, 250))

    def tasks_done():
        return sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())

    before = tasks_done()
    process = start(
        "train",
        data,
        "-o",
        tmp_path / "far",
        "--words",
        300,
        "--scheduler",
        client.scheduler.address,
    )
    while tasks_done() < before + 40 and process.poll() is None:
        time.sleep(0.01)
    assert process.poll() is None
    os.kill(workers[0].pid, 9)
    assert process.wait(300) == 0
    run("train", data, "-o", tmp_path / "near", "--words", 300)
    assert (tmp_path / "far").read_bytes() == (tmp_path / "near").read_bytes()


def test_an_unreachable_scheduler(run, model_file, test_folder):
    with socket.socket() as ours:  # bound, so that nothing else is there, but not listening
        ours.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{ours.getsockname()[1]}"
        result = run("predict", model_file, test_folder, "--scheduler", address, status=1)
    assert "no Dask scheduler answers" in result.stderr


@pytest.fixture
def small_cluster(tmp_path):
    """The address, and the processes of a scheduler and its only worker."""
    where = "--scheduler-file", tmp_path / "scheduler.json"
    options = "--nthreads", 1, "--no-nanny", "--local-directory", tmp_path
    with (
        dask("scheduler", "--port", 0, *where, folder=tmp_path) as scheduler,
        dask("worker", *where, *options, folder=tmp_path) as worker,
    ):
        with Client(scheduler_file=str(where[1]), set_as_default=False) as client:
            client.wait_for_workers(1, timeout=120)
            address = client.scheduler.address
        yield address, {"scheduler": scheduler, "worker": worker}


@pytest.mark.parametrize("when", ["during a pass", "between passes"])
@pytest.mark.parametrize(
    ("victim", "stop", "message"),
    [
        ("worker", signal.SIGKILL, "no workers"),
        ("scheduler", signal.SIGKILL, "scheduler was lost"),
        ("scheduler", signal.SIGTERM, "scheduler was lost"),
    ],
)
def test_a_lost_cluster_gives_one_message(
    victim, stop, message, when, small_cluster, monkeypatch, caplog
):
    address, processes = small_cluster
    monkeypatch.setattr("viswords.runtime.cluster._SECONDS_FOR_A_WORKER", 1)
    monkeypatch.setattr(logging.getLogger("distributed"), "propagate", True)
    with pytest.raises(vw.InputError, match=message), open_cluster(address) as cluster:
        results = cluster.map(len, [[None]] * 100)
        assert next(results) == 1
        if when == "between passes":
            assert sum(results) == 99
            results = cluster.map(len, [[None]])
        processes[victim].send_signal(stop)
        processes[victim].wait()
        list(results)
    del results, cluster
    gc.collect()  # asyncio logs a forgotten task's error only when it is collected.
    assert not [record for record in caplog.records if record.exc_info]


def test_slow_tasks_are_awaited_and_their_own_errors_are_kept(small_cluster, monkeypatch):
    def time_out(_):
        raise TimeoutError("a slow disk")

    monkeypatch.setattr("viswords.runtime.cluster._SECONDS_BETWEEN_CHECKS", 0.05)
    with open_cluster(small_cluster[0]) as cluster:
        assert list(cluster.map(lambda item: time.sleep(0.3) or item, [[1], [2]])) == [[1], [2]]
        with pytest.raises(TimeoutError, match="a slow disk"):
            list(cluster.map(time_out, [[1]]))

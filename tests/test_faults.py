"""The cache, signals, pipes, threads and forks."""

import errno
import json
import multiprocessing
import os
import shutil
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import joblib
import numpy as np
import pytest
from pictures import write_classes
from threadpoolctl import threadpool_info

import viswords as vw
from viswords.encoders.histogram import Histogram
from viswords.runtime.cache import Cache


def digest(folder, **options):
    model = vw.ImageClassifier(n_words=30, **options).fit(folder).model_
    return *(each.digest for each in model.channels), model.classifier.digest


def entries(cache_folder):
    return sorted(cache_folder.rglob("*.vwcache"))


@pytest.mark.parametrize("features", ["dense-sift", "sift"])
def test_a_second_run_reads_the_cache_and_gives_the_same_model(features, train_folder, monkeypatch):
    expected = digest(train_folder, features=features, cache=False)
    assert digest(train_folder, features=features) == expected
    monkeypatch.setattr(Histogram, "add", lambda *_: pytest.fail("encoded again"))
    assert digest(train_folder, features=features) == expected


def test_changed_images_and_settings_are_never_served_stale(tmp_path):
    data = write_classes(tmp_path, 3)
    before = digest(data, features="sift")
    stamp = (data / "down/06.png").stat().st_mtime_ns
    shutil.copy(data / "blobs/03.png", data / "down/06.png")
    os.utime(data / "down/06.png", ns=(stamp, stamp))
    for options in (
        {"features": "sift"},
        {"features": vw.SIFT(root=True)},
        {"features": "sift", "max_size": 70},
    ):
        assert before != digest(data, **options) == digest(data, cache=False, **options)


def test_damaged_and_swapped_entries_are_computed_again(train_folder, cache_folder):
    expected = digest(train_folder)
    files = entries(cache_folder)
    for at, path in enumerate(files):
        content = path.read_bytes()
        damage = b"", content[:50], content[:200] + b"\xfe" + content[201:], files[-1].read_bytes()
        path.write_bytes(damage[at % 4])
    assert digest(train_folder) == expected


def test_a_full_disk_costs_only_time(train_folder, cache_folder, monkeypatch):
    def full(path, _):
        path.touch()
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", full)
    assert digest(train_folder) == digest(train_folder, cache=False)
    assert not entries(cache_folder)


def test_the_limit_evicts_what_was_unused_for_longest(tmp_path):
    cache = Cache(tmp_path, 30_000)
    for number in range(100):
        cache.put(bytes([number]), [np.full((10, 100), number, np.uint8)])
        assert cache.get(b"\0")[0].shape == (10, 100)
    cache.shrink_to(cache.limit)
    assert 20_000 < sum(status.st_size for _, status in cache.entries()) <= 30_000
    assert cache.get(b"\1") is None


def test_cache_commands_touch_only_the_caches_own_files(run, train_folder, cache_folder, tmp_path):
    run("train", train_folder, "-o", tmp_path / "m", "--words", 30, "--no-cache")
    assert not list(cache_folder.iterdir())
    run("train", train_folder, "-o", tmp_path / "m", "--words", 30)
    assert json.loads(run("cache", "info", "--json").stdout)["n_entries"] == 30 + 3
    (mine := entries(cache_folder)[0].with_name("notes.txt")).touch()
    run("cache", "clear")
    assert not entries(cache_folder) and mine.exists()


@pytest.fixture(scope="module")
def slow_folder(tmp_path_factory):
    return write_classes(tmp_path_factory.mktemp("slow"), 70, shape=(320, 320))


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_train_keeps_the_old_model_and_resumes(
    stop, start, slow_folder, cache_folder, model_file, tmp_path
):
    (model := tmp_path / "m.vw").write_bytes(model_file.read_bytes())
    command = "train", slow_folder, "-o", model, "--words", 300, "--jobs", 1
    process = start(*command, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    while len(done := entries(cache_folder)) < 5 and process.poll() is None:
        time.sleep(0.01)
    process.send_signal(stop)
    assert "Traceback" not in process.communicate(timeout=30)[1]
    assert process.returncode in (130, -signal.SIGKILL)
    assert list(tmp_path.iterdir()) == [model] and model.read_bytes() == model_file.read_bytes()

    kept = {path: path.stat().st_ino for path in done if "-" in path.name}
    racing = start(*command), start(*command[:3], tmp_path / "other.vw", *command[4:])
    assert [each.wait() for each in racing] == [0, 0]
    assert kept == {path: path.stat().st_ino for path in kept}
    assert model.read_bytes() == (tmp_path / "other.vw").read_bytes()


@pytest.mark.parametrize("command", ["predict", "evaluate"])
def test_a_closed_pipe_is_silent(command, start, classifier, model_file, test_folder):
    classifier.evaluate(test_folder)  # so that no notice of compiling is due
    process = start(command, model_file, test_folder)
    process.stdout.close()
    assert process.stderr.read() == ""


def test_it_runs_with_nowhere_to_write(start, model_file, test_folder, tmp_path):
    """A file stands where each cache folder would go, which stops even root."""
    shutil.copytree(
        Path(vw.__file__).parent, tmp_path / "viswords", ignore=lambda *_: ["__pycache__"]
    )
    for package in tmp_path.rglob("__init__.py"):
        package.with_name("__pycache__").touch()
    environment = {"PYTHONPATH": str(tmp_path), "HOME": str(model_file / "home")}
    process = start("train", test_folder, "-o", tmp_path / "m", "--words", 20, env=environment)
    _, errors = process.communicate()
    assert (
        process.returncode == 0 and errors.startswith("Compiling") and len(errors.splitlines()) == 1
    )


def test_threads_at_once_agree_and_give_blas_its_threads_back(train_folder):
    expected = digest(train_folder, cache=False)
    before = threadpool_info()
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(digest, [train_folder] * 6)) == {expected}
    assert threadpool_info() == before


@pytest.mark.filterwarnings("ignore:.*fork")
def test_fork_and_joblib(classifier, test_folder):
    paths = sorted(test_folder.rglob("*.png"))
    expected = classifier.predict_proba(paths)
    results = joblib.Parallel(2)(joblib.delayed(classifier.predict_proba)(paths) for _ in range(2))
    with multiprocessing.get_context("fork").Pool(1) as pool:
        results.append(pool.apply_async(classifier.predict_proba, [paths]).get(120))
    for found in results:
        np.testing.assert_array_equal(found, expected)

"""What differs between systems and processors. scripts/emulate.sh runs these on Arm and Windows."""

import errno
import json
import os
import platform
import re
import shutil
import subprocess
import sys
import tempfile
import time
import zlib
from pathlib import Path

import numba
import numpy as np
import pytest
from pictures import texture, write_classes
from PIL import Image
from systems import ON_WINDOWS, words_of

import viswords as vw
from viswords.cli import main
from viswords.cli.wildcards import expand_wildcards
from viswords.runtime import dot_products, files, kernel_cache
from viswords.runtime.file_lock import locked
from viswords.settings import Settings
from viswords.shell_command import command_line, train_command
from viswords.vocabulary.search import WIDEST_BYTES, nearest
from viswords.vocabulary.search_kernel import search

ON_X86 = 1230419516, 2622296899
"""The checksums of one picture's descriptors and words, as an x86-64 processor gave them."""

pytestmark = pytest.mark.portable
on_windows = pytest.mark.skipif(not ON_WINDOWS, reason="Only Windows behaves so.")


@pytest.fixture(autouse=True)
def workplace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def as_on_windows(monkeypatch):
    monkeypatch.setattr(sys, "platform", "win32")


@pytest.fixture
def no_training(monkeypatch):
    monkeypatch.setattr("viswords.training.train.train_model", lambda *_: pytest.fail("trained"))


@pytest.mark.parametrize("width", [1, 7, 32, 128, 130, WIDEST_BYTES])
def test_the_dot_product_step_finds_exactly_the_nearest_word(width):
    rng = np.random.default_rng(width)
    points, words = (rng.choice([0, 1, 127, 128, 255], (n, width)) for n in (23, 70))
    points[:2] = words[5:7] = [[0], [255]]
    expected = [((words - point) ** 2).sum(axis=1).argmin() for point in points]
    assert nearest(points.astype(np.uint8), words.astype(np.uint8)).tolist() == expected


def test_dot_products_give_the_descriptors_and_words_of_x86():
    image = np.frombuffer(np.random.RandomState(0).bytes(70 * 90), np.uint8).reshape(70, 90)
    found = vw.DenseSIFT(step=4, sizes=(4, 6)).extract(image).descriptors
    words = nearest(found, found[::7] ^ 3)
    assert (zlib.crc32(found.tobytes()), zlib.crc32(words.tobytes())) == ON_X86


@pytest.mark.skipif(platform.machine().lower() not in ("aarch64", "arm64"), reason="It is not Arm.")
def test_arms_dot_product_instruction_is_in_the_search_kernel():
    known = {"cortex-a72": None, "neoverse-n1": "udot", "neoverse-v1": "usdot"}
    expected = known.get(numba.config.CPU_NAME, dot_products._ARM_INSTRUCTION)
    nearest(*np.zeros((2, 1, 4), np.uint8))
    signature = next(each for each in search.signatures if each[0].dtype == numba.int32)
    # Code that came from the cache cannot be inspected.
    compiled = numba.njit(signature, _nrt=False, error_model="numpy")(search.py_func)
    found = set(re.findall(r"\b(?:u|s|us)dot\b", compiled.inspect_asm(signature)))
    assert found == {expected} - {None}


@pytest.fixture
def locked_folder(monkeypatch):
    """A folder that refuses new files, even to root. Like Windows, it claims to be writable."""
    (folder := Path("locked").absolute()).mkdir()
    refusals = []

    def refusing(real):
        def call(path, *more, **options):
            if Path(path).resolve().is_relative_to(folder.resolve()):
                refusals.append(path)
                assert len(refusals) < 20, "It keeps on trying."
                raise PermissionError(errno.EACCES, "Permission denied")
            return real(path, *more, **options)

        return call

    monkeypatch.setattr(os, "open", refusing(os.open))
    monkeypatch.setattr(Path, "open", refusing(Path.open))
    return folder


@pytest.mark.parametrize(
    "command", ["train -o locked/m.vw", "split -o locked/new", "train -o m.vw --scratch locked"]
)
def test_an_unwritable_folder_is_refused_at_once(
    command, locked_folder, no_training, run, train_folder, monkeypatch
):
    monkeypatch.setattr(tempfile, "TemporaryFile", lambda **_: pytest.fail("This hangs Windows."))
    assert "cannot write here" in run(*command.split(), train_folder, status=1).stderr


def test_kernels_pass_over_an_unwritable_cache_folder(locked_folder, monkeypatch):
    monkeypatch.setattr(tempfile, "TemporaryFile", lambda **_: pytest.fail("This hangs Windows."))
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(locked_folder))
    assert not Path(kernel_cache.cache_for(texture).cache_path).is_relative_to(locked_folder)


def test_wildcards_match_but_brackets_are_part_of_a_name(as_on_windows, monkeypatch):
    monkeypatch.setenv("p", "other")
    Path("set[1]").mkdir()
    for name in ("p1.jpg", "p[1].jpg", "-q.png", "set[1]/a.jpg"):
        Path(name).touch()
    for typed, meant in {
        "p[1].jpg": ["p[1].jpg"],
        "p[12].jpg": ["p[12].jpg"],
        "$p%p%": ["$p%p%"],
        "*.jpg": ["p1.jpg", "p[1].jpg"],
        "p?.jpg": ["p1.jpg"],
        "*.png": ["./-q.png"],
        "*.gif": ["*.gif"],
        "set[1]/*.jpg": [f"set[1]{os.sep}a.jpg"],
        "**/a.jpg": [f"set[1]{os.sep}a.jpg"],
    }.items():
        assert list(expand_wildcards([typed])) == meant
    monkeypatch.setattr(sys, "argv", ["viswords", "predict", "p?.jpg"])
    assert main._arguments() == ["predict", "p1.jpg"]


def test_predict_labels_the_files_that_were_named(start, model_file):
    write_classes(Path("set[1]"), 1)
    shutil.copy("set[1]/across/00.png", "p1.png")
    shutil.copy("set[1]/down/02.png", "p[1].png")
    blobs = "set[1]/blobs/*.png" if ON_WINDOWS else "set[1]/blobs"
    output, _ = start("predict", model_file, "p[1].png", blobs, "--json").communicate()
    found = [(Path(row["path"]).as_posix(), row["label"]) for row in json.loads(output)]
    assert found == [("p[1].png", "down"), ("set[1]/blobs/01.png", "blobs")]


@on_windows
def test_a_model_that_is_open_or_read_only_stops_training_before_it_starts(
    no_training, run, train_folder, model_file
):
    model = Path(shutil.copy(model_file, "m.vw"))
    with model.open("rb"):
        message = run("train", train_folder, "-o", model, status=1).stderr
    assert "m.vw: another program has this open" in message
    model.chmod(0o444)
    assert "read-only" in run("train", train_folder, "-o", model, status=1).stderr
    assert list(Path().iterdir()) == [model] and model.read_bytes() == model_file.read_bytes()


@pytest.mark.parametrize("n_refusals", [2, 99])
def test_a_file_that_is_held_is_waited_for_briefly(n_refusals, classifier, monkeypatch):
    classifier.save("m.vw")
    refusal, pauses = PermissionError(errno.EACCES, "In use"), []
    refusal.winerror = 32

    def rename(*_):
        if len(pauses) < n_refusals:
            raise refusal

    monkeypatch.setattr(files, "sys", type("Windows", (), {"platform": "win32"}))
    monkeypatch.setattr(Path, "rename", rename)
    monkeypatch.setattr(time, "sleep", pauses.append)
    if n_refusals == 2:
        classifier.save("m.vw")
    else:
        with pytest.raises(vw.InputError, match=r"m\.vw: another program has this open"):
            classifier.save("m.vw")
    assert 0 < sum(pauses) < 3


def test_a_closed_pipe_prints_no_error(start, model_file):
    process = start("info", model_file)
    process.stdout.close()
    assert process.stderr.read() == "" and process.wait() == 1


def test_only_a_nameless_invalid_argument_means_a_closed_pipe(as_on_windows, capsys):
    assert main._is_closed_pipe(OSError(errno.EINVAL, "Invalid argument"))
    assert not main._is_closed_pipe(OSError(errno.EINVAL, "Invalid argument", "a?.vw"))
    assert not main._is_closed_pipe(OSError(errno.ENOSPC, "No space left on device"))


def test_redirected_errors_are_utf8(start):
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    _, errors = start("info", "猫é.vw", env=environment, text=False).communicate()
    assert "猫é.vw".encode() in errors


def test_commands_for_windows_have_double_quotes(as_on_windows):
    assert command_line([r"C:\data\猫", "my photos", "R&D", "1,2", "it's", "a b\\"]) == (
        r'''C:\data\猫 "my photos" "R&D" "1,2" "it's" "a b\\"'''
    )
    first, comment = train_command(Settings.of(features=vw.DenseSIFT(step=3))).splitlines()
    assert "#" not in first and comment.startswith("# and in Python: features=")


def test_this_systems_shell_reads_printed_commands_back():
    words = ["my photos", "R&D (old)", "it's", "1,2", "12.5%", "a^b;c", "set[1]", "a b\\", ""]
    Path("show.py").write_text("import json, sys; print(json.dumps(sys.argv[1:]))")
    command = command_line([sys.executable, "show.py", *words])
    assert json.loads(subprocess.check_output(command, shell=True)) == words


def test_from_masks_to_tiles_to_a_check_a_model_and_a_map(run):
    folder = Path("my scenes [1]")
    (folder / "masks").mkdir(parents=True)
    for seed in range(3):
        scene = np.hstack([texture(kind, seed, (128, 128)) for kind in ("across", "down")])
        Image.fromarray(scene).save(folder / f"{seed}.png")
        mask = np.repeat(np.uint8([[1, 2]]), 128, axis=1).repeat(128, axis=0)
        Image.fromarray(mask).save(folder / f"masks/{seed}.png")
    scenes = [folder / f"{seed}.png" for seed in range(3)]
    cutting = ["--classes", "1=across,2=down", "--size", "64", "--step", "64"]
    advice = run("tiles", *scenes[:2], "--masks", folder / "masks", *cutting, "-o", "my tiles")
    run(*words_of(advice.stdout.split("Next: viswords ")[1]), "--words", 60)

    checked = json.loads(run("check", "my tiles/tiles.csv", "--json", "-o", "check.html").stdout)
    assert checked["near_copies"] == checked["unusable"] == [] and Path("check.html").exists()

    for _ in range(2):  # The second run replaces the files of the first.
        run("map", "model.vw", scenes[2], "-o", "map.tif", "--step", 32, "--min-score", 0)
    with Image.open("map.tif") as written:
        labels = np.asarray(written)
    assert (labels[:, :3] == 1).all() and (labels[:, -3:] == 2).all()


def test_an_index_is_built_changed_and_searched(run):
    write_classes(Path("data"), 2, shape=(96, 96))
    run("index", "data/across", "data/blobs", "-o", "photos.vwi")
    run("index", "--add", "data/down", "-o", "photos.vwi")
    [hit] = vw.ImageIndex.load("photos.vwi").search("data/down/05.png", top=1)
    assert Path(hit.path).samefile("data/down/05.png")
    assert sorted(path.name for path in Path().iterdir()) == ["data", "photos.vwi"]


def test_two_commands_take_turns_at_one_index(run, start):
    write_classes(Path("data"), 2, shape=(96, 96))
    run("index", "data/blobs", "-o", "photos.vwi")
    with locked("photos.vwi"):
        adding = [
            start("index", "--add", f"data/{name}", "-o", "photos.vwi")
            for name in ("across", "down")
        ]
        assert all("Waiting" in process.stderr.readline() for process in adding)
    assert [process.wait() for process in adding] == [0, 0]
    assert len(vw.ImageIndex.load("photos.vwi")) == 6
    assert sorted(path.name for path in Path().iterdir()) == ["data", "photos.vwi"]

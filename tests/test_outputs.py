"""What commands and `save` may replace, and what they must leave alone."""

import errno
import os
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest
from matplotlib.figure import Figure
from pictures import write_classes
from PIL import Image

import viswords as vw
from viswords.report.figures import save_figure

PHOTO = "data/blobs/04.png"
COMPARE = "compare data --words 20 --folds 2 --sizes 5 --methods mi"
WRITERS = {
    "model": "train data --words 20",
    "vectors": "encode m.vw data",
    "page": "report m.vw data",
    "figure": f"explain m.vw {PHOTO}",
    "index": "index data --replace",
}


@pytest.fixture(autouse=True)
def workplace(tmp_path, monkeypatch, model_file):
    monkeypatch.chdir(tmp_path)
    write_classes(Path("data"), 4)
    shutil.copy(model_file, "m.vw")


def snapshot():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.fixture
def refused(run):
    def check(command, message):
        before = snapshot()
        result = run(*command.split(), status=1)
        assert message in result.stderr and not result.stdout
        assert snapshot() == before

    return check


def test_each_command_replaces_its_own_kind_and_no_other(run, refused):
    for kind, command in WRITERS.items():
        Path(kind).touch()
        for _ in range(2):
            run(*command.split(), "-o", kind)
    Path("notes").write_text("<!doctype html><title>On viswords</title>")
    shutil.copy(PHOTO, "photo.png")
    np.savez("own.npz", paths=[1], labels=[2])
    with zipfile.ZipFile("backup.zip", "w") as archive:
        for kind in WRITERS:
            archive.write(kind)
    shutil.copy("index", "i.vwi")
    for kind, command in [*WRITERS.items(), ("figure", f"search i.vwi {PHOTO}")]:
        for other in {*WRITERS, "notes", "photo.png", "own.npz", "backup.zip"} - {kind}:
            refused(f"{command} -o {other}", "is not replaced")


@pytest.mark.parametrize("link", [os.symlink, os.link])
@pytest.mark.parametrize("command", WRITERS.values())
def test_no_command_writes_over_an_input_through_a_link(command, link, refused):
    Path(PHOTO).write_bytes(b"")  # so that only its being an input protects it
    link(PHOTO, "link.png")
    refused(f"{command} -o link.png", "also an input")


def test_the_images_of_a_table_and_of_an_index_are_inputs(run, refused):
    run("explain", "m.vw", PHOTO, "-o", "data/down/why.png")
    run("split", "data", "-o", ".")
    run("index", "data", "-o", "index")
    refused(f"explain m.vw {PHOTO} --data data -o data/down/why.png", "also an input")
    refused(f"explain m.vw {PHOTO} --data test.csv -o test.csv", "also an input")
    refused(f"search index {PHOTO} -o data/down/why.png", "also an input")
    refused("split train.csv -o . --replace", "also an input")
    Path("train.csv").rename("folds.csv")
    refused("compare folds.csv -o .", "also an input")


@pytest.mark.parametrize("name", ["f.png", "f.JPG", "f.jpeg", "f.svg", "f.pdf", "f"])
def test_only_our_own_figures_are_replaced_in_each_format(name):
    figure = Figure((4, 4))
    figure.add_subplot().imshow(np.random.default_rng(0).random((400, 400, 3)))
    save_figure(figure, name)
    first = Path(name).read_bytes()
    save_figure(Figure((1, 1)), name)
    assert Path(name).read_bytes() != first
    figure.savefig(name, format=Path(name).suffix[1:].lower() or "png")
    with pytest.raises(vw.InputError, match="not a figure that viswords drew"):
        save_figure(figure, name)


@pytest.mark.parametrize(
    ("command", "names"),
    [
        (COMPARE, "folds.csv results.csv results.json results.png report.html"),
        ("reproduce ranking data --quick", "paper.csv timing.csv progress.jsonl results.csv"),
        ("reproduce topics data --quick", "categories.csv"),
        ("split data --replace", "train.csv test.csv"),
        ("demo", "demo.vw report.html test/moon/x308_y000.png"),
    ],
)
def test_a_foreign_file_in_the_output_folder_stops_all_writing(command, names, refused):
    for name in names.split():
        (file := Path("out", name)).parent.mkdir(parents=True, exist_ok=True)
        file.write_text("my,own\n")
        refused(f"{command} -o out", f"{name}: this file exists")
        file.unlink()


def test_compare_replaces_its_earlier_results(run):
    run(*COMPARE.split(), "-o", "out")
    run(*COMPARE.split(), "--sizes", 7, "-o", "out")
    assert "mi,7," in Path("out/results.csv").read_text()


def test_the_demos_tiles_are_known_by_their_pixels():
    from viswords.data.demo_images import write_demo_images

    assert write_demo_images(Path("out")) == write_demo_images(Path("out"))
    Image.new("L", (96, 96)).save("out/train/moon/x000_y000.png")
    with pytest.raises(vw.InputError, match="not a tile of the demo"):
        write_demo_images(Path("out"))


def test_python_replaces_its_own_kind_only(classifier, test_folder):
    def report(path):
        classifier.report(test_folder, output=path)

    savers = {"model": classifier.save, "index": vw.ImageIndex.build("data").save, "page": report}
    for name, save in savers.items():
        save(name)
        whole = Path(name).read_bytes()
        Path(name).write_bytes(whole[:2000])
        save(name)
        assert Path(name).read_bytes() == whole
    before = snapshot()
    for name, save in savers.items():
        for other in {*savers, PHOTO} - {name}:
            with pytest.raises(vw.InputError, match=other):
                save(other)
    assert snapshot() == before


def test_rebuilding_an_index_needs_replace(run, refused):
    run("index", "data", "-o", "index")
    refused("index data/blobs -o index", "--replace")
    run("index", "data/blobs", "-o", "index", "--replace")
    assert len(vw.ImageIndex.load("index")) == 4
    run("index", "data", "-o", "index", "--replace", "--add", status=2)


def test_changes_to_an_index_at_once_are_all_kept(run, start):
    from viswords.runtime.file_lock import locked

    run("index", "data/blobs", "-o", "index")
    Path("link").symlink_to("index")
    before = set(snapshot())
    with locked("index"):
        processes = [
            start("index", "--add", "data/across", "-o", "index"),
            start("index", "--add", "data/down", "-o", "link"),
            start("index", "--remove", PHOTO, "-o", "index"),
        ]
        assert all("Waiting" in process.stderr.readline() for process in processes)
    assert [process.wait() for process in processes] == [0, 0, 0]
    assert len(vw.ImageIndex.load("index")) == 11
    assert set(snapshot()) == before


def test_changing_a_split_needs_replace(run, refused):
    run("split", "data", "-o", "out")
    first, inode = snapshot(), Path("out/test.csv").stat().st_ino
    run("split", "data", "-o", "out")
    assert Path("out/test.csv").stat().st_ino == inode
    Path("out/test.csv").unlink()
    refused("split data -o out --test-size 50%", "--replace")
    run("split", "data", "-o", "out")
    assert snapshot() == first
    run("split", "data", "-o", "out", "--test-size", "50%", "--replace")
    assert len(vw.load_dataset("out/test.csv")) == 6 and set(snapshot()) == set(first)


@pytest.mark.parametrize(
    ("owner", "step", "failing_call"),
    [(os, "fsync", 1), (os, "fsync", 2), *((Path, "replace", call) for call in (1, 2, 3, 4))],
)
def test_a_failed_split_keeps_both_old_tables(owner, step, failing_call, run, refused, monkeypatch):
    run("split", "data", "-o", "out")
    real, calls = getattr(owner, step), []

    def fail_once(*arguments):
        calls.append(arguments)
        if len(calls) == failing_call:
            raise OSError(errno.ENOSPC, "No space left on device")
        return real(*arguments)

    monkeypatch.setattr(owner, step, fail_once)
    refused("split data -o out --test-size 50% --replace", "No space left")

"""Paths that start with a tilde or a dash, or are not UTF-8."""

import html
import os
import re
import shlex
import shutil
from pathlib import Path

import pytest
from pictures import write_classes

import viswords as vw

PHOTO = "data/blobs/04.png"
SMALL_COMPARISON = "--words 20 --folds 2 --sizes 5 --methods mi"


@pytest.fixture(autouse=True)
def workplace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    Path("home").mkdir()
    write_classes(Path("data"), 4)


def test_a_tilde_means_the_home_folder(run):
    for command in (
        "train data --words 20 -o ~/m.vw",
        "info ~/m.vw",
        "encode ~/m.vw data -o ~/v.npz",
        "report ~/m.vw data -o ~/r.html",
        f"explain ~/m.vw {PHOTO} -o ~/why.png",
        "index data/blobs -o ~/i.vwi",
        "index --add data -o ~/i.vwi",
        f"search ~/i.vwi {PHOTO} -o ~/hits.png",
        "split data -o ~/split",
        f"compare data {SMALL_COMPARISON} -o ~/compared",
    ):
        run(*command.split())
    vw.load("~/m.vw").save(Path("~/copy.vw"))
    vw.ImageIndex.load(Path("~/i.vwi")).save("~/copy.vwi")
    assert len(list(Path("home").iterdir())) == 10
    assert sorted(path.name for path in Path().iterdir()) == ["data", "home"]


def test_other_tildes_are_part_of_the_name(run, classifier):
    classifier.save("~draft.vw")
    run("split", "data", "-o", "./~")
    assert Path("~draft.vw").exists() and Path("~/test.csv").exists()


def test_names_that_are_not_utf8_give_figures_and_a_valid_page(run):
    folder = Path("data/blobs").rename(os.fsdecode(b"data/caf\xe9"))
    run("train", "data", "-o", "m.vw", "--words", 40, "--topics", 12, "--topics-by", "labels")
    run("index", "data", "-o", "i.vwi")
    run("report", "m.vw", "data", "-o", "r.html")
    assert r"caf\udce9" in Path("r.html").read_text("utf-8")
    assert r"caf\udce9" in run("explain", "m.vw", folder / "04.png", "-o", "why.svg").stdout
    run("search", "i.vwi", folder / "04.png", "--json", "-o", "hits.png")
    assert "not UTF-8" in run("split", "data", "-o", "out", status=1).stderr


def test_printed_commands_run_when_names_start_with_a_dash(run, model_file):
    Path("data").rename("-d")
    shutil.copy(model_file, "-m.vw")
    advice = run("compare", *SMALL_COMPARISON.split(), "--", "-d").stdout.splitlines()[-1]
    run("report", "-o", "-r.html", "--", "-m.vw", "-d")
    shown = html.unescape(re.search("<pre>(.*)</pre>", Path("-r.html").read_text(), re.S)[1])
    for command in (advice, *shown.replace("TRAINING_DATA", "./-d").splitlines()):
        assert "Wrote" in run(*shlex.split(command)[1:]).stdout


def test_the_demos_commands_name_its_files(run):
    lines = run("demo", "-o", "-my demo").stdout.splitlines()
    commands = [shlex.split(line)[2:] for line in lines if line.startswith("$")]
    assert [command[0] for command in commands] == ["train", "evaluate", "report"]
    for command in commands:
        assert command[1].startswith("./-my demo/") and Path(command[1]).exists()

import csv
import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from pictures import write_classes
from PIL import Image

import viswords as vw
from viswords.cli.main import viswords


def rows_of(result):
    return list(csv.DictReader(result.stdout.splitlines()))


@pytest.mark.parametrize("jobs", [1, 2, 5])
def test_train_writes_the_same_bytes_as_python_with_any_jobs(
    jobs, run, train_folder, model_file, tmp_path
):
    run(
        "train", train_folder, "-o", tmp_path / "m.vw", "--words", 200, "--jobs", jobs, "--no-cache"
    )
    assert (tmp_path / "m.vw").read_bytes() == model_file.read_bytes()


def test_options_override_a_preset_and_shrinking_is_announced(run, train_folder, tmp_path):
    options = "--preset", "phow", "--words", 40, "--keep", "50%", "--topics", 5, "--max-size", 60
    assert "Shrank 30 of 30" in run("train", train_folder, "-o", tmp_path / "m", *options).stderr
    found = json.loads(run("info", tmp_path / "m", "--json").stdout)
    assert (found["n_words"], found["n_features"]) == (20, 5 * 20 * 3)
    assert "chi2" in run("info", tmp_path / "m").stdout


def test_predict_gives_paths_as_given_and_pythons_probabilities(
    run, classifier, model_file, test_folder, monkeypatch
):
    monkeypatch.chdir(test_folder)
    rows = rows_of(run("predict", model_file, "./down/08.png", "./across/"))
    paths = [row["path"] for row in rows]
    assert paths[:2] == ["./down/08.png", "./across/00.png"]
    assert [row["label"] for row in rows] == ["down"] + ["across"] * 4
    expected = classifier.predict_proba(paths).max(axis=1)
    np.testing.assert_allclose([float(row["score"]) for row in rows], expected, atol=1e-5)
    top = json.loads(run("predict", model_file, paths[0], "--top", 9, "--json").stdout)
    assert len(top) == 3 and sum(row["score"] for row in top) == pytest.approx(1)
    assert rows_of(run("predict", model_file, paths[0], "--min-score", 1))[0]["label"] == ""


def test_predict_and_encode_go_on_past_a_bad_file(
    run, classifier, model_file, test_folder, tmp_path
):
    (tmp_path / "bad.png").write_text("no image")
    Image.new("L", (50, 50)).save(tmp_path / "blank.png")
    paths = tmp_path / "bad.png", tmp_path / "blank.png", "gone.png", test_folder / "down/08.png"
    result = run("predict", model_file, *paths, status=1)
    assert [row["label"] for row in rows_of(result)] == ["", "down"]
    assert all(text in result.stderr for text in ("bad.png", "gone.png", "2 files could not"))
    for flags in ([], ["--counts"]):
        run("encode", model_file, *paths, "-o", tmp_path / "v.npz", *flags, status=1)
        with np.load(tmp_path / "v.npz") as saved:
            assert saved["paths"].tolist() == list(map(str, paths[1::2]))
            np.testing.assert_array_equal(
                saved["vectors"], classifier.encode(paths[1::2], counts=bool(flags))
            )


def test_train_and_evaluate_name_and_count_an_unreadable_image(run, tmp_path):
    data = write_classes(tmp_path / "data", 3)
    (data / "down/bad.jpg").write_text("no image")
    assert "bad.jpg" in run("train", data, "-o", tmp_path / "m", "--words", 20).stderr
    assert json.loads(run("info", tmp_path / "m", "--json").stdout)["training"]["n_unreadable"] == 1
    found = json.loads(run("evaluate", tmp_path / "m", data, "--json").stdout)
    assert (found["n_images"], found["n_unreadable"], found["accuracy"]) == (9, 1, 1)


def test_formulas_stay_text_through_split_train_and_predict(run, tmp_path):
    data = write_classes(tmp_path / "data", 4)
    (data / "down").rename(data / "=SUM(1,2)")
    run("split", data, "-o", tmp_path / "parts")
    run("train", tmp_path / "parts/train.csv", "-o", tmp_path / "m", "--words", 20)
    image = data / "=SUM(1,2)/08.png"
    assert rows_of(run("predict", tmp_path / "m", image))[0]["label"] == "'=SUM(1,2)"
    assert (
        json.loads(run("predict", tmp_path / "m", image, "--json").stdout)[0]["label"]
        == "=SUM(1,2)"
    )
    assert "=SUM(1,2)" in run("evaluate", tmp_path / "m", tmp_path / "parts/test.csv").stdout


def test_split_keeps_a_subfolder_together_across_classes(run, tmp_path):
    data = write_classes(tmp_path / "data", 8)
    for path in list(data.rglob("*.png")):
        (folder := path.parent / f"patient{int(path.stem) % 4}").mkdir(exist_ok=True)
        path.rename(folder / path.name)
    run("split", data, "-o", tmp_path, "--group-by", "folder")
    train, test = (vw.load_dataset(tmp_path / name) for name in ("train.csv", "test.csv"))
    assert (len(train), len(test)) == (18, 6)
    assert not set(train.groups["group"]) & set(test.groups["group"])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("train nowhere -o m", "nowhere: there is no such"),
        ("train empty -o m", "holds no images"),
        ("train data/down -o m", "not in class subfolders"),
        ("train one -o m", "only one class"),
        ("train data -o m --features dense-sift --words 90000", "distinct descriptors"),
        ("train data -o no/m", "cannot write here"),
        ("train data -o data", "also an input"),
        ("train data -o m --keep 0", "1 or more"),
        ("train data -o m --words 9 --topics 10", "only 9 words"),
        ("train data -o m --range 5,1", "a higher number"),
        ("train data -o m --words 9 --classifier knn --neighbours 7", "only 6 training"),
        ("predict data/down/04.png data", "not a viswords model"),
        ("predict m empty", "no image files"),
        ("info m", "No such file"),
    ],
)
def test_bad_input_gets_one_message(arguments, message, run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_classes(Path("data"), 2)
    Path("empty").mkdir()
    shutil.copytree("data/down", "one/down")
    result = run(*arguments.split(), status=1)
    assert message in result.stderr and len(result.stderr.splitlines()) == 1
    assert not result.stdout and not Path("m").exists()


@pytest.mark.parametrize("name", viswords.list_commands(None))
def test_every_help_has_an_example(name, run):
    assert f"  viswords {name}" in run(name, "--help").stdout


@pytest.mark.parametrize(
    ("command", "banned"), [("--help", "numpy"), ("info", "numpy"), ("predict", "sklearn")]
)
def test_quick_commands_import_little(command, banned, model_file, test_folder):
    arguments = {"--help": [], "info": [model_file], "predict": [model_file, test_folder]}[command]
    python = sys.executable, "-X", "importtime", "-m", "viswords"
    done = subprocess.run(
        [*python, command, *arguments], capture_output=True, text=True, check=True
    )
    assert banned not in done.stderr


def test_the_demo_tests_on_regions_that_it_did_not_train_on(run, tmp_path):
    run("demo", "-o", tmp_path)
    train, test = (
        {int(p.name[1:4]) for p in (tmp_path / part).rglob("*.png")} for part in ("train", "test")
    )
    assert max(train) + 96 <= min(test)
    assert vw.load(tmp_path / "demo.vw").evaluate(tmp_path / "test").summary()["accuracy"] > 0.85


def test_evaluate_groups_as_training_did(run, train_folder, test_folder, tmp_path):
    for name, folder in {"train": train_folder, "test": test_folder}.items():
        rows = (f"{path},{path.parent.name},{int(path.stem) % 2}" for path in folder.rglob("*.png"))
        (tmp_path / f"{name}.csv").write_text("\n".join(["path,label,animal", *rows]))
    run(
        "train", tmp_path / "train.csv", "-o", tmp_path / "m", "--words", 20, "--group-by", "animal"
    )
    found = json.loads(run("evaluate", tmp_path / "m", tmp_path / "test.csv", "--json").stdout)
    assert found["groups_in_training"] == ["animal 0", "animal 1"]
    assert "cannot be found" in run("evaluate", tmp_path / "m", test_folder).stderr

"""Data frames and tables as input, and results in a notebook."""

import base64
import io
import json
import os
import pickle
import re
import sys
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest
from IPython.core.formatters import DisplayFormatter
from pictures import write_classes
from PIL import Image

import viswords as vw
from viswords.data.sources import as_dataset, as_images

HOSTILE = "<script>alert(1)</script>"
either_library = pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame], ids=["pd", "pl"])


@pytest.fixture
def paths(tmp_path, monkeypatch):
    """Twelve images, four of each class, named from the working directory."""
    monkeypatch.chdir(tmp_path)
    write_classes(Path("photos"), 4)
    return sorted(map(str, Path("photos").glob("*/*")))


def classes_of(paths):
    return [Path(path).parent.name for path in paths]


def content(dataset):
    labels = dataset.labels
    return list(dataset.images), labels.classes, labels.tolist(), labels.multilabel, dataset.groups


@either_library
@pytest.mark.filterwarnings("ignore::viswords.ViswordsWarning")
@pytest.mark.parametrize("seed", range(12))
def test_a_frame_is_read_as_its_csv_file_is(paths, make, seed):
    rng = np.random.default_rng(seed)
    rows = rng.choice(paths, 12, replace=seed % 4 == 0).tolist()
    columns = {str(rng.choice(["path", "File name", "scan"])): rows}
    if seed % 3:
        columns["Class"] = rng.choice(["cat", "sea horse", "é"], 12).tolist()
    else:
        columns |= {name: (rng.random(12) < 0.5).tolist() for name in ("cat", "dog", "fox")}
    columns["patient_id"] = [paths.index(row) // 2 + 10 for row in rows]
    columns["split"] = ["train", "train", "test"] * 4
    pd.DataFrame(columns).to_csv("table.csv")
    for split in ("train", "test", "all"):
        expected = content(vw.load_dataset("table.csv", split=split))
        assert content(vw.load_dataset(make(columns), split=split)) == expected
        assert content(vw.load_dataset(pd.read_csv("table.csv"), split=split)) == expected
    with pytest.raises(vw.InputError, match=r"splits the images.*load_dataset\(frame, split="):
        as_dataset(make(columns))


@pytest.mark.parametrize(
    "column",
    [
        lambda values: pd.Series(values),
        lambda values: pd.Series(values, dtype="category"),
        lambda values: pd.Series(values, dtype="Int64"),
        lambda values: pd.Series(values, dtype=float),
        lambda values: pl.Series(values, dtype=pl.UInt8),
    ],
)
def test_whole_numbers_stay_numbers_in_their_own_order(paths, column):
    labels = column(values := [10, 2, 0] * 4)
    make = pd.DataFrame if isinstance(labels, pd.Series) else pl.DataFrame
    found = as_dataset(make({"path": paths, "label": labels})).labels
    assert repr(found.classes) == "(0, 2, 10)"
    assert found.tolist() == values


@either_library
def test_lists_truths_and_gaps(paths, make):
    lists = [[10, 2], [], None, [2]] * 3
    patients = [1.0, 1.0, float("nan"), None] * 3
    with pytest.warns(vw.ViswordsWarning):
        data = as_dataset(make({"path": paths, "labels": lists, "patient": patients}))
    assert data.labels.tolist() == [[2, 10], [], [], [2]] * 3
    assert data.groups == {"patient": ["1", "1", "", ""] * 3}
    truths = as_dataset(make({"path": paths, "label": [True, False] * 6}))
    assert repr(truths.labels.classes) == "(False, True)"
    marks = make({"cat": [1, 0] * 6, "dog": [1, 1] * 6})
    assert as_dataset(paths, marks).labels.tolist() == [["cat", "dog"], ["dog"]] * 6


def test_a_pandas_index_neither_reorders_rows_nor_hides_a_column(paths):
    columns = {"path": map(Path, paths), "label": classes_of(paths), "patient": list("abcdef") * 2}
    frame = pd.DataFrame(columns).sample(9, random_state=0)
    data = as_dataset(frame)
    assert data.images == [paths[at] for at in frame.index]
    assert data.labels.tolist() == classes_of(data.images)
    assert content(as_dataset(frame.set_index(["patient", "path"]))) == content(data)
    frame.loc[frame.index[3], "label"] = pd.NA
    with pytest.raises(vw.InputError, match=f"row {frame.index[3]}: the label is empty"):
        as_dataset(frame)


@either_library
def test_labels_beside_a_frame_go_row_for_row_and_keep_its_groups(paths, make):
    rows, patients = [*paths, paths[0]], [*"aabbccddeeff", "a"]
    frame = make(
        {"path": rows, "label": ["old"] * 13, "kind": classes_of(rows), "patient": patients}
    )
    expected = (rows, ("across", "blobs", "down"), classes_of(rows), False, {"patient": patients})
    assert content(as_dataset(frame, frame["kind"])) == expected
    assert content(as_dataset(frame["path"], frame["kind"], frame["patient"]))[:4] == expected[:4]
    assert as_dataset(frame, "kind").labels.tolist() == classes_of(paths)
    assert list(as_dataset(frame, frame["kind"], groups="kind").groups) == ["kind"]
    with pytest.raises(vw.InputError, match="13 images, but 'labels' has 2"):
        as_dataset(frame, [0, 1])
    with pytest.raises(vw.InputError, match="no column 'breed'"):
        as_dataset(frame, "breed")
    with pytest.warns(vw.ViswordsWarning, match="all rows are used"):
        as_dataset(make({"path": paths, "split": ["train", "test"] * 6}), classes_of(paths))


def test_bad_frames_are_explained(paths):
    for columns, message in (
        ({"path": [], "label": []}, "no rows"),
        ({"path": [None], "label": [None]}, "no rows"),
        ({"path": ["gone.png"], "label": ["a"]}, r"gone.png \(row 0\).*working directory"),
        ({"path": [paths[0], None], "label": ["a", "b"]}, "row 1: the path is empty"),
        ({"image": [np.zeros((9, 9))], "label": ["a"]}, "'image' holds arrays"),
        ({"path": ["a\0.png"], "label": ["a"]}, "no file here can have the name"),
        ({"path": paths}, "which column holds the labels"),
    ):
        with pytest.raises(vw.InputError, match=message):
            as_dataset(pd.DataFrame(columns))


@either_library
def test_the_whole_job_from_a_frame(paths, make):
    numbers = [10] * 4 + [2] * 4 + [0] * 4
    frame = make({"path": paths, "label": numbers})
    model = vw.ImageClassifier(n_words=50).fit(frame)
    twin = vw.ImageClassifier(n_words=50).fit(paths, numbers)
    assert np.array_equal(model.predict_proba(frame), twin.predict_proba(paths))
    assert model.predict(frame).tolist() == numbers
    pd.DataFrame({"path": paths, "label": numbers}).to_csv("table.csv")
    assert model.score(frame) == model.score("table.csv") == 1
    assert [len(part) for part in vw.split(frame)] == [9, 3]


@either_library
@pytest.mark.filterwarnings("ignore::viswords.ViswordsWarning")
def test_a_data_set_survives_being_a_frame(paths, make):
    library = make.__module__.split(".")[0]
    for labels in (classes_of(paths), [10, 2] * 6, [["a b", "c"], [], ["c"]] * 4):
        data = as_dataset(paths, labels, groups=[1, 2, 3, None] * 3)
        assert content(as_dataset(data.to_frame(library))) == content(data)
    assert list(data.take([]).to_frame(library).columns) == ["path", "label", "group"]


@pytest.mark.parametrize(
    "text",
    ["path\n{0}\n{1}\n{0}", "{0}\n{1}\n{0}", "Photos\n\nFile;\n{0};\n{1};\n{0};",
     "label\tsplit\timage\n\ttest\t{0}\nb\ttrain\t{1}\nc\ttest\t{0}"],
)  # fmt: skip
def test_a_table_without_labels_lists_images_row_for_row(paths, text):
    Path("photos/list.csv").write_text(text.format("down/00.png", "across/01.png"))
    Path(paths[-1]).replace("photos/down/00.png")
    Path(paths[0]).replace("photos/across/01.png")
    wanted = [str(Path("photos", name)) for name in ("down/00.png", "across/01.png", "down/00.png")]
    assert as_images("photos/list.csv") == wanted


def test_prediction_goes_on_past_a_missing_row(paths, classifier, model_file, run):
    rows = [paths[5], "gone.png", paths[0]]
    found = classifier.classify(pl.DataFrame({"file": rows}).lazy())
    assert [each.error is None for each in found] == [True, False, True]
    book = openpyxl.Workbook()
    for row in ["path", *rows]:
        book.active.append([row])
    book.save("list.xlsx")
    result = run("predict", model_file, "list.xlsx", paths[9], "--json", status=1)
    assert [row["path"] for row in json.loads(result.stdout)] == [paths[5], paths[0], paths[9]]
    assert "gone.png" in result.stderr


def test_a_guessed_folder_is_named_even_if_it_lacks_some_images(paths):
    with pytest.warns(vw.ViswordsWarning, match="taken from photos"):
        found = as_images(pd.DataFrame({"path": [os.path.relpath(paths[0], "photos"), "gone.png"]}))
    assert found[0] == paths[0]


def test_encode_takes_a_table_and_its_folder(paths, classifier, model_file, run):
    Path("tables").mkdir()
    Path("tables/list.tsv").write_text("\n".join(["path", *paths[:2]]))
    command = ("encode", model_file, "tables/list.tsv", "-o", "out.npz")
    assert "--images" in run(*command, status=1).stderr
    run(*command, "--images", ".")
    with np.load("out.npz") as saved:
        assert np.array_equal(saved["vectors"], classifier.encode(paths[:2]))


def shown(result):
    forms, _ = DisplayFormatter().format(result)
    assert forms["text/plain"] == repr(result)
    assert len(repr(result)) < 350
    assert "<script>" not in forms["text/html"]
    return forms["text/html"]


def picture_in(page):
    return Image.open(io.BytesIO(base64.b64decode(re.search(r'base64,([^"]+)', page)[1])))


def test_results_are_short_and_tidy(paths):
    data = as_dataset(paths * 50, [f"{HOSTILE}{at % 300}" for at in range(600)])
    assert "&lt;script&gt;" in shown(data)
    assert "290 more rows" in shown(data.labels)
    features = vw.DenseSIFT().extract(paths[0])
    assert np.array_equal(features.to_frame()[["x", "y"]], features.xy)
    counts = np.random.default_rng(0).poisson(1, (40, 500))
    ranking, topics = vw.rank_words(counts, [0, 1] * 20), vw.cocluster(counts, 5)
    assert ranking.to_frame()["word"].tolist() == ranking.order.tolist()
    assert ranking.to_frame()["score"].is_monotonic_decreasing
    assert topics.to_frame("polars")["topic"].to_list() == topics.word_labels.tolist()
    assert all("<table>" in shown(result) for result in (features, ranking, topics))


def test_an_explanation_draws_itself(paths, classifier):
    why = classifier.explain(paths[0])
    assert picture_in(shown(why)).width > 500
    assert why.to_frame()["share"].sum() + why.constant == pytest.approx(why.score, abs=1e-3)
    knn = vw.ImageClassifier(n_words=30, classifier="knn", n_neighbours=3).fit("photos")
    assert knn.explain(paths[0], data="photos").records()[0]["path"] == paths[0]


def test_an_index_and_its_hits(paths, run):
    Image.new("L", (99, 99)).save("photos/blank.png")
    with pytest.warns(vw.ViswordsWarning, match="No keypoints"):
        index = vw.ImageIndex.build(pd.DataFrame({"path": [*paths[4:8], "photos/blank.png"]}))
    hits = index.search(paths[4])
    assert hits == list(hits) == pickle.loads(pickle.dumps(hits))
    assert picture_in(shown(hits)).width > 100
    assert hits.to_frame()["path"].tolist() == [hit.path for hit in hits]
    assert "5 images" in shown(index)
    with pytest.warns(vw.ViswordsWarning, match="No hits"):
        assert "path" in index.search("photos/blank.png").to_frame("polars").columns

    index.save("photos.vwi")
    Path(paths[5]).unlink()
    found = json.loads(run("info", "photos.vwi", "--json").stdout)
    counts = [found[name] for name in ("kind", "n_images", "n_gone", "n_without_keypoints")]
    assert counts == ["index", 5, 1, 1]
    assert found["n_keypoints"] == index.to_frame()["keypoints"].sum()
    assert str(Path("photos").absolute()) in run("info", "photos.vwi").stdout
    Path("photos.vwi").write_bytes(Path("photos.vwi").read_bytes()[:500])
    assert "damaged, or not a viswords index" in run("info", "photos.vwi", status=1).stderr


def test_a_missing_library_is_named(paths, monkeypatch):
    data = vw.load_dataset("photos")
    monkeypatch.setitem(sys.modules, "polars", None)
    with pytest.raises(vw.InputError, match="pip install polars"):
        data.to_frame("polars")
    with pytest.raises(vw.InputError, match='Choose "pandas" or "polars"'):
        data.to_frame("os")

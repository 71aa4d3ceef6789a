"""Folders, tables and VOC roots as people have them."""

import csv
import io
import random
from pathlib import Path

import openpyxl
import pytest

import viswords as vw
from viswords.data.csv_cells import escape, unescape, write_csv

EXPECTED = [("in/a.png", "007"), ("in/b é.png", "NA")]


def touch(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()


def listing(data, root, **options):
    found = vw.load_dataset(data, **options)
    paths = (Path(path).relative_to(root).as_posix() for path in found.images)
    return list(zip(paths, found.labels.tolist(), strict=True))


@pytest.fixture
def table(tmp_path):
    touch(tmp_path, *dict(EXPECTED))

    def write(text, encoding="utf-8"):
        (tmp_path / "labels.csv").write_bytes(text.encode(encoding))
        return tmp_path / "labels.csv"

    return write


@pytest.mark.parametrize(
    "text",
    [
        "path,label\nin/a.png,007\nin/b é.png,NA",
        "\ufeffPATH;Label\r\nin\\a.png;007\r\n\r\n;\r\n.\\in\\b é.png;NA\r\n",
        "My photos, 2026\n\nCategory\tFile name\tnotes\n007\tin/a.png\ta, b; c\nNA\tin/b é.png\n",
        'sep=,\r, image , class ,\r1, "in/a.png" , 007 ,\r2, in/b é.png,"NA",\r',
        "path,label\nin/a.png,007\npath,label\nin/b é.png,NA\n./in/a.png,007\n",
        'path,label,note\nin/a.png,007,"two\nlines"\nin/../in/a.png,007,\nin/b é.png,NA,\n',
        "image,path,class,label\nx,in/a.png,y,007\nx,in/b é.png,y,NA\n",
    ],
)
def test_tables_as_people_save_them(text, table, tmp_path):
    assert listing(table(text), tmp_path) == EXPECTED


def test_a_workbook(table, tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me"])
    sheet = book.create_sheet()
    for row in (["Survey"], [], ["File", "Class"], ["in/a.png", "007"], ["in/b é.png", 7]):
        sheet.append(row)
    book.save(tmp_path / "labels.XLSX")
    assert listing(tmp_path / "labels.XLSX", tmp_path) == [EXPECTED[0], ("in/b é.png", "7")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("in/a.png,cat\n", "Add a header"),
        ("file,image,label\nin/a.png,in/b é.png,y\n", "'file', 'image' could each be the path"),
        ("path,label\nin/a.png,cat,dog\n", "line 2: it has more cells"),
        ("path,label\n\nin/a.png,\n", "line 3: the label is empty"),
        ("path,label\nin/c.png,cat\n", r"in/c.png \(line 2\)"),
        ('path,label\nin/a.png,"cat\nin/b é.png,dog\n', "quote"),
        ('path,label,note\nin/a.png,x,"blurry\nin/b é.png,y,\n', "swallowed other rows"),
        ('path,label,note\nin/a.png,x,"\nin/b é.png,y,"\n', "swallowed other rows"),
        ("path,label,\nin/a.png,cat,dog\n", "more cells"),
        ("path,label,set\nin/a.png,x,train\nin/b é.png,y,Test\n", "--split: test, train"),
        ("path,label\n", "no rows"),
        ("path,label,patient\nin/a.png,cat,1\nin/a.png,dog,2\n", "second patient"),
    ],
)
def test_ambiguous_tables(text, message, table):
    with pytest.raises(vw.InputError, match=message):
        vw.load_dataset(table(text))


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_other_encodings_are_refused_with_the_remedy(encoding, table):
    with pytest.raises(vw.InputError, match="CSV UTF-8"):
        vw.load_dataset(table("path,label\nin/b é.png,x", encoding))


def test_a_repeated_path_has_several_labels(table, tmp_path):
    with pytest.warns(vw.ViswordsWarning, match="more than one label"):
        found = listing(table("path,label\nin/a.png,y\nin/b é.png,y\nin/a.png,x"), tmp_path)
    assert [labels for _, labels in found] == [["x", "y"], ["y"]]


def test_a_split_column_chooses_the_rows(table, tmp_path):
    file = table("path,label,set\nin/a.png,007,train\nin/b é.png,NA,Test\n")
    assert listing(file, tmp_path, split="test") == EXPECTED[1:]


@pytest.mark.parametrize(
    "names", [("train_set", "Test set"), ("seg_train", "seg_test"), ("train2017", "val2017")]
)
def test_other_names_for_the_parts_of_a_split(names, tmp_path):
    touch(tmp_path, *(f"{name}/cat/1.png" for name in names))
    with pytest.raises(vw.InputError, match="parts of a split"):
        vw.load_dataset(tmp_path)


def test_group_columns(table):
    file = table("path,label,Patient ID,site\nin/a.png,x,01,north\nin/b é.png,y,1,south")
    assert vw.load_dataset(file).groups == {"patient": ["01", "1"]}
    assert vw.load_dataset(file, group_by="Site").groups == {"site": ["north", "south"]}
    assert vw.load_dataset(file, group_by="none").groups == {}
    with pytest.raises(vw.InputError, match="no column 'ward'"):
        vw.load_dataset(file, group_by="ward")


@pytest.mark.filterwarnings("error")
def test_clutter_links_and_loops(tmp_path):
    root = tmp_path / "data"
    touch(root, "猫/A.JPG", "猫/._A.JPG", "猫/Thumbs.db", ".DS_Store", "__MACOSX/猫/A.JPG")
    touch(root, "dog/p1/deep/b.Tiff", "dog/.ipynb_checkpoints/b.png", "../elsewhere/c.png")
    for link, target in {
        "dog/up": root,
        "dog/p1/up": root / "dog",
        "top": root,
        "fox": "../elsewhere",
    }.items():
        (root / link).symlink_to(target)
    expected = [("dog/p1/deep/b.Tiff", "dog"), ("fox/c.png", "fox"), ("猫/A.JPG", "猫")]
    assert listing(root, root, group_by="folder") == expected
    assert vw.load_dataset(root, group_by="folder").groups == {"folder": ["p1", "", ""]}


@pytest.mark.parametrize(
    ("extra", "message"),
    [
        ("a/p1/2.png", "--group-by folder"),
        ("3.png", "no class folder"),
        ("a/4.svs", "4.svs"),
        ("c/.x", "no images: c"),
    ],
)
def test_nothing_is_left_out_silently(extra, message, tmp_path):
    touch(tmp_path, "a/1.png", "b/1.png", extra)
    with pytest.warns(vw.ViswordsWarning, match=message):
        vw.load_dataset(tmp_path)


def test_train_and_test_are_not_classes_but_a_train_may_be(tmp_path):
    touch(tmp_path, "Train/car/1.png", "Train/train/1.png", "test/car/2.png")
    with pytest.raises(vw.InputError, match="parts of a split"):
        vw.load_dataset(tmp_path)
    assert vw.load_dataset(tmp_path, split="Train").labels.classes == ("car", "train")


def test_a_voc_root(tmp_path):
    touch(tmp_path, "JPEGImages/01.jpg", "JPEGImages/02.jpg", "ImageSets/Main/val.txt")
    (tmp_path / "ImageSets/Main/cat_val.txt").write_bytes(b"01  1\r\n02  0\r\n")
    (tmp_path / "ImageSets/Main/tv_set_val.txt").write_bytes(b"02  1\r\n01  1\r\n")
    labels = vw.load_dataset(tmp_path, split="val").labels
    assert labels.tolist() == [["cat", "tv_set"], ["tv_set"]]
    assert labels.unsure.tolist() == [[False, False], [True, False]]
    with pytest.raises(vw.InputError, match="--split: val"):
        vw.load_dataset(tmp_path)


def test_only_formulas_are_escaped():
    assert [escape(cell) for cell in ("=1+1", "@x", "-2+A1", " +a")] == [
        "'=1+1",
        "'@x",
        "'-2+A1",
        "' +a",
    ]
    assert [escape(cell) for cell in ("-1", "+3.5", "a=b", "007")] == ["-1", "+3.5", "a=b", "007"]


def test_any_cell_survives_a_round_trip():
    rng = random.Random(0)
    cells = ["".join(rng.choices("'=-+1a,\"\r\n\t ", k=rng.randint(0, 4))) for _ in range(3000)]
    write_csv(text := io.StringIO(newline=""), ([cell, "x"] for cell in cells))
    assert [unescape(row[0]) for row in csv.reader(io.StringIO(text.getvalue(), ""))] == cells

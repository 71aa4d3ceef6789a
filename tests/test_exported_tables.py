"""Tables as Kaggle, Roboflow, spreadsheets and labelling tools export them."""

import csv
import unicodedata
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pytest
from PIL import Image

import viswords as vw
from viswords.data.sources import as_images

NAMES = ["0.jpg", "1.jpg", "2.jpg", "3.jpg"]
LABELS = ["cat", "dog", "cat", "dog"]


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def touch(*names):
    for name in names:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).touch()


def load(columns, name="t.csv", **options):
    with Path(name).open("w", newline="", encoding="utf-8") as stream:
        csv.writer(stream).writerows([columns, *zip(*columns.values(), strict=True)])
    return vw.load_dataset(name, **options)


def with_labels(cells):
    names = [f"{at}.jpg" for at in range(len(cells))]
    touch(*names)
    return load({"image": names, "labels": cells}).labels


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "columns",
    [
        {"Scan": NAMES, "label": LABELS},
        {"": "3210", "id": "0123", "label": LABELS},
        {"id": "3210", "frame_file": NAMES, "class": LABELS},
        {"image": "wxyz", "file": NAMES, "label": LABELS},
        {"image": "0123", "mask": ["m.png"] * 4, "label": LABELS},
        {"id": "0123", "mask": ["m.png"] * 4, "label": LABELS},
        {"image": "0123", "filename": NAMES, "label": LABELS},
        {"filename": NAMES, " cat": "1010", " dog": "0101", "Unlabeled": "0000"},
        {"image_id": "0123", "cat": ["1.0", "0.0", "1.00e+00", ""], "dog": ["FALSE", "TRUE"] * 2},
        {"path": NAMES, "label": ["['cat']", '["dog"]', '{"choices": ["cat"]}', "[dog]"]},
        {"path": NAMES, "label": LABELS, "mask": [str(at) * 200_000 for at in range(4)]},
    ],
)
def test_exports_give_the_same_data(columns):
    touch(*NAMES, "m.png")
    limit = csv.field_size_limit()
    found = load(columns)
    assert (found.images, found.labels.tolist()) == (NAMES, LABELS)
    assert csv.field_size_limit() == limit


@pytest.mark.parametrize("name", ["breed", "has_whiskers"])
def test_the_only_other_column_holds_the_labels(name):
    touch(*NAMES)
    with pytest.warns(vw.ViswordsWarning, match=name):
        assert load({"id": "0123", name: LABELS}).labels.tolist() == LABELS


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"left": NAMES, "right": NAMES[::-1], "label": LABELS}, "'left', 'right' could each"),
        ({"path": ["4"], "label": ["cat"]}, "could be any of 4.jpg, 4.png"),
        ({"path": NAMES, "colour": "rgbr", "shape": "oooz"}, "which column holds the labels"),
        ({"path": NAMES, "cat": "1010", "dog": ["0", "-1", "0", "1"]}, "line 3: the class 'dog'"),
        ({"path": NAMES, "label": ["[0, 1]", "[1, 0]"] * 2}, "rows of 0 and 1"),
        ({"path": NAMES, "label": ["cat", "dog", "", "cat"]}, "line 4: the label is empty"),
    ],
)
def test_what_is_ambiguous_is_named(columns, message):
    touch(*NAMES, "4.jpg", "4.png")
    with pytest.raises(vw.InputError, match=message):
        load(columns)


@pytest.mark.parametrize(
    "joined",
    ["a;b", "a | b", "a, b", "a b", "['a', 'b']", "['a' 'b']", '["a","b"]', "[a, b]", "('a', 'b')"],
)
def test_several_labels_in_a_cell(joined):
    with pytest.warns(vw.ViswordsWarning, match="1 image more than one label .* 1 image no label"):
        assert with_labels(["a", "b", joined, ""]).tolist() == [["a"], ["b"], ["a", "b"], []]


@pytest.mark.filterwarnings("ignore:.*more than one label")
@pytest.mark.parametrize(
    ("cells", "classes"),
    [
        (["a;b", "b;c", "a;c"], "abc"),
        (["a", "b c", "b d", "b c d", "c d e", "b e", "b d e"], "abcde"),
        (["sea horse;sea", "sea", "horse", "sea horse"], ["horse", "sea", "sea horse"]),
        (["[1 2]", "[2]"], "12"),
        (["['grade 1 2', 'b']", "b"], ["b", "grade 1 2"]),
    ],
)
def test_the_classes_of_joined_labels(cells, classes):
    assert with_labels(cells).classes == tuple(classes)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "cells",
    [
        ["crocodile", "crocodile head", "sea horse"],
        ["red apple", "green apple", "red pear", "green pear"],
        ["Portland, Maine", "Portland, Oregon", "Salem, Oregon"],
        ["animal|cat", "animal|dog"],
        ["(none)", "[other]"],
    ],
)
def test_ordinary_names_stay_whole(cells):
    assert with_labels(cells).tolist() == cells


def test_a_doubtful_name_is_mentioned():
    cells = ["hot", "dog", "hot dog", "sea horse", "stop sign"]
    with pytest.warns(vw.ViswordsWarning, match="one class: 'hot dog'"):
        assert with_labels(cells).tolist() == cells


def test_a_train_and_a_slide_are_classes_among_others():
    touch(*NAMES)
    with pytest.warns(vw.ViswordsWarning, match="yes-or-no"):
        found = load({"filename": NAMES, "slide": "1100", "train": "0110"})
    assert found.labels.tolist() == [["slide"], ["slide", "train"], ["train"], []]


def test_images_in_a_folder_beside_the_table():
    touch(*(f"{folder}/{name}" for folder in ("train_images", "test_images") for name in NAMES))
    columns = {"id": "0123", "label": LABELS}
    with pytest.warns(vw.ViswordsWarning, match="taken from train_images"):
        assert Path(load(columns, "train.csv").images[0]) == Path("train_images/0.jpg")
    with pytest.raises(vw.InputError, match="Choose with --images"):
        load(columns)
    found = load(columns, images="test_images")
    assert Path(found.images[0]) == Path("test_images/0.jpg")
    assert found.arguments == ("t.csv", "--images", "test_images")


def test_images_finds_deeper_files_and_paths_of_another_computer():
    touch("all/part1/0.jpg", "all/part2/1.jpg", "all/2.jpg")
    found = load(
        {"path": ["0", r"C:\me\part2\1.jpg", "/upload/2.jpg"], "label": "abc"}, images="all"
    )
    assert [Path(path).name for path in found.images] == NAMES[:3]
    for names, message in [(["part2/0.jpg"], "not found"), (["a/2.jpg", "b/2.jpg"], "both lead")]:
        with pytest.raises(vw.InputError, match=message):
            load({"path": names, "label": LABELS[: len(names)]}, images="all")


def test_the_commands_take_images(run, train_folder, model_file):
    files = sorted(train_folder.glob("*/*"))
    columns = {"id": [f.stem for f in files], "label": [f.parent.name for f in files]}
    load(columns, images=train_folder)
    assert (
        "accuracy" in run("evaluate", model_file, "t.csv", "--images", train_folder).stdout.lower()
    )


@pytest.mark.parametrize(("stored", "typed"), [("NFC", "NFD"), ("NFD", "NFC")])
def test_accents_composed_differently(stored, typed):
    touch(*(unicodedata.normalize(stored, name) for name in ("été/é.jpg", "été/ü.jpg")))
    names = [unicodedata.normalize(typed, name) for name in ("été/é.jpg", "été/ü")]
    found = load({"path": names, "label": [unicodedata.normalize(f, "é") for f in (stored, typed)]})
    assert all(Path(path).is_file() for path in found.images) and len(found.labels.classes) == 1


def test_the_home_folder(tmp_path, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path / "home"))
    touch("home/photos/cat/0.jpg", "~kept.jpg")
    file = tmp_path / "home/photos/cat/0.jpg"
    for found in (
        vw.load_dataset("~/photos").images,
        load({"path": ["~/photos/cat/0.jpg"], "label": ["cat"]}).images,
        load({"path": ["0.jpg"], "label": ["cat"]}, images="~/photos/cat").images,
        as_images([Path("~/photos/cat/0.jpg")]),
    ):
        assert list(map(Path, found)) == [file]
    assert as_images(["~kept.jpg"]) == ["~kept.jpg"]


def test_arguments_never_look_like_options():
    touch("-i/0.jpg")
    found = load({"path": ["0.jpg"], "label": "a", "-g": "p"}, "-t.csv", images="-i", group_by="-g")
    assert found.arguments == ("./-t.csv", "--group-by=-g", "--images", "./-i")


def check_merged(name):
    found = vw.load_dataset(name, split="train")
    assert (found.images, found.groups) == (NAMES[:3], {"patient": ["p", "p", "q"]})


MERGED = [
    ["path", "label", "split", "patient"],
    ["0.jpg", "cat", "train", "p"],
    ["1.jpg", "dog", None, None],
    ["2.jpg", "cat", None, "q"],
    ["3.jpg", "dog", "test", "r"],
]


def test_merged_cells_and_a_hidden_sheet():
    touch(*NAMES)
    book = openpyxl.Workbook()
    book.active.sheet_state, sheet = "hidden", book.create_sheet()
    for row in MERGED:
        book.worksheets[0].append(row)
        sheet.append(row)
    sheet.merge_cells("C2:C4")
    sheet.merge_cells("D2:D3")
    book.save("t.xlsx")
    check_merged("t.xlsx")


def test_merged_cells_of_opendocument():
    def cell(text):
        if text is None:
            return "<table:covered-table-cell/>"
        span = f'table:number-rows-spanned="{ {"train": 3, "p": 2}.get(text, 1) }"'
        inside = f"<text:p>{text}</text:p>"
        return f'<table:table-cell office:value-type="string" {span}>{inside}</table:table-cell>'

    touch(*NAMES)
    rows = "".join(f"<table:table-row>{''.join(map(cell, r))}</table:table-row>" for r in MERGED)
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )
    with zipfile.ZipFile("t.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f"<office:document-content {spaces}><office:body><office:spreadsheet>"
            f'<table:table table:name="a">{rows}</table:table>'
            "</office:spreadsheet></office:body></office:document-content>",
        )
    check_merged("t.ods")


def test_voc_lists_with_extensions_and_repeated_marks():
    touch("JPEGImages/a 1.png", "JPEGImages/b.jpg", "JPEGImages/b.xml", "ImageSets/Main/x")
    Path("ImageSets/Main/cat_val.txt").write_text("a 1.png 1\nb.jpg -1\na 1 0\n")
    Path("ImageSets/Main/dog_val.txt").write_text("a 1 -1\nJPEGImages/b.jpg 1\n")
    found = vw.load_dataset(".", split="val")
    assert [Path(path).name for path in found.images] == ["a 1.png", "b.jpg"]
    assert found.labels.tolist() == [["cat"], ["dog"]] and not found.labels.unsure.any()
    Path("ImageSets/Main/dog_val.txt").write_text("b 1\nb.jpg -1\n")
    with pytest.raises(vw.InputError, match=r"line 2: b\.jpg is marked both 1 and -1"):
        vw.load_dataset(".", split="val")


@pytest.mark.parametrize("kind", ["array", "pillow", "descriptors"])
def test_a_generator_may_reuse_its_buffer(kind):
    def frames():
        array, image = np.zeros((8, 8), np.uint8), Image.new("L", (8, 8))
        for value in range(3):
            array[:] = value
            image.paste(value, (0, 0, 8, 8))
            yield {"array": array, "pillow": image, "descriptors": (array, array)}[kind]

    assert [np.max(frame) for frame in as_images(frames())] == [0, 1, 2]


def test_three_planes_get_a_warning():
    with pytest.warns(vw.ViswordsWarning, match="3 grey images"):
        assert len(as_images(np.zeros((3, 20, 30)))) == 3

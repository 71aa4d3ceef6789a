"""Held-out rows are never trained on unasked, and what belongs together stays together."""

import os
import sys
from pathlib import Path

import numpy as np
import pytest
from pictures import texture, textures
from PIL import Image

import viswords as vw
from viswords.data.labelled import Dataset, Labels
from viswords.runtime.stage import digest_of
from viswords.validation.fold_count import fold_count
from viswords.validation.groups import group_digest, group_numbers
from viswords.validation.split_tables import table_text

NAMES = [f"{at}.png" for at in range(8)]


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def draw(*names):
    for seed, name in enumerate(names):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(texture("blobs", seed, (8, 8))).save(name)


def table(**columns):
    """Each column is its cells with commas between them."""
    draw(*NAMES)
    cells = {"path": NAMES, "label": "aaaabbbb"} | {k: v.split(",") for k, v in columns.items()}
    rows = [cells, *zip(*cells.values(), strict=True)]
    Path("t.csv").write_text("\n".join(map(",".join, rows)))
    return "t.csv"


@pytest.mark.parametrize(
    "columns",
    [
        {"split": "train,train,test,test,test,test,dev,eval"},
        {"anything": "Train,train,test,test,test,test,test,unassigned"},
        {"Usage": "Training,Training" + ",PublicTest" * 6},
        {"subset": ",,test,test,test,test,test,test"},
        {"is_valid": "False,False" + ",True" * 6},
        {"validation": ",,x,x,x,x,x,x"},
        {"is_training_image": "1,1,0,0,0,0,0,0"},
        {"is_val": "0,0,1,1,1,0,0,0", "in_test_set": "no,no,no,no,no,yes,yes,yes"},
    ],
)
def test_held_out_rows_need_asking_for(columns):
    with pytest.raises(vw.InputError, match="Choose a part with --split"):
        vw.load_dataset(table(**columns))
    assert vw.load_dataset("t.csv", split="train").images == NAMES[:2]
    assert len(vw.load_dataset("t.csv", split="all")) == 8


def test_parts_by_other_spellings_numbers_and_several_at_once():
    table(split="train,train,valid,valid,test,test,test,test")
    assert vw.load_dataset("t.csv", split="train,val").images == NAMES[:4]
    assert vw.load_dataset(table(split="0,0,0,0,0,1,1,2"), split="1").images == NAMES[5:7]


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"split": "train,,,,,,test,"}, "line 3: .* merged cells"),
        ({"is_valid": "0,0,0,0,1,1,1,maybe"}, "line 9: .* holds 'maybe'"),
        (
            {"split": "train," * 7 + "test", "is_valid": "0,1,0,0,0,0,0,0"},
            "line 3: .* holds it out",
        ),
    ],
)
def test_unclear_splits_are_refused(columns, message):
    with pytest.raises(vw.InputError, match=message):
        vw.load_dataset(table(**columns), split="train")


def test_rows_with_a_blank_split_are_named():
    table(split="train,train,,train,test,test,,test")
    with pytest.warns(vw.ViswordsWarning, match=r"2 rows with a blank split .*line 4, 8"):
        assert len(vw.load_dataset("t.csv", split="train")) == 3
    assert len(vw.load_dataset("t.csv", split="train,blank")) == 5


def test_a_mistyped_part_is_named():
    with pytest.warns(vw.ViswordsWarning, match="marked 'trian'"):
        vw.load_dataset(table(split="train,trian,train,train,test,test,test,test"), split="train")


@pytest.mark.filterwarnings("error")
def test_ordinary_columns_are_neither_splits_nor_groups():
    table(
        invalid="0,1,0,0,0,0,0,0",
        status="valid,valid,bad,valid,valid,valid,valid,valid",
        test="CT,MRI,CT,CT,CT,CT,CT,CT",
        age="40,40,50,50,60,60,70,70",
        class_id="1,1,1,1,2,2,2,2",
        lesion="mole,mole,mole,mole,wart,wart,wart,wart",
        subject="a,a,a,a,b,b,b,b",
    )
    found = vw.load_dataset("t.csv")
    assert (len(found), found.groups) == (8, {})


@pytest.mark.parametrize(
    "names",
    [
        ("train/a", "train/b", "eval/a"),
        ("train/a", "holdout/a"),
        ("train/a", "train/b", "unseen/a", "unseen/b"),
        ("a/train", "b/train", "a/test"),
    ],
)
def test_folders_that_are_parts(names):
    draw(*(f"d/{name}/0.png" for name in names))
    with pytest.raises(vw.InputError, match="parts of a split"):
        vw.load_dataset("d")
    found = vw.load_dataset("d", split="train")
    assert len(found) == sum("train" in name for name in names) and not found.groups


@pytest.mark.parametrize(("name", "kind"), [("lesion_id", "lesion"), ("Video", "video")])
def test_well_known_identifiers_group(name, kind):
    assert vw.load_dataset(table(**{name: "1,1,2,2,3,3,4,4"})).groups == {kind: list("11223344")}


@pytest.mark.parametrize(
    "columns",
    [
        {"tree_id": "1,1,1,2,2,3,3,3"},
        {"origin": "T1,T1,T1,T2,T2,T3,T3,T3"},
        {"farm": "ash,ash,elm,elm,oak,oak,yew,yew"},
        {"lesion": "1,2,1,2,1,2,1,2", "patient": "p,p,q,q,r,r,s,s"},
    ],
)
def test_other_identifiers_are_named(columns):
    with pytest.warns(vw.ViswordsWarning, match=f"share values in '{next(iter(columns))}'"):
        assert vw.load_dataset(table(**columns)).groups.keys() <= {"patient"}


def test_an_unknown_slide_does_not_link_patients():
    with pytest.warns(vw.ViswordsWarning, match="no slide"):
        found = vw.load_dataset(table(patient="p,p,q,q,r,r,s,s", slide="1,NA,2,NA,3,NA,4,NA"))
    assert group_numbers(found, ()).tolist() == [0, 0, 1, 1, 2, 2, 3, 3]


def test_groups_match_however_they_are_given():
    images, labels = textures(2)
    model = vw.ImageClassifier(n_words=20).fit(images, labels, groups=np.array(list("123456")))
    for groups in (["1", "8", "9"], np.array(["1", "8", "9"]), np.array([1, 8, np.nan])):
        with pytest.warns(vw.ViswordsWarning, match="group 1"):
            model.evaluate(*textures(1, 50), groups)
    assert group_digest("group", np.str_("p")) == digest_of("group", "p")


@pytest.mark.filterwarnings("ignore:.*placeholders")
@pytest.mark.parametrize(
    ("is_blank", "n_sharing", "n_groups"),
    [(True, 6, 6), (True, 2, 6), (False, 6, 6), (False, 2, 5), (False, 3, 4)],
)
def test_which_shared_images_link_patients(is_blank, n_sharing, n_groups):
    shared = np.full((8, 8), 255) if is_blank else texture("blobs", 0)
    patients = [str(at) for at in (*range(6), *range(n_sharing))]
    dataset = Dataset([shared] * len(patients), Labels.of([0] * len(patients)), {"p": patients})
    fingerprints = [bytes([at]) for at in range(6)] + [b"shared"] * n_sharing
    assert len(set(group_numbers(dataset, fingerprints))) == n_groups


def test_subfolders_group_wherever_a_class_can_still_be_split():
    folders = ["a/p", "a/q", "a/r", "b/s", "b/t", "b/u", "c/images"]
    draw(*(f"d/{folder}/{at}.png" for folder in folders for at in range(5)))
    with pytest.warns(vw.ViswordsWarning) as caught:
        dataset = vw.load_dataset("d")
    assert "grouped by subfolder" in str(caught[0].message) and ": c." in str(caught[1].message)
    train, test = ({Path(path).parent.name for path in part.images} for part in vw.split(dataset))
    assert train & test == {"images"}
    with pytest.warns(vw.ViswordsWarning, match="3 folds instead of 5"):
        assert fold_count(dataset, group_numbers(dataset, ()), 5) == 3
    asked = vw.load_dataset("d", group_by="folder")
    assert fold_count(asked, group_numbers(asked, ()), 5) == 5
    assert vw.load_dataset("d", group_by="none").groups == {}


@pytest.mark.filterwarnings("ignore:.*more than one label")
@pytest.mark.parametrize(
    "labels",
    [
        Labels(("a", "b"), np.eye(3, 2, dtype=bool), True, np.eye(3, 2, -1, dtype=bool)),
        Labels.of([["a", "b"], ["b"], []]),
        Labels.of([["a"], ["b"], []]),
        Labels.of_sets([["a"], ["b"], ["b"]], multilabel=True),
        Labels.of(["sand", "trees", "sand trees"]),
        Labels.of(["a;b", "b;c", "a;c"]),
        Labels.of(["[1, 2]", "two\nlines", "=c"]),
    ],
)
def test_a_written_table_is_read_back_exactly(labels):
    draw(*NAMES[:3])
    Path("t.csv").write_text(table_text(Dataset(NAMES[:3], labels), Path("t.csv")))
    found = vw.load_dataset("t.csv").labels
    assert (found.tolist(), found.multilabel) == (labels.tolist(), labels.multilabel)
    assert labels.unsure is None or (found.unsure == labels.unsure).all()


@pytest.mark.skipif(sys.platform != "linux", reason="Other systems allow no such names.")
def test_a_table_cannot_name_a_path_that_is_not_utf8():
    dataset = Dataset([os.fsdecode(b"caf\xe9/0.png")], Labels.of(["a"]))
    with pytest.raises(vw.InputError, match=r"caf\\xe9.*Rename"):
        table_text(dataset, Path("t.csv"))

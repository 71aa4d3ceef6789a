import json
import re
import shutil

import numpy as np
import photographs
import pytest
from pictures import CLASSES, texture, textures, write_classes
from PIL import Image

import viswords as vw
from viswords.audit import page
from viswords.audit.sets import Sets, load_sets
from viswords.audit.suspects import held_out_probabilities, suspicion_of
from viswords.data.labelled import Labels
from viswords.encoders.vectors import Vectors
from viswords.runtime.context import Runtime
from viswords.settings import Settings

QUICK = {"n_words": 60, "cache": False}
pytestmark = pytest.mark.filterwarnings("ignore::viswords.ViswordsWarning")


def paths_of(rows):
    return [row["path"] for row in rows]


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def messy(tmp_path_factory):
    root = tmp_path_factory.mktemp("messy")
    train, test = write_classes(root / "train", 12), write_classes(root / "test", 3, 100)
    Image.fromarray(texture("down", 50)).save(train / "across/wrong.png")
    shutil.copy(train / "blobs/12.png", train / "down/twin.png")
    Image.open(train / "blobs/13.png").resize((120, 96)).save(test / "blobs/larger.jpg")
    Image.new("L", (80, 64), 200).save(train / "down/flat.png")
    Image.new("L", (80, 64), 200).save(test / "down/flat.png")
    Image.fromarray(texture("blobs", 60) // 64).save(train / "blobs/dark.png")
    (train / "down/<script>.png").write_bytes(b"not a picture")
    return root


@pytest.fixture(scope="module")
def audit(messy):
    return vw.check(messy, **QUICK)


def test_every_planted_fault_is_found(messy, audit):
    def at(*names):
        return [str(messy / name) for name in names]

    assert [each["name"] for each in audit.sets] == at("train", "test")
    assert audit.sets[0]["class_sizes"] == {"across": 13, "blobs": 13, "down": 13}
    assert audit.near_copies == [
        at("train/blobs/12.png", "train/down/twin.png"),
        at("train/blobs/13.png", "test/blobs/larger.jpg"),
    ]
    assert list(map(paths_of, audit.conflicting_copies)) == audit.near_copies[:1]
    [shared] = audit.shared_images
    assert [shared["copy_of"], shared["path"]] == audit.near_copies[1]
    assert {row["path"]: row["suggested"] for row in audit.doubtful_labels} == dict(
        zip(at("train/across/wrong.png", "train/down/twin.png"), ["down", "blobs"], strict=True)
    )
    assert [(row["path"], row["reason"].split(":")[0]) for row in audit.unusable] == list(
        zip(
            at("train/down/<script>.png", "train/down/flat.png", "test/down/flat.png"),
            ["unreadable", "blank", "blank"],
            strict=True,
        )
    )
    assert str(messy / "train/blobs/dark.png") in paths_of(audit.outliers)
    assert len(audit.suspect_labels) == len(audit.dataset) - 3
    assert not audit.not_checked


def test_the_command_gives_the_same_and_changes_nothing(messy, audit, run, tmp_path):
    before, output = contents(messy), tmp_path / "check.html"
    printed = run("check", messy / "train", messy / "test", "--words", 60, "--json", "-o", output)
    assert json.loads(printed.stdout) == audit.summary()
    assert contents(messy) == before
    text = output.read_text()
    assert text.index("What to do") < text.index("<img")
    assert "&lt;script&gt;.png" in text
    assert "<script" not in text
    assert all(source.startswith("data:") for source in re.findall(r'src="([^"]*)', text))
    assert set(re.findall(r'href="#(\w+)', text)) <= set(re.findall(r'id="(\w+)', text))


def test_the_text_shows_only_doubtful_labels(messy, audit, run):
    text = run("check", messy, "--words", 60).stdout
    assert all(step in text for step in audit.advice)
    named = {row["path"] for row in audit.records()} | {p for f in audit.near_copies for p in f}
    assert {path for path in audit.dataset.images if path in text} == named


def test_the_page_never_replaces_an_image(messy, audit, run):
    image = messy / "train/blobs/12.png"
    assert "also an input" in run("check", messy, "-o", image, status=1).stderr
    with pytest.raises(vw.InputError, match="also an input"):
        audit.save_page(image)


def test_the_page_shows_only_the_first_findings(tmp_path):
    found = vw.check([np.full((20, 20), 9, np.uint8)] * 300, ["a", "b"] * 150)
    found.save_page(tmp_path / "page.html")
    text = (tmp_path / "page.html").read_text()
    assert text.count("<img") == page.MOST_PICTURES
    assert f"And {300 - page.MOST_PICTURES} more" in text


def test_the_result_suits_a_notebook(audit):
    assert len(repr(audit)) < 400
    assert "&lt;script&gt;" in audit._repr_html_()
    assert {row["finding"] for row in audit.records()} == {
        "in another set", "unusable", "copies with different labels", "suspect label", "outlier",
        "near copy",
    }  # fmt: skip


def test_swapped_labels_of_photographs_come_first():
    images, labels = photographs.tiles("train", 20, photographs.NAMES[:5])
    labels, swapped = list(labels), [3, 47, 88]
    for at in swapped:
        labels[at] = labels[(at + 40) % 100]
    found = vw.check(images, labels, n_words=300, cache=False)
    assert {f"image {at}" for at in swapped} <= set(paths_of(found.suspect_labels[:6]))


@pytest.mark.parametrize("seed", range(3))
def test_an_images_group_has_no_say_in_its_probabilities(seed):
    """Each group's images are equal and their labels are random, so only a leak predicts them."""
    rng = np.random.default_rng(seed)
    groups = rng.permutation(np.repeat(np.arange(90), 3))
    vectors = Vectors.of_matrix(rng.normal(size=(90, 400)).astype(np.float32)[groups])
    labels = Labels.of(rng.integers(3, size=90)[groups])

    def accuracy(held_out_together):
        found = held_out_probabilities(vectors, labels, held_out_together, Settings(), Runtime())
        return (found.argmax(axis=1) == labels.indicator.argmax(axis=1)).mean(), found

    honest, probabilities = accuracy(groups)
    assert honest < 0.55 < 0.9 < accuracy(np.arange(270))[0]
    assert not suspicion_of(probabilities, labels).doubtful.any()


def test_the_order_is_that_of_the_given_labels_probability():
    rng = np.random.default_rng(0)
    probabilities, given = rng.dirichlet([0.5] * 4, 200), rng.integers(4, size=200)
    found = suspicion_of(probabilities, Labels.of(given))
    own = [row[label] for row, label in zip(probabilities, given, strict=True)]
    doubtful = [
        row.argmax() != label and (row[label] < (0.1 + 2 / 200) / 3 or row.max() > 0.9)
        for row, label in zip(probabilities, given, strict=True)
    ]
    assert found.doubtful.tolist() == doubtful
    assert found.order.tolist() == sorted(range(200), key=lambda at: (not doubtful[at], own[at]))
    assert found.suggested.tolist() == probabilities.argmax(axis=1).tolist()


def test_a_missing_one_of_several_labels_is_suggested():
    images, kinds = textures(12)
    labels = [[kind] if kind == "blobs" else [kind, "striped"] for kind in kinds]
    labels[0], labels[-1] = ["across"], ["down", "rare", "striped"]
    found = vw.check(images, labels, **QUICK)
    first = found.suspect_labels[0]
    assert (first["path"], first["suggested"]) == ("image 0", ["across", "striped"])
    rare = next(row for row in found.suspect_labels if row["path"] == "image 35")
    assert rare["suggested"] == rare["label"]
    assert "labels of rare were not checked" in found.not_checked[0]


@pytest.mark.parametrize(
    ("good", "bad", "n_judged", "note"),
    [
        ({"across": 4}, {}, 0, "Labels were not checked"),
        ({"across": 1, "down": 1}, {}, 0, "Labels were not checked"),
        ({"across": 1}, {}, 0, "Fewer than two"),
        ({}, {"across": 2, "down": 2}, 0, "Fewer than two"),
        ({"across": 5, "down": 5, "blobs": 1}, {}, 10, "labels of blobs"),
        ({"across": 5, "down": 5}, {"blobs": 2}, 10, None),
    ],
)
def test_data_that_cannot_be_trained_on_is_checked(run, tmp_path, good, bad, n_judged, note):
    for kind, count in (good | bad).items():
        (folder := tmp_path / "data" / kind).mkdir(parents=True)
        for seed in range(count):
            Image.fromarray(texture(kind, seed)).save(file := folder / f"{seed}.png")
            if kind in bad:
                file.write_bytes(b"")
    arguments = "check", tmp_path / "data", "--words", 60, "-o", tmp_path / "page.html"
    found = json.loads(run(*arguments, "--json").stdout)
    assert (len(found["suspect_labels"]), len(found["unusable"])) == (n_judged, sum(bad.values()))
    assert [note in each for each in found["not_checked"]] == [True] * bool(note)
    assert any("fewer than 5" in step for step in found["advice"])


def test_images_too_small_to_describe_are_still_checked_for_copies():
    tiny = list(np.random.default_rng(0).integers(256, size=(4, 3, 3), dtype=np.uint8))
    found = vw.check([*tiny, tiny[0]], list("aabbb"), preset="phow")
    assert ["image 0", "image 4"] in found.near_copies
    assert "No image gave any descriptors" in found.not_checked[0]


def test_a_tables_parts_are_checked_for_shared_groups(train_folder, tmp_path):
    rows = [
        f"{path},{path.parent.name},p{at // 2},{'test' if at in (0, 1, 11) else 'train'}"
        for at, path in enumerate(sorted(train_folder.glob("*/*")))
    ]
    (table := tmp_path / "labels.csv").write_text("\n".join(["path,label,patient,split", *rows]))
    found = vw.check(table, **QUICK)
    sizes = {f"{table} (train)": 1, f"{table} (test)": 1}
    assert found.shared_groups == [{"kind": "patient", "group": "p5", "n_images": sizes}]
    assert any("no usable image of down" in step for step in found.advice)
    assert len(load_sets([table], "train", None, None)) == 1


def test_a_test_class_with_one_subfolder_still_shares_it(tmp_path):
    for at, place in enumerate(["train/{}/ann", "train/{}/bob", "test/{}/ann"]):
        for kind in CLASSES:
            (folder := tmp_path / place.format(kind)).mkdir(parents=True)
            Image.fromarray(texture(kind, at)).save(folder / "0.png")
    assert [row["group"] for row in vw.check(tmp_path, **QUICK).shared_groups] == ["ann"]


def test_parts_inside_the_classes_are_sets(tmp_path):
    for place in ("cat/train", "cat/test", "dog/train", "dog/test"):
        (tmp_path / place).mkdir(parents=True)
        (tmp_path / place / "0.png").touch()
    names = [each.name for each in load_sets([tmp_path], None, None, None)]
    assert names == [f"{tmp_path} (train)", f"{tmp_path} (test)"]


def test_numbers_and_folder_names_are_the_same_classes():
    sets = [vw.Dataset(["a", "b"], Labels.of(labels)) for labels in ([10, 2], ["2", "3"])]
    joined = Sets.of(sets)
    assert joined.whole.labels.tolist() == ["10", "2", "2", "3"]
    assert [each.name for each in joined.each] == ["the data (set 1)", "the data (set 2)"]


@pytest.mark.parametrize(
    ("other", "settings", "message"),
    [("nowhere", {}, "no such file"), (None, {"keep": 10}, "no label"), ([1], {}, "second set")],
)
def test_bad_input_is_refused(train_folder, other, settings, message):
    with pytest.raises(vw.InputError, match=message):
        vw.check(train_folder, other, **settings)

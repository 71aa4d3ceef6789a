import csv
import io
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from pictures import texture
from PIL import Image

import viswords as vw
from viswords.search.inverted import MOST_BITS_APART, InvertedIndex
from viswords.search.keypoints import KEYPOINT

FIXTURES = Path(__file__).with_name("fixtures")


def scene(number):
    return Image.fromarray(texture("blobs", number, (150, 190)))


def edited(image, angle):
    image = image.crop((25, 20, 160, 126)).rotate(angle, Image.Resampling.BICUBIC, expand=True)
    image.resize((int(1.4 * image.width), int(1.4 * image.height))).save(
        stream := io.BytesIO(), "JPEG", quality=60
    )
    return Image.open(stream)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scenes")
    for number in range(12):
        scene(number).save(folder / f"{number}.png")
    return folder


@pytest.fixture(scope="module")
def index_file(folder, tmp_path_factory):
    vw.ImageIndex.build(folder, cache=False).save(
        path := tmp_path_factory.mktemp("index") / "i.vwi"
    )
    return path


def test_similarities_equal_their_literal_twin():
    rng = np.random.default_rng(0)
    images = [np.zeros(n, KEYPOINT) for n in (30, 0, 50, 9, 40)]
    for image in images:
        image["word"] = np.sort(rng.integers(0, 12, len(image)))
        image["signature"] = rng.integers(0, 2**44, len(image), np.uint64) << np.uint64(20)
    query = images.pop()
    spread = [max(sum(word in image["word"] for image in images), 1) for word in range(12)]
    weights = np.log1p(4 / np.array(spread)) ** 2

    def worth(point, image):
        rivals = image["signature"][image["word"] == point["word"]]
        apart = min((int(point["signature"] ^ rival).bit_count() for rival in rivals), default=64)
        return weights[point["word"]] * np.exp(-((apart / 14) ** 2)) * (apart <= MOST_BITS_APART)

    expected = [
        sum(worth(point, image) for point in query)
        / max(np.sqrt(weights[image["word"]].sum() * weights[query["word"]].sum()), 1e-9)
        for image in images
    ]
    index = InvertedIndex(np.concatenate(images), np.cumsum([0, *map(len, images)]), 12)
    np.testing.assert_allclose(index.similarities(query), expected)


@pytest.mark.parametrize("number", range(6))
def test_an_edited_copy_finds_its_source_and_only_that_is_confirmed(number, index_file, folder):
    first, *others = vw.ImageIndex.load(index_file).search(edited(scene(number), 55 * number + 20))
    assert first.path == str(folder / f"{number}.png") and 0.2 <= first.score < 1
    assert all(hit.score < 0.2 and not hit.inliers for hit in others)


def test_the_same_bytes_with_any_jobs(run, folder, index_file, tmp_path):
    run("index", folder, "-o", tmp_path / "i", "--jobs", 1)
    assert (tmp_path / "i").read_bytes() == index_file.read_bytes()


def test_adding_removing_and_moved_files(run, folder, index_file, tmp_path):
    index, more = shutil.copy(index_file, tmp_path / "i"), tmp_path / "more"
    more.mkdir()
    scene(50).save(more / "new.png")
    shutil.copy(folder / "3.png", more / "copy.png")
    for _ in range(2):
        assert "14 images" in run("index", "--add", more, "-o", index).stdout
    for query, other in (
        (more / "copy.png", folder / "3.png"),
        (folder / "3.png", more / "copy.png"),
    ):
        rows = list(csv.DictReader(run("search", index, query, "--top", 2).stdout.splitlines()))
        assert [(row["rank"], row["path"]) for row in rows] == [
            ("1", str(query)),
            ("2", str(other)),
        ]

    more.rename(tmp_path / "moved")
    found = run("search", index, tmp_path / "moved/new.png", "--json", "-o", tmp_path / "sheet.png")
    assert json.loads(found.stdout)[0]["path"] == str(more / "new.png")
    assert Image.open(tmp_path / "sheet.png").width > 300
    run("index", "--remove", more, "-o", index)
    assert Path(index).read_bytes() == index_file.read_bytes()
    assert "not in the index" in run("index", "--remove", more, "-o", index, status=1).stderr


def test_named_arrays_and_an_emptied_index():
    index = vw.ImageIndex.build({"first": np.asarray(scene(0))}).add({"second": scene(1)})
    assert index.search(edited(scene(1), 30))[0].path == "second"
    with pytest.warns(vw.ViswordsWarning, match="none of its keypoints"):
        assert index.remove(["first", "second"]).search(scene(1)) == []


def test_bad_queries_and_files(run, index_file, model_file, folder, tmp_path):
    Image.new("L", (99, 99)).save(tmp_path / "blank.png")
    result = run("search", index_file, tmp_path / "blank.png")
    assert result.stdout == "query,rank,path,score\n" and "no keypoints" in result.stderr
    result = run("search", index_file, "gone.png", folder / "1.png", status=1)
    assert "gone.png" in result.stderr and "1.png" in result.stdout
    assert "this is a viswords model" in run("search", model_file, folder, status=1).stderr


def test_a_released_index_opens_and_finds_as_before():
    index = vw.ImageIndex.load(FIXTURES / "index-1.vwi")
    for path in FIXTURES.glob("*.png"):
        assert index.search(Image.open(path).rotate(90, expand=True))[0].path == path.stem

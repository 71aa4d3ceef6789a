import csv
import io
import json
import shutil
import warnings
from pathlib import Path

import numpy as np
import pytest
from pictures import texture
from PIL import Image, ImageDraw, ImageFont

import viswords as vw
from viswords.runtime.workers import SERIAL
from viswords.search.inverted import MOST_BITS_APART, InvertedIndex
from viswords.search.keypoints import KEYPOINT
from viswords.search.repeats import without_near_repeats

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
    assert found.stderr.count("has moved") == 1 and str(more / "new.png") in found.stderr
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


@pytest.mark.parametrize("source", sorted(FIXTURES.glob("*.vwi")), ids=lambda path: path.stem)
def test_a_released_index_opens_and_finds_as_before(source):
    index = vw.ImageIndex.load(source)
    for path in FIXTURES.glob("*.png"):
        assert index.search(Image.open(path).rotate(90, expand=True))[0].path == path.stem


def confirmed(index, query, top=100):
    return [hit.path for hit in index.search(query, top) if hit.score >= 0.2]


def large_scene(number):
    blobs = Image.fromarray(texture("blobs", number, (100, 130)))
    return blobs.resize((390 - 10 * (number % 3), 300), Image.Resampling.BICUBIC)


def stamped(image, place):
    image, (width, height) = image.copy(), image.size
    draw, font = ImageDraw.Draw(image), ImageFont.load_default(20)
    if place == "bar":
        draw.rectangle((0, height - 28, width, height), fill="black")
        draw.text((6, height - 26), "FIELDCAM 07  North ridge  2021-06-03", "white", font)
    elif place == "logo":
        image.paste(scene(88).crop((0, 0, 100, 90)), (width - 110, height - 100))
    else:
        corner = width - 170, 12
        draw.text(corner, "(c) PhotoBank 4K", "white", font, stroke_width=3, stroke_fill="black")
    return image


def noisy(image, seed):
    noise = np.random.default_rng(seed).integers(-2, 3, image.size[::-1])
    return (np.asarray(image) + noise).clip(0, 255).astype(np.uint8)


@pytest.mark.parametrize("place", ["bar", "corner", "logo"])
def test_a_shared_caption_confirms_nothing_and_hides_nothing(place):
    index = vw.ImageIndex.build({str(n): stamped(large_scene(n), place) for n in range(10)})
    stranger, third = stamped(large_scene(50), place), stamped(large_scene(3), place)
    assert confirmed(index, stranger) == []
    assert confirmed(index, stranger.rotate(90, expand=True)) == []
    assert confirmed(index, third) == ["3"] and index.search(third)[0].score == 1
    assert confirmed(index, third.rotate(30, Image.Resampling.BICUBIC, expand=True)) == ["3"]
    assert confirmed(index, stamped(large_scene(3).crop((40, 30, 380, 250)), place)) == ["3"]


def test_frames_with_a_caption_confirm_only_their_own_scene():
    cameras = [stamped(large_scene(number), "bar") for number in range(3)]
    frames = {f"{at}-{n}": noisy(cameras[at], n) for at in range(2) for n in range(5)}
    index = vw.ImageIndex.build(frames)
    assert sorted(confirmed(index, cameras[0])) == [f"0-{n}" for n in range(5)]
    assert confirmed(index.remove([f"1-{n}" for n in range(5)]), cameras[2]) == []


def test_an_object_that_several_scenes_hold_is_still_found():
    thing, scenes = scene(77), {}
    for number in range(5):
        scenes[str(number)] = large_scene(number)
        scenes[str(number)].paste(thing, (20 + 30 * number, 20 * number))
    assert sorted(confirmed(vw.ImageIndex.build(scenes), thing)) == sorted(scenes)


def test_an_object_that_moves_between_backgrounds_is_no_overlay():
    thing, scenes = scene(77).crop((0, 0, 120, 100)), {}
    for number, corner in enumerate([(20, 20), (60, 170), (240, 50), (190, 140), (110, 90)]):
        scenes[str(number)] = large_scene(number)
        scenes[str(number)].paste(thing, corner)
    query = scenes.pop("4")
    assert sorted(confirmed(vw.ImageIndex.build(scenes), query)) == sorted(scenes)


def test_upright_crops_of_one_picture_are_no_overlay():
    rng, crops = np.random.default_rng(0), {}
    for number in range(3):
        for at in range(6):
            left, top = rng.integers(0, 70, 2).tolist()
            zoom = rng.uniform(1.2, 2.2)
            crop = large_scene(number).crop((left, top, left + 230, top + 170))
            stream = io.BytesIO()
            crop.resize((int(230 * zoom), int(170 * zoom))).save(stream, "JPEG", quality=30)
            crops[f"{number}-{at}"] = Image.open(stream)
    index = vw.ImageIndex.build(crops)
    for number in range(3):
        expected = [f"{number}-{at}" for at in range(6)]
        assert sorted(confirmed(index, large_scene(number))) == expected


def test_many_near_identical_frames_match_as_well_as_a_few():
    still = Image.fromarray(texture("blobs", 0, (96, 96)))
    frames = {str(number): noisy(still, number) for number in range(300)}
    few = vw.ImageIndex.build(dict(list(frames.items())[:5])).search(still)
    with warnings.catch_warnings():
        warnings.simplefilter("error", vw.ViswordsWarning)
        many = vw.ImageIndex.build(frames).add({"0": frames["0"]}).search(still, top=300)
    assert len(many) == 300 and many[-1].score >= 0.2
    assert many[150].inliers >= 0.8 * few[2].inliers


def test_an_index_that_outgrows_its_first_image_says_so():
    index = vw.ImageIndex.build({"small": texture("blobs", 0, (40, 40))})
    with pytest.warns(vw.ViswordsWarning, match="Build it anew"):
        index.add({str(number): scene(number) for number in range(16)})


def test_only_repeats_leave_the_sample():
    rng = np.random.default_rng(0)
    distinct = rng.integers(2, 250, (1500, 128)).astype(np.uint8)
    sample = np.vstack([distinct, np.repeat(distinct[:3], 400, axis=0) + np.uint8(1)])
    np.testing.assert_array_equal(without_near_repeats(sample, rng, SERIAL), distinct)


def test_a_moved_file_is_named_and_then_takes_its_old_entry(tmp_path):
    old, new = tmp_path / "old", tmp_path / "new"
    old.mkdir()
    for number in range(3):
        scene(number).save(old / f"{number}.png")
    index = vw.ImageIndex.build(old).add({"named": old / "0.png", "array": scene(9)})
    old.rename(new)
    with pytest.warns(vw.ViswordsWarning, match=r"moved or been deleted: .*1\.png"):
        index.search(scene(1), top=1)

    (new / "1.png").rename(new / "renamed.png")
    scene(20).save(new / "2.png")
    expected = [old / "2.png", "named", "array", *sorted(new.iterdir())]
    assert index.add(new).add({"twin": scene(9)}).paths == (*map(str, expected), "twin")
    with warnings.catch_warnings():
        warnings.simplefilter("error", vw.ViswordsWarning)
        assert index.search(scene(1), top=1)[0].path == str(new / "renamed.png")
        assert index.search(scene(9), top=1)[0].path == "array"


def test_a_tilde_means_the_home_folder(folder, monkeypatch):
    monkeypatch.setenv("HOME", str(folder))
    index = vw.ImageIndex.build(["~/0.png", Path("~/1.png")]).add({"named": "~/2.png"})
    assert index.paths == (str(folder / "0.png"), str(folder / "1.png"), "named")
    assert index.search("~/1.png")[0].score == 1
    assert index.remove("~/0.png").remove("~").paths == ("named",)

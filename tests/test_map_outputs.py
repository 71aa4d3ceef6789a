"""What `map` writes and prints, read back by GDAL where that can be."""

import dataclasses
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import rasterio
import rasterio.shutil
import tifffile
from distributed import Client
from pictures import CLASSES, texture, textures
from PIL import Image
from rasterio import features
from rasterio.control import GroundControlPoint
from rasterio.crs import CRS
from rasterio.transform import Affine, GCPTransformer
from scipy import ndimage

import viswords as vw
from viswords.maps.colours import class_colours
from viswords.maps.planning import plan_windows
from viswords.maps.result import Map
from viswords.maps.windows import Windows
from viswords.rasters import open_raster, opening

pytestmark = pytest.mark.filterwarnings(
    "ignore::rasterio.errors.NotGeoreferencedWarning", "ignore:Use `@` matmul"
)
SCENE = np.hstack([texture(kind, 7, (130, 161)) for kind in ("across", "down")]).clip(1)
NORTH_UP = Affine(10, 0, 500_000, 0, -10, 4_000_000)
UTM = {"crs": CRS.from_epsg(32618), "transform": NORTH_UP}
OWN_SYSTEM = CRS.from_proj4("+proj=laea +lat_0=41 +lon_0=17 +ellps=GRS80 +units=m")


def write_scene(path, values=SCENE, driver="GTiff", tags=(), **profile):
    with rasterio.open(path, "w", driver, *values.shape[::-1], 1, dtype="uint8", **profile) as file:
        file.update_tags(**dict(tags))
        file.write(values, 1)
    return path


def random_map(image=SCENE, step=16, classes=CLASSES, seed=0):
    raster = open_raster(image)
    windows, random = Windows(raster.size, (64, 64), step), np.random.default_rng(seed)
    labels = random.integers(0, len(classes) + 1, windows.shape)
    labels[random.random(windows.shape) < 0.5] = 1
    gaps = (labels == 0) * random.integers(1, 5, windows.shape)
    chances = random.dirichlet(np.ones(len(classes)), windows.shape) * (gaps != 1)[..., None]
    labels = labels.astype(np.min_scalar_type(len(classes)))
    arrays = labels, gaps.astype("u1"), chances.astype("f4")
    return Map(*arrays, tuple(classes), class_colours(classes), windows, raster)


def for_each_pixel(found, cells):
    width, height = found.raster.size
    return cells.repeat(found.step, 0).repeat(found.step, 1)[:height, :width]


def burnt(collection, found, transform=None):
    shapes = [
        (each["geometry"], 1 + found.classes.index(each["properties"]["classification"]["name"]))
        for each in collection["features"]
    ]
    options = {"transform": transform} if transform else {}
    adding = rasterio.enums.MergeAlg.add  # so that overlapping regions would show
    return features.rasterize(shapes, found.raster.size[::-1], merge_alg=adding, **options)


def signed_area(ring):
    x, y = (np.array(ring) - ring[0]).T
    return (x[:-1] @ y[1:] - x[1:] @ y[:-1]) / 2


@pytest.mark.parametrize("seed", range(6))
def test_regions_cover_exactly_their_pixels(seed, tmp_path):
    found = random_map(step=9, classes=CLASSES[: 1 + seed % 3], seed=seed)
    found.save_regions(tmp_path / "a.geojson")
    collection = json.loads((tmp_path / "a.geojson").read_text())
    np.testing.assert_array_equal(burnt(collection, found), for_each_pixel(found, found.labels))
    n_regions = sum(ndimage.label(found.labels == label)[1] for label in (1, 2, 3))
    assert len(collection["features"]) == n_regions
    polygons = [each["geometry"]["coordinates"] for each in collection["features"]]
    assert max(map(len, polygons)) > 1
    for rings, feature in zip(polygons, collection["features"], strict=True):
        outer, *holes = map(signed_area, rings)
        assert outer > 0 and all(hole < 0 for hole in holes)
        assert outer + sum(holes) == feature["properties"]["area_pixels"]
        for ring in rings:  # A ring that touches itself is not valid.
            assert ring[0] == ring[-1] and len(set(map(tuple, ring))) == len(ring) - 1


def test_a_map_without_labels_still_saves(tmp_path):
    found = random_map()
    found = dataclasses.replace(found, labels=found.labels * 0, gaps=found.gaps * 0 + 2)
    found.save_regions(tmp_path / "a.geojson")
    found.save_overlay(tmp_path / "a.png")
    assert json.loads((tmp_path / "a.geojson").read_text())["features"] == []
    assert set(found.shares.values()) == {0} and found.unlabelled["empty"] == 1


@pytest.mark.parametrize("by_windows", [False, True])
@pytest.mark.parametrize(
    "profile",
    [
        UTM,
        UTM | {"transform": NORTH_UP * Affine.rotation(25)},
        UTM | {"transform": NORTH_UP * Affine.scale(1, -1)},
        UTM | {"tags": {"AREA_OR_POINT": "Point"}},
        UTM | {"crs": OWN_SYSTEM},
        UTM | {"driver": "PNG"},
        {"crs": CRS.from_epsg(4326), "transform": Affine(1e-4, 0, 10, 0, -1e-4, 60)},
    ],
)
def test_outputs_lie_over_a_georeferenced_source(profile, by_windows, tmp_path, monkeypatch):
    if by_windows:
        monkeypatch.setattr(opening, "_MOST_BYTES_DECODED_WHOLE", 0)
    found = random_map(write_scene(tmp_path / "scene", **profile))
    found.save(tmp_path / "map.tif")
    found.save_probabilities(tmp_path / "p.tif")
    found.save_regions(tmp_path / "a.geojson")
    for name in ("map.tif", "p.tif"):
        with rasterio.open(tmp_path / name) as file:
            assert file.crs == profile["crs"]
            assert file.transform.almost_equals(profile["transform"] * Affine.scale(16), 1e-9)
    collection = json.loads((tmp_path / "a.geojson").read_text())
    named = collection["crs"]["properties"]["name"]
    assert named.endswith("CRS84") or CRS.from_user_input(named) == profile["crs"]
    expected = for_each_pixel(found, found.labels)
    np.testing.assert_array_equal(burnt(collection, found, profile["transform"]), expected)
    assert signed_area(collection["features"][0]["geometry"]["coordinates"][0]) > 0
    area = sum(each["properties"]["area_m2"] for each in collection["features"])
    assert area == pytest.approx(sum(found.areas.values()))


@pytest.mark.parametrize("a_side", [2, 3])
def test_control_points_are_kept(a_side, tmp_path):
    grid = [(r, c) for r in np.linspace(0, 130, a_side) for c in np.linspace(0, 322, a_side)]
    bend = 0.01 * (a_side - 2)
    points = [
        GroundControlPoint(r, c, 5e5 + 10 * c + r, 4e6 - 10 * r + bend * c * c) for r, c in grid
    ]
    found = random_map(write_scene(tmp_path / "scene.tif", gcps=points, crs=UTM["crs"]))
    found.save(tmp_path / "map.tif")
    with rasterio.open(tmp_path / "map.tif") as file:
        kept, crs = file.gcps
    assert crs == UTM["crs"]
    expected = [(p.row, p.col, p.x, p.y) for p in points]
    np.testing.assert_allclose([(16 * p.row, 16 * p.col, p.x, p.y) for p in kept], expected)
    with GCPTransformer(points) as gdal:
        place = gdal.xy(40, 100, offset="ul")
    np.testing.assert_allclose(found.raster.georeference.coordinates(100, 40), place, atol=1e-3)


@pytest.mark.parametrize("n_classes", [3, 300])
def test_the_raster_has_colours_and_names(n_classes, tmp_path):
    names = ["R&D <1>", "森林 $x$", *map(str, range(n_classes - 2))]
    found = random_map(classes=names)
    found.save(tmp_path / "map.tif")
    found.save(tmp_path / "map.tif")
    found.save_probabilities(tmp_path / "p.tif")
    with rasterio.open(tmp_path / "map.tif") as file:
        np.testing.assert_array_equal(file.read(1), found.labels)
        assert file.nodata == 0 and file.transform == Affine.scale(16)
        assert [list(file.colormap(1)[at + 1][:3]) for at in range(3)] == found.colours[:3].tolist()
        assert [file.tags()[f"CLASS_{at}"] for at in (1, 2)] == names[:2]
    # rasterio does not give category names, but GDAL copies those that it has read.
    rasterio.shutil.copy(tmp_path / "map.tif", tmp_path / "map.vrt", driver="VRT")
    assert "<Category>森林 $x$</Category>" in (tmp_path / "map.vrt").read_text("utf-8")
    with rasterio.open(tmp_path / "p.tif") as file:
        assert list(file.descriptions) == names
        chances = np.moveaxis(file.read(), 0, 2)
    np.testing.assert_array_equal(np.isnan(chances[..., 0]), found.gaps == 1)
    np.testing.assert_array_equal(np.nan_to_num(chances), found.probabilities)
    assert len(np.unique(class_colours(range(n_classes)), axis=0)) == n_classes


def test_shares_count_the_images_own_pixels(tmp_path):
    found = random_map(write_scene(tmp_path / "scene.tif", **UTM))
    counts = np.bincount(for_each_pixel(found, found.labels).ravel())[1:]
    gaps = np.bincount(for_each_pixel(found, found.gaps).ravel())[1:]
    np.testing.assert_allclose(list(found.shares.values()), counts / counts.sum())
    np.testing.assert_allclose(list(found.areas.values()), counts * 100)
    np.testing.assert_allclose(list(found.unlabelled.values()), gaps / SCENE.size)
    assert found.to_frame()["share_of_image"].sum() == pytest.approx(1)
    assert random_map().areas is None
    assert len(repr(found)) < 300 and "data:image/png" in found._repr_html_()


def test_the_areas_of_a_map_of_the_world_add_up_to_the_earths(tmp_path):
    world = {"crs": "EPSG:4326", "transform": Affine(1, 0, -180, 0, -1, 90)}
    found = random_map(write_scene(tmp_path / "a.tif", np.ones((180, 360), "u1"), **world), step=2)
    assert sum(row["area"] for row in found.records()) == pytest.approx(5.10066e14, rel=1e-3)


def test_the_command(run, classifier, model_file, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    values = SCENE.copy()
    values[:, :32] = 0
    write_scene("scene.tif", values, nodata=0, **UTM)
    arguments = "map", model_file, "scene.tif", "-o", "map.tif", "--probabilities", "p.tif"
    printed = json.loads(run(*arguments, "--json").stdout)
    land = classifier.map("scene.tif")
    assert printed["shares"] == land.shares and (land.window, land.step) == ((80, 64), 16)
    assert printed["unlabelled"]["no data"] == pytest.approx(32 / 322)
    np.testing.assert_array_equal(tifffile.imread("map.tif"), land.labels)
    assert (land.labels[:, 5:7] == 1).all() and (land.labels[:, -7:] == 3).all()
    assert all(Path(path).stat().st_size for path in printed["files"].values())
    assert len(printed["files"]) == 4
    text = run(*arguments).stdout  # Its own outputs are replaced.
    assert "across" in text and "km²" in text and "(no data)" in text


def test_the_map_is_the_same_on_a_cluster(classifier, tmp_path, monkeypatch):
    monkeypatch.setattr(opening, "_MOST_BYTES_DECODED_WHOLE", 0)
    path = write_scene(tmp_path / "scene.tif", **UTM)
    options = {"n_workers": 1, "processes": False, "dashboard_address": None}
    with Client(set_as_default=False, local_directory=tmp_path, **options) as client:
        here = classifier.map(path)
        monkeypatch.setattr(classifier, "scheduler", client)
        np.testing.assert_array_equal(classifier.map(path).probabilities, here.probabilities)


def test_an_ordinary_image_needs_no_extra(model_file, tmp_path):
    Image.fromarray(SCENE).save(tmp_path / "scene.png")
    program = (
        "import sys; sys.modules.update(rasterio=None, openslide=None)\n"
        "from viswords.cli.main import main; main()"
    )
    command = [sys.executable, "-c", program, "map", model_file, "scene.png", "-o", "scene.tif"]
    subprocess.run(command, cwd=tmp_path, check=True)
    endings = {path.name.removeprefix("scene.") for path in tmp_path.iterdir()}
    assert endings == {"png", "tif", "tif.aux.xml", "regions.geojson", "overlay.png"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-o", "scene.tif"], "also an input"),
        (["-o", "other.tif"], "is not a map that viswords wrote"),
        (["-o", "map.png"], "end its name with .tif"),
        (["-o", "map.tif", "--probabilities", "./map.tif"], "two outputs"),
        (["-o", "map.tif", "--regions", "mine.geojson"], "not a file of regions"),
        (["-o", "map.tif", "--overlay", "gone/a.png"], "cannot write here"),
        (["-o", "map.tif", "--pixel-size", "-1"], "a length in metres"),
    ],
)
def test_nothing_is_written_or_lost(arguments, message, run, model_file, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_scene("scene.tif")
    write_scene("other.tif")
    Path("mine.geojson").write_text('{"type": "FeatureCollection", "features": []}')
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert message in run("map", model_file, "scene.tif", *arguments, status=1).stderr
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_window_larger_than_the_image(classifier):
    with pytest.warns(vw.ViswordsWarning, match="cut down to fit"):
        land = classifier.map(texture("down", 3), window=500)
    assert land.window == (80, 64) and land.shares["down"] == 1


def test_a_model_that_does_not_know_its_images_size(classifier):
    model = dataclasses.replace(classifier.model_, training={})
    with pytest.raises(vw.InputError, match="--window"):
        plan_windows(model, open_raster(SCENE), None, None)
    assert plan_windows(model, open_raster(SCENE), 48, None) == Windows((322, 130), (48, 48), 12)


def test_an_image_is_read_at_the_scale_of_the_training_files(tmp_path):
    images, labels = textures(6)
    paths = [write_scene(tmp_path / f"{at}.tif", image, **UTM) for at, image in enumerate(images)]
    classifier = vw.ImageClassifier(n_words=100, cache=False).fit(paths, labels)
    assert classifier.model_.training["pixel_size"] == 10
    finer = UTM | {"transform": NORTH_UP * Affine.scale(1 / 3)}
    path = write_scene(tmp_path / "fine.tif", SCENE.repeat(3, 0).repeat(3, 1), **finer)
    land = classifier.map(path, min_score=0)
    assert (land.window, land.step) == ((240, 192), 48)
    assert (land.labels == classifier.map(SCENE, min_score=0).labels).mean() > 0.9
    for size, message, scale in ((20, "lacks the detail", 2), (300, "cannot be brought", 1)):
        with pytest.warns(vw.ViswordsWarning, match=message):
            land = classifier.map(SCENE[:64, :80], pixel_size=size, min_score=0)
        assert land.windows.scale == scale


def test_a_fourth_band_that_the_model_uses_is_not_opacity():
    images, labels = textures(4)
    stacks = [np.dstack([image * 0 + 9] * 3 + [image]) for image in images]
    classifier = vw.ImageClassifier(n_words=60, bands=[4], cache=False).fit(stacks, labels)
    scene = np.dstack([SCENE * 0 + 9] * 3 + [SCENE])
    assert classifier.map(scene, min_score=0).labels[4, [0, -1]].tolist() == [1, 3]


def test_colours_can_be_chosen():
    chosen = class_colours([1, "sea", "sand"], {"sea": "navy", "1": "#e2c290"})
    assert chosen.tolist() == [[226, 194, 144], [0, 0, 128], class_colours("abc")[2].tolist()]
    for wrong, words in (({"lake": "blue"}, "no class 'lake'"), ({"sea": "blu"}, "not a colour")):
        with pytest.raises(vw.InputError, match=words):
            class_colours(["sea"], wrong)

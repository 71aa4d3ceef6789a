import csv
import json
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
import tifffile
from matplotlib.path import Path as Outline
from PIL import Image

import viswords as vw
from viswords.rasters import Georeference, open_raster, pixel_size_of
from viswords.tiling import cutting, survey
from viswords.tiling.annotation import Window
from viswords.tiling.choosing import square_sums
from viswords.tiling.class_names import read_class_table
from viswords.tiling.polygons import pixels_inside

pytestmark = pytest.mark.filterwarnings("ignore:Some classes have few tiles")

COLOURS = np.array([(0, 0, 0), (0x3C, 0x10, 0x98), (0x84, 0x29, 0xF6)], np.uint8)
BY_VALUE, BY_COLOUR = {1: "west", 2: "east"}, {"#3C1098": "west", "#8429F6": "east"}
HALVES = np.repeat([[1, 2]], 64, axis=1).repeat(64, axis=0).astype(np.uint8)
QUARTERS = {(x, y): "west" if x < 64 else "east" for x in (0, 32, 64, 96) for y in (0, 32)}
UTM_33 = (1, 1, 0, 4, 1024, 0, 1, 1, 1025, 0, 1, 1, 3072, 0, 1, 32633, 3076, 0, 1, 9001)
PLACE = Georeference((10, 0, 500_000, 0, -10, 5_000_000), keys=UTM_33)


def noise(*shape, dtype=np.uint8, seed=0):
    return np.random.default_rng(seed).integers(1, 250, shape).astype(dtype)


def save(name, values):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(values).save(name)
    return name


@pytest.fixture(autouse=True)
def scene(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save("a.png", noise(64, 128, 3))
    save("masks/a.png", HALVES)


def cut(image="a.png", **options):
    labels = {} if "regions" in options else {"masks": "masks/a.png", "classes": BY_VALUE}
    return vw.tiles(image, "out", **labels | {"size": 32, "step": 32} | options)


def placed(tiles):
    return {(row["left"], row["top"]): row["label"] for row in tiles.rows}


def contents(folder="out"):
    return {str(file): file.read_bytes() for file in Path(folder).rglob("*") if file.is_file()}


def box(left, top, right, bottom):
    return [[left, top], [right, top], [right, bottom], [left, bottom], [left, top]]


def feature(properties, coordinates, kind="Polygon"):
    geometry = {"type": kind, "coordinates": coordinates}
    return {"type": "Feature", "properties": properties, "geometry": geometry}


def write_regions(*features, crs=None):
    content = {"type": "FeatureCollection", "features": features}
    content |= {"crs": {"type": "name", "properties": {"name": crs}}} if crs else {}
    Path("r.geojson").write_text(json.dumps(content))
    return "r.geojson"


def halves_at(move, key="class"):
    outlines = {"west": box(0, 0, 64, 64), "east": box(64, 0, 128, 64)}
    return [
        feature({key: name}, [np.column_stack(move(*np.transpose(outline))).tolist()])
        for name, outline in outlines.items()
    ]


@pytest.mark.parametrize("seed", range(5))
def test_square_sums_equal_their_literal_twin(seed):
    rng = np.random.default_rng(seed)
    inside, size, step = rng.random((40, 53)) < 0.5, rng.integers(1, 20), rng.integers(1, 25)
    tops, lefts = (np.arange(0, length - size + 1, step) for length in inside.shape)
    literal = [[inside[y : y + size, x : x + size].sum() for x in lefts] for y in tops]
    assert square_sums(inside, tops, lefts, size).tolist() == literal


@pytest.mark.parametrize("seed", range(5))
def test_polygons_hold_the_pixels_whose_centres_they_hold(seed):
    rings = list(np.random.default_rng(seed).uniform(-10, 50, (2, 7, 2)))
    centres = np.indices((30, 25))[::-1].reshape(2, -1).T + np.array([5.5, 3.5])
    first, second = (Outline(ring).contains_points(centres) for ring in rings)
    assert (pixels_inside(rings, Window(5, 3, 25, 30)).ravel() == first ^ second).all()


@pytest.mark.parametrize("block_side", [20, 1536])
def test_the_tiles_are_the_squares_that_are_pure_enough(block_side, monkeypatch):
    monkeypatch.setattr(survey, "BLOCK_SIDE", block_side)
    mask = (noise(8, 16) % 3).repeat(8, axis=0).repeat(8, axis=1)
    save("masks/a.png", mask)
    tiles = cut(size=12, step=5, purity=0.6, unlabelled=0)
    assert placed(tiles) == {
        (x, y): name
        for x in range(0, 117, 5)
        for y in range(0, 53, 5)
        for value, name in BY_VALUE.items()
        if (mask[y : y + 12, x : x + 12] == value).mean() >= 0.6
    }
    assert tiles.area_shares["west"] == pytest.approx((mask == 1).sum() / (mask > 0).sum())


@pytest.mark.parametrize("classes", [BY_VALUE, BY_COLOUR])
@pytest.mark.parametrize("name", ["m.png", "m.tif", "m.bmp"])
def test_a_palette_is_read_by_value_or_by_colour(name, classes):
    mask = Image.fromarray(HALVES)
    mask.putpalette(COLOURS.tobytes())
    mask.save(name)
    assert placed(cut(masks=name, classes=classes)) == QUARTERS


def test_masks_of_colours_and_of_wide_values():
    assert placed(cut(masks=save("m.png", COLOURS[HALVES]), classes=BY_COLOUR)) == QUARTERS
    assert cut(masks="m.png", classes=None).counts == {"#3C1098": 4, "#8429F6": 4}
    save("m.png", HALVES.astype(np.uint16) * 300)
    assert placed(cut(masks="m.png", classes="300=west,600=east")) == QUARTERS


@pytest.mark.filterwarnings("ignore:.*count as unlabelled")
def test_a_jpeg_mask_needs_a_table_and_then_works():
    save("m.jpg", COLOURS[HALVES])
    assert placed(cut(masks="m.jpg", classes=BY_COLOUR)) == QUARTERS
    with pytest.raises(vw.InputError, match=r"m\.jpg: JPEG has blurred"):
        cut(masks="m.jpg", classes=None)


def test_stray_colours_are_noted_and_a_missing_class_is_refused():
    mask = COLOURS[HALVES]
    mask[:, 63] = (96, 28, 199)
    with pytest.warns(vw.ViswordsWarning, match="64 mask pixels .* #601CC7"):
        assert placed(cut(masks=save("m.png", mask), classes=BY_COLOUR)) == QUARTERS
    mask[:32, :32] = (255, 0, 0)
    with pytest.raises(vw.InputError, match=r"m\.png: no class is given for #FF0000 \(12%"):
        cut(masks=save("m.png", mask), classes=BY_COLOUR)
    assert len(cut(masks="m.png", classes=BY_COLOUR, unlabelled=["#ff0000", (96, 28, 199)])) == 7


def test_a_mask_must_fit_its_image():
    with pytest.raises(vw.InputError, match=r"64 x 32, but a\.png is 128 x 64.*--resize-masks"):
        cut(masks=save("m.png", HALVES[::2, ::2]))
    assert placed(cut(masks="m.png", resize_masks=True)) == QUARTERS
    with pytest.raises(vw.InputError, match="exactly the same area"):
        cut(masks=save("m.png", HALVES[:, :100]), resize_masks=True)
    tifffile.imwrite("a.tif", noise(64, 128), extratags=PLACE.tags())
    tifffile.imwrite("m.tif", HALVES, extratags=PLACE.coarser(2).tags())
    with pytest.raises(vw.InputError, match="does not lie over"):
        cut("a.tif", masks="m.tif")


def test_masks_are_matched_by_name(run):
    save("b.png", noise(64, 128, 3, seed=1))
    options = "-o", "out", "--size", 32, "--step", 32
    failed = run("tiles", "a.png", "b.png", "--masks", "masks", *options, status=1)
    assert "1 image with no mask: b.png" in failed.stderr
    save("masks/b_mask.png", 3 - HALVES)
    for masks in (["masks"], ["masks/b_mask.png", "masks/a.png"]):
        run("tiles", "a.png", "b.png", "--masks", *masks, *options)
        rows = csv.DictReader(Path("out/tiles.csv").read_text().splitlines())
        on_the_left = {(row["group"], row["label"]) for row in rows if row["left"] == "0"}
        assert on_the_left == {("a.png", "1"), ("b.png", "2")}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("c.csv", "\ufeffOur classes\r\n\r\nClass Name;Colour\r\nwest;#3c1098\r\neast;8429F6\r\n"),
        ("c.csv", "name, r, g, b\nwest, 60, 16, 152\neast, 132, 41, 246\n"),
        ("c.tsv", "west\t(60, 16, 152)\neast\t132 41 246\n"),
        ("c.json", '{"west": [60, 16, 152], "#8429F6": "east"}'),
        (
            "c.json",
            '[{"title": "west", "color": "#3C1098"}, {"title": "east", "color": "#8429F6"}]',
        ),
    ],
)
def test_class_tables_as_people_write_them(name, text):
    Path(name).write_text(text, encoding="utf-8")
    assert read_class_table(name).names == {(60, 16, 152): "west", (132, 41, 246): "east"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("value,name\n1,a\n1,b", "line 3: 1 is both"),
        ("value,name\n1.5,a", "line 2: '1.5' is neither"),
        ("value,name\n1,", "line 2: 1 has no name"),
        ("colour,name\n1,2,3,a", "line 2: it has more cells"),
        ("a\nb", "Add a header row"),
    ],
)
def test_bad_class_tables(text, message):
    Path("c.csv").write_text(text)
    with pytest.raises(vw.InputError, match=message):
        read_class_table("c.csv")


@pytest.mark.filterwarnings("ignore:.*only in letter case")
def test_any_class_name_is_safe_and_comes_back():
    names = ["../../up", "=1+1", "CON", "con", "sand;trees", "sand", "trees", "水" * 200]
    save("masks/a.png", np.arange(8, dtype=np.uint8).reshape(2, 4).repeat(32, 0).repeat(32, 1))
    tiles = cut(classes=dict(enumerate(names)))
    data = vw.load_dataset(tiles)
    assert sorted(data.labels.tolist()) == sorted(names)
    assert len({Path(row["path"]).parts[0].casefold() for row in tiles.rows}) == 8
    assert len(contents()) == 9


@pytest.mark.parametrize(
    ("dtype", "n_bands"), [("u1", 1), ("u1", 3), ("u2", 3), ("u1", 4), ("i2", 7), ("f4", 2)]
)
@pytest.mark.parametrize("scale", [None, 0.25e-6, 10.0])
def test_tiles_keep_the_values_and_the_pixel_size(dtype, n_bands, scale):
    values = noise(64, 128, n_bands, dtype=dtype)
    options = {
        None: {},
        0.25e-6: {"resolution": (40_000, 40_000), "resolutionunit": "centimeter"},
        10.0: {"extratags": PLACE.tags()},
    }[scale]
    options |= {"planarconfig": "contig"} if n_bands > 1 else {}
    photometric = "rgb" if n_bands == 3 else "minisblack"
    tifffile.imwrite("a.tif", values.squeeze(), photometric=photometric, **options)
    row = cut("a.tif").records()[3]
    with open_raster(row["path"]) as tile:
        read = tile.read(0, 0, 32, 32).values
        assert scale != 10 or tile.georeference.transform[2::3] == (500_960, 4_999_680)
    assert (row["left"], row["top"], read.dtype) == (96, 32, values.dtype)
    assert (read == values[32:, 96:]).all()
    assert pixel_size_of(row["path"]) == (scale and pytest.approx(scale))
    first = contents()
    cut("a.tif")
    assert contents() == first


def test_no_data_is_skipped():
    values = noise(64, 128, dtype=np.uint16)
    values[40, 40] = 0
    tifffile.imwrite("a.tif", values, extratags=[(42113, "s", 0, "0", True)])
    tiles = cut("a.tif")
    assert set(QUARTERS) - set(placed(tiles)) == {(32, 32)}
    assert tifffile.imread(tiles.records()[0]["path"]).dtype == np.uint16


def test_a_thin_class_gets_tiles_and_the_cap_is_shared():
    mask = np.ones((200, 200), np.uint8)
    mask[:, 91:109] = 2
    save("big.png", noise(200, 200))
    save("masks/big.png", mask)
    save("masks/a.png", np.ones_like(HALVES))
    options = {"masks": "masks", "classes": {1: "land", 2: "road"}, "step": None}
    tiles = cut(["a.png", "big.png"], **options, max_per_class=20, n_jobs=1)
    assert tiles.counts == {"land": 20, "road": 20}
    assert all(row["purity"] > 0.5 for row in tiles.rows)
    assert sum(row["group"] == "a.png" for row in tiles.rows) == 10
    assert cut(["big.png", "a.png"], **options, max_per_class=20, n_jobs=3).rows == tiles.rows
    assert cut(["a.png", "big.png"], **options, max_per_class=20, random_state=1).rows != tiles.rows
    with pytest.warns(vw.ViswordsWarning, match="'road' has 0|two classes"):
        cut("big.png", **options, purity=0.7)


def test_qupath_regions_with_holes_parts_and_nesting():
    def classed(name):
        return {"objectType": "annotation", "classification": {"name": name}}

    regions = write_regions(
        feature(classed("island"), [box(0, 0, 32, 32)]),
        feature(classed("sea"), [box(-5, -5, 96, 70), box(32, 32, 64, 64)]),
        feature(classed("island"), [[box(96, 0, 128, 32)], [box(96, 32, 128, 64)]], "MultiPolygon"),
        feature(classed("Ignore*"), [box(64, 0, 96, 32)]),
        feature(classed("pin"), [3, 3], "Point"),
        feature({"objectType": "annotation"}, [box(32, 0, 64, 32)]),
    )
    with pytest.warns(vw.ViswordsWarning, match="1 point or line and 1 region with no class"):
        found = placed(cut(regions=regions))
    assert found == dict.fromkeys([(0, 0), (96, 0), (96, 32)], "island") | dict.fromkeys(
        [(32, 0), (0, 32), (64, 32)], "sea"
    )


@pytest.mark.parametrize(
    ("system", "named"),
    [(32633, None), (32633, "urn:ogc:def:crs:EPSG::32633"), (4326, None), (3857, "EPSG:3857"),
     (4326, "urn:ogc:def:crs:OGC:1.3:CRS84")],
)  # fmt: skip
def test_regions_in_any_coordinate_system(system, named):
    warp = pytest.importorskip("rasterio.warp")
    tifffile.imwrite("a.tif", noise(64, 128), extratags=PLACE.tags())

    def move(columns, rows):
        return warp.transform("EPSG:32633", f"EPSG:{system}", *PLACE.coordinates(columns, rows))

    regions = write_regions(*halves_at(move, "cover"), crs=named)
    assert placed(cut("a.tif", regions=regions, class_property="cover")) == QUARTERS
    with pytest.raises(vw.InputError, match=r"no georeferencing|do not lie on a\.png"):
        cut(regions=regions, class_property="cover")
    with pytest.raises(vw.InputError, match="Their properties are: cover"):
        cut("a.tif", regions=regions)


def test_regions_in_pixels_over_a_scene_and_as_qgis_draws_them():
    tifffile.imwrite("a.tif", noise(64, 128), extratags=PLACE.tags())
    assert placed(cut("a.tif", regions=write_regions(*halves_at(lambda x, y: (x, y))))) == QUARTERS
    assert placed(cut(regions=write_regions(*halves_at(lambda x, y: (x, -y))))) == QUARTERS


@pytest.mark.parametrize("text", ["", "[1]", '{"features": [{"geometry": {"type": "Polygon"}}]}'])
def test_damaged_regions(text):
    Path("r.geojson").write_text(text)
    with pytest.raises(vw.InputError, match=r"r\.geojson: .* not (Geo)?JSON"):
        cut(regions="r.geojson")


def test_a_new_run_replaces_old_tiles_and_nothing_else():
    cut(size=16)
    mine = save("out/west/a/x1_y1.png", noise(8, 8))
    tiles = cut(classes={1: "left", 2: "right"})
    assert set(contents()) == {mine, "out/tiles.csv", *(row["path"] for row in tiles.records())}
    save("out/west/a/x0_y0.png", noise(8, 8))
    before = contents()
    with pytest.raises(vw.InputError, match=r"x0_y0\.png: this exists and is not a tile"):
        cut()
    assert contents() == before
    Path("out/tiles.csv").write_text("path,label\nmine.png,cat\n")
    with pytest.raises(vw.InputError, match="is not a table from viswords tiles"):
        cut()


def test_an_interrupted_run_leaves_the_old_tiles(monkeypatch):
    cut()
    before = contents()
    monkeypatch.setattr(cutting, "_table_text", mock.Mock(side_effect=KeyboardInterrupt))
    with pytest.raises(KeyboardInterrupt):
        cut(size=16)
    assert contents() == before


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"size": 200}, "a.png: it is 128 x 64, too small"),
        ({"purity": 0.2}, "purity must be"),
        ({"step": 0}, "step"),
        ({"masks": None}, "either --masks or --regions"),
        ({"unlabelled": ["west", 2]}, "no pixel has a class"),
    ],
)
def test_bad_requests_write_nothing(options, message):
    with pytest.raises(vw.InputError, match=message):
        cut(**options)
    assert not Path("out").exists()


def test_train_and_split_take_the_table(run):
    for seed, name in enumerate("ab"):
        save(f"images/{name}.png", noise(64, 128, 3, seed=seed))
        save(f"masks/{name}.png", HALVES)
    options = "--masks", "masks", "--size", 32, "--step", 32, "--json"
    for images, n_tiles in (("images/a.png", 8), ("images", 16)):
        assert json.loads(run("tiles", images, "-o", "out", *options).stdout)["n_tiles"] == n_tiles
        run("train", "out/tiles.csv", "-o", "model.vw", "--words", 30)
        assert vw.load("model.vw").model_.training["n_images"] == n_tiles
    train, test = vw.split("out/tiles.csv")
    assert {*train.groups["group"]}.isdisjoint(test.groups["group"])

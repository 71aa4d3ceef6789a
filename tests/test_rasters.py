"""Every reader of windows gives what decoding the whole file gives."""

import pickle
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import rasterio
import tifffile
from pictures import colour_picture
from PIL import Image
from rasterio.transform import Affine

import viswords as vw
from viswords.errors import MissingExtraError
from viswords.rasters import base, open_raster, opening, pixel_size_of, windowed
from viswords.rasters.pixel_size import common_pixel_size

pytestmark = pytest.mark.filterwarnings(
    "ignore::rasterio.errors.NotGeoreferencedWarning", "ignore:Use `@` matmul"
)
PICTURE = colour_picture(shape=(192, 256))
MANY = np.random.default_rng(0).integers(1, 9000, (192, 256, 13), np.uint16)
UTM = {"crs": "EPSG:32618", "transform": Affine(10, 0, 500_000, 0, -10, 4_000_000)}
APERIO = "Aperio Image Library v1\n256x192 (64x64) RAW|AppMag = 20|MPP = 0.5"


@pytest.fixture(params=["whole", "by windows"])
def either_reader(request, monkeypatch):
    if request.param == "by windows":
        monkeypatch.setattr(opening, "_MOST_BYTES_DECODED_WHOLE", 0)


def write_with_gdal(path, values, mask=None, driver="GTiff", **profile):
    height, width, count = values.shape
    with rasterio.open(path, "w", driver, width, height, count, dtype=values.dtype, **profile) as f:
        f.write(np.moveaxis(values, 2, 0))
        if mask is not None:
            f.write_mask(mask)
    return path


def write_slide(path, levels=(PICTURE,)):
    with tifffile.TiffWriter(path) as tiff:
        for level in levels:
            tiff.write(level, tile=(64, 64), compression="zlib", description=APERIO, metadata=None)
    return path


def whole(raster):
    return raster.read(0, 0, *raster.size)


def assert_reads_as(raster, values):
    assert raster.size == values.shape[1::-1] and raster.n_bands == values.shape[2]
    random = np.random.default_rng(1)
    for _ in range(5):
        left, top, width, height = random.integers(1, 90, 4)
        patch = raster.read(left, top, width, height)
        assert patch.valid is None and patch.values.dtype == values.dtype
        np.testing.assert_array_equal(patch.values, values[top : top + height, left : left + width])


@pytest.mark.parametrize(
    ("values", "options"),
    [
        (PICTURE, {"rowsperstrip": 7, "compression": "lzw"}),
        (PICTURE, {"tile": (32, 48), "bigtiff": True}),
        (PICTURE[..., :1].astype(np.float32), {}),
        (MANY, {"tile": (64, 64), "photometric": "minisblack", "planarconfig": "contig"}),
        (MANY[..., :4], {"photometric": "minisblack", "planarconfig": "contig"}),
    ],
)
def test_layouts_of_tiff(values, options, either_reader, tmp_path):
    tifffile.imwrite(path := tmp_path / "a #1?.tif", values.squeeze(), **options)
    assert_reads_as(open_raster(path), values)


@pytest.mark.parametrize("kind", ["ome", "imagej"])
def test_bands_on_pages_of_their_own(kind, either_reader, tmp_path):
    planes = np.moveaxis(MANY, 2, 0)
    tifffile.imwrite(tmp_path / "a.tif", planes, metadata={"axes": "CYX"}, **{kind: True})
    assert_reads_as(open_raster(tmp_path / "a.tif"), MANY)


def test_arrays_pillow_images_and_png(tmp_path):
    Image.fromarray(PICTURE).save(tmp_path / "a.png")
    for image in (PICTURE, Image.fromarray(PICTURE), tmp_path / "a.png"):
        assert_reads_as(open_raster(image), PICTURE)


def test_palettes_are_expanded(either_reader, tmp_path):
    image = Image.fromarray(PICTURE).quantize(40)
    image.save(tmp_path / "a.tif")
    np.testing.assert_array_equal(
        whole(open_raster(tmp_path / "a.tif")).values, image.convert("RGB")
    )


@pytest.mark.parametrize("how", ["8 bits", "16 bits", "nan", "alpha", "mask", "many bands"])
def test_pixels_without_data(how, either_reader, tmp_path):
    valid = np.ones(PICTURE.shape[:2], bool)
    valid[:70, :100] = False
    marked = np.where(valid[..., None], PICTURE.clip(1), 0).astype(np.uint8)
    marked[100, 100, 0] = 0
    values, options = {
        "8 bits": (marked, {"nodata": 0}),
        "16 bits": (np.where(valid[..., None], MANY[..., :3], 9999), {"nodata": 9999}),
        "nan": (np.where(valid[..., None], PICTURE, np.float32("nan")), {}),
        "alpha": (np.dstack([PICTURE, valid * np.uint8(255)]), {"alpha": "yes"}),
        "mask": (PICTURE, {"mask": valid}),
        "many bands": (MANY * valid[..., None], {"nodata": 0}),
    }[how]
    raster = open_raster(write_with_gdal(tmp_path / "a.tif", values, **options))
    patch = whole(raster)
    np.testing.assert_array_equal(patch.valid, valid)
    assert patch.values.dtype == values.dtype
    np.testing.assert_array_equal(patch.values[valid], values[valid][:, : raster.n_bands])
    assert raster.n_bands == (13 if how == "many bands" else 3)
    np.testing.assert_array_equal(raster.read(0, 0, 256, 192, (128, 96)).valid, valid[::2, ::2])


def test_a_gap_in_one_of_many_bands_is_that_bands_alone(either_reader, tmp_path):
    values = MANY.copy()
    values[:50, :, 4] = 0
    patch = whole(open_raster(write_with_gdal(tmp_path / "a.tif", values, nodata=0)))
    assert patch.valid is None
    np.testing.assert_array_equal(np.isnan(patch.values), values == 0)


def test_near_infrared_that_gdal_tags_as_alpha_is_kept(either_reader, tmp_path):
    values = np.dstack([PICTURE, colour_picture(5, (192, 256))[..., 1]])
    assert_reads_as(open_raster(write_with_gdal(tmp_path / "a.tif", values)), values)


def test_pixels_without_data_do_not_tint_their_neighbours():
    values = np.full((40, 40), 200.0, np.float32)
    values[:, :19] = np.nan
    patch = open_raster(values).read(0, 0, 40, 40, (10, 10))
    np.testing.assert_allclose(patch.values[patch.valid], 200, rtol=1e-5)


@pytest.mark.parametrize("size", [(37, 29), (300, 200)])
def test_resampling_by_pieces_is_pillows_of_the_whole(size, monkeypatch):
    monkeypatch.setattr(base, "_PIECE_SIDE", 50)
    grey = PICTURE[..., 0].astype(np.float32)
    expected = Image.fromarray(grey).resize(size, Image.Resampling.BILINEAR, (9, 20, 209, 170))
    found = open_raster(grey).read(9, 20, 200, 150, size).values[..., 0]
    np.testing.assert_allclose(found, expected, atol=0.01)


@pytest.mark.parametrize("kind", ["pages", "sub-directories", "slide", "fluorescence"])
def test_the_smallest_level_with_enough_detail_is_read(kind, tmp_path):
    levels = [np.full((512 // n, 768 // n, 3), 10 * n, np.uint8) for n in (1, 2, 4)]
    path = tmp_path / "a.tif"
    if kind == "slide":
        write_slide(path, levels)
    else:
        with tifffile.TiffWriter(path, ome=kind == "fluorescence") as tiff:
            for at, level in enumerate(levels):
                options = {"subifds": 2} if at == 0 and kind != "pages" else {}
                options |= {"tile": (64, 64), "subfiletype": int(at > 0), "metadata": None}
                if kind == "fluorescence":
                    level = np.moveaxis(level, 2, 0)
                    options |= {"photometric": "minisblack", "metadata": {"axes": "CYX"}}
                tiff.write(level, **options)
    raster = open_raster(path)
    for side, value in ((240, 10), (160, 10), (120, 20), (80, 20), (60, 40), (10, 40)):
        patch = raster.read(256, 128, 240, 240, (side, side))
        np.testing.assert_array_equal(patch.values, np.full((side, side, 3), value))


def test_a_cloud_optimised_geotiff(tmp_path):
    path = write_with_gdal(tmp_path / "a.tif", PICTURE, driver="COG", blocksize=128, **UTM)
    raster = open_raster(path)
    assert raster.levels == ((256, 192), (128, 96))
    assert (raster.pixel_size, raster.georeference.epsg) == (10, 32618)
    assert_reads_as(raster, PICTURE)


@pytest.mark.parametrize("kind", ["tiles", "strips", "slide"])
def test_threads_and_copies_read_the_same(kind, tmp_path, monkeypatch):
    monkeypatch.setattr(opening, "_MOST_BYTES_DECODED_WHOLE", 0)
    monkeypatch.setattr(windowed, "_CACHED_BYTES_OF_TILES", 20_000)
    monkeypatch.chdir(tmp_path)
    if kind == "slide":
        write_slide("a.tif")
    else:
        tifffile.imwrite("a.tif", PICTURE, tile=(32, 32) if kind == "tiles" else None)
    with open_raster("a.tif") as raster, ThreadPoolExecutor(4) as pool:
        list(pool.map(assert_reads_as, [raster] * 8, [PICTURE] * 8))
        sent = pickle.dumps(raster)
    assert len(sent) < 3000 and raster.is_slide == (kind == "slide")
    monkeypatch.chdir(tmp_path.parent)
    assert_reads_as(pickle.loads(sent), PICTURE)
    (tmp_path / "a.tif").unlink()
    with pytest.raises(vw.InputError, match="workers must see it"):
        whole(pickle.loads(sent))


@pytest.mark.parametrize("name", ["a.svs", "a.tif"])
@pytest.mark.parametrize("damage", ["cut short", "overwritten"])
def test_a_damaged_file_is_named(name, damage, tmp_path, monkeypatch):
    monkeypatch.setattr(opening, "_MOST_BYTES_DECODED_WHOLE", 0)
    description = APERIO if name == "a.svs" else ""
    options = {"tile": (64, 64), "compression": "zlib", "description": description}
    tifffile.imwrite(path := tmp_path / name, PICTURE, metadata=None, **options)
    content = path.read_bytes()
    rest = b"" if damage == "cut short" else bytes(20_000) + content[70_000:]
    path.write_bytes(content[:50_000] + rest)
    with pytest.raises(vw.InputError, match=f"{name}: the (slide|image) is damaged"):
        whole(open_raster(path))


def test_only_slides_and_what_cannot_be_decoded_whole_need_the_extra(tmp_path, monkeypatch):
    scene = write_with_gdal(tmp_path / "a.tif", PICTURE, driver="COG", blocksize=128, **UTM)
    for module in ("rasterio", "openslide"):
        monkeypatch.setitem(sys.modules, module, None)
    assert_reads_as(open_raster(scene), PICTURE)
    assert open_raster(scene).georeference.epsg == 32618
    monkeypatch.setattr(opening, "MOST_PIXELS", 1000)
    for path in (scene, write_slide(tmp_path / "a.svs")):
        with pytest.raises(MissingExtraError, match=r"viswords\[maps\]"):
            open_raster(path)


@pytest.mark.parametrize(
    ("crs", "transform", "metres"),
    [
        ("EPSG:32618", UTM["transform"] * Affine.rotation(30), 10),
        ("EPSG:2263", Affine(2, 0, 1e6, 0, -2, 2e5), 0.6096),
        # At 60 degrees, one of latitude is 111,412 m and one of longitude 55,800 m.
        ("EPSG:4326", Affine(1e-4, 0, 10, 0, -1e-4, 60), (11.1412 * 5.58) ** 0.5),
        ("EPSG:3857", Affine(10, 0, 0, 0, -10, 8_399_738), 5.01),
        (None, UTM["transform"], None),
    ],
)
def test_pixel_sizes_on_the_ground(crs, transform, metres, tmp_path):
    path = write_with_gdal(tmp_path / "a.tif", PICTURE, crs=crs, transform=transform)
    assert pixel_size_of(path) == (metres and pytest.approx(metres, rel=1e-3))


@pytest.mark.parametrize(
    ("options", "metres"),
    [
        ({"description": APERIO}, 0.5e-6),
        ({"ome": True, "metadata": {"PhysicalSizeX": 0.25}}, 0.25e-6),
        ({"ome": True, "metadata": {"PhysicalSizeX": 80, "PhysicalSizeXUnit": "nm"}}, 80e-9),
        ({"imagej": True, "resolution": (4, 4), "metadata": {"unit": "um"}}, 0.25e-6),
        ({"resolution": (20_000, 20_000), "resolutionunit": "CENTIMETER"}, 0.5e-6),
        ({"resolution": (300, 300), "resolutionunit": "INCH"}, None),
        ({"imagej": True}, None),
        ({}, None),
    ],
)
def test_pixel_sizes_under_a_microscope(options, metres, tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", PICTURE, **options)
    assert pixel_size_of(tmp_path / "a.tif") == pytest.approx(metres)


def test_training_files_must_agree_on_their_pixel_size(tmp_path):
    fine, coarse, printed = paths = [tmp_path / f"{at}.png" for at in range(3)]
    for path, dpi in zip(paths, (50_800, 25_400, 96), strict=True):
        Image.fromarray(PICTURE[:8, :8]).save(path, dpi=(dpi, dpi))
    assert common_pixel_size([fine, fine, printed]) == pytest.approx(0.5e-6)
    for images in ([fine, coarse], [fine, printed, printed], [PICTURE], [tmp_path / "gone.png"]):
        assert common_pixel_size(images) is None

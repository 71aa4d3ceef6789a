"""One picture gives one vector, however it is stored."""

import struct
import zlib

import imagecodecs
import numpy as np
import pillow_heif
import pytest
import tifffile
from pictures import colour_picture, cosine, texture
from PIL import Image, ImageOps

import viswords as vw
from viswords.data.pixels import PixelRule

RGB = colour_picture()
GREY = texture("blobs", 7, (90, 120))
OPAQUE = np.full((90, 120, 1), 255, np.uint8)


def pillow(suffix, mode=None, **options):
    return lambda path, values: Image.fromarray(values).convert(mode).save(path, suffix, **options)


def tiff(convert=np.asarray, **options):
    def write(path, values):
        photometric = {"photometric": "rgb" if values.ndim == 3 else "minisblack"}
        tifffile.imwrite(path, convert(values), **photometric | options)

    return write


def pyramid(path, values):
    with tifffile.TiffWriter(path) as writer:
        writer.write(values)
        writer.write(values[::2, ::2], subfiletype=1)


def png16(scale):
    return lambda path, values: path.write_bytes(imagecodecs.png_encode(values * np.uint16(scale)))


LOSSLESS = {
    "png": pillow("png"),
    "png with alpha": pillow("png", "RGBA"),
    "16-bit png": png16(257),
    "10 bits in a 16-bit png": png16(4),
    "bmp": pillow("bmp"),
    "webp": pillow("webp", lossless=True),
    "pgm or ppm": pillow("ppm"),
    "tiled lzw tiff": tiff(tile=(32, 32), compression="lzw"),
    "12 bits in 16": tiff(lambda v: v * np.uint16(16), compression="zstd"),
    "big-endian with an offset": tiff(lambda v: v + np.uint16(30_000), byteorder=">"),
    "signed": tiff(lambda v: v * np.int16(8) - 1000),
    "float tiff": tiff(lambda v: v / np.float32(255e4), bigtiff=True),
    "pyramid": pyramid,
}
COLOUR_ONLY = {
    "planar 16-bit": tiff(lambda v: np.moveaxis(v, 2, 0) * np.uint16(257), planarconfig="separate"),
    "cmyk tiff": pillow("tiff", "CMYK"),
    "padded fourth band": tiff(lambda v: np.dstack([v, OPAQUE]), extrasamples=[0]),
}
GREY_ONLY = {
    "gif": pillow("gif"),
    "palette png": pillow("png", "P"),
    "palette tiff": pillow("tiff", "P"),
    "grey with alpha": pillow("png", "LA"),
    "grey as rgb": pillow("png", "RGB"),
    "white is zero": tiff(lambda v: 255 - v, photometric="miniswhite"),
    "16-bit pgm": lambda path, v: Image.fromarray(v * np.uint16(200)).save(path, "ppm"),
}
LOSSY = {
    "progressive": pillow("jpeg", quality=95, progressive=True),
    "cmyk jpeg": pillow("jpeg", "CMYK", quality=95),
    "jpeg in tiff": tiff(compression="jpeg"),
    "avif": pillow("avif", quality=95),
    "heic": lambda path, v: pillow_heif.from_pillow(Image.fromarray(v)).save(path, quality=95),
}


@pytest.mark.parametrize(
    ("name", "values"),
    [pytest.param(name, RGB, id=f"colour {name}") for name in LOSSLESS | COLOUR_ONLY]
    + [pytest.param(name, GREY, id=f"grey {name}") for name in LOSSLESS | GREY_ONLY],
)
def test_lossless_formats(name, values, classifier, tmp_path):
    (LOSSLESS | COLOUR_ONLY | GREY_ONLY)[name](path := tmp_path / "misnamed.jpg", values)
    np.testing.assert_allclose(
        PixelRule().read(path).pixels, PixelRule().read(values).pixels, atol=1e-3
    )
    assert cosine(*classifier.encode([path, values])) > 0.99


@pytest.mark.parametrize("name", LOSSY)
def test_lossy_formats(name, tmp_path):
    LOSSY[name](path := tmp_path / "picture", RGB)
    assert np.abs(PixelRule().read(path).pixels - PixelRule().read(RGB).pixels).mean() < 0.02


@pytest.mark.parametrize("suffix", ["png", "tiff", "bmp"])
def test_one_bit(suffix, tmp_path):
    Image.fromarray(GREY > 128).save(path := tmp_path / f"bits.{suffix}")
    for image in (path, GREY > 128):
        np.testing.assert_array_equal(PixelRule().read(image).pixels, GREY > 128)


@pytest.mark.parametrize("suffix", ["jpg", "png", "tiff", "webp"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_every_exif_rotation(orientation, suffix, tmp_path):
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(RGB).save(path := tmp_path / f"turned.{suffix}", exif=exif)
    upright = np.asarray(ImageOps.exif_transpose(Image.open(path)))
    for image in (path, Image.open(path)):
        picture = PixelRule().read(image)
        np.testing.assert_array_equal(picture.pixels, PixelRule().read(upright).pixels)
        assert picture.original_size == upright.shape[1::-1]


@pytest.mark.parametrize(
    "values",
    [GREY / 255, GREY / np.float16(1), GREY.astype(int), GREY[..., None], np.asfortranarray(GREY),
     np.repeat(GREY, 2, axis=1)[:, ::2], GREY.astype(">u4") << 20, GREY.tolist()],
)  # fmt: skip
def test_arrays(values):
    np.testing.assert_allclose(
        PixelRule().read(values).pixels, PixelRule().read(GREY).pixels, atol=1e-5
    )


@pytest.mark.parametrize("value", [65535, np.inf, -1e30])
def test_one_hot_pixel_changes_nothing(value, classifier):
    dim = GREY * 4.0
    hot = dim.copy()
    hot[40, 50] = value
    assert cosine(*classifier.encode([dim, hot])) > 0.99


def test_a_hairline_crack_is_not_taken_for_hot_pixels():
    plate = np.random.default_rng(0).normal(180, 3, (1000, 1000))
    plate[500, 100:900] = 20
    assert PixelRule().read(plate).pixels[500, 100:900].max() < -1


def test_what_lies_under_transparent_pixels_is_never_seen():
    alpha = OPAQUE.copy()
    alpha[:, 60:] = 0
    pixels = PixelRule().read(np.dstack([RGB, alpha])).pixels
    np.testing.assert_array_equal(pixels[:, :60], PixelRule().read(RGB[:, :60]).pixels)
    assert (pixels[:, 60:] == 0.5).all()


def test_a_drawing_that_is_only_alpha_is_seen():
    drawing = np.dstack([np.zeros_like(RGB), GREY])
    assert abs(np.corrcoef(PixelRule().read(drawing).pixels.ravel(), GREY.ravel())[0, 1]) > 0.999


def test_a_fourth_band_that_is_not_alpha_counts(tmp_path):
    tifffile.imwrite(
        path := tmp_path / "nir.tif",
        np.dstack([RGB * 0, GREY]),
        photometric="rgb",
        extrasamples=[0],
    )
    np.testing.assert_allclose(
        PixelRule().read(path).pixels, PixelRule().read(GREY).pixels, atol=1e-5
    )


def test_a_fixed_range_is_in_stored_values():
    pixels = PixelRule(None, (100, 300)).read(np.array([[0, 100, 200, 999]], np.uint16)).pixels
    assert pixels.tolist() == [[0, 0, 0.5, 1]]


@pytest.mark.parametrize("seed", range(8))
def test_black_and_white_are_the_stated_percentiles(seed):
    rng = np.random.default_rng(seed)
    values = rng.integers(0, rng.choice([3, 10_000]), (rng.integers(50, 200), 77))
    tail = values.size // 1000
    black, white = np.sort(values, axis=None)[[tail, -1 - tail]]
    np.testing.assert_allclose(
        PixelRule().read(values).pixels, (values - black) / (white - black), atol=1e-6
    )


def test_a_large_jpeg_is_decoded_small_and_looks_the_same(tmp_path):
    Image.fromarray(RGB).resize((3000, 2250), Image.Resampling.BICUBIC).save(
        path := tmp_path / "big.jpg"
    )
    small, whole = (PixelRule(120).read(image) for image in (path, Image.open(path)))
    assert small.pixels.shape == (90, 120) and small.original_size == (3000, 2250)
    assert np.abs(small.pixels - whole.pixels).mean() < 0.01


def huge_png(path):
    header = b"IHDR" + struct.pack(">IIBBBBB", 60_000, 60_000, 8, 0, 0, 0, 0)
    chunk = struct.pack(">I", 13) + header + struct.pack(">I", zlib.crc32(header))
    path.write_bytes(b"\x89PNG\r\n\x1a\n" + chunk + b"\0\0\0\0IDAT\0\0\0\0")


def truncated(path):
    Image.fromarray(RGB).save(path, "jpeg")
    path.write_bytes(path.read_bytes()[:1500])


def animated(path):
    Image.fromarray(RGB).save(path, "gif", save_all=True, append_images=[Image.fromarray(GREY)])


@pytest.mark.parametrize(
    ("write", "message"),
    [
        (huge_png, "limit of 250 megapixels"),
        (truncated, "cannot be decoded"),
        (animated, "2 pages or frames"),
        (lambda path: tifffile.imwrite(path, np.stack([GREY] * 5)), "5 pages"),
        (
            lambda path: tifffile.imwrite(path, np.dstack([GREY] * 33), planarconfig="contig"),
            "33 bands",
        ),
        (lambda path: path.write_bytes(b"II*\0damaged"), "cannot be decoded"),
        (lambda path: path.write_text("<html>"), "not a JPEG"),
        (lambda path: path.touch(), "empty"),
        (lambda path: None, "No such file"),
    ],
)
def test_refusals_name_the_file_and_the_cause(write, message, tmp_path):
    write(path := tmp_path / "odd.tif")
    with pytest.raises(vw.InputError, match=f"odd.tif: .*{message}"):
        PixelRule().read(path)

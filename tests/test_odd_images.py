"""Sound pixels are read as they are, whatever surrounds them, and nothing is made up."""

import io
import os
import signal
import struct
import warnings
import zlib

import imagecodecs
import numpy as np
import pytest
import tifffile
from pictures import colour_picture, texture
from PIL import Image, ImageDraw, ImageFile, ImageFilter, PngImagePlugin

import viswords as vw
from viswords.data import decoding, memory
from viswords.data.last_band import is_opacity
from viswords.data.pixels import PixelRule
from viswords.errors import ViswordsWarning

RGB = colour_picture()
GREY = texture("blobs", 7, (90, 120))
LOWEST = np.finfo(np.float32).min
BYTES = PixelRule(None, (0, 255))


def pixels(image, rule=None):
    if isinstance(image, bytes):
        image = decoding.ImageFile("odd", image)
    return (rule or PixelRule()).read(image, colour=True).pixels


def assert_same(first, second, rule=None):
    np.testing.assert_allclose(pixels(first, rule), pixels(second, rule), atol=1e-5)


def saved(values, kind, mode=None, **options):
    stream = io.BytesIO()
    Image.fromarray(values).convert(mode).save(stream, kind, **options)
    return stream.getvalue()


def tiff(values, no_data=None, **options):
    stream = io.BytesIO()
    tags = [] if no_data is None else [(42113, "s", 0, no_data)]
    options.setdefault("photometric", "rgb" if values.ndim == 3 else "minisblack")
    tifffile.imwrite(stream, values, extratags=tags, **options)
    return stream.getvalue()


def with_chunk(png, kind, body, at=33, checksum=None):
    checksum = zlib.crc32(kind + body) if checksum is None else checksum
    return png[:at] + struct.pack(f">I4s{len(body)}sI", len(body), kind, body, checksum) + png[at:]


def with_segment(jpeg, marker, body):
    return jpeg[:2] + struct.pack(">BBH", 0xFF, marker, len(body) + 2) + body + jpeg[2:]


@pytest.mark.parametrize("bands", [slice(None), 1])
@pytest.mark.parametrize(
    ("dtype", "stored", "text"),
    [
        ("f4", LOWEST, "-3.4028234663852886e+38"),
        ("f4", LOWEST, "-3.40282e+38"),
        ("f4", -3.40282e38, "-3.4028235e+38"),
        ("f4", -LOWEST, "3.4e38"),
        ("f8", np.finfo(float).min, "-1.79769e+308"),
        ("f4", -9999.9, "-9999,9"),
        ("f4", np.nan, "nan"),
        ("i2", 32767, "32767"),
        ("i2", -32768, "-32768.0"),
        ("u2", 65535, "65535"),
    ],
)
def test_no_data_is_black(dtype, stored, text, bands):
    values, expected = RGB.astype(dtype), RGB.astype("f4")
    values[:30, :, bands] = stored
    expected[:30] = np.nan
    assert_same(tiff(values, text), expected)


@pytest.mark.parametrize("text", ["-9999", "none", "1e40"])
def test_a_no_data_value_that_cannot_occur_hides_nothing(text):
    values = GREY.copy()
    values[:30] = 0
    assert_same(tiff(values, text), values)


def test_a_pure_colour_or_an_unused_band_is_not_missing_data():
    values = RGB | 1
    values[:30] = (255, 0, 0)
    assert_same(tiff(values, "0"), values)
    padded = np.dstack([RGB, GREY * 0 + np.int16(-9999)])
    assert_same(tiff(padded, "-9999", extrasamples=[0]), RGB)


@pytest.mark.parametrize("scale", [1, 256, 257])
def test_a_palette_is_on_the_scale_of_bytes(scale):
    palette = np.random.default_rng(0).integers(0, 256, (3, 256), np.uint16)
    file = tiff(GREY, photometric="palette", colormap=palette * scale)
    assert_same(file, palette.T[GREY], BYTES)


def test_one_bit_is_black_and_white_under_a_range():
    bits = GREY > 128
    for image in (bits, tiff(bits), tiff(~bits, photometric="miniswhite"), saved(bits, "png")):
        assert_same(image, bits * 255, BYTES)


@pytest.mark.parametrize("largest", [100, 1023, 65535])
@pytest.mark.parametrize("magic", ["P2", "P3", "P5", "P6"])
def test_pgm_and_ppm_keep_their_stored_values(magic, largest):
    values = (GREY if magic in ("P2", "P5") else RGB).astype(int) * largest // 255
    data = values.astype(">u2" if largest > 255 else "u1").tobytes()
    if magic in ("P2", "P3"):
        data = " ".join(map(str, values.ravel())).encode()
    file = f"{magic}\n# camera\n120 90\n{largest}\n".encode() + data
    assert_same(file, values, PixelRule(None, (0, largest)))
    with pytest.raises(vw.InputError, match="cannot be decoded"):
        pixels(file[: len(file) // 2])


def ome_part(planes, channels, times):
    """The first file of a set in which each file holds `planes`."""
    places = [(channel, time) for time in range(times) for channel in range(channels)]
    data = "".join(
        f'<TiffData FirstC="{channel}" FirstT="{time}" IFD="{at % len(planes)}" PlaneCount="1">'
        f'<UUID FileName="{at // len(planes)}.tif">urn:uuid:{at // len(planes)}</UUID></TiffData>'
        for at, (channel, time) in enumerate(places)
    )
    xml = (
        '<?xml version="1.0"?><OME UUID="urn:uuid:0"><Image><Pixels DimensionOrder="XYCZT" '
        f'Type="uint8" SizeX="120" SizeY="90" SizeZ="1" SizeC="{channels}" SizeT="{times}">'
        f"{data}</Pixels></Image></OME>"
    )
    return tiff(planes, photometric="minisblack", description=xml, metadata=None)


def test_one_file_of_an_ome_set_is_what_it_holds():
    planes = np.moveaxis(RGB, 2, 0)
    assert_same(ome_part(GREY[None], 3, 1), GREY)
    assert_same(ome_part(GREY[None], 6, 4), GREY)
    assert_same(ome_part(planes, 3, 1), RGB)
    assert_same(ome_part(planes, 3, 5), RGB)
    with pytest.raises(vw.InputError, match="3 pages"):
        pixels(ome_part(planes, 1, 6))


@pytest.mark.parametrize("compression", [None, "lzw"])
@pytest.mark.parametrize(
    "text",
    [
        "ImageJ=1.53\nimages=40\nslices=40\n",
        "ImageJ=1.53\nimages=3\nchannels=3\n",
        '{"shape": [40, 90, 120]}',
        '{"shape": [1,',
    ],
)
def test_one_page_is_one_picture_whatever_its_description(text, compression):
    assert_same(tiff(GREY, description=text, metadata=None, compression=compression), GREY)


@pytest.mark.parametrize("imagej", [True, False])
def test_a_stack_behind_one_page_is_still_a_stack(imagej):
    stack = np.stack([GREY] * 5)
    options = {"photometric": "minisblack", "imagej": imagej, "metadata": {"axes": "ZYX"}}
    with pytest.raises(vw.InputError, match="5 pages"):
        pixels(tiff(stack, truncate=True, **options))
    with pytest.raises(vw.InputError, match="truncated"):
        pixels(tiff(stack, **options)[: stack.size // 2])


@pytest.mark.parametrize("space", ["RGB", "YCbCr"])
def test_a_band_interleaved_jpeg_tiff(space):
    planes = np.moveaxis(np.asarray(Image.fromarray(RGB).convert(space)), 2, 0)
    # GDAL writes no JFIF segment, so each becomes a comment here.
    file = tiff(planes, photometric=space, planarconfig="separate", compression="jpeg").replace(
        b"\xff\xe0\x00\x10JFIF", b"\xff\xfe\x00\x10none"
    )
    assert np.abs(pixels(file, BYTES) - pixels(RGB, BYTES)).mean() < 0.01


@pytest.mark.parametrize("n_colours", [1, 3])
@pytest.mark.parametrize(
    ("infrared", "margin"),
    [(GREY, 0), (GREY, 70), (GREY // 16 + 3, 0), (np.minimum(GREY, 140) + 115, 0)],
)
def test_infrared_is_not_taken_for_alpha(infrared, n_colours, margin):
    bands = np.dstack([RGB[..., :n_colours], infrared])
    bands[:, :margin] = 0
    options = {"photometric": "rgb" if n_colours == 3 else "minisblack", "planarconfig": "contig"}
    plain, *tagged = (tiff(bands, extrasamples=[tag], **options) for tag in range(3))
    for image in (*tagged, bands, bands / 255, saved(bands, "png")):
        assert_same(image, plain)


def test_infrared_tagged_as_alpha_with_no_data():
    bands = np.dstack([RGB, GREY]).astype("i2")
    bands[:40] = 32767
    assert_same(*(tiff(bands, "32767", extrasamples=[tag]) for tag in (0, 2)))


def masks():
    disc, text = Image.new("L", (120, 90)), Image.new("L", (120, 90))
    ImageDraw.Draw(disc).ellipse((30, 20, 90, 70), 255)
    ImageDraw.Draw(text).text((2, 2), "thin strokes of writing\n" * 6, 255)
    y, x = np.mgrid[:90, :120]
    fades = [x * 2, 40 + x + y, 250 - np.hypot(x - 60, y - 45) * 3]
    return [disc, np.asarray(disc) // 2, disc.filter(ImageFilter.GaussianBlur(12)), text, *fades]


@pytest.mark.parametrize("mask", masks())
@pytest.mark.parametrize("cleared", [True, False])
def test_real_transparency_is_kept(mask, cleared):
    bands = np.dstack([RGB, np.asarray(mask).astype(np.uint8)])
    if cleared:
        bands[bands[..., 3] == 0] = 0
    assert is_opacity(bands) and is_opacity(bands / 255)
    assert_same(tiff(bands, extrasamples=[2]), bands)


def test_an_unscaled_array_gets_one_warning():
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("default", ViswordsWarning)
        for values in (GREY, GREY / 1, GREY // 255, GREY * 0.0):
            BYTES.read(values)
        PixelRule(None, (0, 1)).read(GREY / 255)
        assert not caught
        for values in (GREY / 255, RGB / 255):
            BYTES.read(values)
    assert len(caught) == 1 and "0 to 255" in str(caught[0].message)


@pytest.mark.parametrize("at", [33, -12])
@pytest.mark.parametrize(
    ("kind", "body", "checksum"),
    [
        (b"eXIf", b"\0\x08\0\x01\x01\x0f\0\x02\0\0", None),
        (b"zTXt", b"Comment\0\0" + zlib.compress(bytes(3 << 20)), None),
        (b"iCCP", b"huge\0\0" + zlib.compress(bytes(3 << 20)), None),
        (b"zTXt", b"Raw profile type exif\0\0junk", None),
        (b"tEXt", b"Raw profile type exif\0\n\n\nnot hex", None),
        (b"tEXt", b"Title\0sound", 0),
        (b"pHYs", b"\0", None),
    ],
    ids=range(7),
)
def test_a_png_with_unsound_or_large_metadata(kind, body, checksum, at):
    for clean in (saved(RGB, "png"), imagecodecs.png_encode(RGB * np.uint16(257))):
        assert_same(with_chunk(bytes(clean), kind, body, at, checksum), RGB)


@pytest.mark.parametrize("compressed", [True, False])
def test_a_png_is_turned_by_its_text(compressed):
    exif = Image.Exif()
    exif[0x0112] = 3
    raw, xmp = PngImagePlugin.PngInfo(), PngImagePlugin.PngInfo()
    raw.add_text("Raw profile type exif", "\nexif\n32\n" + exif.tobytes().hex(), zip=compressed)
    xmp.add_itxt("XML:com.adobe.xmp", '<x tiff:Orientation="3"/>', zip=compressed)
    for info in (raw, xmp):
        assert_same(saved(RGB, "png", pnginfo=info), RGB[::-1, ::-1])


@pytest.mark.parametrize(
    ("marker", "body"),
    [
        (0xE1, b"Exif\0\0"),
        (0xE1, b"Exif\0\0\0\x08\0\x01\x01\x0f\0\x02\0\0"),
        (0xE1, b"Exif\0\0MM\0*"),
        (0xE0, b"JFIF"),
        (0xE2, b"ICC_PROFILE\0"),
        (0xED, b"Photoshop 3.0\x008BIM\x03\xed"),
        (0xFE, b"\xff\xd9\xff\xda" * 9000),
    ],
    ids=range(7),
)
def test_a_jpeg_with_unsound_or_large_metadata(marker, body):
    clean = saved(RGB, "jpeg")
    assert_same(with_segment(clean, marker, body), clean)


def test_unsound_exif_in_other_images():
    file = saved(RGB, "webp", lossless=True, exif=b"no header here")
    assert_same(file, RGB)
    assert_same(Image.open(io.BytesIO(file)), RGB)


@pytest.mark.parametrize("options", [{}, {"progressive": True}, {"restart_marker_blocks": 1}])
def test_a_jpeg_may_lack_its_end_marker_but_no_data(options, monkeypatch):
    monkeypatch.setattr(ImageFile, "LOAD_TRUNCATED_IMAGES", True)
    clean = saved(RGB[:32, :40], "jpeg", **options)
    for file in (clean[:-1], clean[:-2], clean + b"a trailer"):
        assert_same(file, clean)
        assert_same(file, clean, PixelRule(8))
    for length in range(3, len(clean) - 4):
        with pytest.raises(vw.InputError):
            pixels(clean[:length])


@pytest.mark.parametrize(
    "file",
    [tiff(RGB, compression=name) for name in (None, "jpeg", "lzw", "zlib")]
    + [saved(RGB, kind) for kind in ("png", "webp", "bmp", "gif", "avif")],
    ids=range(9),
)
def test_half_a_file_is_refused(file):
    with pytest.raises(vw.InputError, match="odd: "):
        pixels(file[: len(file) // 2])


@pytest.mark.parametrize(("values", "depth"), [(GREY, 8), (GREY * np.uint16(16), 12)])
def test_a_lossless_jpeg(values, depth):
    file = bytes(imagecodecs.jpeg8_encode(values, lossless=True, bitspersample=depth))
    assert_same(file, values, PixelRule(16))
    assert_same(file[:-2], values)


def test_a_jpeg_is_not_held_to_pillows_limit(monkeypatch):
    file = saved(RGB, "jpeg")
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 100)
    assert pixels(file).shape == RGB.shape


@pytest.mark.parametrize(
    ("shape", "min_side", "expected"),
    [
        ((100, 2000), 0, (15, 300)),
        ((100, 2000), 48, (48, 960)),
        ((2000, 100), 48, (960, 48)),
        ((30, 2000), 48, (30, 2000)),
        ((400, 600), 48, (200, 300)),
    ],
)
def test_shrinking_stops_at_the_shorter_side(shape, min_side, expected):
    values = texture("blobs", 0, shape)
    for image in (values, saved(values, "jpeg")):
        assert pixels(image, PixelRule(300, min_side=min_side)).shape[:2] == expected


def test_a_thin_jpeg_is_decoded_large_enough():
    file = decoding.ImageFile("thin", saved(np.zeros((200, 6000), np.uint8), "jpeg"))
    assert decoding.decode(file, 600, 96)[0].shape == (100, 3000)


@pytest.mark.parametrize(
    "error",
    [
        MemoryError(),
        OSError("out of memory when reading image file"),
        RuntimeError("Insufficient memory (case 4)"),
        RuntimeError("inflate returned Z_MEM_ERROR"),
    ],
)
def test_a_shortage_of_memory_is_not_damage(error, monkeypatch):
    def fail(*_):
        raise error

    file = saved(RGB, "png")
    monkeypatch.setattr(PngImagePlugin.PngImageFile, "load", fail)
    for image in (file, Image.open(io.BytesIO(file))):
        with pytest.raises(MemoryError):
            pixels(image)


def test_a_vague_failure_is_a_shortage_only_if_memory_is_short():
    for n_bytes, expected in ((1 << 60, MemoryError), (100, OSError)):
        with pytest.raises(expected), memory.needing_memory(n_bytes):
            raise OSError("broken data stream")


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_does_not_inherit_the_lock():
    with decoding._lazy_loading:
        child = os.fork()
        if child == 0:
            try:
                signal.alarm(20)
                decoding.from_pillow(Image.fromarray(GREY))
                os._exit(0)
            finally:
                os._exit(1)
    assert os.waitpid(child, 0)[1] == 0


def test_a_path_may_start_at_home(tmp_path, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    (tmp_path / "a.png").write_bytes(saved(RGB, "png"))
    assert_same("~/a.png", RGB)


@pytest.mark.parametrize(
    ("name", "value"),
    [("max_size", value) for value in (0, -1, 2.5, "9", True, 10**400)]
    + [("intensity_range", value) for value in ((), (1, 1), (2, 1), (0, np.inf), (0, "1"), 5)]
    + [("tail_percent", value) for value in (-1, 50, np.nan, None)]
    + [("min_side", value) for value in (-1, None, 1.5)],
)
def test_a_rule_refuses_nonsense(name, value):
    with pytest.raises(vw.InputError, match=name):
        PixelRule(**{name: value})

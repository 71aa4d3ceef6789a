"""Patch and colour descriptors, against slow twins and the properties that they promise."""

from collections.abc import Callable

import numpy as np
import pytest
from scipy.fft import dctn

from viswords.data.pixels import PixelRule
from viswords.errors import InputError
from viswords.features.colour import Colour
from viswords.features.lab import lab_image
from viswords.features.patches import Patches
from viswords.vocabulary.codebook import learn_codebook

each_kind = pytest.mark.parametrize("kind", [Patches, Colour])


def noise(*shape: int, seed: int = 0) -> np.ndarray:
    return np.random.default_rng(seed).integers(0, 256, shape, np.uint8)


def read(stored: np.ndarray) -> np.ndarray:
    return PixelRule().read(stored, colour=True).pixels


def slow_patch(window: np.ndarray) -> np.ndarray:
    pairs = sorted(np.ndindex(5, 5), key=lambda pair: pair[0] ** 2 + pair[1] ** 2)[1:]
    chosen = [(0, *pair) for pair in pairs] + [(b, *pair) for b in (1, 2) for pair in pairs[:3]]
    transform = dctn(window, axes=(1, 2), norm="ortho") / 5
    terms = np.array([transform[at] for at in chosen])
    if terms @ terms < 0.01:
        return np.zeros(32)
    gains = np.array([71 * np.hypot(down, across) ** 0.75 for _, down, across in chosen])
    return np.r_[(128 + terms * gains / np.sqrt(terms @ terms + 36)).clip(1, 255), 128, 128]


def slow_colour(window: np.ndarray) -> np.ndarray:
    lightness, *hue = window.mean(axis=(1, 2))
    squeezed = 128 + 127 * np.array(hue) / (np.hypot(*hue) + 64)
    roughness = 70 * ((window.std(axis=(1, 2)) + 0.1) ** 0.25 - 0.1**0.25)
    return np.r_[lightness, squeezed, roughness, 0, 0].clip(0, 255)


@pytest.mark.parametrize(("kind", "twin"), [(Patches, slow_patch), (Colour, slow_colour)])
@pytest.mark.parametrize("shape", [(14, 19, 3), (19, 14), (8, 810, 3)])
def test_kernels_match_their_twins(kind: type, twin: Callable, shape: tuple[int, ...]) -> None:
    stored = noise(*shape)
    stored[:7, :7] = 90
    stored[:, 10:] //= 16
    lab = lab_image(read(stored), 0.1, None)
    found = kind().describe_lab(lab, (shape[1], shape[0]))
    bands = np.zeros((3, *shape[:2]))
    bands[: len(lab)] = lab
    half = int(found.patch_sizes[0]) // 2
    expected = [
        twin(bands[:, y - half : y + half + 1, x - half : x + half + 1])
        for x, y in found.xy.astype(int)
    ]
    assert found.descriptors.dtype == np.uint8
    assert np.abs(found.descriptors - np.array(expected)).max() < 0.51


@each_kind
@pytest.mark.parametrize("shape", [(1, 1), (1, 9), (2, 2), (4, 5), (5, 5), (700, 1), (90, 333)])
def test_any_size_gives_places_inside_the_image(kind: type, shape: tuple[int, int]) -> None:
    found = kind().extract(noise(*shape, 3))
    assert found.image_size == shape[::-1]
    assert found.xy.shape == (len(found), 2) and found.patch_sizes.shape == (len(found),)
    assert ((found.xy >= 0) & (found.xy <= np.array(found.image_size) - 1)).all()
    assert len(found) or min(shape) < 5


@each_kind
def test_places_are_in_the_pixels_that_were_given(kind: type) -> None:
    pixels = np.zeros((320, 640), np.float32)
    pixels[96:104, 400:408] = 1
    found = kind().describe(pixels)
    marked = (found.descriptors != found.descriptors[0]).any(axis=1)
    assert np.abs(found.xy[marked].mean(axis=0) - (403.5, 99.5)).max() <= 4
    assert found.patch_sizes[0] == 4 * kind(max_size=None).describe(pixels).patch_sizes[0]


@each_kind
def test_bit_depth_and_empty_colour_bands_change_nothing(kind: type) -> None:
    stored, grey = noise(30, 40, 3), noise(30, 40)
    shallow, deep = (kind().extract(s) for s in (stored, stored * np.uint16(257)))
    assert np.abs(shallow.descriptors.astype(int) - deep.descriptors).max() <= 1
    assert (shallow.descriptors != deep.descriptors).mean() < 0.001
    one_band, three = kind().extract(grey), kind().extract(np.dstack([grey] * 3))
    assert np.array_equal(one_band.descriptors, three.descriptors)


@each_kind
@pytest.mark.parametrize("level", [0.0, 0.37, 1.0])
@pytest.mark.parametrize("black", [0.0, 0.6, 1.0])
def test_a_flat_grey_image_is_blank(kind: type, level: float, black: float) -> None:
    lab = lab_image(np.full((170, 230), level, np.float32), black)
    assert kind().describe_lab(lab, (230, 170)).is_blank


def test_flat_hues_differ_in_colour_and_have_no_patches() -> None:
    hues = [(255, 0, 0), (0, 130, 0), (0, 0, 255), (130, 120, 120), (120, 130, 120)]
    images = [np.full((9, 9, 3), hue, np.uint8) for hue in hues]
    assert all(Patches().extract(image).is_blank for image in images)
    points = np.concatenate([Colour().extract(image).descriptors for image in images])
    codebook, _ = learn_codebook(points, len(hues), np.random.default_rng(0))
    assert len(set(codebook.assign(points))) == len(hues)


@each_kind
@pytest.mark.parametrize("setting", [{"step": 0}, {"step": 1.5}, {"max_size": 0}])
def test_bad_settings_are_refused(kind: type, setting: dict[str, float]) -> None:
    with pytest.raises(InputError):
        kind(**setting)

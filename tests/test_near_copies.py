"""Near copies: their signatures, the search for them, and the groups that they make."""

import io
import itertools
import warnings

import numpy as np
import pytest
from pictures import texture, textures
from PIL import Image, ImageDraw, ImageEnhance
from scipy import fft, ndimage

import viswords as vw
from viswords.data.labelled import Dataset, Labels
from viswords.data.linking import linked_numbers
from viswords.data.pixels import PixelRule
from viswords.data.signatures import SIGNATURE_BYTES, signature_of, strengths_in
from viswords.features.reader import ImageReader
from viswords.runtime.context import Runtime
from viswords.runtime.workers import open_threads
from viswords.validation import near_copies, near_copies_search
from viswords.validation.fold_count import fold_count
from viswords.validation.groups import group_numbers, identify, source_name
from viswords.validation.near_copies import near_copy_numbers, originals_of
from viswords.validation.near_copies_likeness import likenesses
from viswords.validation.near_copies_search import Shortlister, long_waves

pytestmark = pytest.mark.filterwarnings("error::viswords.ViswordsWarning")


def scene(seed):
    noise = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=(96, 120)), 3)
    return Image.fromarray(np.uint8((noise - noise.min()) / np.ptp(noise) * 255))


def part(seed):
    """The same washer each time, a little out of place, with the camera's noise."""
    rng, image = np.random.default_rng(seed), Image.new("L", (96, 96), 40)
    ImageDraw.Draw(image).ellipse((15, 15, 80, 80), fill=180)
    ImageDraw.Draw(image).rectangle((38, 34, 58, 62), fill=70)
    moved = ndimage.shift(np.array(image, float), rng.normal(0, 0.5, 2), order=1, mode="nearest")
    return Image.fromarray(np.uint8(moved + rng.uniform(-20, 20, moved.shape)))


def saved_again(image, quality=50):
    stream = io.BytesIO()
    image.save(stream, "JPEG", quality=quality)
    return Image.open(stream).copy()


def signatures_of(images):
    return np.array([signature_of(PixelRule().read(image).pixels) for image in images])


def groups_of(images, labels, **groups):
    dataset = Dataset(images, Labels.of(labels), groups)
    found = identify(dataset, ImageReader(PixelRule()), Runtime())
    return group_numbers(dataset, found.fingerprints, found.signatures)


def random_signatures(count, seed=0):
    return np.random.default_rng(seed).integers(0, 256, (count, SIGNATURE_BYTES), np.uint8)


def turns_of(strengths):
    """Turns the picture that the waves make, and takes its waves again."""
    picture = fft.idctn(strengths.astype(float), norm="ortho")
    views = [np.rot90(side, k) for side in (picture, picture.T) for k in range(4)]
    return np.rint([fft.dctn(view, norm="ortho") for view in views])


CHANGES = {
    "smaller": lambda image: image.resize((50, 40)),
    "squeezed": lambda image: image.resize((200, 200)),
    "recompressed": saved_again,
    "dimmed": lambda image: ImageEnhance.Brightness(image).enhance(0.4),
    "cropped all round": lambda image: image.crop((5, 4, 115, 92)),
    "cropped at a corner": lambda image: image.crop((6, 5, 120, 96)),
    "rotated": lambda image: image.rotate(5, Image.Resampling.BILINEAR),
    "turned and rotated": lambda image: image.rotate(90, expand=True).rotate(-4),
    **{turn.name: lambda image, turn=turn: image.transpose(turn) for turn in Image.Transpose},
}


@pytest.mark.parametrize("kind", CHANGES)
def test_each_kind_of_copy_joins_its_original_and_nothing_else(kind):
    images = [scene(seed) for seed in range(24)]
    originals, copies = signatures_of(images), signatures_of(map(CHANGES[kind], images[:12]))
    assert near_copy_numbers(np.vstack([originals, copies])).tolist() == [*range(24), *range(12)]
    assert originals_of(copies, originals[6:]).tolist() == [-1] * 6 + [*range(6)]


@pytest.mark.parametrize("shape", [(64, 80), (24, 24), (200, 33)])
def test_a_signature_matches_its_literal_twin(shape):
    def blur(values, sigma):
        for _ in range(2):
            places = (np.arange(len(values)) + 0.5) / len(values)
            width = max(sigma / 32, 0.4 / len(values))
            weights = [np.exp(-0.5 * ((places - (at + 0.5) / 32) / width) ** 2) for at in range(32)]
            values = np.array([np.average(values, 0, each) for each in weights]).T
        return values

    grey = texture("blobs", 0, shape).astype(np.float32) / 255
    small = blur(grey, 0.6)
    detail = small - blur(small, 2)
    energy = blur(detail**2, 2.7)
    fade = np.sin(np.pi * (np.arange(32) + 0.5) / 32)
    even = detail / np.sqrt(energy + 0.1 * energy.mean()) * np.outer(fade, fade)
    waves = fft.dctn(even, norm="ortho")[:16, :16]
    expected = np.sign(waves) * np.where(waves**2 > np.mean(waves**2), 3, 1)
    assert (strengths_in(signature_of(grey)[None])[0] != expected).sum() <= 1


@pytest.mark.parametrize("shape", [(1, 1), (1, 500), (40, 40)])
def test_blank_pictures_match_nothing(shape):
    blanks = np.array([signature_of(np.full(shape, level, np.float32)) for level in (0, 0.3, 1)])
    assert not blanks.any()
    assert near_copy_numbers(blanks).tolist() == [0, 1, 2]
    assert originals_of(blanks, blanks.copy()).tolist() == [-1] * 3


def test_sets_of_none_one_and_two():
    pair = signatures_of([scene(0), saved_again(scene(0))])
    assert [near_copy_numbers(pair[:n]).tolist() for n in range(3)] == [[], [0], [0, 0]]
    assert originals_of(pair[:1], pair[1:]).tolist() == [0]
    assert originals_of(pair, pair[:0]).tolist() == [-1, -1]


@pytest.mark.parametrize("n_references", [3, 300])
def test_the_shortlist_matches_a_table_of_all_pairs_and_turns(n_references):
    queries, references = (strengths_in(random_signatures(n, n)) for n in (7, n_references))
    table = np.array(
        [
            np.einsum("tij,rij->tr", long_waves(turns_of(query)), long_waves(references)).max(0)
            for query in queries
        ]
    )
    found, cosines = Shortlister(references).likest(queries, 5)
    assert np.array_equal(found[:, :n_references], np.argsort(-table, axis=1)[:, :5])
    assert np.allclose(cosines[:, :n_references], -np.sort(-table, axis=1)[:, :5], atol=1e-5)
    assert (found[:, n_references:] == -1).all()


def test_likeness_is_whole_for_every_turn_and_low_for_strangers():
    strengths = strengths_in(random_signatures(9))
    assert np.allclose(likenesses(strengths[:1], turns_of(strengths[0])[None]), 1, atol=1e-4)
    assert likenesses(strengths[:1], strengths[None, 1:]).max() < 0.35


def test_a_large_set_is_searched_by_cells_whatever_the_threads(monkeypatch):
    monkeypatch.setattr(near_copies_search, "_MOST_COMPARISONS", 400)
    monkeypatch.setattr(near_copies_search, "_CELL_SIZE", 20)
    images = [scene(seed) for seed in range(30)]
    copies = signatures_of(images)
    turned = signatures_of(saved_again(image.rotate(90, expand=True)) for image in images)
    signatures = np.vstack([copies, random_signatures(1500), turned])
    with open_threads(2) as threads:
        assert near_copy_numbers(signatures, threads).tolist() == [*range(1530), *range(30)]
    assert near_copy_numbers(signatures).tolist() == [*range(1530), *range(30)]
    same = np.repeat(copies[:1], 900, axis=0)
    assert near_copies.find_near_copies(same).alike.all()


@pytest.mark.parametrize("seed", range(5))
def test_components_match_linked_names(seed):
    pairs = np.random.default_rng(seed).integers(0, 60, (2, 45))
    columns = [[at in pair for at in range(60)] for pair in pairs.T]
    assert np.array_equal(near_copies._components(pairs, 60), linked_numbers(60, columns))


def test_unrelated_textures_stay_apart():
    assert len(set(groups_of(*textures(40)))) == 120


def test_aligned_parts_split_with_one_message_and_their_copies_stay_together():
    parts = [part(seed) for seed in range(40)]
    images = [*parts, *(ImageEnhance.Brightness(image).enhance(0.9) for image in parts[:4])]
    with pytest.warns(vw.ViswordsWarning, match="44 of 44 images look much alike") as caught:
        groups = groups_of(images, [at % 2 for at in range(44)])
    assert len(caught) == 1
    assert groups.tolist() == [*range(40), *range(4)]
    signatures = signatures_of(images)
    assert originals_of(signatures[30:], signatures[:30]).tolist() == [-1] * 10 + [0, 1, 2, 3]


def test_a_slow_pan_does_not_chain_into_one_group():
    noise = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(100, 400)), 3)
    frames = [noise[:, left : left + 100] for left in range(0, 300, 3)]
    with pytest.warns(vw.ViswordsWarning, match="look much alike"):
        assert np.bincount(groups_of(frames, [0] * 50 + [1] * 50)).max() <= 12


def test_a_class_that_is_one_picture_can_still_be_split():
    images = [scene(0).resize((side, side)) for side in (90, 80, 70)]
    images += [scene(1), saved_again(scene(1)), *map(scene, range(2, 12))]
    with pytest.warns(vw.ViswordsWarning, match="3 of 15 images look much alike"):
        groups = groups_of(images, ["one"] * 3 + ["many"] * 12)
    assert groups.tolist() == [0, 1, 2, 3, 3, *range(4, 14)]


def test_near_copies_lower_the_number_of_folds_instead_of_refusing():
    images = [scene(seed).resize((side, side)) for seed in range(6) for side in (90, 70)]
    labels = [0] * 6 + [1] * 6
    groups = groups_of(images, labels)
    with pytest.warns(vw.ViswordsWarning, match="Using 3 folds instead of 5.*copies"):
        assert fold_count(Dataset(images, Labels.of(labels)), groups, 5) == 3


@pytest.mark.parametrize(("n_sharing", "n_groups"), [(2, 11), (5, 12), (12, 12)])
@pytest.mark.parametrize("is_identical", [False, True])
def test_a_placeholder_does_not_join_patients(n_sharing, n_groups, is_identical):
    shared = [saved_again(scene(99), 90 if is_identical else 70 + at) for at in range(n_sharing)]
    patients = [f"p{at}" for at in (*range(12), *range(n_sharing))]
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        groups = groups_of([*map(scene, range(12)), *shared], [0] * len(patients), patient=patients)
    # Identical files have a rule of their own, which allows more.
    expected = 8 if is_identical and n_sharing == 5 else n_groups
    assert (len(set(groups)), len(caught)) == (expected, int(expected == 12))


@pytest.mark.parametrize(
    ("name", "source"),
    [
        ("a/cat-1_jpg.rf.0f3a9c1be2d84f6a8b7c5d4e3f2a1b0c.jpg", "cat-1_jpg"),
        ("IMG_7_PNG.rf.AbC123xyz.jpg", "IMG_7_PNG"),
        ("x_jpeg.rf.0f3a9c1b_jpg.rf.77aa88bb.jpg", "x_jpeg"),
        ("x.rf.0f3a9c1be2d84f6a8b7c5d4e3f2a1b0c.jpg", "x"),
        ("scan.rf.001.png", ""),
        ("a_jpg.rf.0f3a9c1b.d/cat.jpg", ""),
        ("cat.jpg", ""),
        (np.zeros((2, 2)), ""),
    ],
)
def test_the_source_of_a_roboflow_name(name, source):
    assert source_name(name) == source


def test_split_keeps_near_copies_and_variants_on_one_side(tmp_path):
    seeds = itertools.count()
    for label, number in itertools.product("ab", range(6)):
        (tmp_path / label).mkdir(exist_ok=True)
        for variant in "ef":
            scene(next(seeds)).save(tmp_path / label / f"{number}_jpg.rf.{variant * 32}.jpg")
        image = scene(next(seeds))
        for side in (90, 70):
            image.resize((side, side)).save(tmp_path / label / f"{number}_own.{side}.jpg")
    (tmp_path / "a" / "damaged.jpg").write_bytes(b"no picture")

    dataset = vw.load_dataset(tmp_path)
    assert len(set(groups_of(dataset.images, dataset.labels))) == 25
    for seed in range(3):
        sides = vw.split(dataset, random_state=seed)
        train, test = ({str(path).rsplit(".", 2)[0] for path in side.images} for side in sides)
        assert test and not train & test

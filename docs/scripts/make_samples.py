"""Write the images of the tutorial and the examples into a folder called `samples`.

They are cut from photographs that ship inside scikit-image, so nothing is downloaded.
docs/examples/index.md credits the photographers.
"""

import functools
import sys
from pathlib import Path

import numpy as np
from PIL import Image, ImageEnhance, ImageFilter, ImageOps
from scipy.ndimage import gaussian_filter
from skimage import data

PHOTOGRAPHS = {
    "astronaut": lambda: data.astronaut()[:300, 60:400],
    "brick": data.brick,
    "cat": data.chelsea,
    "coffee": data.coffee,
    "fur": data.chelsea,
    "galaxies": data.hubble_deep_field,
    "grass": data.grass,
    "gravel": data.gravel,
    "retina": data.retina,
    "rocket": data.rocket,
}
TEXTURES = ("brick", "coffee", "fur", "galaxies", "grass", "gravel")
SUBJECTS = ("astronaut", "cat", "coffee", "rocket")
GROUNDS = ("brick", "grass", "gravel")
TILE, TILES_PER_CLASS = 72, 40
SNAPSHOT, SNAPSHOTS_PER_CLASS = 160, 16
QUAD_CORNERS = ((-1, -1), (-1, 1), (1, 1), (1, -1))


@functools.cache
def photograph(name: str) -> Image.Image:
    return Image.fromarray(PHOTOGRAPHS[name]())


def save(image: Image.Image, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    image.save(path)


@functools.cache
def tiles_of(name: str) -> list[Image.Image]:
    """Squares that share no pixel, in a shuffled order."""
    whole = photograph(name)
    if name == "fur":  # This photograph is too small for enough tiles.
        whole = whole.resize((whole.width * 3 // 2, whole.height * 3 // 2))
    tiles = [
        whole.crop((left, top, left + TILE, top + TILE))
        for top in range(0, whole.height - TILE + 1, TILE)
        for left in range(0, whole.width - TILE + 1, TILE)
    ]
    return [tiles[at] for at in np.random.default_rng(0).permutation(len(tiles))]


def write_textures(root: Path) -> None:
    for name in TEXTURES:
        for number, tile in enumerate(tiles_of(name)[:TILES_PER_CLASS], start=1):
            save(tile, root / "textures" / name / f"{number:02}.png")


def snapshot(name: str, rng: np.random.Generator) -> Image.Image:
    """The subject from another distance, at an angle and in another light."""
    whole = photograph(name)
    angle = rng.uniform(-0.6, 0.6)
    across, down = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    # A tilted square needs more room than its side.
    room = rng.uniform(0.6, 1) * min(whole.size)
    half = room / 2 / np.abs(across).sum()
    centre = room / 2 + rng.uniform(0.15, 0.85, 2) * (np.array(whole.size) - room)
    corners = [centre + half * (x * across + y * down) for x, y in QUAD_CORNERS]
    view = whole.transform(
        (SNAPSHOT, SNAPSHOT), Image.Transform.QUAD, np.ravel(corners), Image.Resampling.BICUBIC
    )
    return ImageEnhance.Brightness(view).enhance(rng.uniform(0.75, 1))


def underexposed(image: Image.Image) -> Image.Image:
    return ImageEnhance.Brightness(image).enhance(0.04)


def write_photos(root: Path) -> None:
    """Sorted snapshots, three new ones, and a pile that also holds a stranger and two accidents."""
    rng = np.random.default_rng(0)
    for name in SUBJECTS:
        for number in range(1, SNAPSHOTS_PER_CLASS + 1):
            save(snapshot(name, rng), root / "photos" / name / f"{number:02}.jpg")
    save(snapshot("cat", rng), root / "new/a.jpg")
    save(snapshot("rocket", rng), root / "new/b.jpg")
    save(underexposed(snapshot("coffee", rng)), root / "new/c.jpg")
    pile = [snapshot(name, rng) for name in SUBJECTS for _ in range(6)]
    pile += [
        snapshot("retina", rng),
        underexposed(snapshot("cat", rng)),
        snapshot("coffee", rng).filter(ImageFilter.GaussianBlur(6)),
    ]
    for number, at in enumerate(rng.permutation(len(pile)), start=1):
        save(pile[at], root / "unsorted" / f"{number:02}.jpg")


def garden(rows: slice, seed: int) -> tuple[Image.Image, Image.Image]:
    """A collage of three kinds of ground, and its mask, which numbers them from 1."""
    grounds = np.array([PHOTOGRAPHS[name]().T[rows] for name in GROUNDS])
    noise = np.random.default_rng(seed).normal(size=grounds.shape)
    kinds = gaussian_filter(noise, (0, 45, 45)).argmax(axis=0)
    return Image.fromarray(np.choose(kinds, grounds)), Image.fromarray(1 + kinds.astype(np.uint8))


def write_gardens(root: Path) -> None:
    """The two scenes come from different halves of the photographs."""
    surveyed, mask = garden(slice(256), seed=3)
    save(surveyed, root / "garden/surveyed.png")
    save(mask, root / "garden/surveyed_mask.png")
    scene, mask = garden(slice(256, None), seed=8)
    save(scene, root / "garden/scene.png")
    save(mask, root / "garden/scene_mask.png")


def write_messy(root: Path) -> None:
    """A training and a test set with six faults planted in them."""
    train, test = root / "messy/train", root / "messy/test"
    for name in ("fur", "galaxies", "grass", "gravel"):
        for number, tile in enumerate(tiles_of(name)[:30], start=1):
            save(tile, (train if number <= 24 else test) / name / f"{number:02}.png")
    save(tiles_of("gravel")[30], train / "grass/07.png")
    save(tiles_of("fur")[36], train / "galaxies/15.png")
    save(ImageOps.mirror(tiles_of("galaxies")[2]), test / "galaxies/28.png")
    save(tiles_of("gravel")[19].filter(ImageFilter.GaussianBlur(4)), train / "gravel/20.png")
    save(Image.new("L", (TILE, TILE)), train / "fur/11.png")
    cut_short = train / "grass/18.png"
    cut_short.write_bytes(cut_short.read_bytes()[:500])


def main() -> None:
    root = Path("samples")
    if root.exists():
        sys.exit("There is a folder called samples here already. Use it, or move it away.")
    for write in (write_photos, write_textures, write_gardens, write_messy):
        write(root)
    print(f"Wrote {len(list(root.rglob('*.*')))} images into {root}.")


if __name__ == "__main__":
    main()

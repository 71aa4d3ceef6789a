"""A small data set, cut from photographs that ship in scikit-image."""

from pathlib import Path

from PIL import Image

from viswords.errors import import_extra
from viswords.runtime.files import make_folder

_PHOTOGRAPHS = {
    "brick": "brick",
    "galaxies": "hubble_deep_field",
    "grass": "grass",
    "gravel": "gravel",
    "moon": "moon",
    "retina": "retina",
    "tissue": "immunohistochemistry",
}
_SIDE, _TILE, _STRIDE, _TRAINING_WIDTH = 512, 96, 52, 308


def write_demo_images(folder: Path) -> tuple[Path, Path]:
    """Write tiles from each photograph's left part to `train`, and from the rest to `test`."""
    photographs = import_extra("skimage.data", "demo", "The demo")
    regions = {"train": (0, _TRAINING_WIDTH), "test": (_TRAINING_WIDTH, _SIDE)}
    for label, name in _PHOTOGRAPHS.items():
        pixels = getattr(photographs, name)()
        top, left = ((side - _SIDE) // 2 for side in pixels.shape[:2])
        pixels = pixels[top : top + _SIDE, left : left + _SIDE]
        for part, (start, end) in regions.items():
            target = make_folder(folder / part / label)
            for y in range(0, _SIDE - _TILE + 1, _STRIDE):
                for x in range(start, end - _TILE + 1, _STRIDE):
                    tile = Image.fromarray(pixels[y : y + _TILE, x : x + _TILE])
                    tile.save(target / f"x{x:03}_y{y:03}.png", compress_level=1)
    return folder / "train", folder / "test"

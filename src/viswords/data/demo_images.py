"""A small data set, cut from photographs that ship in scikit-image."""

import io
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image

from viswords.errors import import_extra
from viswords.runtime.file_kinds import FileKind
from viswords.runtime.files import check_folder, explained, has_content, make_folder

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
    subfolders = dict(_tiles_by_subfolder())
    for subfolder, tiles in subfolders.items():
        check_folder(folder / subfolder, {name: _kind_of(tile) for name, tile in tiles.items()})
    for subfolder, tiles in subfolders.items():
        target = make_folder(folder / subfolder)
        for name, tile in tiles.items():
            if not has_content(target / name):
                _save(tile, target / name)
    return folder / "train", folder / "test"


def _tiles_by_subfolder() -> Iterator[tuple[Path, dict[str, np.ndarray]]]:
    photographs = import_extra("skimage.data", "demo", "The demo")
    regions = {"train": (0, _TRAINING_WIDTH), "test": (_TRAINING_WIDTH, _SIDE)}
    for label, name in _PHOTOGRAPHS.items():
        pixels = getattr(photographs, name)()
        top, left = ((side - _SIDE) // 2 for side in pixels.shape[:2])
        pixels = pixels[top : top + _SIDE, left : left + _SIDE]
        for part, (start, end) in regions.items():
            tiles = {
                f"x{x:03}_y{y:03}.png": pixels[y : y + _TILE, x : x + _TILE]
                for y in range(0, _SIDE - _TILE + 1, _STRIDE)
                for x in range(start, end - _TILE + 1, _STRIDE)
            }
            yield Path(part, label), tiles


def _kind_of(tile: np.ndarray) -> FileKind:
    """An earlier run's tile is known by its pixels."""

    def shows_tile(file: Path) -> bool:
        try:
            with Image.open(file, formats=["PNG"]) as image:
                return image.size == (_TILE, _TILE) and np.array_equal(np.asarray(image), tile)
        except OSError, SyntaxError, ValueError, Image.DecompressionBombError:
            return False

    return FileKind("a tile of the demo", shows_tile)


def _save(tile: np.ndarray, file: Path) -> None:
    # One write leaves no half tile after Ctrl-C, and spares waiting for the disk 500 times.
    stream = io.BytesIO()
    Image.fromarray(tile).save(stream, "PNG", compress_level=1)
    with explained(file):
        file.write_bytes(stream.getvalue())

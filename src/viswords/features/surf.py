"""SURF at keypoints, from mahotas."""

from dataclasses import dataclass
from types import ModuleType

import numpy as np

from viswords.errors import import_extra
from viswords.features.base import Extractor, Features, to_bytes
from viswords.settings import check_amount, check_whole

_PATCH_PER_SCALE = 20
_SMALLEST_SIDE = 32


@dataclass
class SURF(Extractor):
    """SURF keypoints and descriptors: 64 float32 values each. Needs the ``surf`` extra.

    Args:
        max_keypoints (int, default 1024): keep only this many of the strongest.
        threshold (float, default 0.1): the least response of a keypoint.

    Raises:
        InputError: if a setting is out of range.

    Examples:
        >>> import viswords as vw
        >>> vw.SURF().extract("photo.png").descriptors.shape[1]
        64
    """

    max_keypoints: int = 1024
    threshold: float = 0.1

    sees = "keypoints"

    def __post_init__(self) -> None:
        check_whole("max_keypoints", self.max_keypoints, most=1 << 30)
        check_amount("threshold", self.threshold)

    @classmethod
    def default_settings(cls, has_counts: bool) -> dict[str, object]:
        return {} if has_counts else {"pca": 48}

    def prepare(self) -> None:
        _mahotas_surf()

    def describe(self, pixels: np.ndarray) -> Features:
        # A row is y, x, scale, score, Laplacian, angle and the descriptor.
        rows = np.empty((0, 70), np.float32)
        if min(pixels.shape) >= _SMALLEST_SIDE:
            rows = _mahotas_surf().surf(
                to_bytes(pixels), threshold=self.threshold, max_points=self.max_keypoints
            )
            rows = rows[np.isfinite(rows).all(axis=1)].astype(np.float32)
        sizes, image_size = _PATCH_PER_SCALE * rows[:, 2], (pixels.shape[1], len(pixels))
        return Features(rows[:, 6:].copy(), rows[:, 1::-1].copy(), sizes, image_size)


def _mahotas_surf() -> ModuleType:
    return import_extra("mahotas.features.surf", "surf", "SURF")

"""SIFT at keypoints, from OpenCV."""

from dataclasses import dataclass
from types import ModuleType

import numpy as np

from viswords.errors import import_extra
from viswords.features.base import Extractor, Features, to_bytes
from viswords.settings import check_amount, check_whole

_PATCH_PER_KEYPOINT_SIZE = 6


@dataclass
class SIFT(Extractor):
    """Lowe's SIFT keypoints and descriptors, as uint8. Needs the ``sift`` extra, or any OpenCV.

    Args:
        max_keypoints (int or None, default None): keep only this many of the strongest.
        contrast_threshold (float, default 0.04): lower values find more keypoints.
        root (bool, default False): give RootSIFT.

    Raises:
        InputError: if a setting is out of range.

    Examples:
        >>> import viswords as vw
        >>> vw.SIFT(max_keypoints=5).extract("photo.png").descriptors.shape
        (5, 128)
    """

    max_keypoints: int | None = None
    contrast_threshold: float = 0.04
    root: bool = False

    sees = "keypoints"

    def __post_init__(self) -> None:
        if self.max_keypoints is not None:
            check_whole("max_keypoints", self.max_keypoints, most=1 << 30)
        check_amount("contrast_threshold", self.contrast_threshold)

    def prepare(self) -> None:
        opencv()

    def describe(self, pixels: np.ndarray) -> Features:
        detector = opencv().SIFT_create(self.max_keypoints or 0, 3, self.contrast_threshold)
        keypoints, descriptors = detector.detectAndCompute(to_bytes(pixels), None)
        found = np.array([(*k.pt, k.size, -k.response) for k in keypoints], np.float32)
        found = found.reshape(-1, 4)
        # OpenCV gives whole numbers as floats, and None for no keypoints.
        descriptors = (descriptors if len(found) else np.empty((0, 128))).astype(np.uint8)
        order = np.lexsort(found.T)[: self.max_keypoints]
        found, descriptors = found[order], descriptors[order]
        if self.root:
            shares = descriptors / descriptors.sum(axis=1, keepdims=True).clip(1)
            descriptors = np.minimum(512 * np.sqrt(shares), 255).astype(np.uint8)
        sizes = _PATCH_PER_KEYPOINT_SIZE * found[:, 2]
        return Features(descriptors, found[:, :2].copy(), sizes, (pixels.shape[1], len(pixels)))


def opencv() -> ModuleType:
    return import_extra("cv2", "sift", "Keypoint SIFT")

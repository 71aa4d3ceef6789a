"""A few bytes that stay nearly the same when an image is resized, turned or slightly cropped."""

import numpy as np
from PIL import Image

SIGNATURE_BYTES = 64
N_WAVES = 16
_SIDE = 32


def signature_of(grey: np.ndarray) -> np.ndarray:
    """All zeros for a blank picture, which matches nothing."""
    thumbnail = np.asarray(Image.fromarray(grey).resize((_SIDE, _SIDE), Image.Resampling.BOX))
    if not np.ptp(thumbnail) > 1e-4:
        return np.zeros(SIGNATURE_BYTES, np.uint8)
    waves = np.arange(N_WAVES)
    basis = np.cos(np.pi * np.outer(waves, np.arange(_SIDE) + 0.5) / _SIDE)
    strengths = basis @ thumbnail @ basis.T * np.hypot(waves, waves[:, None])
    return np.packbits([strengths > 0, np.abs(strengths) > strengths.std()])

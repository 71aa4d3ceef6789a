"""Named sets of settings."""

from typing import Any

_THREE = ("dense-sift", "patches", "colour")

PRESETS: dict[str, dict[str, Any]] = {
    "default": {"features": _THREE},
    "pretrained": {"features": "mobilenet"},
    "phow": {
        "max_size": 480,
        "n_words": 600,
        "n_samples": 100_000,
        "grid": (2, 4),
        "kernel_map": "chi2",
        "C": 10.0,
    },
    "accurate": {"features": _THREE, "encoding": "fisher"},
    "texture": {
        "features": _THREE,
        "encoding": "fisher",
        "max_size": None,
        "symmetry": "all",
        "grid": (1,),
        "position": False,
    },
}
DENSE_SIFT_OF_PRESET: dict[str, dict[str, Any]] = {
    "phow": {"step": 3, "root": False},
    "accurate": {"step": 4, "sizes": (2, 4, 6, 9, 12)},
    "texture": {"step": 7, "sizes": (2, 4, 6)},
}

"""Named sets of settings."""

from typing import Any

PRESETS: dict[str, dict[str, Any]] = {
    "default": {},
    "phow": {
        "max_size": 480,
        "n_words": 600,
        "n_samples": 100_000,
        "grid": (2, 4),
        "kernel_map": "chi2",
        "C": 10.0,
    },
    "accurate": {"encoding": "fisher", "colour": True},
    "texture": {
        "encoding": "fisher",
        "colour": True,
        "max_size": None,
        "symmetry": "all",
        "grid": (1,),
        "position": False,
    },
}
DENSE_SIFT_OF_PRESET: dict[str, dict[str, Any]] = {
    "default": {},
    "phow": {"root": False},
    "accurate": {"step": 4, "sizes": (2, 4, 6, 9, 12)},
    "texture": {"step": 7, "sizes": (2, 4, 6)},
}

"""The presets, and the defaults that follow from a choice of features or encoding."""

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
_OF_RESIDUALS = {
    "n_words": 128,
    "pca": 64,
    "position": True,
    "grid": (1, 2, 4),
    "kernel_map": "sqrt",
}
_OF_NETWORK = {"max_size": 448, "n_samples": 100_000, "exact": True, "grid": (1,), "n_words": 2048}
_OF_NETWORK_RESIDUALS = {"n_words": 16, "pca": None, "position": False}


def defaults_for(preset: str, own: dict[str, Any]) -> dict[str, Any]:
    """The preset, over what suits the chosen features and encoding."""
    asked = PRESETS[preset] | own
    features, is_residual = asked.get("features"), asked.get("encoding", "histogram") != "histogram"
    if not is_residual:
        suited = dict(_OF_NETWORK) if is_network(features) else {}
    elif is_network(features):
        suited = _OF_NETWORK | _OF_NETWORK_RESIDUALS
    else:
        suited = _OF_RESIDUALS | {"pca": 48} if features == "surf" else dict(_OF_RESIDUALS)
    values: dict[str, Any] = suited | PRESETS[preset]
    if not is_residual:
        values["colour"] = False
    if preset == "phow" and is_residual:
        values |= {"kernel_map": "sqrt", "n_words": suited["n_words"], "grid": suited["grid"]}
    if features == "precomputed":
        values |= {
            "grid": (1,),
            "pca": None,
            "position": False,
            "colour": False,
            "symmetry": "none",
        }
    if isinstance(n_words := own.get("n_words"), int) and "n_samples" in values:
        values["n_samples"] = max(values["n_samples"], 10 * n_words)
    return values


def is_network(features: Any) -> bool:
    return features == "dinov2" or type(features).__name__ == "DINOv2"

"""Published weights, from a folder or from the Hugging Face hub.

Only JSON and safetensors are read, so weights cannot bring code to run.
"""

import hashlib
import json
import re
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from viswords.errors import InputError, import_extra
from viswords.networks.graph import Floats

DEFAULT_WEIGHTS = {
    "mobilenet": "timm/mobilenetv3_small_100.lamb_in1k",
    "efficientnet": "timm/efficientnet_b0.ra_in1k",
    "dinov2": "facebook/dinov2-small",
}
KNOWN_SHA256 = {
    DEFAULT_WEIGHTS["mobilenet"]: (
        "46d2c063b18125884c48937afa4c49e18128869e52e8db96df48bf0a4d7ff697"
    ),
    DEFAULT_WEIGHTS["efficientnet"]: (
        "d569899762ea9b1384ee07f4af64805cf8caa1c55f9253ebb1080dc40e87a2cd"
    ),
    DEFAULT_WEIGHTS["dinov2"]: "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1",
}
_CONFIG = "config.json"
_TENSORS = "model.safetensors"
_PURPOSE = "A pretrained network"


def read_config(weights: str) -> Mapping[str, object]:
    """Read the small file alone, so that a wrong model is refused before it is downloaded."""
    path = _find(weights, _CONFIG)
    try:
        config = json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise _unreadable(path, error) from None
    if not isinstance(config, dict):
        raise _unreadable(path, "it holds no settings")
    return config


def read_tensors(weights: str) -> dict[str, Floats]:
    """Read every tensor as float32."""
    safetensors = import_extra("safetensors", "pretrained", _PURPOSE)
    load_file = import_extra("safetensors.numpy", "pretrained", _PURPOSE).load_file
    path = _find(weights, _TENSORS)
    if weights in KNOWN_SHA256:
        _check_sha256(path, weights)
    try:
        stored = load_file(path)
    # NumPy has no bfloat16 or float8, and safetensors reports those as the last two errors.
    except (OSError, safetensors.SafetensorError, TypeError, AttributeError) as error:
        raise _unreadable(path, error) from None
    tensors = {name: array.astype(np.float32, copy=False) for name, array in stored.items()}
    for name, array in tensors.items():
        if not np.isfinite(array).all():
            raise _unreadable(path, f"{name} is not finite")
    return tensors


def _find(weights: str, file_name: str) -> Path:
    folder = Path(weights).expanduser()
    if folder.is_dir():
        if not (folder / file_name).is_file():
            raise InputError(
                f"{weights}: this folder has no {file_name}. With --weights, give one that holds "
                f"{_CONFIG} and {_TENSORS}."
            )
        return folder / file_name
    if folder.exists() or not re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", weights):
        raise InputError(
            f"{weights}: this is not a folder. With --weights, give a folder that holds {_CONFIG} "
            f"and {_TENSORS}, or a name on huggingface.co such as {DEFAULT_WEIGHTS['mobilenet']}."
        )
    return _from_hub(weights, file_name)


def _from_hub(name: str, file_name: str) -> Path:
    hub = import_extra("huggingface_hub", "pretrained", _PURPOSE)
    try:
        # A download asks the hub for news even when the file is cached, so look there first.
        cached = hub.try_to_load_from_cache(name, file_name)
        return Path(cached if isinstance(cached, str) else hub.hf_hub_download(name, file_name))
    # The errors come from the hub's HTTP library, which changes between its versions.
    except Exception as error:
        reason = str(error).strip().partition("\n")[0].partition(". ")[0] or type(error).__name__
        address = f"https://huggingface.co/{name}/resolve/main"
        raise InputError(
            f"{name}: there is no such folder, and it cannot be downloaded ({reason}). Check the "
            f"name. If this machine is offline, fetch {address}/{_CONFIG} and {address}/{_TENSORS} "
            "on another, put both in one folder here, and give that folder with --weights."
        ) from None


def _check_sha256(path: Path, name: str) -> None:
    with path.open("rb") as stream:
        found = hashlib.file_digest(stream, "sha256").hexdigest()
    if found != KNOWN_SHA256[name]:
        raise InputError(
            f"{name}: these are not the published weights (SHA-256 {found}, not "
            f"{KNOWN_SHA256[name]}). Delete {path.resolve()}, and they will be downloaded again."
        )


def _unreadable(path: Path, reason: object) -> InputError:
    return InputError(f"{path}: this cannot be read ({reason}). Copy or download it again.")

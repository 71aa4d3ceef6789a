"""The networks in literal NumPy, in float64, straight from the published tensors.

They were checked against timm 1.1.0 and transformers 5.27.1 with the published weights.
"""

import json
import math
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from safetensors.numpy import load_file
from scipy.special import erf, expit, softmax

Values = NDArray[np.floating]

# Each stage's stride and activation.
_STAGES = {
    "mobilenetv3_small_100": ["2 relu", "2 relu", "2 hard", "1 hard", "2 hard"],
    "mobilenetv3_large_100": ["1 relu", "2 relu", "2 relu", "2 hard", "1 hard", "2 hard"],
    "efficientnet_b0": ["1 silu", "2 silu", "2 silu", "2 silu", "1 silu", "2 silu", "1 silu"],
}


def _activate(kind: str, x: Values) -> Values:
    gates = {"relu": x > 0, "hard": np.clip(x + 3, 0, 6) / 6, "silu": expit(x)}
    return x * gates[kind]


def convnet_twin(folder: Path, rgb: Values) -> list[Values]:
    """Give the maps at strides 8, 16 and 32, the last map, and the pooled output."""
    config = json.loads((folder / "config.json").read_text())
    tensors = load_file(folder / "model.safetensors")
    is_mobilenet = config["architecture"].startswith("mobilenet")

    def convolve(x: Values, name: str, norm: str | None = None, stride: int = 1) -> Values:
        weight = tensors[f"{name}.weight"].astype(np.float64)
        side = weight.shape[-1]
        padded = np.pad(x, [(side // 2, side // 2), (side // 2, side // 2), (0, 0)])
        windows = sliding_window_view(padded, (side, side), axis=(0, 1))[::stride, ::stride]
        if name.endswith("conv_dw"):
            x = np.einsum("yxcij,cij->yxc", windows, weight[:, 0])
        else:
            x = np.einsum("yxcij,ocij->yxo", windows, weight)
        if norm is None:
            return x + tensors[f"{name}.bias"]
        x = (x - tensors[f"{norm}.running_mean"]) / np.sqrt(tensors[f"{norm}.running_var"] + 1e-5)
        return x * tensors[f"{norm}.weight"] + tensors[f"{norm}.bias"]

    def excite(x: Values, name: str) -> Values:
        if f"{name}.conv_reduce.weight" not in tensors:
            return x
        squeezed = convolve(x.mean(axis=(0, 1), keepdims=True), f"{name}.conv_reduce")
        squeezed = _activate("relu" if is_mobilenet else "silu", squeezed)
        gate = convolve(squeezed, f"{name}.conv_expand")
        return x * (np.clip(gate + 3, 0, 6) / 6 if is_mobilenet else expit(gate))

    def block(x: Values, name: str, kind: str, stride: int) -> Values:
        if name.startswith("blocks.0."):
            y = _activate(kind, convolve(x, f"{name}.conv_dw", f"{name}.bn1", stride))
            y = convolve(excite(y, f"{name}.se"), f"{name}.conv_pw", f"{name}.bn2")
        else:
            y = _activate(kind, convolve(x, f"{name}.conv_pw", f"{name}.bn1"))
            y = _activate(kind, convolve(y, f"{name}.conv_dw", f"{name}.bn2", stride))
            y = convolve(excite(y, f"{name}.se"), f"{name}.conv_pwl", f"{name}.bn3")
        return x + y if stride == 1 and x.shape == y.shape else y

    x = (rgb.astype(np.float64) - config["pretrained_cfg"]["mean"]) / config["pretrained_cfg"][
        "std"
    ]
    x = _activate("hard" if is_mobilenet else "silu", convolve(x, "conv_stem", "bn1", 2))
    stages, total_stride, maps = _STAGES[config["architecture"]], 2, {}
    for stage, (stride, kind) in enumerate(line.split() for line in stages):
        n_blocks = len({key.split(".")[2] for key in tensors if key.startswith(f"blocks.{stage}.")})
        for index in range(n_blocks):
            x = block(x, f"blocks.{stage}.{index}", kind, 1 if index else int(stride))
        total_stride *= int(stride)
        maps[total_stride] = x
    if is_mobilenet:
        name = f"blocks.{len(stages)}.0"
        last = _activate("hard", convolve(x, f"{name}.conv", f"{name}.bn1"))
        pooled = _activate("hard", convolve(last.mean(axis=(0, 1), keepdims=True), "conv_head"))
    else:
        last = _activate("silu", convolve(x, "conv_head", "bn2"))
        pooled = last.mean(axis=(0, 1))
    return [maps[8], maps[16], maps[32], last, pooled.ravel()]


def _bicubic_matrix(given: int, wanted: int) -> Values:
    matrix = np.zeros((wanted, given))
    for row in range(wanted):
        centre = (row + 0.5) * given / wanted - 0.5
        for tap in range(math.floor(centre) - 1, math.floor(centre) + 3):
            d = abs(tap - centre)
            near, far = 1.25 * d**3 - 2.25 * d**2 + 1, -0.75 * d**3 + 3.75 * d**2 - 6 * d + 3
            matrix[row, min(max(tap, 0), given - 1)] += near if d <= 1 else far
    return matrix


def dinov2_twin(folder: Path, image: Values) -> Values:
    """Give transformers' last hidden state for a normalised (height, width, 3) image."""
    config = json.loads((folder / "config.json").read_text())
    tensors = load_file(folder / "model.safetensors")

    def linear(x: Values, name: str) -> Values:
        return x @ tensors[f"{name}.weight"].reshape(-1, x.shape[-1]).T + tensors[f"{name}.bias"]

    def norm(x: Values, name: str) -> Values:
        x = (x - x.mean(axis=1, keepdims=True)) / np.sqrt(x.var(axis=1, keepdims=True) + 1e-6)
        return x * tensors[f"{name}.weight"] + tensors[f"{name}.bias"]

    side, trained = config["patch_size"], config["image_size"] // config["patch_size"]
    windows = sliding_window_view(image.astype(np.float64), (side, side), (0, 1))[::side, ::side]
    x = linear(windows.reshape(-1, 3 * side * side), "embeddings.patch_embeddings.projection")
    positions = tensors["embeddings.position_embeddings"][0]
    down, across = (_bicubic_matrix(trained, length) for length in windows.shape[:2])
    x = x + np.kron(down, across) @ positions[1:]
    x = np.vstack([tensors["embeddings.cls_token"][0] + positions[0], x])
    for layer in (f"encoder.layer.{index}" for index in range(config["num_hidden_layers"])):
        parts = [
            linear(norm(x, f"{layer}.norm1"), f"{layer}.attention.attention.{part}")
            for part in ("query", "key", "value")
        ]
        heads = zip(
            *(np.hsplit(part, config["num_attention_heads"]) for part in parts), strict=True
        )
        y = np.hstack([softmax(q @ k.T / math.sqrt(q.shape[1]), axis=1) @ v for q, k, v in heads])
        y = linear(y, f"{layer}.attention.output.dense")
        x = x + y * tensors[f"{layer}.layer_scale1.lambda1"]
        y = linear(norm(x, f"{layer}.norm2"), f"{layer}.mlp.fc1")
        y = linear(y * (1 + erf(y / math.sqrt(2))) / 2, f"{layer}.mlp.fc2")
        x = x + y * tensors[f"{layer}.layer_scale2.lambda1"]
    return norm(x, "layernorm")

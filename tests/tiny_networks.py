"""Folders of tiny networks with random weights, laid out as timm and transformers save them."""

import json
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import save_file

Tensors = dict[str, NDArray[np.float32]]

# Each stage lists its blocks' output channels. Equal neighbours make residual connections.
_STAGES = {
    "mobilenetv3_small_100": [[8], [6, 6], [10, 10], [12], [16, 16]],
    "mobilenetv3_large_100": [[8], [4], [6, 6], [10], [12, 12], [16, 16]],
    "efficientnet_b0": [[4, 4], [4], [6, 6], [10], [12, 12], [14], [16]],
}


def save_weights(folder: Path, config: Mapping[str, object], tensors: Tensors) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "config.json").write_text(json.dumps(config))
    save_file(tensors, folder / "model.safetensors")
    return folder


def save_convnet(folder: Path, architecture: str = "mobilenetv3_small_100", seed: int = 0) -> Path:
    """Its maps have 6, 12 and 16 channels, its last map 24, and MobileNet's pooled output 32."""
    rng = np.random.default_rng(seed)
    tensors: Tensors = {}

    def convolution(name: str, norm: str | None, *shape: int) -> None:
        deviation = np.sqrt(1.5 / np.prod(shape[1:]))
        tensors[f"{name}.weight"] = rng.normal(0, deviation, shape).astype(np.float32)
        for part in [f"{norm}.bias", f"{norm}.running_mean"] if norm else [f"{name}.bias"]:
            tensors[part] = rng.normal(0, 0.1, shape[0]).astype(np.float32)
        for part in [f"{norm}.weight", f"{norm}.running_var"] if norm else []:
            tensors[part] = rng.uniform(0.7, 1.4, shape[0]).astype(np.float32)

    convolution("conv_stem", "bn1", 8, 3, 3, 3)
    given = 8
    for stage, widths in enumerate(_STAGES[architecture]):
        for index, width in enumerate(widths):
            block, side = f"blocks.{stage}.{index}", 5 if stage % 2 else 3
            inner = 2 * given if stage else given
            if stage:
                convolution(f"{block}.conv_pw", f"{block}.bn1", inner, given, 1, 1)
                convolution(f"{block}.conv_dw", f"{block}.bn2", inner, 1, side, side)
                convolution(f"{block}.conv_pwl", f"{block}.bn3", width, inner, 1, 1)
            else:
                convolution(f"{block}.conv_dw", f"{block}.bn1", inner, 1, side, side)
                convolution(f"{block}.conv_pw", f"{block}.bn2", width, inner, 1, 1)
            if stage != 1:
                convolution(f"{block}.se.conv_reduce", None, 4, inner, 1, 1)
                convolution(f"{block}.se.conv_expand", None, inner, 4, 1, 1)
            given = width
    if architecture.startswith("mobilenet"):
        block = f"blocks.{len(_STAGES[architecture])}.0"
        convolution(f"{block}.conv", f"{block}.bn1", 24, given, 1, 1)
        convolution("conv_head", None, 32, 24, 1, 1)
    else:
        convolution("conv_head", "bn2", 24, given, 1, 1)
    tensors["classifier.bias"] = np.zeros(5, np.float32)
    colours = {"mean": [0.485, 0.456, 0.406], "std": [0.229, 0.224, 0.225]}
    return save_weights(folder, {"architecture": architecture, "pretrained_cfg": colours}, tensors)


def save_dinov2(folder: Path, seed: int = 0) -> Path:
    """Its tokens have 16 values, and its positions were learned on 4 x 4 patches of 14 pixels."""
    rng = np.random.default_rng(seed)
    width = 16
    tensors: Tensors = {}

    def draw(name: str, mean: float, deviation: float, *shape: int) -> None:
        tensors[name] = rng.normal(mean, deviation, shape).astype(np.float32)

    def linear(name: str, *shape: int) -> None:
        draw(f"{name}.weight", 0, np.prod(shape[1:]) ** -0.5, *shape)
        draw(f"{name}.bias", 0, 0.1, shape[0])

    def norm(name: str) -> None:
        draw(f"{name}.weight", 1, 0.2, width)
        draw(f"{name}.bias", 0, 0.1, width)

    draw("embeddings.cls_token", 0, 1, 1, 1, width)
    draw("embeddings.mask_token", 0, 1, 1, width)
    draw("embeddings.position_embeddings", 0, 0.3, 1, 17, width)
    linear("embeddings.patch_embeddings.projection", width, 3, 14, 14)
    for layer in ("encoder.layer.0", "encoder.layer.1"):
        for part in ("attention.query", "attention.key", "attention.value", "output.dense"):
            linear(f"{layer}.attention.{part}", width, width)
        linear(f"{layer}.mlp.fc1", 4 * width, width)
        linear(f"{layer}.mlp.fc2", width, 4 * width)
        for number in (1, 2):
            norm(f"{layer}.norm{number}")
            draw(f"{layer}.layer_scale{number}.lambda1", 0.5, 0.1, width)
    norm("layernorm")
    sizes = {"hidden_size": width, "num_hidden_layers": 2, "num_attention_heads": 2}
    config = {"model_type": "dinov2", "image_size": 56, "patch_size": 14, **sizes}
    return save_weights(folder, config, tensors)

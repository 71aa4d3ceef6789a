"""MobileNetV3 and EfficientNet, which share one family of blocks. The names are timm's."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from viswords.errors import InputError
from viswords.networks.graph import Array, Floats, Graph, Tensors
from viswords.networks.session import session_for
from viswords.networks.weights import DEFAULT_WEIGHTS, read_config, read_tensors
from viswords.runtime.stage import Stage, digest_of

STRIDES = (8, 16, 32)
_BATCH_NORM_EPSILON = 1e-5


class _Layout(NamedTuple):
    """What the tensors do not tell: each stage's stride, and how many stages use ReLU."""

    family: str
    strides: tuple[int, ...]
    n_relu_stages: int


# Relatives such as tf_efficientnet_b0 have the same tensors, but pad or activate differently.
_LAYOUTS = {
    r"mobilenetv3_small_\d{3}": _Layout("mobilenet", (2, 2, 2, 1, 2, 1), 2),
    r"mobilenetv3_large_\d{3}": _Layout("mobilenet", (1, 2, 2, 2, 1, 2, 1), 3),
    r"efficientnet_b[0-8]": _Layout("efficientnet", (1, 2, 2, 2, 1, 2, 1), 0),
}
_SUPPORTED = {
    "mobilenet": "timm's mobilenetv3_small_* and mobilenetv3_large_*",
    "efficientnet": "timm's efficientnet_b0 to efficientnet_b8",
}


class Maps(NamedTuple):
    """What a network sees in one image.

    Attributes:
        layers: a (height, width, channels) map for each of `STRIDES`, from its last block.
        last: the wide map at stride 32 that the network pools.
        pooled: what the network's own classifier would be given.
    """

    layers: list[Floats]
    last: Floats
    pooled: Floats


@dataclass(frozen=True, eq=False)
class ConvNet(Stage):
    """A network without its classifier.

    Attributes:
        architecture: timm's name for it, such as "mobilenetv3_small_100".
        mean: what is subtracted from red, green and blue.
        deviation: what they are then divided by.
        arrays: each convolution's float16 weight and bias, with its batch norm folded in.
    """

    architecture: str
    mean: tuple[float, ...]
    deviation: tuple[float, ...]
    arrays: Mapping[str, Array]

    def __post_init__(self) -> None:
        self.require(_layout_of(self.architecture), f"{self.architecture!r} is not supported")
        self.require(_is_colour(self.mean, least=0), "the mean must be three numbers in 0..1")
        self.require(_is_colour(self.deviation, least=1e-3), "the deviation must be in 0.001..1")
        self.require(isinstance(self.arrays, Mapping), "the arrays must have names")
        for name, array in self.arrays.items():
            is_half = isinstance(array, np.ndarray) and array.dtype == np.float16
            holds = isinstance(name, str) and is_half and np.isfinite(array).all()
            self.require(holds, f"{name} must be finite float16 values")
        try:
            self._graph()
        except InputError as error:
            self.require(False, str(error))

    @classmethod
    def load(cls, family: str, weights: str | None = None) -> Self:
        """Load a "mobilenet" or an "efficientnet", by its name on huggingface.co or its folder."""
        if family not in _SUPPORTED:
            raise InputError(f"The family must be mobilenet or efficientnet, not '{family}'.")
        weights = str(weights or DEFAULT_WEIGHTS[family])
        config = read_config(weights)
        architecture = str(config.get("architecture") or config.get("model_type") or "not named")
        remedy = f"With --features {family}, --weights takes {_SUPPORTED[family]}."
        layout = _layout_of(architecture)
        if layout is None or layout.family != family:
            raise InputError(f"{weights}: its architecture is {architecture}. {remedy}")
        if changes := config.get("model_args"):
            raise InputError(f"{weights}: it changes {architecture} with {changes}. {remedy}")
        tensors = read_tensors(weights)
        try:
            mean, deviation = _colour(config, "mean"), _colour(config, "std")
            return cls(architecture, mean, deviation, _fold_batch_norms(tensors))
        except InputError as error:
            raise InputError(f"{weights}: this is no {architecture} ({error}). {remedy}") from None

    @cached_property
    def digest(self) -> bytes:
        named = [part for name in sorted(self.arrays) for part in (name, self.arrays[name])]
        return digest_of(self.architecture, *self.mean, *self.deviation, *named)

    @cached_property
    def widths(self) -> tuple[int, ...]:
        """The number of channels in each of `Maps.layers`, then in `last`, then in `pooled`."""
        return _Builder(self).build()[1]

    def maps(self, rgb: Floats, device: str | None = None, window: int | None = None) -> Maps:
        """Run on (height, width, 3) pixels from 0 to 1. A map's sides are rounded up.

        A block's gates go by the mean of the whole image. With `window`, each place's go by about
        so many pixels around it instead, and the sides must be multiples of 32.
        """
        if rgb.ndim != 3 or rgb.shape[2] != 3 or rgb.size == 0:
            raise InputError(f"A network needs pixels of (height, width, 3), not {rgb.shape}.")
        mean, deviation = np.array([self.mean, self.deviation], np.float32)[..., None, None]
        planes = np.subtract(rgb.transpose(2, 0, 1), mean, dtype=np.float32, order="C")
        planes /= deviation
        session = session_for((self.digest, window), lambda: self._graph(window), device)
        *layers, last, pooled = session.run(None, {"image": planes[None]})
        return Maps([layer[0] for layer in layers], last[0], pooled.reshape(-1))

    def pooled_of(self, last: Floats) -> Floats:
        """What `Maps.pooled` is for this part of `Maps.last`."""
        mean = last.mean(axis=(0, 1))
        if self._head is None:
            return np.asarray(mean)
        values = self._head[0] @ mean + self._head[1]
        return np.asarray(values * (values / 6 + 0.5).clip(0, 1))

    @cached_property
    def _head(self) -> tuple[Floats, Floats] | None:
        if not self.architecture.startswith("mobilenet"):
            return None
        weight, bias = self.arrays["conv_head.weight"], self.arrays["conv_head.bias"]
        return weight[..., 0, 0].astype(np.float32), bias.astype(np.float32)

    def _graph(self, window: int | None = None) -> Graph:
        return _Builder(self, window).build()[0]


class _Value(NamedTuple):
    name: str
    channels: int
    stride: int = 1


class _Builder:
    """Writes the graph, and checks on the way that each tensor fits the one before it."""

    def __init__(self, network: ConvNet, window: int | None = None) -> None:
        layout = _layout_of(network.architecture)
        assert layout is not None
        self.layout, self.window = layout, window
        self.is_mobilenet = layout.family == "mobilenet"
        self.tensors = Tensors(network.arrays)
        self.graph = Graph(image=(1, 3, "height", "width"))

    def build(self) -> tuple[Graph, tuple[int, ...]]:
        swish = "HardSwish" if self.is_mobilenet else "Swish"
        x = self.convolve(_Value("image", 3), "conv_stem", swish, stride=2)
        total_stride, at_stride = 2, {}
        for stage, stride in enumerate(self.layout.strides):
            total_stride *= stride
            if self.is_mobilenet and stage == len(self.layout.strides) - 1:
                x = self.convolve(x, f"blocks.{stage}.0.conv", swish)
            else:
                activation = "Relu" if stage < self.layout.n_relu_stages else swish
                x = at_stride[total_stride] = self.stage(x, stage, activation, stride)
        # MobileNet's head comes after the pooling, and EfficientNet's before it.
        if self.is_mobilenet:
            pooled = self.convolve(self.average(x), "conv_head", swish)
        else:
            x = self.convolve(x, "conv_head", swish)
            pooled = self.average(x)
        self.tensors.check_all_taken()
        maps = [*(at_stride[stride] for stride in STRIDES), x]
        channels_last = [self.graph.add("Transpose", map_.name, perm=(0, 2, 3, 1)) for map_ in maps]
        self.graph.outputs = [*channels_last, pooled.name]
        return self.graph, tuple(value.channels for value in (*maps, pooled))

    def stage(self, x: _Value, stage: int, activation: str, stride: int) -> _Value:
        x = self.block(x, f"blocks.{stage}.0", activation, stride)
        index = 1
        while f"blocks.{stage}.{index}.conv_dw.weight" in self.tensors:
            x = self.block(x, f"blocks.{stage}.{index}", activation, 1)
            index += 1
        return x

    def block(self, given: _Value, name: str, activation: str, stride: int) -> _Value:
        expands = f"{name}.conv_pwl.weight" in self.tensors
        x = self.convolve(given, f"{name}.conv_pw", activation) if expands else given
        x = self.convolve(x, f"{name}.conv_dw", activation, stride, depthwise=True)
        if f"{name}.se.conv_reduce.weight" in self.tensors:
            x = self.squeeze_and_excite(x, f"{name}.se")
        x = self.convolve(x, f"{name}.conv_pwl" if expands else f"{name}.conv_pw")
        if stride == 1 and x.channels == given.channels:
            return x._replace(name=self.graph.add("Add", x.name, given.name))
        return x

    def squeeze_and_excite(self, x: _Value, name: str) -> _Value:
        inner, outer = ("Relu", "HardSigmoid") if self.is_mobilenet else ("Swish", "Sigmoid")
        means = self.local_average(x, self.window) if self.window else self.average(x)
        squeezed = self.convolve(means, f"{name}.conv_reduce", inner)
        gate = self.convolve(squeezed, f"{name}.conv_expand", outer)
        if gate.channels != x.channels:
            raise InputError(f"{name} has {gate.channels} gates for {x.channels} channels")
        gates = gate.name
        if self.window:
            factors = np.array([1, 1, *[STRIDES[-1] // x.stride] * 2], np.float32)
            gates = self.graph.add("Resize", gates, "", factors)
        return x._replace(name=self.graph.add("Mul", x.name, gates))

    def local_average(self, x: _Value, window: int) -> _Value:
        """For each cell of the coarsest map, the mean of the window around it."""
        cell, reach = [STRIDES[-1] // x.stride] * 2, (window // STRIDES[-1] - 1) // 2
        cells = self.graph.add("AveragePool", x.name, kernel_shape=cell, strides=cell)
        around = {"kernel_shape": [2 * reach + 1] * 2, "pads": [reach] * 4}
        return _Value(self.graph.add("AveragePool", cells, **around), x.channels)

    def average(self, x: _Value) -> _Value:
        return _Value(self.graph.add("GlobalAveragePool", x.name), x.channels)

    def convolve(
        self, x: _Value, name: str, activation: str = "", stride: int = 1, depthwise: bool = False
    ) -> _Value:
        channels = (x.channels, 1) if depthwise else (None, x.channels)
        sides = (None, None) if depthwise or name == "conv_stem" else (1, 1)
        weight = self.tensors.take(f"{name}.weight", *channels, *sides)
        bias = self.tensors.take(f"{name}.bias", len(weight))
        side = weight.shape[2]
        if side % 2 == 0 or weight.shape[3] != side:
            raise InputError(f"the kernel of {name} is not a square with a centre")
        groups, pads, strides = x.channels if depthwise else 1, [side // 2] * 4, [stride] * 2
        y = self.graph.add("Conv", x.name, weight, bias, group=groups, pads=pads, strides=strides)
        return _Value(self.activate(y, activation), len(weight), x.stride * stride)

    def activate(self, x: str, activation: str) -> str:
        if activation == "HardSigmoid":
            return self.graph.add("HardSigmoid", x, alpha=1 / 6, beta=0.5)
        if activation in ("Swish", "HardSwish"):
            gate = self.activate(x, "Sigmoid" if activation == "Swish" else "HardSigmoid")
            return self.graph.add("Mul", x, gate)
        return self.graph.add(activation, x) if activation else x


def _layout_of(architecture: object) -> _Layout | None:
    for pattern, layout in _LAYOUTS.items():
        if isinstance(architecture, str) and re.fullmatch(pattern, architecture):
            return layout
    return None


def _is_colour(values: object, least: float) -> bool:
    return (
        isinstance(values, tuple | list)
        and len(values) == 3
        and all(isinstance(value, int | float) and least <= value <= 1 for value in values)
    )


def _colour(config: Mapping[str, object], key: str) -> tuple[float, ...]:
    settings = config.get("pretrained_cfg")
    values = settings.get(key) if isinstance(settings, dict) else None
    if not isinstance(values, list):
        raise InputError(f"its config.json has no pretrained_cfg with a {key}")
    return tuple(values)


def _fold_batch_norms(tensors: Mapping[str, Floats]) -> dict[str, Array]:
    """Whatever is not understood is passed on, for the builder to refuse by name."""
    arrays: dict[str, np.ndarray] = {
        name: array
        for name, array in tensors.items()
        if not name.startswith("classifier.") and not name.endswith(".num_batches_tracked")
    }
    # Values that overflow are refused later, as not finite.
    with np.errstate(all="ignore"):
        for name in [name for name, array in arrays.items() if array.ndim == 4]:
            convolution = name.removesuffix(".weight")
            norm = _norm_after(convolution, tensors)
            parts = [f"{norm}.{part}" for part in ("weight", "bias", "running_mean", "running_var")]
            fits = all(p in arrays and arrays[p].shape == arrays[name].shape[:1] for p in parts)
            if fits and f"{convolution}.bias" not in arrays:
                gain, shift, mean, variance = (arrays.pop(part) for part in parts)
                scale = gain / np.sqrt(variance + _BATCH_NORM_EPSILON)
                arrays[name] = arrays[name] * scale[:, None, None, None]
                arrays[f"{convolution}.bias"] = shift - mean * scale
        return {name: arrays[name].astype(np.float16) for name in sorted(arrays)}


def _norm_after(convolution: str, tensors: Mapping[str, Floats]) -> str:
    """timm numbers the batch norms of a block in the order in which its convolutions run."""
    block, dot, kind = convolution.rpartition(".")
    if not block:
        order = ["conv_stem", "conv_head"]
    elif f"{block}.conv_pwl.weight" in tensors:
        order = ["conv_pw", "conv_dw", "conv_pwl"]
    else:
        order = ["conv"] if kind == "conv" else ["conv_dw", "conv_pw"]
    return f"{block}{dot}bn{order.index(kind) + 1}" if kind in order else ""

"""DINOv2, a vision transformer. The names are those of the weights that transformers saves."""

import functools
import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from viswords.errors import InputError
from viswords.networks.graph import Array, Floats, Graph, Tensors
from viswords.networks.session import loading, session_for
from viswords.networks.weights import DEFAULT_WEIGHTS, read_config, read_tensors
from viswords.runtime.stage import digest_of

_REMEDY = "With --features dinov2, --weights takes DINOv2 small, base or large, without registers."
_NEWER_NAMES = {
    "attention.attention.query": "attention.q_proj",
    "attention.attention.key": "attention.k_proj",
    "attention.attention.value": "attention.v_proj",
    "attention.output.dense": "attention.o_proj",
}
# Without VNNI, a processor adds two products in 16 bits, and 2 * 255 * 64 is the most that fits.
_LARGEST_WEIGHT = 64
# A few huge values pass through these layers, and 8 bits would leave little for all the others.
_NEVER_QUANTISED = ("encoder.layer.0.mlp.fc1", "encoder.layer.0.mlp.fc2")
_CUBIC_SHARPNESS = -0.75


@dataclass(frozen=True, eq=False)
class Dinov2:
    """A loaded network. Saved models hold `digest`, so the way it is computed must not change."""

    tensors: Mapping[str, Floats]
    n_heads: int
    epsilon: float
    digest: str

    @property
    def patch_size(self) -> int:
        return int(self.tensors["embeddings.patch_embeddings.projection.weight"].shape[-1])

    @property
    def width(self) -> int:
        return int(self.tensors["embeddings.cls_token"].shape[-1])

    def tokens(self, image: Floats, device: str | None = None, quantised: bool = False) -> Floats:
        """Give the class token, and then one token for each patch, row by row.

        Args:
            image: normalised (height, width, 3) pixels. Both sides are whole numbers of patches.
            device: None, "cpu", "cuda" or "cuda:N".
            quantised: whether to multiply in 8 bits. A GPU gains nothing by it, and uses floats.
        """
        side = self.patch_size
        if image.shape[2:] != (3,) or not image.size or any(n % side for n in image.shape[:2]):
            raise InputError(
                f"DINOv2 needs pixels of (height, width, 3), with sides that are multiples of "
                f"{side}, not {image.shape}."
            )
        n_rows, n_columns = image.shape[0] // side, image.shape[1] // side
        patches = image.reshape(n_rows, side, n_columns, side, 3).transpose(0, 2, 4, 1, 3)
        inputs = {
            "patches": np.ascontiguousarray(patches, np.float32).reshape(1, n_rows * n_columns, -1),
            "positions": _positions(self, n_rows, n_columns),
        }
        quantised = quantised and device in (None, "cpu")
        key = self.digest, self.n_heads, self.epsilon, quantised
        session = session_for(key, lambda: _Builder(self, quantised).build(), device)
        tokens: Floats = session.run(None, inputs)[0][0]
        return tokens


def load_dinov2(weights: str | None = None) -> Dinov2:
    """Load it by its name on huggingface.co or its folder. The last two are kept in memory."""
    with loading():
        return _load(str(weights or DEFAULT_WEIGHTS["dinov2"]))


@functools.lru_cache(2)
def _load(weights: str) -> Dinov2:
    config = read_config(weights)
    architecture = config.get("model_type") or config.get("architecture") or "not named"
    if architecture != "dinov2":
        raise InputError(f"{weights}: its architecture is {architecture}. {_REMEDY}")
    for setting, supported in {"use_swiglu_ffn": False, "hidden_act": "gelu"}.items():
        if config.get(setting, supported) != supported:
            raise InputError(f"{weights}: it sets {setting} to {config[setting]}. {_REMEDY}")
    n_heads, epsilon = config.get("num_attention_heads"), config.get("layer_norm_eps", 1e-6)
    if not (isinstance(n_heads, int) and n_heads > 0 and isinstance(epsilon, float)):
        raise InputError(f"{weights}: num_attention_heads or layer_norm_eps is wrong. {_REMEDY}")
    tensors = {
        _newer_name(name): array
        for name, array in read_tensors(weights).items()
        if not name.startswith("classifier.")
    }
    # Sorted by content, because the tensors' names change between versions of transformers.
    digest = digest_of(sorted(digest_of(array) for array in tensors.values())).hex()
    network = Dinov2(tensors, n_heads, epsilon, digest)
    try:
        _Builder(network, quantised=False).build()
    except InputError as error:
        raise InputError(f"{weights}: these are not DINOv2 weights ({error}). {_REMEDY}") from None
    return network


def _newer_name(name: str) -> str:
    for older, newer in _NEWER_NAMES.items():
        name = name.replace(older, newer)
    return name.removeprefix("dinov2.")


class _Builder:
    """Writes the graph, and checks on the way that each tensor has its shape."""

    def __init__(self, network: Dinov2, quantised: bool) -> None:
        self.network, self.quantised = network, quantised
        self.tensors = Tensors(network.tensors)
        self.class_token = self.tensors.take("embeddings.cls_token", 1, 1, None)
        self.width = network.width
        self.graph = Graph(patches=(1, "patches", "values"), positions=(1, "tokens", self.width))

    def build(self) -> Graph:
        if self.width % self.network.n_heads:
            raise InputError(f"{self.network.n_heads} heads cannot share {self.width} values")
        x, layer = self.embed(), 0
        while f"encoder.layer.{layer}.norm1.weight" in self.tensors:
            x = self.graph.add("Add", x, self.attend(x, f"encoder.layer.{layer}"))
            x = self.graph.add("Add", x, self.feed_forward(x, f"encoder.layer.{layer}"))
            layer += 1
        self.graph.outputs = [self.normalise(x, "layernorm")]
        self.tensors.check_all_taken()
        return self.graph

    def embed(self) -> str:
        take, name = self.tensors.take, "embeddings.patch_embeddings.projection"
        n_places = take("embeddings.position_embeddings", 1, None, self.width).shape[1] - 1
        weight = take(f"{name}.weight", self.width, 3, None, None)
        if n_places == 0 or math.isqrt(n_places) ** 2 != n_places or len({*weight.shape[2:]}) > 1:
            raise InputError("its patches and its grid of positions must be square")
        # Only the network's own training uses this token.
        if "embeddings.mask_token" in self.tensors:
            take("embeddings.mask_token", 1, self.width)
        x = self.graph.add("MatMul", "patches", weight.reshape(self.width, -1).T)
        x = self.graph.add("Add", x, take(f"{name}.bias", self.width))
        x = self.graph.add("Concat", self.class_token, x, axis=1)
        return self.graph.add("Add", x, "positions")

    def attend(self, x: str, name: str) -> str:
        x = self.normalise(x, f"{name}.norm1")
        width, heads = self.width, self.network.n_heads
        parts = [self.linear(x, f"{name}.attention.{part}_proj", width, width) for part in "qkv"]
        x = self.graph.add("com.microsoft.MultiHeadAttention", *parts, num_heads=heads)
        x = self.linear(x, f"{name}.attention.o_proj", width, width)
        return self.scale(x, f"{name}.layer_scale1")

    def feed_forward(self, x: str, name: str) -> str:
        x = self.linear(self.normalise(x, f"{name}.norm2"), f"{name}.mlp.fc1", None, self.width)
        x = self.graph.add("com.microsoft.Gelu", x)
        n_hidden = len(self.network.tensors[f"{name}.mlp.fc1.weight"])
        x = self.linear(x, f"{name}.mlp.fc2", self.width, n_hidden)
        return self.scale(x, f"{name}.layer_scale2")

    def scale(self, x: str, name: str) -> str:
        return self.graph.add("Mul", x, self.tensors.take(f"{name}.lambda1", self.width))

    def normalise(self, x: str, name: str) -> str:
        gain, shift = (self.tensors.take(f"{name}.{n}", self.width) for n in ("weight", "bias"))
        return self.graph.add("LayerNormalization", x, gain, shift, epsilon=self.network.epsilon)

    def linear(self, x: str, name: str, n_outputs: int | None, n_inputs: int) -> str:
        weight = self.tensors.take(f"{name}.weight", n_outputs, n_inputs)
        bias = self.tensors.take(f"{name}.bias", len(weight))
        if not self.quantised or name in _NEVER_QUANTISED:
            return self.graph.add("Add", self.graph.add("MatMul", x, weight.T), bias)
        whole, steps = _quantise(weight.astype(np.float32, copy=False))
        return self.graph.add("com.microsoft.DynamicQuantizeMatMul", x, whole.T, steps, "", bias)


def _quantise(weight: Floats) -> tuple[Array, Array]:
    """Give each row as small whole numbers, and the step that they count."""
    largest = np.abs(weight).max(axis=1)
    steps = np.where(largest > 0, largest / _LARGEST_WEIGHT, 1).astype(np.float32)
    return np.rint(weight / steps[:, None]).astype(np.int8), steps


@functools.lru_cache(16)
def _positions(network: Dinov2, n_rows: int, n_columns: int) -> Floats:
    """The position embeddings, stretched from the square grid that the network was trained on."""
    learned = network.tensors["embeddings.position_embeddings"][0]
    side = math.isqrt(len(learned) - 1)
    grid = _resample(learned[1:].reshape(side, side, -1), n_rows)
    grid = _resample(grid.swapaxes(0, 1), n_columns).swapaxes(0, 1)
    return np.concatenate([learned[:1], grid.reshape(n_rows * n_columns, -1)])[None]


def _resample(values: Floats, length: int) -> Floats:
    """Resample the first axis as PyTorch's bicubic mode does. Pillow's kernel is another one."""
    centres = (np.arange(length) + 0.5) * len(values) / length - 0.5
    taps = np.floor(centres).astype(int)[:, None] + np.arange(-1, 3)
    distance, a = np.abs(taps - centres[:, None]), _CUBIC_SHARPNESS
    near = ((a + 2) * distance - (a + 3)) * distance**2 + 1
    far = a * (distance - 1) * (distance - 2) ** 2
    shares = np.where(distance <= 1, near, far).astype(np.float32)
    resampled: Floats = np.einsum("it,itjk->ijk", shares, values[taps.clip(0, len(values) - 1)])
    return resampled

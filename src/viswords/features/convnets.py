"""MobileNetV3's and EfficientNet's maps as local descriptors."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np

from viswords.errors import InputError, import_extra
from viswords.features.network import Network, Use, pooled
from viswords.features.resizing import resized_rgb
from viswords.features.views import View
from viswords.networks.convnet import STRIDES, ConvNet, Maps
from viswords.networks.weights import DEFAULT_WEIGHTS
from viswords.runtime.stage import digest_of
from viswords.settings import check_whole

_WHOLE = "the whole image"
_RESIDUALS = {
    "encoding": "fisher", "n_words": 16, "pca": 64, "position": False, "grid": (1,),
    "kernel_map": "sqrt",
}  # fmt: skip


@dataclass
class ConvolutionalNetwork(Network):
    """`loaded` holds the weights themselves, which is what makes a saved model self-contained."""

    weights: str
    size: int
    loaded: ConvNet | None = field(default=None, repr=False, compare=False, kw_only=True)

    family: ClassVar[str]
    plain_map = "stride 16"
    uses = (
        Use("stride 8", "texture", 0.5),
        Use("stride 16", "parts", 0.5),
        Use("stride 32", "objects", 0.5),
        Use("stride 16", "parts", 1, _RESIDUALS),
        Use("stride 32", "objects", 1, pooled(3)),
        Use("last", _WHOLE, 1, pooled(1, "energy")),
        Use("pooled", _WHOLE, 1, pooled(1)),
    )

    def __post_init__(self) -> None:
        check_whole("size", self.size, least=32, most=2048)
        self.weights = str(self.weights)
        if not isinstance(self.loaded, ConvNet | None):
            raise InputError("loaded must be left out. Name a network with weights.")

    @classmethod
    def default_settings(cls, has_counts: bool) -> dict[str, object]:
        always = {"max_size": 448, "n_samples": 24_000, "max_iter": 5, "grid": (1,)}
        if has_counts:
            return always | {"n_words": 1536, "kernel_map": "sqrt"}
        return always | {"n_words": 48, "position": False}

    def prepare(self) -> None:
        import_extra("onnxruntime", "pretrained", "A pretrained network")
        self._weights()

    def use_weights(self, weights: str) -> None:
        if self.loaded is not None and weights != self.weights:
            raise InputError("This model holds its network's weights. Leave out --weights.")
        self.weights = weights

    @property
    def identity(self) -> bytes:
        return digest_of(self._weights().digest, self.size)

    def maps(self, view: View) -> Mapping[str, np.ndarray]:
        rgb = resized_rgb(view.pixels, view.black, self.size, self.size)
        return _by_name(self._weights().maps(rgb, self.device))

    def maps_of_block(self, pixels: np.ndarray, size: tuple[int, int]) -> Mapping[str, np.ndarray]:
        """The maps of many windows' pixels, resized to a (width, height) in multiples of 32."""
        rgb = resized_rgb(pixels, 0, size[1], size[0])
        return _by_name(self._weights().maps(rgb, self.device, window=self.size))

    def pooled_of(self, last: np.ndarray) -> np.ndarray:
        """The "pooled" values of a window, from its part of the "last" map."""
        return self._weights().pooled_of(last)

    def get_params(self, deep: bool = True) -> dict[str, object]:
        return {"weights": self.weights, "size": self.size}

    def _weights(self) -> ConvNet:
        if self.loaded is None:
            self.loaded = ConvNet.load(self.family, self.weights)
        return self.loaded


def _by_name(found: Maps) -> dict[str, np.ndarray]:
    layers = {f"stride {n}": layer for n, layer in zip(STRIDES, found.layers, strict=True)}
    return layers | {"last": found.last, "pooled": found.pooled}


@dataclass
class MobileNet(ConvolutionalNetwork):
    """MobileNetV3, a small pretrained network. Needs the ``pretrained`` extra.

    A model counts words in its maps at strides 8, 16 and 32, and also pools its last layers. The
    model's file holds the weights. `extract` gives the map at stride 16, at unit length.

    Args:
        weights (str, default "timm/mobilenetv3_small_100.lamb_in1k"): a MobileNetV3's name on
            huggingface.co, or a folder with its config.json and model.safetensors.
        size (int, default 256): an image is squeezed to a square of this side.
        loaded (ConvNet or None, default None): the weights themselves. Training fills this in.

    Raises:
        InputError: on first use, if the weights cannot be had or are of another architecture.

    Examples:
        >>> import viswords as vw
        >>> vw.ImageClassifier(features=vw.MobileNet(size=224)).features.size
        224
    """

    weights: str = DEFAULT_WEIGHTS["mobilenet"]
    size: int = 256

    family = "mobilenet"
    is_slow = False


@dataclass
class EfficientNet(ConvolutionalNetwork):
    """EfficientNet, used as `MobileNet` is. It is slower, and usually a little more accurate.

    Args:
        weights (str, default "timm/efficientnet_b0.ra_in1k"): an EfficientNet's name on
            huggingface.co, or a folder with its config.json and model.safetensors.
        size (int, default 224): an image is squeezed to a square of this side.
        loaded (ConvNet or None, default None): the weights themselves. Training fills this in.

    Raises:
        InputError: on first use, if the weights cannot be had or are of another architecture.

    Examples:
        >>> import viswords as vw
        >>> vw.EfficientNet().weights
        'timm/efficientnet_b0.ra_in1k'
    """

    weights: str = DEFAULT_WEIGHTS["efficientnet"]
    size: int = 224

    family = "efficientnet"

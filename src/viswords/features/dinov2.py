"""DINOv2's patch tokens as local descriptors."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
from PIL import Image

from viswords.data.pixels import as_rgb
from viswords.errors import InputError, import_extra
from viswords.features.network import Network, Use, pooled
from viswords.features.views import View
from viswords.networks.dinov2 import Dinov2, load_dinov2
from viswords.networks.weights import DEFAULT_WEIGHTS
from viswords.runtime.stage import digest_of
from viswords.settings import Settings, check_whole

_MEAN = np.array([0.485, 0.456, 0.406], np.float32)
_DEVIATION = np.array([0.229, 0.224, 0.225], np.float32)
_QUICK_PATCHES = 224


@dataclass
class DINOv2(Network):
    """DINOv2, a pretrained vision transformer. Needs the ``pretrained`` extra.

    A model counts words among its tokens, one for each 14-pixel patch, and also pools them and
    takes the class token. `extract` gives the tokens at unit length. The name "dinov2" stands for
    ``DINOv2(n_patches=224, quantised=True)``.

    Args:
        weights (str, default "facebook/dinov2-small"): a model's name on huggingface.co, or a
            folder with its config.json and model.safetensors.
        n_patches (int, default 256): an image is resized, keeping its shape, to about this many.
        weights_digest (str or None, default None): the weights that it must have. Training fills
            this in.
        quantised (bool, default False): multiply in 8 bits, which is quicker on a CPU.

    Raises:
        InputError: on first use, if the weights cannot be had or are not the right ones.

    Examples:
        >>> import viswords as vw
        >>> vw.ImageClassifier(features=vw.DINOv2(n_patches=400)).features.n_patches
        400
    """

    weights: str = DEFAULT_WEIGHTS["dinov2"]
    n_patches: int = 256
    weights_digest: str | None = None
    quantised: bool = False

    plain_map = "tokens"
    uses = (
        Use("tokens", "parts", 1),
        Use("tokens", "parts", 1, pooled(2)),
        Use("class token", "the whole image", 2, pooled(1)),
    )

    def __post_init__(self) -> None:
        check_whole("n_patches", self.n_patches, most=4096)
        self.weights = str(self.weights)

    @classmethod
    def named_in(cls, settings: Settings) -> Self:
        return cls(n_patches=_QUICK_PATCHES, quantised=True)

    @classmethod
    def default_settings(cls, has_counts: bool) -> dict[str, object]:
        always = {"max_size": 448, "exact": True, "grid": (1,)}
        if has_counts:
            return always | {"n_words": 1024, "n_samples": 24_000, "kernel_map": "sqrt"}
        return always | {"n_words": 16, "n_samples": 24_000, "pca": None, "position": False}

    def prepare(self) -> None:
        import_extra("onnxruntime", "pretrained", "DINOv2")
        self.weights_digest = self._network().digest

    def use_weights(self, weights: str) -> None:
        self.weights = weights

    @property
    def identity(self) -> bytes:
        return digest_of(self._network().digest, self.n_patches, bool(self.quantised))

    def maps(self, view: View) -> Mapping[str, np.ndarray]:
        network, (width, height) = self._network(), view.size
        n_rows = min(max(round(math.sqrt(self.n_patches * height / width)), 1), self.n_patches)
        n_columns = max(round(self.n_patches / n_rows), 1)
        size = n_columns * network.patch_size, n_rows * network.patch_size
        bands = [
            np.asarray(Image.fromarray(band).resize(size, Image.Resampling.BICUBIC))
            for band in np.moveaxis((as_rgb(view.pixels).clip(0, 1) - _MEAN) / _DEVIATION, 2, 0)
        ]
        tokens = network.tokens(np.dstack(bands), self.device, bool(self.quantised))
        return {"class token": tokens[0], "tokens": tokens[1:].reshape(n_rows, n_columns, -1)}

    def _network(self) -> Dinov2:
        network = load_dinov2(self.weights)
        if self.weights_digest not in (None, network.digest):
            raise InputError(
                f"{self.weights}: these are not the weights that the model was trained with "
                f"(digest {network.digest}, not {self.weights_digest}). Give those with --weights."
            )
        return network

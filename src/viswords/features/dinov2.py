"""DINOv2's patch tokens as local descriptors."""

import copy
import functools
import math
import threading
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from PIL import Image

from viswords.errors import InputError, import_extra
from viswords.features.base import Extractor, Features
from viswords.runtime.devices import torch_device
from viswords.runtime.locks import hold_during_fork
from viswords.runtime.stage import digest_of
from viswords.settings import check_whole

_MEAN = np.array([0.485, 0.456, 0.406], np.float32)
_DEVIATION = np.array([0.229, 0.224, 0.225], np.float32)
_loading = threading.RLock()
hold_during_fork(_loading)


@dataclass
class DINOv2(Extractor):
    """One unit-length float32 token for each 14-pixel patch. Needs the ``dinov2`` extra.

    Args:
        weights: a model's name on huggingface.co, or a local folder.
        n_patches: an image is resized, keeping its shape, to about this many patches.
        weights_digest: the weights that it must have. Training fills this in.
    """

    weights: str = "facebook/dinov2-small"
    n_patches: int = 256
    weights_digest: str | None = None

    wants_colour = True

    def __post_init__(self) -> None:
        check_whole("n_patches", self.n_patches, most=4096)
        self.device: str | None = None  # where it runs is not part of a model

    @classmethod
    def default_settings(cls, has_counts: bool) -> dict[str, object]:
        always = {"max_size": 448, "n_samples": 100_000, "exact": True, "grid": (1,)}
        if has_counts:
            return always | {"n_words": 2048}
        return always | {"n_words": 16, "pca": None, "position": False}

    def relocated(self, weights: str | None = None, device: str | None = None) -> Self:
        moved = copy.copy(self)
        moved.weights, moved.device = weights or self.weights, device or self.device
        return moved

    @property
    def cache_key(self) -> bytes | None:
        return super().cache_key and digest_of(self, self.device)

    def prepare(self) -> None:
        self.weights = str(self.weights)
        self.weights_digest = self._network()[1]

    def describe(self, pixels: np.ndarray) -> Features:
        import torch

        network, _ = self._network()
        height, width = pixels.shape[:2]
        patch = network.config.patch_size
        n_rows = min(max(round(math.sqrt(self.n_patches * height / width)), 1), self.n_patches)
        n_columns = max(round(self.n_patches / n_rows), 1)
        size = n_columns * patch, n_rows * patch
        bands = [
            np.asarray(Image.fromarray(band).resize(size, Image.Resampling.BICUBIC))
            for band in np.moveaxis((pixels.clip(0, 1) - _MEAN) / _DEVIATION, 2, 0)
        ]
        with torch.inference_mode():
            tokens = network(torch.from_numpy(np.stack(bands)[None]).to(network.device))
            tokens = tokens.last_hidden_state[0, -n_rows * n_columns :]
            descriptors = torch.nn.functional.normalize(tokens).cpu().numpy()
        if not np.ptp(pixels, axis=(0, 1)).any():  # the network has tokens even for a blank
            descriptors = np.zeros_like(descriptors)
        ys, xs = np.indices((n_rows, n_columns)).reshape(2, -1) + 0.5
        xy = np.column_stack([xs * width / n_columns, ys * height / n_rows]) - 0.5
        sides = np.full(len(xy), 2 * max(width / n_columns, height / n_rows), np.float32)
        return Features(descriptors, xy.astype(np.float32), sides, (width, height))

    def _network(self) -> tuple[Any, str]:
        with _loading:
            network, digest = _load(str(self.weights), self.device or "cpu")
        if self.weights_digest not in (None, digest):
            raise InputError(
                f"{self.weights}: these are not the weights that the model was trained with "
                f"(digest {digest}, not {self.weights_digest}). Give those with --weights."
            )
        return network, digest


@functools.lru_cache(2)
def _load(weights: str, device: str) -> tuple[Any, str]:
    place = torch_device(device)
    transformers = import_extra("transformers", "dinov2", "DINOv2")
    transformers.utils.logging.disable_progress_bar()
    try:
        # Only this class and safetensors, so that a model file cannot name code to run.
        network, details = transformers.Dinov2Model.from_pretrained(
            weights, use_safetensors=True, output_loading_info=True
        )
    except (OSError, ValueError, RuntimeError) as error:
        raise InputError(
            f"{weights}: the weights cannot be loaded ({str(error).splitlines()[0]}). "
            "Give a DINOv2 model's name or folder with --weights."
        ) from None
    if details["missing_keys"]:
        raise InputError(f"{weights}: these are not DINOv2 weights. Give those with --weights.")
    # Sorted by content, because the parameters' names change between versions of transformers.
    parts = sorted(digest_of(tensor.numpy()) for tensor in network.float().state_dict().values())
    return network.eval().to(place), digest_of(parts).hex()

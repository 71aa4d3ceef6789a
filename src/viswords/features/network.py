"""What the pretrained networks share: each of their layers is one of a model's vocabularies."""

import copy
import dataclasses
import functools
import math
from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, NamedTuple, Self

import numpy as np

from viswords.errors import InputError
from viswords.features.base import Extractor, Features
from viswords.features.views import View
from viswords.runtime.stage import digest_of
from viswords.settings import EncoderSettings, Settings

_BYTES_PER_DEVIATION = 32
_SIDE_OF_SPREAD = 4
_SPACINGS_PER_PATCH = 2


class Use(NamedTuple):
    """How a model uses one of a network's maps.

    Attributes:
        sees, usual_share: as in `Extractor`.
        encoding: the `EncoderSettings` of its own, or None to count it among the model's words.
    """

    map_name: str
    sees: str
    usual_share: float
    encoding: Mapping[str, object] | None = None


def pooled(side: int = 1, encoding: str = "mean") -> dict[str, object]:
    return {"encoding": encoding, "grid": (side,), "n_words": 1}


class Network(Extractor):
    """Its maps are (rows, columns, values), and lie evenly over the image.

    On its own it describes an image by the map `plain_map`. A model has a `Layer` for each use.
    """

    wants_colour = True
    uses: ClassVar[tuple[Use, ...]]
    plain_map: ClassVar[str]
    device: str | None = None
    """Where it runs, which is not part of a model."""

    @abstractmethod
    def maps(self, view: View) -> Mapping[str, np.ndarray]: ...

    @property
    @abstractmethod
    def identity(self) -> bytes:
        """Equal for networks that give the same maps."""

    def describe(self, pixels: np.ndarray) -> Features:
        return self.describe_as_view(pixels)

    def describe_view(self, view: View) -> Features:
        return Layer(self, self.plain_map, "unit").describe_view(view)

    def parts(self, settings: Settings) -> tuple[Extractor, ...]:
        if self.has_own_describe:
            return (self,)
        uses = [
            use
            for use in self.uses
            # A model that sums residuals needs no second set of them.
            if settings.has_counts or (use.encoding or {}).get("encoding") != "fisher"
        ]
        n_counted = sum(use.encoding is None for use in uses)
        layers = []
        for use in uses:
            form = "plain" if use.encoding else "bytes" if settings.has_counts else "unit"
            layer = Layer(self, use.map_name, form, use.sees)
            layer.usual_share, layer.own_encoding = use.usual_share, use.encoding or {}
            layer.word_share = 0 if use.encoding else self.word_share / n_counted
            layers.append(layer)
        return tuple(layers)

    def relocated(self, weights: str | None = None, device: str | None = None) -> Self:
        moved = copy.copy(self)
        moved.device = device or self.device
        if weights is not None:
            moved.use_weights(weights)
        return moved

    @abstractmethod
    def use_weights(self, weights: str) -> None: ...

    @property
    def cache_key(self) -> bytes | None:
        return digest_of(self.identity, self.device or "cpu") if self.is_built_in else None


@dataclass(eq=False)
class Layer(Extractor):
    """One of a network's maps as descriptors. All its layers share one run of the network.

    Attributes:
        form: "plain" values; "unit" length; or that as "bytes", which are searched much sooner.
    """

    network: Network
    map_name: str
    form: str
    sees: str | None = None

    wants_colour = True
    images_to_sample = 128  # each costs a run of the network, and more gain nothing

    def __post_init__(self) -> None:
        names = [use.map_name for use in self.network.uses]
        if self.map_name not in names or self.form not in ("plain", "unit", "bytes"):
            raise InputError(f"A network has no layer {self.map_name!r} as {self.form!r}.")
        self.is_slow = self.network.is_slow
        self.own_encoding: Mapping[str, object] = {}

    def describe(self, pixels: np.ndarray) -> Features:
        return self.describe_as_view(pixels)

    def describe_view(self, view: View) -> Features:
        maps = view.once(self._network_key, lambda: self._maps(view))
        return self.features_in(maps[self.map_name], view.size)

    def features_in(self, values: np.ndarray, size: tuple[int, int]) -> Features:
        """Its map, which lies over an image of this (width, height), as descriptors."""
        if values.ndim == 1:
            # It belongs to no one place, so an explanation spreads its share over the image.
            values = np.broadcast_to(values, (_SIDE_OF_SPREAD, _SIDE_OF_SPREAD, len(values)))
        descriptors = values.reshape(-1, values.shape[2])
        if self.form != "plain":
            descriptors = _normalised(descriptors, self.form == "bytes")
        return Features(descriptors, *_places(*values.shape[:2], *size), size)

    def encoder_settings(self, shared: EncoderSettings) -> EncoderSettings:
        return dataclasses.replace(shared, **self.own_encoding)  # type: ignore[arg-type]

    def prepare(self) -> None:
        self.network.prepare()

    def relocated(self, weights: str | None = None, device: str | None = None) -> Self:
        moved = copy.copy(self)
        moved.network = self.network.relocated(weights, device)
        vars(moved).pop("_network_key", None)
        return moved

    @property
    def cache_key(self) -> bytes | None:
        if not self.network.is_built_in:
            return None
        return digest_of(self._network_key, self.map_name, self.form)

    def get_params(self, deep: bool = True) -> dict[str, object]:
        return self.network.get_params() | {"layer": self.map_name}

    @property
    def named_after(self) -> Extractor:
        return self.network

    @cached_property
    def _network_key(self) -> bytes:
        return digest_of(self.network.identity, self.network.device or "cpu")

    def _maps(self, view: View) -> Mapping[str, np.ndarray]:
        maps, pixels = self.network.maps(view), view.pixels
        # What is not finite spreads to every later layer, so the last and smallest map shows it.
        if not np.isfinite(min(maps.values(), key=np.size)).all():
            raise InputError("The network gives values that are not finite. Check its weights.")
        # A network sees something even in a flat picture, which must still count as blank.
        if (pixels[::16, ::16] == pixels[0, 0]).all() and (pixels == pixels[0, 0]).all():
            return {name: np.zeros_like(values) for name, values in maps.items()}
        return maps


def _normalised(descriptors: np.ndarray, as_bytes: bool) -> np.ndarray:
    lengths = np.sqrt(np.einsum("ij,ij->i", descriptors, descriptors))[:, None]
    if not as_bytes:
        return np.asarray(descriptors / lengths.clip(1e-12))
    gain = np.float32(_BYTES_PER_DEVIATION * math.sqrt(descriptors.shape[1]))
    levels = descriptors * (gain / lengths.clip(1e-12))
    levels += np.where(lengths > 0, np.float32(128.5), np.float32(0))
    return np.asarray(levels.clip(0, 255), np.uint8)


@functools.lru_cache(64)
def _places(n_rows: int, n_columns: int, width: int, height: int) -> tuple[np.ndarray, np.ndarray]:
    """The centres and sides of a map's patches. Images of one size share these arrays."""
    xy = np.empty((n_rows, n_columns, 2), np.float32)
    xy[..., 0] = (np.arange(n_columns) + 0.5) * width / n_columns - 0.5
    xy[..., 1] = (np.arange(n_rows)[:, None] + 0.5) * height / n_rows - 0.5
    side = _SPACINGS_PER_PATCH * max(width / n_columns, height / n_rows)
    return xy.reshape(-1, 2), np.full(n_rows * n_columns, side, np.float32)

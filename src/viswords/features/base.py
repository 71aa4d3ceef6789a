"""What every extractor takes and gives."""

import dataclasses
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from viswords.data.pixels import ImageSource, PixelRule
from viswords.errors import InputError


@dataclass(frozen=True, eq=False)
class Features:
    """One image's local descriptors.

    Attributes:
        descriptors: (n, width), uint8 or float32.
        xy: (n, 2), each patch's centre in pixels, or None where positions are unknown.
        patch_sizes: (n,), each patch's side in pixels, or None.
        image_size: the (width, height) of the image that the positions refer to, or None.
        view: which turned or mirrored view of the image that is; 0 is the image itself.
    """

    descriptors: np.ndarray
    xy: np.ndarray | None = None
    patch_sizes: np.ndarray | None = None
    image_size: tuple[int, int] | None = None
    view: int = 0

    def __len__(self) -> int:
        return len(self.descriptors)

    @property
    def is_blank(self) -> bool:
        """No descriptors, or only the zero ones of a flat picture."""
        return not (self.descriptors[::61].any() or self.descriptors.any())


@dataclass
class Extractor(ABC):
    """A kind of local descriptor. It holds settings and no results, so threads can share it."""

    def extract(self, image: ImageSource) -> Features:
        """Describe a path, a NumPy array or a Pillow image, at its own size."""
        return self.describe(PixelRule().read(image, self.wants_colour).pixels)

    @abstractmethod
    def describe(self, pixels: np.ndarray) -> Features:
        """Describe float32 pixels as `PixelRule.read` gives them."""

    @property
    def wants_colour(self) -> bool:
        return False

    def check_ready(self) -> None:  # noqa: B027
        """Raise now if a library that `describe` needs is missing."""

    @property
    def is_slow(self) -> bool:
        """Whether describing an image takes longer than reading its descriptors from disk."""
        return True

    # With these two, a scikit-learn search can reach in, as in `features__step`.
    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}

    def set_params(self, **params: Any) -> Self:
        if unknown := params.keys() - self.get_params().keys():
            raise InputError(f"{type(self).__name__} has no setting {', '.join(sorted(unknown))}.")
        vars(self).update(vars(dataclasses.replace(self, **params)))
        return self


def to_bytes(pixels: np.ndarray) -> np.ndarray:
    return np.rint(pixels.clip(0, 1) * 255).astype(np.uint8)

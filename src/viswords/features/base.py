"""What every extractor takes and gives."""

import copy
import inspect
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, is_dataclass
from typing import Any, ClassVar, Self

import numpy as np
from PIL import Image

from viswords.data.pixels import ImageSource, PixelRule
from viswords.errors import InputError, counted
from viswords.features.views import FLIPPED, MIRRORED, TRANSPOSED, View
from viswords.runtime.stage import digest_of, fields_of
from viswords.runtime.tabular import Tabular, records_of
from viswords.settings import EncoderSettings, Settings
from viswords.vocabulary.codebook import as_descriptors

_USUAL_PATCH_SIZE = 16


@dataclass(frozen=True, eq=False, repr=False)
class Features(Tabular):
    """One image's local descriptors, with where each was found.

    Args:
        descriptors (ndarray): (n, width). uint8 is searched as bytes, and all else as float32.
        xy (ndarray or None, default None): (n, 2), each patch's centre in pixels. The centre of
            the top left pixel is (0, 0). Spatial cells and explanations need it.
        patch_sizes (ndarray or None, default None): (n,), each patch's side in pixels.
        image_size (tuple or None, default None): the (width, height) that `xy` refers to.
        view (int, default 0): which turn or mirroring of the image that is; 0 is none.

    Examples:
        >>> import viswords as vw
        >>> found = vw.DenseSIFT(step=8).extract("photo.png")
        >>> found.descriptors.shape == (len(found), 128), found.image_size
        (True, (100, 100))
    """

    descriptors: np.ndarray
    xy: np.ndarray | None = None
    patch_sizes: np.ndarray | None = None
    image_size: tuple[int, int] | None = None
    view: int = 0

    def __len__(self) -> int:
        return len(self.descriptors)

    def headline(self) -> str:
        values = np.asarray(self.descriptors)
        return f"{counted(len(self), 'descriptor')} of {values.shape[-1]} {values.dtype} values"

    def records(self) -> list[dict[str, Any]]:
        """Where each descriptor was found, as far as that is known."""
        columns: dict[str, Any] = {"descriptor": np.arange(len(self))}
        if self.xy is not None:
            columns["x"], columns["y"] = np.asarray(self.xy).T
        if self.patch_sizes is not None:
            columns["size"] = np.asarray(self.patch_sizes)
        return records_of(columns)

    def record_columns(self) -> Sequence[str]:
        return ("descriptor", "x", "y", "size")

    @property
    def is_blank(self) -> bool:
        """Whether there are no descriptors, or only the zero ones of a flat picture."""
        return not (self.descriptors[::61].any() or self.descriptors.any())

    def upright_xy(self) -> np.ndarray:
        """Where the patches of a turned view lie in the image itself."""
        if self.xy is None or self.image_size is None:
            raise InputError("The extractor gives no positions (xy), so its words cannot be shown.")
        xy = self.xy.copy()
        for axis, turn in enumerate((MIRRORED, FLIPPED)):
            if self.view & turn:
                xy[:, axis] = self.image_size[axis] - 1 - xy[:, axis]
        return xy[:, ::-1] if self.view & TRANSPOSED else xy


class Extractor(ABC):
    """A kind of local descriptor. Subclass it, and write `describe`, to use your own.

    Its settings are the arguments of ``__init__``, and it may be a dataclass. It is shared between
    threads, so `describe` must not change it. A saved model records your class's name and settings
    but no code, so pass the extractor to `load` again.

    Args:
        *args (object): your subclass's settings, as its ``__init__`` takes them.
        **kwargs (object): the same, by name.

    Attributes:
        wants_colour (bool, default False): whether `describe` gets RGB instead of grey.

    Examples:
        >>> import numpy as np
        >>> import viswords as vw
        >>> class Squares(vw.Extractor):
        ...     def __init__(self, step=4):
        ...         self.step = step
        ...     def describe(self, pixels):
        ...         windows = np.lib.stride_tricks.sliding_window_view(pixels, (5, 5))
        ...         windows = windows[:: self.step, :: self.step]
        ...         ys, xs = np.indices(windows.shape[:2]).reshape(2, -1) * self.step + 2
        ...         values = windows.reshape(-1, 25)
        ...         values = values - values.mean(axis=1, keepdims=True)
        ...         return vw.Features(values, np.column_stack([xs, ys]), np.full(len(xs), 5))
        >>> clf = vw.ImageClassifier(features=Squares(step=3), n_words=30).fit("photos/train")
        >>> clf.save("squares.vw")
        >>> vw.load("squares.vw", features=Squares(step=3)).predict(["photo.png"]).tolist()
        ['blobs']
    """

    wants_colour: ClassVar[bool] = False
    needs_pixels: ClassVar[bool] = True
    sees_every_band: ClassVar[bool] = False
    """Whether it tells many bands apart, instead of getting their false colours or grey."""
    is_slow: bool = True
    """Whether describing an image takes longer than reading its descriptors from disk."""
    images_to_sample: ClassVar[int] = 400
    """Its words are learned from at least this many images."""
    word_share: float = 1.0
    """Its part of a model's words and topics, against the other extractors' parts."""
    usual_share: float = 1.0
    """Likewise its weight in the vector, unless held-out images call for another."""
    sees: str | None = None
    """A plain word for what it goes by, such as "shape"."""

    def __new__(cls, *args: object, **kwargs: object) -> Self:
        # A subclass may keep its arguments under other names, or only what it makes of them.
        extractor = super().__new__(cls)
        vars(extractor)["_arguments"] = args, kwargs
        return extractor

    @abstractmethod
    def describe(self, pixels: np.ndarray) -> Features:
        """Find the descriptors of one picture.

        Args:
            pixels (ndarray): float32, (height, width), or with `wants_colour` (height, width, 3).
                Black is 0 and white is 1, and a few values may lie beyond them.

        Returns:
            Features: the descriptors, with their positions in `pixels`. A descriptor of all
            zeros stands for a flat patch, and an image with no others counts as blank.
        """

    def extract(self, image: ImageSource) -> Features:
        """Read an image at its own size, and describe it.

        Args:
            image (path, ndarray or Pillow image): the image.

        Returns:
            Features: its descriptors.

        Raises:
            InputError: if the image cannot be read.

        Examples:
            >>> import viswords as vw
            >>> vw.DenseSIFT().extract("photo.png").descriptors.dtype
            dtype('uint8')
        """
        picture = PixelRule(removes_offset=True).read(image, self.wants_colour)
        return self.features_of(View(picture.pixels, picture.black))

    def features_of(self, view: View) -> Features:
        compute = self._checked_features if self.has_own_describe else self.describe_view
        return view.once(id(self), lambda: compute(view))

    def describe_view(self, view: View) -> Features:
        """A built-in extractor overrides this to share work through `View.once`."""
        return self.describe(view.rgb if self.wants_colour else view.grey)

    def describe_as_view(self, pixels: np.ndarray) -> Features:
        """What `describe` is for an extractor that overrides `describe_view`."""
        return self.describe_view(View(PixelRule(None, (0, 1)).read(pixels, colour=True).pixels))

    @property
    def has_own_describe(self) -> bool:
        # A function that was made by `exec` may have no module.
        return not (type(self).describe.__module__ or "").startswith("viswords.")

    def _checked_features(self, view: View) -> Features:
        # A user's code may change the pixels, which the other extractors share.
        found = self.describe((view.rgb if self.wants_colour else view.grey).copy())
        if not isinstance(found, Features):
            raise InputError(f"{type(self).__name__}.describe must return a viswords.Features.")
        return checked(Features(found.descriptors, found.xy, found.patch_sizes, view.size))

    @classmethod
    def named_in(cls, settings: Settings) -> Self:
        """The extractor that this class's name stands for, among these settings."""
        return cls()

    @classmethod
    def default_settings(cls, has_counts: bool) -> dict[str, object]:
        """The model's settings that suit it, for a histogram or for another encoding."""
        return {}

    def parts(self, settings: Settings) -> tuple[Extractor, ...]:
        """The extractors that a model has for it, each with a vocabulary of its own."""
        return (self,)

    @property
    def named_after(self) -> Extractor:
        """The extractor that it is a part of, or else itself."""
        return self

    def for_bands(self, n_bands: int) -> Self:
        """The extractor to train with, when images have this many bands that are kept apart."""
        return self

    def encoder_settings(self, shared: EncoderSettings) -> EncoderSettings:
        """How its own descriptors are encoded, given what the model asks for.

        All the histograms of a model must keep the same grid and kernel map.
        """
        return shared

    def as_seen(self, patch: Image.Image) -> Image.Image:
        """An RGB picture of one patch, without what the descriptor is blind to."""
        return patch if self.wants_colour else patch.convert("L").convert("RGB")

    def prepare(self) -> None:  # noqa: B027
        """Load what `describe` needs, or raise now if that is missing."""

    def relocated(self, weights: str | None = None, device: str | None = None) -> Self:
        """For a network, a copy that finds its weights or runs elsewhere. Others stay the same."""
        return self

    @property
    def is_built_in(self) -> bool:
        return type(self).__module__.startswith("viswords.")

    @property
    def cache_key(self) -> bytes | None:
        """None for a user's extractor, whose code may change while its settings do not."""
        return digest_of(self) if self.is_built_in else None

    # With these three, scikit-learn can clone an extractor and reach in, as in `features__step`.
    def get_params(self, deep: bool = True) -> dict[str, object]:
        args, kwargs = vars(self).get("_arguments", ((), {}))
        signature = inspect.signature(type(self).__init__)
        params: dict[str, object] = {}
        bound = signature.bind_partial(self, *args, **kwargs)
        bound.apply_defaults()
        for name, parameter in list(signature.parameters.items())[1:]:
            if parameter.kind is parameter.VAR_KEYWORD:
                params |= fields_of(self) if is_dataclass(self) else {}
                params |= bound.arguments[name]
            elif parameter.kind is not parameter.VAR_POSITIONAL:
                params[name] = bound.arguments.get(name)
        # An attribute may have been changed since, but a method of that name is something else.
        current = {name: getattr(self, name, given) for name, given in params.items()}
        return {n: params[n] if inspect.ismethod(now) else now for n, now in current.items()}

    def set_params(self, **params: object) -> Self:
        if unknown := params.keys() - self.get_params().keys():
            raise InputError(f"{type(self).__name__} has no setting {', '.join(sorted(unknown))}.")
        changed = type(self)(**self.get_params() | params)
        for name in (*vars(changed), *getattr(changed, "__slots__", ())):
            object.__setattr__(self, name, getattr(changed, name))
        return self

    def __sklearn_clone__(self) -> Self:
        return copy.copy(self)

    def __repr__(self) -> str:
        settings = ", ".join(f"{name}={value!r}" for name, value in self.get_params().items())
        return f"{type(self).__name__}({settings})"


def checked(given: Features) -> Features:
    """A user's features, in the types and shapes that kernels take."""
    if given.descriptors is None or len(given.descriptors) == 0:
        places = np.empty((0, 2), np.float32), np.empty(0, np.float32)
        return Features(np.empty((0, 0), np.uint8), *places, given.image_size)
    descriptors = as_descriptors(given.descriptors)
    if given.xy is None:
        return Features(descriptors)
    xy = np.array(given.xy, np.float32, order="C")
    if xy.shape != (len(descriptors), 2) or not np.isfinite(xy).all():
        raise InputError(
            f"Positions must be finite (x, y) pairs, one for each of the {len(descriptors)} "
            f"descriptors, not an array of shape {xy.shape}."
        )
    if given.image_size is not None and not min(given.image_size) > 0:
        raise InputError(f"An image's size must be (width, height), not {given.image_size}.")
    sides = np.asarray(_USUAL_PATCH_SIZE if given.patch_sizes is None else given.patch_sizes, "f4")
    if sides.shape not in ((), (len(xy),)) or not (np.isfinite(sides) & (sides > 0)).all():
        raise InputError("patch_sizes must be one positive number, or one for each descriptor.")
    return Features(descriptors, xy, np.full(len(xy), sides), given.image_size)


def to_bytes(pixels: np.ndarray) -> np.ndarray:
    return np.asarray(np.rint(pixels.clip(0, 1) * 255), np.uint8)

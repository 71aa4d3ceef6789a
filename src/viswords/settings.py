"""Every setting of a model, its default and its limits. Commands and estimators share them."""

import dataclasses
import math
import os
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any

from viswords.errors import InputError
from viswords.presets import PRESETS
from viswords.registry import CLASSIFIERS, ENCODERS, EXTRACTORS, POOLINGS

if TYPE_CHECKING:
    from viswords.encoders.base import Encoder
    from viswords.features.base import Extractor

type FeatureChoice = str | Extractor

CHOICES: dict[str, Collection[str]] = {
    "symmetry": ("none", "mirror", "all"),
    "encoding": ENCODERS,
    "rank_by": ("chang", "mi", "frequency", "random"),
    "topics_by": ("images", "labels", "roles"),
    "weighting": ("tf", "tf-idf"),
    "kernel_map": ("cbrt", "sqrt", "chi2", "none"),
    "classifier": CLASSIFIERS,
}
FLAGS = {
    "features": "--features",
    "max_size": "--max-size",
    "intensity_range": "--range",
    "bands": "--bands",
    "weights": "--weights",
    "colour": "--colour",
    "symmetry": "--symmetry",
    "pca": "--pca",
    "position": "--position",
    "encoding": "--encoding",
    "n_words": "--words",
    "exact": "--exact",
    "keep": "--keep",
    "rank_by": "--rank-by",
    "n_topics": "--topics",
    "topics_by": "--topics-by",
    "grid": "--grid",
    "weighting": "--weighting",
    "kernel_map": "--kernel-map",
    "classifier": "--classifier",
    "C": "--cost",
    "n_neighbours": "--neighbours",
    "random_state": "--seed",
}
CONTROLS = ("all", "kmeans", "random")
METHODS = ("chang", "mi", "frequency", *(f"topics-{by}" for by in CHOICES["topics_by"]))
SCORES = ("mean_class_accuracy", "accuracy", "macro_f1", "mean_average_precision")
COMPARED_SIZES = ("2%", "5%", "10%")
FOLDS = 5
HITS = 10
TEST_SHARE = 0.25
RUNTIME_OPTIONS = ("n_jobs", "cache", "scheduler", "scratch", "progress", "device")
_CAN_BE_OFF = ("max_size", "pca")
_AMONG_SEVERAL_HISTOGRAMS = {"n_words": 2048, "kernel_map": "cbrt"}
"""The words are for each extractor whose `word_share` is 1."""
MOST_WORDS = 1_000_000
MOST_BANDS = 32


@dataclass(frozen=True)
class Settings:
    """See `viswords.ImageClassifier` for what each one means.

    The values here suit one histogram of dense SIFT. `of` starts from a preset instead.
    """

    preset: str = "default"
    features: FeatureChoice | tuple[FeatureChoice, ...] = "dense-sift"
    weights: str | None = None
    max_size: int | None = 320
    intensity_range: tuple[float, float] | None = None
    bands: tuple[int, ...] | None = None
    colour: bool = False
    symmetry: str = "none"
    pca: int | None = None
    position: bool = False
    encoding: str = "histogram"
    n_words: int = 4096
    n_samples: int | None = None
    max_iter: int = 10
    exact: bool = False
    per_class_vocabulary: bool = False
    keep: int | float | str | None = None
    rank_by: str = "chang"
    n_topics: int | str | None = None
    topics_by: str = "roles"
    grid: tuple[int, ...] = (1, 2, 4)
    weighting: str = "tf"
    kernel_map: str = "sqrt"
    classifier: str = "svm"
    C: float | str = "auto"
    n_neighbours: int | str = "auto"
    random_state: int = 0

    @classmethod
    def of(cls, preset: str = "default", **chosen: Any) -> Settings:
        """Start from a preset. None keeps its value; for `max_size` and `pca`, "preset" does."""
        check_choice("preset", preset, tuple(PRESETS))
        if unknown := chosen.keys() - {field.name for field in dataclasses.fields(cls)}:
            raise InputError(f"There is no setting {', '.join(sorted(unknown))}.")
        own: dict[str, Any] = {}
        for name, value in chosen.items():
            value = _plain(value)
            if name in _CAN_BE_OFF and value != "preset":
                own[name] = None if value == "none" else value
            elif value not in (None, "preset"):
                own[name] = value
        features = own.get("features", PRESETS[preset].get("features", cls.features))
        choices = _features(features, own.get("colour"))
        own["features"] = choices if len(choices) > 1 else choices[0]
        own["colour"] = any(map(_is_colour, choices))
        if isinstance(own.get("bands"), int):
            own["bands"] = (own["bands"],)
        values = _defaults(preset, choices, own) | own
        if isinstance(keep := values.get("keep"), str) and keep.endswith("%"):
            values["keep"] = parse_size(keep)
        return cls(preset, **values)

    def __post_init__(self) -> None:
        for name, choices in CHOICES.items():
            check_choice(name, getattr(self, name), choices)
        check_whole("n_words (--words)", self.n_words, most=MOST_WORDS)
        check_whole("max_iter", self.max_iter)
        check_whole("random_state (--seed)", self.random_state, least=0)
        for name, least in {"max_size": 16, "pca": 1, "n_samples": self.n_words}.items():
            if getattr(self, name) is not None:
                check_whole(name, getattr(self, name), least=least)
        if self.n_neighbours != "auto":
            check_whole("n_neighbours (--neighbours)", self.n_neighbours)
        if self.C != "auto" and not (isinstance(self.C, Real) and 0 < float(self.C) < math.inf):
            raise InputError(f"C must be above 0, or 'auto', not {self.C!r}.")
        self._check_grid()
        self._check_range()
        self._check_bands()
        self._check_shrinking()
        self._check_encoding()

    @property
    def feature_list(self) -> tuple[FeatureChoice, ...]:
        return self.features if isinstance(self.features, tuple) else (self.features,)

    @property
    def needs_pixels(self) -> bool:
        return all(_class_of(each).needs_pixels for each in self.feature_list)

    @property
    def has_counts(self) -> bool:
        return EncoderSettings.of(self).has_counts

    def _check_grid(self) -> None:
        if not isinstance(self.grid, tuple) or not self.grid:
            raise InputError(f"grid must list cells a side, such as (1, 2, 4), not {self.grid!r}.")
        for side in self.grid:
            check_whole("each of grid", side, most=16)

    def _check_range(self) -> None:
        match self.intensity_range:
            case None:
                pass
            case (int() | float() as low, int() | float() as high) if 0 < high - low < math.inf:
                pass
            case other:
                raise InputError(
                    f"intensity_range (--range) must be a low and a higher number, not {other!r}."
                )

    def _check_bands(self) -> None:
        if self.bands is None:
            return
        if not isinstance(self.bands, tuple) or not self.bands:
            raise InputError(
                f"bands (--bands) must list band numbers, such as (4, 3, 2), not {self.bands!r}."
            )
        for at, number in enumerate(self.bands):
            check_whole("each of bands (--bands)", number, most=MOST_BANDS)
            if number in self.bands[:at]:
                raise InputError(f"bands (--bands) names band {number} twice. Name it once.")
        if not self.needs_pixels:
            raise InputError("bands (--bands) needs images, not precomputed descriptors.")

    def _check_shrinking(self) -> None:
        if self.keep == "auto" and self.n_topics == "auto":
            raise InputError("Only one of keep and n_topics (--topics) can be 'auto'.")
        available = self.n_words
        if self.keep is not None and self.keep != "auto":
            available = count_of(self.keep, self.n_words, "keep")
        if self.n_topics is not None and self.n_topics != "auto":
            check_whole("n_topics (--topics)", self.n_topics)
            count_of(self.n_topics, available, "n_topics (--topics)")

    def _check_encoding(self) -> None:
        if not self.needs_pixels and (
            self.colour or self.symmetry != "none" or len(self.feature_list) > 1
        ):
            raise InputError(
                "colour, symmetry and other features need images, not precomputed descriptors."
            )
        if self.has_counts:
            if self.position:
                raise InputError("--position needs --encoding vlad or fisher.")
            return
        for option, is_used in {
            "--keep": self.keep is not None,
            "--topics": self.n_topics is not None,
            "--weighting tf-idf": self.weighting != "tf",
            f"--kernel-map {self.kernel_map}": self.kernel_map in ("chi2", "cbrt"),
        }.items():
            if is_used:
                raise InputError(
                    f"{option} works on word counts, and the {self.encoding} encoding has none. "
                    "Shrink it with --words, --pca or --grid, or use --encoding histogram."
                )

    def replace(self, **changes: Any) -> Settings:
        return dataclasses.replace(self, **changes)


@dataclass(frozen=True)
class EncoderSettings:
    """All that learning one vocabulary depends on, besides its sample."""

    encoding: str
    n_words: int
    pca: int | None
    position: bool
    grid: tuple[int, ...]
    kernel_map: str
    max_iter: int
    exact: bool
    random_state: int
    among_others: bool

    @classmethod
    def of(cls, settings: Settings) -> EncoderSettings:
        shared = {f.name: getattr(settings, f.name) for f in dataclasses.fields(cls)[:-1]}
        return cls(**shared, among_others=len(settings.feature_list) > 1)

    @property
    def has_counts(self) -> bool:
        return self.encoder.has_counts

    @property
    def encoder(self) -> type[Encoder]:
        return (ENCODERS | POOLINGS)[self.encoding].load()


def _features(given: Any, colour: bool | None) -> tuple[FeatureChoice, ...]:
    """`colour` adds or removes the colour vocabulary."""
    if isinstance(given, str):
        given = tuple(name.strip() for name in given.split(","))
    choices = given if isinstance(given, tuple) else (given,)
    for at, choice in enumerate(choices):
        _class_of(choice)
        if isinstance(choice, str) and choice in choices[:at]:
            raise InputError(f"features names {choice} twice. Name it once.")
    if colour and not any(map(_is_colour, choices)):
        choices += ("colour",)
    elif colour is not None and not colour:
        choices = tuple(choice for choice in choices if not _is_colour(choice))
    if not choices:
        raise InputError("No features are left to use. Name at least one.")
    return choices


def _is_colour(choice: FeatureChoice) -> bool:
    return choice == "colour" or EXTRACTORS["colour"].holds(choice)


def _class_of(choice: FeatureChoice) -> type[Extractor]:
    if isinstance(choice, type) or not hasattr(choice, "describe_view"):
        check_choice("features, unless it is an Extractor object,", choice, EXTRACTORS)
    return EXTRACTORS[choice].load() if isinstance(choice, str) else type(choice)


def _defaults(
    preset: str, features: tuple[FeatureChoice, ...], own: dict[str, Any]
) -> dict[str, Any]:
    """The preset, over what suits the chosen encoding and the first of the chosen features."""
    encoding = (PRESETS[preset] | own).get("encoding", Settings.encoding)
    check_choice("encoding", encoding, ENCODERS)
    encoder, extractor = ENCODERS[encoding].load(), _class_of(features[0])

    suited: dict[str, Any] = {"n_words": Settings.n_words, **encoder.default_settings}
    if len(features) > 1 and encoder.has_counts:
        suited |= _AMONG_SEVERAL_HISTOGRAMS
    suited |= extractor.default_settings(encoder.has_counts)
    word_shares = sum(_class_of(each).word_share for each in features)
    suited["n_words"] = round(suited["n_words"] * word_shares)
    values = suited | PRESETS[preset]
    if preset == "phow" and not encoder.has_counts:  # its vocabulary and map are a histogram's
        values |= {name: suited[name] for name in ("kernel_map", "n_words", "grid")}
    if not extractor.needs_pixels:
        values |= {"grid": (1,), "pca": None, "position": False, "symmetry": "none"}
    if isinstance(own.get("n_words"), int) and "n_samples" in values:
        values["n_samples"] = max(values["n_samples"], 10 * own["n_words"])
    return values


def _plain(value: Any) -> Any:
    """Python's own numbers and tuples, so that equal settings are saved as equal bytes."""
    value = os.fspath(value) if isinstance(value, os.PathLike) else value
    value = value.tolist() if hasattr(value, "tolist") else value
    return (
        tuple(_plain(item) for item in value) if isinstance(value, list | tuple | range) else value
    )


def parse_size(text: str) -> int | float:
    """Read "400" as a count and "10%" as a share."""
    try:
        return float(text[:-1]) / 100 if text.endswith("%") else int(text)
    except ValueError:
        raise InputError(f"'{text}' is neither a count, such as 400, nor a share: 10%.") from None


def count_of(size: Any, n_words: int, name: str) -> int:
    """How many of `n_words` a count, or a share between 0 and 1, stands for."""
    if isinstance(size, str) and size.endswith("%"):
        size = parse_size(size)
    if isinstance(size, Integral) and not isinstance(size, bool) and int(size) >= 1:
        if int(size) > n_words:
            raise InputError(
                f"{name} is {size}, but there are only {n_words} words (n_features = {n_words}). "
                "Ask for fewer, or start from a larger vocabulary."
            )
        return int(size)
    if isinstance(size, Real) and not isinstance(size, Integral) and 0 < float(size) <= 1:
        return max(1, round(float(size) * n_words))
    raise InputError(
        f"{name} must be a count of 1 or more, or a share above 0 and up to 100%, not {size!r}."
    )


def apportion(total: int, shares: Sequence[float]) -> list[int]:
    """Whole parts that add up to `total`. No share above 0 goes without while there are enough."""
    parts = [0] * len(shares)
    sharing = sorted((at for at, share in enumerate(shares) if share), key=lambda at: -shares[at])
    sharing, left = sharing[:total], total
    while sharing:
        at = sharing.pop()
        fair = left * shares[at] / (shares[at] + sum(shares[other] for other in sharing))
        parts[at] = max(round(fair), 1)
        left -= parts[at]
    return parts


def check_whole(name: str, value: Any, least: int = 1, most: float = math.inf) -> None:
    if (
        isinstance(value, bool)
        or not isinstance(value, Integral)
        or not least <= int(value) <= most
    ):
        bounds = f"{least:,} or more" if most == math.inf else f"from {least:,} to {most:,}"
        raise InputError(f"{name} must be a whole number, {bounds}, not {value!r}.")


def check_amount(name: str, value: object) -> None:
    if not isinstance(value, Real) or not 0 <= float(value) < math.inf:
        raise InputError(f"{name} must be a number, 0 or more, not {value!r}.")


def check_choice(name: str, value: Any, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{name} must be one of {', '.join(choices)}, not {value!r}.")

"""Every setting of a model, its default and its limits. Commands and estimators share them."""

import dataclasses
import math
import os
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

from viswords.errors import InputError
from viswords.presets import PRESETS, defaults_for, is_network

CHOICES = {
    "features": ("dense-sift", "sift", "surf", "dinov2", "precomputed"),
    "symmetry": ("none", "mirror", "all"),
    "encoding": ("histogram", "vlad", "fisher"),
    "rank_by": ("chang", "mi", "frequency", "random"),
    "topics_by": ("images", "labels", "roles"),
    "weighting": ("tf", "tf-idf"),
    "kernel_map": ("sqrt", "chi2", "none"),
    "classifier": ("svm", "knn"),
}
FLAGS = {
    "features": "--features",
    "max_size": "--max-size",
    "intensity_range": "--range",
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
MOST_WORDS = 1_000_000


@dataclass(frozen=True)
class Settings:
    """See `viswords.ImageClassifier` for what each one means."""

    preset: str = "default"
    features: Any = "dense-sift"
    weights: str | None = None
    max_size: int | None = 320
    intensity_range: tuple[float, float] | None = None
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
    def of(cls, preset: str = "default", **chosen: Any) -> "Settings":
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
        values = defaults_for(preset, own) | own
        if isinstance(keep := values.get("keep"), str) and keep.endswith("%"):
            values["keep"] = parse_size(keep)
        return cls(preset, **values)

    def __post_init__(self) -> None:
        for name, choices in CHOICES.items():
            if name != "features" or not hasattr(self.features, "describe"):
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
        self._check_shrinking()
        self._check_encoding()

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
        if self.weights is not None and not is_network(self.features):
            raise InputError("weights (--weights) applies only to --features dinov2. Leave it out.")
        if self.features == "precomputed" and (self.colour or self.symmetry != "none"):
            raise InputError("colour and symmetry need images, not precomputed descriptors.")
        if self.encoding == "histogram":
            if self.position or self.colour:
                raise InputError("--position and --colour need --encoding vlad or fisher.")
            return
        for option, is_used in {
            "--keep": self.keep is not None,
            "--topics": self.n_topics is not None,
            "--weighting tf-idf": self.weighting != "tf",
            "--kernel-map chi2": self.kernel_map == "chi2",
        }.items():
            if is_used:
                raise InputError(
                    f"{option} works on word counts, and the {self.encoding} encoding has none. "
                    "Shrink it with --words, --pca or --grid, or use --encoding histogram."
                )

    def replace(self, **changes: Any) -> "Settings":
        return dataclasses.replace(self, **changes)


def _plain(value: Any) -> Any:
    """Python's own numbers and tuples, so that equal settings are saved as equal bytes."""
    value = os.fspath(value) if isinstance(value, os.PathLike) else value
    value = value.tolist() if hasattr(value, "tolist") else value
    return tuple(_plain(item) for item in value) if isinstance(value, list | tuple) else value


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


def check_whole(name: str, value: Any, least: int = 1, most: float = math.inf) -> None:
    if (
        isinstance(value, bool)
        or not isinstance(value, Integral)
        or not least <= int(value) <= most
    ):
        bounds = f"{least:,} or more" if most == math.inf else f"from {least:,} to {most:,}"
        raise InputError(f"{name} must be a whole number, {bounds}, not {value!r}.")


def check_choice(name: str, value: Any, choices: Sequence[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{name} must be one of {', '.join(choices)}, not {value!r}.")

"""Whether an image is like the training images at all, which a classifier never asks.

Two kinds of evidence count. A frame may have far more of a flaw, such as darkness or blur, than
the training images had. Or its words may be novel: each vocabulary's whole-image summary, its
*gist*, is split into a part along the main directions in which the training gists vary, and a
residual. Foreign images have large residuals, or an odd pattern of them among the vocabularies.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from viswords.data.flaws import FLAWS
from viswords.runtime.stage import Stage, is_array

REASONS = (*FLAWS, "unlike the training images")
N_AXES = 32
MOST_GIST_VALUES = 4096

_LEAST_MARGINS = np.array([0.5, 0.6, 0.6, 0.6, 0.7])
"""For each flaw, how far past the training images is still harmless. The measures are logs."""
_HOPELESS = np.array([np.inf, np.inf, np.inf, 2.4, 3.2])
"""Pure noise and a heavy blur measure this much, so caution must not take a limit past them."""
_LEAST_DEVIATION = 0.1
_LEAST_SQUARE = 1e-3


def gists_of(parts: np.ndarray, n_values: int) -> np.ndarray:
    """Fold one channel's part of each vector to `n_values`, which adds up the grid's cells."""
    whole = parts.shape[1] - parts.shape[1] % n_values
    gists = parts[:, :whole].reshape(len(parts), -1, n_values).sum(axis=1)
    gists[:, : parts.shape[1] - whole] += parts[:, whole:]
    lengths = np.sqrt(np.einsum("ij,ij->i", gists, gists))
    return np.asarray(gists / lengths.clip(1e-12)[:, None])


@dataclass(frozen=True, eq=False)
class Subspace(Stage):
    """One channel's mean gist, and `N_AXES` directions. Spare ones are zero."""

    centre: np.ndarray
    axes: np.ndarray

    def __post_init__(self) -> None:
        self.require(is_array(self.centre, "float32", None) and len(self.centre), "bad centre")
        self.require(is_array(self.axes, "float16", len(self.centre), N_AXES), "bad axes")

    @classmethod
    def fit(cls, gists: np.ndarray, weights: np.ndarray, rng: np.random.Generator) -> Self:
        """Weighted principal components, by two rounds of subspace iteration."""
        centre = (weights @ gists / weights.sum()).astype(np.float32)
        centred = (gists - centre) * np.sqrt(weights / weights.mean(), dtype=np.float32)[:, None]
        n_axes = min(N_AXES, min(gists.shape) // 2)
        basis = rng.standard_normal((len(gists), min(n_axes + 8, len(gists))), np.float32)
        for _ in range(2):
            basis = np.linalg.qr(centred @ (centred.T @ basis))[0]
        spans = (centred.T @ basis).astype(np.float64)
        variances, turns = np.linalg.eigh(spans.T @ spans)
        real = np.flatnonzero(variances > 1e-6)[::-1][:n_axes]
        axes = np.zeros((len(centre), N_AXES), np.float16)
        axes[:, : len(real)] = spans @ (turns[:, real] / np.sqrt(variances[real]))
        return cls(centre, axes)

    def distances(self, gists: np.ndarray) -> np.ndarray:
        """(2, gists): the log of the squared distance from the subspace, and from the centre."""
        centred = gists - self.centre
        along = centred @ self._axes
        total = np.einsum("ij,ij->i", centred, centred)
        residual = (total - np.einsum("ij,ij->i", along, along)).clip(0)
        return np.asarray(np.log(np.stack([residual, total]) + _LEAST_SQUARE))

    @cached_property
    def _axes(self) -> np.ndarray:
        return self.axes.astype(np.float32)


def distances_from(subspaces: Sequence[Subspace], gists: Sequence[np.ndarray]) -> np.ndarray:
    """For each image, every channel's residual and then every channel's whole distance."""
    pairs = zip(subspaces, gists, strict=True)
    distances = np.stack([subspace.distances(its) for subspace, its in pairs], axis=1)
    return distances.reshape(2 * len(subspaces), -1).T


@dataclass(frozen=True, eq=False)
class Novelty(Stage):
    """Makes one number of an image's distances, given those of held-out training images."""

    means: np.ndarray
    deviations: np.ndarray
    precision: np.ndarray

    def __post_init__(self) -> None:
        self.require(is_array(self.means, "float64", None), "bad means")
        n = len(self.means)
        self.require(is_array(self.deviations, "float64", n), "bad deviations")
        self.require(n and self.deviations.min() > 0, "bad deviations")
        self.require(is_array(self.precision, "float64", n, n), "bad precision")
        self.require(np.linalg.eigvalsh(self.precision).min() > 0, "bad precision")

    @classmethod
    def fit(cls, distances: np.ndarray, weights: np.ndarray) -> Self:
        weights = weights / weights.sum()
        means = weights @ distances
        deviations = np.sqrt(weights @ (distances - means) ** 2).clip(_LEAST_DEVIATION)
        standard = (distances - means) / deviations
        # Few images show the correlations poorly, so they are trusted less.
        ridge = (0.01 + 2 / len(distances)) * np.eye(len(means))
        return cls(means, deviations, np.linalg.inv((standard.T * weights) @ standard + ridge))

    def scores(self, distances: np.ndarray) -> np.ndarray:
        """The mean residual, the largest, and the Mahalanobis distance of the whole pattern."""
        standard = (distances - self.means) / self.deviations
        n = len(self.means) // 2
        residuals = standard[:, :n].copy()
        # A residual that is less than the whole distances imply, as a training image's is, is fine.
        slopes = np.linalg.solve(self.precision[:n, :n], self.precision[:n, n:])
        standard[:, :n] = np.maximum(residuals, -standard[:, n:] @ slopes.T)
        oddness = np.sqrt(np.einsum("ij,ij->i", standard @ self.precision, standard).clip(0))
        return np.asarray(residuals.mean(axis=1) + residuals.max(axis=1) + oddness)


@dataclass(frozen=True, eq=False)
class Familiarity(Stage):
    """Gives each image a *strangeness* for each of `REASONS`: 0 is usual, and 1 is the limit.

    Attributes:
        channels: the positions of the model's channels that have a subspace.
        subspaces, novelty: none if the training images were too few to hold some out.
        usual, limits: the measures that give a strangeness of 0 and of 1.
    """

    channels: tuple[int, ...]
    subspaces: tuple[Subspace, ...]
    novelty: Novelty | None
    usual: np.ndarray
    limits: np.ndarray

    def __post_init__(self) -> None:
        self.require(all(isinstance(each, Subspace) for each in self.subspaces), "bad subspaces")
        self.require(len(self.channels) == len(self.subspaces), "bad channels")
        self.require(isinstance(self.novelty, Novelty | None), "bad novelty")
        n_distances = len(self.novelty.means) if self.novelty else 0
        self.require(n_distances == 2 * len(self.subspaces), "bad novelty")
        self.require(is_array(self.usual, "float64", len(REASONS)), "bad usual measures")
        self.require(is_array(self.limits, "float64", len(REASONS)), "bad limits")
        self.require((self.limits > self.usual).all(), "bad limits")

    @classmethod
    def fit(
        cls,
        subspaces: Mapping[int, Subspace],
        novelty: Novelty | None,
        measures: np.ndarray,
        weights: np.ndarray,
    ) -> Self:
        """`measures` has each training image's flaws, and then its novelty when it was held out.

        Limits are extrapolated from quantiles, because the extremes may be junk themselves.
        """
        shares = 0.5, 0.8, 0.96, 0.98
        middle, high, higher, highest = np.quantile(
            measures, shares, axis=0, weights=weights, method="inverted_cdf"
        )
        caution = 1 / np.sqrt(len(measures))
        tails = (highest - middle)[:-1]
        margins = np.maximum(tails * (0.35 + 2 * caution), _LEAST_MARGINS * (1 + caution))
        margins = np.minimum(margins, np.maximum(_HOPELESS - highest[:-1], _LEAST_MARGINS * 0.75))
        # Most of the step from the top 20% to the top 4% leads on to about the top 1%.
        step = max((higher - high)[-1], (higher - middle)[-1] / 2, 1.0)
        limits = np.append(highest[:-1] + margins, higher[-1] + step * (0.6 + 4 * caution))
        return cls(tuple(subspaces), tuple(subspaces.values()), novelty, middle, limits)

    def strangeness(self, parts: Sequence[np.ndarray], flaws: np.ndarray) -> np.ndarray:
        """(images, reasons), from each channel's part of the images' vectors."""
        novelty = np.zeros(len(flaws))
        if self.novelty:
            pairs = zip(self.channels, self.subspaces, strict=True)
            gists = [gists_of(parts[at], len(space.centre)) for at, space in pairs]
            novelty = self.novelty.scores(distances_from(self.subspaces, gists))
        return self.scaled(np.column_stack([flaws, novelty]))

    def scaled(self, measures: np.ndarray) -> np.ndarray:
        return np.asarray((measures - self.usual) / (self.limits - self.usual))


def reason_for(strangeness: np.ndarray) -> str | None:
    """Why one image is unfamiliar, if it is. Any flaw says more than that it is novel."""
    past = np.flatnonzero(strangeness > 1)
    return REASONS[past[0]] if len(past) else None

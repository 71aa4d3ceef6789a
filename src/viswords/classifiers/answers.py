"""The one rule from raw scores to answers, for every command and every score."""

from dataclasses import dataclass

import numpy as np

from viswords.classifiers.calibration import Calibration
from viswords.errors import InputError
from viswords.settings import check_whole

_EVEN_CHANCE = 0.5
_DOUBT_FROM, _DOUBT_UNTIL = 0.8, 1.2
_LEAST_TRUST = 0.01
"""A little is left, so that the classes keep their order."""


@dataclass(frozen=True, eq=False)
class Answers:
    """Both are images x classes. A blank image has no probabilities, and so no chosen label."""

    probabilities: np.ndarray
    chosen: np.ndarray


@dataclass(frozen=True)
class AnswerRule:
    """By default the one likeliest label, or with several labels all that are as likely as not.

    Attributes:
        top: choose this many of the likeliest labels instead.
        min_score: choose no label that is less likely than this. Only 0 lets an unfamiliar image
            have a label.
    """

    calibration: Calibration
    top: int | None = None
    min_score: float | None = None

    def __post_init__(self) -> None:
        if self.top is not None:
            check_whole("top", self.top)
        if self.min_score is not None and not 0 <= self.min_score <= 1:
            raise InputError(f"min_score is a probability, from 0 to 1, not {self.min_score}.")

    @property
    def least_score(self) -> float:
        if self.min_score is not None:
            return self.min_score
        return _EVEN_CHANCE if self.calibration.multilabel and self.top is None else 0

    def answers(
        self,
        scores: np.ndarray,
        blank: np.ndarray | None = None,
        strangeness: np.ndarray | None = None,
    ) -> Answers:
        """`strangeness` is each image's largest. Without it, every image counts as familiar."""
        probabilities = self.calibration.probabilities(scores)
        if strangeness is not None:
            probabilities = tempered(probabilities, strangeness, self.calibration.multilabel)
        chosen = probabilities >= self.least_score
        if self.top is not None:
            chosen &= likeliest_first(scores, probabilities).argsort(axis=1) < self.top
        elif not self.calibration.multilabel:
            chosen &= scores.argmax(axis=1)[:, None] == np.arange(scores.shape[1])
        if strangeness is not None and self.min_score != 0:
            chosen[strangeness > 1] = False
        if blank is not None:
            probabilities[blank], chosen[blank] = 0, False
        return Answers(probabilities, chosen)


def tempered(probabilities: np.ndarray, strangeness: np.ndarray, multilabel: bool) -> np.ndarray:
    """As an image grows strange they fall towards equal, or with several labels towards 0."""
    trust = np.interp(strangeness, (_DOUBT_FROM, _DOUBT_UNTIL), (1, _LEAST_TRUST))[:, None]
    ignorance = 0 if multilabel else 1 / probabilities.shape[1]
    return np.asarray(trust * probabilities + (1 - trust) * ignorance)


def likeliest_first(scores: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    """The classes in order. Raw scores decide where probabilities have rounded to 0 or 1."""
    return np.asarray(np.lexsort((-scores, -probabilities)))

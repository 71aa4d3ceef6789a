"""How a model does on labelled images."""

import dataclasses
import unicodedata
from dataclasses import dataclass
from typing import Any

import numpy as np

from viswords.classifiers.answers import AnswerRule, Answers
from viswords.data.labelled import Dataset, Label, Labels
from viswords.data.pixels import ImageSource
from viswords.data.runner import name_of_image
from viswords.errors import InputError, counted, some_of, warn
from viswords.model.fitted import Model
from viswords.model.prediction import score_images
from viswords.runtime.context import Runtime
from viswords.settings import SCORES
from viswords.validation import metrics
from viswords.validation.groups import group_digest

_MIN_SCORES = (0.0, 0.3, 0.5, 0.7, 0.9, 0.99)


@dataclass(frozen=True, eq=False)
class Evaluation:
    """A model's answers beside the truth, for the images that could be read.

    `ImageClassifier.evaluate` gives this. The classes are the model's, followed by any that only
    the data has.

    Attributes:
        images (list): the images, as they were given.
        truth (Labels): their labels; ``truth.classes`` names the classes.
        probabilities (ndarray): images x classes; all zero for an image with no descriptors.
        predicted (ndarray): images x classes booleans.
        unknown_labels (list): the data's labels that the model never saw.
        unreadable (list of str): a message for each image that is left out.
        seen_files (list of str): the images that the model was trained on too.
        seen_groups (list of str): likewise the groups.

    Examples:
        >>> import viswords as vw
        >>> result = vw.ImageClassifier(n_words=50).fit("photos/train").evaluate("photos/test")
        >>> result.summary()["n_images"], result.confusion().shape
        (6, (3, 3))
    """

    images: list[ImageSource]
    truth: Labels
    probabilities: np.ndarray
    predicted: np.ndarray
    unknown_labels: list[Label]
    unreadable: list[str]
    seen_files: list[str]
    seen_groups: list[str]

    def confusion(self) -> np.ndarray:
        """Count the answers.

        Returns:
            ndarray: (true class, predicted class) counts.

        Examples:
            >>> import viswords as vw
            >>> result = vw.ImageClassifier(n_words=50).fit("photos/train").evaluate("photos/test")
            >>> result.confusion().sum(axis=1).tolist()
            [2, 2, 2]
        """
        table = np.zeros((len(self.truth.classes),) * 2, np.int64)
        for row, inside in zip(table, self.truth.indicator.T, strict=True):
            row[:] = self.predicted[inside].sum(axis=0)
        return table

    def summary(self) -> dict[str, Any]:
        """Give every figure.

        Returns:
            dict: what ``viswords evaluate --json`` prints. Scores run from 0 to 1.

        Examples:
            >>> import viswords as vw
            >>> result = vw.ImageClassifier(n_words=50).fit("photos/train").evaluate("photos/test")
            >>> result.summary()["per_class"]["blobs"]["n_images"]
            2
        """
        truth = self.truth
        tally = metrics.Tally.of(truth, self.predicted)
        precisions = metrics.average_precisions(truth, self.probabilities)
        answers = Answers(self.probabilities, self.predicted)
        confidences, right = self._answers()
        columns = {"precision": tally.precision, "recall": tally.recall, "f1": tally.f1}
        per_class = {
            str(name): {
                "n_images": int(tally.positives[at]),
                **{key: float(values[at]) for key, values in columns.items()},
                "average_precision": float(precisions[at]) if tally.positives[at] else None,
            }
            for at, name in enumerate(truth.classes)
        }
        return {
            "n_images": len(truth),
            "multilabel": truth.multilabel,
            **{name: metrics.score(name, truth, answers) for name in SCORES},
            "calibration_error": metrics.calibration_error(confidences, right),
            "coverage": self._coverage(),
            "per_class": per_class,
            "n_without_descriptors": int((~self._answered).sum()),
            "n_unreadable": len(self.unreadable),
            "unreadable": self.unreadable,
            "unknown_labels": self.unknown_labels,
            "files_in_training": self.seen_files,
            "groups_in_training": self.seen_groups,
        }

    @property
    def _answered(self) -> np.ndarray:
        return np.asarray(self.probabilities.any(axis=1))

    def _answers(self) -> tuple[np.ndarray, np.ndarray]:
        """Each stated probability, and whether it came true."""
        if not self.truth.multilabel:
            return self._best_answers()
        counts = metrics.counted_entries(self.truth) & self._answered[:, None]
        return self.probabilities[counts], self.truth.indicator[counts]

    def _best_answers(self) -> tuple[np.ndarray, np.ndarray]:
        rows = np.flatnonzero(self._answered)
        best = self.probabilities[rows].argmax(axis=1)
        return self.probabilities[rows, best], self.truth.indicator[rows, best]

    def _coverage(self) -> list[dict[str, Any]]:
        confidences, right = self._best_answers()
        kept = {least: right[confidences >= least] for least in _MIN_SCORES}
        return [
            {
                "min_score": least,
                "coverage": len(answers) / len(self.truth),
                "accuracy": float(answers.mean()) if len(answers) else None,
            }
            for least, answers in kept.items()
        ]


def evaluate_model(
    model: Model, dataset: Dataset, runtime: Runtime, strict: bool = False
) -> Evaluation:
    """With `strict`, an image that cannot be read is an error, and overlap gets no warning."""
    truth, unknown = in_model_order(model, dataset)
    trained_on = _digest_set(model.diagnostics.fingerprints)
    scores, blank = np.zeros((len(dataset), len(model.classes))), np.zeros(len(dataset), bool)
    readable, unreadable, seen_files = [], [], []
    for at, outcome in enumerate(score_images(model, dataset.images, runtime, not strict)):
        if outcome.error and not strict:
            unreadable.append(outcome.error)
            warn(f"Left out {outcome.error}")
            continue
        readable.append(at)
        scores[at], blank[at] = outcome.value.scores, outcome.value.blank
        if outcome.value.fingerprint in trained_on:
            seen_files.append(name_of_image(dataset.images[at], at))
    if not readable:
        raise InputError(f"No image of {dataset.name} could be read.")

    seen_groups = [] if strict else _seen_groups(model, dataset)
    for seen, noun in ((seen_files, "test image"), (seen_groups, "group")):
        if seen:
            warn(
                f"The model was also trained on {counted(len(seen), noun)}, which flatters its "
                f"scores: {some_of(seen, 4)}."
            )
    answers = AnswerRule(model.calibration).answers(scores[readable], blank[readable])
    for_unknown = (0, 0), (0, len(unknown))
    return Evaluation(
        [dataset.images[at] for at in readable], truth.take(np.array(readable)),
        np.pad(answers.probabilities, for_unknown), np.pad(answers.chosen, for_unknown),
        unknown, unreadable, seen_files, seen_groups,
    )  # fmt: skip


def in_model_order(model: Model, dataset: Dataset) -> tuple[Labels, list[Label]]:
    """The labels over the model's classes and then the unknown ones, and those unknown ones."""
    given = dataset.labels
    if given.by_position and len(given.classes) != len(model.classes):
        raise InputError(
            f"The matrix of labels has {len(given.classes)} columns, but the model has "
            f"{len(model.classes)} classes. Give one column for each of classes_, in that order."
        )
    is_numbered = given.multilabel and given.classes == tuple(range(len(model.classes)))
    if given.by_position or (is_numbered and not any(str(c).isdigit() for c in model.classes)):
        given = dataclasses.replace(given, classes=model.classes)  # as `predict` gives it
    columns: dict[Label, int] = {_spelling(name): at for at, name in enumerate(model.classes)}
    columns |= {name: at for at, name in enumerate(model.classes)}
    places = [columns.get(name, columns.get(_spelling(name), -1)) for name in given.classes]
    unknown = [name for name, place in zip(given.classes, places, strict=True) if place < 0]
    if len(unknown) == len(places):
        raise InputError(
            f"The model knows none of the labels of {dataset.name}: {some_of(unknown)}. "
            f"Its classes are {some_of(model.classes)}."
        )
    if unknown:
        warn(f"The model never saw these labels, so they count as missed: {some_of(unknown, 20)}.")
    classes = (*model.classes, *unknown)
    indicator, unsure = np.zeros((2, len(given), len(classes)), bool)
    for at, (name, place) in enumerate(zip(given.classes, places, strict=True)):
        place = place if place >= 0 else classes.index(name)
        indicator[:, place] |= given.indicator[:, at]
        if given.unsure is not None:
            unsure[:, place] = given.unsure[:, at]
    return Labels(classes, indicator, given.multilabel or model.multilabel, unsure), unknown


def _spelling(label: Label) -> str:
    """A folder's name is text even for a numeric label, and macOS decomposes its accents."""
    return unicodedata.normalize("NFC", str(label))


def _digest_set(digests: np.ndarray) -> set[bytes]:
    return {row.tobytes() for row in digests}


def _seen_groups(model: Model, dataset: Dataset) -> list[str]:
    """A patient is looked for among the training patients, a slide among the slides, and so on.

    A column that training did not have may have been renamed, so it is compared with every
    training column that this data lacks.
    """
    trained_on = _digest_set(model.diagnostics.groups)
    trained_kinds = model.training.get("grouped_by", ())
    if trained_kinds and not dataset.groups:
        warn(
            f"The model was trained with groups ({some_of(trained_kinds)}), but {dataset.name} has "
            "none, so shared groups cannot be found. Pass --group-by."
        )
    unmatched = [kind for kind in trained_kinds if kind not in dataset.groups]
    seen = []
    for kind, names in dataset.groups.items():
        kinds = [kind] if kind in trained_kinds else unmatched
        for name in sorted(set(names) - {""}):
            if any(group_digest(other, name) in trained_on for other in kinds):
                seen.append(f"{kind} {name}")
    return seen

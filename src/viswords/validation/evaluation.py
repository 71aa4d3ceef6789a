"""How a model does on labelled images."""

import dataclasses
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from viswords.classifiers.answers import AnswerRule, Answers, tempered
from viswords.classifiers.familiarity import REASONS, reason_for
from viswords.data.labelled import Dataset, Label, Labels
from viswords.data.linking import linked_numbers
from viswords.data.pixels import ImageSource
from viswords.data.runner import name_of_image
from viswords.data.signatures import SIGNATURE_BYTES
from viswords.errors import InputError, counted, some_of, warn
from viswords.model.fitted import Model
from viswords.model.prediction import score_images
from viswords.runtime.context import Runtime
from viswords.runtime.tabular import Tabular, html_table
from viswords.settings import SCORES
from viswords.validation import metrics
from viswords.validation.groups import Identities
from viswords.validation.intervals import interval
from viswords.validation.near_copies import near_copy_numbers
from viswords.validation.overlap import Overlap, find_overlap

_MIN_SCORES = (0.0, 0.3, 0.5, 0.7, 0.9, 0.99)


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation(Tabular):
    """A model's answers beside the truth, for the images that could be read.

    `ImageClassifier.evaluate` gives this. The classes are the model's, followed by any that only
    the data has.

    Attributes:
        images (list): the images, as they were given.
        truth (Labels): their labels; ``truth.classes`` names the classes.
        probabilities (ndarray): images x classes; all zero for an image with no descriptors.
            Scores judge the classifier, so these are not lowered for unfamiliar images.
        predicted (ndarray): images x classes booleans.
        unknown_labels (list): the data's labels that the model never saw.
        unreadable (list of str): a message for each image that is left out.
        seen_files (list of str): the images that the model was trained on too.
        seen_groups (list of str): likewise the groups.
        near_copies (list of str): the images that are near copies of training images.
        overlaps (ndarray): for each image, whether it is among those or in such a group.
        groups (ndarray): a number for each image, shared by its group and its near copies.
        strangeness (ndarray): images x reasons. An image with a value over 1 is unfamiliar.
        is_voc (bool): whether the data is Pascal VOC's. Then `summary` gives VOC 2007's 11-point
            average precision beside the usual one, which is not interpolated.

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
    near_copies: list[str]
    overlaps: np.ndarray
    groups: np.ndarray
    strangeness: np.ndarray
    is_voc: bool = False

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
        truth, apart = self.truth, np.flatnonzero(~self.overlaps)
        tally = metrics.Tally.of(truth, self.predicted)
        precisions = metrics.average_precisions(truth, self.probabilities)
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
        if self.is_voc:
            on_voc = metrics.voc_average_precisions(truth, self.probabilities).tolist()
            for scores, precision in zip(per_class.values(), on_voc, strict=True):
                scores["voc_average_precision"] = precision if scores["n_images"] else None
        return {
            "multilabel": truth.multilabel,
            **self._scores(np.arange(len(truth))),
            "n_overlapping": len(truth) - len(apart),
            "without_overlap": self._scores(apart) if 0 < len(apart) < len(truth) else None,
            "calibration_error": metrics.calibration_error(confidences, right),
            "coverage": self._coverage(),
            "per_class": per_class,
            "n_without_descriptors": int((~self._answered).sum()),
            "n_unfamiliar": int(self._unfamiliar.sum()),
            "n_unreadable": len(self.unreadable),
            "unreadable": self.unreadable,
            "unknown_labels": self.unknown_labels,
            "files_in_training": self.seen_files,
            "near_copies_in_training": self.near_copies,
            "groups_in_training": self.seen_groups,
        }

    def headline(self) -> str:
        """Give the main score.

        Returns:
            str: one sentence, with the score's 95% interval.
        """
        return evaluation_sentence(self.summary())

    def records(self) -> list[dict[str, Any]]:
        """List the answer for each image.

        Returns:
            list of dict: ``path``, ``label``, ``predicted``, ``score``, ``right``, why it is
            ``unfamiliar``, and whether it ``overlaps`` with training. With several labels an
            image, ``label`` and ``predicted`` are lists.
        """
        truth, answered = self.truth, self._answered
        guesses = dataclasses.replace(truth, indicator=self.predicted).tolist()
        right, best = metrics.wholly_right(truth, self.predicted), self._stated().max(axis=1)
        return [
            {
                "path": name_of_image(self.images[at], at),
                "label": label,
                "predicted": guesses[at] if answered[at] or truth.multilabel else None,
                "score": float(best[at]) if answered[at] else None,
                "right": bool(right[at]),
                "unfamiliar": reason_for(self.strangeness[at]) if answered[at] else "blank",
                "overlaps": bool(self.overlaps[at]),
            }
            for at, label in enumerate(truth.tolist())
        ]

    def html_body(self) -> str:
        """Draw the scores of the classes, the weakest first.

        Returns:
            str: an HTML table.
        """
        classes = self.summary()["per_class"].items()
        rows = [{"class": name, **scores} for name, scores in classes if scores["n_images"]]
        return html_table(sorted(rows, key=lambda row: row["f1"]), limit=20)

    def _scores(self, images: np.ndarray) -> dict[str, Any]:
        answers = Answers(self.probabilities[images], self.predicted[images])
        truth = self.truth.take(images)
        scores = scores_with_intervals(truth, answers, self.groups[images])
        if self.is_voc:
            scores[metrics.VOC_RANKED] = metrics.voc_mean_average_precision(
                truth, answers.probabilities
            )
        return scores

    def _stated(self) -> np.ndarray:
        """The probabilities that `predict` states, over the model's own classes."""
        known = self.probabilities[:, : len(self.truth.classes) - len(self.unknown_labels)]
        stated = tempered(known, self.strangeness.max(axis=1), self.truth.multilabel)
        return np.pad(stated, ((0, 0), (0, len(self.unknown_labels))))

    @property
    def _unfamiliar(self) -> np.ndarray:
        return np.asarray(self.strangeness.max(axis=1) > 1)

    @property
    def _answered(self) -> np.ndarray:
        return np.asarray(self.probabilities.any(axis=1))

    def _answers(self) -> tuple[np.ndarray, np.ndarray]:
        """Each stated probability, and whether it came true."""
        if not self.truth.multilabel:
            return self._best_answers()
        counts = self.truth.counted & self._answered[:, None]
        return self._stated()[counts], self.truth.indicator[counts]

    def _best_answers(self) -> tuple[np.ndarray, np.ndarray]:
        rows = np.flatnonzero(self._answered)
        best = self.probabilities[rows].argmax(axis=1)
        return self._stated()[rows, best], self.truth.indicator[rows, best]

    def _coverage(self) -> list[dict[str, Any]]:
        confidences, right = self._best_answers()
        confidences[self._unfamiliar[self._answered]] = 0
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
    scores, blank = np.zeros((len(dataset), len(model.classes))), np.zeros(len(dataset), bool)
    strangeness = np.zeros((len(dataset), len(REASONS)))
    identities = Identities([b""] * len(dataset), np.zeros((len(dataset), SIGNATURE_BYTES), "u1"))
    readable, unreadable = [], []
    for at, outcome in enumerate(score_images(model, dataset.images, runtime, not strict)):
        if outcome.error and not strict:
            unreadable.append(outcome.error)
            warn(f"Left out {outcome.error}")
            continue
        readable.append(at)
        found = outcome.value
        scores[at], blank[at], strangeness[at] = found.scores, found.blank, found.strangeness
        identities.fingerprints[at] = found.fingerprint
        identities.signatures[at] = found.look.signature
    if not readable:
        raise InputError(f"No image of {dataset.name} could be read.")

    overlap, groups = Overlap(), np.arange(len(dataset))
    if not strict:
        overlap = find_overlap(model, dataset, identities, runtime.threads)
        copies = near_copy_numbers(identities.signatures, runtime.threads) + 1
        groups = linked_numbers(len(dataset), [copies.tolist(), *dataset.groups.values()])
    answers = AnswerRule(model.calibration).answers(scores[readable], blank[readable])
    strangeness[blank] = 0
    for_unknown = (0, 0), (0, len(unknown))
    return Evaluation(
        images=[dataset.images[at] for at in readable],
        truth=truth.take(np.array(readable)),
        probabilities=np.pad(answers.probabilities, for_unknown),
        predicted=np.pad(answers.chosen, for_unknown),
        unknown_labels=unknown,
        unreadable=unreadable,
        seen_files=overlap.files,
        seen_groups=overlap.groups,
        near_copies=overlap.near_copies,
        overlaps=np.isin(readable, overlap.images),
        groups=groups[readable],
        strangeness=strangeness[readable],
        is_voc=metrics.is_voc(dataset.labels),
    )


def scores_with_intervals(truth: Labels, answers: Answers, groups: np.ndarray) -> dict[str, Any]:
    """Each of `SCORES`, and under "intervals" its 95% interval, as JSON values."""
    return {
        "n_images": len(truth),
        "n_groups": len(np.unique(groups)),
        **{name: metrics.score(name, truth, answers) for name in SCORES},
        "intervals": {name: list(interval(name, truth, answers, groups)) for name in SCORES},
    }


def score_sentence(scores: Mapping[str, Any], multilabel: bool) -> str:
    """The main one of `scores_with_intervals`, in words. Uneven classes bring a second."""

    def in_words(name: str) -> str:
        low, high = scores["intervals"][name]
        return f"{name.replace('_', ' ')} {scores[name]:.1%} (95% interval {low:.1%} to {high:.1%})"

    names = [metrics.RANKED if multilabel else "accuracy"]
    if not multilabel and abs(scores["accuracy"] - scores["mean_class_accuracy"]) > 0.02:
        names.append("mean_class_accuracy")
    sample = counted(scores["n_images"], "image")
    if scores["n_groups"] < scores["n_images"]:
        sample += f" in {counted(scores['n_groups'], 'group')}"
    return f"{' and '.join(map(in_words, names))} on {sample}"


def evaluation_sentence(summary: Mapping[str, Any]) -> str:
    """It leads with the score that overlap with the training images has not flattered."""
    of_all, apart = score_sentence(summary, summary["multilabel"]), summary["without_overlap"]
    if not summary["n_overlapping"]:
        return f"{of_all[0].upper()}{of_all[1:]}."
    if apart is None:
        return f"Every image overlaps with the training images, so this is flattered: {of_all}."
    return (
        f"Without {counted(summary['n_overlapping'], 'image')} that may overlap with training: "
        f"{score_sentence(apart, summary['multilabel'])}."
    )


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

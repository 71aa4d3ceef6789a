"""The page about a model."""

from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from viswords.data.labelled import Dataset
from viswords.data.runner import name_of_image, opened
from viswords.encoders.channel import first_words
from viswords.errors import InputError
from viswords.model.fitted import Model
from viswords.report import page
from viswords.report.names import average_precision_note
from viswords.report.patches import Gallery
from viswords.report.result_tables import (
    class_table,
    coverage_table,
    mix_sentence,
    settings_table,
    vocabulary_table,
)
from viswords.report.score_table import score_table
from viswords.runtime.context import Runtime
from viswords.runtime.file_kinds import PAGE
from viswords.runtime.files import StrPath, check_writable
from viswords.settings import Settings
from viswords.shell_command import command_line, train_command
from viswords.validation.evaluation import Evaluation, evaluate_model, evaluation_sentence

_MOST_MISTAKES, _MOST_TOPICS, _MOST_CONFUSED_CLASSES, _MOST_CONFUSIONS = 24, 500, 150, 10
_THUMBNAIL_SIZE = 200
_LETTERS_ACROSS = 90
_MEASURES = {"m1": "M1", "m2": "M2", "m3_of_m1": "M3 of M1", "m3_of_m2": "M3 of M2"}


def write_report(
    model: Model, dataset: Dataset, path: StrPath, runtime: Runtime, model_name: str = "model.vw"
) -> Evaluation:
    check_writable(path, PAGE, dataset.images)
    settings = Settings(**model.settings)
    if not settings.needs_pixels:
        raise InputError("This model takes descriptor arrays, so a report has no pictures to show.")
    evaluation = evaluate_model(model, dataset, runtime)
    gallery, summary = Gallery(model, evaluation, runtime), evaluation.summary()
    words = {
        str(name): [
            (word, gallery.kind_of(word), page.photo(strip))
            for word, strip in gallery.telling_words(label)
        ]
        for label, name in enumerate(model.classes)
    }
    if "left_out" in model.training:  # only "auto" leaves out whole vocabularies
        settings = settings.replace(keep="auto")
    grouping = ["--group-by", asked] if (asked := model.training["group_by"]) else []
    commands = [
        train_command(settings, ["TRAINING_DATA", *grouping], model_name),
        command_line(["viswords", "report", model_name, *dataset.arguments, "-o", Path(path).name]),
    ]
    page.write_page(
        path, "model.html",
        name=Path(model_name).name, data=dataset.name, model=model.summary(), summary=summary,
        headline=evaluation_sentence(summary), scores=score_table(summary),
        average_precision=average_precision_note(evaluation.is_voc),
        classes=class_table(summary), coverage=coverage_table(summary),
        confusion=None if evaluation.truth.multilabel else _confusion(evaluation),
        mistakes=_mistakes(model, evaluation, runtime), words=words,
        ranking=_ranking(model, gallery), topics=_topics(model, gallery),
        mix=mix_sentence(model.summary()), vocabularies=vocabulary_table(model.summary()),
        settings=settings_table(model.summary()), commands=commands,
    )  # fmt: skip
    return evaluation


def _confusion(evaluation: Evaluation) -> dict[str, Any]:
    counts, names = evaluation.confusion(), evaluation.truth.classes
    shares = counts / evaluation.truth.indicator.sum(axis=0).clip(1)[:, None]
    wrong = counts - np.diag(counts.diagonal())
    worst = np.argsort(-wrong, axis=None, kind="stable")[:_MOST_CONFUSIONS]
    pairs = [
        [names[true], names[guess], counts[true, guess], f"{shares[true, guess]:.0%}"]
        for true, guess in zip(*np.unravel_index(worst, wrong.shape), strict=True)
        if wrong[true, guess]
    ]
    trouble = wrong.sum(axis=0) + wrong.sum(axis=1)
    shown = np.sort(np.argsort(-trouble, kind="stable")[:_MOST_CONFUSED_CLASSES])
    part = np.ix_(shown, shown)
    return {
        "pairs": [["true class", "taken for", "images", "of the class"], *pairs],
        "names": [names[at] for at in shown],
        "counts": counts[part].tolist(),
        "shades": np.ceil(5 * shares[part]).astype(int).tolist(),
        "turns_names": len(shown) * max(len(str(names[at])) for at in shown) > _LETTERS_ACROSS,
        "n_digits": len(str(counts.max())),
        "n_hidden": len(names) - len(shown),
    }


def _mistakes(model: Model, evaluation: Evaluation, runtime: Runtime) -> list[dict[str, Any]]:
    truth = evaluation.truth
    wrong = evaluation.probabilities * (evaluation.predicted & ~truth.indicator & truth.counted)
    surest = np.argsort(-wrong.max(axis=1), kind="stable")[:_MOST_MISTAKES]

    def describe(row: int) -> dict[str, Any]:
        picture = model.reader.picture(opened(evaluation.images[row]), _THUMBNAIL_SIZE)
        return {
            "photo": page.photo(Image.fromarray(picture)),
            "file": Path(name_of_image(evaluation.images[row], row)).name,
            "true": ", ".join(
                str(truth.classes[at]) for at in np.flatnonzero(truth.indicator[row])
            ),
            "predicted": truth.classes[wrong[row].argmax()],
            "score": wrong[row].max(),
        }

    return list(runtime.threads.map(describe, [int(row) for row in surest if wrong[row].any()]))


def _ranking(model: Model, gallery: Gallery) -> dict[str, list[dict[str, Any]]]:
    ranking = model.diagnostics.ranking
    if ranking is None:
        return {}
    places, strips = np.argsort(ranking.order), gallery.extreme_words(ranking.ends)
    in_order = [c.sees for c in ranking.channels for _ in range(c.encoder.n_words)]
    kinds = [in_order[at] for at in np.unique(ranking.ends, return_inverse=True)[1]]
    words = [
        {
            "place": int(places[word]) + 1,
            "kind": kinds[at],
            "photo": page.photo(strip),
            "measures": {
                shown: f"{ranking.measures[name][at]:.2f}"
                for name, shown in _MEASURES.items()
                if name in ranking.measures
            }
            or {"score": f"{ranking.scores[word]:.3g}"},
        }
        for at, (word, strip) in enumerate(zip(ranking.ends, strips, strict=True))
    ]
    return {"best": words[: len(words) // 2], "worst": words[len(words) // 2 :]}


def _topics(model: Model, gallery: Gallery) -> dict[str, Any]:
    if model.diagnostics.topic_table is None:
        return {}
    from matplotlib.figure import Figure

    from viswords.report import figures

    words_of_topic = [
        np.flatnonzero(counter.word_map == topic) + first
        for channel, first in zip(model.channels, first_words(model.channels), strict=False)
        if (counter := channel.encoder.counter)
        for topic in range(counter.n_columns)
    ]
    sizes = np.array(list(map(len, words_of_topic)))
    shown = np.argsort(-sizes, kind="stable")[:_MOST_TOPICS]
    strips = gallery.side_by_side(words_of_topic[topic] for topic in shown)
    figure = Figure((9, 4.5), layout="constrained")
    figures.plot_topic_blocks(model, figure.add_subplot())
    return {
        "blocks": page.figure_image(figure),
        "count": len(sizes),
        "rows": [
            (topic, gallery.kind_of(words_of_topic[topic][0]), sizes[topic], page.photo(strip))
            for topic, strip in zip(shown, strips, strict=True)
        ],
    }

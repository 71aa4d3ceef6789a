from typing import Any

import click

from viswords.cli import options as shared
from viswords.cli.printing import print_json, print_table
from viswords.report.result_tables import class_table, coverage_table, percent
from viswords.report.score_table import score_table


@click.command()
@click.argument("model_path", metavar="MODEL")
@click.argument("data")
@shared.data_options
@shared.json_option
@shared.weights_option
@shared.runtime_options
def evaluate(model_path: str, data: str, as_json: bool, **options: Any) -> None:
    """Score a model on labelled images.

    It gives a 95% interval, and counts the images that are unfamiliar. If the model was trained on
    some of the images, on near copies or on their groups, it leads with the score without them.

    \b
    Examples:
      viswords evaluate model.vw photos/test
      viswords evaluate voc.vw VOC2007 --split val --json
    """
    from viswords.model.file import load_model
    from viswords.validation.evaluation import evaluate_model

    model = load_model(model_path, True, options["weights"])
    dataset = shared.test_dataset_from(data, options, model)
    with shared.runtime_from(options) as runtime:
        summary = evaluate_model(model, dataset, runtime).summary()
    (print_json if as_json else print_evaluation)(summary)


def print_evaluation(summary: dict[str, Any]) -> None:
    from viswords.validation.evaluation import evaluation_sentence

    print(f"{evaluation_sentence(summary)}\n")
    for table in (class_table(summary), coverage_table(summary)):
        print_table(table)
        print()
    counts = {
        "unreadable, left out": summary["n_unreadable"],
        "without descriptors, so unlabelled": summary["n_without_descriptors"],
        "unfamiliar, but scored": summary["n_unfamiliar"],
        "files also in training": len(summary["files_in_training"]),
        "near copies of training images": len(summary["near_copies_in_training"]),
        "groups also in training": len(summary["groups_in_training"]),
    }
    all_images = "all images, overlap included" if summary["n_overlapping"] else "images"
    print_table([
        (all_images, f"{summary['n_images']:,}"),
        *((name, f"{count:,}") for name, count in counts.items() if count),
        ("calibration error", percent(summary["calibration_error"])),
    ])  # fmt: skip
    print()
    print_table(score_table(summary))

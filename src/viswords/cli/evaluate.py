from typing import Any

import click

from viswords.cli import options as shared
from viswords.cli.printing import print_json, print_table
from viswords.report.result_tables import class_table, coverage_table, percent


@click.command()
@click.argument("model_path", metavar="MODEL")
@click.argument("data")
@shared.data_options
@shared.json_option
@shared.weights_option
@shared.runtime_options
def evaluate(model_path: str, data: str, as_json: bool, **options: Any) -> None:
    """Score a model on labelled images.

    It also reports images and groups that the model was trained on.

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
    for table in (class_table(summary), coverage_table(summary)):
        print_table(table)
        print()
    counts = {
        "unreadable, left out": summary["n_unreadable"],
        "without descriptors, so unlabelled": summary["n_without_descriptors"],
        "files also in training": len(summary["files_in_training"]),
        "groups also in training": len(summary["groups_in_training"]),
    }
    print_table([
        ("images", f"{summary['n_images']:,}"),
        *((name, f"{count:,}") for name, count in counts.items() if count),
        ("all labels right" if summary["multilabel"] else "accuracy", percent(summary["accuracy"])),
        ("mean class accuracy", percent(summary["mean_class_accuracy"])),
        ("macro F1", percent(summary["macro_f1"])),
        ("mean average precision", percent(summary["mean_average_precision"])),
        ("calibration error", percent(summary["calibration_error"])),
    ])  # fmt: skip

import sys
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

import click

from viswords.cli import options as shared
from viswords.cli.failures import Failures
from viswords.cli.printing import print_rows
from viswords.data.folders import find_images

if TYPE_CHECKING:
    from viswords.model.prediction import Prediction


@click.command()
@click.argument("model_path", metavar="MODEL")
@click.argument("paths", metavar="PATH...", nargs=-1, required=True)
@click.option("--top", type=click.IntRange(1), metavar="N", help="List the N likeliest labels.")
@click.option(
    "--min-score",
    type=click.FloatRange(0, 1),
    metavar="P",
    help="Leave out labels that are less likely than this.",
)
@shared.json_option
@shared.weights_option
@shared.runtime_options
def predict(
    model_path: str,
    paths: tuple[str, ...],
    top: int | None,
    min_score: float | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Label image files or folders.

    Prints CSV rows of path, label and score, which is a probability. The label is empty if the
    model is unsure or the image has no descriptors. A file that cannot be read is named, and the
    exit status is then 1.

    \b
    Examples:
      viswords predict model.vw new_photos/ > labels.csv
      viswords predict model.vw photo.jpg --top 3
      viswords predict model.vw new_photos/ --min-score 0.8 --json
    """
    files = list(find_images(paths))

    from viswords.model.file import load_model
    from viswords.model.prediction import classify

    model, failures = load_model(model_path, False, options["weights"]), Failures()
    # Rows on the terminal show the progress themselves.
    with shared.runtime_from(options | {"progress": not sys.stdout.isatty()}) as runtime:
        rows = _rows(failures.without(files, classify(model, files, runtime, top, min_score)))
        print_rows(("path", "label", "score"), rows, as_json)
    failures.finish()


def _rows(
    predictions: Iterable[tuple[str, "Prediction"]],
) -> Iterator[tuple[str, object, float | None]]:
    for path, prediction in predictions:
        if not prediction.labels:
            yield path, None, prediction.best_score
        for label, score in zip(prediction.labels, prediction.scores, strict=True):
            yield path, label, score
        sys.stdout.flush()

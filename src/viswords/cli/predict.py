import sys
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

import click

from viswords.cli import options as shared
from viswords.cli.failures import Failures
from viswords.cli.printing import print_json_list, print_rows
from viswords.data.folders import find_images
from viswords.errors import warn

if TYPE_CHECKING:
    from viswords.model.prediction import Prediction

_COLUMNS = ("path", "label", "score")


@click.command()
@click.argument("model_path", metavar="MODEL")
@click.argument("paths", metavar="PATH...", nargs=-1, required=True)
@click.option("--top", type=click.IntRange(1), metavar="N", help="List the N likeliest labels.")
@click.option(
    "--min-score",
    type=click.FloatRange(0, 1),
    metavar="P",
    help="Leave out labels that are less likely than this. 0 always gives the best label.",
)
@click.option("--images", metavar="DIR", help="The folder with a table's images.")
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
    """Label image files, folders, or the images that a table lists.

    Prints CSV rows of path, label and score, which is a probability. The label is empty if the
    image is unlike the training images, and standard error says why. A file that cannot be read
    is named, and the exit status is then 1.

    \b
    Examples:
      viswords predict model.vw new_photos/ > labels.csv
      viswords predict model.vw photo.jpg --top 3
      viswords predict model.vw new_photos/ --min-score 0.8 --json
    """
    files = list(find_images(paths, options["images"]))

    from viswords.model.file import load_model
    from viswords.model.prediction import classify

    model, failures = load_model(model_path, False, options["weights"]), Failures()
    # Rows on the terminal show the progress themselves.
    with shared.runtime_from(options | {"progress": not sys.stdout.isatty()}) as runtime:
        rows = _rows(failures.without(files, classify(model, files, runtime, top, min_score)))
        if as_json:
            print_json_list(rows)
        else:
            print_rows(_COLUMNS, ([row[name] for name in _COLUMNS] for row in rows), as_json)
    failures.finish()


def _rows(predictions: Iterable[tuple[str, Prediction]]) -> Iterator[dict[str, object]]:
    for path, prediction in predictions:
        reason = {"reason": prediction.reason} if prediction.reason else {}
        if reason:
            outcome = "its label is a guess" if prediction.labels else "it gets no label"
            warn(f"{path} is {prediction.reason}, so {outcome}.")
        for label, score in prediction.rows():
            yield {"path": path, "label": label, "score": score, **reason}
        sys.stdout.flush()

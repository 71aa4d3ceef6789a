from typing import Any

import click

from viswords.cli import options as shared
from viswords.cli.printing import printable
from viswords.runtime.file_kinds import FIGURE
from viswords.runtime.files import check_writable


@click.command()
@click.argument("model_path", metavar="MODEL")
@click.argument("image")
@shared.output_option("FILE.png", "The picture to write: .png, .svg, .pdf or .jpg.")
@click.option("--label", help="The class to explain.  [default: the predicted one]")
@click.option("--data", metavar="DATA", help="For kNN: the training data, to show the neighbours.")
@shared.split_option
@shared.weights_option
def explain(
    model_path: str, image: str, output: str, label: str | None, data: str | None, **options: Any
) -> None:
    """Show where in an image the evidence for and against a class lies.

    \b
    Examples:
      viswords explain model.vw photo.jpg -o why.png
      viswords explain model.vw photo.jpg -o why-not.png --label forest
    """
    dataset = shared.dataset_from(data, options | {"group_by": "none"}) if data else None
    training_images = [] if dataset is None else dataset.images
    check_writable(output, FIGURE, inputs=[model_path, image, data, *training_images])

    from viswords.model.explanation import explain_image
    from viswords.model.file import load_model
    from viswords.report.drawing import save_figure
    from viswords.report.explanation_figures import explanation_sheet, probability_in_words
    from viswords.validation.groups import images_by_fingerprint

    model, known = load_model(model_path, True, options["weights"]), None
    with shared.runtime_from({"no_cache": True}) as runtime:
        if dataset is not None:
            known = images_by_fingerprint(dataset, model.reader, runtime)
        found = explain_image(model, image, label, known)
    save_figure(explanation_sheet(found), output)
    probability = probability_in_words(found.probability)
    print(f"Wrote {output}: {printable(found.label)}, probability {probability}.")
    if found.reason:
        print(f"The image is {found.reason}, so predict gives it no label.")

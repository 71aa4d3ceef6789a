from typing import Any

import click

from viswords.cli import options as shared
from viswords.report.result_tables import mix_sentence
from viswords.runtime.archive import MODEL
from viswords.runtime.files import check_writable, expanded


@click.command()
@click.argument("data")
@shared.output_option("MODEL", "The model file to write.")
@shared.data_options
@shared.model_options
@shared.shrinking_options
@shared.runtime_options
@shared.scratch_option
def train(data: str, output: str, **options: Any) -> None:
    """Learn a vocabulary and a classifier.

    DATA is a folder with one subfolder a class, a table with path and label columns, or a Pascal
    VOC root with --split. It ends with the score of training images that were held out in turn.

    \b
    Examples:
      viswords train photos/train -o model.vw
      viswords train labels.csv -o small.vw --topics 400
      viswords train VOC2007 --split trainval -o voc.vw --preset phow
    """
    settings = shared.settings_from(options)
    dataset = shared.dataset_from(data, options)
    check_writable(output, MODEL.file_kind, inputs=[data, *dataset.images])

    from viswords.model.file import save_model
    from viswords.training.train import train_model
    from viswords.validation.evaluation import score_sentence

    with shared.runtime_from(options) as runtime:
        model = train_model(dataset, settings, runtime)
    save_model(model, output)
    topics = "" if (n := model.settings["n_topics"]) is None else f" in {n:,} topics"
    size = expanded(output).stat().st_size
    print(
        f"Wrote {output}: {len(model.classes):,} classes from {model.training['n_images']:,} "
        f"images, {model.n_words:,} words{topics}, {size / 1e6:,.1f} MB."
    )
    if mix := mix_sentence(model.summary()):
        print(mix)
    if held_out := model.training["held_out"]:
        print(f"Held-out {score_sentence(held_out, model.multilabel)}.")

from typing import Any

import click

from viswords.cli import options as shared
from viswords.cli.evaluate import print_evaluation
from viswords.runtime.files import make_folder
from viswords.settings import Settings


@click.command()
@shared.output_option("DIR", "Where to write.", default="viswords-demo", show_default=True)
@shared.jobs_option
def demo(output: str, **options: Any) -> None:
    """Do the whole job on real photographs.

    It cuts seven photographs from scikit-image into tiles, trains on the left part of each, and
    tests on the right part. Nothing is downloaded.

    \b
    Example:
      viswords demo -o my-demo
    """
    from viswords.data.demo_images import write_demo_images
    from viswords.data.sources import load_dataset
    from viswords.model.file import save_model
    from viswords.report.model_page import write_report
    from viswords.training.train import train_model

    folder = make_folder(output)
    train, test = write_demo_images(folder)
    model_path, page = folder / "demo.vw", folder / "report.html"
    with shared.runtime_from(options | {"no_cache": True}) as runtime:
        print(f"$ viswords train {train} -o {model_path} --words 512 --grid 1", flush=True)
        model = train_model(load_dataset(train), Settings.of(n_words=512, grid=(1,)), runtime)
        save_model(model, model_path)
        print(f"$ viswords evaluate {model_path} {test}\n", flush=True)
        evaluation = write_report(model, load_dataset(test), page, runtime, str(model_path))
        print_evaluation(evaluation.summary())
    print(f"\n$ viswords report {model_path} {test} -o {page}")
    print(f"Open {page} to see what the model learned.")

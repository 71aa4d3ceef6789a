from pathlib import Path
from typing import Any

import click

from viswords.cli import options as shared
from viswords.cli.evaluate import print_evaluation
from viswords.runtime.archive import MODEL
from viswords.runtime.file_kinds import PAGE
from viswords.runtime.files import check_folder
from viswords.settings import Settings
from viswords.shell_command import command_line, path_argument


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

    folder = check_folder(output, {"demo.vw": MODEL.file_kind, "report.html": PAGE})
    train, test = write_demo_images(folder)
    model_path, page = folder / "demo.vw", folder / "report.html"
    with shared.runtime_from(options | {"no_cache": True}) as runtime:
        print(
            f"$ viswords train {_typed(train)} -o {_typed(model_path)} --words 512 --grid 1",
            flush=True,
        )
        model = train_model(load_dataset(train), Settings.of(n_words=512, grid=(1,)), runtime)
        save_model(model, model_path)
        print(f"$ viswords evaluate {_typed(model_path)} {_typed(test)}\n", flush=True)
        evaluation = write_report(
            model, load_dataset(test), page, runtime, path_argument(model_path)
        )
        print_evaluation(evaluation.summary())
    print(f"\n$ viswords report {_typed(model_path)} {_typed(test)} -o {_typed(page)}")
    print(f"Open {page} to see what the model learned.")


def _typed(path: Path) -> str:
    return command_line([path_argument(path)])

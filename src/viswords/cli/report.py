from typing import Any

import click

from viswords.cli import options as shared
from viswords.runtime.file_kinds import PAGE
from viswords.runtime.files import check_writable
from viswords.shell_command import path_argument


@click.command()
@click.argument("model_path", metavar="MODEL")
@click.argument("data")
@shared.output_option("FILE.html", "The page to write.")
@shared.data_options
@shared.weights_option
@shared.runtime_options
def report(model_path: str, data: str, output: str, **options: Any) -> None:
    """Write one page about what a model learned.

    It shows the scores on DATA, the mistakes, and real patches of each class's words. The page
    works offline, and holds small pictures from DATA.

    \b
    Example:
      viswords report model.vw photos/test -o report.html
    """
    check_writable(output, PAGE, inputs=[model_path, data])

    from viswords.model.file import load_model
    from viswords.report.model_page import write_report

    model = load_model(model_path, True, options["weights"])
    dataset = shared.test_dataset_from(data, options, model)
    with shared.runtime_from(options) as runtime:
        write_report(model, dataset, output, runtime, path_argument(model_path))
    print(f"Wrote {output}.")

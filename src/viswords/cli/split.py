from typing import Any

import click

from viswords.cli import options as shared
from viswords.runtime.files import check_writable, make_folder
from viswords.settings import TEST_SHARE


def _share(text: str) -> float:
    return float(text[:-1]) / 100 if text.endswith("%") else float(text)


@click.command()
@click.argument("data")
@shared.output_option("DIR", "The folder for train.csv and test.csv.")
@click.option(
    "--test-size",
    type=shared.Parsed("P%", _share),
    default=f"{TEST_SHARE:.0%}",
    show_default=True,
    help="The share of each class to test on.",
)
@shared.data_options
@shared.seed_option
@shared.jobs_option
def split(data: str, output: str, test_size: float, **options: Any) -> None:
    """Write train.csv and test.csv, stratified and grouped.

    A group, and any copies of one file, stay on one side.

    \b
    Examples:
      viswords split photos/ -o splits
      viswords split slides.csv -o splits --group-by patient --test-size 30%
    """
    from viswords.validation import split_tables

    dataset, seed = shared.dataset_from(data, options), shared.settings_from(options).random_state
    parts = split_tables.split(
        dataset, test_size=test_size, random_state=seed, n_jobs=options["n_jobs"]
    )
    files = [make_folder(output) / name for name in ("train.csv", "test.csv")]
    for file in files:
        check_writable(file, inputs=[data])
    for part, file in zip(parts, files, strict=True):
        split_tables.write_table(part, file)
        print(f"Wrote {file}: {len(part):,} images.")

from typing import Any

import click

from viswords.cli import options as shared
from viswords.errors import InputError
from viswords.runtime.file_kinds import SPLIT_TABLE
from viswords.runtime.files import check_folder, has_content, make_folder, write_together
from viswords.settings import TEST_SHARE

_NAMES = "train.csv", "test.csv"


def parse_share(text: str) -> float:
    return float(text[:-1]) / 100 if text.endswith("%") else float(text)


@click.command()
@click.argument("data")
@shared.output_option("DIR", "The folder for train.csv and test.csv.")
@click.option(
    "--test-size",
    type=shared.Parsed("P%", parse_share),
    default=f"{TEST_SHARE:.0%}",
    show_default=True,
    help="The share of each class to test on.",
)
@click.option("--replace", is_flag=True, help="Replace a different split that is in the folder.")
@shared.data_options
@shared.seed_option
@shared.jobs_option
def split(data: str, output: str, test_size: float, replace: bool, **options: Any) -> None:
    """Write train.csv and test.csv, stratified and grouped.

    A group stays on one side. So do the copies of an image, even if resized or turned.

    \b
    Examples:
      viswords split photos/ -o splits
      viswords split slides.csv -o splits --group-by patient --test-size 30%
    """
    from viswords.runtime.file_lock import locked
    from viswords.validation import split_tables

    dataset, seed = shared.dataset_from(data, options), shared.settings_from(options).random_state
    check_folder(output, dict.fromkeys(_NAMES, SPLIT_TABLE), inputs=[data, *dataset.images])
    parts = split_tables.split(
        dataset, test_size=test_size, random_state=seed, n_jobs=options["n_jobs"]
    )
    files = [make_folder(output) / name for name in _NAMES]
    tables = {
        file: split_tables.table_text(part, file).encode()
        for part, file in zip(parts, files, strict=True)
    }
    with locked(files[0]):
        existing = [file for file in files if has_content(file)]
        changed = [file for file in existing if file.read_bytes() != tables[file]]
        if changed and not replace:
            raise InputError(
                f"{changed[0]}: this holds a different split, and a model that was trained on it "
                "may have seen the new test images. Choose another folder, or pass --replace."
            )
        is_there = existing == files and not changed
        if not is_there:
            write_together(tables, SPLIT_TABLE)
    for part, file in zip(parts, files, strict=True):
        print(f"{'Kept the identical' if is_there else 'Wrote'} {file}: {len(part):,} images.")

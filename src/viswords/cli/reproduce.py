import textwrap
from typing import Any

import click

from viswords.cli import options as shared
from viswords.cli.printing import print_table
from viswords.settings import parse_size

_GRID = ("features", "words", "weightings", "sizes", "folds", "repeats")


@click.command()
@click.argument("protocol", type=click.Choice(["ranking", "phow", "topics"]))
@click.argument("data")
@shared.output_option("DIR", "The folder for tables and figures. A stopped run resumes from it.")
@click.option("--quick", is_flag=True, help="A small part of the grid, which takes minutes.")
@click.option(
    "--features", type=shared.Parsed("sift,surf", shared.listed(str)), help="For ranking."
)
@click.option("--words", type=shared.Parsed("N,...", shared.listed(int)), help="Vocabulary sizes.")
@click.option(
    "--weighting",
    "weightings",
    type=shared.Parsed("tf,tf-idf", shared.listed(str)),
    help="For ranking.",
)
@click.option(
    "--sizes", type=shared.Parsed("N|P%,...", shared.listed(parse_size)), help="Sizes to shrink to."
)
@click.option("--folds", type=int, metavar="N", help="For ranking and topics.")
@click.option("--repeats", type=int, metavar="N", help="Rounds of folds, for ranking.")
@shared.data_options
@shared.seed_option
@shared.running_options
@shared.scratch_option
def reproduce(protocol: str, data: str, output: str, quick: bool, **options: Any) -> None:
    """Run a paper's experiment, with controls added.

    `ranking` and `phow` are from Chang et al. (2017), and `topics` from Gupta and Bowden (2012).
    Each runs the paper's whole grid, which takes hours, unless options narrow it.

    \b
    Examples:
      viswords reproduce ranking caltech101/images -o ranking --quick
      viswords reproduce topics VOC2007 --split trainval -o topics --sizes 100,500
    """
    from viswords.experiments import reproduction
    from viswords.experiments.output import tables_to_show
    from viswords.report.result_tables import sizes_key, sizes_table

    grid = {name: options[name] for name in _GRID if options[name] is not None}
    findings = reproduction.reproduce(
        protocol, shared.dataset_from(data, options), output, quick=quick,
        random_state=options["random_state"] or 0, **grid, **shared.chosen_runtime(options),
    )  # fmt: skip
    for paragraph in (*findings.verdict_lines(), sizes_key(findings.results, findings.scoring)):
        print(textwrap.fill(paragraph, 100), end="\n\n")
    tables = {title: sizes_table(rows) for title, rows in findings.by_panel().items()}
    for title, table in (tables | tables_to_show(findings)).items():
        print(f"{title}:")
        print_table(table)
        print()
    print(*(textwrap.fill(note, 100) for note in findings.notes), sep="\n")
    print(f"\nWrote tables, figures and report.html to {output}.")

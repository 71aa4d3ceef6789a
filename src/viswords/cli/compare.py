import textwrap
from typing import Any

import click
from click.core import ParameterSource

from viswords.cli import options as shared
from viswords.cli.printing import print_json, print_table
from viswords.presets import PRESETS
from viswords.settings import COMPARED_SIZES, FOLDS, METHODS, SCORES, parse_size


@click.command()
@click.argument("data", required=False, metavar="DATA")
@click.option(
    "--presets",
    is_flag=False,
    flag_value="all",
    metavar="[NAME,...]",
    help=f"Compare presets instead of ways to shrink: any of {', '.join(PRESETS)}. With no name, "
    "all that are installed.",
)
@shared.output_option("DIR", "Also write CSV, JSON, a plot and a page here.", required=False)
@click.option(
    "--methods",
    type=shared.Parsed("NAME,...", shared.listed(str)),
    default=",".join(METHODS),
    help=f"Any of {', '.join(METHODS)}. The controls always run.  [default: all of them]",
)
@click.option(
    "--sizes",
    type=shared.Parsed("N|P%,...", shared.listed(parse_size)),
    default=",".join(COMPARED_SIZES),
    show_default=True,
    help="How many words or topics to shrink to.",
)
@click.option("--folds", type=int, metavar="N", default=FOLDS, show_default=True, help="Folds.")
@click.option(
    "--scoring",
    type=click.Choice(SCORES),
    metavar="NAME",
    help=f"One of {', '.join(SCORES)}.  [default: the first; with several labels, the last]",
)
@shared.json_option
@shared.data_options
@shared.model_options
@shared.runtime_options
@shared.scratch_option
def compare(
    data: str | None, presets: str | None, output: str | None, as_json: bool, **options: Any
) -> None:
    """Find out which preset is best, or which way of shrinking the vocabulary helps.

    With --presets, each preset is cross-validated on the same folds, and other options apply to
    all of them. One preset alone gives its cross-validated score.

    Otherwise each way of shrinking is cross-validated at each size, beside three controls: all
    words, random words, and k-means of that size. Both end with advice and its train command.

    \b
    Examples:
      viswords compare photos/train --presets
      viswords compare photos/train --presets default,pretrained
      viswords compare photos/train -o comparison
      viswords compare slides.csv --group-by patient --methods chang,mi --sizes 100,400
    """
    from viswords.experiments import comparison
    from viswords.experiments.output import check_results_folder, write_comparison
    from viswords.report.result_tables import results_table

    data, presets = _data_and_presets(data, presets)
    dataset = shared.dataset_from(data, options)
    if output:
        check_results_folder(output, dataset, ["folds.csv"])
    source = click.get_current_context().get_parameter_source
    plan = {
        name: options[name]
        for name in ("methods", "sizes", "folds", "scoring")
        if source(name) is not ParameterSource.DEFAULT
    }
    result = comparison.compare(
        dataset,
        presets=presets,
        **plan,
        **shared.chosen_settings(options),
        **shared.chosen_runtime(options),
    )
    if as_json:
        print_json(result.summary())
    else:
        print(f"{result.scoring.replace('_', ' ').capitalize()} over {len(result.splits)} folds.")
        print("Differences are in points, with 95% intervals.\n" * (len(result) > 1))
        print_table(results_table(result.results))
        print(f"\n{textwrap.fill(result.recommendation, 100)}\n\n  {result.command}")
    if output:
        write_comparison(result, output)


def _data_and_presets(data: str | None, presets: str | None) -> tuple[str, str | None]:
    """In `compare --presets DATA`, click takes DATA for the option's names."""
    if data is not None:
        return data, presets
    if presets is None or {name.strip() for name in presets.split(",")} <= {"all", *PRESETS}:
        raise click.UsageError(
            "Missing argument 'DATA'. Give it first, as in: viswords compare photos --presets"
        )
    return presets, "all"

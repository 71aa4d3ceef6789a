import textwrap
from typing import Any

import click
from click.core import ParameterSource

from viswords.cli import options as shared
from viswords.cli.printing import print_json, print_table
from viswords.presets import PRESETS
from viswords.settings import COMPARED_SIZES, FOLDS, METHODS, SCORES, parse_size


class _Recorded(click.Command):
    """It keeps its arguments as they were typed, so that its page can say how to repeat it."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ctx.meta["typed"] = list(args)
        return super().parse_args(ctx, args)


@click.command(cls=_Recorded)
@click.argument("data", required=False, metavar="DATA")
@click.option(
    "--presets",
    is_flag=False,
    flag_value="all",
    metavar="[NAME,...]",
    help=f"Compare presets instead of ways to shrink: any of {', '.join(PRESETS)}. With no name, "
    "all that are installed.",
)
@shared.output_option(
    "DIR", "Also write CSV, JSON, a page, and a plot as PNG, SVG and PDF here.", required=False
)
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
    from viswords.experiments.provenance import with_command
    from viswords.report.names import average_precision_note, scoring_in_words
    from viswords.report.result_tables import results_table
    from viswords.validation import metrics

    data, presets = _data_and_presets(data, presets)
    dataset = shared.dataset_from(data, options)
    if output:
        check_results_folder(output, dataset, ["folds.csv"])
    context = click.get_current_context()
    plan = {
        name: options[name]
        for name in ("methods", "sizes", "folds", "scoring")
        if context.get_parameter_source(name) is not ParameterSource.DEFAULT
    }
    result = comparison.compare(
        dataset,
        presets=presets,
        **plan,
        **shared.chosen_settings(options),
        **shared.chosen_runtime(options),
    )
    result.provenance.update(with_command(result.provenance, ["compare", *context.meta["typed"]]))
    if as_json:
        print_json(result.summary())
    else:
        name = scoring_in_words(result.scoring)
        print(f"{name[0].upper()}{name[1:]} over {len(result.splits)} folds.")
        if result.scoring == metrics.RANKED:
            print(textwrap.fill(average_precision_note(metrics.is_voc(dataset.labels)), 100))
        print("Differences are in points, with 95% intervals.\n" * (len(result) > 1))
        marks = ["", *("<- use" * (row["recommended"] and len(result) > 1) for row in result)]
        table = zip(results_table(result.results), marks, strict=True)
        print_table([[*cells, mark] for cells, mark in table])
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

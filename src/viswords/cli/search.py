import sys
from collections.abc import Iterator
from typing import Any

import click

from viswords.cli import options as shared
from viswords.cli.failures import Failures
from viswords.cli.printing import print_rows
from viswords.data.folders import find_images
from viswords.errors import warn
from viswords.runtime.file_kinds import FIGURE
from viswords.runtime.files import check_writable
from viswords.settings import HITS


@click.command()
@click.argument("index_path", metavar="INDEX")
@click.argument("paths", metavar="IMAGE...", nargs=-1, required=True)
@click.option(
    "--top",
    type=click.IntRange(1),
    metavar="N",
    default=HITS,
    show_default=True,
    help="Hits a query.",
)
@shared.output_option("FILE.png", "Also draw a contact sheet of up to 40 queries.", required=False)
@shared.json_option
@shared.jobs_option
def search(
    index_path: str,
    paths: tuple[str, ...],
    top: int,
    output: str | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Find indexed images that show the same thing.

    Prints CSV rows of query, rank, path and score. The score is 1 for the identical file, 0.2 or
    more if the keypoints' geometry agrees, and lower for a mere resemblance.

    \b
    Examples:
      viswords search photos.vwi query.jpg
      viswords search photos.vwi queries/ --top 5 -o sheet.png
    """
    queries = list(find_images(paths))

    from viswords.search.index import Answer, ImageIndex

    index, failures, results = ImageIndex.load(index_path), Failures(), []
    if output:
        check_writable(output, FIGURE, inputs=[index_path, *queries, *index.paths])

    def rows(answers: Iterator[Answer]) -> Iterator[tuple[str, int, str, float]]:
        for query, answer in failures.without(queries, answers):
            if answer.reason:
                warn(f"No hits for {query}: {answer.reason}.")
            if output:
                results.append((query, answer.hits))
            for rank, hit in enumerate(answer.hits, start=1):
                yield query, rank, hit.path, hit.score
            sys.stdout.flush()

    with shared.runtime_from(options | {"no_cache": True}) as runtime:
        print_rows(
            ("query", "rank", "path", "score"), rows(index.answers(queries, top, runtime)), as_json
        )
    if output:
        from viswords.report.contact_sheet import contact_sheet
        from viswords.report.figures import save_figure

        save_figure(contact_sheet(results), output)
    failures.finish()

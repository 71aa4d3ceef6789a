from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import click

from viswords.cli import options as shared
from viswords.errors import counted
from viswords.runtime.file_kinds import PAGE
from viswords.runtime.files import check_writable

if TYPE_CHECKING:
    from viswords.audit.result import Audit

_MOST_ROWS, _MOST_COPIES, _MOST_CLASSES = 10, 4, 20


@click.command()
@click.argument("data")
@click.argument("other", metavar="[DATA]", required=False)
@shared.output_option("FILE.html", "Also write a page that shows the pictures.", required=False)
@shared.json_option
@shared.data_options
@shared.model_options
@shared.runtime_options
@shared.scratch_option
def check(data: str, other: str | None, output: str | None, as_json: bool, **options: Any) -> None:
    """Look for wrong labels, copies and bad images before training.

    DATA is a folder with one subfolder a class, a table or a Pascal VOC root. Two sets, or the
    parts of one, are also checked for what they share. No file is changed, and the exit status is
    0 whatever is found.

    \b
    Examples:
      viswords check photos/ -o check.html
      viswords check photos/train photos/test --preset pretrained
    """
    from viswords.audit.checking import audit_sets
    from viswords.audit.sets import load_sets
    from viswords.cli.printing import print_json

    settings, sources = shared.settings_from(options), [data] if other is None else [data, other]
    sets = load_sets(sources, options["split"], options["group_by"], options["images"])
    if output:
        images = [image for each in sets for image in each.images]
        check_writable(output, PAGE, inputs=[*sources, *images])
    with shared.runtime_from(options) as runtime:
        audit = audit_sets(sets, settings, runtime)
    if as_json:
        print_json(audit.summary())
    else:
        _print_advice(audit)
        _print_findings(audit)
    if output:
        audit.save_page(output)
        click.echo(f"\nWrote {output}.", err=as_json)
    elif not as_json and audit.records():
        print("\nAdd -o check.html to see the pictures.")


def _print_advice(audit: Audit) -> None:
    from viswords.cli.printing import printable

    sets = (f"{counted(each['n_images'], 'image')} in {each['name']}" for each in audit.sets)
    print(printable(f"Checked {' and '.join(sets)}."))
    print("\nWhat to do" if audit.advice else "\nFound nothing to fix.")
    for number, step in enumerate(audit.advice, start=1):
        print(f"{number}. {printable(step)}")
    if audit.not_checked:
        print("\nNot checked", *map(printable, audit.not_checked), sep="\n")


def _print_findings(audit: Audit) -> None:
    from viswords.audit.result import class_table, group_table, label_text
    from viswords.errors import some_of
    from viswords.report.result_tables import percent

    def with_score(label: object, score: float) -> str:
        return f"{label_text(label)} ({percent(score)})"

    def copies(names: Sequence[str]) -> list[str]:
        return [some_of(names, _MOST_COPIES)]

    shared_images = [[row["path"], row["copy_of"]] for row in audit.shared_images]
    conflicts = [
        copies([f"{row['path']} ({label_text(row['label'])})" for row in family])
        for family in audit.conflicting_copies
    ]
    doubtful = [
        [
            row["path"],
            with_score(row["label"], row["score"]),
            with_score(row["suggested"], row["suggested_score"]),
        ]
        for row in audit.doubtful_labels
    ]
    unusable = [[row["path"], row["reason"]] for row in audit.unusable]
    outliers = [[row["path"], row["reason"]] for row in audit.outliers]
    _print_section([["In more than one set", "copy of"], *shared_images])
    _print_section(group_table(audit), n_left=1)
    _print_section([["Blank or unreadable", ""], *unusable])
    _print_section([["Copies with different labels"], *conflicts])
    _print_section([["Labels that look wrong", "label", "looks like"], *doubtful])
    _print_section([["Unlike the rest", ""], *outliers])
    _print_section([["Near copies"], *map(copies, audit.near_copies)])
    _print_section(class_table(audit), n_left=1, most=_MOST_CLASSES)


def _print_section(table: list[list[str]], n_left: int = 3, most: int = _MOST_ROWS) -> None:
    """A header and the first rows, or nothing if there are no rows."""
    from viswords.cli.printing import print_table

    if len(table) > 1:
        print()
        print_table(table[: most + 1], n_left)
    if len(table) > most + 1:
        print(f"and {len(table) - most - 1:,} more, which --json lists")

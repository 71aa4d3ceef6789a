from typing import Any

import click

from viswords.cli import options as shared
from viswords.cli.printing import print_json, print_table
from viswords.report.result_tables import mix_sentence, settings_table, vocabulary_table
from viswords.runtime.archive import MODEL
from viswords.runtime.files import expanded


@click.command()
@click.argument("model_path", metavar="MODEL")
@shared.json_option
def info(model_path: str, as_json: bool) -> None:
    """Show a model's settings, classes and sizes.

    \b
    Examples:
      viswords info model.vw
      viswords info model.vw --json
    """
    with MODEL.open(model_path) as (manifest, archive):
        if damaged := archive.testzip():
            raise ValueError(f"{damaged} fails its checksum")
        summary = manifest["summary"] | {
            "n_classes": len(manifest["summary"]["classes"]),
            "format_version": manifest["format_version"],
            "file_bytes": expanded(model_path).stat().st_size,
        }
    (print_json if as_json else _print_summary)(summary)


def _print_summary(summary: dict[str, Any]) -> None:
    training = summary["training"]
    print_table([
        ("file", f"{summary['file_bytes'] / 1e6:,.2f} MB, format {summary['format_version']}"),
        ("trained on", f"{training['n_images']:,} images"),
        ("labels an image", "any number" if summary["multilabel"] else "one"),
        ("words", f"{summary['n_words']:,}"),
        ("features", f"{summary['n_features']:,}"),
    ], n_left=2)  # fmt: skip
    print()
    if len(summary.get("vocabularies", ())) > 1:
        print_table(vocabulary_table(summary), n_left=2)
        print(f"{mix_sentence(summary)}\n")
    print_table(settings_table(summary), n_left=2)
    print()
    classes = zip(summary["classes"], training["images_per_class"], strict=True)
    print_table([("class", "training images"), *classes])

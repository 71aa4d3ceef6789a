import contextlib
from collections.abc import Iterator
from typing import Any

import click

from viswords.cli import options as shared
from viswords.cli.printing import print_json, print_table
from viswords.report.result_tables import mix_sentence, settings_table, vocabulary_table
from viswords.runtime.archive import INDEX, MODEL
from viswords.runtime.files import expanded


@click.command()
@click.argument("path", metavar="FILE")
@shared.json_option
def info(path: str, as_json: bool) -> None:
    """Describe a model or an index.

    A model has settings, classes and sizes. An index has images, some of which may be gone.

    \b
    Examples:
      viswords info model.vw
      viswords info model.vw --json
      viswords info photos.vwi
    """
    if _is_index(path):
        (print_json if as_json else _print_index)(_index_summary(path))
    else:
        (print_json if as_json else _print_model)(_model_summary(path))


def _is_index(path: str) -> bool:
    with contextlib.suppress(OSError):  # opening it as a model then says what is wrong
        return INDEX.file_kind.recognises(expanded(path))
    return False


def _index_summary(path: str) -> dict[str, Any]:
    from viswords.search.index import ImageIndex
    from viswords.search.index_data import load_index

    with INDEX.open(path) as (manifest, _):
        about_file = _about_file(path, "index", manifest)
    # Unlike ImageIndex.load, this works without the extra that searching needs.
    return ImageIndex(load_index(path)).summary() | about_file


def _model_summary(path: str) -> dict[str, Any]:
    with MODEL.open(path) as (manifest, archive):
        if damaged := archive.testzip():
            raise ValueError(f"{damaged} fails its checksum")
        summary: dict[str, Any] = manifest["summary"]
        return (
            summary | {"n_classes": len(summary["classes"])} | _about_file(path, "model", manifest)
        )


def _about_file(path: str, kind: str, manifest: dict[str, Any]) -> dict[str, Any]:
    return {
        "kind": kind,
        "format_version": manifest["format_version"],
        "file_bytes": expanded(path).stat().st_size,
    }


def _file_size(summary: dict[str, Any]) -> str:
    return f"{summary['file_bytes'] / 1e6:,.2f} MB, format {summary['format_version']}"


def _print_index(summary: dict[str, Any]) -> None:
    print_table([
        ("index", _file_size(summary)),
        ("images", f"{summary['n_images']:,}"),
        *([("all within", summary["folder"])] if summary["folder"] else []),
        ("moved or deleted", f"{summary['n_gone']:,}"),
        ("without keypoints", f"{summary['n_without_keypoints']:,}"),
        ("keypoints", f"{summary['n_keypoints']:,}"),
        ("words", f"{summary['n_words']:,}"),
    ], n_left=2)  # fmt: skip


def _training_facts(training: dict[str, Any]) -> Iterator[tuple[str, str]]:
    """Older models, and those of descriptors, lack some."""
    if any(size := training.get("image_size", ())):
        yield "usual image size", f"{size[0]:,} x {size[1]:,} pixels"
    if metres := training.get("pixel_size"):
        yield "pixel size", f"{metres:.3g} m"
    if scores := training.get("held_out"):
        yield "held-out score", f"{scores['mean_class_accuracy']:.1%} mean class accuracy"


def _print_model(summary: dict[str, Any]) -> None:
    training = summary["training"]
    print_table([
        ("file", _file_size(summary)),
        ("trained on", f"{training['n_images']:,} images"),
        *_training_facts(training),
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

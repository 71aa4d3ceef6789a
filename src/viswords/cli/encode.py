from typing import Any

import click

from viswords.cli import options as shared
from viswords.cli.failures import Failures
from viswords.data.folders import find_images
from viswords.runtime.file_kinds import VECTORS
from viswords.runtime.files import check_writable


@click.command()
@click.argument("model_path", metavar="MODEL")
@click.argument("paths", metavar="PATH...", nargs=-1, required=True)
@shared.output_option("FILE.npz", "The NumPy archive to write.")
@click.option("--counts", is_flag=True, help="Write the raw counts in each cell.")
@click.option("--images", metavar="DIR", help="The folder with a table's images.")
@shared.weights_option
@shared.runtime_options
def encode(
    model_path: str, paths: tuple[str, ...], output: str, counts: bool, **options: Any
) -> None:
    """Write images' vectors, for other tools.

    A PATH is an image, a folder, or a table that lists images. The archive holds `paths`, and
    `vectors` with one row for each.

    \b
    Examples:
      viswords encode model.vw photos/ -o vectors.npz
      viswords encode model.vw photos/ -o counts.npz --counts
      viswords encode model.vw photos.csv -o vectors.npz
    """
    files = list(find_images(paths, options["images"]))
    check_writable(output, VECTORS, inputs=[model_path, *paths, *files])

    from viswords.model.export import Exporter
    from viswords.model.file import load_model

    model, failures = load_model(model_path, False, options["weights"]), Failures()
    with shared.runtime_from(options) as runtime:
        exporter = Exporter(model, counts)
        found = failures.without(files, exporter.encode(files, runtime))
        shape = exporter.save(((path, outcome.value) for path, outcome in found), output)
    print(f"Wrote {output}: {shape[0]:,} images x {shape[1]:,} values.")
    failures.finish()

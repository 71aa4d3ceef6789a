from pathlib import Path
from typing import Any

import click

from viswords.cli import options as shared
from viswords.errors import InputError, counted
from viswords.runtime.files import check_writable


@click.command()
@click.argument("paths", metavar="PATH...", nargs=-1, required=True)
@shared.output_option("INDEX", "The index file to write or change.")
@click.option("--add", is_flag=True, help="Add the images to an existing index.")
@click.option("--remove", is_flag=True, help="Remove these files or folders from an index.")
@shared.seed_option
@shared.running_options
def index(paths: tuple[str, ...], output: str, add: bool, remove: bool, **options: Any) -> None:
    """Index image files and folders, for search.

    \b
    Examples:
      viswords index photos/ -o photos.vwi
      viswords index --add new_photos/ -o photos.vwi
      viswords index --remove photos/2019 -o photos.vwi
    """
    if add and remove:
        raise click.UsageError("Give --add or --remove, not both.")
    check_writable(output, inputs=paths)

    from viswords.search.index import ImageIndex

    running = shared.chosen_runtime(options)
    if add:
        found = ImageIndex.load(output).add(paths, **running)
    elif remove:
        found = ImageIndex.load(output).remove(paths)
    else:
        found = ImageIndex.build(paths, random_state=options["random_state"] or 0, **running)
    found.save(output)
    size = Path(output).stat().st_size
    print(f"Wrote {output}: {counted(len(found), 'image')}, {size / 1e6:,.1f} MB.")
    if found.unreadable:
        raise InputError(f"{counted(len(found.unreadable), 'file')} could not be read.")

from typing import Any

import click

from viswords.cli import options as shared
from viswords.data.folders import find_images
from viswords.errors import InputError, counted
from viswords.runtime.archive import INDEX
from viswords.runtime.files import check_writable, expanded, has_content


@click.command()
@click.argument("paths", metavar="PATH...", nargs=-1, required=True)
@shared.output_option("INDEX", "The index file to write or change.")
@click.option("--add", is_flag=True, help="Add the images to an existing index.")
@click.option("--remove", is_flag=True, help="Remove these files or folders from an index.")
@click.option(
    "--replace", is_flag=True, help="Build an existing index anew, from these images only."
)
@shared.seed_option
@shared.running_options
def index(
    paths: tuple[str, ...], output: str, add: bool, remove: bool, replace: bool, **options: Any
) -> None:
    """Index image files and folders, for search.

    Commands that change one index at the same time take turns.

    \b
    Examples:
      viswords index photos/ -o photos.vwi
      viswords index --add new_photos/ -o photos.vwi
      viswords index --remove photos/2019 -o photos.vwi
      viswords index --replace photos/ -o photos.vwi
    """
    if add + remove + replace > 1:
        raise click.UsageError("Give only one of --add, --remove and --replace.")
    files = paths if remove else list(find_images(paths))
    check_writable(output, INDEX.file_kind, inputs=[*paths, *files])

    from viswords.runtime.file_lock import locked
    from viswords.search.index import ImageIndex

    running = shared.chosen_runtime(options)
    with locked(output):
        if add:
            found = ImageIndex.load(output).add(files, **running)
        elif remove:
            found = ImageIndex.load(output).remove(files)
        elif replace or not has_content(output):
            found = ImageIndex.build(files, random_state=options["random_state"] or 0, **running)
        else:
            raise InputError(
                f"{output}: this index exists. Pass --add to add the images to it, "
                "or --replace to build it anew."
            )
        found.save(output)
        size = expanded(output).stat().st_size
    print(f"Wrote {output}: {counted(len(found), 'image')}, {size / 1e6:,.1f} MB.")
    if found.unreadable:
        raise InputError(f"{counted(len(found.unreadable), 'file')} could not be read.")

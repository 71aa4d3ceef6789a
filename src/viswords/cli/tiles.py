from typing import Any

import click

from viswords.cli import options as shared
from viswords.cli.split import parse_share
from viswords.shell_command import command_line, path_argument
from viswords.tiling.defaults import MOST_PER_CLASS, PURITY, SIZE

_COUNT = shared.Parsed("N", int)
_TAKE_SEVERAL = ("--masks", "--regions")


class _TakingPatterns(click.Command):
    """A shell turns ``--masks *.png`` into many words, which must not pass for more images."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        words: list[str] = []
        images_came_first = bool(args) and not args[0].startswith("-")
        for word in args:
            option = words[-2] if len(words) > 1 else ""
            if images_came_first and option in _TAKE_SEVERAL and not word.startswith("-"):
                words.append(option)
            words.append(word)
        return super().parse_args(ctx, words)


@click.command(cls=_TakingPatterns)
@click.argument("images", metavar="IMAGE...", nargs=-1, required=True)
@shared.output_option("DIR", "The folder for the tiles and tiles.csv.")
@click.option(
    "--masks",
    metavar="DIR|FILE...",
    multiple=True,
    help="Masks of values or colours, named as their images are.",
)
@click.option(
    "--regions",
    metavar="DIR|FILE...",
    multiple=True,
    help="GeoJSON from QuPath or QGIS, named as its images are.",
)
@click.option(
    "--size",
    type=_COUNT,
    default=SIZE,
    show_default=True,
    help="A tile's side, in the images' pixels.",
)
@click.option(
    "--classes",
    metavar="TABLE|VALUE=NAME,...",
    help="The name for each value or colour of the masks.  [default: each is its own name]",
)
@click.option(
    "--unlabelled",
    metavar="NAME|VALUE|COLOUR",
    multiple=True,
    help="What is no class. It may be repeated.",
)
@click.option(
    "--class-property",
    metavar="NAME",
    help="The regions' property with their class.  [default: classification, class or the like]",
)
@click.option(
    "--step",
    type=_COUNT,
    help="The distance between tiles.  [default: half the size; less for a scarce class]",
)
@click.option(
    "--purity",
    type=shared.Parsed("P%", parse_share),
    help=f"The least share of a tile that its class covers.  [default: {PURITY:.0%}; over half "
    "for a scarce class]",
)
@click.option(
    "--max-per-class",
    type=shared.Parsed("N", int, "none"),
    default=MOST_PER_CLASS,
    show_default=True,
    help="The most tiles of a class.",
)
@click.option("--resize-masks", is_flag=True, help="Stretch a mask of another size over its image.")
@shared.json_option
@shared.seed_option
@shared.jobs_option  # fmt: skip
def tiles(images: tuple[str, ...], output: str, as_json: bool, **options: Any) -> None:
    """Cut labelled training tiles from large images.

    IMAGE is a file or a folder. Each tile is mostly one class. The table's groups are the source
    images, and `train` takes it as it is. Earlier tiles in DIR are replaced.

    \b
    Examples:
      viswords tiles images/ --masks masks/ --classes classes.csv --size 32 -o tiles
      viswords tiles slide.svs --regions slide.geojson --size 256 -o tiles
    """
    from viswords.cli.printing import print_json
    from viswords.tiling import cutting

    chosen = {name: value for name, value in options.items() if value not in (None, ())}
    if chosen["max_per_class"] == "none":
        chosen["max_per_class"] = None
    cut = cutting.tiles(images, output, progress=True, **chosen)
    summary = cut.summary()
    if as_json:
        print_json(summary)
        return
    _print_classes(summary["classes"])
    command = ["viswords", "train", path_argument(cut.table), "-o", "model.vw"]
    # With one image there is nothing else to hold out.
    if all(each["n_images"] < 2 for each in summary["classes"]):
        command += ["--group-by", "block"]
    print(f"\nWrote {cut.headline()}.\nNext: {command_line(command)}")


def _print_classes(classes: list[dict[str, Any]]) -> None:
    from viswords.cli.printing import print_table

    rows = [
        (
            each["label"],
            f"{each['n_tiles']:,}",
            f"{each['n_images']:,}",
            f"{each['purity']:.0%}" if each["n_tiles"] else "",
            f"{each['area_share']:.1%}",
        )
        for each in classes
    ]
    print_table([("class", "tiles", "images", "purity", "labelled area"), *rows])

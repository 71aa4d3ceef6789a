from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from viswords.cli import options as shared
from viswords.cli.printing import print_json, print_table
from viswords.errors import InputError
from viswords.runtime.file_kinds import CLASS_NAMES, FIGURE, LABELS, PROBABILITIES, REGIONS
from viswords.runtime.files import check_outputs

if TYPE_CHECKING:
    from viswords.maps.result import Map


@click.command()
@click.argument("model_path", metavar="MODEL")
@click.argument("image")
@shared.output_option("MAP.tif", "The raster of labels: 0 is none, and k is the k-th class.")
@click.option(
    "--window",
    type=click.IntRange(1),
    metavar="N",
    help="A window's side, in the image's pixels.  [default: the training images' size]",
)
@click.option(
    "--step",
    type=click.IntRange(1),
    metavar="N",
    help="The image's pixels from one window to the next.  [default: a quarter of the window]",
)
@click.option(
    "--smooth",
    type=click.FloatRange(0),
    default=0,
    metavar="N",
    help="Average the answers over about N pixels each way. Try half a window.  [default: 0]",
)
@click.option(
    "--min-score",
    type=click.FloatRange(0, 1),
    metavar="P",
    help="Leave out labels that are less likely than this. 0 always gives the best label.",
)
@click.option(
    "--pixel-size",
    type=float,
    metavar="METRES",
    help="The side of the image's pixels, such as 10 or 0.25e-6.  [default: what the file says]",
)
@click.option(
    "--colours",
    metavar="CLASS=COLOUR,...",
    help="Some classes' colours, such as water=navy,sand=#e2c290.  [default: distinct ones]",
)
@click.option("--overlay", metavar="FILE.png", help="The picture.  [default: MAP.overlay.png]")
@click.option("--no-overlay", is_flag=True, help="Draw no picture.")
@click.option(
    "--regions", metavar="FILE.geojson", help="The polygons.  [default: MAP.regions.geojson]"
)
@click.option("--no-regions", is_flag=True, help="Write no polygons.")
@click.option("--probabilities", metavar="FILE.tif", help="Also write a band for each class.")
@shared.json_option
@shared.weights_option
@shared.runtime_options
def map(model_path: str, image: str, output: str, as_json: bool, **options: Any) -> None:
    """Label every window of a whole slide, a scene or any large image.

    Writes a raster of labels that lies over the image, GeoJSON regions and a picture, and prints
    each class's share of the area. Windows that have no data, are empty or are unlike the
    training images get no label.

    \b
    Examples:
      viswords map model.vw scene.tif -o map.tif
      viswords map model.vw slide.svs -o map.tif --window 256 --step 64
      viswords map model.vw scene.tif -o map.tif --probabilities p.tif --json
    """
    if Path(output).suffix.lower() not in (".tif", ".tiff"):
        raise InputError(
            f"{output}: the map is a TIFF file, so end its name with .tif. "
            "--overlay names the picture, and --regions the GeoJSON."
        )
    regions = _beside(output, "regions", ".geojson", options)
    overlay = _beside(output, "overlay", ".png", options)
    probabilities = options["probabilities"]
    kinds = LABELS, CLASS_NAMES, PROBABILITIES, REGIONS, FIGURE
    paths = output, f"{output}.aux.xml", probabilities, regions, overlay
    outputs = [(path, kind) for path, kind in zip(paths, kinds, strict=True) if path]
    check_outputs(outputs, inputs=[model_path, image])

    from viswords.maps.mapping import map_image, open_for
    from viswords.model.file import load_model
    from viswords.rasters.gdal import system_name

    model = load_model(model_path, False, options["weights"])
    raster = open_for(model, image)
    if regions and raster.georeference:
        system_name(raster.georeference)  # If this needs the extra, that is said before the work.
    names = "window", "step", "smooth", "min_score", "pixel_size"
    choices = {name: options[name] for name in names}
    choices["colours"] = _colours(options["colours"] or "")
    with shared.runtime_from(options) as runtime:
        found = map_image(model, raster, runtime, keep_probabilities=bool(probabilities), **choices)
        saving = [
            ("map", output, found.save),
            ("probabilities", probabilities, found.save_probabilities),
            ("regions", regions, found.save_regions),
            ("overlay", overlay, found.save_overlay),
        ]
        files = {name: path for name, path, _ in saving if path}
        with runtime.progress("Writing", len(files)) as advance:
            for _, path, save in saving:
                if path:
                    save(path)
                    advance(1)
    if as_json:
        print_json(found.summary() | {"files": files})
    else:
        _print_shares(found)
        print(f"Wrote {', '.join(files.values())}.")


def _colours(text: str) -> dict[str, str]:
    pairs = [entry.rpartition("=") for entry in text.split(",") if entry.strip()]
    if not all(name for name, _, _ in pairs):
        raise InputError("--colours takes pairs of a class and a colour, such as water=navy.")
    return {name.strip(): colour.strip() for name, _, colour in pairs}


def _beside(output: str, name: str, suffix: str, options: dict[str, Any]) -> str | None:
    """The path of an output that is written unless it is turned off."""
    if options[f"no_{name}"] and options[name]:
        raise InputError(f"--{name} and --no-{name} contradict each other. Leave one out.")
    stem = output.rpartition(".")[0]
    return None if options[f"no_{name}"] else options[name] or f"{stem}.{name}{suffix}"


def _print_shares(found: Map) -> None:
    from viswords.maps.units import area_text

    records, (width, height) = found.records(), found.window
    whole = sum(row["area"] or 0 for row in records)
    table = [["value", "label", "of labelled", "of image", "area" if whole else ""]]
    for value, row in enumerate(records, 1):
        if row["share_of_image"]:
            head = [str(value), row["label"], f"{row['share'] or 0:.1%}"]
            head = ["0", f"({row['gap']})", ""] if row["gap"] else head
            area = area_text(row["area"], whole) if whole else ""
            table.append([*head, f"{row['share_of_image']:.1%}", area])
    print_table(table, n_left=2)
    rows, columns = found.labels.shape
    print(f"{columns:,} x {rows:,} windows of {width:,} x {height:,} pixels, {found.step:,} apart.")

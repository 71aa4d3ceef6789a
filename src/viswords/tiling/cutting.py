"""Cutting labelled tiles from large images."""

import functools
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import batched
from pathlib import Path
from typing import Any

from viswords.data.csv_cells import csv_text
from viswords.data.labelled import Labels
from viswords.errors import InputError, counted, some_of, warn
from viswords.rasters import Raster, open_raster
from viswords.runtime.context import Runtime, open_runtime
from viswords.runtime.files import StrPath, explained
from viswords.settings import check_whole
from viswords.tiling.choosing import TileRule
from viswords.tiling.class_names import ClassesLike, code_text, parse_code, read_class_table
from viswords.tiling.defaults import MOST_PER_CLASS, SIZE, TABLE_NAME
from viswords.tiling.finding import Plan, find_tiles
from viswords.tiling.folder import COLUMNS, check_output, staging, swap_in, tile_name
from viswords.tiling.result import Tiles
from viswords.tiling.sources import (
    Paths,
    Source,
    group_names,
    sources_with_masks,
    sources_with_regions,
)
from viswords.tiling.tile_files import encode_tile, folder_names
from viswords.validation.split_tables import cells_of_labels

_BLOCKS_A_SIDE = 4
_TILES_A_TASK = 32
_FEW_TILES = 10
_SPECK = 0.001

Row = dict[str, Any]


def tiles(
    images: Paths,
    output: StrPath,
    *,
    masks: Paths | None = None,
    regions: Paths | None = None,
    size: int = SIZE,
    classes: ClassesLike | None = None,
    unlabelled: str | int | Iterable[object] = (),
    class_property: str | None = None,
    step: int | None = None,
    purity: float | None = None,
    max_per_class: int | None = MOST_PER_CLASS,
    resize_masks: bool = False,
    random_state: int = 0,
    n_jobs: int | None = None,
    progress: bool = False,
) -> Tiles:
    """Cut labelled training tiles from images that have masks or GeoJSON regions.

    It writes the tiles, and ``tiles.csv``, whose groups are the source images. Tiles from an
    earlier run in the same folder are replaced.

    Args:
        images (path or iterable of paths): Image files, or folders of them.
        output (str or path): The folder to write in.
        masks (path or iterable of paths, default None): Masks of values or colours, or folders of
            them. Each is matched to the image with its name.
        regions (path or iterable of paths, default None): GeoJSON files instead, matched in the
            same way. Georeferenced images may share one.
        size (int, default 64): The side of a tile, in the images' pixels.
        classes (mapping or path, default None): The name for each value or colour of the masks,
            or a table of them. None makes each value or colour a class.
        unlabelled (str, int or iterable, default ()): Names, values or colours that are no class.
        class_property (str, default None): The regions' property that holds their class. None
            takes QuPath's classification, or a property such as "class" or "label".
        step (int, default None): The distance between tiles. None is half the size, or less for
            a class that has few tiles.
        purity (float, default None): The least share of a tile that its class covers. None is
            0.6, or anything over half for a class that has few tiles.
        max_per_class (int or None, default 1000): The most tiles of a class. They are drawn at
            random, and evenly from the images.
        resize_masks (bool, default False): Stretch a mask of another size over its image.
        random_state (int, default 0): The seed of the draw.
        n_jobs (int, default None): Threads. None uses every core.
        progress (bool, default False): Show progress bars on a terminal.

    Returns:
        Tiles: The table's path and rows. `ImageClassifier.fit` takes it as it is.

    Raises:
        InputError: If a file is missing, does not fit its image or is in the way, or no square
            is mostly one class.

    Examples:
        >>> import numpy as np
        >>> import viswords as vw
        >>> from PIL import Image
        >>> Image.fromarray(1 + np.tri(100, dtype=np.uint8)).save("mask.png")
        >>> names = {1: "sea", 2: "land"}
        >>> cut = vw.tiles("photo.png", "tiles", masks="mask.png", classes=names, size=32)
        >>> vw.load_dataset(cut).labels.classes
        ('land', 'sea')
    """
    rule = TileRule.of(size, step, purity, max_per_class)
    check_whole("random_state (--seed)", random_state, least=0)
    left_out = _as_texts(unlabelled)
    if masks is not None and regions is None:
        _refuse("--masks", class_property=class_property)
        table = None if classes is None else read_class_table(classes)
        sources = sources_with_masks(images, masks, table, left_out, resize_masks)
    elif regions is not None and masks is None:
        _refuse("--regions", classes=classes, resize_masks=resize_masks)
        sources = sources_with_regions(images, regions, class_property, left_out)
    else:
        raise InputError("Say where the labels are with either --masks or --regions.")
    inputs = [file for source in sources for file in (source.image, source.annotation_file)]
    folder = check_output(output, inputs)

    with open_runtime(n_jobs, cache=False, progress=progress) as runtime:
        plan = find_tiles(sources, rule, random_state, runtime)
        _judge(plan, sources, rule)
        with staging(folder) as stage:
            rows = _write_tiles(_rows_by_source(plan, sources, size), size, stage, runtime)
            swap_in(folder, stage, [row["path"] for row in rows], _table_text(rows))
    shares = {name: area / plan.areas.total() for name, area in sorted(plan.areas.items())}
    kept = {name: share for name, share in shares.items() if name in plan.tiles or share > _SPECK}
    return Tiles(folder / TABLE_NAME, size, rows, kept)


def _as_texts(unlabelled: str | int | Iterable[object]) -> list[str]:
    several = isinstance(unlabelled, Iterable) and not isinstance(unlabelled, str)
    given = list(unlabelled) if several else [unlabelled]  # type: ignore[arg-type]
    codes = [None if isinstance(each, str) else parse_code(each) for each in given]
    return [
        str(each).strip() if code is None else code_text(code)
        for each, code in zip(given, codes, strict=True)
    ]


def _refuse(chosen: str, **options: object) -> None:
    for name, value in options.items():
        if value:
            raise InputError(f"--{name.replace('_', '-')} does not go with {chosen}. Leave it out.")


def _judge(plan: Plan, sources: Sequence[Source], rule: TileRule) -> None:
    """Say what gave no tiles, or too few to learn from."""
    if not plan.tiles:
        files = some_of(list(dict.fromkeys(source.annotation_file for source in sources)), 3)
        if not plan.areas:
            raise InputError(f"{files}: no pixel has a class. Check the labels and --unlabelled.")
        if all(min(size) < rule.size for size in plan.sizes):
            raise InputError(
                f"{sources[0].image}: it is {plan.sizes[0][0]} x {plan.sizes[0][1]}, too small "
                f"for a tile of {rule.size} pixels. Lower --size."
            )
        raise InputError(
            f"{files}: no square of {rule.size} pixels is mostly one class and free of no-data. "
            "Lower --size or --purity."
        )
    counts = {name: len(plan.tiles.get(name, ())) for name in sorted(plan.areas)}
    scarce = [
        f"'{name}' has {count}"
        for name, count in counts.items()
        if count < min(_FEW_TILES, rule.most or _FEW_TILES)
        and (count or plan.areas[name] > _SPECK * plan.areas.total() or parse_code(name) is None)
    ]
    if scarce:
        warn(
            f"Some classes have few tiles or none: {some_of(scarce)}. A tile must be mostly one "
            "class, so thin or small things need a lower --size."
        )
    if len(plan.tiles) == 1:
        warn(f"All the tiles are '{next(iter(plan.tiles))}', and a model needs two classes.")
    used = {number for squares in plan.tiles.values() for number in squares["source"].tolist()}
    if unused := [source.image for at, source in enumerate(sources) if at not in used]:
        warn(f"{counted(len(unused), 'image')} gave no tiles: {some_of(unused, 3)}.")


def _rows_by_source(plan: Plan, sources: Sequence[Source], size: int) -> dict[Path, list[Row]]:
    """Each image's rows, in reading order. Their paths still lack an ending."""
    groups = group_names(sources)
    image_folders = folder_names(group.rpartition(".")[0] or group for group in groups)
    rows: dict[Path, list[Row]] = defaultdict(list)
    for (label, squares), folder in zip(plan.tiles.items(), folder_names(plan.tiles), strict=True):
        for source, left, top, purity in squares[["source", "left", "top", "purity"]].tolist():
            column, row = (
                (start + size // 2) * _BLOCKS_A_SIDE // whole + 1
                for start, whole in zip((left, top), plan.sizes[source], strict=True)
            )
            path = f"{folder}/{image_folders[source]}/{tile_name(left, top)}"
            block = f"{groups[source]} r{row} c{column}"
            cells = path, label, groups[source], block, left, top, round(purity, 3)
            rows[sources[source].image].append(dict(zip(COLUMNS, cells, strict=True)))
    return {
        image: sorted(rows[image], key=lambda row: (row["top"], row["left"]))
        for image in sorted(rows)
    }


def _write_tiles(
    rows: dict[Path, list[Row]], size: int, stage: Path, runtime: Runtime
) -> list[Row]:
    written = []
    with runtime.progress("Cutting tiles", sum(map(len, rows.values()))) as advance:
        for file, its_rows in rows.items():
            with open_raster(file) as image:
                cut = functools.partial(_cut, image, size)
                tasks = batched(its_rows, _TILES_A_TASK, strict=False)
                for batch in runtime.threads.map(cut, tasks):
                    # Only this thread writes, so that nothing is written after Ctrl-C.
                    for row, content in batch:
                        with explained(stage.parent):
                            (stage / row["path"]).parent.mkdir(parents=True, exist_ok=True)
                            (stage / row["path"]).write_bytes(content)
                        written.append(row)
                    advance(len(batch))
    return sorted(written, key=lambda row: row["label"])


def _cut(image: Raster, size: int, rows: Iterable[Row]) -> list[tuple[Row, bytes]]:
    files = []
    for row in rows:
        values = image.read(row["left"], row["top"], size, size).values
        ending, content = encode_tile(values, image, row["left"], row["top"])
        files.append((row | {"path": row["path"] + ending}, content))
    return files


def _table_text(rows: list[Row]) -> str:
    labels = Labels.of(sorted({row["label"] for row in rows}))
    cells = dict(zip(labels.classes, cells_of_labels(labels), strict=True))
    return csv_text([COLUMNS, *((row | {"label": cells[row["label"]]}).values() for row in rows)])

"""Redraw every picture of the manual and the README, and renew the output that their pages show.

It follows the tutorial and the examples in a temporary folder, and draws what they leave there.
It needs the `test` extra, and Chromium with its driver for the picture of a report.
"""

import csv
import io
import os
import shutil
import tempfile
from pathlib import Path

import numpy as np
from drawing import CLASS_COLOURS, PICTURES, save, save_image, show, strip
from how_it_works import draw_how_it_works
from make_samples import GROUNDS, SUBJECTS
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from PIL import Image
from selenium import webdriver
from walkthrough import DOCS, ELLIPSIS, PAGES, Reader, steps_of

import viswords as vw


def renew_output(page: Path, outputs: list[str]) -> None:
    """A block that ends in three dots keeps its length."""
    text = page.read_text(encoding="utf-8")
    for step, printed in reversed(list(zip(steps_of(page), outputs, strict=True))):
        if step["shown"]:
            shown = step["shown"].splitlines()
            lines = [line for line in printed.splitlines() if not line.startswith("Compiling")]
            if shown[-1] == ELLIPSIS:
                lines = [*lines[: len(shown) - 1], ELLIPSIS]
            text = text[: step.start("shown")] + "\n".join([*lines, ""]) + text[step.end("shown") :]
    page.write_text(text, encoding="utf-8")


def images_in(folder: Path, count: int) -> list[Image.Image]:
    return [Image.open(path) for path in sorted(folder.iterdir())[:count]]


def rows_in(table: Path) -> list[dict[str, str]]:
    return list(csv.DictReader(table.read_text(encoding="utf-8").splitlines()))


def draw_tutorial(samples: Path) -> None:
    figure = Figure((7.4, 3.3), layout="constrained")
    for ax, name in zip(figure.subplots(len(SUBJECTS)), SUBJECTS, strict=True):
        show(ax, strip(images_in(samples / "photos" / name, 7)), beside=f"photos/{name}/")
    save(figure, "folders.jpg")
    save_image(Image.open(samples / "why.png"), PICTURES / "why.jpg")


def draw_sorted(samples: Path) -> None:
    rows = rows_in(samples / "labels.csv")
    piles = {name: [row for row in rows if row["label"] == name] for name in (*SUBJECTS, "")}
    figure = Figure((7.4, 5.8), layout="constrained")
    grid = figure.add_gridspec(len(piles), max(map(len, piles.values())))
    for line, (label, pile) in enumerate(piles.items()):
        for place, row in enumerate(pile):
            show(
                figure.add_subplot(grid[line, place]),
                Image.open(samples / row["path"]),
                below=f"{float(row['score']):.0%}",
                beside="" if place else f"sorted/{label or 'unsure'}/",
            )
    save(figure, "sorted.jpg")


def legend_of_grounds() -> list[Patch]:
    return [
        Patch(color=colour, label=name)
        for name, colour in zip(GROUNDS, CLASS_COLOURS, strict=False)
    ]


def draw_garden(samples: Path) -> None:
    figure = Figure((7.4, 2.4), layout="constrained")
    left, right = figure.subplots(1, 2)
    mask = np.asarray(Image.open(samples / "garden/surveyed_mask.png"))
    show(left, Image.open(samples / "garden/surveyed.png"), above="surveyed.png")
    show(right, CLASS_COLOURS[mask - 1], above="surveyed_mask.png, in colours")
    figure.legend(handles=legend_of_grounds(), loc="outside lower right", ncols=3, frameon=False)
    save(figure, "mask.jpg")
    save_image(Image.open(samples / "map.overlay.png"), PICTURES / "map.jpg")


def draw_faults(samples: Path) -> None:
    found = vw.check(samples / "messy/train", samples / "messy/test")
    faults = [(row["path"], f"looks like {row['suggested']}") for row in found.doubtful_labels]
    for row in found.shared_images:
        faults += [(row["path"], "a copy"), (row["copy_of"], "its original")]
    faults += [
        (row["path"], row["reason"].split(":")[0]) for row in [*found.unusable, *found.outliers]
    ]
    n_lines = -(-len(faults) // 4)
    figure = Figure((7.4, 2.1 * n_lines), layout="constrained")
    for place, (path, reason) in enumerate(faults, start=1):
        image = Image.new("L", (1, 1), 235) if reason == "unreadable" else Image.open(path)
        ax = figure.add_subplot(n_lines, 4, place)
        show(ax, image, below=f"{Path(path).relative_to(samples / 'messy').as_posix()}\n{reason}")
    save(figure, "faults.jpg")


def draw_readme(sorting: Path, mapping: Path) -> None:
    figure = Figure((9.6, 3.5), layout="constrained")
    given, labelled, mapped = figure.subfigures(1, 3, width_ratios=(1.15, 1, 1), wspace=0.06)

    given.suptitle("You sort a few images", weight="bold")
    for ax, name in zip(given.subplots(len(SUBJECTS)), SUBJECTS, strict=True):
        show(ax, strip(images_in(sorting / "photos" / name, 3)), beside=f"{name}/")

    labelled.suptitle("It labels the rest", weight="bold")
    one_of_each = {row["label"]: row for row in rows_in(sorting / "labels.csv")}
    for ax, label in zip(
        labelled.subplots(2, 2).flat, ("cat", "rocket", "coffee", ""), strict=True
    ):
        row = one_of_each[label]
        caption = f"{label}, {float(row['score']):.0%}" if label else "no label"
        show(ax, Image.open(sorting / row["path"]), below=caption)

    mapped.suptitle("Or it maps a large image", weight="bold")
    scene = Image.open(mapping / "garden/scene.png")
    labels = np.asarray(Image.open(mapping / "map.tif"))
    top, bottom = mapped.subplots(2)
    show(top, scene)
    show(bottom, scene)
    colours = np.dstack([CLASS_COLOURS[labels.astype(int) - 1], 0.55 * (labels > 0)])
    bottom.imshow(colours, extent=bottom.images[0].get_extent())
    mapped.legend(handles=legend_of_grounds(), loc="outside lower center", ncols=3, frameon=False)
    save(figure, "overview.jpg")


def draw_report(reader: Reader) -> None:
    """The telling words of the demo's first four classes, as a browser shows them."""
    reader.enter("viswords demo")
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium") or ""
    for flag in ("headless", "no-sandbox", "disable-background-networking", "window-size=1280,900"):
        options.add_argument(f"--{flag}")
    service = webdriver.ChromeService(shutil.which("chromedriver"))
    with webdriver.Chrome(options, service) as browser:
        browser.get((reader.folder / "viswords-demo/report.html").as_uri())
        cards = browser.find_element("css selector", "#words ~ .cards")
        browser.execute_script(
            "[...arguments[0].children].slice(4).forEach(c => c.remove())", cards
        )
        save_image(Image.open(io.BytesIO(cards.screenshot_as_png)), DOCS / "report.jpg")


def draw_all(samples: dict[str, Path]) -> None:
    """`samples` has the folder in which each page was followed."""
    draw_tutorial(samples["tutorial"])
    draw_how_it_works(samples["tutorial"] / "textures")
    draw_sorted(samples["sorting-photographs"])
    draw_garden(samples["mapping-a-scene"])
    draw_faults(samples["checking-a-data-set"])
    plot = Image.open(samples["shrinking-a-vocabulary"] / "comparison/results.png")
    save_image(plot, PICTURES / "shrinking.png")
    draw_readme(samples["sorting-photographs"], samples["mapping-a-scene"])
    draw_report(Reader(samples["tutorial"]))


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["VISWORDS_CACHE_DIR"] = str(Path(scratch, "cache"))
        samples = {}
        for page in PAGES:
            print(page.relative_to(DOCS))
            reader = Reader(Path(scratch, page.stem))
            renew_output(page, reader.follow(page))
            samples[page.stem] = reader.folder
        draw_all(samples)


if __name__ == "__main__":
    main()

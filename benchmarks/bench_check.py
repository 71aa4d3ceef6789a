"""How many swapped labels `check` ranks first, and its time beside that of `train`."""

import csv

import numpy as np
from bench_accuracy import FOUR, SETS
from harness import Result, benchmark, viswords

import viswords as vw

SWAPPED, LOOKED_AT = 0.03, 0.06


def write_swapped(source, table, seed=0):
    """Give some images another class at random. Their paths are returned."""
    dataset, rng = vw.load_dataset(source), np.random.default_rng(seed)
    classes, numbers = dataset.labels.classes, dataset.labels.indicator.argmax(axis=1)
    swapped = rng.choice(len(dataset), round(SWAPPED * len(dataset)), replace=False)
    numbers[swapped] += rng.integers(1, len(classes), len(swapped))
    labels = [classes[number] for number in numbers % len(classes)]
    with table.open("w", newline="") as stream:
        csv.writer(stream).writerows([("path", "label"), *zip(dataset.images, labels, strict=True)])
    return {dataset.images[at] for at in swapped}


def findings(rows, swapped):
    first = {row["path"] for row in rows[: round(LOOKED_AT * len(rows))]}
    doubtful = {row["path"] for row in rows if row["doubtful"]}
    return (
        f"{len(first & swapped)} of {len(swapped)} in the first {LOOKED_AT:.0%}; "
        f"{len(doubtful)} doubtful, {len(doubtful & swapped)} of them swapped"
    )


@benchmark
def check(data, scratch):
    table, model = scratch / "swapped.csv", scratch / "model.vw"
    for preset in ("default", "pretrained"):
        options = "--preset", preset, "--no-cache"
        viswords("check", data / SETS["NEU"][0], *options)  # downloads and compiles
        for name in FOUR:
            swapped = write_swapped(data / SETS[name][0], table)
            ours = viswords("check", table, "--json", *options)
            trained = viswords("train", table, "-o", model, *options)
            note = findings(ours.json["suspect_labels"], swapped)
            yield Result(f"`check`, {name}, `{preset}`", ours, "`train`", trained, note)

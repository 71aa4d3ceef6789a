"""Choosing a preset by cross-validation."""

import sys

from harness import Result, benchmark, viswords


@benchmark
def compare_presets(data, scratch):
    folder = data / "eurosat/train"
    train = viswords("train", folder, "-o", scratch / "model.vw", "--no-cache")
    for presets in ("default", "all"):
        ours = viswords("compare", folder, "--presets", presets, "--no-cache", "--json")
        note = f"{ours.seconds / train.seconds:.1f} times one `train`"
        yield Result(f"`compare --presets {presets}`, EuroSAT", ours, "one `train`", train, note)
        print(ours.value, file=sys.stderr)

"""An evaluation's scores with their intervals, for the terminal and for pages."""

from typing import Any


def score_table(summary: dict[str, Any]) -> list[list[str]]:
    """The first row is the header. Scores without any overlap with training come first."""
    names = {
        "accuracy": "all labels right" if summary["multilabel"] else "accuracy",
        "mean_class_accuracy": "mean class accuracy",
        "macro_f1": "macro F1",
        "mean_average_precision": "mean average precision, not interpolated",
    }
    if "voc_mean_average_precision" in summary:
        names["voc_mean_average_precision"] = "mean average precision, VOC's 11 points"
    samples = {"all images": summary}
    if summary["without_overlap"]:
        samples = {"without overlap": summary["without_overlap"]} | samples

    def cells(scores: dict[str, Any], name: str) -> list[str]:
        if name not in scores["intervals"]:
            return [f"{scores[name]:.1%}", "-"]
        low, high = scores["intervals"][name]
        return [f"{scores[name]:.1%}", f"{low:.1%} to {high:.1%}"]

    header = ["score", *(cell for sample in samples for cell in (sample, "95% interval"))]
    rows = [
        [title, *(cell for scores in samples.values() for cell in cells(scores, name))]
        for name, title in names.items()
    ]
    return [header, *rows]

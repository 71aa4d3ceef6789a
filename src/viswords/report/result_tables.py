"""Rows of results as text cells, for the terminal and for pages. The first row is the header."""

from typing import Any

from viswords.report.names import (
    average_precision_note,
    method_in_words,
    scoring_in_words,
    value_in_words,
)
from viswords.settings import CONTROLS, SCORES

Row = dict[str, Any]

_VOC = "voc_mean_average_precision"
_COLUMNS = {
    "paper_all_words": "the paper's",
    "best": "best ranked part",
    "paper_best": "the paper's",
    "best_kept": "its share of the words",
    "paper_best_kept": "the paper's",
    "its_control": "better control of its size",
    "mann_whitney_p": "Mann-Whitney p",
    "kmeans_seconds": "k-means",
    "chang_seconds": "Chang's ranking",
    "mi_seconds": "mutual information",
} | dict.fromkeys((f"paper_{name}_seconds" for name in ("kmeans", "chang", "mi")), "the paper's")
_PRESET_KINDS = {
    "default": "shape, pattern and colour words",
    "pretrained": "a pretrained network's words",
    "phow": "grey SIFT words, as in VLFeat",
    "accurate": "as default, in finer detail",
    "texture": "for images with no up or centre",
}


def score_in_words(
    scoring: str, score: float, low: float | None = None, high: float | None = None
) -> str:
    """A user's own score need not be a share, so it is not shown as a percentage."""
    shown = percent if scoring in SCORES else "{:.3g}".format
    name = scoring_in_words(scoring)
    article = "an" if name.startswith(tuple("aeiou")) else "a"
    interval = "" if low is None else f" (95% interval {shown(low)} to {shown(high)})"
    return f"{article} {name} of {shown(score)}{interval}"


def results_key(rows: list[Row], scoring: str) -> str:
    """How to read `results_table`."""
    has_folds = len(rows[0]["scores"]) > 1
    sentences = [f"The score is {scoring_in_words(scoring)} on held-out images."]
    if scoring == "mean_average_precision":
        sentences.append(average_precision_note(_VOC in rows[0]))
    if "preset" in rows[0]:
        sentences += [
            "Differences from the best are in points, with 95% intervals of their own: presets are "
            "tested on the same images, so they can differ clearly though their intervals overlap."
        ] * (len(rows) > 1)
        sentences.append("The time an image is from file to answer on one thread.")
    else:
        sentences.append(
            "Differences are in points, from the better of random words and k-means at the same "
            "size, and from all words."
        )
        sentences += [
            "After ± comes the standard deviation over the folds. Brackets hold 95% intervals, "
            "which allow for the folds' shared training images. One that holds zero shows no "
            "clear difference."
        ] * has_folds
    return " ".join(sentences)


def sizes_table(rows: list[Row]) -> list[list[str]]:
    """One row a method and one column a size. A mark shows a clear difference from the controls."""
    sizes = sorted({row["size"] for row in rows})
    by_method: dict[str, dict[int, str]] = {}
    for row in rows:
        is_tested = row["method"] not in CONTROLS and row["low"] is not None
        mark = ("▲ " * (row["low"] > 0) + "▼ " * (row["high"] < 0)) if is_tested else ""
        by_method.setdefault(row["method"], {})[row["size"]] = f"{mark}{100 * row['mean']:.1f}"
    body = [
        [_name_of(method, True), *(cells.get(size, "") for size in sizes)]
        for method, cells in by_method.items()
    ]
    return [["words or topics", *(f"{size:,}" for size in sizes)], *body]


def sizes_key(rows: list[Row], scoring: str) -> str:
    """How to read `sizes_table`."""
    marks = " ▲ is clearly above the better control of that size, and ▼ clearly below it."
    has_folds = len(rows[0]["scores"]) > 1
    return (
        f"Scores are {scoring_in_words(scoring)} on held-out images, in percent.{marks * has_folds}"
    )


def _name_of(method: str, in_words: bool) -> str:
    return (method_in_words(method) if in_words else method) + " (control)" * (method in CONTROLS)


def results_table(rows: list[Row], in_words: bool = False) -> list[list[str]]:
    """Without `in_words`, methods have the names that options take."""
    table = (_preset_table if "preset" in rows[0] else _shrinking_table)(rows, in_words)
    if _VOC in rows[0]:
        on_voc = ["VOC's 11-point %", *(_scaled(row[_VOC], 100, 1) for row in rows)]
        for cells, cell in zip(table, on_voc, strict=True):
            cells.insert(3, cell)
    return table


def _shrinking_table(rows: list[Row], in_words: bool) -> list[list[str]]:
    has_costs = "model_bytes" in rows[0]
    table = [["method", "size", "score %", "vs best control", "vs all words"]]
    table[0] += ["model MB", "ms an image"] * has_costs
    for row in rows:
        method = row["method"]
        spread = f" ± {100 * row['std']:3.1f}" if len(row["scores"]) > 1 else ""
        cells = [
            _name_of(method, in_words),
            f"{row['size']:,}",
            f"{100 * row['mean']:.1f}{spread}",
            "" if method == row["control"] else _difference(row, ""),
            "" if method == "all" else _difference(row, "_from_all"),
        ]
        table.append(cells + _costs(row) if has_costs else cells)
    return table


def _preset_table(rows: list[Row], in_words: bool) -> list[list[str]]:
    has_rivals = len(rows) > 1
    header = ["preset", "score %", "95% interval", *["vs best"] * has_rivals]
    table = [[*header, "model MB", "ms an image", "seconds for all folds"]]
    for row in rows:
        name, low, high = row["preset"], row["low"], row["high"]
        table.append([
            f"{name}: {_PRESET_KINDS[name]}" if in_words and name in _PRESET_KINDS else name,
            f"{100 * row['mean']:.1f}",
            "-" if low is None else f"{100 * low:.1f} to {100 * high:.1f}",
            *["" if row["recommended"] else _difference(row, "_from_best")] * has_rivals,
            *_costs(row),
            _scaled(row["validation_seconds"], 1, 1),
        ])  # fmt: skip
    return table


def _costs(row: Row) -> list[str]:
    return [_scaled(row["model_bytes"], 1e-6, 2), _scaled(row["predict_seconds"], 1e3, 1)]


def other_table(rows: list[Row]) -> list[list[str]]:
    """A column with no value is left out."""

    def cell(name: str, value: Any) -> str:
        if not isinstance(value, float):
            return "-" if value is None else value_in_words(value)
        if name.endswith("_seconds"):
            return f"{value:,.2f}"
        if name.endswith("_p"):
            return "< 0.001" if value < 0.001 else f"{value:.2g}"
        return f"{value:.0%}" if name.endswith("_kept") else f"{value:.1%}"

    names = [name for name in rows[0] if any(row[name] is not None for row in rows)]
    header = [_COLUMNS.get(name, name.replace("_", " ")) for name in names]
    return [header, *([cell(name, row[name]) for name in names] for row in rows)]


def _difference(row: Row, suffix: str) -> str:
    mean, low, high = (row[name + suffix] for name in ("difference", "low", "high"))
    if low is not None and high - low < 1e-9:
        return f"{100 * mean:+.1f} in every fold"  # an interval of no width would look certain
    interval = "" if low is None else f" [{100 * low:+.1f}, {100 * high:+.1f}]"
    return f"{100 * mean:+.1f}{interval}"


def _scaled(value: float | None, factor: float, digits: int) -> str:
    return "-" if value is None else f"{value * factor:.{digits}f}"


def percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.1%}"


def class_table(summary: Row) -> list[list[str]]:
    columns = {
        key: scoring_in_words(key) for key in ("precision", "recall", "f1", "average_precision")
    }
    if _VOC in summary:
        columns["voc_average_precision"] = "VOC's 11-point"
    rows = [
        [name, f"{scores['n_images']:,}", *(percent(scores[key]) for key in columns)]
        for name, scores in summary["per_class"].items()
    ]
    return [["class", "images", *columns.values()], *rows]


def coverage_table(summary: Row) -> list[list[str]]:
    rows = [
        [f"{row['min_score']:g}", percent(row["coverage"]), percent(row["accuracy"])]
        for row in summary["coverage"]
    ]
    return [["--min-score", "images labelled", "best label right"], *rows]


def vocabulary_table(summary: Row) -> list[list[str]]:
    rows = [
        [each["features"], each["sees"], f"{each['n_words']:,}", percent(each["share"])]
        for each in summary["vocabularies"]
    ]
    return [["vocabulary", "sees", "words", "weight"], *rows]


def mix_sentence(summary: Row) -> str:
    """Empty for a model of one vocabulary, or one whose weights were not chosen."""
    shares: dict[str, float] = {}
    for each in summary.get("vocabularies", ()):
        shares[each["sees"]] = shares.get(each["sees"], 0) + (each["share"] or 0)
    if len(shares) < 2 or not any(shares.values()):
        return ""
    largest_first = sorted(shares.items(), key=lambda item: -item[1])
    return (
        f"This model goes {', '.join(f'{share:.0%} by {name}' for name, share in largest_first)}."
    )


def settings_table(summary: Row) -> list[list[str]]:
    def shown(value: Any) -> str:
        if isinstance(value, dict):
            return " ".join(f"{key}={shown(item)}" for key, item in value.items())
        if isinstance(value, list | tuple):
            return ",".join(map(str, value))
        return "none" if value is None else str(value)

    settings = dict(summary["settings"])
    if settings.get("bands", ()) is None:
        settings["bands"] = "all"
    several = len(vocabularies := summary.get("vocabularies", [summary])) > 1
    for number, each in enumerate(vocabularies, start=1):
        name = f"descriptor {number}: {each['features']}" if several else "descriptor"
        settings[name] = each["descriptor"]
    if "n_neighbours" in summary["training"]:
        settings["n_neighbours"] = summary["training"]["n_neighbours"]
    return [["setting", "value"], *([name, shown(value)] for name, value in settings.items())]

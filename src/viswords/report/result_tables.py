"""Rows of results as text cells, for the terminal and for pages. The first row is the header."""

from typing import Any

from viswords.settings import CONTROLS

Row = dict[str, Any]


def results_table(rows: list[Row]) -> list[list[str]]:
    has_costs = "model_bytes" in rows[0]
    table = [["method", "size", "score %", "vs best control", "vs all words"]]
    table[0] += ["model MB", "ms an image"] * has_costs
    for row in rows:
        method = row["method"]
        spread = f" ± {100 * row['std']:3.1f}" if len(row["scores"]) > 1 else ""
        cells = [
            f"{method} (control)" if method in CONTROLS else method,
            f"{row['size']:,}",
            f"{100 * row['mean']:.1f}{spread}",
            "" if method == row["control"] else _difference(row, ""),
            "" if method == "all" else _difference(row, "_from_all"),
        ]
        if has_costs:
            cells += [_scaled(row["model_bytes"], 1e-6, 2), _scaled(row["predict_seconds"], 1e3, 1)]
        table.append(cells)
    return table


def other_table(rows: list[Row]) -> list[list[str]]:
    def cell(name: str, value: Any) -> str:
        if not isinstance(value, float):
            return "-" if value is None else str(value)
        if name.endswith("_seconds"):
            return f"{value:,.2f}"
        return f"{value:.2g}" if name.endswith("_p") else f"{value:.1%}"

    header = [name.replace("_", " ") for name in rows[0]]
    return [header, *([cell(*item) for item in row.items()] for row in rows)]


def _difference(row: Row, suffix: str) -> str:
    mean, low, high = (row[name + suffix] for name in ("difference", "low", "high"))
    interval = "" if low is None else f" [{100 * low:+.1f}, {100 * high:+.1f}]"
    return f"{100 * mean:+.1f}{interval}"


def _scaled(value: float | None, factor: float, digits: int) -> str:
    return "-" if value is None else f"{value * factor:.{digits}f}"


def percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.1%}"


def class_table(summary: Row) -> list[list[str]]:
    keys = ("precision", "recall", "f1", "average_precision")
    rows = [
        [name, f"{scores['n_images']:,}", *(percent(scores[key]) for key in keys)]
        for name, scores in summary["per_class"].items()
    ]
    return [["class", "images", "precision", "recall", "F1", "average precision"], *rows]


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
    several = len(vocabularies := summary.get("vocabularies", [summary])) > 1
    for number, each in enumerate(vocabularies, start=1):
        name = f"descriptor {number}: {each['features']}" if several else "descriptor"
        settings[name] = each["descriptor"]
    if "n_neighbours" in summary["training"]:
        settings["n_neighbours"] = summary["training"]["n_neighbours"]
    return [["setting", "value"], *([name, shown(value)] for name, value in settings.items())]

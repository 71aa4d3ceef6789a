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

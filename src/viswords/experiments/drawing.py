"""Results as a notebook shows them."""

import html
from collections.abc import Mapping, Sequence

from viswords.errors import counted
from viswords.experiments.summary import Row
from viswords.report.result_tables import results_key, results_table
from viswords.runtime.tabular import html_image, html_table

_MOST_EXPERIMENTS = 4
_MOST_ROWS = 30


def results_html(
    experiments: Mapping[str, list[Row]],
    scoring: str,
    notes: Sequence[str],
    command: str = "",
    chance: float | None = None,
) -> str:
    """The notes, and then the plot and the tables of the first few experiments."""
    from viswords.report.comparison_figures import comparison_sheet
    from viswords.report.drawing import figure_bytes

    shown = dict(list(experiments.items())[:_MOST_EXPERIMENTS])
    parts = [f"<p>{html.escape(note)}</p>" for note in notes]
    if command:
        parts.append(f"<pre>{html.escape(command)}</pre>")
    plot = figure_bytes(comparison_sheet(shown, scoring, chance), dpi=90)
    parts.append(html_image(plot, "A plot of the scores in the tables below"))
    for title, rows in shown.items():
        if title:
            parts.append(f"<p><b>{html.escape(title)}</b></p>")
        parts.append(_table(rows))
    parts.append(f"<p>{html.escape(results_key(rows, scoring))}</p>")
    if len(experiments) > len(shown):
        rest = counted(len(experiments) - len(shown), "more experiment")
        parts.append(f"<p>and {rest}, in report.html and to_frame()</p>")
    return "".join(parts)


def _table(rows: list[Row]) -> str:
    header, *cells = results_table(rows, in_words=True)
    for row, its_cells in zip(rows, cells, strict=True):
        its_cells[0] += " (recommended)" * row.get("recommended", False)
    return html_table([dict(zip(header, each, strict=True)) for each in cells], _MOST_ROWS)

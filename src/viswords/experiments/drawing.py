"""Results as a notebook shows them."""

import html
import io
from collections.abc import Mapping, Sequence

from viswords.errors import counted
from viswords.experiments.summary import Row
from viswords.report.result_tables import results_key, results_table
from viswords.runtime.tabular import html_image, html_table

_MOST_PANELS = 4
_MOST_ROWS = 30


def results_html(
    panels: Mapping[str, list[Row]], scoring: str, notes: Sequence[str], command: str = ""
) -> str:
    """The notes, and then a table and a plot for each of the first few panels."""
    parts = [f"<p>{html.escape(note)}</p>" for note in notes]
    if command:
        parts.append(f"<pre>{html.escape(command)}</pre>")
    for title, rows in list(panels.items())[:_MOST_PANELS]:
        if title:
            parts.append(f"<p><b>{html.escape(title)}</b></p>")
        parts += [_table(rows), f"<p>{html.escape(results_key(rows, scoring))}</p>"]
        parts.append(_plot(rows, scoring))
    if len(panels) > _MOST_PANELS:
        rest = counted(len(panels) - _MOST_PANELS, "more experiment")
        parts.append(f"<p>and {rest}, in report.html and to_frame()</p>")
    return "".join(parts)


def _table(rows: list[Row]) -> str:
    header, *cells = results_table(rows, in_words=True)
    for row, its_cells in zip(rows, cells, strict=True):
        its_cells[0] += " (recommended)" * row.get("recommended", False)
    return html_table([dict(zip(header, each, strict=True)) for each in cells], _MOST_ROWS)


def _plot(rows: list[Row], scoring: str) -> str:
    from viswords.report.comparison_figures import comparison_sheet

    stream = io.BytesIO()
    comparison_sheet({"": rows}, scoring).savefig(stream, format="png", dpi=90)
    return html_image(stream.getvalue(), "A plot of the scores in the table above")

"""Results as files: CSV, JSON, a plot and a page."""

import dataclasses
import io
import itertools
import json
from pathlib import Path
from typing import Any

from viswords.data.csv_cells import write_csv
from viswords.experiments.comparison import Comparison
from viswords.experiments.protocol import Findings
from viswords.experiments.summary import Row
from viswords.report.result_tables import other_table, results_table
from viswords.runtime.files import StrPath, make_folder, write_text


def write_comparison(comparison: Comparison, output: StrPath) -> None:
    findings = Findings(
        "Ways to shrink the vocabulary",
        comparison.scoring,
        (),
        comparison.results,
        notes=[comparison.recommendation],
    )
    folder = make_folder(output)
    _write_rows(folder / "folds.csv", comparison.fold_scores)
    _write(findings, comparison.summary(), folder, comparison.command)


def write_findings(findings: Findings, folder: Path) -> None:
    for name, rows in findings.tables.items():
        _write_rows(folder / f"{name}.csv", rows)
    _write(findings, dataclasses.asdict(findings), folder)


def panels_of(findings: Findings) -> dict[str, list[Row]]:
    def title(row: Row) -> str:
        return ", ".join(f"{name} {row[name]}" for name in findings.panels)

    return {name: list(rows) for name, rows in itertools.groupby(findings.results, title)}


def _write(findings: Findings, summary: dict[str, Any], folder: Path, command: str = "") -> None:
    from viswords.report import figures, page

    _write_rows(folder / "results.csv", findings.results)
    write_text(folder / "results.json", json.dumps(summary, indent=2) + "\n")
    panels = panels_of(findings)
    figures.save_figure(figures.comparison_sheet(panels, findings.scoring), folder / "results.png")
    sections = [
        {
            "title": title,
            "figure": page.figure_image(figures.comparison_sheet({"": rows}, findings.scoring)),
            "table": results_table(rows),
        }
        for title, rows in panels.items()
    ]
    tables = {name: other_table(rows) for name, rows in findings.tables.items()}
    page.write_page(
        folder / "report.html", "results.html",
        findings=findings, sections=sections, tables=tables, command=command,
    )  # fmt: skip


def _write_rows(path: Path, rows: list[Row]) -> None:
    columns = [name for name in rows[0] if name != "scores"]
    write_csv(text := io.StringIO(), [columns, *([row[name] for name in columns] for row in rows)])
    write_text(path, text.getvalue())

"""Results as files: CSV, JSON, a plot and a page."""

import dataclasses
import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from viswords.data.csv_cells import csv_text
from viswords.data.labelled import Dataset
from viswords.experiments.comparison import Comparison
from viswords.experiments.journal import JOURNAL
from viswords.experiments.protocol import Findings
from viswords.experiments.summary import Row, without_scores
from viswords.report.result_tables import other_table, results_key, results_table
from viswords.runtime.file_kinds import FIGURE, PAGE, FileKind
from viswords.runtime.files import StrPath, check_folder, make_folder, write_text


def _table_with(columns: str) -> FileKind:
    return FileKind.starting("a table of viswords results", rf"[^\n]*\b{columns}\b")


_KINDS = {
    "results.csv": _table_with("(method,size|preset),mean,std"),
    "results.json": FileKind.starting(
        "a summary of viswords results",
        r'\{\s*"(n_folds|title)": .*"results": \[.*"(control|low_from_best)": ',
    ),
    "results.png": FIGURE,
    "report.html": PAGE,
    "folds.csv": _table_with("(method,size|preset),fold,score"),
    "paper.csv": _table_with("all_words,paper_all_words"),
    "timing.csv": _table_with("kmeans_seconds,paper_kmeans_seconds"),
    "categories.csv": _table_with("category,method,size,f1"),
    "progress.jsonl": JOURNAL,
}


def check_results_folder(output: StrPath, dataset: Dataset, further_files: Iterable[str]) -> None:
    """Fail before the long work if a file of results would take the place of another file."""
    names = "results.csv", "results.json", "results.png", "report.html", *further_files
    check_folder(output, {name: _KINDS[name] for name in names}, [dataset.name, *dataset.images])


def write_comparison(comparison: Comparison, output: StrPath) -> None:
    title = (
        "Which preset suits these images"
        if comparison.of_presets
        else "Ways to shrink the vocabulary"
    )
    notes = [comparison.recommendation]
    notes += [f"Skipped the {name} preset. {why}" for name, why in comparison.skipped.items()]
    findings = Findings(title, comparison.scoring, (), comparison.results, notes=notes)
    folder = make_folder(output)
    _write_rows(folder / "folds.csv", comparison.fold_scores)
    _write(findings, comparison.summary(), folder, comparison.command)


def write_findings(findings: Findings, folder: Path) -> None:
    for name, rows in findings.tables.items():
        _write_rows(folder / f"{name}.csv", rows)
    _write(findings, dataclasses.asdict(findings), folder)


def _write(findings: Findings, summary: dict[str, Any], folder: Path, command: str = "") -> None:
    from viswords.report import comparison_figures, figures, page

    _write_rows(folder / "results.csv", findings.results)
    write_text(
        folder / "results.json", _KINDS["results.json"], json.dumps(summary, indent=2) + "\n"
    )
    panels = findings.by_panel()
    figures.save_figure(
        comparison_figures.comparison_sheet(panels, findings.scoring), folder / "results.png"
    )
    sections = [
        {
            "title": title,
            "figure": page.figure_image(
                comparison_figures.comparison_sheet({"": rows}, findings.scoring)
            ),
            "table": results_table(rows, in_words=True),
            "marked": [row.get("recommended", False) for row in rows],
        }
        for title, rows in panels.items()
    ]
    tables = {name: other_table(rows) for name, rows in findings.tables.items()}
    page.write_page(
        folder / "report.html", "results.html",
        findings=findings, sections=sections, tables=tables, command=command,
        key=results_key(findings.results, findings.scoring),
    )  # fmt: skip


def _write_rows(path: Path, rows: list[Row]) -> None:
    columns = list(without_scores(rows[:1])[0])
    cells = [[row[name] for name in columns] for row in rows]
    write_text(path, _KINDS[path.name], csv_text([columns, *cells]))

"""Results as files: CSV, JSON, a plot and a page."""

import dataclasses
import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from viswords.data.csv_cells import csv_text
from viswords.data.labelled import Dataset
from viswords.errors import counted
from viswords.experiments.comparison import Comparison
from viswords.experiments.journal import JOURNAL
from viswords.experiments.protocol import Findings
from viswords.experiments.summary import Row, without_scores
from viswords.report.names import method_glossary, shrinking_in_words
from viswords.report.result_tables import (
    other_table,
    results_key,
    results_table,
    score_in_words,
    sizes_key,
    sizes_table,
)
from viswords.runtime.file_kinds import FIGURE, PAGE, FileKind
from viswords.runtime.files import StrPath, check_folder, make_folder, write_text


def _table_with(columns: str) -> FileKind:
    return FileKind.starting("a table of viswords results", rf"[^\n]*\b{columns}\b")


_FIGURES = ("results.png", "results.svg", "results.pdf")
_TABLE_TITLES = {"paper": "Accuracy of the best size", "timing": "Seconds for each step"}
_PIXELS_PER_INCH = 110
_KINDS = {
    "results.csv": _table_with("(method,size|preset),mean,std"),
    "results.json": FileKind.starting(
        "a summary of viswords results",
        r'\{\s*"(n_folds|title)": .*"results": \[.*"(control|low_from_best)": ',
    ),
    **dict.fromkeys(_FIGURES, FIGURE),
    "report.html": PAGE,
    "folds.csv": _table_with("(method,size|preset),fold,score"),
    "paper.csv": _table_with("all_words,paper_all_words"),
    "timing.csv": _table_with("kmeans_seconds,paper_kmeans_seconds"),
    "categories.csv": _table_with("category,method,size,f1"),
    "progress.jsonl": JOURNAL,
}


def check_results_folder(output: StrPath, dataset: Dataset, further_files: Iterable[str]) -> None:
    """Fail before the long work if a file of results would take the place of another file."""
    names = "results.csv", "results.json", *_FIGURES, "report.html", *further_files
    check_folder(output, {name: _KINDS[name] for name in names}, [dataset.name, *dataset.images])


def write_comparison(comparison: Comparison, output: StrPath) -> None:
    rows, folder = comparison.results, make_folder(output)
    title = (
        "Which preset suits these images"
        if comparison.of_presets
        else "Ways to shrink the vocabulary"
    )
    notes = [f"Every row was scored on the same {counted(len(comparison.splits), 'fold')}."]
    notes += [f"Skipped the {name} preset. {why}" for name, why in comparison.skipped.items()]
    findings = Findings(
        title, comparison.scoring, (), rows, {"folds": comparison.fold_scores}, notes,
        provenance=comparison.provenance,
    )  # fmt: skip
    sizes = [row.get("size") for row in rows]
    _write(
        findings, comparison.summary(), folder, "comparison.html",
        verdict=_verdict(comparison), reasons=comparison.recommendation, command=comparison.command,
        key=results_key(rows, comparison.scoring), table=results_table(rows, in_words=True),
        recommended=[row["recommended"] for row in rows].index(True),
        first_of_size=[at for at in range(1, len(rows)) if sizes[at] != sizes[at - 1]],
    )  # fmt: skip


def _verdict(comparison: Comparison) -> str:
    row = next(row for row in comparison if row["recommended"])
    if comparison.of_presets:
        return f"Recommended: the {row['preset']} preset."
    score = score_in_words(comparison.scoring, row["mean"])
    return f"Recommended: {shrinking_in_words(row['method'], row['size'])}, with {score}."


def write_findings(findings: Findings, folder: Path) -> None:
    experiments = {
        title: (sizes_table(rows), results_table(rows, in_words=True))
        for title, rows in findings.by_panel().items()
    }
    _write(
        findings, dataclasses.asdict(findings), folder, "findings.html",
        verdicts=findings.verdicts, experiments=experiments, tables=tables_to_show(findings),
        key=sizes_key(findings.results, findings.scoring),
        key_of_differences=results_key(findings.results, findings.scoring),
    )  # fmt: skip


def tables_to_show(findings: Findings) -> dict[str, list[list[str]]]:
    """The further tables that are short enough to read, under their titles."""
    shown = {}
    for name, title in _TABLE_TITLES.items():
        if rows := findings.tables.get(name):
            header, *_ = table = other_table(rows)
            shown[title + ", beside the paper's" * ("the paper's" in header)] = table
    return shown


def _write(
    findings: Findings, summary: dict[str, Any], folder: Path, template: str, **values: object
) -> None:
    from viswords.report import page
    from viswords.report.comparison_figures import comparison_sheet
    from viswords.report.drawing import save_figure

    tables = {"results": findings.results} | findings.tables
    for name, rows in tables.items():
        _write_rows(folder / f"{name}.csv", rows)
    write_text(
        folder / "results.json", _KINDS["results.json"], json.dumps(summary, indent=2) + "\n"
    )
    figure = comparison_sheet(findings.by_panel(), findings.scoring, findings.chance)
    for name in _FIGURES:
        save_figure(figure, folder / name)
    page.write_page(
        folder / "report.html", template, **values,
        title=findings.title, notes=findings.notes, provenance=findings.provenance,
        figure=page.data_url((folder / "results.svg").read_bytes(), "svg+xml"),
        figure_width=round(_PIXELS_PER_INCH * figure.get_figwidth()), caption=_caption(findings),
        glossary=method_glossary(row["method"] for row in findings.results if "method" in row),
        files=[*(f"{name}.csv" for name in tables), "results.json"],
    )  # fmt: skip


def _caption(findings: Findings) -> str:
    if "preset" in findings.results[0]:
        return "Each preset's score on held-out images."
    bars = " Bars are one standard deviation over the folds."
    has_folds = len(findings.results[0]["scores"]) > 1
    return (
        f"A method can help only where it lies clearly above both grey controls.{bars * has_folds}"
    )


def _write_rows(path: Path, rows: list[Row]) -> None:
    columns = list(without_scores(rows[:1])[0])
    cells = [[row[name] for name in columns] for row in rows]
    write_text(path, _KINDS[path.name], csv_text([columns, *cells]))

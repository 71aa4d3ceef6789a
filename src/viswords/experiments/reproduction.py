"""Running a paper's protocol, and writing what it found."""

import dataclasses
from collections.abc import Iterable, Mapping
from typing import Any

from viswords.data.labelled import Dataset
from viswords.data.sources import as_dataset
from viswords.errors import InputError
from viswords.experiments.journal import Journal
from viswords.experiments.output import check_results_folder, write_findings
from viswords.experiments.phow_protocol import PhowProtocol
from viswords.experiments.protocol import Findings, Study
from viswords.experiments.provenance import provenance_of, with_command
from viswords.experiments.ranking_protocol import RankingProtocol
from viswords.experiments.topics_protocol import TopicsProtocol
from viswords.features.catalogue import extractors_for, reader_for
from viswords.runtime.context import open_runtime, pop_runtime_options
from viswords.runtime.files import StrPath, make_folder
from viswords.settings import Settings, check_choice, check_whole
from viswords.shell_command import path_argument
from viswords.training.train import check_trainable
from viswords.validation.groups import group_numbers, identify

_PROTOCOLS: dict[str, type[RankingProtocol | PhowProtocol | TopicsProtocol]] = {
    "ranking": RankingProtocol,
    "phow": PhowProtocol,
    "topics": TopicsProtocol,
}
_FURTHER_TABLES = {
    "ranking": ("paper.csv", "timing.csv"),
    "phow": (),
    "topics": ("categories.csv",),
}


def reproduce(
    name: str,
    data: StrPath | Dataset,
    output: StrPath,
    *,
    quick: bool = False,
    random_state: int = 0,
    **options: object,
) -> Findings:
    """Run a paper's experiment with controls added, and write its tables, figure and page.

    Args:
        name (str): "ranking" or "phow" (Chang et al. 2017), or "topics" (Gupta and Bowden 2012).
        data (str | os.PathLike | Dataset): A folder or table, or what `load_dataset` returns.
        output (str | os.PathLike): The folder to write to. A run into the same folder resumes.
        quick (bool): Run a small part of the grid, which takes minutes. Default: False.
        random_state (int): The random seed. Default: 0.
        **options: `features`, `words`, `weightings`, `sizes`, `folds` and `repeats` narrow the
            paper's grid. `n_jobs`, `cache` and the like are as for `ImageClassifier`.

    Returns:
        Findings: The `verdicts` on the paper's claims, the rows in `results`, further `tables` by
        name, `notes` on where this run differs from the paper, and its `provenance`.

    Raises:
        InputError: If the protocol has no such option, the data do not suit it, or a file of
            results would replace a file of another kind.

    Examples:
        >>> import viswords as vw
        >>> findings = vw.reproduce("phow", "photos/train", "phow", words=[30], sizes=[10])
        >>> findings.results[0]["method"], findings.results[0]["size"]
        ('all', 30)
    """
    check_choice("The protocol", name, tuple(_PROTOCOLS))
    running = pop_runtime_options(options)
    protocol = _PROTOCOLS[name].quick() if quick else _PROTOCOLS[name]()
    unknown = options.keys() - vars(protocol).keys()
    if unknown:
        raise InputError(
            f"The {name} protocol has no {' or '.join(sorted(unknown))}. Leave it out."
        )
    check_whole("folds", options.get("folds", 2), least=2)
    check_whole("repeats", options.get("repeats", 1))
    changes: dict[str, Any] = options  # Each protocol has its own fields.
    protocol = dataclasses.replace(protocol, **changes)
    for features in getattr(protocol, "features", ()):
        extractors_for(Settings.of(features=features))
    dataset = as_dataset(data)
    check_trainable(dataset)
    check_results_folder(output, dataset, ["progress.jsonl", *_FURTHER_TABLES[name]])
    folder = make_folder(output)
    with open_runtime(**running) as runtime:
        known = identify(dataset, reader_for(Settings()), runtime)
        groups = group_numbers(dataset, known.fingerprints, known.signatures, runtime.threads)
        journal = Journal(folder / "progress.jsonl", known.fingerprints)
        study = Study(dataset, groups, journal, runtime, random_state)
        findings = protocol.run(study)
    provenance = provenance_of(dataset, random_state, findings.results)
    arguments = ["reproduce", name, *dataset.arguments, "-o", path_argument(output)]
    arguments += ["--quick"] * quick + _as_flags(options | {"seed": random_state})
    findings.provenance.update(with_command(provenance, arguments))
    write_findings(findings, folder)
    return findings


def _as_flags(options: Mapping[str, object]) -> list[str]:
    words = []
    for name, given in options.items():
        values = given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
        typed = [f"{100 * each:.10g}%" if isinstance(each, float) else str(each) for each in values]
        words += ["--weighting" if name == "weightings" else f"--{name}", ",".join(typed)]
    return words

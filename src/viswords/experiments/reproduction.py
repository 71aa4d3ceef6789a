"""Running a paper's protocol, and writing what it found."""

import dataclasses
from typing import Any

from viswords.data.sources import as_dataset
from viswords.encoding.describer import Describer
from viswords.errors import InputError
from viswords.experiments.journal import Journal
from viswords.experiments.output import write_findings
from viswords.experiments.phow_protocol import PhowProtocol
from viswords.experiments.protocol import Findings, Study
from viswords.experiments.ranking_protocol import RankingProtocol
from viswords.experiments.topics_protocol import TopicsProtocol
from viswords.runtime.context import open_runtime
from viswords.runtime.files import StrPath, make_folder
from viswords.settings import RUNTIME_OPTIONS, Settings, check_choice, check_whole
from viswords.training.train import check_trainable
from viswords.validation.groups import fingerprints_of, group_numbers

_PROTOCOLS: dict[str, Any] = {
    "ranking": RankingProtocol,
    "phow": PhowProtocol,
    "topics": TopicsProtocol,
}


def reproduce(
    name: str,
    data: Any,
    output: StrPath,
    *,
    quick: bool = False,
    random_state: int = 0,
    **options: Any,
) -> Findings:
    """Run "ranking", "phow" or "topics", and write tables and figures to the folder `output`.

    A run into the same folder resumes. `options` narrow the paper's grid (`features`, `words`,
    `weightings`, `sizes`, `folds`, `repeats`), or are `n_jobs`, `cache` and the like.
    """
    check_choice("The protocol", name, tuple(_PROTOCOLS))
    running = {key: options.pop(key) for key in RUNTIME_OPTIONS if key in options}
    protocol = _PROTOCOLS[name].quick() if quick else _PROTOCOLS[name]()
    if unknown := options.keys() - vars(protocol).keys():
        raise InputError(
            f"The {name} protocol has no {' or '.join(sorted(unknown))}. Leave it out."
        )
    check_whole("folds", options.get("folds", 2), least=2)
    check_whole("repeats", options.get("repeats", 1))
    protocol = dataclasses.replace(protocol, **options)
    for features in getattr(protocol, "features", ()):
        Describer.of(Settings.of(features=features))
    dataset, folder = as_dataset(data), make_folder(output)
    check_trainable(dataset)
    with open_runtime(**running) as runtime:
        fingerprints = fingerprints_of(dataset, Describer.of(Settings()), runtime)
        journal = Journal(folder / "progress.jsonl", fingerprints)
        study = Study(dataset, group_numbers(dataset, fingerprints), journal, runtime, random_state)
        findings = protocol.run(study)
    write_findings(findings, folder)
    return findings

"""What test images share with a model's training images, which flatters its scores."""

from dataclasses import dataclass, field

import numpy as np

from viswords.data.labelled import Dataset
from viswords.data.runner import name_of_image
from viswords.errors import counted, some_of, warn
from viswords.model.fitted import Model
from viswords.runtime.workers import Threads
from viswords.validation.groups import Identities, group_digest, source_name
from viswords.validation.near_copies import originals_of


@dataclass(frozen=True, eq=False)
class Overlap:
    """The names of what is shared, and the positions of all the images that any of it touches."""

    files: list[str] = field(default_factory=list)
    near_copies: list[str] = field(default_factory=list)
    groups: list[str] = field(default_factory=list)
    images: np.ndarray = field(default_factory=lambda: np.empty(0, np.intp))


def find_overlap(
    model: Model, dataset: Dataset, identities: Identities, threads: Threads
) -> Overlap:
    """It warns of each kind of overlap that it finds."""
    known = model.diagnostics
    files, groups = _digest_set(known.fingerprints), _digest_set(known.groups)
    identical = np.array([each in files for each in identities.fingerprints], bool)
    near = originals_of(identities.signatures, known.signatures, threads) >= 0
    near |= [each in groups for each in source_digests(dataset)]
    near &= ~identical
    touched, group_names = identical | near, []
    for kind, names in _shared_groups(model, dataset).items():
        group_names += [f"{kind} {name}" for name in sorted(names)]
        touched |= [name in names for name in dataset.groups[kind]]

    def named(chosen: np.ndarray) -> list[str]:
        return [name_of_image(dataset.images[at], at) for at in np.flatnonzero(chosen).tolist()]

    overlap = Overlap(named(identical), named(near), group_names, np.flatnonzero(touched))
    for seen, what in (
        (overlap.files, counted(len(overlap.files), "test image")),
        (overlap.near_copies, f"near copies of {counted(len(overlap.near_copies), 'test image')}"),
        (overlap.groups, counted(len(overlap.groups), "group")),
    ):
        if seen:
            warn(
                f"The model was also trained on {what}, which flatters its scores: "
                f"{some_of(seen, 4)}."
            )
    return overlap


def source_digests(dataset: Dataset) -> list[bytes]:
    """For each of Roboflow's variants, a digest of its source and labels. Others get none."""
    pairs = zip(map(source_name, dataset.images), dataset.labels.tolist(), strict=True)
    return [group_digest(f"source of {labels}", name) if name else b"" for name, labels in pairs]


def _digest_set(digests: np.ndarray) -> set[bytes]:
    return {row.tobytes() for row in digests}


def _shared_groups(model: Model, dataset: Dataset) -> dict[str, set[str]]:
    """A patient is looked for among the training patients, a slide among the slides, and so on.

    A column that training did not have may have been renamed, so it is compared with every
    training column that this data lacks.
    """
    trained_on = _digest_set(model.diagnostics.groups)
    trained_kinds = model.training.get("grouped_by", ())
    if trained_kinds and not dataset.groups:
        warn(
            f"The model was trained with groups ({some_of(trained_kinds)}), but {dataset.name} has "
            "none, so shared groups cannot be found. Pass --group-by."
        )
    unmatched = [kind for kind in trained_kinds if kind not in dataset.groups]
    shared = {}
    for kind, names in dataset.groups.items():
        kinds = [kind] if kind in trained_kinds else unmatched
        shared[kind] = {
            name
            for name in set(names) - {""}
            if any(group_digest(other, name) in trained_on for other in kinds)
        }
    return shared

"""Near copies within the sets, and what one set shares with another."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from viswords.audit.sets import Sets
from viswords.data.labelled import Dataset, Labels
from viswords.validation.groups import Identities, group_numbers


def families_of(dataset: Dataset, identities: Identities, usable: np.ndarray) -> list[list[int]]:
    """The positions of each picture's copies, for every picture that has more than one."""
    if not len(usable):
        return []
    # Without patients and the like, only copies share a group.
    ungrouped = Dataset([dataset.images[at] for at in usable], dataset.labels.take(usable))
    fingerprints = [identities.fingerprints[at] for at in usable]
    numbers = group_numbers(ungrouped, fingerprints, identities.signatures[usable])
    members = defaultdict(list)
    for at, number in zip(usable.tolist(), numbers.tolist(), strict=True):
        members[number].append(at)
    return [family for family in members.values() if len(family) > 1]


def has_different_labels(family: list[int], labels: Labels) -> bool:
    present = labels.indicator[family]
    absent = ~present if labels.unsure is None else ~present & ~labels.unsure[family]
    return bool((present.any(axis=0) & absent.any(axis=0)).any())


def copies_across(families: Sequence[list[int]], sets: Sets) -> dict[int, int]:
    """For each image that has a copy in an earlier set, the position of that copy."""
    return {
        at: first
        for first, *others in families
        for at in others
        if sets.set_of[at] != sets.set_of[first]
    }


def groups_across(sets: Sets) -> list[dict[str, Any]]:
    """Each patient, slide or the like that has images in several sets."""
    shared = []
    for kind, names in sets.whole.groups.items():
        counts: dict[str, dict[str, int]] = defaultdict(lambda: defaultdict(int))
        for name, number in zip(names, sets.set_of.tolist(), strict=True):
            counts[name][sets.each[number].name] += 1
        shared += [
            {"kind": kind, "group": name, "n_images": dict(counts[name])}
            for name in sorted(counts)
            if name and len(counts[name]) > 1
        ]
    return shared

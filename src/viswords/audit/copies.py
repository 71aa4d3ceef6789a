"""Near copies within the sets, and what one set shares with another."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from viswords.audit.sets import Sets
from viswords.data.labelled import Dataset, Labels
from viswords.data.linking import linked_numbers
from viswords.runtime.workers import Threads
from viswords.validation.groups import Identities, source_name
from viswords.validation.near_copies import find_near_copies


def families_of(
    dataset: Dataset, identities: Identities, usable: np.ndarray, threads: Threads
) -> tuple[list[list[int]], int]:
    """The positions of each picture's copies, and the number of images too alike to tell."""
    if not len(usable):
        return [], 0
    fingerprints = [identities.fingerprints[at] for at in usable]
    # One of each set of identical files stands for it, or they would look like a crowd.
    _, firsts, kinds = np.unique(
        linked_numbers(len(usable), [fingerprints]), return_index=True, return_inverse=True
    )
    near = find_near_copies(identities.signatures[usable[firsts]], threads)
    # Each class may have had a 1.jpg of its own, so Roboflow's variants must share labels too.
    sources = [
        (name := source_name(dataset.images[at])) and (name, dataset.labels.indicator[at].tobytes())
        for at in usable
    ]
    numbers = linked_numbers(len(usable), [(near.numbers[kinds] + 1).tolist(), sources])
    members = defaultdict(list)
    for at, number in zip(usable.tolist(), numbers.tolist(), strict=True):
        members[number].append(at)
    return [each for each in members.values() if len(each) > 1], int(near.alike[kinds].sum())


def has_different_labels(family: list[int], labels: Labels) -> bool:
    present = labels.indicator[family]
    absent = ~present & labels.take(family).counted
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

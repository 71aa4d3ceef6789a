"""Identical images that say nothing about whether their groups are related."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from viswords.data.labelled import Dataset
from viswords.data.linking import linked_numbers
from viswords.data.pixels import ImageSource, PixelRule
from viswords.data.runner import name_of_image
from viswords.errors import some_of, warn

# A picture in three groups or more is a placeholder if they are most of the groups, or this many.
_MANY_GROUPS = 8


def without_placeholders(dataset: Dataset, fingerprints: Sequence[bytes]) -> Sequence[bytes]:
    """Clear the fingerprints of blank images that groups share, and of any that many groups share.

    Each such copy stays with its own group. Otherwise one empty tile would make one group of all
    the patients.
    """
    if not dataset.groups or len(set(fingerprints)) == len(fingerprints):
        return fingerprints
    numbers = linked_numbers(len(dataset), dataset.groups.values())
    holders: dict[bytes, dict[int, int]] = defaultdict(dict)
    for image, names in enumerate(zip(*dataset.groups.values(), strict=True)):
        if any(names):
            holders[fingerprints[image]].setdefault(int(numbers[image]), image)
    n_groups = len({group for groups in holders.values() for group in groups})
    many = min(max(3, n_groups // 2 + 1), _MANY_GROUPS)

    cleared, pictures = set(), []
    for fingerprint, groups in holders.items():
        if not fingerprint or len(groups) < 2:
            continue
        first = min(groups.values())
        if _is_blank(dataset.images[first]):
            cleared.add(fingerprint)
        elif len(groups) >= many:
            cleared.add(fingerprint)
            pictures.append(f"{name_of_image(dataset.images[first], first)} ({len(groups)} groups)")
    # A placeholder is rare among the images. Many shared pictures are real ones, filed twice.
    if len(pictures) > max(3, len(holders) // 10):
        return fingerprints
    if pictures:
        warn(
            f"Images that many groups share are taken for placeholders: {some_of(pictures, 3)}. "
            "Each copy stays with its group, so copies may lie on both sides of a split. "
            "Remove them if they are real pictures."
        )
    return [b"" if fingerprint in cleared else fingerprint for fingerprint in fingerprints]


def _is_blank(image: ImageSource) -> bool:
    try:
        pixels = PixelRule(max_size=256, reduces_early=True).read(image).pixels
    except ValueError:  # descriptors, or a damaged file, which the encoding pass names
        return False
    return bool(np.ptp(pixels) == 0)

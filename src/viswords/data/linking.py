"""Joining images that share a name in any of several columns."""

from collections.abc import Hashable, Iterable, Sequence

import numpy as np


def linked_numbers(n_images: int, columns: Iterable[Sequence[Hashable]]) -> np.ndarray:
    """Images get one number if a chain of shared names links them. An empty name links none."""
    leader = list(range(n_images))

    def find(image: int) -> int:
        while leader[image] != image:
            leader[image] = leader[leader[image]]
            image = leader[image]
        return image

    for names in columns:
        first: dict[Hashable, int] = {}
        for image, name in enumerate(names):
            if name and (other := first.setdefault(name, image)) != image:
                low, high = sorted((find(other), find(image)))
                leader[high] = low
    return np.unique([find(image) for image in range(n_images)], return_inverse=True)[1]

"""Nearest-word search through PyTorch, for a GPU."""

import numpy as np

from viswords.runtime.devices import torch_device
from viswords.runtime.workers import slices

_SCORES_AT_ONCE = 1 << 26


def nearest_on(device: str, descriptors: np.ndarray, centroids: np.ndarray) -> np.ndarray:
    import torch

    place, found = torch_device(device), np.empty(len(descriptors), np.int32)
    words = torch.tensor(centroids, dtype=torch.float32, device=place)
    origin = words.mean(dim=0)
    words -= origin
    norms = words.square().sum(dim=1)
    for part in slices(len(descriptors), max(_SCORES_AT_ONCE // len(centroids), 1)):
        rows = torch.tensor(descriptors[part], dtype=torch.float32, device=place) - origin
        found[part] = torch.addmm(norms, rows, words.T, alpha=-2).argmin(dim=1).cpu().numpy()
    return found

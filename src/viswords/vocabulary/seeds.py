"""Where k-means starts."""

import numpy as np

from viswords.errors import InputError
from viswords.runtime.workers import slices

_MOST_SPREAD_SEEDS = 128
_POINTS_PER_SPREAD_SEED = 16


def distinct_rows(points: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Up to `count` random rows, no two equal: flat regions give thousands of equal descriptors."""
    found: dict[bytes, int] = {}
    order = rng.permutation(len(points))
    for part in slices(len(order), 1024):
        some = np.add(points[order[part]], 0, order="C")  # adding 0 turns -0.0 into 0.0
        keys = some.view(f"V{some[0].nbytes}").ravel().tolist()
        for key, row in zip(keys, order[part].tolist(), strict=True):
            found.setdefault(key, row)
        if len(found) >= count:
            break
    return points[list(found.values())[:count]]


def choose_seeds(
    points: np.ndarray, count: int, rng: np.random.Generator, at_random: bool
) -> np.ndarray:
    """Choose the first centroids.

    If they are few, they are spread out, because missing a cluster would then cost much. If they
    are many, they are chosen at random.
    """
    at_random = at_random or count > _MOST_SPREAD_SEEDS
    pool_size = count if at_random else max(1024, count * _POINTS_PER_SPREAD_SEED)
    pool = distinct_rows(points, pool_size, rng)
    if len(pool) < count:
        flat = " If the images are not blank, check --range." * (len(pool) == 1)
        raise InputError(
            f"There are only {len(pool):,} distinct descriptors (n_samples = {len(points)}) for "
            f"{count:,} words. Ask for fewer words (--words), or use more or larger images.{flat}"
        )
    return pool if at_random else pool[_spread_out(pool.astype(np.float64), count, rng)]


def _spread_out(pool: np.ndarray, count: int, rng: np.random.Generator) -> list[int]:
    """Greedy k-means++: of a few far points, take the one that lowers the error most."""
    pool -= pool.mean(axis=0)
    norms = np.einsum("ij,ij->i", pool, pool)
    chosen = [0]
    errors = (norms + norms[0] - 2 * pool @ pool[0]).clip(1e-300)
    while len(chosen) < count:
        errors[chosen] = 0
        trials = rng.choice(len(pool), 4, p=errors / errors.sum())
        distances = norms + norms[trials, None] - 2 * pool[trials] @ pool.T
        outcomes = np.minimum(errors, distances).clip(1e-300)
        best = outcomes.sum(axis=1).argmin()
        chosen.append(int(trials[best]))
        errors = outcomes[best]
    return chosen

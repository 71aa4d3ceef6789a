"""Which squares of an image become tiles."""

import dataclasses
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Real
from typing import Self

import numpy as np

from viswords.errors import InputError
from viswords.settings import check_whole
from viswords.tiling.defaults import PURITY

ENOUGH = 200
"""A class with fewer tiles than this is made up with spare ones."""
_FINER = 4

CANDIDATE = np.dtype([
    ("is_spare", bool), ("rank", np.int64), ("lot", np.float64), ("source", np.int64),
    ("top", np.int64), ("left", np.int64), ("purity", np.float64),
])  # fmt: skip
"""A square that is mostly one class. Its first three fields give the order of preference."""


@dataclass(frozen=True)
class TileRule:
    """Tiles lie `step` apart and have `purity`. Spare ones need only the other two values."""

    size: int
    step: int
    purity: float
    spare_step: int
    spare_purity: float
    most: int | None

    @classmethod
    def of(cls, size: int, step: int | None, purity: float | None, most: int | None) -> Self:
        """A step or a purity that was asked for holds for the spare tiles too."""
        check_whole("size (--size)", size, least=8)
        for name, value in (("step (--step)", step), ("max_per_class (--max-per-class)", most)):
            if value is not None:
                check_whole(name, value)
        if purity is not None and not (isinstance(purity, Real) and 0.5 <= purity <= 1):
            raise InputError(
                f"purity must be from 0.5 to 1 (or 50% to 100% to --purity), not {purity!r}."
            )
        usual = step or size // 2
        finer = step or usual // next(n for n in range(_FINER, 0, -1) if usual % n == 0)
        rule = cls(size, usual, PURITY, finer, 0.5, most)
        return dataclasses.replace(rule, purity=purity, spare_purity=purity) if purity else rule

    def n_pixels(self, purity: float) -> int:
        """The fewest pixels of its class that a tile may have. It is always more than half."""
        return max(int(np.ceil(purity * self.size**2 - 1e-6)), self.size**2 // 2 + 1)


def square_sums(inside: np.ndarray, tops: np.ndarray, lefts: np.ndarray, size: int) -> np.ndarray:
    """How many pixels are true in each square of a grid."""
    sums = inside
    for starts in (lefts, tops):
        # Sums between the squares' edges come first, as they leave far less to accumulate.
        edges = np.union1d(starts, starts + size)
        between = np.add.reduceat(sums[:, : edges[-1]], edges[:-1], axis=1, dtype=np.int32)
        before = np.pad(between.cumsum(axis=1, dtype=np.int32), ((0, 0), (1, 0)))
        sums = (
            before[:, edges.searchsorted(starts + size)] - before[:, edges.searchsorted(starts)]
        ).T
    return sums


def best_of(candidates: np.ndarray, most: int | None) -> np.ndarray:
    """The preferred candidates of one class in one image, ranked."""
    order = np.lexsort((candidates["lot"], candidates["is_spare"]))
    kept = _within_limits(candidates[order], most)
    kept["rank"] = np.arange(len(kept)) - kept["is_spare"] * np.count_nonzero(~kept["is_spare"])
    return kept


def _within_limits(ordered: np.ndarray, most: int | None) -> np.ndarray:
    return ordered[: max(np.count_nonzero(~ordered["is_spare"]), ENOUGH)][:most].copy()


class Shortlist:
    """The best candidates so far. The images take turns, so that a large one crowds none out."""

    def __init__(self, most: int | None) -> None:
        self._most = most
        self._of_images: dict[str, dict[int, np.ndarray]] = defaultdict(dict)

    def add(self, source: int, found: Iterable[tuple[str, np.ndarray]]) -> None:
        for name, candidates in found:
            earlier = self._of_images[name].get(source, candidates[:0])
            joined = np.concatenate([earlier, candidates])
            self._of_images[name][source] = best_of(joined, self._most)

    def chosen(self) -> dict[str, np.ndarray]:
        chosen = {}
        for name in sorted(self._of_images):
            joined = np.concatenate(list(self._of_images[name].values()))
            order = np.lexsort((joined["lot"], joined["rank"], joined["is_spare"]))
            chosen[name] = _within_limits(joined[order], self._most)
        return chosen

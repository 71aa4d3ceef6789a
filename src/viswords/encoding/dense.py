"""Rows that are already vectors."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from viswords.encoding.store import Vectors
from viswords.runtime.stage import Stage


@dataclass(frozen=True, eq=False)
class DenseMap(Stage):
    width: int

    def reads(self, encoder: object) -> bool:
        return getattr(encoder, "width", None) == self.width

    def fill(self, row: np.ndarray, vector: np.ndarray) -> None:
        vector[:] = row if len(row) else 0

    def sparse(self, rows: Iterable[np.ndarray]) -> Any:
        from scipy.sparse import csr_matrix

        return csr_matrix(Vectors.of(list(rows), self).block(slice(None)))

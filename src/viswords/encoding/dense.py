"""Rows that are already vectors."""

from dataclasses import dataclass

import numpy as np

from viswords.runtime.stage import Stage


@dataclass(frozen=True, eq=False)
class DenseMap(Stage):
    width: int

    def reads(self, encoder: object) -> bool:
        return getattr(encoder, "width", None) == self.width

    def fill(self, row: np.ndarray, vector: np.ndarray) -> None:
        vector[:] = row if len(row) else 0

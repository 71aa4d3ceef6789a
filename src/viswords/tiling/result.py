"""What `tiles` wrote."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from viswords.errors import counted
from viswords.runtime.tabular import Tabular


@dataclass(frozen=True, eq=False, repr=False)
class Tiles(Tabular):
    """A folder of labelled tiles. It stands for its table wherever a path is taken.

    Attributes:
        table (Path): The table that lists the tiles.
        size (int): The side of each tile, in the images' pixels.
        rows (list of dict): The table's rows. Paths start from the table's folder.
        area_shares (dict): Each class's share of all the labelled pixels.

    Examples:
        >>> import numpy as np
        >>> import viswords as vw
        >>> from PIL import Image
        >>> Image.fromarray(np.tri(100, dtype=np.uint8)).save("mask.png")
        >>> cut = vw.tiles("photo.png", "tiles", masks="mask.png", size=50, step=50)
        >>> cut
        <Tiles: 4 tiles of 50 pixels in 2 classes, from 1 image>
        >>> cut.counts
        {'0': 1, '1': 3}
    """

    table: Path
    size: int
    rows: list[dict[str, Any]]
    area_shares: dict[str, float]

    @property
    def counts(self) -> dict[str, int]:
        """The number of tiles of each class that has any."""
        return dict(Counter(row["label"] for row in self.rows))

    def __fspath__(self) -> str:
        return str(self.table)

    def __len__(self) -> int:
        return len(self.rows)

    def headline(self) -> str:
        return (
            f"{counted(len(self), 'tile')} of {self.size} pixels in "
            f"{counted(len(self.counts), 'class', 'classes')}, "
            f"from {counted(len({row['group'] for row in self.rows}), 'image')}"
        )

    def records(self) -> list[dict[str, Any]]:
        return [row | {"path": str(self.table.parent / row["path"])} for row in self.rows]

    def summary(self) -> dict[str, Any]:
        """Sum up the tiles, as ``tiles --json`` does.

        Returns:
            dict: The ``table``, the ``size``, ``n_tiles``, and ``classes``, which has each one's
            ``label``, ``n_tiles``, ``n_images``, mean ``purity`` and ``area_share``.
        """
        by_class: dict[str, list[dict[str, Any]]] = {label: [] for label in self.area_shares}
        for row in self.rows:
            by_class[row["label"]].append(row)
        classes = [
            {
                "label": label,
                "n_tiles": len(rows),
                "n_images": len({row["group"] for row in rows}),
                "purity": sum(row["purity"] for row in rows) / len(rows) if rows else None,
                "area_share": self.area_shares[label],
            }
            for label, rows in by_class.items()
        ]
        return {
            "table": str(self.table),
            "size": self.size,
            "n_tiles": len(self),
            "classes": classes,
        }

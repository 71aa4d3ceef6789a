"""The ways of shrinking a vocabulary, and the controls that they are judged against."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from viswords.settings import CONTROLS, Settings
from viswords.training.trial import Trial


class Shrinking(NamedTuple):
    """A method at a size. A suffix after a space names a variant of the method."""

    method: str
    size: int

    @property
    def changes(self) -> dict[str, object]:
        """The settings that it changes."""
        method = self.method.split()[0]
        if method == "all":
            return {}
        if method == "kmeans":
            return {"n_words": self.size}
        if method.startswith("topics-"):
            return {"n_topics": self.size, "topics_by": method.removeprefix("topics-")}
        return {"keep": self.size, "rank_by": method}

    def paper_trial(
        self, settings: Settings, train: np.ndarray, word_images: np.ndarray | None = None
    ) -> Trial:
        return Trial(
            settings.replace(**self.changes),
            train,
            rebalance=False,
            word_images=word_images,
            drop_words=self.method.endswith("(dropped)"),
            random_start=self.method.endswith("(random start)"),
        )


def with_controls(methods: Iterable[str], sizes: Iterable[int], n_words: int) -> list[Shrinking]:
    """All words first, and at each size the controls before the methods."""
    names = [name for name in dict.fromkeys([*CONTROLS, *methods]) if name != "all"]
    shrunk = [Shrinking(name, size) for size in sorted(set(sizes)) for name in names]
    return [Shrinking("all", n_words), *shrunk]

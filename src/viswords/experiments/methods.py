"""The ways of shrinking a vocabulary, and the controls that they are judged against."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from viswords.settings import CONTROLS, Settings
from viswords.training.workshop import Trial


def changes_for(method: str, size: int) -> dict[str, Any]:
    """The settings that `method` changes. A suffix after a space names a variant of it."""
    method = method.split()[0]
    if method == "all":
        return {}
    if method == "kmeans":
        return {"n_words": size}
    if method.startswith("topics-"):
        return {"n_topics": size, "topics_by": method.removeprefix("topics-")}
    return {"keep": size, "rank_by": method}


def trial_for(
    method: str,
    size: int,
    settings: Settings,
    train: np.ndarray,
    word_images: np.ndarray | None = None,
) -> Trial:
    return Trial(
        settings.replace(**changes_for(method, size)),
        train,
        word_images,
        drop_words=method.endswith("(dropped)"),
        random_start=method.endswith("(random start)"),
    )


def with_controls(
    methods: Iterable[str], sizes: Iterable[int], n_words: int, controls: Iterable[str] = CONTROLS
) -> list[tuple[str, int]]:
    """(method, size) pairs: all words first, and at each size the controls before the methods."""
    names = [name for name in dict.fromkeys([*controls, *methods]) if name != "all"]
    return [("all", n_words), *((name, size) for size in sorted(set(sizes)) for name in names)]

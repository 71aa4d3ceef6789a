"""Training a nearest-neighbour classifier."""

import numpy as np

from viswords.data.labelled import Labels
from viswords.encoding.store import Vectors
from viswords.errors import InputError
from viswords.model.neighbours import NeighbourClassifier, vote
from viswords.runtime.workers import Threads, slices
from viswords.validation.metrics import headline_score

_MOST_NEIGHBOURS_TRIED = 30
_MOST_IMAGES_LEFT_OUT = 5000


def fit_knn(
    vectors: Vectors,
    labels: Labels,
    k: int | str,
    groups: np.ndarray,
    validate: bool,
    rng: np.random.Generator,
    threads: Threads,
) -> tuple[NeighbourClassifier, np.ndarray, np.ndarray]:
    """Give the classifier, the images that were left out in turn, and their scores.

    An image is left out together with its group. "auto" takes the smallest k that does best then.
    """
    if k != "auto" and int(k) > len(vectors):
        raise InputError(
            f"n_neighbours (--neighbours) is {k}, but there are only {len(vectors)} training "
            "images. Lower it."
        )
    most = min(_MOST_NEIGHBOURS_TRIED, len(vectors)) if k == "auto" else int(k)
    classifier = NeighbourClassifier.of(vectors, labels.member, most)
    if k != "auto" and not validate:
        return classifier, np.empty(0, np.intp), np.empty((0, len(labels.classes)))
    rows = np.sort(rng.permutation(len(vectors))[:_MOST_IMAGES_LEFT_OUT])

    def search(part: slice) -> tuple[np.ndarray, np.ndarray]:
        same_group = groups[rows[part], None] == groups
        return classifier.neighbours(vectors.block(rows[part]), most, same_group)

    found = threads.map(search, slices(len(rows), vectors.rows_within(1 << 27, 256)))
    near, distances = (np.concatenate(parts) for parts in zip(*found, strict=True))

    def scores(count: int) -> np.ndarray:
        return vote(near[:, :count], distances[:, :count], labels.member)

    if k == "auto":
        truth = labels.take(rows)
        best = max(range(1, most + 1), key=lambda count: headline_score(truth, scores(count)))
        classifier = classifier.with_k(best)
    return classifier, rows, scores(classifier.k)

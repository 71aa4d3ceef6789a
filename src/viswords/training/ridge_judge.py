"""Judging a Gram matrix by ridge regression, whose held-out answers follow from one inverse.

That ranks candidates much as the SVM would, at a small part of its cost.
"""

import numpy as np

from viswords.data.labelled import Labels
from viswords.runtime.thread_limits import single_threaded_libraries
from viswords.validation.splits import is_imbalanced

_RIDGE, _SOFTNESS = 0.25, 0.2


class RidgeJudge:
    """Says, smoothly from 0 to 1, whether each image is right when its group is held out."""

    def __init__(self, labels: Labels, groups: np.ndarray) -> None:
        from scipy.linalg import lapack

        single_threaded_libraries.include_new()
        self._lapack = lapack
        self._truth = labels.indicator[:, labels.indicator.any(axis=0)]
        self._class_by_class = labels.multilabel or is_imbalanced(labels)
        numbers, sizes = np.unique(groups, return_counts=True)
        self._groups = [np.flatnonzero(groups == number) for number in numbers[sizes > 1]]

    def credits(self, gram: np.ndarray) -> np.ndarray:
        scores, truth = self.held_out_scores(gram), self._truth
        if not self._class_by_class:
            return _soft(scores[truth] - np.where(truth, -np.inf, scores).max(axis=1))
        # Each class gets its own threshold, and its positives weigh as much as its negatives.
        weights = np.where(truth, 1 / truth.sum(axis=0), 1 / (~truth).sum(axis=0).clip(1)) / 2
        scores = scores - (weights * scores).sum(axis=0)
        margins = np.where(truth, scores, -scores) / scores.std(axis=0).clip(1e-12)
        return np.asarray((weights * _soft(margins)).sum(axis=1))

    def held_out_scores(self, gram: np.ndarray) -> np.ndarray:
        """Only the lower triangle of `gram` is read, and it is overwritten."""
        gram += 1  # a constant feature gives the regression its bias
        gram.flat[:: len(gram) + 1] += _RIDGE
        upper = self._lapack.spotrf(gram.T, lower=0, overwrite_a=1)[0]
        root = self._lapack.strtri(upper, lower=0, overwrite_c=1)[0]  # root @ root.T is the inverse
        targets = self._truth.astype(np.float32)
        duals = root @ (root.T @ targets)
        residuals = duals / np.einsum("ij,ij->i", root, root)[:, None]
        for group in self._groups:
            residuals[group] = np.linalg.solve(root[group] @ root[group].T, duals[group])
        return np.asarray(targets - residuals)


def _soft(margins: np.ndarray) -> np.ndarray:
    return np.asarray((1 + np.tanh(margins / (2 * _SOFTNESS * margins.std() + 1e-12))) / 2)

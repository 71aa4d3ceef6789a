"""What the estimators share."""

import copy
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_non_negative, validate_data

from viswords.data.inputs import RandomStateLike
from viswords.features.base import Extractor
from viswords.settings import RUNTIME_OPTIONS
from viswords.words.counts import CountMatrix, CountsLike

type FeaturesLike = str | Extractor | Sequence[str | Extractor]
"""A kind of descriptor by name or as an extractor, or a list of them."""


class ImageEstimator(BaseEstimator):
    """An estimator that takes images, and may hold a Dask client."""

    def __sklearn_clone__(self) -> Self:
        """A client is a live connection, which cannot be copied, so clones share it."""
        params = self.get_params(deep=False)
        scheduler = params.pop("scheduler")
        copies = {name: clone(value, safe=False) for name, value in params.items()}
        twin = type(self)(**copies, scheduler=scheduler)
        for name in ("_metadata_request", "_sklearn_output_config"):
            if hasattr(self, name):
                setattr(twin, name, copy.deepcopy(getattr(self, name)))
        return twin

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        tags.input_tags.three_d_array = tags.input_tags.string = True
        return tags


def seed_of(random_state: RandomStateLike) -> int:
    """A whole number from any of scikit-learn's or NumPy's ways to give randomness."""
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(2**31))
    if random_state is None or isinstance(random_state, np.random.RandomState):
        return int(check_random_state(random_state).randint(2**31 - 1))
    return int(random_state) if isinstance(random_state, np.integer) else random_state


def checked_counts(estimator: BaseEstimator, counts: CountsLike, reset: bool) -> CountMatrix:
    matrix: CountMatrix = validate_data(estimator, counts, reset=reset, accept_sparse="csr")
    check_non_negative(matrix, type(estimator).__name__)
    return matrix


def tag_as_taking_counts(tags: Tags, needs_labels: bool) -> Tags:
    tags.input_tags.sparse = tags.input_tags.positive_only = True
    tags.target_tags.required = needs_labels
    tags.transformer_tags.preserves_dtype = ["float64", "float32"]
    return tags


def model_settings(params: dict[str, Any]) -> dict[str, Any]:
    """The parameters that decide the result, as `Settings.of` takes them."""
    chosen = {name: value for name, value in params.items() if name not in RUNTIME_OPTIONS}
    return chosen | {"random_state": seed_of(params["random_state"])}

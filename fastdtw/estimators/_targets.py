"""Validation and scoring of the targets of classifiers and regressors."""

from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils import assert_all_finite, check_consistent_length, column_or_1d
from sklearn.utils.multiclass import check_classification_targets

from fastdtw._inputs.adapters import get_library, unwrap_input
from fastdtw._inputs.collection import Collection
from fastdtw._inputs.dataframes.ids import reorder_by_id
from fastdtw._inputs.stacking import is_keyed_or_nested
from fastdtw._typing import CollectionLike, IndexArray
from fastdtw.estimators._base import check_any_observed


class SeriesClassifierMixin(ClassifierMixin):
    """A `ClassifierMixin` whose `score` matches labels to series by id."""

    def score(self, X: CollectionLike, y: Any, sample_weight: Any = None) -> float:
        """Compute the accuracy. If X has ids, y and `sample_weight` are matched by id where they have ids too.

        With `missing`, the series with no observed frame are excluded.
        """
        return super().score(*_select_scored_samples(self, X, y, sample_weight))


class SeriesRegressorMixin(RegressorMixin):
    """A `RegressorMixin` whose `score` matches targets to series by id."""

    def score(self, X: CollectionLike, y: Any, sample_weight: Any = None) -> float:
        """Compute the R² score. If X has ids, y and `sample_weight` are matched by id where they have ids too.

        With `missing`, the series with no observed frame are excluded.
        """
        return super().score(*_select_scored_samples(self, X, y, sample_weight))


def encode_classes(y: Any, series: Collection) -> tuple[np.ndarray, IndexArray]:
    """Return the sorted classes of y, and the index of each series' class."""
    y = reorder_by_id(series, _unwrap_tensor(y), "y")
    if not _is_label_array(y):
        y = column_or_1d(y, warn=True)
        assert_all_finite(y, input_name="y")
        check_classification_targets(y)
    check_target_count(y, len(series))
    classes = np.unique(y)
    return classes, classes.searchsorted(y)


def check_target_count(y: np.ndarray, series_count: int) -> None:
    """Raise ValueError unless y has one entry per series."""
    if len(y) != series_count:
        raise ValueError(f"y must have one entry for each of the {series_count} series in X, got {len(y)}")


def _select_scored_samples(
    estimator: Any, X: CollectionLike, y: Any, sample_weight: Any
) -> tuple[CollectionLike, Any, Any]:
    """Match y and `sample_weight` to X by id, and drop the series that `estimator` has no prediction for."""
    y = _unwrap_tensor(y)
    sample_weight = _unwrap_tensor(sample_weight)
    accepts_gaps = estimator._get_missing_policy().accepts_gaps
    if X is None or not (accepts_gaps or get_library(X) == "pandas" or is_keyed_or_nested(X)):
        return X, y, sample_weight
    series = estimator._read_queries(X)
    y = reorder_by_id(series, y, "y")
    sample_weight = reorder_by_id(series, sample_weight, "sample_weight")
    if not (accepts_gaps and series.unobserved_mask.any()):
        return series, y, sample_weight
    check_target_count(y, len(series))
    check_consistent_length(y, sample_weight)
    check_any_observed(series)
    indices = np.flatnonzero(~series.unobserved_mask)
    if sample_weight is not None:
        sample_weight = np.asarray(sample_weight)[indices]
    return series.take(indices), np.asarray(y)[indices], sample_weight


def _unwrap_tensor(values: Any) -> Any:
    """Convert a PyTorch tensor, which scikit-learn rejects if it requires gradients or is bfloat16."""
    return unwrap_input(values) if get_library(values) == "torch" else values


def _is_label_array(y: Any) -> bool:
    """Return whether y is a 1-D array of discrete labels, which can skip scikit-learn's slower validation."""
    if type(y) is not np.ndarray or y.ndim != 1:
        return False
    return y.dtype.kind in "biuU" or (y.dtype == np.float64 and all(map(float.is_integer, y.tolist())))

"""Conversion of per-series labels and weights."""

from typing import Any

import numpy as np

from fastdtw._inputs.adapters import get_library, unwrap_input
from fastdtw._inputs.collection import Collection
from fastdtw._inputs.dataframes.ids import reorder_by_id
from fastdtw._inputs.series import to_finite_array
from fastdtw._typing import FloatArray, IndexArray, SeriesLike


def encode_labels(labels: Any, name: str, collection: Collection) -> tuple[np.ndarray, IndexArray]:
    """Return the sorted unique labels and, for each series, the index of its label among them."""
    if get_library(labels) != "pandas":  # a pandas object keeps its index and its integer labels
        labels = unwrap_input(labels)
    is_clustering = isinstance(labels, np.ndarray) and labels.dtype.kind == "i"  # `labels_` is in the series' order
    values = np.asarray(reorder_by_id(collection, labels, name, allows_positional_match=is_clustering))
    _check_entry_count(values, name, len(collection))
    try:
        unique_labels, codes = np.unique(values, return_inverse=True)
        if (unique_labels == unique_labels).all():  # false for NaN
            return unique_labels, codes
    except TypeError:  # the labels cannot be sorted
        pass
    raise ValueError(f"{name} must be all numbers or all strings, with none missing; got {values!r:.200}")


def read_weights(weights: SeriesLike, name: str, collection: Collection) -> FloatArray:
    """Return one nonnegative weight per series. None gives unit weights."""
    if weights is None:
        return np.ones(len(collection))
    values = to_finite_array(reorder_by_id(collection, weights, name), name)
    _check_entry_count(values, name, len(collection))
    if values.min() < 0 or values.max() == 0:
        raise ValueError(f"{name} must be >= 0 and not all zero, but {name}[{values.argmin()}] is {values.min()}")
    return values


def rescale_weights(weights: FloatArray) -> FloatArray:
    """Scale the maximum into [0.5, 1) to prevent overflow. The factor is a power of two, so ratios stay exact."""
    return np.ldexp(weights, -np.frexp(weights.max())[1])


def _check_entry_count(values: np.ndarray, name: str, series_count: int) -> None:
    if values.shape != (series_count,):
        raise ValueError(f"{name} must have one entry for each of the {series_count} series, got shape {values.shape}")

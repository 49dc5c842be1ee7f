"""Layout detection for model input, which may be one sequence of frames or a collection of sequences."""

from collections.abc import Mapping, ValuesView
from typing import Any

import numpy as np

from fastdtw._inputs.adapters import unwrap_input
from fastdtw._inputs.collection import Collection, read_collection
from fastdtw._inputs.dataframes.groups import is_group_by, is_long_table
from fastdtw._inputs.missing import MissingPolicy
from fastdtw._inputs.stacking import is_keyed_or_nested


def is_sequence_collection(X: Any, channel_count: int | None, lengths: Any = None) -> bool:
    """Return whether `X` is unambiguously a collection of sequences.

    The model's `channel_count`, if known, disambiguates a list of vectors.
    """
    if lengths is not None and is_long_table(X) and not is_group_by(X):  # explicit lengths override the index
        return False
    if not isinstance(X, (list, tuple)) or not X:
        if type(X) is np.ndarray and X.ndim == 1 and X.dtype == object:
            return is_sequence_collection(list(X), channel_count)
        return isinstance(X, (Collection, ValuesView)) or _is_stacked(X) or is_keyed_or_nested(X)
    if isinstance(X[0], (list, tuple)):
        return len(X[0]) > 0 and np.ndim(X[0][0]) > 0
    if np.ndim(X[0]) != 1:
        return np.ndim(X[0]) > 1
    # Each vector is either one frame or one univariate sequence.
    vector_length = len(X[0])
    if any(np.shape(vector) != (vector_length,) for vector in X):
        return channel_count in (None, 1)
    return channel_count == 1 and vector_length > 1


def select_nan_policy(X: Any) -> MissingPolicy:
    """Select the NaN policy for a collection: trailing NaN is padding in a stacked array, and otherwise missing."""
    return MissingPolicy.ALLOW_UNPADDED if _is_stacked(X) else MissingPolicy.ALLOW


def contains_strings(values: Any) -> bool:
    """Return whether `values` contains strings, which NumPy would parse as numbers ("0120" as 120)."""
    if is_group_by(values):
        return read_collection(values, "X", missing=MissingPolicy.ALLOW).dtype.kind in "OSTU"
    if isinstance(values, Mapping):
        values = list(values.values())
    elif hasattr(values, "__array__") and not np.isscalar(values):
        values = np.asarray(unwrap_input(values)).flat[:1].tolist()
    if isinstance(values, (list, tuple)):
        return bool(values) and contains_strings(values[0])
    return isinstance(values, (str, bytes))


def get_row_lengths(X: Any) -> set[int]:
    """Return the distinct row lengths of a nested list, or an empty set for any other input."""
    is_nested = isinstance(X, (list, tuple)) and all(isinstance(row, (list, tuple)) for row in X)
    return set(map(len, X)) if is_nested else set()


def _is_stacked(X: Any) -> bool:
    """Return whether `X` is one array with axes for the sequences, the frames and at least one for the channels."""
    return getattr(X, "ndim", 0) >= 3

"""Conversion of transformed series back to the container type and labels of the input."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from fastdtw._inputs.collection import Collection
from fastdtw._inputs.dataframes.groups import find_groups, is_group_by, is_long_table
from fastdtw._inputs.series_collection import SeriesCollection, replace_frames
from fastdtw._inputs.stacking import extract_series_list
from fastdtw._typing import CollectionLike


def restore_input_format(X: CollectionLike, series: Collection) -> CollectionLike:
    """Return `series` in the format of X, from which it was read with its padding. A group-by becomes a dict."""
    if isinstance(X, SeriesCollection):
        return replace_frames(X, series.frames)
    if isinstance(X, Mapping):
        return {key: _copy_pandas_labels(item, values) for (key, item), values in zip(X.items(), series, strict=True)}
    if is_group_by(X):
        return dict(zip(np.asarray(series.ids), series, strict=True))
    items = extract_series_list(X, "X")
    if items is None and is_long_table(X):
        return _copy_pandas_labels(X, series.frames[find_groups(X, "X").rows.argsort()])
    if items is None or _is_rectangular_list(X):
        return _copy_pandas_labels(X, series.frames.reshape(len(series), -1, *series.frame_shape))
    results = [_copy_pandas_labels(item, values) for item, values in zip(items, series, strict=True)]
    if getattr(X, "ndim", None) == 1:  # An object array or a pandas Series, with one series per entry.
        return _copy_pandas_labels(X, np.fromiter(results, object))
    if hasattr(X, "iloc"):  # A DataFrame with a series in each cell. Several columns are the channels.
        cells = results if X.shape[1] == 1 else [channel for values in results for channel in values.T]
        return _copy_pandas_labels(X, np.fromiter(cells, object).reshape(X.shape))
    return results


def _is_rectangular_list(X: CollectionLike) -> bool:
    """Return whether X is a list or tuple of lists or tuples of equal length."""
    is_nested = isinstance(X, (list, tuple)) and all(isinstance(item, (list, tuple)) for item in X)
    return is_nested and len(set(map(len, X))) == 1


def _copy_pandas_labels(original: Any, values: np.ndarray) -> Any:
    """Wrap `values` with the index and the names of `original`, if that is a pandas object."""
    if not hasattr(original, "iloc"):
        return values
    if original.ndim == 1:
        return type(original)(values.reshape(-1), index=original.index, name=original.name)
    return type(original)(values, index=original.index, columns=original.columns)

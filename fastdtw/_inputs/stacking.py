"""Detection of the format of a collection, and concatenation of its series into one array."""

from collections.abc import Iterator, Mapping, Sequence, ValuesView
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from fastdtw._inputs.adapters import get_library, unwrap_input
from fastdtw._inputs.dataframes.columns import check_columns, get_columns
from fastdtw._inputs.dataframes.conversion import convert_dataframe
from fastdtw._inputs.dataframes.groups import Groups, find_groups, is_group_by, is_long_table
from fastdtw._inputs.dataframes.key_columns import check_no_key_columns, check_no_time_channel
from fastdtw._inputs.dataframes.sort_keys import IdContext
from fastdtw._inputs.dataframes.time_order import find_time_order, is_time_index, sort_by_time
from fastdtw._inputs.dataframes.times import convert_unit, find_common_unit
from fastdtw._inputs.dimensions import infer_xarray_collection
from fastdtw._inputs.messages import format_item
from fastdtw._inputs.series import (
    Series,
    check_dense,
    check_not_empty,
    create_channel_mismatch_error,
    read_series,
)
from fastdtw._inputs.series_collection import SeriesCollection, get_contents
from fastdtw._typing import CollectionLike, FloatArray, IndexArray

_FORMATS_HINT = "a collection is (count, n), (count, n, channels), a list or dict of series, or a SeriesCollection"


class StackedSeries(NamedTuple):
    """Concatenated series, before the missing-value policy is applied."""

    frames: FloatArray  # (frame_count, *frame_shape); masked if any series was
    lengths: IndexArray
    dtype: np.dtype  # before conversion
    ids: list[Any] | np.ndarray | None = None
    columns: list[Any] | None = None  # the channel names
    time_columns: list[Any] | None = None  # the column names of a table with one series per row
    id_context: IdContext | None = None


def stack_series(values: CollectionLike, name: str) -> StackedSeries:
    """Concatenate the series of a collection in any accepted format."""
    if type(values) is np.ndarray and values.dtype.kind != "O":  # fast path: format detection is comparatively slow
        return _stack_array(values, name)
    values = _convert_xarray(unwrap_input(values), name)
    if isinstance(values, SeriesCollection):
        return _stack_labeled_series(values, name)
    _check_supported_format(values, name)
    if isinstance(values, Mapping):
        return _stack_list(list(values.values()), name, ids=list(values))
    if not is_group_by(values) and (items := extract_series_list(values, name)) is not None:
        stacked = _stack_list(items, name)
        columns = get_columns(values)  # several list columns are the channels
        return stacked._replace(columns=columns) if columns and len(columns) > 1 else stacked
    if is_long_table(values):
        return _stack_groups(values, name)
    return _stack_array(values, name)


def is_keyed_or_nested(values: Any) -> bool:
    """Return whether `values` can only be a collection, unlike a list or an array, which may be a single series."""
    if get_library(values) == "xarray":
        return len(values.dims) > 1 and hasattr(values, "data_vars")
    if isinstance(values, (Mapping, SeriesCollection)):
        return True
    return is_long_table(values) or _get_nested_cells(values) is not None


def sort_collection_by_time(values: CollectionLike, name: str) -> CollectionLike:
    """Sort each series as `stack_series` does, and keep the format. xarray input may become a `SeriesCollection`."""
    values = _convert_xarray(unwrap_input(values), name)
    if isinstance(values, Mapping):
        return {key: sort_by_time(item, format_item(name, key)) for key, item in values.items()}
    if isinstance(values, (list, tuple, ValuesView)):
        return [sort_by_time(item, format_item(name, index)) for index, item in enumerate(values)]
    if getattr(values, "ndim", None) == 1 and (items := extract_series_list(values, name)) is not None:
        cells = np.fromiter(sort_collection_by_time(items, name), object, len(items))
        return type(values)(cells, values.index, name=values.name) if hasattr(values, "iloc") else cells
    return values if is_long_table(values) else _sort_time_columns(values, name)


def extract_series_list(values: CollectionLike, name: str) -> list[Any] | None:
    """Return the series of an iterable, a list column, or a table with one list column per channel; otherwise None."""
    if isinstance(values, (Sequence, Iterator, ValuesView)) and not isinstance(values, (str, bytes)):
        return list(values)
    cells = _get_nested_cells(values)
    if cells is None:
        return None
    if cells.size == len(cells):
        return cells.ravel().tolist()
    for row_index, row in enumerate(cells):
        shapes = {np.shape(cell) for cell in row}
        if len(shapes) > 1:
            raise ValueError(
                f"{name} has a series in each cell, so its columns are channels, but row {row_index} has cells of "
                f"shapes {sorted(shapes)}; select list columns of equal lengths, such as {name}['value']"
            )
    return [np.column_stack(list(row)) for row in cells]


def _convert_xarray(values: CollectionLike, name: str) -> CollectionLike:
    """Convert an xarray object with a time dimension to a `SeriesCollection`. Other input is returned as is."""
    if get_library(values) != "xarray" or not hasattr(values, "indexes"):
        return values
    contents = infer_xarray_collection(values, name)
    return values if contents is None else SeriesCollection(contents)


def _sort_time_columns(values: CollectionLike, name: str) -> CollectionLike:
    """Sort the columns of a pandas table with one series per row, if they are times."""
    if get_library(values) != "pandas" or not hasattr(type(values), "columns"):
        return values
    order = find_time_order(values.columns, f"{name}.T")
    return values if order is None else values.iloc[:, order]


def _stack_labeled_series(collection: SeriesCollection, name: str) -> StackedSeries:
    if not len(collection):
        raise _create_empty_collection_error(name)
    contents = get_contents(collection)
    return StackedSeries(
        contents.frames,
        contents.lengths,
        contents.dtype,
        contents.ids,
        contents.channel_names,
        None,
        contents.id_context,
    )


def _check_supported_format(values: Any, name: str) -> None:
    """Reject the formats that need one explicit conversion: sparse arrays, lazy tables and (key, series) pairs."""
    check_dense(values, name)
    values_type = type(values)
    if hasattr(values_type, "collect_schema") and not hasattr(values_type, "shape"):
        raise TypeError(f"{name} is a lazy table; pass {name}.collect()")
    is_resampler = hasattr(values_type, "ohlc") and not is_group_by(values)
    first_item = values[0] if isinstance(values, list) and values else None
    has_group_pairs = isinstance(first_item, tuple) and [hasattr(part, "iloc") for part in first_item] == [False, True]
    if is_resampler or has_group_pairs:
        raise TypeError(f"{name} contains (key, series) pairs; pass {{key: s for key, s in {name} if len(s)}}")


def _get_nested_cells(values: Any) -> np.ndarray | None:
    """Return the 1-D or 2-D object array of a column or table whose cells are series; otherwise None."""
    values = unwrap_input(values)
    if isinstance(values, (list, tuple)) or (isinstance(values, np.ndarray) and values.dtype.kind != "O"):
        return None
    if not hasattr(values, "__array__"):
        return None
    convert: Any = convert_dataframe if hasattr(values, "columns") else np.asarray
    sample = convert(values.head(1) if hasattr(values, "head") else values)  # avoids converting a numeric table twice
    if sample.dtype.kind != "O" or sample.ndim not in (1, 2):
        return None
    cells = convert(values)
    inspected_cells = islice(cells.flat, None if cells.ndim == 1 else cells.shape[1])  # a column, or the first row
    if any(hasattr(cell, "__len__") and not isinstance(cell, (str, bytes, Mapping)) for cell in inspected_cells):
        return cells
    return None


def _stack_array(values: CollectionLike, name: str) -> StackedSeries:
    """Stack an array of shape (count, n, *frame_shape), or a table with one series per row."""
    is_table = hasattr(values, "columns")
    if is_table and is_time_index(getattr(values, "index", None)):
        raise ValueError(
            f"{name} is a table with a time index, which is ambiguous. If each row is a series, such as "
            f"one day, pass {name}.to_numpy(); if each column is a series, pass {name}.T.to_numpy(). "
            f"For a single series with several channels, pass [{name}]"
        )
    try:
        array, time_columns, dtype = read_series(_sort_time_columns(values, name), name, sort=False)
    except ValueError as error:
        if not is_table:
            raise error if hasattr(values, "dtype") else ValueError(f"{error}; {_FORMATS_HINT}") from None
        raise ValueError(
            f"{error}. Each row of a table is read as a series, so drop any other columns; if it has a row per "
            f"frame, pass SeriesCollection.from_long({name}, id='id', time='time')"
        ) from None
    except TypeError as error:
        raise error if hasattr(values, "dtype") else TypeError(f"{error}; {_FORMATS_HINT}") from None
    if array.ndim == 1 and array.size > 0:
        raise _create_single_series_error(name)
    check_not_empty(array, name)
    if time_columns is not None:
        check_no_key_columns(array, time_columns, name)
    series_count, length = array.shape[:2]
    frames = array.reshape(series_count * length, *array.shape[2:])
    return StackedSeries(frames, np.full(series_count, length, np.intp), dtype, time_columns=time_columns)


def _stack_groups(values: CollectionLike, name: str) -> StackedSeries:
    """Stack the series of a long table."""
    groups = find_groups(values, name)
    if not groups.ids:
        raise _create_empty_collection_error(name)
    try:
        frames, columns, dtype = read_series(groups.table, name, sort=False)
    except ValueError as error:
        columns = get_columns(groups.table)
        hint = (
            f". Each of {columns} is a channel, so select the value columns, or use SeriesCollection.from_long"
            if columns
            else ""
        )
        raise ValueError(f"{_find_group_error(groups, name) or error}{hint}") from None
    check_not_empty(frames, name)
    frames = frames[groups.rows]
    if columns is not None and is_group_by(values):
        check_no_time_channel(values, groups, frames, columns, name)
    return StackedSeries(frames, groups.lengths, dtype, groups.ids, columns, None, groups.id_context)


def _find_group_error(groups: Groups, name: str) -> ValueError | None:
    """Convert the groups one by one, and return the first error, which names the group's id."""
    indexer = getattr(groups.table, "iloc", groups.table)
    for series_id, rows in zip(groups.ids, np.split(groups.rows, groups.lengths.cumsum()[:-1]), strict=True):
        try:
            read_series(indexer[rows], format_item(name, series_id), sort=False)
        except ValueError as error:
            return error
    return None


def _stack_list(items: list[Any], name: str, ids: list[Any] | None = None) -> StackedSeries:
    """Stack a list of series, which may differ in length, type and time unit."""
    if not items:
        raise _create_empty_collection_error(name)
    if np.isscalar(items[0]) and ids is None:
        raise _create_single_series_error(name)
    if _are_homogeneous_arrays(items):  # fast path: several times faster than converting each series
        lengths = np.fromiter(map(len, items), np.intp, len(items))
        if lengths.all():
            frames = np.empty((lengths.sum(), *items[0].shape[1:]))  # without `out`, NumPy may choose Fortran order
            return StackedSeries(np.concatenate(items, out=frames), lengths, items[0].dtype, ids)

    labels = [format_item(name, key) for key in ids or range(len(items))]
    series_list = [_read_item(item, label) for item, label in zip(items, labels, strict=True)]
    columns = _find_common_columns(series_list, labels)
    unit = find_common_unit((label, series.unit) for label, series in zip(labels, series_list, strict=True))
    arrays = [convert_unit(series.values, series.unit, unit, name) for series in series_list]
    if any(array.ndim > 1 for array in arrays):
        arrays = [array[:, None] if array.ndim == 1 else array for array in arrays]
        for array, series, label in zip(arrays, series_list, labels, strict=True):
            if array.shape[1:] != arrays[0].shape[1:]:
                raise create_channel_mismatch_error(series_list[0].values, series.values, (labels[0], label))
    concatenate = np.concatenate if all(type(array) is np.ndarray for array in arrays) else np.ma.concatenate
    dtypes = {series.dtype for series in series_list}
    dtype = np.dtype(unit or (dtypes.pop() if len(dtypes) == 1 else np.float64))
    lengths = np.fromiter(map(len, arrays), np.intp, len(arrays))
    return StackedSeries(concatenate(arrays), lengths, dtype, ids, columns)


def _are_homogeneous_arrays(items: list[Any]) -> bool:
    """Return whether all items are real-valued ndarrays with one dtype and one nonempty frame shape."""
    if not set(map(type, items)) <= {np.ndarray, np.memmap}:
        return False
    (dtype, ndim, frame_shape), *others = {(item.dtype, item.ndim, item.shape[1:]) for item in items}
    return not others and np.can_cast(dtype, np.float64) and ndim > 0 and 0 not in frame_shape


def _read_item(item: Any, name: str) -> Series:
    """Convert one series of a list, and check its shape."""
    is_array_of_frames = type(item) is np.ndarray and item.dtype.kind == "O" and item.ndim == 1  # Arrow's nested lists
    series = read_series(item.tolist() if is_array_of_frames else item, name)
    check_not_empty(series.values, name)
    return series


def _find_common_columns(series_list: list[Series], labels: list[str]) -> list[Any] | None:
    """Return the columns of the first DataFrame, after checking each one against those that share a column name."""
    first_index_by_column: dict[Any, int] = {}
    for index, series in enumerate(series_list):
        for first_index in {first_index_by_column.setdefault(column, index) for column in series.columns or ()}:
            check_columns(series.columns, series_list[first_index].columns, (labels[index], labels[first_index]))
    return next((series.columns for series in series_list if series.columns), None)


def _create_empty_collection_error(name: str) -> ValueError:
    return ValueError(f"{name} must not be empty: it has no series")


def _create_single_series_error(name: str) -> ValueError:
    return ValueError(f"{name} looks like a single series, but {_FORMATS_HINT}; pass [{name}] for a collection of one")

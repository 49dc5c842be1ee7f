"""Conversion of a pandas, polars or Arrow table with named id and time columns, for `SeriesCollection.from_long`."""

import sys
from typing import Any

import narwhals as nw
import numpy as np

from fastdtw._inputs.adapters import get_library, unwrap_input
from fastdtw._inputs.dataframes.sort_keys import (
    combine_keys,
    create_id_context,
    encode_by_appearance,
    encode_ranks,
    sort_rows,
)
from fastdtw._inputs.labeled import LabeledSeries, convert_time_index, create_text_time_error
from fastdtw._inputs.series import Series, read_series
from fastdtw._typing import IndexArray


def read_long_table(
    table: Any, id_names: list[Any], time_name: Any, value_names: list[Any] | None, shared_time: bool
) -> LabeledSeries:
    """Sort the rows by id, in order of first appearance, and then by time. `value_names` defaults to other columns."""
    key_names = [*id_names, time_name]
    frame = _wrap_table(table, key_names)
    if value_names is None:
        value_names = [column for column in frame.columns if column not in key_names]
    _check_columns(frame, {"id": id_names, "time": [time_name], "values": value_names})
    values = _read_values(frame, value_names)
    times, time_keys = _read_times(frame.get_column(time_name))
    id_codes = _encode_ids([frame.get_column(id_name) for id_name in id_names])

    rows, repeated_rows = sort_rows(combine_keys(id_codes, time_keys))
    if len(repeated_rows):
        raise ValueError(
            f"table must have one row for each {tuple(key_names)}, but has {len(repeated_rows)} repeated row(s), such "
            f"as {_get_keys(frame, key_names, repeated_rows[:1])[0]}; drop or aggregate them, or add a column to id="
        )
    lengths = np.bincount(id_codes)
    ids = _get_keys(frame, id_names, rows[lengths.cumsum() - lengths])
    if shared_time:
        time_codes, time_rows = _find_shared_times(time_keys)
        frames = np.full((len(ids) * len(time_rows), *values.values.shape[1:]), np.nan)
        frames[id_codes * len(time_rows) + time_codes] = values.values
        lengths = np.full(len(ids), len(time_rows), np.intp)
        times = times[time_rows]
    else:
        frames = values.values.take(rows, axis=0)
        times = times.take(rows)
    id_array = np.fromiter(ids, object, len(ids))
    id_context = create_id_context(id_codes, ids)
    return LabeledSeries(
        frames, lengths, values.dtype, id_array, value_names, time_name, times, shared_time, id_context
    )


def _wrap_table(table: Any, key_names: list[Any]) -> nw.DataFrame[Any]:
    """Wrap an eager table. The levels of a pandas index that `key_names` refers to become columns."""
    if get_library(table) == "narwhals":
        table = unwrap_input(table)
    if hasattr(type(table), "iloc"):
        table = table.to_frame() if table.ndim == 1 else table
        levels = [name for name in key_names if name in table.index.names and name not in table.columns]
        table = table.reset_index(levels) if levels else table
    elif get_library(table) == "pyarrow" and isinstance(table, sys.modules["pyarrow"].RecordBatch):
        table = sys.modules["pyarrow"].Table.from_batches([table])
    frame = nw.from_native(table, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        raise TypeError("table is a lazy table; pass table.collect()")
    if not isinstance(frame, nw.DataFrame):
        raise TypeError(f"table must be a pandas, polars or Arrow table, got {type(table).__name__}")
    if not len(frame):
        raise ValueError("table must not be empty: it has no rows")
    return frame


def _check_columns(frame: nw.DataFrame[Any], names_by_parameter: dict[str, list[Any]]) -> None:
    """Check that each parameter names existing columns, and that the id and time columns are complete."""
    for parameter, names in names_by_parameter.items():
        if not names:
            raise ValueError(f"{parameter} must name at least one column; the table has {frame.columns}")
        for name in names:
            if name not in frame.columns:
                raise ValueError(f"{parameter} must name columns of the table, {frame.columns}, got {name!r}")
            if parameter != "values":
                _check_complete(frame.get_column(name))


def _check_complete(column: nw.Series[Any]) -> None:
    """Reject nulls, and NaN, which polars and Arrow do not count as null."""
    missing_mask = column.is_null()
    if column.dtype.is_float() and not missing_mask.any():
        missing_mask = column.is_nan()
    if missing_mask.any():
        row = missing_mask.to_numpy().argmax()
        raise ValueError(f"column {column.name!r} of table is missing in row {row}; drop or fill such rows")


def _read_values(frame: nw.DataFrame[Any], names: list[Any]) -> Series:
    """Convert the value columns. One column keeps its own frame shape, and several are stacked along axis 1."""
    channels = []
    for name in names:
        column = frame.get_column(name)
        try:
            is_nested = column.dtype in (nw.List, nw.Object)
            native = column.to_list() if is_nested else column.to_native()
            channels.append(read_series(native, f"table[{name!r}]", sort=False))
        except ValueError as error:
            raise ValueError(f"{error}; list the channels in values=") from None
    for name, channel in zip(names, channels, strict=True):
        if (channel.unit, channel.values.shape) != (channels[0].unit, channels[0].values.shape):
            raise ValueError(
                f"columns {names[0]!r} and {name!r} of table cannot be channels of one series, since their types are "
                f"{frame.schema[names[0]]} and {frame.schema[name]}; list the channels in values="
            )
    if len(channels) == 1:
        return channels[0]
    return channels[0]._replace(values=np.stack([channel.values for channel in channels], axis=1))


def _read_times(column: nw.Series[Any]) -> tuple[np.ndarray, np.ndarray]:
    """Return the times as an array, and their sort keys."""
    native = column.to_native()
    description = f"column {column.name!r} of table"
    if get_library(native) == "pandas":
        return convert_time_index(sys.modules["pandas"].Index(native), description)
    if column.dtype == nw.Enum:
        return column.to_numpy(), native.to_physical().to_numpy()
    times = np.asarray(unwrap_input(native))
    if times.dtype.kind in "OSU" and isinstance(times[0], (str, bytes)):
        raise create_text_time_error(description, times[0])
    return times, times


def _encode_ids(columns: list[nw.Series[Any]]) -> IndexArray:
    """Number the distinct combinations of the id columns in the order of their first appearance."""
    codes = encode_by_appearance(_factorize_column(columns[0]))
    for column in columns[1:]:
        codes = encode_by_appearance(combine_keys(codes, _factorize_column(column)))
    return codes


def _factorize_column(column: nw.Series[Any]) -> np.ndarray:
    """Map equal values to equal integers. The libraries' hash tables are faster than sorting, especially for text."""
    native = column.to_native()
    library = get_library(native)
    if library == "pandas":
        return native.factorize()[0]
    if library == "pyarrow":
        return unwrap_input(native).dictionary_encode().combine_chunks().indices.to_numpy()
    if column.dtype == nw.String:
        native = native.cast(sys.modules["polars"].Enum(native.unique()))
    codes = native.to_physical().to_numpy()
    return codes.astype(np.int64) if codes.dtype.kind == "u" else codes


def _get_keys(frame: nw.DataFrame[Any], names: list[Any], rows: IndexArray) -> list[Any]:
    """Return the values of one column in `rows`, or tuples of the values of several columns."""
    columns = [frame.get_column(name)[rows].to_list() for name in names]
    return columns[0] if len(columns) == 1 else list(zip(*columns, strict=True))


def _find_shared_times(time_keys: np.ndarray) -> tuple[IndexArray, IndexArray]:
    """Return each row's index among the sorted distinct times, and one row for each distinct time."""
    codes = encode_ranks(time_keys, len(time_keys))
    row_by_code = np.full(codes.max() + 1, -1)
    row_by_code[codes] = np.arange(len(codes))
    is_used = row_by_code >= 0
    return (is_used.cumsum() - 1)[codes], row_by_code[is_used]

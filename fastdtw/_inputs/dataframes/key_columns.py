"""Rejection of tables in which an id or time column would be read as data."""

import re
from itertools import combinations
from typing import Any

import numpy as np

from fastdtw._inputs.dataframes.groups import Groups
from fastdtw._inputs.dataframes.time_order import is_cyclic_name, is_time_index, is_time_name
from fastdtw._typing import FloatArray

_ID_NAME = re.compile(r"(.*[_ ])?id", re.IGNORECASE)

# The thresholds for columns without a conventional name, below which measurements could match by chance.
_MIN_GRID_FILL = 0.8  # the fraction of (id, time) combinations that have a row
_MIN_MEAN_LENGTH = 5  # frames per series
_MIN_ROW_COUNT = 12
_MAX_LONG_COLUMN_COUNT = 32  # a table with more columns is taken to have one per time step


def check_no_time_channel(group_by: Any, groups: Groups, frames: FloatArray, columns: list[Any], name: str) -> None:
    """Reject a group-by with a time among its columns, unless they were selected explicitly or it has a time index."""
    index = getattr(groups.table, "index", None)
    has_time_index = index is not None and (is_time_index(index) or any(map(is_time_name, index.names)))
    if len(columns) < 2 or has_time_index or getattr(group_by, "_selection", None) is not None:
        return
    id_codes = np.repeat(np.arange(len(groups.lengths)), groups.lengths)
    for column, values in zip(columns, frames.T, strict=True):
        if _has_time_name(column):
            is_time = _is_integral(values) or bool((np.diff(values)[np.diff(id_codes) == 0] > 0).all())
        else:
            is_time = groups.lengths.mean() >= _MIN_MEAN_LENGTH and _is_integral(values) and _is_grid(id_codes, values)
        if is_time:
            raise ValueError(
                f"column {column!r} of {name} looks like a time, but every column of a group-by is a channel; pass "
                f"SeriesCollection.from_long(table, id=..., time={column!r}), or list the channels in its values="
            )


def check_no_key_columns(rows: FloatArray, columns: list[Any], name: str) -> None:
    """Reject a table that is read with one series per row, if a column looks like an id or a time."""
    for index, column in enumerate(columns):
        is_key_name = isinstance(column, str) and (_ID_NAME.fullmatch(column) or _has_time_name(column))
        if is_key_name and _is_integral(rows[:, index]):
            raise _create_key_column_error(column, name)
    is_named = all(isinstance(column, str) for column in columns)
    if not is_named or len(rows) < _MIN_ROW_COUNT or not 2 <= len(columns) <= _MAX_LONG_COLUMN_COUNT:
        return
    integer_columns = {column: values for column, values in zip(columns, rows.T, strict=True) if _is_integral(values)}
    for column, other_column in combinations(list(integer_columns)[:4], 2):
        if _is_grid(integer_columns[column], integer_columns[other_column]):
            raise _create_key_column_error(column, name)
    if len(integer_columns) == 1:
        ((column, values),) = integer_columns.items()
        run_count = np.count_nonzero(np.diff(values)) + 1
        if 2 <= run_count == len(np.unique(values)) <= len(rows) / _MIN_MEAN_LENGTH:
            raise _create_key_column_error(column, name)


def _has_time_name(column: Any) -> bool:
    return is_time_name(column) or is_cyclic_name(column)


def _is_integral(values: FloatArray) -> bool:
    return float(values[0]).is_integer() and bool((values == np.floor(values)).all())


def _is_grid(ids: np.ndarray, times: np.ndarray) -> bool:
    """Return whether the (id, time) pairs are distinct, and cover most combinations of several ids and times."""
    id_count = len(np.unique(ids))
    time_count = len(np.unique(times))
    if min(id_count, time_count) < 2 or not _MIN_GRID_FILL <= len(ids) / (id_count * time_count) <= 1:
        return False
    return len(np.unique(ids + 1j * times)) == len(ids)


def _create_key_column_error(column: str, name: str) -> ValueError:
    return ValueError(
        f"each row of the table {name} is read as a series, but column {column!r} looks like an id or a time. If the "
        "table has one row per frame, pass SeriesCollection.from_long(table, id=..., time=...); if it has one row per "
        f"series, drop that column, or pass np.asarray({name}) to keep it"
    )

"""Conversion of a pandas, polars or Arrow table to one NumPy array."""

from contextlib import suppress
from typing import Any

import numpy as np

from fastdtw._inputs.adapters import get_library, unwrap_input

_MAX_SMALL_CELL_COUNT = 200  # converting this many cells is faster than querying the dtypes of a pandas DataFrame


def convert_dataframe(table: Any) -> np.ndarray:
    """Convert to a numeric array with NaN for nulls if all columns are numeric, and otherwise preserve cell types."""
    if hasattr(table, "iat"):  # narwhals converts column by column, which is slow for a wide table
        return _convert_pandas(table)
    import narwhals  # slow to import

    frame = narwhals.from_native(table, eager_only=True, pass_through=True)
    if frame is table or all(dtype.is_numeric() for dtype in frame.schema.values()):
        return np.asarray(table)
    return _stack_columns([column.to_native() for column in frame.iter_columns()])


def _convert_pandas(table: Any) -> np.ndarray:
    if table.size <= _MAX_SMALL_CELL_COUNT:
        # pandas casts a missing integer category from NaN to an integer, which is an invalid operation.
        with suppress(FloatingPointError), np.errstate(invalid="raise"):
            array = np.asarray(table)
            if array.dtype.kind in "biuf":
                return array
    dtypes = set(table.dtypes)
    if all(isinstance(dtype, np.dtype) for dtype in dtypes):
        return np.asarray(table)
    if all(dtype.kind in "biuf" for dtype in dtypes):
        return table.to_numpy(np.float64, na_value=np.nan)  # np.asarray would give an object array
    return _stack_columns([column for _, column in table.items()])


def _stack_columns(columns: list[Any]) -> np.ndarray:
    """Stack columns of any types. Unless all are numeric, the result holds objects, so that dates stay dates."""
    arrays = [_convert_column(column) for column in columns]
    if all(array.ndim == 1 and array.dtype.kind in "biuf" for array in arrays):
        return np.column_stack(arrays)
    return np.column_stack([np.fromiter(array, object, len(array)) for array in arrays])


def _convert_column(column: Any) -> np.ndarray:
    values = unwrap_input(column)
    if isinstance(values, list):  # one series per cell
        return np.fromiter(values, object, len(values))
    if get_library(values) is not None and hasattr(type(values), "columns"):  # a struct
        return convert_dataframe(values)
    return np.asarray(values)

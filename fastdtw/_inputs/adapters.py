"""Unwrapping of the containers that `numpy.asarray` rejects or converts incorrectly.

A container is recognized by the package that defines its type, so no optional library is imported for other input.
"""

import sys
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np


def unwrap_input(values: Any) -> Any:
    """Return an equivalent array, column or table that NumPy converts correctly. Other input is returned as is."""
    adapter = _ADAPTERS.get(get_library(values))
    return values if adapter is None else adapter(values)


def get_library(values: Any) -> str | None:
    """Return the name of the supported library that defines the type of `values` or a base class, or None."""
    return _find_library(type(values))  # type: ignore[arg-type]


@lru_cache(maxsize=256)
def _find_library(values_type: type) -> str | None:
    packages = (str(base.__module__).partition(".")[0] for base in values_type.__mro__)
    return next((package for package in packages if package in (*_ADAPTERS, "xarray")), None)


def _unwrap_tensor(tensor: Any) -> Any:
    if not hasattr(tensor, "detach"):
        return tensor
    if tensor.is_floating_point() and tensor.element_size() < 4:  # NumPy has no bfloat16 or float8
        tensor = tensor.detach().float()
    return tensor.numpy(force=True)


def _unwrap_narwhals(values: Any) -> Any:
    return unwrap_input(values.to_native()) if hasattr(values, "to_native") else values


def _unwrap_pandas(values: Any) -> Any:
    """Convert a Series of nullable numbers, which older pandas converts to objects, or of a special Arrow type."""
    if not hasattr(type(values), "iloc") or values.ndim != 1 or isinstance(values.dtype, np.dtype):
        return values
    dtype = values.dtype.categories.dtype if values.dtype.name == "category" else values.dtype
    if dtype.kind in "biuf" and (values.hasnans or np.asarray(values.iloc[:0]).dtype.kind == "O"):
        return type(values)(values.astype("Float64").to_numpy(np.float64, na_value=np.nan), values.index)
    if not hasattr(values.dtype, "pyarrow_dtype"):
        return values
    column = sys.modules["pyarrow"].array(values)
    unwrapped = _unwrap_arrow(column)
    if unwrapped is column:
        return values
    if not hasattr(unwrapped, "type"):  # an array or a table
        return unwrapped
    return type(values)(unwrapped.to_numpy(zero_copy_only=False), values.index)


def _unwrap_polars(values: Any) -> Any:
    """Convert structs to tables, since NumPy would cast a date field to a number."""
    if not hasattr(type(values), "struct"):
        return values
    if hasattr(values.dtype, "fields"):
        return values.struct.unnest()
    if hasattr(getattr(values.dtype, "inner", None), "fields"):
        return list(values)
    return values


def _unwrap_arrow(values: Any) -> Any:
    """Decode a dictionary column, and convert a struct column to a table and a tensor column to an array."""
    pyarrow = sys.modules["pyarrow"]
    if isinstance(values, (pyarrow.Table, pyarrow.RecordBatch)):
        is_tensor_table = values.num_columns == 1 and isinstance(values[0].type, pyarrow.FixedShapeTensorType)
        return _convert_arrow_tensors(values[0]) if is_tensor_table else values
    if not isinstance(values, (pyarrow.Array, pyarrow.ChunkedArray)):
        return values
    if pyarrow.types.is_dictionary(values.type):
        return values.cast(values.type.value_type)
    if pyarrow.types.is_struct(values.type):
        return pyarrow.table(values.flatten(), names=[field.name for field in values.type])
    if isinstance(values.type, pyarrow.FixedShapeTensorType):
        return _convert_arrow_tensors(values)
    return values


def _convert_arrow_tensors(column: Any) -> np.ndarray:
    """Convert a fixed-shape tensor column to an array of shape (rows, *tensor_shape), with NaN for nulls."""
    storage = (column.combine_chunks() if hasattr(column, "chunks") else column).storage
    tensors = storage.flatten().to_numpy(zero_copy_only=False).reshape(-1, *column.type.shape)  # omits null rows
    if storage.null_count:
        valid_tensors = tensors
        tensors = np.full((len(storage), *column.type.shape), np.nan)
        tensors[np.asarray(storage.is_valid())] = valid_tensors
    permutation = column.type.permutation
    return tensors.transpose(0, *(axis + 1 for axis in permutation)) if permutation else tensors


_ADAPTERS: dict[str | None, Callable[[Any], Any]] = {
    "narwhals": _unwrap_narwhals,
    "pandas": _unwrap_pandas,
    "polars": _unwrap_polars,
    "pyarrow": _unwrap_arrow,
    "torch": _unwrap_tensor,
}

"""Conversion of one series to a float64 array, with errors that identify the invalid element."""

import sys
from math import isnan
from typing import Any, NamedTuple

import numpy as np

from fastdtw._inputs.adapters import get_library, unwrap_input
from fastdtw._inputs.dataframes.columns import get_columns
from fastdtw._inputs.dataframes.conversion import convert_dataframe
from fastdtw._inputs.dataframes.time_order import find_time_dimension, sort_by_time
from fastdtw._inputs.dataframes.times import TIME_TYPES, find_common_unit, get_unit, to_numpy_time
from fastdtw._inputs.messages import format_element
from fastdtw._inputs.missing import check_finite
from fastdtw._kernels.pairs import MAX_SERIES_LENGTH
from fastdtw._typing import FloatArray, SeriesLike

LAYOUT_HINT = "time comes first: a series is (n,) or (n, channels)"


class EmptySeriesError(ValueError):
    """An empty series. It has its own type because the 0.3.4 interface accepts two empty series."""


class Series(NamedTuple):
    """A converted series, with the metadata that must agree between two series."""

    values: FloatArray  # C-contiguous, at least 1-D, masked if the input was; may share the input's memory
    columns: list[Any] | None  # the column names of a DataFrame
    dtype: np.dtype  # before conversion

    @property
    def unit(self) -> str | None:
        return get_unit(self.dtype)


def read_series(values: SeriesLike, name: str, *, sort: bool = True) -> Series:
    """Convert an array-like or a DataFrame. Missing values become NaN and are not rejected.

    With `sort`, `values` is one series: its time index orders it, and a named time dimension becomes the first axis.
    """
    if (library := get_library(values)) is not None:
        if sort:
            values = sort_by_time(unwrap_input(values) if library == "narwhals" else values, name)
            if library == "xarray":
                return _read_xarray_series(values, name)
        values = unwrap_input(values)
    columns = get_columns(values)
    if columns is None:
        return read_array_like(values, name)
    return read_array_like(convert_dataframe(values), name)._replace(columns=columns)


def read_array_like(values: SeriesLike, name: str) -> Series:
    """Convert `values` through `numpy.asarray`, without special handling of DataFrames."""
    array = _to_array(values, name)
    floats = _cast_to_float64(array, name)
    is_unmasked = array is values or (floats.ndim == 1 and type(values) is list)
    return Series(floats if is_unmasked else _restore_mask(floats, values), None, array.dtype)


def to_float_array(values: SeriesLike, name: str) -> FloatArray:
    """Convert to a C-contiguous float64 array of at least one dimension, which is masked if `values` is."""
    return read_series(values, name, sort=False).values


def to_finite_array(values: SeriesLike, name: str) -> FloatArray:
    """Convert to a C-contiguous float64 ndarray, and reject masked and non-finite values."""
    array = to_float_array(values, name)
    if type(array) is not np.ndarray or not np.isfinite(array).all():
        check_finite(array, name)
    return np.asarray(array)


def to_frames(values: SeriesLike, name: str) -> FloatArray:
    """Convert to a finite, nonempty array of shape (n, channels)."""
    array = to_finite_array(read_series(values, name).values, name)
    check_not_empty(array, name)
    return array.reshape(len(array), -1)


def flatten_frames(array: FloatArray) -> FloatArray:
    """Merge the axes of each frame into one channel axis. An array of one or two dimensions is returned as is."""
    return array.reshape(len(array), -1) if array.ndim > 2 else array


def check_not_empty(array: FloatArray, name: str) -> None:
    if array.size == 0:
        raise EmptySeriesError(f"{name} must not be empty, got shape {array.shape}")


def check_dense(values: object, name: str) -> None:
    """Reject a sparse array, which NumPy would wrap as a single object and which, in DOK format, is a dict."""
    if hasattr(type(values), "nnz"):
        raise TypeError(f"{name} is sparse, but series must be dense; pass {name}.toarray()")


def create_channel_mismatch_error(x: FloatArray, y: FloatArray, names: tuple[str, str]) -> ValueError:
    return ValueError(
        f"{names[0]} and {names[1]} must have the same channels, got shapes {x.shape} and {y.shape}; {LAYOUT_HINT}"
    )


def _read_xarray_series(data: Any, name: str) -> Series:
    """Convert a DataArray, or a Dataset whose variables are the channels."""
    columns = list(data.data_vars) if hasattr(data, "data_vars") else None
    if columns is not None:
        data = data.to_array("variable").transpose(..., "variable")
    if hasattr(data, "indexes") and (time := find_time_dimension(data)) is not None:
        data = data.transpose(time, ...)
    return read_array_like(data, name)._replace(columns=columns)


def _to_array(values: SeriesLike, name: str) -> np.ndarray:
    """Convert to an array of at least one dimension, with its own dtype."""
    if isinstance(values, range) and len(values) > MAX_SERIES_LENGTH:  # before NumPy tries to materialize it
        raise _create_length_error(name, len(values))
    check_dense(values, name)
    if hasattr(type(values), "from_long"):  # a SeriesCollection, which NumPy would read as one frame per series
        raise TypeError(f"{name} must be one series, got a SeriesCollection; select one, as in {name}[0]")
    if isinstance(values, (list, tuple)) and values and get_library(values[0]) == "torch":
        values = list(map(unwrap_input, values))
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise ValueError(f"{name} must have frames of one shape, but {_describe_ragged_frame(values)}") from error
    if array.ndim == 0:
        raise TypeError(f"{name} must be a sequence or an array of numbers, got {values!r:.80}")
    if len(array) > MAX_SERIES_LENGTH:
        raise _create_length_error(name, len(array))
    return _convert_objects(array, name) if array.dtype.kind == "O" else array


def _convert_objects(array: np.ndarray, name: str) -> np.ndarray:
    """Handle the objects that a cast to float gets wrong: complex numbers, pandas nulls, dates and durations."""
    item_types = set(map(type, array.flat))
    if any(issubclass(item_type, (complex, np.complexfloating)) for item_type in item_types):
        raise _create_complex_error(name)
    if (pandas := sys.modules.get("pandas")) and item_types & {type(pandas.NA), type(pandas.NaT)}:
        array = np.where(pandas.isna(array), np.array(None), array)
    if any(issubclass(item_type, TIME_TYPES) for item_type in item_types):
        return _convert_time_objects(array, name)
    return array


def _convert_time_objects(array: np.ndarray, name: str) -> np.ndarray:
    """Convert an object array of dates or durations to their common unit. Missing values become NaT."""
    observed = {index: item for index, item in np.ndenumerate(array) if not _is_missing(item)}
    times = {index: to_numpy_time(item) for index, item in observed.items() if isinstance(item, TIME_TYPES)}
    if not times:
        return array
    if other_index := next((index for index in observed if index not in times), None):
        time_index = next(iter(times))
        raise ValueError(
            f"{name} must contain only numbers or only times, but {format_element(name, time_index)} is "
            f"{array[time_index]!r} and {format_element(name, other_index)} is {array[other_index]!r:.80}; "
            "remove the timestamps of the measurements"
        )
    index_by_dtype = {time.dtype: index for index, time in times.items()}
    unit = find_common_unit((format_element(name, index), get_unit(dtype)) for dtype, index in index_by_dtype.items())
    return np.array([times.get(index) for index in np.ndindex(array.shape)], unit).reshape(array.shape)


def _is_missing(item: Any) -> bool:
    return item is None or (isinstance(item, float) and isnan(item))


def _cast_to_float64(array: np.ndarray, name: str) -> FloatArray:
    """Cast to an aligned, C-contiguous float64 array, without a copy if possible. NaT becomes NaN."""
    dtype_kind = array.dtype.kind
    if dtype_kind == "c":
        raise _create_complex_error(name)
    try:
        floats = array.astype(np.float64, order="C", copy=False)
    except (TypeError, ValueError, OverflowError) as error:
        raise _create_non_numeric_error(array, name) from error
    if dtype_kind in "mM":
        floats[np.isnat(array)] = np.nan
    return floats if floats.flags.aligned else floats.copy()


def _restore_mask(floats: FloatArray, values: Any) -> FloatArray:
    """Apply the mask of `values`, or of its rows. Unmasked input does not trigger the lazy import of `numpy.ma`."""
    parts = values if floats.ndim > 1 and isinstance(values, (list, tuple)) else [values]
    if any(issubclass(part_type, np.ndarray) and hasattr(part_type, "mask") for part_type in set(map(type, parts))):
        return np.ma.array(floats, mask=np.ma.getmaskarray(np.ma.array(values)))
    return floats


def _create_complex_error(name: str) -> TypeError:
    return TypeError(
        f"{name} must be real, got complex values; pass abs({name}), or the real and imaginary parts "
        f"as two channels: np.column_stack([{name}.real, {name}.imag])"
    )


def _create_length_error(name: str, length: int) -> ValueError:
    return ValueError(f"{name} must have at most {MAX_SERIES_LENGTH:,} points, got {length:,}")


def _create_non_numeric_error(array: np.ndarray, name: str) -> Exception:
    """Create an error that names the first element that cannot be cast to a float."""
    for index, item in np.ndenumerate(array):
        try:
            np.float64(item).item()
        except (TypeError, ValueError, OverflowError):
            hint = "; stack nested arrays with np.stack, or pass a list of them" if np.ndim(item) else ""
            return ValueError(f"{name} must contain numbers, but {format_element(name, index)} is {item!r:.80}{hint}")
    return TypeError(f"{name} must contain numbers, one per frame and channel, got dtype {array.dtype}")


def _describe_ragged_frame(values: Any) -> str:
    """Describe the first frame whose shape differs from that of frame 0."""
    try:
        shapes = [np.shape(frame) for frame in values]
    except (TypeError, ValueError):
        shapes = []
    for index, shape in enumerate(shapes):
        if shape != shapes[0]:
            return f"it is ragged: frame 0 has shape {shapes[0]} and frame {index} has shape {shape}"
    return "NumPy cannot convert it to one array"

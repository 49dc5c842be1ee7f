"""Conversion of xarray objects, whose axes are identified by name."""

from itertools import product
from math import prod
from typing import Any

import numpy as np

from fastdtw._inputs.adapters import get_library
from fastdtw._inputs.dataframes.sort_keys import IdContext, encode_ranks, sort_rows
from fastdtw._inputs.dataframes.time_order import find_time_dimension
from fastdtw._inputs.labeled import LabeledSeries, convert_time_index
from fastdtw._inputs.series import check_not_empty, read_array_like

_VARIABLE_DIMENSION = "__variable__"


def read_xarray(data: Any, time: Any, channel_dimensions: list[Any], name: str = "data") -> LabeledSeries:
    """Convert a DataArray or a Dataset. The dimensions other than `time` and `channel_dimensions` form the ids."""
    if get_library(data) != "xarray" or not hasattr(data, "indexes"):
        raise TypeError(f"{name} must be an xarray DataArray or Dataset, got {type(data).__name__}")
    for parameter, dimension in [("time", time), *(("channel", dimension) for dimension in channel_dimensions)]:
        if dimension not in data.dims or (parameter == "channel" and dimension == time):
            raise ValueError(f"{parameter} must name its own dimension of {name}, {list(data.dims)}, got {dimension!r}")
    if hasattr(data, "data_vars"):
        variables = [variable for variable in data.data_vars if time in data[variable].dims]
        if not variables:
            raise ValueError(f"{name} has no variable with the dimension {time!r}")
        data = data[variables].to_array(_VARIABLE_DIMENSION)
        channel_dimensions = [_VARIABLE_DIMENSION, *channel_dimensions]
    id_dimensions = [dimension for dimension in data.dims if dimension not in (time, *channel_dimensions)]

    times, time_order = _sort_times(data.get_index(time), f"coordinate {time!r} of {name}")
    if (np.diff(time_order) < 0).any():
        data = data.isel({time: time_order})
    array, _, dtype = read_array_like(data.transpose(*id_dimensions, time, *channel_dimensions).to_numpy(), name)
    check_not_empty(array, name)
    series_count = prod(array.shape[: len(id_dimensions)])
    frames = array.reshape(series_count * len(times), *array.shape[len(id_dimensions) + 1 :])
    ids = np.fromiter(_combine_coordinates(data, id_dimensions) or [0], object, series_count)
    has_names = all(dimension in data.indexes for dimension in channel_dimensions)
    channel_names = _combine_coordinates(data, channel_dimensions) if has_names else None
    lengths = np.full(series_count, len(times), np.intp)
    return LabeledSeries(frames, lengths, dtype, ids, channel_names, time, times, True, IdContext())


def infer_xarray_collection(data: Any, name: str) -> LabeledSeries | None:
    """Convert an xarray object that is passed as a collection, or return None if its axes are read by position."""
    time = find_time_dimension(data)
    dimensions = list(data.dims)
    if hasattr(data, "data_vars"):
        if len(dimensions) <= 1:  # a mapping of series
            return None
        if time is not None:
            return read_xarray(data, time, [], name)
    elif time is None or len(dimensions) == 1:
        return None
    elif len(dimensions) == 2:
        return read_xarray(data, time, [], name)
    elif dimensions[1] == time:
        return read_xarray(data, time, dimensions[2:], name)
    raise ValueError(
        f"{name} has the dimensions {dimensions}, which do not identify its series and channels; pass "
        f"SeriesCollection.from_xarray({name}, time={'...' if time is None else repr(time)}, channel=...)"
    )


def _sort_times(index: Any, description: str) -> tuple[np.ndarray, np.ndarray]:
    """Return the sorted times of a coordinate, and their positions in it."""
    if index.hasnans:
        raise ValueError(f"{description} is missing at index {index.isna().argmax()}; drop such times")
    times, keys = convert_time_index(index, description)
    order, repeated_positions = sort_rows(encode_ranks(keys, len(keys)))
    if len(repeated_positions):
        raise ValueError(f"{description} repeats {index[repeated_positions[0]]}; drop or aggregate the duplicates")
    return times[order], order


def _combine_coordinates(data: Any, dimensions: list[Any]) -> list[Any] | None:
    """Return the labels along one dimension, or tuples of the labels along several in C order."""
    labels = [data.get_index(dimension).tolist() for dimension in dimensions]
    if not labels:
        return None
    return labels[0] if len(labels) == 1 else list(product(*labels))

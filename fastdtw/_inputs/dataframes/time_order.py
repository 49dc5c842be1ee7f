"""Recognition of the time index of a pandas or xarray object, and sorting by it."""

import re
import sys
from collections.abc import Mapping, ValuesView
from typing import Any

import numpy as np

from fastdtw._inputs.adapters import get_library
from fastdtw._inputs.dataframes.sort_keys import combine_keys, is_sorted, sort_rows
from fastdtw._inputs.messages import format_item
from fastdtw._typing import IndexArray

# Values of `pandas.Index.inferred_type`.
_INFERRED_DATE_TYPES = ("datetime64", "datetime", "date", "period")
_INFERRED_TIME_TYPES = (*_INFERRED_DATE_TYPES, "timedelta64", "timedelta", "time")

# A numeric index with such a name is a time. "T" is excluded, since it usually denotes a temperature.
_TIME_NAME = re.compile(
    r"((?-i:t)|time([ _]?(stamp|step))?|date([ _]?time)?)([ _(\[]+([mun]?s|sec(onds)?|min(utes)?|h|hours|days)[)\]]?)?"
    r"|year|frame|step",
    re.IGNORECASE,
)
_CYCLIC_NAMES = frozenset(("quarter", "month", "week", "day", "hour", "minute"))
_ISO_DATE_PREFIX = re.compile(r"\d{4}-\d{2}")


def is_time_name(name: Any) -> bool:
    """Return whether `name` is a conventional name for a time column, level or dimension."""
    return isinstance(name, str) and _TIME_NAME.fullmatch(name.strip("_")) is not None


def is_cyclic_name(name: Any) -> bool:
    """Return whether `name` denotes a calendar field, whose values may wrap around."""
    return isinstance(name, str) and name.lower() in _CYCLIC_NAMES


def is_time_index(index: Any) -> bool:
    """Return whether `index` is a pandas index of dates, durations or times of day, which may be categorical."""
    return _infer_type(index) in _INFERRED_TIME_TYPES


def is_date_index(index: Any) -> bool:
    """Return whether `index` is a pandas index of dates or periods, which may be categorical."""
    return _infer_type(index) in _INFERRED_DATE_TYPES


def compute_sort_keys(index: Any) -> np.ndarray | None:
    """Convert a pandas index to an array of numbers or times with the same order. Return None for text."""
    if index.dtype.name == "category":
        category_keys = compute_sort_keys(index.categories)
        if index.ordered and not is_time_index(index):
            return index.codes
        return None if category_keys is None else category_keys[index.codes]
    if hasattr(index, "asi8") and index.asi8 is not None:  # dates in any time zone, durations and periods
        return index.asi8
    if index.dtype.kind in "biuf":
        return np.asarray(index)
    if index.inferred_type in ("string", "bytes", "mixed-integer"):
        return None
    return index.factorize(sort=True)[0]


def compute_index_keys(index: Any) -> np.ndarray | None:
    """Like `compute_sort_keys`, but also parse ISO 8601 text, the only format with an unambiguous order."""
    keys = compute_sort_keys(index)
    if keys is None and _infer_type(index) == "string":
        try:
            return sys.modules["pandas"].to_datetime(index.astype(object), format="ISO8601", utc=True).asi8
        except ValueError:
            return None
    return keys


def order_rows_by_time(index: Any, series_codes: IndexArray, name: str) -> IndexArray:
    """Order rows by their nonnegative `series_codes`, and then by the time in the pandas `index`, if it has one.

    The time is a level of dates or with a time's name. If there is none or it repeats, the levels of a MultiIndex are
    compared in turn, as for (year, month).
    """
    rows = np.argsort(series_codes, kind="stable")
    levels = [index.get_level_values(level) for level in range(index.nlevels)]
    if len(levels) > 1:
        is_same_series = np.diff(series_codes[rows]) == 0
        is_varying = [(is_same_series & (np.diff(codes[rows]) != 0)).any() for codes in index.codes]
        levels = [level for level, varies in zip(levels, is_varying, strict=True) if varies]
    time_levels = [level for level in levels if is_time_index(level)] or list(filter(_is_time_level, levels))
    candidates = [time_levels] if len(time_levels) == 1 else []
    if levels and (index.nlevels > 1 or is_cyclic_name(index.name)):
        candidates.append(levels)

    invalid_row = None
    for candidate in candidates:
        keys = _combine_levels(series_codes, candidate)
        if keys is None:
            continue
        if is_sorted(keys[rows]):
            return rows
        sorted_rows, repeated_rows = sort_rows(keys)
        invalid_rows = np.concatenate([*(np.flatnonzero(level.isna()) for level in candidate), repeated_rows])
        if not len(invalid_rows):
            _check_order_is_chronological(index, candidate, name)
            return sorted_rows
        if _infer_type(candidate[0]) != "time":  # times of day repeat on every day
            invalid_row = invalid_rows[0]
    if invalid_row is not None and time_levels:
        raise ValueError(
            f"{name} is not sorted by its time index, and cannot be sorted because {index[invalid_row]} is repeated "
            "or missing; remove or aggregate such rows, or sort the table first"
        )
    return rows


def find_time_order(index: Any, name: str) -> IndexArray | None:
    """Return the positions that sort one series by its pandas `index`, or None if they are in order or not times."""
    if index.nlevels == 1:
        if index.dtype.kind in "iufmM" and index.is_monotonic_increasing:
            return None
        if not (_is_time_level(index) or is_cyclic_name(index.name)):
            return None
    elif _has_several_ids(index):
        return None
    rows = order_rows_by_time(index, np.zeros(len(index), np.intp), name) if len(index) else None
    return None if rows is None or is_sorted(rows) else rows


def find_time_dimension(data: Any) -> Any:
    """Return the name of the only dimension of an xarray object that has dates or a time's name, or None."""
    named = [dimension for dimension in data.dims if is_time_name(dimension)]
    dated = [dimension for dimension in data.dims if is_time_index(data.indexes.get(dimension))]
    for dimensions in (named, dated):
        if len(dimensions) == 1:
            return dimensions[0]
    return None


def sort_by_time(values: Any, name: str) -> Any:
    """Sort one pandas or xarray series by its time index. Other input, and sorted input, is returned as is."""
    rows = _find_series_order(values, name)
    if rows is None:
        return values
    return values.iloc[rows] if hasattr(values, "iloc") else values.isel({find_time_dimension(values): rows})


def check_time_sorted(values: Any, name: str) -> None:
    """Reject a series with an unsorted time index, or a list or dict of such series, in a call that uses positions.

    A position could refer to the rows either before or after sorting.
    """
    if type(values) is np.ndarray:
        return
    if _find_series_order(values, name) is not None:
        method_call = "sort_index()" if hasattr(values, "iloc") else f"sortby({find_time_dimension(values)!r})"
        raise ValueError(
            f"{name} is not sorted by its time index, so positions in this call would be ambiguous; pass "
            f"{name}.{method_call}, or np.asarray({name}) to keep the order of the rows"
        )
    if isinstance(values, Mapping):
        for key, item in values.items():
            check_time_sorted(item, format_item(name, key))
    elif isinstance(values, (list, tuple, ValuesView)) and get_library(next(iter(values), None)) is not None:
        for index, item in enumerate(values):
            check_time_sorted(item, format_item(name, index))


def _find_series_order(values: Any, name: str) -> IndexArray | None:
    library = get_library(values)
    if library == "pandas" and hasattr(type(values), "iloc"):
        return find_time_order(values.index, name)
    if library == "xarray" and hasattr(values, "indexes") and (dimension := find_time_dimension(values)) is not None:
        return find_time_order(values.get_index(dimension), name)
    return None


def _check_order_is_chronological(index: Any, levels: list[Any], name: str) -> None:
    """Reject the unsorted `levels` of `index` if the order of the rows is as plausible as the sorted order."""
    first = levels[0]
    if _infer_type(first) == "time" or (index.nlevels == 1 and is_cyclic_name(first.name) and not is_time_index(first)):
        reason = "its values may wrap around"
    elif first.name is None and not _is_time_level(first):
        reason = "its unnamed level may contain row numbers"
    else:
        return
    raise ValueError(
        f"the index of {name} is not sorted, and need not give the time order because {reason}; call .sort_index() "
        "first to order the rows by it, or .reset_index(drop=True) to keep their order"
    )


def _has_several_ids(index: Any) -> bool:
    """Return whether the first level of a MultiIndex varies and is not a time, as in a long table."""
    return len(index) > 0 and np.ptp(index.codes[0]) > 0 and not _is_time_level(index.levels[0])


def _infer_type(index: Any) -> str | None:
    inferred_type = getattr(index, "inferred_type", None)
    return index.categories.inferred_type if inferred_type == "categorical" else inferred_type


def _is_time_level(index: Any) -> bool:
    if is_time_name(index.name) or is_time_index(index):
        return True
    return len(index) > 0 and isinstance(index[0], str) and _ISO_DATE_PREFIX.match(index[0]) is not None


def _combine_levels(series_codes: IndexArray, levels: list[Any]) -> IndexArray | None:
    """Compute keys that sort by series and then by each of `levels`, or return None if one has no order."""
    keys = series_codes
    for level in levels:
        level_keys = compute_index_keys(level)
        if level_keys is None:
            return None
        keys = combine_keys(keys if keys is series_codes else np.unique(keys, return_inverse=True)[1], level_keys)
    return keys

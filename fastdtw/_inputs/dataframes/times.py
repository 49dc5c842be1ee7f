"""Dates and durations, which are compared as counts of a common unit.

A unit is a dtype name, such as "timedelta64[s]". Plain numbers have the unit None and are never converted.
"""

from collections.abc import Iterable
from datetime import date, datetime, timedelta, timezone
from typing import Any

import numpy as np

from fastdtw._typing import FloatArray

TIME_TYPES = (date, timedelta, np.datetime64, np.timedelta64)
_CALENDAR_UNITS = ("Y", "M")


def get_unit(dtype: np.dtype) -> str | None:
    """Return the unit of a datetime64 or timedelta64 dtype, and None for a unitless dtype."""
    return dtype.name if dtype.kind in "mM" and np.datetime_data(dtype)[0] != "generic" else None


def find_common_unit(labeled_units: Iterable[tuple[str, str | None]]) -> str | None:
    """Find the unit that represents all of the (label, unit) pairs exactly. The labels are for error messages."""
    common_unit = None
    first_label = ""
    for label, unit in labeled_units:
        if unit is None or unit == common_unit:
            continue
        if common_unit is None:
            common_unit = unit
            first_label = label
        else:
            _check_convertible(unit, label, common_unit, first_label)
            common_unit = np.result_type(common_unit, unit).name
    return common_unit


def convert_unit(counts: FloatArray, unit: str | None, target_unit: str | None, name: str) -> FloatArray:
    """Convert `counts` from `unit` to `target_unit` in floating point, because NumPy's time casts overflow silently."""
    if unit is None or target_unit is None or unit == target_unit:
        return counts
    _check_convertible(unit, name, target_unit, "the other series")
    if _is_calendar_unit(unit) != _is_calendar_unit(target_unit):
        if _is_calendar_unit(target_unit):
            raise _create_unit_error(unit, name, target_unit, "the other series")
        days = np.nan_to_num(counts).astype(np.int64).astype(unit).astype("datetime64[D]").astype(np.float64)
        counts = np.where(np.isnan(counts), np.nan, days)
        unit = "datetime64[D]"
    tick = np.ones((), unit.replace("datetime", "timedelta"))
    target_tick = np.ones((), target_unit.replace("datetime", "timedelta"))
    if tick > target_tick:  # the ratio is then an integer, which is exact
        return counts * (tick / target_tick)
    return counts / (target_tick / tick)


def to_numpy_time(time: Any) -> np.datetime64 | np.timedelta64:
    """Convert an instance of `TIME_TYPES` to a NumPy scalar. A timezone-aware datetime is converted to UTC."""
    if hasattr(time, "to_numpy"):  # preserves the unit of a pandas scalar
        return time.to_numpy()
    if isinstance(time, datetime) and time.tzinfo is not None:
        time = time.astimezone(timezone.utc).replace(tzinfo=None)
    return np.timedelta64(time) if isinstance(time, (timedelta, np.timedelta64)) else np.datetime64(time)


def _is_date_unit(unit: str) -> bool:
    return np.dtype(unit).kind == "M"


def _is_calendar_unit(unit: str) -> bool:
    return np.datetime_data(unit)[0] in _CALENDAR_UNITS


def _check_convertible(unit: str, name: str, other_unit: str, other_name: str) -> None:
    """Reject a date with a duration, and a duration in months or years with a duration of fixed length."""
    if _is_date_unit(unit) != _is_date_unit(other_unit):
        raise _create_unit_error(unit, name, other_unit, other_name)
    if not _is_date_unit(unit) and _is_calendar_unit(unit) != _is_calendar_unit(other_unit):
        raise _create_unit_error(unit, name, other_unit, other_name)


def _create_unit_error(unit: str, name: str, other_unit: str, other_name: str) -> ValueError:
    if _is_date_unit(unit) == _is_date_unit(other_unit):
        reason = "months and years have no fixed length"
    else:
        reason = "a date is not a duration"
    return ValueError(f"{name} is in {unit} and {other_name} in {other_unit}, which cannot be compared: {reason}")

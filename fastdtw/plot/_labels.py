"""The time labels and channel names of the data, and the axis ticks that display them."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib import dates
from matplotlib.axis import Axis
from matplotlib.ticker import Formatter, Locator, MaxNLocator

from fastdtw._inputs.dataframes.columns import get_columns
from fastdtw._inputs.dataframes.groups import find_groups, is_long_table
from fastdtw._inputs.dataframes.time_order import compute_sort_keys, find_time_dimension, is_time_index
from fastdtw._inputs.labeled import convert_time_index
from fastdtw._inputs.scalars import check_integer
from fastdtw._inputs.series_collection import SeriesCollection
from fastdtw._inputs.stacking import extract_series_list
from fastdtw._typing import CollectionLike, FloatArray, IndexArray, SeriesLike


class TimeAxis(NamedTuple):
    """The times of one series' frames."""

    values: FloatArray  # increasing; dates are matplotlib's date numbers
    name: str
    is_date: bool
    timezone: Any = None

    def make_locator(self) -> Locator:
        """Create a tick locator for an axis whose coordinates are times."""
        if self.is_date:
            return dates.AutoDateLocator(self.timezone, minticks=2, maxticks=6)
        return MaxNLocator(5, integer=bool((self.values[:2] % 1 == 0).all()), steps=[1, 2, 5, 10])


def read_time_axis(series: SeriesLike) -> TimeAxis | None:
    """Return the times in the index of a pandas or xarray series, or None if it has none."""
    if hasattr(series, "iloc"):
        return _convert_index(series.index)
    if hasattr(series, "dims") and hasattr(series, "indexes"):
        return _convert_index(series.indexes.get(find_time_dimension(series) or next(iter(series.dims))))
    return None


def read_time_axes(X: CollectionLike, indices: IndexArray) -> list[TimeAxis | None]:
    """Return the times of the series at `indices` of a collection that is in time order."""
    if isinstance(X, SeriesCollection):
        return [_convert_times(times, X.time_name) for times in X[indices].times]
    items = list(X.values()) if isinstance(X, Mapping) else None
    if items is None and is_long_table(X):
        groups = find_groups(X, "X")
        index = groups.table.index.get_level_values(-1) if hasattr(groups.table, "iloc") else None
        if index is None or (index.name is None and not is_time_index(index)):  # row numbers
            return [None] * len(indices)
        stops = groups.lengths.cumsum()
        return [_convert_index(index[groups.rows[stops[i] - groups.lengths[i] : stops[i]]]) for i in indices]
    if items is None and (items := extract_series_list(X, "X")) is None:  # one series per row
        return [_convert_index(getattr(X, "columns", None))] * len(indices)
    return [read_time_axis(items[index]) for index in indices]


def get_series_name(series: SeriesLike) -> str | None:
    """Return the name of a one-dimensional pandas, polars or xarray series."""
    name = getattr(series, "name", None) if len(getattr(series, "shape", ())) == 1 else None
    return name if isinstance(name, str) and name else None


def get_channel_names(series: SeriesLike) -> list[Any] | None:
    """Return the columns of a table, the channel labels of an xarray series, or the name of a single channel."""
    if (name := get_series_name(series)) is not None:
        return [name]
    if len(getattr(series, "dims", ())) == 2 and hasattr(series, "indexes"):
        time_dimension = find_time_dimension(series) or next(iter(series.dims))
        labels = series.indexes.get(next(dimension for dimension in series.dims if dimension != time_dimension))
        return None if labels is None else labels.tolist()
    return get_columns(series)


def resolve_channel(channel: int | str, names: Sequence[Any] | None) -> tuple[int, str]:
    """Convert an index or a name to the channel's index and its axis label, which is empty if it has no name."""
    if isinstance(channel, str):
        if names is None or channel not in names:
            raise ValueError(f"channel must be an index or one of the channel names, {names}; got {channel!r}")
        return names.index(channel), channel
    index = check_integer(channel, "channel")
    return index, names[index] if names and index < len(names) and isinstance(names[index], str) else ""


def label_index_axis(axis: Axis, times: TimeAxis | None, offset: int = 0) -> None:
    """Label with `times`, if there are any, an axis on which frame i has the coordinate ``i + offset``."""
    if times is not None:
        indices = np.arange(len(times.values), dtype=float) + offset
        axis.set_major_locator(_IndexTimeLocator(times, indices))
        axis.set_major_formatter(_IndexTimeFormatter(times, indices))
        axis.set_label_text(times.name)


def label_time_axis(axis: Axis, times: TimeAxis) -> None:
    """Label an axis whose coordinates are times of the same kind as `times`."""
    locator = times.make_locator()
    axis.set_major_locator(locator)
    if times.is_date:
        axis.set_major_formatter(dates.ConciseDateFormatter(locator, times.timezone))
    axis.set_label_text(times.name)


class _IndexTimeLocator(Locator):
    """A locator that puts ticks at the fractional indices of round times."""

    def __init__(self, times: TimeAxis, indices: FloatArray):
        self._times = times
        self._indices = indices

    def __call__(self) -> Any:
        assert self.axis is not None
        times = self._times
        start, stop = np.sort(np.interp(self.axis.get_view_interval(), self._indices, times.values))
        if start == stop:
            return []
        bounds = dates.num2date([start, stop], times.timezone) if times.is_date else (start, stop)
        ticks = np.asarray(times.make_locator().tick_values(*bounds))
        return np.interp(ticks[(start <= ticks) & (ticks <= stop)], times.values, self._indices)


class _IndexTimeFormatter(Formatter):
    """Formats fractional indices as times."""

    def __init__(self, times: TimeAxis, indices: FloatArray):
        self._times = times
        self._indices = indices
        self._date_formatter = dates.ConciseDateFormatter(times.make_locator(), times.timezone)
        self._date_formatter.create_dummy_axis()

    def __call__(self, x: float, pos: int | None = None) -> str:
        values = self._times.values
        time = np.interp(x, self._indices, values)
        if self._times.is_date:
            return self._date_formatter.format_data_short(time)
        is_zero = abs(time) < 1e-12 * (values[-1] - values[0])  # up to the rounding error of the interpolation
        return self.fix_minus(f"{0 if is_zero else time:.12g}")

    def format_ticks(self, values: Any) -> list[str]:
        if not self._times.is_date or len(values) == 0:
            return super().format_ticks(values)
        return self._date_formatter.format_ticks(np.interp(values, self._indices, self._times.values))

    def get_offset(self) -> str:
        return self._date_formatter.get_offset()


def _convert_index(index: Any) -> TimeAxis | None:
    """Convert a pandas index. Return None for other objects, for text and for unnamed row numbers."""
    if getattr(index, "nlevels", None) != 1 or len(index) < 2:
        return None
    if compute_sort_keys(index) is None:
        # The columns of a wide table are often years as text.
        is_numeric = all(isinstance(label, str) and label.isdecimal() for label in index)
        return _convert_times(np.array(index, float), index.name) if is_numeric else None
    times, _ = convert_time_index(index, "the index")
    if index.name is None and times.dtype.kind in "iu" and (times[0], times[-1]) == (0, len(times) - 1):
        return None
    if index.inferred_type in ("date", "datetime"):
        times = dates.date2num(times)
        axis = _convert_times(times, index.name or "date")
        return axis and axis._replace(is_date=True)
    axis = _convert_times(times, index.name)
    return axis and axis._replace(timezone=getattr(index, "tz", None))


def _convert_times(times: np.ndarray, name: Any) -> TimeAxis | None:
    """Convert an array of numbers, dates or durations. Return None for other types, or if it is not increasing."""
    kind = times.dtype.kind
    label = str(name) if name is not None else "date" if kind == "M" else "time"
    if kind == "M":
        values = dates.date2num(times)
    elif kind == "m":
        values = times / np.timedelta64(1, "s")
        label += " (s)"
    elif kind in "iuf":
        values = times.astype(np.float64)
    else:
        return None
    return TimeAxis(values, label, kind == "M") if (np.diff(values) > 0).all() else None

"""Conversion of two series that are compared with each other."""

import numpy as np

from fastdtw._inputs.dataframes.columns import check_columns
from fastdtw._inputs.dataframes.times import convert_unit, find_common_unit
from fastdtw._inputs.layout import warn_row_vectors
from fastdtw._inputs.metrics.metric import Metric
from fastdtw._inputs.missing import MissingPolicy, check_no_infinity, fill_masked, strip_padding
from fastdtw._inputs.series import Series, check_not_empty, create_channel_mismatch_error, read_array_like, read_series
from fastdtw._typing import FloatArray, SeriesLike


def read_pair(
    x: SeriesLike,
    y: SeriesLike,
    names: tuple[str, str] = ("x", "y"),
    *,
    missing: MissingPolicy = MissingPolicy.REJECT,
    convert_y: bool = True,
    metric: Metric | None = None,
) -> tuple[FloatArray, FloatArray]:
    """Convert two series to nonempty float64 arrays in a common time unit.

    A policy that strips padding or accepts gaps also requires equal frame shapes; a custom metric may compare different
    ones. Unless the policy accepts gaps, the caller checks for finiteness, which the kernels do without another pass.

    With ``convert_y=False``, a real-valued array `y` keeps its dtype and is not read, since it may exceed memory.
    The column names and the frame shapes are checked against `metric`, if it is given.
    """
    if missing is MissingPolicy.LEGACY:
        return _convert_to_common_unit(read_array_like(x, names[0]), read_array_like(y, names[1]), names)

    x_series = read_series(x, names[0])
    skips_conversion = not convert_y and _is_real_array(y)
    y_series = Series(np.asarray(y), None, y.dtype) if skips_conversion else read_series(y, names[1])
    check_columns(y_series.columns, x_series.columns, names[::-1])
    if metric is not None and metric.has_channel_options:
        for series, name in zip((x_series, y_series), names, strict=True):
            metric.check_layout(series.columns, series.values.shape[1:], name)
    x, y = _convert_to_common_unit(x_series, y_series, names)

    strips_padding = missing.strips_padding
    accepts_gaps = missing.accepts_gaps
    has_equal_frames = x.shape[1:] == y.shape[1:] or (x.size, y.size) == (len(x), len(y))  # (n,) matches (n, 1)
    if not has_equal_frames and (strips_padding or accepts_gaps):
        raise create_channel_mismatch_error(x, y, names)
    if len(x) == 1 and x.shape == y.shape == (1, x.size) and x.size > 1:
        warn_row_vectors(names, x.size)
    if strips_padding:
        return strip_padding(x), strip_padding(y)
    if accepts_gaps:
        x = _read_gaps(x, names[0])
        y = y if skips_conversion else _read_gaps(y, names[1])
    return x, y


def _read_gaps(series: FloatArray, name: str) -> FloatArray:
    """Convert masked values to NaN, and reject infinity."""
    series = fill_masked(series)
    if np.isinf(series).any():
        check_no_infinity(series, name)
    return series


def _is_real_array(values: SeriesLike) -> bool:
    """Return whether `values` is an unmasked array of real numbers with at least one dimension."""
    return (
        isinstance(values, np.ndarray)
        and values.dtype.kind in "biuf"
        and values.ndim > 0
        and not hasattr(values, "mask")
    )


def _convert_to_common_unit(x: Series, y: Series, names: tuple[str, str]) -> tuple[FloatArray, FloatArray]:
    """Return the values of two series in a common time unit, after checking that neither is empty."""
    check_not_empty(x.values, names[0])
    check_not_empty(y.values, names[1])
    if x.dtype.kind not in "mM":
        return x.values, y.values
    unit = find_common_unit(zip(names, (x.unit, y.unit), strict=True))
    return convert_unit(x.values, x.unit, unit, names[0]), convert_unit(y.values, y.unit, unit, names[1])

"""Validate two series, or a cost matrix, and prepare them for the kernels as a single pair."""

from collections.abc import Callable
from functools import partial
from math import prod

import numpy as np

from fastdtw._engine.warping import fill_gaps
from fastdtw._inputs.dataframes.time_order import check_time_sorted
from fastdtw._inputs.metrics.parsing import Metric, find_builtin_equivalent, parse_metric
from fastdtw._inputs.missing import MissingPolicy, check_finite, fill_masked
from fastdtw._inputs.pair import read_pair
from fastdtw._inputs.series import (
    LAYOUT_HINT,
    check_not_empty,
    create_channel_mismatch_error,
    flatten_frames,
    to_finite_array,
    to_float_array,
)
from fastdtw._kernels.pairs import (
    MIN_COST,
    CallablePair,
    MetricType,
    PairBlock,
    create_cost_matrix_pair,
    create_pair,
    create_pair_fast,
)
from fastdtw._typing import Dist, FloatArray, SeriesLike

_MATRIX_NORM_ORDERS = (1, 2, np.inf)
_NAMES = ("x", "y")


def make_pair(x: SeriesLike, y: SeriesLike, dist: Dist, names: tuple[str, str] = _NAMES) -> PairBlock:
    """Create a pair from the arguments of a public function that has no `missing`. `names` label x and y in errors."""
    return create_pair_fast(x, y, dist) or make_pair_from_metric(x, y, parse_metric(dist), names)


def make_pair_from_metric(
    x: SeriesLike,
    y: SeriesLike,
    metric: Metric,
    names: tuple[str, str] = _NAMES,
    missing: MissingPolicy | None = None,
) -> PairBlock:
    """Read two series and create their pair. `missing` defaults to the metric's policy.

    ``MissingPolicy.LEGACY`` selects the 0.3.4 interface, which compares matrix frames by a matrix norm.
    """
    if pair := make_native_pair(x, y, metric):
        return pair
    x, y = read_pair(x, y, names, missing=metric.missing_policy if missing is None else missing, metric=metric)
    if missing is MissingPolicy.LEGACY and x.ndim > 2 and not (metric.is_custom or metric.has_channel_options):
        return _make_matrix_norm_pair(x, y, metric, names)
    return make_pair_from_arrays(x, y, metric, names)


def make_native_pair(x: SeriesLike, y: SeriesLike, metric: Metric, allows_nan: bool = False) -> PairBlock | None:
    """Create a pair from series that need no conversion and no further validation, or return None."""
    if metric.is_custom or not (pair := create_pair(x, y, metric.metric_type, metric.power, allows_nan)):
        return None
    if len(x) == 1:  # A single frame may be a transposed series, which `read_pair` warns about.
        return None
    return _configure_pair(pair, x, y, metric, _NAMES) if metric.has_channel_options else pair


def check_pair_sorted(x: SeriesLike, y: SeriesLike) -> None:
    """Reject an unsorted time index, in a call whose result refers to positions in x and y."""
    check_time_sorted(x, "x")
    check_time_sorted(y, "y")


def read_series_pair(
    x: SeriesLike, y: SeriesLike, metric: Metric, missing: str | None
) -> tuple[FloatArray, FloatArray]:
    """Read the two series of a public function under its validated `missing` parameter."""
    x, y = read_pair(x, y, missing=metric.missing_policy if missing is None else MissingPolicy.IGNORE, metric=metric)
    if missing == "interpolate":
        return fill_gaps(x, None, metric), fill_gaps(y, None, metric)
    return x, y


def make_pair_from_arrays(
    x: FloatArray,
    y: FloatArray,
    metric: Metric,
    names: tuple[str, str] = _NAMES,
    *,
    allows_nan: bool = False,
    check_values: Callable[[FloatArray, str], None] = check_finite,
) -> PairBlock:
    """Create a pair from the results of `read_pair`. `check_values` raises for values that the kernels reject."""
    if metric.metric_type == MetricType.PYTHON_CALLABLE:
        if x.ndim == y.ndim > 1 and x.shape[1] != y.shape[1]:
            raise create_channel_mismatch_error(x, y, names)
        equivalent = find_builtin_equivalent(metric.function, (x, [x]), (y, [y]))
        if equivalent is None:
            return CallablePair(x.copy(), y.copy(), metric.function)  # The callable may write to its arguments.
        metric = equivalent
    x_frames, y_frames = (flatten_frames(fill_masked(series)) for series in (x, y))
    pair = create_pair(x_frames, y_frames, metric.metric_type, metric.power, allows_nan)
    if pair is None:
        if not (metric.is_custom or allows_nan):
            check_values(x, names[0])
            check_values(y, names[1])
        raise create_channel_mismatch_error(x, y, names)
    return _configure_pair(pair, x_frames, y_frames, metric, names)


def make_cost_matrix_pair(costs: SeriesLike, has_window: bool = False) -> PairBlock:
    """Create a pair from an (n, m) matrix of point costs."""
    if isinstance(costs, np.ndarray) and costs.dtype == np.float32 and not hasattr(costs, "mask"):
        matrix = np.require(costs, requirements=["C", "A", "E"])
    else:
        matrix = to_float_array(costs, "costs")
    if matrix.ndim != 2:
        raise ValueError(f"costs must be an (n, m) matrix, got shape {matrix.shape}")
    check_not_empty(matrix, "costs")
    if type(matrix) is not np.ndarray:
        matrix = np.ma.filled(matrix, np.nan)
    pair = create_cost_matrix_pair(matrix)
    # The kernels validate only the costs that they read, and a window hides the others.
    if has_window and not float(matrix.min()) >= MIN_COST:
        pair.check_cost_matrix()
    return pair


def _configure_pair(pair: PairBlock, x: FloatArray, y: FloatArray, metric: Metric, names: tuple[str, str]) -> PairBlock:
    """Check that the series are in the metric's domain, and apply the metric's options to their pair."""
    if metric.has_channel_options:
        metric.check_frames(x, names[0])
        metric.check_frames(y, names[1])
    metric.configure_block(pair, prod(x.shape[1:]))
    return pair


def _make_matrix_norm_pair(x: FloatArray, y: FloatArray, metric: Metric, names: tuple[str, str]) -> PairBlock:
    """Create a pair whose point cost is the matrix norm of the difference, as in fastdtw 0.3.4."""
    x = to_finite_array(x, names[0])
    y = to_finite_array(y, names[1])
    if x.shape[1:] != y.shape[1:]:
        raise create_channel_mismatch_error(x, y, names)
    if x.ndim > 3 or metric.power not in _MATRIX_NORM_ORDERS:
        dist = f"{metric.power:g}" if metric.power else repr(MetricType(metric.metric_type).name.lower())
        raise ValueError(
            f"dist={dist} cannot compare frames of shape {x.shape[1:]}: {LAYOUT_HINT}. Matrix frames support "
            "dist=1, 2 or inf, and a callable supports frames of any shape; align treats every axis as channels"
        )
    return CallablePair(x, y, partial(_compute_matrix_norm, metric.power))


def _compute_matrix_norm(order: float, x_frame: FloatArray, y_frame: FloatArray) -> float:
    return float(np.linalg.norm(x_frame - y_frame, order))

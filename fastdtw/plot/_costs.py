"""Computation of the cost matrix images that `plot_path` draws."""

from math import ceil, sqrt

import numpy as np

from fastdtw._engine.config import DistanceConfig
from fastdtw._engine.pairing import make_pair_from_arrays
from fastdtw._engine.path_costs import compute_path_costs
from fastdtw._inputs.missing import check_no_gaps
from fastdtw._kernels import warp
from fastdtw._kernels.pairs import PairBlock
from fastdtw._typing import FloatArray
from fastdtw.plot._downsampling import MAX_IMAGE_SIZE, downsample_window, select_uniform_indices
from fastdtw.steps import Move, StepPattern
from fastdtw.windows import Window

_MAX_BUILTIN_METRIC_CELLS = 4_000_000
_MAX_CUSTOM_METRIC_CELLS = 250_000

_ROW_ONLY_STEPS = StepPattern([Move(1, 0)])


def make_image_pair(config: DistanceConfig, x: FloatArray, y: FloatArray) -> PairBlock:
    """Create a pair from series that are already read, or from strided views of them."""
    x, y = (np.require(series, requirements="C") for series in (x, y))
    return make_pair_from_arrays(x, y, config.metric, allows_nan=config.steps.allows_nan, check_values=check_no_gaps)


def compute_point_cost_image(config: DistanceConfig, x: FloatArray, y: FloatArray) -> FloatArray:
    """Compute the point costs between up to MAX_IMAGE_SIZE evenly spaced points of each series."""
    x = x[select_uniform_indices(len(x), MAX_IMAGE_SIZE)]
    y = y[select_uniform_indices(len(y), MAX_IMAGE_SIZE)]
    if config.steps.allows_nan:
        return _compute_costs_with_gaps(config, x, y)
    costs = np.empty((len(x), len(y)))
    for i in range(len(x)):
        # With an open beginning and no move along the row, the accumulated costs of one row equal its point costs.
        pair = make_image_pair(config, x[i : i + 1], y)
        pair.set_open_ends(True, False)
        warp.compute_accumulated_costs(pair, _ROW_ONLY_STEPS.compiled, costs[i : i + 1])
    return costs


def compute_accumulated_cost_image(
    config: DistanceConfig,
    x: FloatArray,
    y: FloatArray,
    window: Window | None,
    span: tuple[int, int],
    open_begin: bool,
) -> tuple[FloatArray, int]:
    """Compute the accumulated costs within the (start, stop) `span` of y.

    Returns the image and the stride by which both series were downsampled. The costs are exact if the stride is 1.
    """
    steps = config.steps
    steps.check_shape(len(x), len(y))
    start, stop = span
    width = stop - start
    max_cell_count = _MAX_CUSTOM_METRIC_CELLS if config.metric.is_custom else _MAX_BUILTIN_METRIC_CELLS
    stride = ceil(sqrt(len(x) * width / max_cell_count))  # a common stride preserves the slopes of the moves
    columns = slice(start, stop, stride)
    if isinstance(steps, StepPattern):
        steps = _slice_penalties(steps, columns)
    elif stride > 1 or steps.is_divergence or (open_begin and not steps.supports_open_ends):
        raise ValueError(
            f"the accumulated costs of steps={steps!r} can be drawn only as one complete matrix of at most "
            f'{max_cell_count:,} cells, because downsampling or cropping changes them; pass background="costs"'
        )

    pair = make_image_pair(config, x[::stride], y[columns])
    if window is not None:
        row_starts, row_stops = downsample_window(window, stride)
        row_starts = np.clip(row_starts - start, 0, width - 1)
        row_stops = np.clip(row_stops - start, 1, width)
        pair.limit_to_rows(row_starts // stride, -(-row_stops // stride))
    if open_begin:
        pair.set_open_ends(True, False)
    costs = np.empty(pair.shape)
    warp.compute_accumulated_costs(pair, steps.compiled, costs)
    pixel_indices = [select_uniform_indices(length, MAX_IMAGE_SIZE) for length in pair.shape]
    return costs[np.ix_(*pixel_indices)] * stride, stride


def _compute_costs_with_gaps(config: DistanceConfig, x: FloatArray, y: FloatArray) -> FloatArray:
    """Compute the point costs under ``missing="ignore"``, with NaN in the rows and columns of missing frames."""
    cells = np.indices((len(x), len(y)), np.intp).reshape(2, -1).T
    costs = compute_path_costs(config, x, y, cells, per_channel=False).reshape(len(x), len(y))
    costs[np.isnan(x).reshape(len(x), -1).all(axis=1)] = np.nan
    costs[:, np.isnan(y).reshape(len(y), -1).all(axis=1)] = np.nan
    return costs


def _slice_penalties(steps: StepPattern, columns: slice) -> StepPattern:
    """Restrict the per-column penalties of `steps` to `columns`."""
    return StepPattern(
        move._replace(penalty=move.penalty[columns]) if np.ndim(move.penalty) else move for move in steps.moves
    )

"""Cosine costs between frames of many channels, as one matrix product.

BLAS rounds differently from the kernels, so a cost may differ from theirs by `TOLERANCE`. Whether a pair takes this
route depends only on the pair, so every function gives it the same distance.
"""

from math import prod
from typing import Any, cast

import numpy as np

from fastdtw._inputs.metrics.parsing import Metric
from fastdtw._kernels.pairs import MetricType, PairBlock, create_cost_matrix_pair
from fastdtw._typing import FloatArray
from fastdtw.steps import BaseSteps, StepPattern
from fastdtw.windows import WindowLike

TOLERANCE = 1e-13
_MIN_LENGTH = 64  # Below these sizes, the passes over the frames and the call overhead outweigh the faster product.
MIN_CELL_COUNT = 1 << 14
_MIN_MULTIPLICATION_COUNT = 1 << 23
_CELLS_PER_CHUNK = 1 << 15  # Each chunk of the product stays in the cache while it is converted to costs.
_MAX_CELL_COUNT = 1 << 24  # The matrix then takes 134 MB. Larger pairs keep the kernels' pruning and small memory.
_MIN_CHANNEL_COUNT = 128
_MIN_COST_SCALE = 1e-4  # If all frames are nearly parallel, the product cancels too many digits.
_MIN_SQUARED_NORM = 1e-200
_MAX_SQUARED_NORM = 1e200


def supports_product(metric: Metric, window: WindowLike, steps: BaseSteps, channel_count: int) -> bool:
    """Return whether these options need every cosine cost, and nothing else from the frames."""
    return (
        channel_count >= _MIN_CHANNEL_COUNT
        and metric.metric_type == MetricType.COSINE
        and window is None
        and isinstance(steps, StepPattern)
    )


def is_product_shape(n: Any, m: Any, channel_count: int) -> Any:
    """Return whether lengths n and m, which may be arrays, suit a matrix product."""
    min_cell_count = max(MIN_CELL_COUNT, _MIN_MULTIPLICATION_COUNT / channel_count)
    return (n >= _MIN_LENGTH) & (m >= _MIN_LENGTH) & (m >= min_cell_count / n) & (m <= _MAX_CELL_COUNT // n)


def is_product_pair(pair: PairBlock, x: Any, metric: Metric, window: WindowLike, steps: BaseSteps) -> bool:
    """Return whether the options and the shape of `pair`, whose first series is x, suit a matrix product."""
    if metric.metric_type != MetricType.COSINE:
        return False
    channel_count = prod(getattr(x, "shape", ())[1:])
    return supports_product(metric, window, steps, channel_count) and is_product_shape(*pair.shape, channel_count)


def select_faster_pair(
    pair: PairBlock, x: Any, y: Any, metric: Metric, window: WindowLike, steps: BaseSteps
) -> PairBlock:
    """Return the result of `make_product_pair` if it applies to x and y, and otherwise their unconstrained `pair`."""
    return (make_product_pair(x, y, metric) or pair) if is_product_pair(pair, x, metric, window, steps) else pair


def widen_cutoff(cutoff: Any, n: Any, m: Any, steps: BaseSteps) -> Any:
    """Compute the cutoff for the kernels' own costs that keeps every distance that the product puts within `cutoff`.

    A product cannot be abandoned early, so a pair that has a cutoff must first pass this one. Arguments may be arrays.
    """
    moves = cast(StepPattern, steps).moves
    max_weight = max(1, *(move.weight + sum(weight for _, _, weight in move.via) for move in moves))
    return cutoff + TOLERANCE * (n + m) * (max_weight + np.maximum(cutoff, 0))


def make_product_pair(x: FloatArray, y: FloatArray, metric: Metric) -> PairBlock | None:
    """Create a pair from the cost matrix of two validated series, or return None if it would be imprecise."""
    x_frames, y_frames = (_weight_frames(series, metric) for series in (x, y))
    x_factors = _compute_inverse_norms(x_frames)
    y_factors = _compute_inverse_norms(y_frames)
    if x_factors is None or y_factors is None:
        return None
    if np.may_share_memory(x_frames, y_frames):  # NumPy would call another BLAS routine, which rounds differently.
        y_frames = y_frames.copy()
    max_cost = 0.0
    with np.errstate(under="ignore"):
        costs = x_frames @ y_frames.T  # Unlike `scipy.linalg.blas`, this releases the GIL.
        row_count = max(1, _CELLS_PER_CHUNK // len(y_frames))
        for start in range(0, len(costs), row_count):
            chunk = costs[start : start + row_count]
            chunk *= np.einsum("i,j->ij", x_factors[start : start + row_count], y_factors)
            np.subtract(1, chunk, out=chunk)
            if max_cost < _MIN_COST_SCALE:
                max_cost = max(max_cost, chunk.max())
            if chunk.min() < TOLERANCE / 2:
                chunk[chunk < TOLERANCE / 2] = 0  # Equal frames must cost exactly 0.
    return create_cost_matrix_pair(costs) if max_cost >= _MIN_COST_SCALE else None


def _weight_frames(series: FloatArray, metric: Metric) -> FloatArray:
    """Return the contiguous (n, channel_count) frames, multiplied by the metric's scales."""
    frames = np.ascontiguousarray(series, np.float64).reshape(len(series), -1)
    scales = metric.get_scales(frames.shape[1])
    return frames if scales is None else frames * scales


def _compute_inverse_norms(frames: FloatArray) -> FloatArray | None:
    """Compute the reciprocal of each frame's norm, or return None if a squared norm is zero or out of range."""
    squared_norms = np.einsum("ij,ij->i", frames, frames)
    if not _MIN_SQUARED_NORM < squared_norms.min() <= squared_norms.max() < _MAX_SQUARED_NORM:
        return None
    return 1 / np.sqrt(squared_norms)

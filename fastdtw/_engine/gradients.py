"""Soft-DTW values and their gradients with respect to the series."""

from typing import NamedTuple

import numpy as np

from fastdtw._engine.channels import sum_channel_distances
from fastdtw._engine.config import DistanceConfig
from fastdtw._engine.constraints import apply_constraints
from fastdtw._engine.divergence import Batch, compute_batch_divergences, compute_divergence
from fastdtw._engine.pairing import make_pair_from_arrays
from fastdtw._engine.pairwise.blocks import compute_raw_distances, visit_blocks
from fastdtw._inputs.collection import Collection
from fastdtw._inputs.metrics.parsing import Metric
from fastdtw._inputs.series import to_frames
from fastdtw._kernels import warp
from fastdtw._kernels.pairs import PairBlock
from fastdtw._runtime.scheduling import Callback
from fastdtw._typing import FloatArray, IndexArray
from fastdtw.steps import BaseSteps, Independent
from fastdtw.windows import WindowLike, parse_window

_ZERO_OFFSET = np.zeros(1, np.intp)


class _Operand(NamedTuple):
    """One series of a pair, and the output for its gradient."""

    series: FloatArray
    name: str
    gradient: FloatArray  # in the shape of `series`
    is_constant: bool


def compute_pair_gradients(
    x: FloatArray, y: FloatArray, metric: Metric, window: WindowLike, steps: BaseSteps, constant: str | None
) -> tuple[float, FloatArray, FloatArray]:
    """Compute the value for two series from `read_pair`, and the gradients in their shapes.

    `constant` may name one series. Its gradient is then 0, and a divergence omits its self term.
    """
    if isinstance(steps, Independent):
        return _compute_independent_gradients(x, y, metric, window, steps, constant)

    def evaluate_term(first: _Operand, second: _Operand, coefficient: float) -> float:
        if first is second and first.is_constant:
            return 0.0
        # The kernel's buffers are proportional to the first length, and every built-in cost is symmetric.
        if len(first.series) > len(second.series) and parse_window(window).is_symmetric:
            first, second = second, first
        pair = make_pair_from_arrays(first.series, second.series, metric, (first.name, second.name))
        _check_differentiable(pair, steps)
        apply_constraints(pair, window, steps)
        dx, dy = (operand.gradient.reshape(len(operand.series), -1) for operand in (first, second))
        warp.sum_gradients(pair, steps.compiled, np.array([coefficient]), _ZERO_OFFSET, dx, _ZERO_OFFSET, dy)
        return pair.distance

    operands = (
        _Operand(x, "x", np.zeros(x.shape), constant == "x"),
        _Operand(y, "y", np.zeros(y.shape), constant == "y"),
    )
    if steps.is_divergence:
        value = float(compute_divergence(steps, evaluate_term, *operands))
    else:
        value = evaluate_term(*operands, 1.0)
    dx, dy = (np.zeros(operand.series.shape) if operand.is_constant else operand.gradient for operand in operands)
    return value, dx, dy


def _compute_independent_gradients(
    x: FloatArray, y: FloatArray, metric: Metric, window: WindowLike, steps: Independent, constant: str | None
) -> tuple[float, FloatArray, FloatArray]:
    """Sum the channels' values, and stack their gradients."""
    x_channels = to_frames(x, "x").T.copy()
    y_channels = to_frames(y, "y").T.copy()
    results = [
        compute_pair_gradients(
            *series, metric.select_channel(channel, len(x_channels)), window, steps.channel_steps, constant
        )
        for channel, series in enumerate(zip(x_channels, y_channels, strict=True))
    ]
    values, dx, dy = zip(*results, strict=True)
    return float(sum_channel_distances(values)), np.stack(dx, 1).reshape(x.shape), np.stack(dy, 1).reshape(y.shape)


def accumulate_gradients(
    config: DistanceConfig,
    xs: Collection,
    ys: Collection,
    x_indices: IndexArray,
    y_indices: IndexArray,
    weights: FloatArray,
    dx: FloatArray | None,
    dy: FloatArray | None,
    callback: Callback = None,
) -> FloatArray:
    """Add each pair's gradients, times its weight, to `dx` and `dy`, and return the unnormalized values.

    The indices, the weights and the result have shape (pair_count,). `dx` and `dy` have the shapes of ``xs.frames``
    and ``ys.frames``, or are None if that gradient is not needed.
    """

    def evaluate_pairs(first: Batch, second: Batch, pair_weights: FloatArray) -> FloatArray:
        if first.gradient is None and second.gradient is None:
            return compute_raw_distances(config, first.series, second.series, first.indices, second.indices, callback)
        return _accumulate_soft_dtw_gradients(config, first, second, pair_weights, callback)

    x = Batch(xs, x_indices, dx)
    y = Batch(ys, y_indices, dy)
    if config.steps.is_divergence:
        return compute_batch_divergences(config.steps, evaluate_pairs, x, y, weights)
    return evaluate_pairs(x, y, weights)


def _accumulate_soft_dtw_gradients(
    config: DistanceConfig, x: Batch, y: Batch, weights: FloatArray, callback: Callback
) -> FloatArray:
    """Add the weighted gradients of soft-DTW itself to the batches' outputs, and return its values."""
    values = np.empty(len(x.indices))
    x_offsets = x.series.offsets[x.indices]
    y_offsets = y.series.offsets[y.indices]
    dx = np.zeros_like(x.series.frames) if x.gradient is None else x.gradient  # The kernel always writes dx.

    def accumulate_block(pairs: PairBlock, selection: IndexArray | slice) -> None:
        _check_differentiable(pairs, config.steps)
        warp.sum_gradients(
            pairs, config.steps.compiled, weights[selection], x_offsets[selection], dx, y_offsets[selection], y.gradient
        )
        values[selection] = pairs.get_distances()

    visit_blocks(config, accumulate_block, x.series, y.series, x.indices, y.indices, callback)
    return values


def _check_differentiable(pairs: PairBlock, steps: BaseSteps) -> None:
    """Raise ValueError unless both the steps and the point cost have a known derivative."""
    if steps.averaging_method != "gradient":
        raise ValueError(f"only SoftDTW and SoftDivergence have a gradient, got steps={steps!r}")
    if pairs.has_custom_costs:
        raise ValueError(
            "dist must be built in, since a custom callable has no known derivative; "
            "fastdtw.soft.expected_alignment gives the derivative with respect to each point cost"
        )

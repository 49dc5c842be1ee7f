"""The operator that computes soft-DTW or its divergence between series, under a built-in cost.

It returns the gradients with the values, so no (batch, n, m) tensor is kept for the backward pass.
"""

from collections.abc import Sequence
from functools import lru_cache

import torch
from torch import Tensor

from fastdtw._engine.config import DistanceConfig
from fastdtw._kernels.pairs import MetricType
from fastdtw.steps import SoftDivergence, SoftDTW
from fastdtw.torch import _backends, _cpu_backend
from fastdtw.torch._costs import Frames, prepare_frames
from fastdtw.torch._operators import allocate_gradient, register_gradients
from fastdtw.torch._options import decode_metric, decode_window
from fastdtw.torch._soft_dtw import Recurrence, compute_divergence, validate_gammas
from fastdtw.torch._validation import get_result_dtype, replace_padding, validate_lengths
from fastdtw.torch._windows import check_cost_window
from fastdtw.windows import parse_window

# Batches are processed in chunks of at most this many cells: enough pairs to occupy a GPU, or to fit a CPU's cache.
_MAX_GPU_CHUNK_CELLS = 1 << 28
_MAX_CPU_CHUNK_CELLS = 1 << 16
# On the CPU, a matrix product is faster than the kernels' cosine costs within these limits.
_MIN_PRODUCT_CHANNELS = 64
_MIN_PRODUCT_LENGTH = 32
_MAX_PRODUCT_LENGTH = 4096
_MIN_PRODUCT_WINDOW_FRACTION = 0.25
_MIN_FLOAT32_PROBABILITY = 1e-20


class _Operand:
    """One side of a chunk of pairs, and the output for its gradient, if that is needed."""

    def __init__(self, frames: Frames, lengths: Tensor, gradient: Tensor | None):
        self.frames = frames
        self.lengths = lengths
        self.gradient = gradient
        self.point_gradient = None if gradient is None else torch.zeros_like(frames.points)

    def add_gradient(self, other: "_Operand", alignments: Tensor, coefficient: float) -> None:
        if self.point_gradient is not None:
            self.frames.add_derivatives(other.frames, alignments, coefficient, self.point_gradient)

    def write_gradient(self) -> None:
        if self.gradient is not None and self.point_gradient is not None:
            self.gradient.copy_(self.frames.convert_gradient(self.point_gradient))


@torch.library.custom_op("fastdtw::soft_dtw_loss", mutates_args=())
def _run_series_loss(
    x: Tensor,
    y: Tensor,
    gammas: Tensor,
    x_lengths: Tensor | None,
    y_lengths: Tensor | None,
    window_name: str | None,
    window_parameters: Tensor | None,
    metric_type: int,
    power: float,
    weights: Sequence[float] | None,
    periods: Sequence[float] | None,
    penalty: float,
    is_divergence: bool,
    needs_gradients: Sequence[bool],
) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """Return the losses, and their gradients with respect to `x`, `y` and `gammas`."""
    outputs = _allocate_outputs(x, y, gammas, needs_gradients)
    if not x.shape[0]:
        return outputs
    dx, dy, gamma_gradients = (
        gradient if is_needed else None for gradient, is_needed in zip(outputs[1:], needs_gradients, strict=True)
    )
    n = validate_lengths(x_lengths, x, 1, "x_lengths")
    m = validate_lengths(y_lengths, y, 1, "y_lengths")
    gammas = validate_gammas(gammas, n.is_valid, m.is_valid)
    metric = decode_metric(metric_type, power, weights, periods)
    window = decode_window(window_name, window_parameters)
    recurrence = Recurrence(gammas, window, penalty, get_result_dtype(x, y), needs_gradients[2])

    cosine_dtype = torch.float64  # A GPU may compute float32 products in TF32.
    if not _backends.uses_triton(x):
        gamma, *other_gammas = set(gammas.tolist())
        config = DistanceConfig(metric, window, _make_steps(gamma, is_divergence), False)
        needs_costs = bool(penalty or other_gammas) or needs_gradients[2] or _should_use_product(config, x, y)
        if not needs_costs or metric.has_channel_options or not (x.sum() + y.sum()).isfinite():
            xs = _cpu_backend.read_padded_batch(config, x, n.values, "x")  # It raises for an invalid frame.
            ys = _cpu_backend.read_padded_batch(config, y, m.values, "y")
        if not needs_costs:
            return _cpu_backend.compute_series_losses(config, xs, ys, dx, dy), *outputs[1:]
        if metric_type == MetricType.COSINE and not penalty and not needs_gradients[2]:
            cosine_dtype = recurrence.dtype
        recurrence = recurrence._replace(dtype=cosine_dtype)

    check_cost_window(window)
    x = x if x_lengths is None else replace_padding(x, n.values)
    y = y if y_lengths is None else replace_padding(y, m.values)
    chunk_size = _get_chunk_size(x, y, is_divergence)
    for start in range(0, len(x), chunk_size):
        chunk = slice(start, start + chunk_size)
        x_frames, y_frames = prepare_frames(metric, x[chunk], y[chunk], cosine_dtype)
        outputs[0][chunk] = _compute_chunk(
            recurrence._replace(gammas=gammas[chunk]),
            _Operand(x_frames, n.values[chunk], None if dx is None else dx[chunk]),
            _Operand(y_frames, m.values[chunk], None if dy is None else dy[chunk]),
            None if gamma_gradients is None else gamma_gradients[chunk],
            is_divergence,
        )
    return outputs


@lru_cache(maxsize=16)
def _make_steps(gamma: float, is_divergence: bool) -> SoftDTW | SoftDivergence:
    """Create the steps, which cache their compiled form."""
    return SoftDivergence(gamma) if is_divergence else SoftDTW(gamma)


def _should_use_product(config: DistanceConfig, x: Tensor, y: Tensor) -> bool:
    """Return whether the CPU is faster with cost matrices from a product than with costs computed cell by cell."""
    if config.metric.metric_type != MetricType.COSINE or x.shape[2] < _MIN_PRODUCT_CHANNELS:
        return False
    window = parse_window(config.window)
    return not window.is_multiresolution and all(
        _MIN_PRODUCT_LENGTH <= length <= _MAX_PRODUCT_LENGTH
        and window.estimate_cells_per_row(length) >= _MIN_PRODUCT_WINDOW_FRACTION * length
        for length in (x.shape[1], y.shape[1])
    )


def _get_chunk_size(x: Tensor, y: Tensor, is_divergence: bool) -> int:
    """Return the number of pairs whose cost matrices are stored together."""
    n = x.shape[1]
    m = y.shape[1]
    cell_count = max(n, m) ** 2 if is_divergence else n * m
    if _backends.uses_triton(x):
        return max(_MAX_GPU_CHUNK_CELLS // cell_count, 1)
    return max(_MAX_CPU_CHUNK_CELLS // cell_count, 1) * torch.get_num_threads()


def _compute_chunk(
    recurrence: Recurrence, x: _Operand, y: _Operand, gamma_gradients: Tensor | None, is_divergence: bool
) -> Tensor:
    """Return the losses, and write the gradients."""

    def evaluate_term(first: _Operand, second: _Operand, coefficient: float) -> Tensor:
        needs_alignments = first.gradient is not None or second.gradient is not None
        term = recurrence.compute_term(
            first.frames.compute_costs(second.frames), first.lengths, second.lengths, needs_alignments
        )
        if gamma_gradients is not None and term.gamma_gradients is not None:
            gamma_gradients.add_(term.gamma_gradients, alpha=coefficient)
        if term.alignments is not None:
            alignments = term.alignments.to(first.frames.points.dtype)
            if alignments.dtype == torch.float32:  # Subnormal numbers slow down a CPU's matrix product.
                torch.threshold_(alignments, _MIN_FLOAT32_PROBABILITY, 0)
            if first is second:  # The alignment is symmetric, so both sides have the same gradient.
                first.add_gradient(second, alignments, 2 * coefficient)
            else:
                first.add_gradient(second, alignments, coefficient)
                second.add_gradient(first, alignments.mT, coefficient)
        return term.values

    tolerance = x.frames.cost_error * (x.frames.points.shape[1] + y.frames.points.shape[1])
    losses = compute_divergence(evaluate_term, x, y, tolerance) if is_divergence else evaluate_term(x, y, 1.0)
    x.write_gradient()
    y.write_gradient()
    return losses


def _allocate_outputs(
    x: Tensor, y: Tensor, gammas: Tensor, needs_gradients: Sequence[bool]
) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    dx, dy, gamma_gradients = map(allocate_gradient, (x, y, gammas), needs_gradients)
    return gammas.new_empty(gammas.shape), dx, dy, gamma_gradients


_run_series_loss.register_fake(lambda x, y, gammas, *options: _allocate_outputs(x, y, gammas, options[-1]))
compute_series_losses = register_gradients(_run_series_loss, differentiable_count=3, batched_count=5)

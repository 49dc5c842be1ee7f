"""DTW distances between all pairs of two padded batches."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from fastdtw._engine.config import DistanceConfig
from fastdtw._engine.pairwise.matrix import compute_matrix
from fastdtw._inputs.metrics.parsing import Metric, parse_metric
from fastdtw._kernels.pairs import MetricType
from fastdtw._public import public
from fastdtw._typing import Dist
from fastdtw.steps import parse_steps
from fastdtw.torch import _backends, _cpu_backend
from fastdtw.torch._costs import apply_channel_scales
from fastdtw.torch._options import decode_metric, decode_window, encode_metric, encode_window
from fastdtw.torch._validation import (
    Lengths,
    LengthsLike,
    add_channel_axis,
    check_series_batches,
    convert_lengths,
    fill_invalid,
    get_result_dtype,
    validate_lengths,
)
from fastdtw.torch._windows import compute_max_offsets
from fastdtw.windows import Band, WindowLike

_MAX_TRITON_POWER = 16  # The kernel does not rescale differences, so higher powers could overflow or underflow.


@public("fastdtw.torch")
def distance_matrix(
    X: Tensor,
    Y: Tensor | None = None,
    x_lengths: LengthsLike = None,
    y_lengths: LengthsLike = None,
    *,
    dist: Dist = None,
    window: WindowLike = None,
) -> Tensor:
    """Compute the standard DTW distance from each series of X to each series of Y.

    A distance is the sum of the point costs along the optimal path, with no final root. It has no gradient.

    Parameters
    ----------
    X : Tensor of shape (x_count, n, channels) or (x_count, n)
        The padded series.
    Y : Tensor of shape (y_count, m, channels) or (y_count, m), optional
        The series to compare with. The default is X, with `x_lengths`.
    x_lengths, y_lengths : integers of shape (x_count,) and (y_count,), optional
        The unpadded lengths. Padding may hold any value.
    dist : None, float, str or PointMetric, default=None
        A built-in point cost. None is the absolute difference, summed over channels. Periods, "haversine" and
        finite orders above 16 are computed on the CPU.
    window : Band or Itakura, optional
        The cells that a path may visit, applied to each pair's unpadded lengths. Any window but `Band` is computed
        on the CPU.

    Returns
    -------
    Tensor of shape (x_count, y_count)
        The distances, in at least float32. A GPU also accumulates them in that dtype.

    See Also
    --------
    fastdtw.distance_matrix : Any step pattern or elastic measure, on the CPU.

    Examples
    --------
    >>> import torch
    >>> from fastdtw.torch import distance_matrix
    >>> X = torch.tensor([[0.0, 1.0, 2.0], [0.0, 2.0, torch.nan]])
    >>> distance_matrix(X, x_lengths=[3, 2]).tolist()
    [[0.0, 1.0], [1.0, 0.0]]
    """
    check_series_batches(X, X if Y is None else Y, "X", "Y")
    if Y is None and y_lengths is not None:
        raise ValueError("y_lengths needs Y; without Y, x_lengths applies to both sides")
    metric = parse_metric(dist)
    if metric.is_custom:
        raise ValueError(f"dist must be built in, got {dist!r}; align_costs accepts a tensor of custom costs")
    x = _backends.move_to_backend(add_channel_axis(X.detach()))
    y = None if Y is None else add_channel_axis(Y.detach()).to(x.device)
    if y is not None and x.shape[2] != y.shape[2]:
        raise ValueError(f"X and Y must have the same number of channels, got {x.shape[2]} and {y.shape[2]}")
    distances = _run_distance_matrix(
        x,
        y,
        convert_lengths(x_lengths, x, "x_lengths"),
        None if y is None else convert_lengths(y_lengths, y, "y_lengths"),
        *encode_window(window),
        *encode_metric(metric),
    )
    return distances.to(X.device)


@torch.library.custom_op("fastdtw::distance_matrix", mutates_args=())
def _run_distance_matrix(
    x: Tensor,
    y: Tensor | None,
    x_lengths: Tensor | None,
    y_lengths: Tensor | None,
    window_name: str | None,
    window_parameters: Tensor | None,
    metric_type: int,
    power: float,
    weights: Sequence[float] | None,
    periods: Sequence[float] | None,
) -> Tensor:
    if not len(x) or (y is not None and not len(y)):
        return _allocate_output(x, y)
    metric = decode_metric(metric_type, power, weights, periods)
    window = decode_window(window_name, window_parameters)
    n = validate_lengths(x_lengths, x, 1, "x_lengths")
    m = n if y is None else validate_lengths(y_lengths, y, 1, "y_lengths")
    other = x if y is None else y
    if _backends.uses_triton(x) and _has_triton_cost(metric) and isinstance(window, Band | None):
        distances = _compute_with_triton(x, other, n, m, metric, window)
    else:
        config = DistanceConfig(metric, window, parse_steps(None), False)
        xs = _cpu_backend.read_padded_batch(config, x, n.values, "X")
        ys = None if y is None else _cpu_backend.read_padded_batch(config, y, m.values, "Y")
        config.check_collections(xs, xs if ys is None else ys)
        matrix = compute_matrix(config, xs, ys, torch.get_num_threads())
        distances = torch.from_numpy(matrix).to(x.device, get_result_dtype(x, other))
    return fill_invalid(fill_invalid(distances.T, torch.nan, m.is_valid).T, torch.nan, n.is_valid).contiguous()


def _has_triton_cost(metric: Metric) -> bool:
    return not metric.is_periodic and (metric.power <= _MAX_TRITON_POWER or metric.metric_type == MetricType.CHEBYSHEV)


def _compute_with_triton(x: Tensor, y: Tensor, n: Lengths, m: Lengths, metric: Metric, band: Band | None) -> Tensor:
    """Compute the distances, with NaN for a series that is not finite within its length."""
    dtype = get_result_dtype(x, y)
    is_minkowski = metric.metric_type in (MetricType.MINKOWSKI, MetricType.INTEGER_MINKOWSKI)
    # In float32, powers overflow early, and scaling would round away the differences of series with a large offset.
    working_dtype = torch.float64 if is_minkowski or metric.weights is not None else dtype
    distances = _backends.select_backend(x).compute_distance_matrix(
        apply_channel_scales(metric, x.to(working_dtype)),
        apply_channel_scales(metric, y.to(working_dtype)),
        n.values,
        m.values,
        "minkowski" if is_minkowski else MetricType(metric.metric_type).name.lower(),
        metric.power,
        None if band is None else compute_max_offsets(band, n.values[:, None], m.values),
    )
    is_x_finite, is_y_finite = (
        (batch.isfinite().all(2) | lengths.find_padding(batch.shape[1])).all(1) for batch, lengths in ((x, n), (y, m))
    )
    return torch.where(is_x_finite[:, None] & is_y_finite, distances.to(dtype), torch.nan)


@_run_distance_matrix.register_fake
def _allocate_output(x: Tensor, y: Tensor | None, *options: object) -> Tensor:
    y = x if y is None else y
    return x.new_empty(x.shape[0], y.shape[0], dtype=get_result_dtype(x, y))


@_run_distance_matrix.register_vmap
def _compute_each_matrix(info: Any, axes: tuple[Any, ...], *arguments: Any) -> tuple[Tensor, int]:
    """Loop over the mapped axis, since merging it into the batch would compare series of different matrices."""
    matrices = [
        _run_distance_matrix(
            *(
                argument.select(axis, index) if isinstance(axis, int) else argument
                for argument, axis in zip(arguments, axes, strict=True)
            )
        )
        for index in range(info.batch_size)
    ]
    return torch.stack(matrices), 0

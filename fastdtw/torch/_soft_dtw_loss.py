"""Soft-DTW as a loss module."""

from collections.abc import Callable
from typing import Any
from warnings import warn

import torch
from torch import Tensor

from fastdtw._inputs.metrics.parsing import Metric, is_low_level_callable, parse_metric
from fastdtw._public import public
from fastdtw._typing import Dist
from fastdtw.steps import SoftDivergence
from fastdtw.torch import _backends
from fastdtw.torch._options import encode_metric, encode_window
from fastdtw.torch._series_loss import compute_series_losses
from fastdtw.torch._soft_dtw import (
    check_gamma,
    check_penalty,
    compute_divergence,
    compute_float64_values,
    convert_gamma,
)
from fastdtw.torch._validation import (
    LengthsLike,
    add_channel_axis,
    check_series_batches,
    check_tensor,
    convert_lengths,
    get_result_dtype,
    replace_padding,
)
from fastdtw.torch._windows import check_cost_window
from fastdtw.windows import WindowLike, parse_window

_PaddedBatch = tuple[Tensor, Tensor | None]  # the series and their lengths


@public("fastdtw.torch")
class SoftDTWLoss(torch.nn.Module):
    """Compute the soft-DTW divergence, or soft-DTW itself, between corresponding series of two batches.

    The loss stays on the input's device, and has at least float32 precision. Only first derivatives are supported.

    Parameters
    ----------
    gamma : float or Tensor, default=1.0
        The smoothing parameter, in the units of the point cost. As it approaches 0, the loss approaches DTW. A tensor
        has shape () or (batch,), and may require a gradient.
    divergence : bool, default=True
        Whether to use `SoftDivergence`, which is 0 for equal series. False uses `SoftDTW`, which is faster but can be
        negative.
    window : Band or Itakura, optional
        The constraint on the warping paths, applied to each pair's unpadded lengths.
    dist : None, float, str, PointMetric or callable, default="sqeuclidean"
        A built-in point cost, or a differentiable function from batches of shape (batch, n, channels) and
        (batch, m, channels) to costs of shape (batch, n, m). The parameters of a module become those of the loss.
    penalty : float, default=0.0
        The cost that each horizontal or vertical move adds.

    See Also
    --------
    compute_soft_dtw : Soft-DTW over a tensor of costs.
    fastdtw.soft.gradient : Compute the value and the gradients for two NumPy arrays.

    References
    ----------
    M. Cuturi and M. Blondel, "Soft-DTW: a differentiable loss function for time-series", ICML, 2017.

    M. Blondel, A. Mensch and J.-P. Vert, "Differentiable divergences between time series", AISTATS, 2021.

    Examples
    --------
    >>> import torch
    >>> from fastdtw.torch import SoftDTWLoss
    >>> forecast = torch.tensor([[0.0, 4.0, 0.0, 0.0]], requires_grad=True)
    >>> target = torch.tensor([[0.0, 0.0, 5.0, 0.0]])
    >>> loss = SoftDTWLoss(gamma=0.01)(forecast, target).mean()
    >>> loss.backward()
    >>> round(loss.item(), 1), forecast.grad.tolist()
    (1.0, [[0.0, -2.0, 0.0, 0.0]])
    """

    def __init__(
        self,
        gamma: float | Tensor = 1.0,
        divergence: bool = True,
        window: WindowLike = None,
        *,
        dist: Dist | Callable[[Tensor, Tensor], Tensor] = "sqeuclidean",
        penalty: float = 0.0,
    ):
        super().__init__()
        self.gamma = gamma
        self.divergence = divergence
        self.window = window
        self.dist: Any = dist
        self.penalty = penalty
        if not isinstance(gamma, Tensor):
            check_gamma(gamma)
        self._validate_options()

    def forward(self, x: Tensor, y: Tensor, x_lengths: LengthsLike = None, y_lengths: LengthsLike = None) -> Tensor:
        """Compute the loss of each pair.

        Parameters
        ----------
        x, y : Tensor of shape (batch, n, channels) and (batch, m, channels)
            The padded batches. A single channel may have shape (batch, n).
        x_lengths, y_lengths : integers of shape (batch,), optional
            The unpadded lengths. Padding may hold any value, and has a zero gradient.

        Returns
        -------
        Tensor of shape (batch,)
            The losses, without reduction.
        """
        metric = self._validate_options()
        _check_batches(x, y, metric.is_custom)
        x = add_channel_axis(x)
        y = add_channel_axis(y)
        if metric.is_custom:
            losses = self._compute_custom_losses(x, y, x_lengths, y_lengths)
        else:
            losses = self._compute_builtin_losses(metric, x, y, x_lengths, y_lengths)
        return losses.to(get_result_dtype(x, y)).to(x.device)

    def extra_repr(self) -> str:
        options = f"gamma={self.gamma}, divergence={self.divergence}, window={self.window}"
        if not isinstance(self.dist, torch.nn.Module):  # Submodules are listed separately.
            options += f", dist={self.dist!r}"
        return f"{options}, penalty={self.penalty}" if self.penalty else options

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__({"penalty": 0.0} | state)  # Pickles of version 1 have no penalty.

    def _validate_options(self) -> Metric:
        """Validate the current options, which a schedule may change between calls, and return the parsed `dist`."""
        if is_low_level_callable(self.dist):
            raise ValueError(f"dist must be built in, or a function of two tensors; got {self.dist!r}")
        metric = parse_metric(self.dist)
        if check_penalty(self.penalty) or metric.is_custom:
            check_cost_window(self.window)
        if not parse_window(self.window).is_symmetric and self.divergence:
            parse_window(self.window).check_compatibility(SoftDivergence())
        return metric

    def _compute_builtin_losses(
        self, metric: Metric, x: Tensor, y: Tensor, x_lengths: LengthsLike, y_lengths: LengthsLike
    ) -> Tensor:
        # Only the CPU kernels can coarsen series.
        x = x.cpu() if parse_window(self.window).is_multiresolution else _backends.move_to_backend(x)
        return compute_series_losses(
            x,
            y.to(x.device),
            convert_gamma(self.gamma, x),
            convert_lengths(x_lengths, x, "x_lengths"),
            convert_lengths(y_lengths, x, "y_lengths"),
            *encode_window(self.window),
            *encode_metric(metric),
            float(self.penalty),
            bool(self.divergence),
        )

    def _compute_custom_losses(self, x: Tensor, y: Tensor, x_lengths: LengthsLike, y_lengths: LengthsLike) -> Tensor:
        def evaluate_term(first: _PaddedBatch, second: _PaddedBatch, coefficient: float) -> Tensor:
            costs = self.dist(first[0], second[0])
            check_tensor(costs, "the result of dist", "(batch, n, m)", (3,))
            expected_shape = (*first[0].shape[:2], second[0].shape[1])
            if costs.shape != expected_shape:
                raise ValueError(f"the result of dist must have shape {expected_shape}, got {tuple(costs.shape)}")
            return compute_float64_values(costs, first[1], second[1], self.gamma, self.window, self.penalty)

        x_lengths = convert_lengths(x_lengths, x, "x_lengths")
        y_lengths = convert_lengths(y_lengths, y, "y_lengths")
        # NaN in the padding would reach the gradients of the parameters of `dist`, even with a zero weight.
        operands = (replace_padding(x, x_lengths), x_lengths), (replace_padding(y, y_lengths), y_lengths)
        return compute_divergence(evaluate_term, *operands) if self.divergence else evaluate_term(*operands, 1.0)


def _check_batches(x: Tensor, y: Tensor, is_custom: bool) -> None:
    """Check that x and y have the same batch size and, for a built-in cost, the same channel count."""
    check_series_batches(x, y, "x", "y")
    channel_count = x.shape[2] if x.ndim == 3 else 1
    if x.shape[0] != y.shape[0] or (channel_count != (y.shape[2] if y.ndim == 3 else 1) and not is_custom):
        raise ValueError(
            "x and y are (batch, n, channels), and may differ only in n; "
            f"got shapes {tuple(x.shape)} and {tuple(y.shape)}"
        )
    if not torch.compiler.is_compiling() and x.shape[1] == y.shape[1] == 1 and channel_count > 1:
        warn(
            f"x and y have shapes {tuple(x.shape)} and {tuple(y.shape)}, so each series is a single frame and cannot "
            "be warped. If the layout is (batch, channels, n), pass x.mT and y.mT",
            stacklevel=2,
        )

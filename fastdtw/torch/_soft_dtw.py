"""Soft-DTW over cost tensors, with the window, the warp penalty, gamma's gradient and the divergence."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar

import torch
from torch import Tensor

from fastdtw._inputs.scalars import check_real
from fastdtw._public import public
from fastdtw.steps import SoftDTW
from fastdtw.torch import _backends
from fastdtw.torch._operators import allocate_gradient, register_gradients
from fastdtw.torch._options import decode_window, encode_window
from fastdtw.torch._validation import (
    LengthsLike,
    check_tensor,
    convert_lengths,
    fill_invalid,
    get_result_dtype,
    validate_lengths,
)
from fastdtw.torch._windows import check_cost_window, mask_costs
from fastdtw.windows import WindowLike

Operand = TypeVar("Operand")

_MIN_GAMMA = SoftDTW.min_parameter
_MAX_PARAMETER = 1e50  # as in `fastdtw.steps`
_DIVERGENCE_TOLERANCE = 1e-12


@public("fastdtw.torch")
def compute_soft_dtw(
    costs: Tensor,
    x_lengths: LengthsLike = None,
    y_lengths: LengthsLike = None,
    *,
    gamma: float | Tensor = 1.0,
    window: WindowLike = None,
    penalty: float = 0.0,
) -> Tensor:
    """Compute soft-DTW over each matrix of a batch of point costs.

    The gradient with respect to `costs` is the expected alignment: the probability that the path visits each cell.

    Parameters
    ----------
    costs : Tensor of shape (batch, n, m)
        The cost of each cell. ``inf`` forbids a cell.
    x_lengths, y_lengths : integers of shape (batch,), optional
        The unpadded row and column counts. Padding may hold any value, and has a zero gradient.
    gamma : float, or Tensor of shape () or (batch,), default=1.0
        The smoothing parameter, in the units of the costs. A tensor may require a gradient.
    window : Band, Itakura or Window, optional
        The cells that a path may visit, applied to each pair's unpadded lengths.
    penalty : float, default=0.0
        The cost that each horizontal or vertical move adds.

    Returns
    -------
    Tensor of shape (batch,)
        The values, in at least float32. A pair with no path has the value ``inf`` and a zero gradient.

    See Also
    --------
    SoftDTWLoss : Soft-DTW or its divergence between batches of series.
    align_costs : The optimal paths.

    References
    ----------
    M. Cuturi and M. Blondel, "Soft-DTW: a differentiable loss function for time-series", ICML, 2017.

    Examples
    --------
    >>> import torch
    >>> from fastdtw.torch import compute_soft_dtw
    >>> costs = torch.tensor([[[0.0, 0.0], [torch.inf, 0.0]]], requires_grad=True)
    >>> compute_soft_dtw(costs).sum().backward()
    >>> costs.grad.tolist()
    [[[1.0, 0.5], [0.0, 1.0]]]
    """
    check_tensor(costs, "costs", "(batch, n, m)", (3,))
    values = compute_float64_values(costs, x_lengths, y_lengths, gamma, window, penalty)
    return values.to(get_result_dtype(costs)).to(costs.device)


def compute_float64_values(
    costs: Tensor,
    x_lengths: LengthsLike,
    y_lengths: LengthsLike,
    gamma: float | Tensor,
    window: WindowLike,
    penalty: float,
) -> Tensor:
    """Compute `compute_soft_dtw` on the back end's device, without rounding the values."""
    check_cost_window(window)
    costs = _backends.move_to_backend(costs)
    return _compute_values(
        costs,
        convert_gamma(gamma, costs),
        convert_lengths(x_lengths, costs, "x_lengths"),
        convert_lengths(y_lengths, costs, "y_lengths"),
        *encode_window(window),
        check_penalty(penalty),
    )


def check_penalty(penalty: float) -> float:
    """Return the warp penalty as a float."""
    return check_real(penalty, "penalty", minimum=0, maximum=_MAX_PARAMETER)


def check_gamma(gamma: float) -> float:
    """Return `gamma` as a float."""
    return check_real(gamma, "gamma", minimum=_MIN_GAMMA, maximum=_MAX_PARAMETER)


def convert_gamma(gamma: float | Tensor, batch: Tensor) -> Tensor:
    """Return one float64 gamma per pair of `batch`, on its device."""
    if not isinstance(gamma, Tensor):
        # Unlike a fill value, a factor can change without recompilation.
        return batch.new_ones(batch.shape[:1], dtype=torch.float64) * check_gamma(gamma)
    if gamma.shape not in ((), (1,), batch.shape[:1]):
        raise ValueError(f"gamma must have shape () or ({len(batch)},), got {tuple(gamma.shape)}")
    return gamma.to(batch.device, non_blocking=batch.is_cuda).double().expand(batch.shape[0])


def validate_gammas(gammas: Tensor, *validity_masks: Tensor | None) -> Tensor:
    """Check `gammas` on the host. On a GPU, give each invalid pair a NaN gamma, which makes its value NaN."""
    if _backends.is_on_host(gammas):
        for gamma in set(gammas.tolist()):
            check_gamma(gamma)
        return gammas
    return fill_invalid(gammas, torch.nan, gammas.clamp(_MIN_GAMMA, _MAX_PARAMETER) == gammas, *validity_masks)


class Term(NamedTuple):
    """The soft-DTW of each pair, and the derivatives that were requested."""

    values: Tensor
    alignments: Tensor | None
    gamma_gradients: Tensor | None


class Recurrence(NamedTuple):
    """The validated options of soft-DTW."""

    gammas: Tensor
    window: WindowLike
    penalty: float
    dtype: torch.dtype  # of the softmin weights and the expected alignments; sums are always float64
    needs_gamma_gradients: bool

    def compute_term(self, costs: Tensor, x_lengths: Tensor, y_lengths: Tensor, needs_alignments: bool) -> Term:
        """Run the back end. `costs` is modified if there is a window or a penalty."""
        mask_costs(costs, self.window, x_lengths, y_lengths)
        if self.penalty:  # A path of k cells has 2 k - (n + m) horizontal and vertical moves.
            costs += 2 * self.penalty
        values, alignments = _backends.select_backend(costs).compute_soft_alignment(
            costs,
            x_lengths,
            y_lengths,
            self.gammas,
            needs_alignments or self.needs_gamma_gradients,
            torch.float64 if self.needs_gamma_gradients else self.dtype,  # The difference below cancels.
        )
        gamma_gradients = None
        if self.needs_gamma_gradients:  # The value is the expected cost minus gamma times the paths' entropy.
            expected_costs = (alignments * costs).masked_fill_(alignments == 0, 0).sum((1, 2))
            gamma_gradients = ((values - expected_costs) / self.gammas).masked_fill_(values == torch.inf, 0)
        if self.penalty:
            values -= self.penalty * (x_lengths + y_lengths).double()
        return Term(values, alignments, gamma_gradients)


def compute_divergence(
    evaluate_term: Callable[[Operand, Operand, float], Tensor], x: Operand, y: Operand, tolerance: float = 0.0
) -> Tensor:
    """Compute ``s(x, y) - s(x, x) / 2 - s(y, y) / 2``, given ``evaluate_term(first, second, coefficient)``."""
    xy_values = evaluate_term(x, y, 1.0)
    biases = evaluate_term(x, x, -0.5) / 2 + evaluate_term(y, y, -0.5) / 2
    divergences = (xy_values - biases).masked_fill((xy_values == torch.inf) | (biases == torch.inf), torch.inf)
    # Rounding can make nearly equal series slightly negative. The correction leaves the gradient unchanged.
    is_rounding_error = (divergences < 0) & (divergences > -_DIVERGENCE_TOLERANCE * biases.abs() - tolerance)
    return divergences - torch.where(is_rounding_error, divergences.detach(), 0)


@torch.library.custom_op("fastdtw::soft_dtw", mutates_args=())
def _run_soft_dtw(
    costs: Tensor,
    gammas: Tensor,
    x_lengths: Tensor | None,
    y_lengths: Tensor | None,
    window_name: str | None,
    window_parameters: Tensor | None,
    penalty: float,
    needs_gradients: Sequence[bool],
) -> tuple[Tensor, Tensor, Tensor]:
    """Return the values, and their gradients with respect to `costs` and `gammas`."""
    if not len(costs):
        return _allocate_outputs(costs, gammas, needs_gradients)
    n = validate_lengths(x_lengths, costs, 1, "x_lengths")
    m = validate_lengths(y_lengths, costs, 2, "y_lengths")
    window = decode_window(window_name, window_parameters)
    dtype = get_result_dtype(costs)
    recurrence = Recurrence(validate_gammas(gammas, n.is_valid, m.is_valid), window, penalty, dtype, needs_gradients[1])
    # A penalty may be much larger than the costs, whose digits float32 would then lose.
    writable_costs = costs.to(torch.float64 if penalty else dtype, copy=window is not None or penalty > 0)
    term = recurrence.compute_term(writable_costs, n.values, m.values, needs_gradients[0])
    return (
        term.values,
        term.alignments.to(dtype)
        if term.alignments is not None and needs_gradients[0]
        else allocate_gradient(costs, False),
        allocate_gradient(gammas, False) if term.gamma_gradients is None else term.gamma_gradients,
    )


def _allocate_outputs(costs: Tensor, gammas: Tensor, needs_gradients: Sequence[bool]) -> tuple[Tensor, Tensor, Tensor]:
    return (
        gammas.new_empty(gammas.shape),
        allocate_gradient(costs, needs_gradients[0]),
        allocate_gradient(gammas, needs_gradients[1]),
    )


_run_soft_dtw.register_fake(lambda costs, gammas, *options: _allocate_outputs(costs, gammas, options[-1]))
_compute_values = register_gradients(_run_soft_dtw, differentiable_count=2, batched_count=4)

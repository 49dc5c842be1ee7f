"""Optimal warping paths through a batch of cost matrices."""

import torch
from torch import Tensor

from fastdtw._public import public
from fastdtw.torch import _backends
from fastdtw.torch._operators import register_batching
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


@public("fastdtw.torch")
def align_costs(
    costs: Tensor, x_lengths: LengthsLike = None, y_lengths: LengthsLike = None, *, window: WindowLike = None
) -> tuple[Tensor, Tensor]:
    """Find the optimal warping path through each matrix of a batch of point costs.

    Costs are summed in float64, and ties are broken as in `fastdtw.align_costs`, on every device. The results have no
    gradient.

    Parameters
    ----------
    costs : Tensor of shape (batch, n, m)
        The cost of each cell. ``inf`` forbids a cell. Convert attention weights or similarities with
        ``1 - similarity``: negative costs are allowed, but they reward long paths.
    x_lengths, y_lengths : integers of shape (batch,), optional
        The unpadded row and column counts. Padding may hold any value.
    window : Band, Itakura or Window, optional
        The cells that a path may visit, applied to each pair's unpadded lengths.

    Returns
    -------
    distances : Tensor of shape (batch,)
        The cost of each path, in at least float32, or ``inf`` if there is no path.
    paths : int64 Tensor of shape (batch, n + m - 1, 2)
        The (row, column) cells of each path, followed by -1.

    See Also
    --------
    compute_soft_dtw : A differentiable distance.
    fastdtw.align_costs : One matrix, with any step pattern and open ends.

    Examples
    --------
    >>> import torch
    >>> from fastdtw.torch import align_costs
    >>> attention = torch.tensor([[[0.5, 0.5, 0.0], [0.0, 0.0, 1.0]]])
    >>> distances, paths = align_costs(1 - attention)
    >>> distances.tolist(), paths.tolist()
    ([1.0], [[[0, 0], [0, 1], [1, 2], [-1, -1]]])
    """
    check_tensor(costs, "costs", "(batch, n, m)", (3,))
    check_cost_window(window)
    batch = _backends.move_to_backend(costs.detach())
    distances, paths = _run_align_costs(
        batch,
        convert_lengths(x_lengths, batch, "x_lengths"),
        convert_lengths(y_lengths, batch, "y_lengths"),
        *encode_window(window),
    )
    return distances.to(costs.device), paths.to(costs.device)


@torch.library.custom_op("fastdtw::align_costs", mutates_args=())
def _run_align_costs(
    costs: Tensor,
    x_lengths: Tensor | None,
    y_lengths: Tensor | None,
    window_name: str | None,
    window_parameters: Tensor | None,
) -> tuple[Tensor, Tensor]:
    if not len(costs):
        return _allocate_outputs(costs)
    n = validate_lengths(x_lengths, costs, 1, "x_lengths")
    m = validate_lengths(y_lengths, costs, 2, "y_lengths")
    window = decode_window(window_name, window_parameters)
    dtype = get_result_dtype(costs)
    costs = costs.to(dtype, copy=window is not None)
    mask_costs(costs, window, n.values, m.values)
    distances, paths = _backends.select_backend(costs).compute_paths(costs, n.values, m.values)
    return (
        fill_invalid(distances.to(dtype), torch.nan, n.is_valid, m.is_valid),
        fill_invalid(paths, -1, n.is_valid, m.is_valid),
    )


@_run_align_costs.register_fake
def _allocate_outputs(costs: Tensor, *options: object) -> tuple[Tensor, Tensor]:
    batch_size, n, m = costs.shape
    return (
        costs.new_empty(batch_size, dtype=get_result_dtype(costs)),
        costs.new_empty(batch_size, n + m - 1, 2, dtype=torch.int64),
    )


register_batching(_run_align_costs, batched_count=3)

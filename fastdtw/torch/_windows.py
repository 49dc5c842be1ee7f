"""Windows as tensors, computed on the device from the lengths. They equal those of `_kernels/pairs/windows.pxi`."""

import torch
from torch import Tensor

from fastdtw.steps import SoftDTW
from fastdtw.torch import _backends
from fastdtw.windows import Band, Itakura, Window, WindowLike, parse_window

_NARROWEST_BAND = Band(0)
_ROUNDING_TOLERANCE = 1e-14


def check_cost_window(window: WindowLike) -> None:
    """Raise ValueError unless `window` can be applied to a cost matrix."""
    if parse_window(window).is_multiresolution:
        raise ValueError(
            f"window={window!r} needs the series, to coarsen them, so it does not support cost tensors, "
            "a callable dist, a penalty or a gamma that is learned or differs by pair; use Band, Itakura or Window"
        )


def compute_max_offsets(band: Band, n: Tensor, m: Tensor) -> Tensor:
    """Compute the largest ``|i (m - 1) - j (n - 1)|`` that `band` allows, for lengths that broadcast."""
    max_index = torch.maximum(n, m) - 1
    if band.fraction is None:
        radius = max_index.clamp(max=band.radius)
    else:
        radius = ((max_index + 1).double() * band.fraction * (1 - _ROUNDING_TOLERANCE)).ceil().long().minimum(max_index)
    return torch.where(radius > 0, radius * max_index, max_index // 2)


def mask_costs(costs: Tensor, window: WindowLike, x_lengths: Tensor, y_lengths: Tensor) -> None:
    """Write inf into the cells of the (batch, n, m) `costs` that are outside each pair's window."""
    if window is None:
        return
    rows = torch.arange(costs.shape[1], device=costs.device)
    columns = torch.arange(costs.shape[2], device=costs.device)
    n = x_lengths[:, None]
    m = y_lengths[:, None]
    if isinstance(window, Window):
        starts, stops = _load_explicit_bounds(window, rows, n, m)
    else:
        assert isinstance(window, Band | Itakura)
        stops = _compute_stops(window, rows, n, m)
        starts = m - _compute_stops(window, n - 1 - rows, n, m)  # Reversing both series preserves these shapes.
    costs.masked_fill_(columns < starts[..., None], torch.inf)
    costs.masked_fill_(columns >= stops[..., None], torch.inf)


def _compute_stops(window: Band | Itakura, rows: Tensor, n: Tensor, m: Tensor) -> Tensor:
    """Compute the column after the last allowed one, for each pair and row."""
    last_row = (n - 1).clamp(min=1)
    max_offsets = compute_max_offsets(window if isinstance(window, Band) else _NARROWEST_BAND, n, m)
    stops = (rows * (m - 1) + max_offsets) // last_row + 1
    if isinstance(window, Itakura) and window.max_slope > 1:
        aspect = (m - 1).double() / last_row
        slope = torch.maximum(n, m).double().clamp(max=window.max_slope)
        edges = torch.minimum(rows * aspect * slope, m - 1 - (n - 1 - rows) * aspect / slope)
        stops = stops.maximum(((edges + m.double() * _ROUNDING_TOLERANCE).long() + 1).minimum(m - 1))
    return torch.where(n == 1, m, stops)


def _load_explicit_bounds(window: Window, rows: Tensor, n: Tensor, m: Tensor) -> tuple[Tensor, Tensor]:
    """Copy the bounds to the device. There, a pair whose lengths do not match the window gets no cell."""
    shape = len(window.starts), int(window.stops.max())
    shapes = torch.cat([n, m], 1).tolist() if _backends.is_on_host(n) else [shape]
    for row_count, column_count in shapes:
        window.check_compatibility(SoftDTW(), (row_count, column_count))
    indices = rows.clamp(max=shape[0] - 1)
    starts, stops = (
        torch.tensor(bounds, device="cpu").to(rows.device, non_blocking=True)[indices]
        for bounds in (window.starts, window.stops)
    )
    return starts, torch.where((n == shape[0]) & (m == shape[1]), stops, 0)

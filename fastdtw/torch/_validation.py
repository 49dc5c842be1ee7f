"""Validation of padded batches and their lengths.

The `check_*` and `convert_*` functions read only shapes and dtypes, so `torch.compile` can trace them. Values are
validated inside the operators: on the host by an exception, and on a GPU by a mask, which needs no synchronization.
"""

from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
import torch
from torch import Tensor

from fastdtw._inputs.integers import find_invalid_integer
from fastdtw.torch import _backends

IntegersLike: TypeAlias = Tensor | np.ndarray | Sequence[int]
LengthsLike: TypeAlias = IntegersLike | None


class Lengths(NamedTuple):
    """The validated lengths of a padded batch, on its device."""

    values: Tensor  # int64, clamped to the valid range
    is_valid: Tensor | None = None  # None if all are known to be valid

    def find_padding(self, max_length: int) -> Tensor:
        """Return the (batch, max_length) mask of the padding."""
        return torch.arange(max_length, device=self.values.device) >= self.values[:, None]


def check_tensor(tensor: Tensor, name: str, layout: str, axis_counts: tuple[int, ...]) -> None:
    """Check that `tensor` is real, that it has one of the `axis_counts`, and that only its batch axis may be empty."""
    if not isinstance(tensor, Tensor) or tensor.is_complex():
        raise TypeError(f"{name} must be a tensor of real numbers, got {getattr(tensor, 'dtype', type(tensor))!r}")
    if tensor.ndim not in axis_counts or 0 in tensor.shape[1:]:
        raise ValueError(f"{name} must have shape {layout}, got {tuple(tensor.shape)}")


def check_series_batches(x: Tensor, y: Tensor, x_name: str, y_name: str) -> None:
    """Check that x and y are batches of series on one device."""
    for name, batch in (x_name, x), (y_name, y):
        check_tensor(batch, name, "(batch, n, channels) or (batch, n)", (2, 3))
    if x.device != y.device:
        raise ValueError(f"{x_name} and {y_name} must be on the same device, got {x.device} and {y.device}")


def add_channel_axis(batch: Tensor) -> Tensor:
    """Return a batch of series with shape (batch, n, channels)."""
    return batch if batch.ndim == 3 else batch.unsqueeze(2)


def get_result_dtype(*tensors: Tensor) -> torch.dtype:
    """Return float64 if any tensor has that dtype, and otherwise float32, since sums overflow half precision."""
    dtypes = [tensor.dtype for tensor in tensors if tensor.dtype.is_floating_point] or [torch.get_default_dtype()]
    return torch.float64 if torch.float64 in dtypes else torch.float32


def convert_integers(values: IntegersLike, batch: Tensor) -> Tensor:
    """Convert `values` to a tensor on the host, unless it is already on the device of `batch`."""
    if isinstance(values, Tensor):
        return values.detach() if values.device == batch.device else values.detach().cpu()
    if isinstance(values, np.ndarray):
        return torch.from_numpy(values.copy())  # PyTorch rejects negative strides.
    return torch.tensor(values, device="cpu")


def convert_lengths(lengths: LengthsLike, batch: Tensor, name: str) -> Tensor | None:
    """Convert `lengths` to a tensor with one entry per item of `batch`. None means that there is no padding."""
    if lengths is None:
        return None
    values = convert_integers(lengths, batch)
    if values.shape != batch.shape[:1] or values.dtype == torch.bool or values.is_complex():
        raise ValueError(
            f"{name} must be {len(batch)} integers, one per series, got {values.dtype} of shape {tuple(values.shape)}"
        )
    return values


def validate_lengths(lengths: Tensor | None, batch: Tensor, axis: int, name: str, minimum: int = 1) -> Lengths:
    """Validate the result of `convert_lengths` against the padded `axis` of `batch`."""
    maximum = batch.shape[axis]
    if lengths is None:
        return Lengths(batch.new_full(batch.shape[:1], maximum, dtype=torch.int64))
    if not _backends.is_on_host(lengths):
        values = lengths.long().clamp(minimum, maximum)
        return Lengths(values, values == lengths)
    array = lengths.double().numpy()
    invalid_index = find_invalid_integer(array, minimum=minimum, maximum=maximum)
    if invalid_index is not None:
        (index,) = invalid_index
        raise ValueError(f"{name}[{index}] must be an integer from {minimum} to {maximum}, got {lengths[index].item()}")
    return Lengths(lengths.long().to(batch.device, non_blocking=True))


def fill_invalid(results: Tensor, value: float, *validity_masks: Tensor | None) -> Tensor:
    """Replace the items of `results` for which any of the (batch,) masks is False."""
    for is_valid in validity_masks:
        if is_valid is not None:
            results = torch.where(is_valid.view(-1, *[1] * (results.ndim - 1)), results, value)
    return results


def replace_padding(batch: Tensor, lengths: Tensor | None) -> Tensor:
    """Replace the padding of each series with its first frame, which is in the domain of any cost."""
    if lengths is None:
        return batch
    is_padding = (
        torch.arange(batch.shape[1], device=batch.device) >= lengths.to(batch.device, non_blocking=True)[:, None]
    )
    return torch.where(is_padding[..., None], batch[:, :1].detach(), batch)

"""Selection of the device and the back end that process a batch."""

from importlib.util import find_spec
from types import ModuleType

import torch

from fastdtw.torch import _cpu_backend

_HAS_TRITON = find_spec("triton") is not None


def uses_triton(tensor: torch.Tensor) -> bool:
    """Return whether the Triton kernels process `tensor`."""
    return tensor.is_cuda and _HAS_TRITON


def is_on_host(tensor: torch.Tensor) -> bool:
    """Return whether the values of `tensor` can be read without waiting for a device."""
    return tensor.is_cpu


def move_to_backend(tensor: torch.Tensor) -> torch.Tensor:
    """Return `tensor`, or a copy on the CPU if its device has no back end."""
    return tensor if uses_triton(tensor) or tensor.is_meta else tensor.cpu()


def select_backend(tensor: torch.Tensor) -> ModuleType:
    """Return the module whose `compute_soft_alignment` and `compute_paths` process `tensor`."""
    if not uses_triton(tensor):
        return _cpu_backend
    from fastdtw.torch import _triton

    return _triton

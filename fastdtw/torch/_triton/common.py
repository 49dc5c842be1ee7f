"""Launch settings and device functions that the kernels share."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar

import torch
import triton
import triton.language as tl

INFINITY = tl.constexpr(float("inf"))
MAX_BLOCK_SIZE = 1024  # lanes per program; longer inputs are processed in consecutive blocks
WARP_SIZE = 32

Result = TypeVar("Result")


def launch_on_input_device(function: Callable[..., Result]) -> Callable[..., Result]:
    """Make the first argument's device current during `function`, since Triton launches on the current device."""

    @wraps(function)
    def call_on_device(tensor: torch.Tensor, *args: Any, **kwargs: Any) -> Result:
        with torch.cuda.device_of(tensor):
            return function(tensor, *args, **kwargs)

    return call_on_device


def choose_launch_options(lane_count: int) -> dict[str, Any]:
    """Return the block size and the warp count for a program with `lane_count` rows or tokens."""
    block_size = min(max(triton.next_power_of_2(lane_count), WARP_SIZE), MAX_BLOCK_SIZE)
    return {"BLOCK": block_size, "num_warps": min(max(block_size // WARP_SIZE, 1), 16)}


@triton.jit
def load_length(lengths: tl.tensor, index: tl.tensor, min_length: tl.tensor, max_length: tl.tensor) -> tl.tensor:
    """Load one length, clamped to its valid range."""
    return tl.minimum(tl.maximum(tl.load(lengths + index), min_length), max_length).to(tl.int32)


@triton.jit
def shift_lanes(values: tl.tensor, first: tl.tensor, BLOCK: tl.constexpr) -> tl.tensor:
    """Move each value to the next lane, and put `first` in lane 0."""
    lane = tl.arange(0, BLOCK)
    return tl.where(lane == 0, first, tl.gather(values, tl.maximum(lane - 1, 0), 0))


@triton.jit
def get_boundary(boundaries: tl.tensor, block: tl.tensor, size: tl.tensor) -> tl.tensor:
    """Return the buffer that `block` writes and the next block reads.

    Two buffers alternate, so a block never reads the one that it writes, and one barrier per block is sufficient.
    """
    return boundaries + (block & 1).to(tl.int64) * size

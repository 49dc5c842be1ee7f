"""Allocation of results whose size is the product of two input sizes."""

import numpy as np

from fastdtw._typing import FloatArray


def allocate_matrix(shape: tuple[int, int], hint: str) -> FloatArray:
    """Allocate an uninitialized float64 matrix, or raise MemoryError with its size and `hint`."""
    try:
        return np.empty(shape)
    except (MemoryError, ValueError):  # NumPy raises ValueError if the byte count overflows
        size_gb = shape[0] * shape[1] * 8 / 1e9
        raise MemoryError(f"cannot allocate {size_gb:,.1f} GB for a {shape[0]} x {shape[1]} matrix; {hint}") from None

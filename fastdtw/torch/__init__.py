"""Soft-DTW, warping paths, forced alignment and distance matrices for padded batches of PyTorch tensors.

Each public function checks shapes, converts its options to plain arguments and calls a `torch.library` operator. The
operator validates the values, applies the window, and calls a back end: `_triton` for CUDA tensors, and otherwise
`_cpu_backend`, which runs the Cython kernels.
"""

try:
    import torch  # noqa: F401
except ImportError as error:
    raise ImportError("fastdtw.torch needs PyTorch; install it with `pip install torch`") from error

from fastdtw.torch._align_costs import align_costs
from fastdtw.torch._distance_matrix import distance_matrix
from fastdtw.torch._forced_alignment import forced_align
from fastdtw.torch._soft_dtw import compute_soft_dtw
from fastdtw.torch._soft_dtw_loss import SoftDTWLoss

__all__ = ["SoftDTWLoss", "align_costs", "compute_soft_dtw", "distance_matrix", "forced_align"]

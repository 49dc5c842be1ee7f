"""The CUDA back end: Triton kernels, and the functions that allocate their buffers and launch them.

The functions take validated tensors on one device, and never synchronize with the host. The kernels clamp lengths and
targets, so invalid values cannot cause an out-of-bounds access. Importing this package requires Triton.
"""

from fastdtw.torch._triton.forced_alignment import compute_forced_states
from fastdtw.torch._triton.matrix import compute_distance_matrix
from fastdtw.torch._triton.wavefront import compute_paths, compute_soft_alignment

__all__ = ["compute_distance_matrix", "compute_forced_states", "compute_paths", "compute_soft_alignment"]

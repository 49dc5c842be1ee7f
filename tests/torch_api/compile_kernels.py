"""Run the GPU code on meta tensors, and compile each kernel that it launches for sm_90. This needs no GPU.

A meta tensor has no values, so any synchronization with the host raises. This script runs in its own process, because
Triton selects its interpreter or its compiler when it is imported.
"""

import torch
import triton
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource
from triton.runtime.jit import JITFunction, mangle_type

from fastdtw import torch as api
from fastdtw.metrics import PointMetric
from fastdtw.torch import _align_costs, _backends, _distance_matrix, _forced_alignment, _series_loss, _soft_dtw, _triton
from fastdtw.windows import Band, Itakura, Window

compiled_kernels = set()


def compile_launch(kernel, *arguments, grid, warmup, num_warps, **keywords):
    """Replace a launch with the compilation of its signature. Like a launch, it specializes integers that are 1."""
    values = dict(zip(kernel.arg_names, arguments, strict=False)) | keywords
    signature = {
        parameter.name: "constexpr" if parameter.is_constexpr else mangle_type(values[parameter.name], specialize=True)
        for parameter in kernel.params
    }
    constants = {name: values[name] for name, type_name in signature.items() if type_name == "constexpr"}
    source = ASTSource(kernel, signature, constants)
    assert triton.compile(source, GPUTarget("cuda", 90, 32), {"num_warps": num_warps}).asm["cubin"]
    compiled_kernels.add(kernel)


def run_public_functions():
    batch = torch.empty(2, 40, 2, device="meta", requires_grad=True)
    lengths = torch.empty(2, dtype=torch.int64, device="meta")
    gamma = torch.empty((), device="meta", requires_grad=True)
    for dist in "sqeuclidean", "cosine", "haversine", PointMetric(3, weights=[1, 2], period=5):
        api.SoftDTWLoss(window=Band(fraction=0.1), dist=dist)(batch, batch.detach(), lengths, [3, 4]).sum().backward()
    api.compute_soft_dtw(batch, lengths, gamma=gamma, window=Itakura(), penalty=1).sum().backward()
    api.compute_soft_dtw(batch[:, :1], None, lengths).sum().backward()
    api.align_costs(batch, lengths, window=Window([0] * 40, [2] * 40))
    for blank in 0, None:
        api.forced_align(batch, lengths[:, None], lengths, lengths, blank=blank, open_begin=True, wildcard=-1)
    api.distance_matrix(batch[..., 0], None, lengths)
    _triton.matrix.STRIP_ROWS = {torch.float32: 2, torch.float64: 2}  # Unrolled rows are slow to compile.
    api.distance_matrix(batch, dist="cosine", window=Band(3))
    api.distance_matrix(batch, dist=1.5)


def main():
    JITFunction.run = compile_launch
    _backends.uses_triton = lambda tensor: True
    for module in _align_costs, _distance_matrix, _forced_alignment, _series_loss, _soft_dtw:
        for operator in vars(module).values():
            if isinstance(operator, torch.library.CustomOpDef):
                operator.register_fake(operator._init_fn)  # Meta tensors then reach the real implementation.
    run_public_functions()
    modules = _triton.forced_alignment, _triton.matrix, _triton.wavefront
    kernels = {value for module in modules for name, value in vars(module).items() if name.endswith("_kernel")}
    assert compiled_kernels == kernels, kernels - compiled_kernels


if __name__ == "__main__":
    main()

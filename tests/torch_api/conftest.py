"""Fixtures that select the Triton back end: on CUDA if it is present, and otherwise in Triton's interpreter."""

import os
import warnings
from contextlib import contextmanager
from functools import partial
from importlib.util import find_spec

import pytest

if find_spec("torch"):
    import torch

    if not torch.cuda.is_available():
        os.environ["TRITON_INTERPRET"] = "1"  # Triton reads this when it is imported.


@contextmanager
def select_triton(block_size):
    """Yield a device whose tensors use the Triton kernels. Blocks have at most `block_size` rows or tokens."""
    from fastdtw.torch import _backends, _triton

    with pytest.MonkeyPatch.context() as patch, warnings.catch_warnings():
        patch.setattr(_triton.common, "MAX_BLOCK_SIZE", block_size)
        patch.setattr(_triton.matrix, "STRIP_ROWS", {torch.float32: 4, torch.float64: 4})
        if torch.cuda.is_available():
            yield "cuda"
            return
        warnings.simplefilter("ignore", RuntimeWarning)  # The interpreter computes masked lanes with NumPy.
        patch.setattr(_backends, "uses_triton", lambda tensor: True)
        patch.setattr(_backends, "is_on_host", lambda tensor: False)
        yield "cpu"


@pytest.fixture
def triton_device():
    """Return `select_triton`, with blocks so small that short inputs span several."""
    pytest.importorskip("triton")
    return partial(select_triton, block_size=4)

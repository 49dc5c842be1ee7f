"""The dynamic programming kernels for alignment, from the build for this CPU."""

from fastdtw._kernels import load_build

globals().update(load_build(__name__))

"""Gaussian log-densities and scatter matrices, from the build for this CPU."""

from fastdtw._kernels import load_build

globals().update(load_build(__name__))

"""The passes of a hidden Markov model, in the build for this CPU."""

from fastdtw._kernels import build_of

globals().update(build_of(__name__))

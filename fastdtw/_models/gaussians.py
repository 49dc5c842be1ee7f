"""Log-densities of a batch of multivariate Gaussians."""

from collections.abc import Callable, Iterable
from math import log, tau

import numpy as np

from fastdtw._kernels import gaussian
from fastdtw._kernels.common.memory import allocate_working_matrix
from fastdtw._models.cancellation import iterate_with_cancellation
from fastdtw._typing import FloatArray

_MAX_BATCH_WORK = 1 << 24  # matrices times their cubed order, which takes LAPACK tens of milliseconds
_MAX_CHUNK_WORK = 1 << 28  # frames times parameters, which takes a kernel about as long


class Gaussians:
    """K Gaussians in d dimensions.

    `means` has shape (K, d). `covariances` has shape (K, d, d), or (K, d) for diagonal covariances. Both must be
    validated and contiguous.
    """

    def __init__(self, means: FloatArray, covariances: FloatArray):
        if covariances.ndim == 2:
            whitening_diagonals = 1 / np.sqrt(covariances)
            whitening = whitening_diagonals[:, :, None]
        else:
            standard_deviations, cholesky_factors = factorize_covariances(covariances)
            whitening = map_matrices(np.linalg.inv, cholesky_factors) / standard_deviations[:, None, :]
            whitening_diagonals = whitening.diagonal(axis1=1, axis2=2)
        self.means = means
        self.whitening = np.ascontiguousarray(whitening)  # maps a residual to a standard normal vector
        self.log_normalizers = np.log(whitening_diagonals).sum(axis=1) - means.shape[1] / 2 * log(tau)

    def compute_log_densities(self, frames: FloatArray, out: FloatArray | None = None) -> FloatArray:
        """Compute the (n, K) log-densities of (n, d) `frames`."""
        if out is None:
            out = allocate_working_matrix(len(frames), len(self.means))
        for rows in split_frames(len(frames), self.whitening.size):
            gaussian.compute_log_densities(frames[rows], self.means, self.whitening, self.log_normalizers, out[rows])
        return out

    def compute_marginal_log_densities(self, frames: FloatArray, missing_mask: np.ndarray) -> FloatArray:
        """Compute the (n, K) log-densities of the observed channels, for diagonal covariances.

        `frames` must be NaN wherever the (n, d) `missing_mask` is True.
        """
        exponents = np.empty((len(frames), len(self.means)))
        gaussian.compute_log_densities(frames, self.means, self.whitening, np.zeros(len(self.means)), exponents)
        channel_log_normalizers = np.log(self.whitening[:, :, 0].T) - log(tau) / 2
        return exponents + ~missing_mask @ channel_log_normalizers


def split_frames(frame_count: int, parameter_count: int) -> Iterable[slice]:
    """Split a long call of a Gaussian kernel into chunks, between which a worker thread can be canceled."""
    chunk_length = 1 + _MAX_CHUNK_WORK // parameter_count
    if frame_count <= chunk_length:
        return (slice(None),)
    return iterate_with_cancellation(slice(row, row + chunk_length) for row in range(0, frame_count, chunk_length))


def factorize_covariances(covariances: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Compute the (K, d) standard deviations and the (K, d, d) Cholesky factors of the correlation matrices.

    Factorizing correlations preserves precision when the channels differ greatly in scale.
    """
    standard_deviations = np.sqrt(covariances.diagonal(axis1=1, axis2=2))
    correlations = covariances / standard_deviations[:, :, None] / standard_deviations[:, None, :]
    return standard_deviations, map_matrices(np.linalg.cholesky, correlations)


def map_matrices(function: Callable[..., np.ndarray], matrices: FloatArray, *arrays: FloatArray) -> FloatArray:
    """Apply `function` to batches of (K, d, d) `matrices` and of `arrays`, because Ctrl-C cannot interrupt LAPACK."""
    batch_size = 1 + _MAX_BATCH_WORK // matrices.shape[1] ** 3
    if batch_size >= len(matrices):
        return function(matrices, *arrays)
    batches = (slice(start, start + batch_size) for start in range(0, len(matrices), batch_size))
    return np.concatenate(
        [function(matrices[batch], *(array[batch] for array in arrays)) for batch in iterate_with_cancellation(batches)]
    )

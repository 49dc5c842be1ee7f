"""Estimation of discrete distributions from expected counts and Dirichlet priors."""

import numpy as np

from fastdtw._models.probabilities import compute_log_probabilities
from fastdtw._typing import FloatArray, IndexArray

MAX_COUNT = 2.0**53  # float64 represents every integer up to this
MIN_OCCUPANCY = 1e-10  # a state whose expected frame count does not exceed this keeps its parameters
_MAX_STEP_RATIO = 4  # a value that changes by more in one iteration needs no acceleration
_MIN_EXTRAPOLATED = 1e-6  # a probability


def count_pairs(rows: IndexArray, columns: IndexArray, shape: tuple[int, int]) -> FloatArray:
    """Count the occurrences of each (row, column) pair, as a matrix of `shape`."""
    return np.bincount(rows * shape[1] + columns, minlength=shape[0] * shape[1]).reshape(shape).astype(float)


def normalize_counts(counts: FloatArray, fallback: FloatArray) -> FloatArray:
    """Normalize each row of `counts` to sum to 1. A row without counts is copied from `fallback`."""
    row_sums = counts.sum(axis=-1, keepdims=True)
    return np.divide(counts, row_sums, out=fallback.copy(), where=row_sums > MIN_OCCUPANCY)


def compute_dirichlet_log_prior(pseudocounts: FloatArray | None, probabilities: FloatArray) -> float:
    """Compute the Dirichlet log-density of `probabilities`, without its normalizing constant."""
    if pseudocounts is None:
        return 0.0
    positive_mask = pseudocounts > 0
    return float(pseudocounts[positive_mask] @ compute_log_probabilities(probabilities[positive_mask]))


def extrapolate_positive(current: FloatArray, previous: FloatArray, factor: float) -> FloatArray:
    """Continue the step from `previous` to `current` by `factor` times its length in log space. Zeros stay zero."""
    is_moderate = (current < _MAX_STEP_RATIO * previous) & (previous < _MAX_STEP_RATIO * current)
    return current * np.divide(current, previous, out=np.ones(current.shape), where=is_moderate) ** factor


def extrapolate_probabilities(current: FloatArray, previous: FloatArray, factor: float) -> FloatArray:
    """Apply `extrapolate_positive` to distributions along the last axis, and normalize them."""
    # EM would need many iterations to restore a probability that extrapolation had made negligible.
    weights = np.maximum(extrapolate_positive(current, previous, factor), np.minimum(current, _MIN_EXTRAPOLATED))
    has_changed = (current != previous).any(axis=-1, keepdims=True)  # other rows must stay bitwise identical
    return np.divide(weights, weights.sum(axis=-1, keepdims=True), out=current.copy(), where=has_changed)

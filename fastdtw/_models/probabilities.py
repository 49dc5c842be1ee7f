"""Operations on probability vectors and row-stochastic matrices."""

import numpy as np

from fastdtw._typing import FloatArray

SUM_TOLERANCE = 1e-5  # accepts probabilities that were stored as float32


def check_distributions(probabilities: FloatArray, name: str) -> None:
    """Raise ValueError unless `probabilities` is nonnegative and sums to 1 along its last axis."""
    if probabilities.min() < 0:
        index = np.argwhere(probabilities < 0)[0].tolist()
        raise ValueError(
            f"{name} must contain probabilities, but {name}{index} is negative: {probabilities[tuple(index)]:g}"
        )
    row_sums = probabilities.reshape(-1, probabilities.shape[-1]).sum(axis=1)
    row = abs(row_sums - 1).argmax()
    if abs(row_sums[row] - 1) > SUM_TOLERANCE:
        if probabilities.ndim == 1:
            message = f"{name} must sum to 1, but it"
        else:
            message = f"each row of {name} must sum to 1, but row {row}"
        raise ValueError(f"{message} sums to {row_sums[row]:.8g}; divide it by its sum")


def compute_log_probabilities(probabilities: FloatArray) -> FloatArray:
    """Compute C-contiguous logarithms, mapping 0 to -inf without a warning."""
    if np.count_nonzero(probabilities) == probabilities.size:  # errstate is slower than np.log on a small array
        return np.log(probabilities, order="C")
    with np.errstate(divide="ignore"):
        return np.log(probabilities, order="C")


def compute_cdf(probabilities: FloatArray) -> FloatArray:
    """Compute cumulative sums along the last axis that end at exactly 1, so that every uniform draw is in range."""
    cumulative_sums = probabilities.cumsum(axis=-1)
    return cumulative_sums / cumulative_sums[..., -1:]

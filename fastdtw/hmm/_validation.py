"""Validation of model parameters, priors and log scores."""

from typing import Any

import numpy as np

from fastdtw._inputs.missing import check_finite
from fastdtw._inputs.series import check_not_empty, to_finite_array, to_float_array
from fastdtw._models.probabilities import SUM_TOLERANCE, check_distributions
from fastdtw._typing import FloatArray

MAX_LOG_SCORE = 1e100  # sums of such scores cannot overflow
LOG_SCORE_RANGE = f"log scores from -inf to {MAX_LOG_SCORE:g} and no NaN"


def validate_parameter(values: Any, name: str, shape: tuple[int | None, ...]) -> FloatArray:
    """Return a finite copy of `values`. `shape` starts with the state count, and None matches any `n_features`."""
    array = to_finite_array(values, name)
    has_shape = array.ndim == len(shape) and all(
        expected in (None, actual) for expected, actual in zip(shape, array.shape, strict=True)
    )
    if not has_shape or array.size == 0:
        expected_shape = str(shape).replace("None", "n_features")
        raise ValueError(f"{name} must have shape {expected_shape} for n_components={shape[0]}, got {array.shape}")
    return array.copy()


def validate_probabilities(values: Any, name: str, shape: tuple[int | None, ...]) -> FloatArray:
    """Return a copy of `values`, whose last axis must hold probability distributions."""
    probabilities = validate_parameter(values, name, shape)
    check_distributions(probabilities, name)
    return probabilities


def validate_state_distribution(values: Any, name: str, state_count: int) -> FloatArray:
    """Return one distribution over the states, from shape (state_count,) or (1, state_count)."""
    if type(values) is np.ndarray and values.shape == (state_count,) and values.dtype == float:
        probabilities = values.tolist()  # NumPy's reductions would take longer than filtering one frame
        if abs(sum(probabilities) - 1) <= SUM_TOLERANCE and min(probabilities) >= 0:
            return values
    if np.shape(values) == (1, state_count):
        values = values[0]
    return validate_probabilities(values, name, (state_count,))


def parse_dirichlet_prior(prior: Any, name: str, shape: tuple[int, ...]) -> FloatArray | None:
    """Return the pseudocounts ``prior - 1``, broadcast to `shape`, or None for a flat prior."""
    if prior is None or (type(prior) is float and prior == 1):
        return None
    values = to_finite_array(np.atleast_1d(prior), name)
    if values.min() < 1:
        raise ValueError(
            f"{name} must be at least 1, got {values.min():g}; the pseudocount is {name} - 1, so 1.1 adds 0.1"
        )
    try:
        return np.broadcast_to(values - 1, shape)
    except ValueError:
        raise ValueError(f"{name} must be a number or an array of shape {shape}, got shape {values.shape}") from None


def check_allocatable(shape: tuple[int, ...], description: str) -> None:
    """Raise MemoryError if a float64 array of `shape` cannot be allocated. No page is written, so this is immediate.

    `shape` may hold validated parameters as the user passed them, since `check_integer` clips large values.
    """
    try:
        np.empty(tuple(map(int, shape)))
    except (MemoryError, OverflowError, ValueError):  # the last two if a dimension or the size overflows
        raise MemoryError(f"cannot allocate {description}") from None


def validate_quantiles(quantiles: Any) -> FloatArray:
    """Return the levels in `quantiles`, a number or a vector, as a vector."""
    levels = to_finite_array(np.atleast_1d(quantiles), "quantiles")
    if levels.ndim != 1 or not ((levels > 0) & (levels < 1)).all():
        raise ValueError(f"quantiles must be a list of levels strictly between 0 and 1, got {quantiles!r:.80}")
    return levels


def validate_log_scores(values: Any, name: str) -> FloatArray:
    """Return `values` as a contiguous float64 array of log scores, which may include ``-inf``."""
    scores = to_float_array(values, name)
    check_not_empty(scores, name)
    if type(scores) is not np.ndarray:
        check_finite(np.zeros_like(scores), name)  # checks only the mask
        scores = np.asarray(scores)
    check_log_score_range(scores, name)
    return scores


def check_log_score_range(scores: np.ndarray, name: str) -> None:
    """Raise ValueError if a score is NaN, or so large that the score of a path could overflow."""
    if (index := find_invalid_log_score(scores)) is not None:
        raise ValueError(f"{name} must contain {LOG_SCORE_RANGE}, but {name}{index} is {scores[tuple(index)]}")


def find_invalid_log_score(scores: np.ndarray) -> list[int] | None:
    """Return the index of the first score that is NaN or too large, or None if there is none."""
    if float(scores.max()) <= MAX_LOG_SCORE:
        return None
    return np.argwhere(~(scores.astype(float) <= MAX_LOG_SCORE))[0].tolist()

"""Forecasts of future frames, whose distribution is a mixture of the states' emission distributions."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fastdtw._models.probabilities import compute_cdf
from fastdtw._public import public
from fastdtw._typing import FloatArray, IndexArray

_MAX_QUANTILE = 1e300  # in magnitude; ends the search if rounding errors keep a CDF from reaching a level
_MAGNITUDE_BITS = np.int64(2**63 - 1)


@public("fastdtw.hmm")
class Forecast(NamedTuple):
    """The predictive distribution of future frames, for each channel separately.

    Attributes
    ----------
    mean : ndarray of shape (steps, n_features)
        The expected values. The first row is for the next frame.
    quantiles : ndarray of shape (len(quantiles), steps, n_features)
        For each requested level, the smallest value whose cumulative probability reaches it.

    See Also
    --------
    HiddenMarkovModel.forecast_observations : Returns this.

    Examples
    --------
    >>> from fastdtw.hmm import PoissonHMM
    >>> forecast = PoissonHMM().fit([3, 5, 4]).forecast_observations([4], 2, quantiles=[0.05, 0.5, 0.95])
    >>> forecast.mean.shape, forecast.quantiles[:, 0, 0].tolist()
    ((2, 1), [1.0, 4.0, 8.0])
    """

    mean: FloatArray
    quantiles: FloatArray


@public("fastdtw.hmm")
@dataclass(frozen=True, eq=False)
class ForecastContext:
    """The past frames and the future state distributions, from which emissions forecast frames.

    Attributes
    ----------
    frames : ndarray of shape (frames, n_features), or (frames,) for symbols
        The past frames, without regressors. A missing value is NaN.
    filtered : ndarray of shape (K,)
        The state probabilities at the last of those frames.
    probabilities : ndarray of shape (steps, K)
        The state probabilities at each future frame.
    transitions : ndarray of shape (steps, K, K)
        The matrix of the transition into each future frame.
    covariates : ndarray of shape (steps, n_covariates)
        The emission covariates of the future frames. It has no columns if the model has none.
    rng : numpy.random.Generator
        The generator for any simulation.

    See Also
    --------
    Emissions.forecast_frames : Receives this.

    Examples
    --------
    >>> import numpy as np
    >>> from fastdtw.hmm import ForecastContext
    >>> swap = np.array([[0.0, 1.0], [1.0, 0.0]])
    >>> rng = np.random.default_rng(0)
    >>> context = ForecastContext(np.ones((5, 1)), swap[1], swap, np.array([swap, swap]), np.empty((2, 0)), rng)
    >>> context.sample_paths(1).tolist()
    [[1, 0]]
    """

    frames: np.ndarray
    filtered: FloatArray
    probabilities: FloatArray
    transitions: FloatArray
    covariates: FloatArray
    rng: np.random.Generator

    def sample_paths(self, count: int) -> IndexArray:
        """Sample `count` paths of future states, as an array of shape (count, steps)."""
        paths = np.empty((count, len(self.transitions)), np.intp)
        states = compute_cdf(self.filtered).searchsorted(self.rng.random(count), side="right")
        for step, transitions in enumerate(self.transitions):
            states = (self.rng.random((count, 1)) >= compute_cdf(transitions)[states]).sum(axis=1)
            paths[:, step] = states
        return paths


def forecast_mixture(
    weights: FloatArray, means: FloatArray, compute_state_cdf: Callable[[FloatArray], FloatArray], levels: FloatArray
) -> Forecast:
    """Compute the mean and the quantiles of a mixture per step, from (steps, K) `weights` and (K, channels) `means`.

    `compute_state_cdf` maps (n, channels) values to (n, K, channels) cumulative probabilities.
    """
    with np.errstate(invalid="ignore"):  # a state of weight zero does not count, even if its mean is undefined
        mean = np.where(weights[:, :, None] > 0, weights[:, :, None] * means, 0).sum(axis=1)
    shape = (len(levels), *mean.shape)
    if 0 in shape:
        return Forecast(mean, np.empty(shape))

    def reaches_level(values: FloatArray) -> np.ndarray:
        state_cdf = compute_state_cdf(values.reshape(-1, shape[2])).reshape(*shape[:2], -1, shape[2])
        return np.einsum("sk,qskc->qsc", weights, state_cdf) >= levels[:, None, None]

    center = np.broadcast_to(np.where(np.isfinite(mean), mean, 0), shape)
    return Forecast(mean, _find_threshold(reaches_level, center))


def compute_empirical_cdf(sorted_samples: FloatArray, values: FloatArray) -> FloatArray:
    """Compute (n, K, channels) cumulative frequencies of (n, channels) `values` in (K, channels, count) samples."""
    counts = np.empty((len(values), *sorted_samples.shape[:2]))
    for state, channel in np.ndindex(sorted_samples.shape[:2]):
        counts[:, state, channel] = sorted_samples[state, channel].searchsorted(values[:, channel], side="right")
    return counts / sorted_samples.shape[2]


def _find_threshold(predicate: Callable[[FloatArray], np.ndarray], center: FloatArray) -> FloatArray:
    """Find, elementwise, the smallest float for which the monotonic `predicate` is true."""
    radius = 1 + abs(center)
    while True:
        lower = center - radius
        upper = center + radius
        is_outside = (predicate(lower) | ~predicate(upper)) & (radius < _MAX_QUANTILE)
        if not is_outside.any():
            break
        radius = np.where(is_outside, 4 * radius, radius)
    # Bisecting the floats' ranks ends at adjacent floats, so the quantile of a discrete distribution is exact.
    lower_ranks = _reflect_negative_bits(lower.view(np.int64))
    upper_ranks = _reflect_negative_bits(upper.view(np.int64))
    for _ in range(64):
        middle_ranks = (lower_ranks >> 1) + (upper_ranks >> 1) + (lower_ranks & upper_ranks & 1)
        is_true = predicate(_reflect_negative_bits(middle_ranks).view(np.float64))
        lower_ranks = np.where(is_true, lower_ranks, middle_ranks)
        upper_ranks = np.where(is_true, middle_ranks, upper_ranks)
    return _reflect_negative_bits(upper_ranks).view(np.float64) + 0.0  # converts -0.0 to 0.0


def _reflect_negative_bits(bits: np.ndarray) -> np.ndarray:
    """Convert the bit patterns of floats to integers in the same order, or back."""
    return np.where(bits < 0, bits ^ _MAGNITUDE_BITS, bits)

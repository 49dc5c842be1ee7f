"""The gamma distribution with a point mass at zero, for magnitudes such as step lengths and rainfall."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import digamma, gammainc, gammaln, zeta

from fastdtw._models.probabilities import compute_log_probabilities
from fastdtw._typing import FloatArray, IndexArray
from fastdtw.hmm._clustering import standardize_by_noise
from fastdtw.hmm._counts import MIN_OCCUPANCY
from fastdtw.hmm._emissions.base import Partition
from fastdtw.hmm._emissions.channels.base import (
    MIN_PARTITION_SIZE,
    MIN_PROBABILITY,
    ExponentialFamilyEmissions,
    estimate_scale,
)

_MAX_SHAPE = 1e10  # beyond this, the terms of the log-density cancel catastrophically
_MAX_UNCONSTRAINED_SHAPE = 10  # the variance floor applies only to larger shapes
_NEWTON_ITERATIONS = 3


@dataclass(frozen=True, eq=False)
class GammaEmissions(ExponentialFamilyEmissions):
    """The mean and the shape of the positive values. The features are ``x == 0``, ``x > 0``, ``x`` and ``log(x)``."""

    means: FloatArray
    shapes: FloatArray
    zero_probabilities: FloatArray
    variance_floor: FloatArray | float = 0.0
    feature_count = 4
    positive_fields = ("means",)

    @classmethod
    def initial(cls, frames: FloatArray, states: int) -> "GammaEmissions":
        ones = np.ones((states, frames.shape[1]))
        floor = estimate_scale(frames).compute_variance_floor(None)
        emissions = cls(ones, ones, ones / 2 * (frames == 0).any(axis=0), floor)
        return emissions.updated(emissions.statistics(frames, np.ones((len(frames), 1))), "")

    @property
    def free_parameters(self) -> int:
        return 2 * self.means.size + int(np.count_nonzero(self.zero_probabilities))

    def write_features(self, values: FloatArray, out: FloatArray) -> None:
        out[0] = values == 0
        np.subtract(1, out[0], out=out[1])
        out[2] = values
        np.log(np.add(values, out[0], out=out[3]), out=out[3])

    def compute_coefficients(self) -> FloatArray:
        rates = self.shapes / self.means
        log_zero, log_positive = compute_log_probabilities(
            np.array([self.zero_probabilities, 1 - self.zero_probabilities])
        )
        log_normalizers = self.shapes * np.log(rates) - gammaln(self.shapes)
        return np.array([log_zero, log_positive + log_normalizers, -rates, self.shapes - 1])

    def updated(self, statistics: FloatArray, params: str) -> "GammaEmissions":
        zero_counts, positive_counts, sums, log_sums = statistics
        has_values = (positive_counts > MIN_OCCUPANCY) & (sums > 0)
        divisors = np.maximum(positive_counts, MIN_OCCUPANCY)
        means = np.where(has_values, sums / divisors, self.means)
        # The limit never excludes the current shape, so EM stays monotonic.
        max_shapes = np.maximum(means**2 / self.variance_floor, np.maximum(self.shapes, _MAX_UNCONSTRAINED_SHAPE))
        shapes = np.minimum(_solve_shapes(np.log(means) - log_sums / divisors), max_shapes)
        occupancy = zero_counts + positive_counts
        frequencies = (zero_counts / np.maximum(occupancy, MIN_OCCUPANCY)).clip(MIN_PROBABILITY, 1 - MIN_PROBABILITY)
        is_free = (occupancy > MIN_OCCUPANCY) & (self.zero_probabilities > 0)
        zero_probabilities = np.where(is_free, frequencies, self.zero_probabilities)
        return GammaEmissions(means, np.where(has_values, shapes, self.shapes), zero_probabilities, self.variance_floor)

    def compute_means(self) -> FloatArray:
        return (1 - self.zero_probabilities) * self.means

    def compute_cdf(self, values: FloatArray) -> FloatArray:
        positive_cdf = gammainc(self.shapes, np.maximum(values, 0)[:, None] * (self.shapes / self.means))
        return (values[:, None] >= 0) * (self.zero_probabilities + (1 - self.zero_probabilities) * positive_cdf)

    def sample(self, states: IndexArray, rng: np.random.Generator) -> FloatArray:
        values = np.maximum(rng.gamma(self.shapes[states], (self.means / self.shapes)[states]), np.finfo(float).tiny)
        return values * (rng.random(values.shape) >= self.zero_probabilities[states])

    def embed_frames(self, frames: FloatArray, rng: np.random.Generator) -> FloatArray:
        """Take logarithms, which equalize the noise of different means. An offset shortens their long lower tail."""
        offsets = [np.quantile(values[values > 0], 0.05) if values.any() else 1 for values in frames.T]
        return standardize_by_noise(np.log(frames + offsets))

    def fit_partition(self, partition: Partition, params: str, rng: np.random.Generator) -> "GammaEmissions":
        statistics = partition.sum_statistics(self.statistics)
        fitted = self.updated(statistics, params)
        return replace(
            fitted,
            shapes=np.where(statistics[1] < MIN_PARTITION_SIZE, self.shapes, fitted.shapes),
            zero_probabilities=(statistics[0] + self.zero_probabilities) / (statistics[0] + statistics[1] + 1),
        )


def _solve_shapes(log_ratios: FloatArray) -> FloatArray:
    """Solve ``log(shape) - digamma(shape) = log_ratios`` by Newton's method in ``1 / shape`` (Minka, 2002)."""
    log_ratios = np.maximum(log_ratios, 0.5 / _MAX_SHAPE)
    shapes = (3 - log_ratios + np.sqrt((log_ratios - 3) ** 2 + 24 * log_ratios)) / (12 * log_ratios)
    for _ in range(_NEWTON_ITERATIONS):
        errors = np.log(shapes) - digamma(shapes) - log_ratios
        shapes = 1 / (1 / shapes + errors / (shapes * (1 - shapes * zeta(2, shapes))))
    return shapes

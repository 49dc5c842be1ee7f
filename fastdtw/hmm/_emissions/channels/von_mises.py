"""The von Mises distribution, for angles in radians."""

from dataclasses import dataclass, replace
from math import pi, tau

import numpy as np
from scipy.special import i0e, i1e

from fastdtw._typing import FloatArray, IndexArray
from fastdtw.hmm._counts import MIN_OCCUPANCY
from fastdtw.hmm._emissions.channels.base import ExponentialFamilyEmissions, estimate_scale
from fastdtw.hmm._forecast import Forecast, ForecastContext, forecast_mixture

_MAX_CONCENTRATION = 1e7  # beyond this, rounding errors dominate Newton's method
_MIN_RESULTANT_LENGTH = 1e-12
_NEWTON_ITERATIONS = 4


@dataclass(frozen=True, eq=False)
class VonMisesEmissions(ExponentialFamilyEmissions):
    """Mean directions and concentrations. The features are 1, ``cos(x)`` and ``sin(x)``."""

    means: FloatArray
    concentrations: FloatArray
    max_concentrations: FloatArray | float = _MAX_CONCENTRATION
    feature_count = 3

    @classmethod
    def initial(cls, frames: FloatArray, states: int) -> "VonMisesEmissions":
        zeros = np.zeros((states, frames.shape[1]))
        floor = estimate_scale(_wrap_angles(frames)).compute_variance_floor(None)
        return cls(zeros, zeros, np.minimum(1 / floor, _MAX_CONCENTRATION))

    @property
    def free_parameters(self) -> int:
        return 2 * self.means.size

    def write_features(self, values: FloatArray, out: FloatArray) -> None:
        tangents = np.tan(0.5 * values)  # the half-angle formulas need one trigonometric function instead of two
        factors = 2 / (1 + tangents * tangents)
        out[0] = 1
        np.subtract(factors, 1, out=out[1])
        np.multiply(factors, tangents, out=out[2])

    def compute_coefficients(self) -> FloatArray:
        concentrations = self.concentrations
        log_normalizers = -concentrations - np.log(tau * i0e(concentrations))
        return np.array([log_normalizers, concentrations * np.cos(self.means), concentrations * np.sin(self.means)])

    def updated(self, statistics: FloatArray, params: str) -> "VonMisesEmissions":
        occupancy, cosines, sines = statistics
        concentrations = _solve_concentrations(np.hypot(cosines, sines) / np.maximum(occupancy, MIN_OCCUPANCY))
        concentrations = np.minimum(concentrations, np.maximum(self.max_concentrations, self.concentrations))
        return replace(
            self,
            means=np.where(occupancy > MIN_OCCUPANCY, np.arctan2(sines, cosines), self.means),
            concentrations=np.where(occupancy > MIN_OCCUPANCY, concentrations, self.concentrations),
        )

    def forecast_frames(self, context: ForecastContext, quantiles: FloatArray) -> Forecast:
        """Compute circular means, and quantiles on the interval of width 2 pi that is centered on each of them."""
        from scipy.stats import vonmises  # slow to import

        resultants = _compute_resultant_lengths(self.concentrations) * np.exp(1j * self.means)
        means = np.angle(context.probabilities @ resultants)
        # SciPy's CDF gains 1 with each turn, so a difference of two values is the probability of an arc.
        concentrations = np.maximum(self.concentrations, _MIN_RESULTANT_LENGTH)
        starts = np.tile(means - pi, (len(quantiles), 1))[:, None] - self.means
        start_cdf = vonmises.cdf(starts, concentrations)

        def compute_cdf(values: FloatArray) -> FloatArray:
            return vonmises.cdf(values[:, None] - self.means, concentrations) - start_cdf

        return Forecast(means, forecast_mixture(context.probabilities, self.means, compute_cdf, quantiles).quantiles)

    def sample(self, states: IndexArray, rng: np.random.Generator) -> FloatArray:
        return rng.vonmises(self.means[states], self.concentrations[states])

    def embed_frames(self, frames: FloatArray, rng: np.random.Generator) -> FloatArray:
        """Map each angle to a circle, whose radius makes the mean distance between consecutive points about 1."""
        points = np.exp(1j * frames)
        scales = abs(points - np.roll(points, 1, axis=0)).mean(axis=0)
        points = (points - points.mean(axis=0)) / np.maximum(scales, _MAX_CONCENTRATION**-0.5)
        return np.hstack([points.real, points.imag])


def _wrap_angles(angles: FloatArray) -> FloatArray:
    return (angles + pi) % tau - pi


def _compute_resultant_lengths(concentrations: FloatArray) -> FloatArray:
    return i1e(concentrations) / i0e(concentrations)


def _solve_concentrations(lengths: FloatArray) -> FloatArray:
    """Invert `_compute_resultant_lengths` by Newton's method, from the approximation of Banerjee et al. (2005)."""
    lengths = lengths.clip(_MIN_RESULTANT_LENGTH, 1 - 0.5 / _MAX_CONCENTRATION)
    concentrations = lengths * (2 - lengths**2) / (1 - lengths**2)
    for _ in range(_NEWTON_ITERATIONS):
        current = _compute_resultant_lengths(concentrations)
        concentrations = concentrations - (current - lengths) / (1 - current / concentrations - current**2)
    return concentrations

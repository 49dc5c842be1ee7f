"""The Bernoulli distribution, for channels of zeros and ones."""

from dataclasses import dataclass

import numpy as np

from fastdtw._models.probabilities import compute_log_probabilities
from fastdtw._typing import FloatArray, IndexArray
from fastdtw.hmm._counts import MIN_OCCUPANCY
from fastdtw.hmm._emissions.channels.base import MIN_PROBABILITY, ExponentialFamilyEmissions


@dataclass(frozen=True, eq=False)
class BernoulliEmissions(ExponentialFamilyEmissions):
    """The probability of a one. The features are the indicators of a zero and of a one."""

    probabilities: FloatArray
    feature_count = 2

    @classmethod
    def initial(cls, frames: FloatArray, states: int) -> "BernoulliEmissions":
        return cls(np.full((states, frames.shape[1]), 0.5))

    def write_features(self, values: FloatArray, out: FloatArray) -> None:
        np.subtract(1, values, out=out[0])
        out[1] = values

    def compute_coefficients(self) -> FloatArray:
        return compute_log_probabilities(np.array([1 - self.probabilities, self.probabilities]))

    def updated(self, statistics: FloatArray, params: str) -> "BernoulliEmissions":
        occupancy = statistics.sum(axis=0)
        estimates = (statistics[1] / np.maximum(occupancy, MIN_OCCUPANCY)).clip(MIN_PROBABILITY, 1 - MIN_PROBABILITY)
        is_free = (occupancy > MIN_OCCUPANCY) & (self.probabilities > 0) & (self.probabilities < 1)
        return BernoulliEmissions(np.where(is_free, estimates, self.probabilities))

    def compute_means(self) -> FloatArray:
        return self.probabilities

    def compute_cdf(self, values: FloatArray) -> FloatArray:
        return np.where(values[:, None] >= 1, 1, (values[:, None] >= 0) * (1 - self.probabilities))

    def sample(self, states: IndexArray, rng: np.random.Generator) -> IndexArray:
        return rng.binomial(1, self.probabilities[states])

    def embed_frames(self, frames: FloatArray, rng: np.random.Generator) -> FloatArray:
        return 2 * frames - 1

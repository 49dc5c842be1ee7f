"""A multinomial distribution per state, conditional on each frame's total count."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from fastdtw._typing import FloatArray, IndexArray
from fastdtw.hmm._counts import extrapolate_probabilities, normalize_counts
from fastdtw.hmm._emissions.base import Emissions, Evaluation, Partition
from fastdtw.hmm._emissions.poisson import PoissonEmissions
from fastdtw.hmm._sequences import Sequences

_MAX_TOTAL_COUNT = 100  # percentiles that represent varying totals
_UNIT_POISSON = PoissonEmissions(np.ones((1, 1)))


@dataclass(frozen=True, eq=False)
class MultinomialEmissions(Emissions):
    """Category probabilities. Frames are (frames, d) counts, as floats."""

    probabilities: FloatArray  # (K, d)
    totals: IndexArray | None = None  # equally likely trial counts, for sampling and forecasts

    @classmethod
    def initial(cls, frames: FloatArray, states: int) -> "MultinomialEmissions":
        probabilities = normalize_counts(frames.sum(axis=0), np.full(frames.shape[1], 1 / frames.shape[1]))
        totals = frames.sum(axis=1).astype(np.intp)
        if totals.min() == totals.max():
            totals = totals[:1].copy()
        elif len(totals) > _MAX_TOTAL_COUNT:
            totals = np.quantile(totals, (np.arange(_MAX_TOTAL_COUNT) + 0.5) / _MAX_TOTAL_COUNT, method="inverted_cdf")
        return cls(np.tile(probabilities, (states, 1)), totals)

    @property
    def free_parameters(self) -> int:
        return self.probabilities.size - len(self.probabilities)

    @cached_property
    def _poisson_emissions(self) -> PoissonEmissions:
        return PoissonEmissions(self.probabilities / self.probabilities.sum(axis=1, keepdims=True))

    def get_channel_count(self) -> int:
        return self.probabilities.shape[1]

    def log_densities(self, frames: FloatArray) -> FloatArray:
        # Independent Poisson counts, conditional on their total, are multinomial.
        log_densities = self._poisson_emissions.log_densities(frames)
        log_densities -= _UNIT_POISSON.log_densities(frames @ np.ones((frames.shape[1], 1)))
        return log_densities

    def evaluate_frames(self, sequences: Sequences) -> Evaluation:
        frames = sequences.frames
        return Evaluation(self.log_densities(frames), partial(self.statistics, frames), check_input=False)

    def statistics(self, frames: FloatArray, posteriors: FloatArray) -> FloatArray:
        """Compute the (K, d) expected counts."""
        return posteriors.T @ frames

    def updated(self, statistics: FloatArray, params: str) -> "MultinomialEmissions":
        return replace(self, probabilities=normalize_counts(statistics, self.probabilities))

    def extrapolate_parameters(self, previous: Any, factor: float) -> "MultinomialEmissions":
        probabilities = extrapolate_probabilities(self.probabilities, previous.probabilities, factor)
        return replace(self, probabilities=probabilities)

    def compute_means(self) -> FloatArray:
        return self._get_totals().mean() * self.probabilities

    def compute_cdf(self, values: FloatArray) -> FloatArray:
        from scipy.special import betainc  # slow to import

        counts = np.floor(values)[:, None]
        cdf = np.zeros((len(values), *self.probabilities.shape))
        for total, frequency in zip(*np.unique(self._get_totals(), return_counts=True), strict=True):
            binomial_cdf = betainc(
                np.maximum(total - counts, 1), np.maximum(counts, 0) + 1, 1 - self._poisson_emissions.lambdas
            )
            cdf += frequency * np.where(counts >= total, 1, binomial_cdf)
        return np.where(counts < 0, 0, cdf / len(self._get_totals()))

    def sample(self, states: IndexArray, rng: np.random.Generator) -> IndexArray:
        return rng.multinomial(rng.choice(self._get_totals(), len(states)), self._poisson_emissions.lambdas[states])

    def embed_frames(self, frames: FloatArray, rng: np.random.Generator) -> FloatArray:
        """Compute Freeman-Tukey residuals, which remove the effect of the totals and have a variance of about 1."""
        expected_counts = frames.sum(axis=1, keepdims=True) * frames.sum(axis=0) / max(frames.sum(), 1)
        return np.sqrt(frames) + np.sqrt(frames + 1) - np.sqrt(4 * expected_counts + 1)

    def fit_partition(self, partition: Partition, params: str, rng: np.random.Generator) -> "MultinomialEmissions":
        # A zero probability is a fixed point of EM, so counts are smoothed with the overall frequencies.
        return self.updated(partition.sum_statistics(self.statistics, smoothing=1 / len(partition.frames)), params)

    def _get_totals(self) -> IndexArray:
        if self.totals is None:
            raise ValueError("sampling and forecasting need the total count of a frame; set n_trials, or call fit")
        return self.totals

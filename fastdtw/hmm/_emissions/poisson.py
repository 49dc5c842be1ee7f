"""Independent Poisson distributions, one per state and channel."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property, partial
from math import lgamma, tau
from typing import Any

import numpy as np

from fastdtw._typing import FloatArray, IndexArray
from fastdtw.hmm._counts import MIN_OCCUPANCY, extrapolate_positive
from fastdtw.hmm._emissions.base import Emissions, Evaluation, Partition
from fastdtw.hmm._sequences import Sequences

_MIN_RATE = 1e-10  # keeps a positive count possible in a channel that was always 0 in training
_LOOKUP_SIZE = 1024  # log-factorials
_MIN_STIRLING_COUNT = 2.0**20  # for larger counts, the direct formula suffers catastrophic cancellation
_CHUNK_SIZE = 1 << 13  # counts; bounds the temporary arrays, and keeps them in the CPU cache
_MAX_PSEUDOCOUNT = 0.5
_MIN_DIVISOR = 1e-290  # dividing any count by this cannot overflow


@dataclass(frozen=True, eq=False)
class PoissonEmissions(Emissions):
    """Poisson rates. Frames are (frames, d) counts, as floats."""

    lambdas: FloatArray  # (K, d)

    @classmethod
    def initial(cls, frames: FloatArray, states: int) -> "PoissonEmissions":
        return cls(np.tile(np.maximum(frames.mean(axis=0), _MIN_RATE), (states, 1)))

    @property
    def supports_partial_frames(self) -> bool:
        return True

    @cached_property
    def _coefficients(self) -> FloatArray:
        """The (3 * d, K) map from counts, observation indicators and log-factorials to log-densities."""
        log_rates = np.log(np.where(self.lambdas > 0, self.lambdas, 1))
        return np.vstack([log_rates.T, -self.lambdas.T, np.full(log_rates.T.shape, -1)])

    def get_channel_count(self) -> int:
        return self.lambdas.shape[1]

    def log_densities(self, frames: FloatArray, missing_mask: np.ndarray | None = None) -> FloatArray:
        log_densities = np.empty((len(frames), len(self.lambdas)))
        for rows, counts, observed in _generate_chunks(frames, missing_mask):
            log_densities[rows] = self._evaluate_counts(counts, observed)
        return log_densities

    def evaluate_frames(self, sequences: Sequences) -> Evaluation:
        log_densities = self.log_densities(sequences.frames, sequences.missing_mask)
        compute_statistics = partial(self.statistics, sequences.frames, missing_mask=sequences.missing_mask)
        return Evaluation(log_densities, compute_statistics, check_input=False)

    def statistics(
        self, frames: FloatArray, posteriors: FloatArray, missing_mask: np.ndarray | None = None
    ) -> FloatArray:
        """Stack the (K, d) expected counts and occupancies."""
        statistics = np.zeros((2, *self.lambdas.shape))
        for rows, counts, observed in _generate_chunks(frames, missing_mask):
            weights = posteriors[rows].T
            statistics[0] += weights @ counts
            statistics[1] += weights @ (np.ones((len(counts), 1)) if observed is None else observed)
        return statistics

    def updated(self, statistics: FloatArray, params: str) -> "PoissonEmissions":
        counts, occupancy = statistics
        rates = np.maximum(counts / np.maximum(occupancy, MIN_OCCUPANCY), _MIN_RATE)
        return PoissonEmissions(np.where((occupancy > MIN_OCCUPANCY) & (self.lambdas > 0), rates, self.lambdas))

    def extrapolate_parameters(self, previous: Any, factor: float) -> "PoissonEmissions":
        rates = extrapolate_positive(self.lambdas, previous.lambdas, factor)
        return PoissonEmissions(np.maximum(rates, np.minimum(self.lambdas, _MIN_RATE)))

    def compute_means(self) -> FloatArray:
        return self.lambdas

    def compute_cdf(self, values: FloatArray) -> FloatArray:
        from scipy.special import pdtr  # slow to import

        return np.where(values[:, None] < 0, 0, pdtr(np.floor(np.maximum(values, 0))[:, None], self.lambdas))

    def sample(self, states: IndexArray, rng: np.random.Generator) -> IndexArray:
        return rng.poisson(self.lambdas[states])

    def embed_frames(self, frames: FloatArray, rng: np.random.Generator) -> FloatArray:
        """Apply the Anscombe transform, which gives every rate a variance of about 1."""
        points = 2 * np.sqrt(frames + 3 / 8)
        return points - points.mean(axis=0)

    def fit_partition(self, partition: Partition, params: str, rng: np.random.Generator) -> "PoissonEmissions":
        # The prior has the overall mean rate. Its weight is limited so that a large rate cannot distort a small one.
        prior_occupancy = 1 / np.maximum(self.lambdas / _MAX_PSEUDOCOUNT, 1)
        statistics = partition.sum_statistics(self.statistics)
        return self.updated(statistics + np.array([prior_occupancy * self.lambdas, prior_occupancy]), params)

    def _evaluate_counts(self, counts: FloatArray, observed: FloatArray | None) -> FloatArray:
        """Compute the log-densities of one chunk from `_generate_chunks`."""
        terms = np.empty((3, *counts.T.shape))
        terms[0] = counts.T
        terms[1] = 1 if observed is None else observed.T
        max_count = counts.max()
        terms[2] = _compute_log_factorials(terms[0], max_count)
        if max_count < _MIN_STIRLING_COUNT:
            log_densities = terms.reshape(-1, len(counts)).T @ self._coefficients
        else:
            large_mask = terms[0] >= _MIN_STIRLING_COUNT
            log_densities = np.where(large_mask, 0, terms).reshape(-1, len(counts)).T @ self._coefficients
            for channel_counts, row_mask, rates in zip(terms[0], large_mask, self.lambdas.T, strict=True):
                log_densities[row_mask] += _compute_stirling_log_densities(channel_counts[row_mask, None], rates)
        if np.count_nonzero(self.lambdas) < self.lambdas.size:
            log_densities[counts @ (self.lambdas == 0).T > 0] = -np.inf
        return log_densities


def _generate_chunks(
    frames: FloatArray, missing_mask: np.ndarray | None
) -> Iterator[tuple[slice, FloatArray, FloatArray | None]]:
    """Yield each chunk's rows, its counts with 0 for a missing one, and its observation indicators or None."""
    chunk_length = 1 + _CHUNK_SIZE // frames.shape[1]
    for start in range(0, len(frames), chunk_length):
        rows = slice(start, start + chunk_length)
        if missing_mask is None:
            yield rows, frames[rows], None
        else:
            yield rows, np.where(missing_mask[rows], 0, frames[rows]), 1.0 - missing_mask[rows]


def _compute_stirling_log_densities(counts: FloatArray, rates: FloatArray) -> FloatArray:
    """Compute log-densities with Stirling's series, in which the large terms cancel analytically."""
    rates = np.maximum(rates, _MIN_DIVISOR)
    residuals = counts - rates
    return residuals - counts * np.log1p(residuals / rates) - np.log(tau * counts) / 2 - 1 / (12 * counts)


def _compute_log_factorials(counts: FloatArray, max_count: float) -> FloatArray:
    if max_count < _LOOKUP_SIZE:
        return _get_log_factorial_lookup().take(counts.astype(np.intp))
    from scipy.special import gammaln  # slow to import

    return gammaln(counts + 1)


@cache
def _get_log_factorial_lookup() -> FloatArray:
    return np.array([lgamma(count + 1) for count in range(_LOOKUP_SIZE)])

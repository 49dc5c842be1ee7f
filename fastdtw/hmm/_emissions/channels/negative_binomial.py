"""The negative binomial distribution, for counts whose variance exceeds their mean."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.special import betainc, betaln

from fastdtw._typing import FloatArray, IndexArray
from fastdtw.hmm._clustering import standardize_by_noise
from fastdtw.hmm._counts import MIN_OCCUPANCY
from fastdtw.hmm._emissions.base import Evaluation, Partition
from fastdtw.hmm._emissions.channels.base import MIN_PARTITION_SIZE, ChannelEmissions, WeightedFrames
from fastdtw.hmm._sequences import Sequences

_MIN_MEAN = 1e-10  # keeps a positive count possible in a state that never produced one in training
_MIN_SIZE = 1e-4
_MAX_SIZE = 1e6  # practically Poisson
_LOG_SIZE_SPACING = 0.05  # of the finite differences
_MAX_LOG_SIZE_STEP = 2.0
_MAX_PSEUDOCOUNT = 0.5


@dataclass(frozen=True, eq=False)
class NegativeBinomialEmissions(ChannelEmissions):
    """Means and sizes. The variance is ``mean + mean ** 2 / size``."""

    means: FloatArray
    sizes: FloatArray
    positive_fields = ("means",)

    @classmethod
    def initial(cls, frames: FloatArray, states: int) -> "NegativeBinomialEmissions":
        means = np.tile(np.maximum(frames.mean(axis=0), _MIN_MEAN), (states, 1))
        return cls(means, np.ones(means.shape))

    def log_densities(self, frames: FloatArray, missing_mask: np.ndarray | None = None) -> FloatArray:
        log_densities = np.zeros((len(frames), len(self.means)))
        for channel in range(frames.shape[1]):
            table, row_indices = self._tabulate_channel(frames, missing_mask, channel)
            log_densities += table.take(row_indices, axis=0)
        return log_densities

    def evaluate_frames(self, sequences: Sequences) -> Evaluation:
        if sequences.frames.shape[1] > 1:
            return super().evaluate_frames(sequences)
        table, row_indices = self._tabulate_channel(sequences.frames, sequences.missing_mask, 0)
        return Evaluation(table, partial(self.statistics, sequences.frames), row_indices, check_input=False)

    def updated(self, statistics: WeightedFrames, params: str) -> "NegativeBinomialEmissions":
        means = self.means.copy()
        sizes = self.sizes.copy()
        for channel, (values, weights) in enumerate(statistics.generate_channels()):
            counts, indices = _index_counts(values)
            histograms = np.array([np.bincount(indices, row, len(counts)) for row in weights])
            occupancy = histograms.sum(axis=1)
            states = np.flatnonzero(occupancy > MIN_OCCUPANCY)
            frequencies = histograms[states] / occupancy[states, None]
            means[states, channel] = np.maximum(frequencies @ counts, _MIN_MEAN)
            sizes[states, channel] = _improve_sizes(counts, frequencies, means[states, channel], sizes[states, channel])
        return NegativeBinomialEmissions(means, sizes)

    def compute_means(self) -> FloatArray:
        return self.means

    def compute_cdf(self, values: FloatArray) -> FloatArray:
        counts = np.floor(np.maximum(values, 0))[:, None]
        return (values[:, None] >= 0) * betainc(self.sizes, counts + 1, self.sizes / (self.sizes + self.means))

    def sample(self, states: IndexArray, rng: np.random.Generator) -> IndexArray:
        return rng.poisson(rng.gamma(self.sizes[states], (self.means / self.sizes)[states]))

    def embed_frames(self, frames: FloatArray, rng: np.random.Generator) -> FloatArray:
        """Stabilize the variance, which is like a square root for small counts and a logarithm for large ones."""
        return standardize_by_noise(np.arcsinh(np.sqrt(frames / 4)))

    def fit_partition(self, partition: Partition, params: str, rng: np.random.Generator) -> "NegativeBinomialEmissions":
        fitted = self.updated(partition.sum_statistics(self.statistics), params)
        occupancy = np.bincount(partition.labels, minlength=partition.state_count)[:, None]
        min_means = np.minimum(self.means, _MAX_PSEUDOCOUNT) / (occupancy + 1)  # EM leaves a mean of 0 very slowly
        sizes = np.where(occupancy < MIN_PARTITION_SIZE, self.sizes, fitted.sizes)
        return NegativeBinomialEmissions(np.maximum(fitted.means, min_means), sizes)

    def _tabulate_channel(
        self, frames: FloatArray, missing_mask: np.ndarray | None, channel: int
    ) -> tuple[FloatArray, IndexArray]:
        """Return a row of log-probabilities per count and a last row of zeros, with the row of each frame."""
        values = frames[:, channel]
        counts, row_indices = _index_counts(values if missing_mask is None else np.fmax(values, 0))
        table = np.zeros((len(counts) + 1, len(self.means)))
        table[:-1] = _compute_log_probabilities(counts[:, None], self.means[:, channel], self.sizes[:, channel])
        if missing_mask is not None:
            row_indices[missing_mask[:, channel]] = len(counts)
        return table, row_indices


def _index_counts(values: FloatArray) -> tuple[FloatArray, IndexArray]:
    """Return the distinct counts in `values`, and the index of each value among them."""
    max_count = values.max(initial=0)
    if max_count > 16 * len(values):
        return np.unique(values, return_inverse=True)
    indices = values.astype(np.intp)
    if 64 * max_count <= len(values):  # evaluating the few counts that do not occur is faster than finding them
        return np.arange(max_count + 1), indices
    occurs_mask = np.bincount(indices) > 0
    return np.flatnonzero(occurs_mask).astype(float), (occurs_mask.cumsum() - 1)[indices]


def _compute_log_probabilities(counts: FloatArray, means: FloatArray, sizes: FloatArray) -> FloatArray:
    log_coefficients = -betaln(counts + 1, sizes) - np.log(counts + sizes)
    return log_coefficients - sizes * np.log1p(means / sizes) - counts * np.log1p(sizes / means)


def _improve_sizes(counts: FloatArray, frequencies: FloatArray, means: FloatArray, sizes: FloatArray) -> FloatArray:
    """Return the best of the (K,) `sizes`, a Newton step from them in log space, and the moment estimates."""

    def compute_objectives(candidates: FloatArray) -> FloatArray:
        log_probabilities = _compute_log_probabilities(counts, means[:, None], candidates[:, :, None])
        return np.einsum("ckn,kn->ck", log_probabilities, frequencies)

    lower, current, upper = compute_objectives(sizes * np.exp(_LOG_SIZE_SPACING * np.arange(-1, 2)[:, None]))
    slopes = (upper - lower) / (2 * _LOG_SIZE_SPACING)
    curvatures = (2 * current - upper - lower) / _LOG_SIZE_SPACING**2
    steps = slopes / np.maximum(curvatures, abs(slopes) / _MAX_LOG_SIZE_STEP + np.finfo(float).tiny)
    excess_variances = (frequencies * (counts - means[:, None]) ** 2).sum(axis=1) - means
    moment_sizes = means**2 / np.maximum(excess_variances, means**2 / _MAX_SIZE)
    candidates = np.clip([sizes * np.exp(steps), moment_sizes], _MIN_SIZE, _MAX_SIZE)
    best_indices = np.vstack([current, compute_objectives(candidates)]).argmax(axis=0)
    return np.choose(best_indices, [sizes, *candidates])

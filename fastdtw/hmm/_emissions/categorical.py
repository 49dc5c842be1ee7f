"""A categorical distribution over symbols per state."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from fastdtw._models.probabilities import compute_cdf, compute_log_probabilities
from fastdtw._typing import FloatArray, IndexArray
from fastdtw.hmm._counts import compute_dirichlet_log_prior, count_pairs, extrapolate_probabilities, normalize_counts
from fastdtw.hmm._emissions.base import Emissions, Evaluation, Partition
from fastdtw.hmm._sequences import Sequences

_INITIAL_NOISE = 0.5  # relative to a state's frame count; also separates states that outnumber the clusters
_MIN_SPARSE_SIZE = 8192  # posteriors; for fewer, bincount is faster than building a sparse matrix
_EMBEDDING_SIZE = 12  # larger alphabets are projected onto this many random dimensions


@dataclass(frozen=True, eq=False)
class CategoricalEmissions(Emissions):
    """Symbol probabilities, with an optional Dirichlet prior. Frames are (frames,) integer symbols."""

    probabilities: FloatArray  # (K, symbol_count)
    pseudocounts: FloatArray | None = None

    @property
    def symbol_count(self) -> int:
        return self.probabilities.shape[1]

    @property
    def free_parameters(self) -> int:
        return len(self.probabilities) * (self.symbol_count - 1)

    @cached_property
    def _log_probabilities(self) -> FloatArray:
        """One row per symbol, and a last row of -inf to which all larger symbols are mapped."""
        return compute_log_probabilities(np.vstack([self.probabilities.T, np.zeros(len(self.probabilities))]))

    def get_channel_count(self) -> int:
        return 1

    def log_densities(self, frames: IndexArray) -> FloatArray:
        probabilities = self.probabilities.take(frames, axis=1, mode="clip") * (frames < self.symbol_count)
        return compute_log_probabilities(probabilities.T)

    def evaluate_frames(self, sequences: Sequences) -> Evaluation:
        symbols = sequences.frames
        compute_statistics = partial(self.statistics, symbols)
        # The kernels preprocess every row, so they get the matrix that has fewer rows.
        if self.symbol_count <= len(symbols):
            return Evaluation(self._log_probabilities, compute_statistics, symbols, check_input=False)
        return Evaluation(self.log_densities(symbols), compute_statistics, check_input=False)

    def statistics(self, frames: IndexArray, posteriors: FloatArray) -> FloatArray:
        """Compute the expected count of each symbol in each state, of shape (K, symbol_count)."""
        if posteriors.size < _MIN_SPARSE_SIZE:
            return np.array([np.bincount(frames, weights, self.symbol_count) for weights in posteriors.T])
        from scipy.sparse import csc_array  # slow to import

        frame_count = len(frames)
        one_hot = csc_array(
            (np.ones(frame_count), frames, np.arange(frame_count + 1)), shape=(self.symbol_count, frame_count)
        )
        return (one_hot @ posteriors).T

    def updated(self, statistics: FloatArray, params: str) -> "CategoricalEmissions":
        counts = statistics if self.pseudocounts is None else statistics + self.pseudocounts
        return CategoricalEmissions(normalize_counts(counts, self.probabilities), self.pseudocounts)

    def compute_log_prior(self) -> float:
        return compute_dirichlet_log_prior(self.pseudocounts, self.probabilities)

    def extrapolate_parameters(self, previous: Any, factor: float) -> "CategoricalEmissions":
        probabilities = extrapolate_probabilities(self.probabilities, previous.probabilities, factor)
        return CategoricalEmissions(probabilities, self.pseudocounts)

    def compute_means(self) -> FloatArray:
        return (self.probabilities @ np.arange(self.symbol_count))[:, None]

    def compute_cdf(self, values: FloatArray) -> FloatArray:
        symbols = np.clip(values[:, 0], 0, self.symbol_count - 1).astype(np.intp)
        return np.where(values < 0, 0, compute_cdf(self.probabilities).T[symbols])[:, :, None]

    def sample(self, states: IndexArray, rng: np.random.Generator) -> IndexArray:
        uniforms = rng.random(len(states))
        symbols = np.empty_like(states)
        for state, cdf in enumerate(compute_cdf(self.probabilities)):
            symbols[states == state] = cdf.searchsorted(uniforms[states == state], side="right")
        return symbols[:, None]

    def embed_frames(self, frames: IndexArray, rng: np.random.Generator) -> FloatArray:
        """Represent each symbol by its mean context, which is similar among the symbols of one state."""
        counts = np.bincount(frames)
        ranks = (counts > 0).cumsum()[frames] - 1  # among the symbols that occur
        counts = counts[counts > 0]
        if len(counts) <= _EMBEDDING_SIZE:
            vectors = np.eye(len(counts))
        else:
            vectors = rng.standard_normal((len(counts), _EMBEDDING_SIZE))
        neighbor_ranks = ranks.take(np.arange(len(ranks))[:, None] + [-1, 1], mode="wrap")
        contexts = vectors.take(neighbor_ranks, axis=0).reshape(len(ranks), -1)
        context_sums = np.add.reduceat(contexts[ranks.argsort()], counts.cumsum() - counts)
        return (context_sums / counts[:, None]).take(ranks, axis=0)

    def fit_partition(self, partition: Partition, params: str, rng: np.random.Generator) -> "CategoricalEmissions":
        # A zero probability is a fixed point of EM, so counts are smoothed with the overall symbol frequencies.
        shape = self.probabilities.shape
        smoothing = self.probabilities
        if partition.is_random:
            noise_scale = _INITIAL_NOISE * len(partition.frames) / partition.state_count
            smoothing = smoothing * rng.exponential(noise_scale, shape)
        return self.updated(count_pairs(partition.labels, partition.frames, shape) + smoothing, params)

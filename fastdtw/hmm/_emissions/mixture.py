"""A mixture of normal distributions per state."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from fastdtw._kernels import gaussian
from fastdtw._models.probabilities import compute_cdf, compute_log_probabilities
from fastdtw._typing import FloatArray, IndexArray
from fastdtw.hmm._clustering import run_kmeans
from fastdtw.hmm._counts import count_pairs, extrapolate_probabilities, normalize_counts
from fastdtw.hmm._emissions.base import Emissions, Evaluation, Partition
from fastdtw.hmm._emissions.gaussian import GaussianEmissions, Moments
from fastdtw.hmm._sequences import Sequences


@dataclass(eq=False)
class MixtureStatistics:
    """The sufficient statistics of every mixture component."""

    occupancy: FloatArray  # (M * K,); a partially missing frame counts in full
    moments: Moments

    def __add__(self, other: "MixtureStatistics") -> "MixtureStatistics":
        return MixtureStatistics(self.occupancy + other.occupancy, self.moments + other.moments)


@dataclass(frozen=True, eq=False)
class MixtureEmissions(Emissions):
    """Mixture weights, and the M normal components of each of K states."""

    weights: FloatArray  # (K, M)
    components: GaussianEmissions  # component m of state k has index m * K + k

    @property
    def free_parameters(self) -> int:
        return self.weights.size - len(self.weights) + self.components.free_parameters

    @property
    def supports_partial_frames(self) -> bool:
        return self.components.supports_partial_frames

    @cached_property
    def _log_weights(self) -> FloatArray:
        return compute_log_probabilities(self.weights.T)

    def get_channel_count(self) -> int:
        return self.components.get_channel_count()

    def log_densities(self, frames: FloatArray) -> FloatArray:
        return self._evaluate_components(frames, None).log_densities

    def evaluate_frames(self, sequences: Sequences) -> Evaluation:
        return self._evaluate_components(sequences.frames, sequences.missing_mask)

    def statistics(self, frames: FloatArray, posteriors: FloatArray) -> MixtureStatistics:
        return self._evaluate_components(frames, None).compute_statistics(posteriors)

    def updated(self, statistics: MixtureStatistics, params: str) -> "MixtureEmissions":
        weights = self.weights
        if "w" in params:
            weights = normalize_counts(statistics.occupancy.reshape(-1, len(weights)).T, weights)
        return MixtureEmissions(weights, self.components.updated(statistics.moments, params))

    def extrapolate_parameters(self, previous: Any, factor: float) -> "MixtureEmissions":
        weights = extrapolate_probabilities(self.weights, previous.weights, factor)
        return MixtureEmissions(weights, self.components.extrapolate_parameters(previous.components, factor))

    def compute_means(self) -> FloatArray:
        return self._mix_components(self.components.compute_means())

    def compute_cdf(self, values: FloatArray) -> FloatArray:
        return self._mix_components(self.components.compute_cdf(values))

    def sample(self, states: IndexArray, rng: np.random.Generator) -> FloatArray:
        component_labels = (rng.random((len(states), 1)) >= compute_cdf(self.weights)[states]).sum(axis=1)
        return self.components.sample(component_labels * len(self.weights) + states, rng)

    def embed_frames(self, frames: FloatArray, rng: np.random.Generator) -> FloatArray:
        return self.components.embed_frames(frames, rng)

    def fit_partition(self, partition: Partition, params: str, rng: np.random.Generator) -> "MixtureEmissions":
        frames = partition.frames
        states = partition.labels
        state_count, component_count = self.weights.shape
        if "m" in params:
            points = self.embed_frames(frames, rng)
            component_labels = np.zeros_like(states)
            for state in np.unique(states):
                component_labels[states == state] = run_kmeans(points[states == state], component_count, rng)
        else:
            log_densities = self.components.log_densities(frames).reshape(-1, component_count, state_count)
            component_labels = log_densities[np.arange(len(frames)), :, states].argmax(axis=1)
        weights = self.weights
        if "w" in params:
            weights = normalize_counts(
                count_pairs(states, component_labels, (state_count, component_count)) + 1, weights
            )
        subpartition = replace(partition, labels=component_labels * state_count + states, state_count=weights.size)
        return MixtureEmissions(weights, self.components.fit_partition(subpartition, params, rng))

    def _mix_components(self, values: FloatArray) -> FloatArray:
        """Average (..., M * K, d) values over the components of each state."""
        values = values.reshape(*values.shape[:-2], *self.weights.T.shape, values.shape[-1])
        return np.einsum("km,...mkd->...kd", self.weights, values)

    def _evaluate_components(self, frames: FloatArray, missing_mask: np.ndarray | None) -> Evaluation:
        # The kernel overwrites the (frames, M, K) component log-densities with their responsibilities within a state.
        responsibilities = self.components.log_densities(frames, missing_mask)
        responsibilities = responsibilities.reshape(len(frames), *self._log_weights.shape)
        log_densities = np.empty((len(frames), len(self.weights)))
        gaussian.mix_components(responsibilities, self._log_weights, log_densities, True)

        def compute_statistics(posteriors: FloatArray) -> MixtureStatistics:
            weights = np.multiply(responsibilities, posteriors[:, None, :], out=responsibilities)
            weights = weights.reshape(len(frames), -1)
            moments = self.components.statistics(frames, weights, missing_mask)
            if missing_mask is None:
                return MixtureStatistics(moments.occupancy[:, 0], moments)
            occupancy: np.ndarray = ~missing_mask.all(axis=1) @ weights
            return MixtureStatistics(occupancy, moments)

        return Evaluation(log_densities, compute_statistics, check_input=False)

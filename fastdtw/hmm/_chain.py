"""The Markov chain over a model's states."""

from bisect import bisect_right
from collections.abc import Iterator
from itertools import repeat
from typing import Any

import numpy as np

from fastdtw._models.probabilities import compute_cdf, compute_log_probabilities
from fastdtw._typing import FloatArray, IndexArray

_TRANSITIONS_PER_CHUNK = 1 << 17


class MarkovChain:
    """An immutable (K,) start distribution and (K, K) transition matrix, with their logarithms."""

    covariate_count = 0

    def __init__(self, start: FloatArray, transitions: FloatArray):
        self.start = start
        self.transitions = transitions
        self.state_count = len(start)
        self.log_start = compute_log_probabilities(start)
        self.log_transitions = compute_log_probabilities(transitions)
        self.log_end = np.zeros(len(start))

    @classmethod
    def create_uniform(cls, state_count: int) -> "MarkovChain":
        """Create a chain in which every start state and every transition is equally likely."""
        return cls(np.full(state_count, 1 / state_count), np.full((state_count, state_count), 1 / state_count))

    @classmethod
    def create_left_to_right(cls, state_count: int, mean_length: float) -> "MarkovChain":
        """Create a left-to-right chain whose states have equal expected durations in `mean_length` frames."""
        # A zero probability is a fixed point of EM, so the self-transition must stay positive.
        advance_probability = min(0.5, state_count / mean_length)
        identity = np.eye(state_count)
        transitions = (1 - advance_probability) * identity + advance_probability * np.eye(state_count, k=1)
        transitions[-1, -1] = 1
        return cls(identity[0], transitions)

    def update_parameters(self, start: FloatArray, transitions: FloatArray, covariate_statistics: Any) -> "MarkovChain":
        """Complete an M-step, given the estimates of `start` and of constant `transitions`."""
        return MarkovChain(start, transitions)

    def compute_log_prior(self) -> float:
        """Compute the log prior density of the parameters other than `start` and `transitions`."""
        return 0.0

    def bind_covariates(self, covariates: FloatArray | None) -> Any:
        """Return the kernels' `log_transitions` argument for a block with these transition `covariates`."""
        return self.log_transitions

    def compute_transitions(self, covariates: FloatArray | None, frame_count: int) -> FloatArray:
        """Compute the (frame_count, K, K) matrices for the rows of `covariates`, as a view if they are constant."""
        transitions = self.transitions / self.transitions.sum(axis=1, keepdims=True)  # row-sum errors would compound
        return np.broadcast_to(transitions, (frame_count, *transitions.shape))

    def propagate_log_probabilities(
        self, log_probabilities: FloatArray, covariates: FloatArray | None, frame: int
    ) -> FloatArray:
        """Advance (K,) state log-probabilities by the transition into `frame`, without underflow."""
        terms = log_probabilities[:, None] + self._compute_log_matrix(covariates, frame)
        maxima = np.maximum(terms.max(axis=0), np.finfo(float).min)
        return compute_log_probabilities(np.exp(terms - maxima).sum(axis=0)) + maxima

    def forecast_states(self, probabilities: FloatArray, covariates: FloatArray | None, out: FloatArray) -> FloatArray:
        """Fill row t of `out` with the state distribution t + 1 transitions after `probabilities`."""
        for row, transitions in zip(out, self._iterate_transitions(covariates, len(out)), strict=True):
            probabilities = np.dot(probabilities, transitions, out=row)
        return out

    def compute_stationary_distribution(self) -> FloatArray:
        """Compute the limit of the time-averaged state distribution, beginning at `start`."""
        # The lazy chain has the same limit and is aperiodic. Squaring only adds, so there is no cancellation.
        power = (self.transitions + np.eye(self.state_count)) / 2
        for _ in range(-np.finfo(float).minexp):
            previous_power = power
            power = power @ power
            power /= power.sum(axis=1, keepdims=True)
            if np.allclose(power, previous_power, rtol=1e-13, atol=1e-300):
                break
        return self.start / self.start.sum() @ power

    def sample_states(
        self, length: int, first_state: int | None, covariates: FloatArray | None, rng: np.random.Generator
    ) -> IndexArray:
        """Sample a path of `length` states. If `first_state` is None, it is drawn from `start`."""
        uniforms = rng.random(length).tolist()
        if first_state is None:
            first_state = bisect_right(compute_cdf(self.start).tolist(), uniforms[0])
        if covariates is None:
            all_cdfs: Iterator[Any] = repeat(compute_cdf(self.transitions).tolist(), length - 1)
        else:
            all_cdfs = map(compute_cdf, self._iterate_transitions(covariates[1:], length - 1))
        states = [first_state]
        for uniform, cdfs in zip(uniforms[1:], all_cdfs, strict=True):
            states.append(bisect_right(cdfs[states[-1]], uniform))
        return np.array(states, np.intp)

    def _compute_log_matrix(self, covariates: FloatArray | None, frame: int) -> FloatArray:
        return self.log_transitions

    def _iterate_transitions(self, covariates: FloatArray | None, frame_count: int) -> Iterator[FloatArray]:
        """Yield the matrix of each frame, computing them in chunks so that memory stays bounded."""
        chunk_length = max(_TRANSITIONS_PER_CHUNK // self.transitions.size, 1)
        for start in range(0, frame_count, chunk_length):
            chunk = None if covariates is None else covariates[start : start + chunk_length]
            yield from self.compute_transitions(chunk, min(chunk_length, frame_count - start))

"""A Markov chain whose transition probabilities depend on covariates, through a softmax over each row."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fastdtw._typing import FloatArray
from fastdtw.hmm._chain import MarkovChain


class CovariateChain(MarkovChain):
    """An immutable chain whose matrix is `transitions` when the covariates z equal their (p,) `means`.

    Entry (i, j) is proportional to ``transitions[i, j] * exp(coefficients[i, j] @ (z - means))``,
    so a zero in `transitions` is zero for any z.
    """

    def __init__(
        self,
        start: FloatArray,
        transitions: FloatArray,
        coefficients: FloatArray,
        means: FloatArray,
        redundant_count: int = 0,
    ):
        super().__init__(start, transitions)
        self.coefficients = coefficients  # (K, K, p)
        self.means = means
        self.covariate_count = len(means)
        self.redundant_count = redundant_count  # covariates that were constant or collinear in the training data

    def update_parameters(
        self, start: FloatArray, transitions: FloatArray, covariate_statistics: Any
    ) -> "CovariateChain":
        """Replace only `start`. Training converts the chain to a `TrainableChain` if it updates the transitions."""
        return CovariateChain(start, self.transitions, self.coefficients, self.means, self.redundant_count)

    def bind_covariates(self, covariates: FloatArray | None) -> "CovariateTransitions":
        assert covariates is not None
        return CovariateTransitions(self, covariates)

    def compute_transitions(self, covariates: FloatArray | None, frame_count: int) -> FloatArray:
        assert covariates is not None
        return np.exp(self.compute_log_transitions(covariates))

    def compute_log_transitions(self, covariates: FloatArray) -> FloatArray:
        """Compute the (frames, K, K) log matrices for (frames, p) `covariates`."""
        logits = np.tensordot(self.coefficients, covariates - self.means, (2, 1))
        logits += self.log_transitions[:, :, None]
        return np.ascontiguousarray(normalize_logits(logits).transpose(2, 0, 1))

    def _compute_log_matrix(self, covariates: FloatArray | None, frame: int) -> FloatArray:
        assert covariates is not None
        return self.compute_log_transitions(covariates[frame : frame + 1])[0]


@dataclass(eq=False)
class CovariateStatistics:
    """The statistics of a softmax regression per source state. They take O(frames * K) memory, not O(frames * K²).

    A design matrix has shape (1 + p, frames): a row of ones, and then the covariates.
    """

    moments: FloatArray  # (K, K, 1 + p): the sum over frames of each expected transition times the design column
    chunks: list[tuple[FloatArray, FloatArray]] = field(default_factory=list)  # a design and (K, frames) source weights

    def __add__(self, other: "CovariateStatistics") -> "CovariateStatistics":
        return CovariateStatistics(self.moments + other.moments, self.chunks + other.chunks)


class CovariateTransitions:
    """The kernels' `TransitionSource` for one block of frames. It accumulates the statistics of one pass."""

    def __init__(self, chain: CovariateChain, covariates: FloatArray):
        self.chain = chain
        self.covariates = covariates
        self.statistics = CovariateStatistics(np.zeros((*chain.transitions.shape, 1 + chain.covariate_count)))

    def compute_log_transitions(self, start: int, stop: int) -> FloatArray:
        return self.chain.compute_log_transitions(self.covariates[start:stop])

    def add_counts(self, start: int, counts: FloatArray) -> None:
        frame_count, state_count, _ = counts.shape
        source_weights = (counts.reshape(-1, state_count) @ np.ones(state_count)).reshape(frame_count, state_count)
        rows = np.flatnonzero(source_weights @ np.ones(state_count))  # the forward pass visits chunks without counts
        if len(rows) == 0:
            return
        first, stop = rows[0], rows[-1] + 1
        design = np.ones((1 + self.chain.covariate_count, stop - first))
        design[1:] = self.covariates[start + first : start + stop].T
        self.statistics.moments += np.tensordot(counts[first:stop], design, (0, 1))
        self.statistics.chunks.append((design, source_weights[first:stop].T.copy()))


def normalize_logits(logits: FloatArray) -> FloatArray:
    """Apply the log-softmax in place along axis 1. With frames on the last axis, NumPy's inner loops are long."""
    logits -= logits.max(axis=1, keepdims=True)
    logits -= np.log(np.exp(logits).sum(axis=1, keepdims=True))
    return logits

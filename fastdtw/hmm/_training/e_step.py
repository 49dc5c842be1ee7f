"""The E-step: expected counts and emission statistics, summed over blocks of sequences."""

from contextlib import closing
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastdtw._models.cancellation import poll_cancellation
from fastdtw._runtime.scheduling import Callback
from fastdtw._typing import FloatArray, IndexArray
from fastdtw.hmm._chain import MarkovChain
from fastdtw.hmm._counts import count_pairs
from fastdtw.hmm._covariate_chain import CovariateChain, CovariateStatistics, CovariateTransitions
from fastdtw.hmm._emissions.base import Emissions, Evaluation
from fastdtw.hmm._inference import evaluate_block, map_blocks, run_forward_backward
from fastdtw.hmm._sequences import Sequences


@dataclass(eq=False)
class SufficientStatistics:
    """The log-likelihood of some sequences, and the statistics that the M-step needs."""

    log_likelihood: float
    start_counts: FloatArray  # (K,)
    transition_counts: FloatArray  # (K, K)
    emission_statistics: Any  # None if no frame was observed
    covariate_statistics: CovariateStatistics | None = None  # None if the transitions are constant

    def __add__(self, other: "SufficientStatistics") -> "SufficientStatistics":
        return SufficientStatistics(
            self.log_likelihood + other.log_likelihood,
            self.start_counts + other.start_counts,
            self.transition_counts + other.transition_counts,
            _add_optional(self.emission_statistics, other.emission_statistics),
            _add_optional(self.covariate_statistics, other.covariate_statistics),
        )


def _add_optional(first: Any, second: Any) -> Any:
    if first is None:
        return second
    return first if second is None else first + second


def run_e_step(
    chain: MarkovChain, emissions: Emissions, blocks: list[Sequences], n_jobs: int | None
) -> SufficientStatistics:
    """Sum the statistics of `blocks` in order, so that the result does not depend on `n_jobs`."""
    if len(blocks) == 1:
        return _compute_block_statistics(chain, emissions, blocks[0], poll_cancellation())
    with closing(map_blocks(_compute_block_statistics, chain, emissions, blocks, n_jobs)) as results:
        return sum(results, start=next(results))


def _compute_block_statistics(
    chain: MarkovChain, emissions: Emissions, block: Sequences, callback: Callback
) -> SufficientStatistics:
    evaluation = evaluate_block(emissions, block, chain.state_count)
    known_states = block.known_states
    if known_states is not None:
        if known_states.min() >= 0 and not isinstance(chain, CovariateChain):
            statistics = _compute_path_statistics(chain, evaluation, block, known_states)
            if statistics.log_likelihood > -np.inf:  # otherwise the kernel locates the impossible frame
                return statistics
        allowed_mask = (known_states[:, None] == np.arange(chain.state_count)) | (known_states < 0)[:, None]
        evaluation = Evaluation(
            np.where(allowed_mask, evaluation.expand_rows(), -np.inf), evaluation.compute_statistics
        )
    transition_counts = np.zeros((chain.state_count, chain.state_count))
    log_transitions = chain.bind_covariates(block.transition_covariates)
    scores, posteriors = run_forward_backward(chain, log_transitions, evaluation, block, transition_counts, callback)
    covariate_statistics = None
    if isinstance(log_transitions, CovariateTransitions):
        covariate_statistics = log_transitions.statistics
        transition_counts = covariate_statistics.moments[:, :, 0]
    start_counts = posteriors.take(block.offsets, axis=0).sum(axis=0)
    emission_statistics = evaluation.compute_statistics(posteriors)
    return SufficientStatistics(
        float(scores.sum()), start_counts, transition_counts, emission_statistics, covariate_statistics
    )


def _compute_path_statistics(
    chain: MarkovChain, evaluation: Evaluation, block: Sequences, states: IndexArray
) -> SufficientStatistics:
    """Compute the statistics by counting, for a block in which every frame's state is known."""
    rows = np.arange(len(states))
    first_states = states[block.offsets]
    target_rows = np.delete(rows, block.offsets)
    sources = states[target_rows - 1]
    targets = states[target_rows]
    log_densities = evaluation.log_densities[rows if evaluation.row_indices is None else evaluation.row_indices, states]
    return SufficientStatistics(
        float(
            chain.log_start[first_states].sum() + chain.log_transitions[sources, targets].sum() + log_densities.sum()
        ),
        np.bincount(first_states, minlength=chain.state_count).astype(float),
        count_pairs(sources, targets, (chain.state_count, chain.state_count)),
        evaluation.compute_statistics(np.eye(chain.state_count)[states]),
    )

"""The search for the best optimum: several initializations, and then split-and-merge moves (Ueda et al., 2000).

EM cannot move a state from a region that has too many to one that has too few. A move does that: it merges the two
most redundant states, and splits another. It is accepted only if EM from there reaches a higher objective.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from fastdtw._kernels import markov
from fastdtw._models.cancellation import iterate_with_cancellation
from fastdtw._runtime.progress import ProgressBar
from fastdtw._typing import FloatArray, IndexArray
from fastdtw.hmm._chain import MarkovChain
from fastdtw.hmm._inference import evaluate_block
from fastdtw.hmm._training.em import Run, Trainer, has_emission_codes
from fastdtw.hmm._training.selection import count_iterations, plan_rounds, train_best_run
from fastdtw.hmm._training.topologies import Initialization, Topology

_MAX_FIRST_ROUND_ITERATIONS = 10
_MOVE_FIRST_ROUND_ITERATIONS = 2
_MAX_MOVE_COUNT = 8
_MAX_MERGE_CANDIDATES = 6
_MAX_SPLIT_CANDIDATES = 8  # states; the two limits keep the run count of a move independent of the state count
_MIN_MOVE_GAIN = 1.0  # nats; a smaller gain ends the search
_MIN_SPLIT_SIZE = 3  # frames in each part
_MIN_LOG_SCORE = -1e12  # replaces -inf, because the sample has imputed frames and joins that may be impossible


@dataclass(frozen=True)
class Search:
    """The search for one model. `start` and `transitions` are preset values, which replace those of a partition."""

    trainer: Trainer
    topology: Topology
    init_codes: str
    start: FloatArray | None
    transitions: FloatArray | None

    def find_best_run(self, n_init: int | None, n_iter: int, progress: bool | None) -> Run:
        """Train up to `n_init` initializations and, unless there is only one, refine the best."""
        topology = self.topology
        initializations = islice(topology.generate_initializations(), n_init or topology.default_n_init)
        runs = [self._create_run(initialization) for initialization in iterate_with_cancellation(initializations)]
        # More states converge more slowly.
        schedule = plan_rounds(len(runs), min(2 * topology.state_count, _MAX_FIRST_ROUND_ITERATIONS), n_iter)
        with ProgressBar(progress, count_iterations(schedule), "iteration") as progress_bar:
            if n_iter == 0:
                return runs[0]
            if len(runs) == 1:
                return train_best_run(self.trainer, runs, schedule, progress_bar)
            search_trainer = self.trainer.create_search_trainer(topology.state_count)
            best_run = train_best_run(search_trainer, runs, schedule, progress_bar)
            if topology.is_searchable:
                best_run = self._refine_run(search_trainer, best_run, n_iter, progress_bar)
            return self.trainer.finish_run(best_run, n_iter, progress_bar)

    def _create_run(self, initialization: Initialization) -> Run:
        chain, partition = initialization
        chain = MarkovChain(
            chain.start if self.start is None else self.start,
            chain.transitions if self.transitions is None else self.transitions,
        )
        emissions = self.topology.emissions
        if has_emission_codes(self.init_codes):
            emissions = emissions.fit_partition(partition, self.init_codes, self.topology.rng)
        return Run(chain, emissions, is_preset=self.topology.has_preset_emissions)

    def _refine_run(self, trainer: Trainer, run: Run, n_iter: int, progress_bar: ProgressBar) -> Run:
        for _ in range(_MAX_MOVE_COUNT):
            objective = run.history[-1]
            runs = [run, *map(self._create_run, iterate_with_cancellation(self._generate_moves(run)))]
            schedule = plan_rounds(len(runs), _MOVE_FIRST_ROUND_ITERATIONS, n_iter)
            run = train_best_run(trainer, runs, schedule, progress_bar)
            if run.history[-1] < objective + _MIN_MOVE_GAIN:
                break
        return run

    def _generate_moves(self, run: Run) -> Iterator[Initialization]:
        """Merge the best pair of states, and yield the splits of the remaining states."""
        topology = self.topology
        log_densities = self._compute_log_densities(run)
        labels = self._decode_sample(run, log_densities)
        sums = np.eye(topology.state_count)[labels].T @ log_densities
        losses = sums.diagonal()[:, None] - sums
        pairs = sorted(topology.list_merges(losses), key=lambda pair: min(losses[pair], losses.T[pair]))
        merges = [_merge_states(labels, *pair) for pair in pairs[:_MAX_MERGE_CANDIDATES]]
        merged_labels = max(merges, key=self._score_labels) if len(merges) > 1 else merges[0]
        for state, rows in self._select_split_candidates(merged_labels):
            for parts in topology.generate_splits(rows):
                if _MIN_SPLIT_SIZE <= parts.sum() <= len(rows) - _MIN_SPLIT_SIZE:
                    split_labels = merged_labels + (merged_labels > state)
                    split_labels[rows] += parts
                    yield topology.create_initialization(topology.align_labels(split_labels))

    def _select_split_candidates(self, labels: IndexArray) -> list[tuple[int, IndexArray]]:
        """Return the states whose points have the largest scatter, each with its rows."""
        states = np.flatnonzero(np.bincount(labels) >= 2 * _MIN_SPLIT_SIZE).tolist()
        rows = {state: np.flatnonzero(labels == state) for state in states}
        if len(states) > _MAX_SPLIT_CANDIDATES:
            states.sort(key=lambda state: -len(rows[state]) * self.topology.points[rows[state]].var(axis=0).sum())
        return [(state, rows[state]) for state in states[:_MAX_SPLIT_CANDIDATES]]

    def _compute_log_densities(self, run: Run) -> FloatArray:
        evaluation = evaluate_block(run.emissions, self.topology.sample, self.topology.state_count)
        return np.maximum(evaluation.expand_rows(), _MIN_LOG_SCORE)

    def _decode_sample(self, run: Run, log_densities: FloatArray) -> IndexArray:
        """Find the Viterbi path of the sample, allowing every start and transition that the topology does."""
        labels = np.empty(len(log_densities), np.intp)
        smooth_chain = self.topology.estimate_chain(log_densities.argmax(axis=1))
        chain = MarkovChain(smooth_chain.start, run.chain.transitions + 1e-6 * smooth_chain.transitions)
        lengths = self.topology.sample.lengths
        markov.run_viterbi(log_densities, None, lengths, chain.log_transitions, chain.log_start, chain.log_end, labels)
        return labels

    def _score_labels(self, labels: IndexArray) -> float:
        """Compute the joint log-probability of the sample and `labels`, under the parameters that they imply."""
        chain, partition = self.topology.create_initialization(labels)
        log_densities = self._compute_log_densities(self._create_run((chain, partition)))
        log_transitions = chain.log_transitions[labels[:-1], labels[1:]]
        is_within_sequence = log_transitions > -np.inf
        return float(log_densities[np.arange(len(labels)), labels].sum() + log_transitions[is_within_sequence].sum())


def _merge_states(labels: IndexArray, kept_state: int, removed_state: int) -> IndexArray:
    """Merge two states, where ``kept_state < removed_state``, and renumber the later ones."""
    return np.where(labels == removed_state, kept_state, labels - (labels > removed_state))

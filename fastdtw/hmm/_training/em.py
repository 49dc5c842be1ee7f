"""The EM loop, which maximizes the log-likelihood plus the log priors from one initialization.

Where EM is slow, each E-step is evaluated ahead of the current parameters, along the last step. This is Nesterov's
momentum with adaptive restart (O'Donoghue and Candes, 2015), so the objective still never decreases.
"""

from contextlib import closing
from dataclasses import dataclass, field
from functools import partial

from fastdtw._models.cancellation import call_with_cancellation, poll_cancellation
from fastdtw._runtime import cost_model
from fastdtw._runtime.progress import ProgressBar
from fastdtw._runtime.scheduling import get_thread_count, run_blocks
from fastdtw._typing import FloatArray
from fastdtw.hmm._chain import MarkovChain
from fastdtw.hmm._counts import compute_dirichlet_log_prior, extrapolate_probabilities, normalize_counts
from fastdtw.hmm._emissions.base import Emissions, update_emissions
from fastdtw.hmm._sequences import Sequences
from fastdtw.hmm._training.e_step import SufficientStatistics, run_e_step

_MAX_FAST_RATE = 0.5  # the ratio of successive gains up to which all later gains sum to less than the last one
_MAX_FINAL_GAIN = 0.01  # relative to `tol`; a larger gain may hide a slow component of EM behind a fast one
_PLATEAU_LENGTH = 10  # iterations; slow EM has converged when their total gain is below `tol`


@dataclass(eq=False)
class Run:
    """The current parameters and the history of EM from one initialization."""

    chain: MarkovChain
    emissions: Emissions
    history: list[float] = field(default_factory=list)  # the objective before each update
    is_converged: bool = False
    is_preset: bool = False  # a run from the user's parameters is standard Baum-Welch until a gain is below `tol`
    is_selected: bool = False  # the run that a search returns has a stricter convergence test
    occupancy: FloatArray | None = None  # (K,) expected frame counts in the last E-step
    previous: tuple[MarkovChain, Emissions] | None = None  # the parameters before the last update
    momentum_count: int = 0  # the consecutive extrapolated iterations

    def get_gain(self, age: int = 0) -> float:
        """Return the objective's increase `age` iterations before the last one, or 0 if there was none."""
        return self.history[-1 - age] - self.history[-2 - age] if len(self.history) > age + 1 else 0.0


@dataclass(frozen=True)
class Trainer:
    """The training data and the settings that all runs share."""

    blocks: list[Sequences]
    params: str
    start_pseudocounts: FloatArray | None
    transition_pseudocounts: FloatArray | None
    tol: float
    n_jobs: int | None

    def advance_run(self, run: Run, max_iterations: int, progress_bar: ProgressBar | None = None) -> int:
        """Iterate until `run` has converged, or has `max_iterations` in total. Return the added iteration count."""
        initial_count = len(run.history)
        while len(run.history) < max_iterations and not run.is_converged:
            self._run_iteration(run)
            if progress_bar is not None:
                progress_bar.advance(1)
        return len(run.history) - initial_count

    def advance_runs(self, runs: list[Run], max_iterations: int, progress_bar: ProgressBar) -> None:
        """Advance each run, on parallel threads if the blocks of one run cannot occupy all of them."""
        runs = [run for run in runs if not run.is_converged]
        thread_count = self._select_thread_count(runs)
        if thread_count == 1:
            for run in runs:
                self.advance_run(run, max_iterations, progress_bar)
            return
        tasks = ((partial(self.advance_run, run, max_iterations),) for run in runs)
        with closing(run_blocks(call_with_cancellation, tasks, thread_count, require_threads=True)) as counts:
            for iteration_count in counts:
                progress_bar.advance(iteration_count)

    def create_search_trainer(self, state_count: int) -> "Trainer":
        """Return the trainer that compares initializations, which may fit a simpler model."""
        return self

    def finish_run(self, run: Run, max_iterations: int, progress_bar: ProgressBar) -> Run:
        """Continue the run that the search trainer selected, until it passes the stricter convergence test."""
        run.is_selected = True
        if run.is_converged and len(run.history) < max_iterations:
            run.is_converged = self._has_converged(run, True)
            self.advance_run(run, max_iterations, progress_bar)
        return run

    def _select_thread_count(self, runs: list[Run]) -> int:
        if len(runs) < 2 or poll_cancellation() is not None:  # a worker starts no further workers
            return 1
        block_lengths = [len(block.frames) for block in self.blocks]
        if not cost_model.should_use_threads(
            cost_model.estimate_hmm_pass_ns(runs[0].chain.state_count, sum(block_lengths))
        ):
            return 1
        thread_count = min(get_thread_count(self.n_jobs), len(runs))
        return thread_count if thread_count * max(block_lengths) > sum(block_lengths) else 1

    def _run_iteration(self, run: Run) -> None:
        was_unaccelerated = run.momentum_count == 0
        run.momentum_count = run.momentum_count + 1 if self._should_extrapolate(run) else 0
        if run.momentum_count:
            chain, emissions = _extrapolate_parameters(run, self.params)
            objective, statistics = self._evaluate_parameters(chain, emissions)
            if objective < run.history[-1]:
                run.momentum_count = 0
        if run.momentum_count == 0:
            chain, emissions = run.chain, run.emissions
            objective, statistics = self._evaluate_parameters(chain, emissions)
        run.history.append(objective)
        run.occupancy = statistics.start_counts + statistics.transition_counts.sum(axis=0)
        run.previous = (run.chain, run.emissions)
        run.chain = chain.update_parameters(
            self._estimate_probabilities("s", chain.start, statistics.start_counts),
            self._estimate_probabilities("t", chain.transitions, statistics.transition_counts),
            statistics.covariate_statistics,
        )
        if has_emission_codes(self.params):
            run.emissions = update_emissions(emissions, statistics.emission_statistics, self.params)
        run.is_converged = self._has_converged(run, was_unaccelerated and run.momentum_count == 0)

    def _should_extrapolate(self, run: Run) -> bool:
        if self.tol <= 0 or len(run.history) < 3 or run.previous is None or run.chain.covariate_count:
            return False
        if run.momentum_count:
            return True
        gain = run.get_gain()
        return gain > _MAX_FAST_RATE * run.get_gain(1) and (gain < self.tol or not run.is_preset)

    def _has_converged(self, run: Run, is_unaccelerated: bool) -> bool:
        """Return whether the last gain is below `tol`, and is not part of a plateau that may lead higher."""
        gain = abs(run.get_gain())
        if len(run.history) < 2 or gain >= self.tol:
            return False
        is_fast = is_unaccelerated and gain <= _MAX_FAST_RATE * run.get_gain(1)
        if gain == 0 or (is_fast and (gain < _MAX_FINAL_GAIN * self.tol or not run.is_selected)):
            return True
        return len(run.history) > _PLATEAU_LENGTH and run.history[-1] - run.history[-1 - _PLATEAU_LENGTH] < self.tol

    def _evaluate_parameters(self, chain: MarkovChain, emissions: Emissions) -> tuple[float, SufficientStatistics]:
        """Run the E-step, and return the objective with the statistics."""
        statistics = run_e_step(chain, emissions, self.blocks, self.n_jobs)
        log_prior = (
            compute_dirichlet_log_prior(self._get_pseudocounts("s", chain.start), chain.start)
            + compute_dirichlet_log_prior(self._get_pseudocounts("t", chain.transitions), chain.transitions)
            + chain.compute_log_prior()
            + emissions.compute_log_prior()
        )
        return statistics.log_likelihood + log_prior, statistics

    def _get_pseudocounts(self, code: str, probabilities: FloatArray) -> FloatArray | None:
        """Return the pseudocounts of the parameter `code`, if it is trained. A structural zero has none."""
        pseudocounts = self.start_pseudocounts if code == "s" else self.transition_pseudocounts
        if pseudocounts is None or code not in self.params:
            return None
        return pseudocounts * (probabilities > 0)

    def _estimate_probabilities(self, code: str, probabilities: FloatArray, counts: FloatArray) -> FloatArray:
        if code not in self.params:
            return probabilities
        pseudocounts = self._get_pseudocounts(code, probabilities)
        return normalize_counts(counts if pseudocounts is None else counts + pseudocounts, probabilities)


def has_emission_codes(codes: str) -> bool:
    """Return whether `codes` has a parameter code other than "s" (start) and "t" (transitions)."""
    return bool(codes.strip("st"))


def _extrapolate_parameters(run: Run, params: str) -> tuple[MarkovChain, Emissions]:
    """Continue the last step of the trained parameters, by a factor that approaches 1 as momentum builds up."""
    assert run.previous is not None
    previous_chain, previous_emissions = run.previous
    factor = (run.momentum_count + 1) / (run.momentum_count + 3)
    chain = run.chain
    emissions = run.emissions
    if "t" in params:
        chain = MarkovChain(
            chain.start, extrapolate_probabilities(chain.transitions, previous_chain.transitions, factor)
        )
    if has_emission_codes(params):
        emissions = emissions.extrapolate_parameters(previous_emissions, factor)
    return chain, emissions

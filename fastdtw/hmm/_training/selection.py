"""Selection of the best of several runs by successive halving."""

from fastdtw._runtime.progress import ProgressBar
from fastdtw.hmm._training.em import Run, Trainer

_PRUNING_HORIZON = 300  # iterations; a run that would not overtake the best one within them is dropped
_TIE_TOLERANCE = 0.02  # nats

Schedule = list[tuple[int, int]]  # the run count and the cumulative iteration limit of each round


def plan_rounds(run_count: int, first_iteration_count: int, n_iter: int) -> Schedule:
    """Plan rounds that halve the run count and double the iteration limit, until one run gets `n_iter`."""
    rounds = []
    max_iterations = first_iteration_count
    while run_count > 1:
        rounds.append((run_count, min(max_iterations, n_iter)))
        run_count = (run_count + 1) // 2
        max_iterations *= 2
    return [*rounds, (1, n_iter)]


def count_iterations(schedule: Schedule) -> int:
    """Count the iterations of all runs, assuming that none converges early."""
    iteration_count = 0
    previous_limit = 0
    for run_count, max_iterations in schedule:
        iteration_count += run_count * (max_iterations - previous_limit)
        previous_limit = max_iterations
    return iteration_count


def train_best_run(trainer: Trainer, runs: list[Run], schedule: Schedule, progress_bar: ProgressBar) -> Run:
    """Train `runs` in rounds, dropping the worse ones after each round, and return the best run."""
    for round_index, (run_count, max_iterations) in enumerate(schedule):
        if round_index > 0:
            runs = _prune_runs(runs, run_count)
        trainer.advance_runs(runs, max_iterations, progress_bar)
    return _rank_runs(runs)[0]


def _prune_runs(runs: list[Run], run_count: int) -> list[Run]:
    """Keep the best run, and up to ``max(run_count - 1, 1)`` candidates that could still overtake it."""
    best_run, *other_runs = _rank_runs(runs)
    candidates = [
        run
        for run in other_runs
        if not run.is_converged and _extrapolate_objective(run, _PRUNING_HORIZON) > best_run.history[-1]
    ]
    # Extrapolation accounts for runs that have a low objective but are improving fast.
    candidates.sort(key=lambda run: -_extrapolate_objective(run, 2 * len(run.history)))
    return [best_run, *candidates[: max(run_count - 1, 1)]]


def _extrapolate_objective(run: Run, iteration_count: int) -> float:
    """Extrapolate the objective linearly from the last iteration's gain."""
    return run.history[-1] + iteration_count * run.get_gain()


def _rank_runs(runs: list[Run]) -> list[Run]:
    """Sort best first. Of tied runs only the earliest is kept, so that rounding errors do not affect the result."""
    ranked_runs = []
    while runs:
        threshold = max(run.history[-1] for run in runs) - _TIE_TOLERANCE
        ranked_runs.append(next(run for run in runs if run.history[-1] >= threshold))
        runs = [run for run in runs if run.history[-1] < threshold]
    return ranked_runs

"""Interleaved timing of a job's implementations, after a check that their outputs agree."""

from collections.abc import Hashable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from typing import TypeVar

import numpy as np

from asv_benchmarks.comparison.environment import INSTRUCTION_SETS
from asv_benchmarks.comparison.job import Comparison, Implementation, Job, UnavailableError
from asv_benchmarks.comparison.runners import Runner, open_runner
from asv_benchmarks.comparison.table import Row, Timing

MAX_ROUND_COUNT = 25
TIME_BUDGET_SECONDS = 0.3  # per implementation; applies after the second round
SINGLE_ROUND_SECONDS = 1.0  # a first round of this duration averages out the noise, and is not repeated

Key = TypeVar("Key", bound=Hashable)


class OutputMismatchError(Exception):
    """An implementation's output differs from fastdtw's, so their times are not comparable."""


def run_job(job: Job) -> Iterator[Row]:
    """Yield one row for each of the job's comparisons. Another package is timed once for all instruction sets."""
    implementations = [job.implementation]
    for comparison in job.comparisons:
        for instruction_set in job.instruction_sets or INSTRUCTION_SETS:
            implementation, peers = _select_builds(job, comparison, instruction_set)
            implementations += [implementation, *peers]
    try:
        cases = job.load_cases()
    except ImportError as error:  # the package that provides the dataset is not installed
        yield Row(job.name, {}, skip_reasons=(str(error),))
        return

    runners = {}
    skip_reasons = {}
    with ExitStack() as stack:
        for implementation in dict.fromkeys(implementations):
            try:
                runners[implementation] = stack.enter_context(open_runner(implementation, cases))
            except UnavailableError as error:
                skip_reasons[implementation] = f"{implementation.name}: {error}"
        if job.implementation not in runners:  # an optional dependency is missing
            yield Row(job.name, {}, skip_reasons=[skip_reasons[job.implementation]])
            return
        outputs = {}
        first_times = {}
        for implementation, runner in runners.items():
            outputs[implementation], first_times[implementation] = runner.collect_outputs()
            _check_outputs(job, implementation, outputs[job.implementation], outputs[implementation])
        min_times = measure_min_times(runners, first_times, dict.fromkeys(runners, len(cases)))
    for comparison in job.comparisons:
        yield _build_row(job, comparison, min_times, skip_reasons)


def _select_builds(
    job: Job, comparison: Comparison, instruction_set: str
) -> tuple[Implementation, list[Implementation]]:
    """Return the implementation and the peers of `comparison`, with every fastdtw call on `instruction_set`."""

    def select_build(implementation: Implementation) -> Implementation:
        is_loaded = instruction_set == INSTRUCTION_SETS[0]
        return implementation if is_loaded else replace(implementation, instruction_set=instruction_set)

    peers = map(select_build, comparison.peers) if comparison.is_internal else comparison.peers
    return select_build(comparison.variant or job.implementation), list(peers)


def measure_min_times(
    runners: dict[Key, Runner], first_times: dict[Key, float], call_counts: dict[Key, int]
) -> dict[Key, float]:
    """Measure each runner's minimum seconds per call, over the first round (`first_times`) and further ones.

    The rounds are interleaved, so that background load affects all runners equally.
    """
    times = {key: [seconds] for key, seconds in first_times.items()}
    for _ in range(MAX_ROUND_COUNT - 1):
        for key, runner in runners.items():
            budget_seconds = SINGLE_ROUND_SECONDS if len(times[key]) == 1 else TIME_BUDGET_SECONDS
            if sum(times[key]) * call_counts[key] < budget_seconds:
                times[key].append(runner.measure_time())
    return {key: min(round_times) for key, round_times in times.items()}


def _check_outputs(job: Job, peer: Implementation, outputs: list[np.ndarray], peer_outputs: list[np.ndarray]) -> None:
    # A peer may return only the first value of fastdtw's output: the distance, without the path.
    output_pairs = zip(outputs, peer_outputs, strict=True)
    actual = np.concatenate([output[:1] if len(peer_output) == 1 else output for output, peer_output in output_pairs])
    expected = np.concatenate(peer_outputs)
    if not peer.check_output(actual, expected):
        raise OutputMismatchError(f"{job.name}: fastdtw returned {actual}, but {peer.name} returned {expected}")


def _build_row(
    job: Job, comparison: Comparison, min_times: dict[Implementation, float], skip_reasons: dict[Implementation, str]
) -> Row:
    row = Row(
        f"{job.name}: {comparison.variant.name}" if comparison.variant else job.name,
        {},
        group=comparison.group,
        is_internal=comparison.is_internal,
    )
    for instruction_set in job.instruction_sets or INSTRUCTION_SETS:
        implementation, peers = _select_builds(job, comparison, instruction_set)
        row = row._replace(skip_reasons=[skip_reasons[key] for key in (implementation, *peers) if key in skip_reasons])
        timed_peers = [peer for peer in peers if peer in min_times]
        if implementation not in min_times or not timed_peers:
            continue
        peer = min(timed_peers, key=min_times.get)
        if not row.timings:
            row = row._replace(peer=peer.name, peer_seconds=min_times[peer])
        row.timings[instruction_set] = Timing(min_times[peer] / min_times[implementation], min_times[implementation])
    return row

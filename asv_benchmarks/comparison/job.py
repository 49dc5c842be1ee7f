"""The types that define a comparison job.

This module imports no library under test, so that it also loads in a peer's separate environment.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from asv_benchmarks.inputs import generate_pairs, generate_walks

Case = tuple[Any, ...]  # the positional arguments of one call
CaseLoader = Callable[[], list[Case]]
OutputCheck = Callable[[np.ndarray, np.ndarray], bool]  # takes fastdtw's output, then the peer's


class UnavailableError(Exception):
    """An implementation or a measurement cannot run in this environment."""


class PreparedCall(NamedTuple):
    """One call on one case, with the arguments already converted to the layout that the library requires."""

    run: Callable[[], Any]
    extract_output: Callable[[Any], Any] = np.asarray  # converts the result to numbers that can be compared


def is_close(actual: np.ndarray, expected: np.ndarray, *, rtol: float = 1e-8, atol: float = 1e-8) -> bool:
    """Return whether two outputs have the same shape and agree within the tolerances."""
    return actual.shape == expected.shape and np.allclose(expected, actual, rtol=rtol, atol=atol)


def make_tolerance_check(rtol: float) -> OutputCheck:
    """Make an output check with a relative tolerance, for a peer with less precise arithmetic."""
    return partial(is_close, rtol=rtol, atol=0)


@dataclass(frozen=True)
class Implementation:
    """One library's way to run a job.

    If `interpreter` or `instruction_set` is set, it runs in a subprocess, which receives `prepare_call` by cloudpickle.
    """

    name: str
    prepare_call: Callable[..., PreparedCall]  # takes a case; not timed
    check_output: OutputCheck = is_close
    interpreter: str | None = None
    instruction_set: str | None = None


class Comparison(NamedTuple):
    """One row of the results: fastdtw against the fastest of `peers`."""

    peers: Sequence[Implementation]
    variant: Implementation | None = None  # replaces the job's implementation in this row
    group: str | None = None  # the rows of a group are summarized by their geometric mean and minimum speedup
    is_internal: bool = False  # the peers are fastdtw calls, so they are timed on each instruction set too


class Job(NamedTuple):
    """A workload, fastdtw's implementation of it, and the comparisons to report."""

    name: str
    load_cases: CaseLoader
    implementation: Implementation
    comparisons: Sequence[Comparison] = ()  # empty for the jobs that only `resources` measures
    instruction_sets: Sequence[str] = ()  # replaces the default ones


def wrap_function(
    function: Callable, extract_output: Callable = np.asarray, *, name: str = "fastdtw", **options: Any
) -> Implementation:
    """Create the implementation that calls ``function(*case, **options)``."""
    return Implementation(name, partial(_bind_arguments, function, extract_output, options))


def _bind_arguments(function: Callable, extract_output: Callable, options: dict[str, Any], *case: Any) -> PreparedCall:
    return PreparedCall(partial(function, *case, **options), extract_output)


def make_pair_loader(pair_count: int, *lengths: int, channel_count: int | None = None) -> CaseLoader:
    """Make a loader of `pair_count` cases, each a pair of random walks."""
    return partial(generate_pairs, pair_count, *lengths, channel_count=channel_count)


def make_collection_loader(series_count: int, length: int, channel_count: int | None = None) -> CaseLoader:
    """Make a loader of one case, a collection of random walks."""
    return lambda: [(generate_walks(series_count, length, channel_count),)]


def flatten_result(result: tuple[Any, ...]) -> np.ndarray:
    """Concatenate the first two items of a result: a distance, and a path or gradient."""
    return np.append(result[0], result[1])

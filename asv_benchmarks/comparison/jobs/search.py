"""Jobs for subsequence search and the matrix profile."""

from collections.abc import Iterator
from functools import partial

from asv_benchmarks.comparison.job import (
    Comparison,
    Implementation,
    Job,
    make_pair_loader,
    make_tolerance_check,
    wrap_function,
)
from asv_benchmarks.comparison.peers import create_peers
from asv_benchmarks.comparison.peers import dtw as peers
from fastdtw import compute_matrix_profile, find_subsequences
from fastdtw.windows import Band

_wrap_search = partial(wrap_function, find_subsequences, lambda matches: matches[0].distance, dist="sqeuclidean")


_ZNORMALIZED_CHECK = make_tolerance_check(1e-5)  # wildboar's running sums accumulate rounding error


def create_jobs(wildboar_interpreter: str) -> Iterator[Job]:
    yield from _create_variable_length_jobs()
    yield from _create_znormalized_jobs(wildboar_interpreter)
    yield _create_matrix_profile_job(wildboar_interpreter, length=128, radius=12)


def _create_variable_length_jobs() -> Iterator[Job]:
    yield Job(
        "`find_subsequences`, 200 in 100,000, `symmetric1`",
        make_pair_loader(3, 200, 100_000),
        _wrap_search(steps="symmetric1"),
        [Comparison(create_peers(peers.prepare_tslearn_subsequence, peers.prepare_dtaidistance_subsequence))],
    )
    prepare_call = partial(peers.prepare_dtwpython_path, steps="asymmetricP1", open_begin=True, open_end=True)
    # dtw-python enters the first row by a weighted move, so its distance differs in the first point's cost.
    dtw_python = Implementation("dtw-python", prepare_call, make_tolerance_check(0.05))
    yield Job(
        "`find_subsequences`, 200 in 100,000, default steps",
        make_pair_loader(1, 200, 100_000),
        _wrap_search(),
        [Comparison([dtw_python])],
    )


def _create_matrix_profile_job(wildboar_interpreter: str, length: int, radius: int) -> Job:
    prepare_call = partial(peers.prepare_wildboar_matrix_profile, length=length, radius=radius)
    return Job(
        f"`compute_matrix_profile`, length {length}, 500 against 10,000",
        make_pair_loader(1, 500, 10_000),
        wrap_function(lambda x, other: compute_matrix_profile(x, length, other=other, window=Band(radius)).distances),
        [Comparison([Implementation("wildboar, in a loop", prepare_call, _ZNORMALIZED_CHECK, wildboar_interpreter)])],
    )


def _create_znormalized_jobs(wildboar_interpreter: str) -> Iterator[Job]:
    group = "`find_subsequences`, normalized"
    for query_length in (128, 1024):
        for window_percent in (5, 10):
            radius = query_length * window_percent // 100
            prepare_call = partial(peers.prepare_wildboar_znormalized_search, radius=radius)
            wildboar = Implementation("wildboar", prepare_call, _ZNORMALIZED_CHECK, wildboar_interpreter)
            yield Job(
                f"{group}, {query_length:,} in 1,000,000, {window_percent}% band",
                make_pair_loader(1, query_length, 1_000_000),
                _wrap_search(znormalize=True, window=Band(radius)),
                [Comparison([wildboar], group=group)],
            )

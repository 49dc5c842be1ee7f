"""Jobs for `fastdtw` and `dtw`, the interface of fastdtw 0.3.4."""

from collections.abc import Iterator
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial.distance import euclidean

from asv_benchmarks.comparison.job import Comparison, Job, flatten_result, make_pair_loader, wrap_function
from asv_benchmarks.comparison.jobs.pairs import PATH_PEERS
from asv_benchmarks.comparison.peers import dtw as peers
from fastdtw import dtw, fastdtw


def _create_fastdtw_job(length: int, pair_count: int, radius: int = 1) -> Job:
    implementation = wrap_function(fastdtw, flatten_result, radius=radius)
    return Job(f"`fastdtw`, radius {radius}, n = {length:,}", make_pair_loader(pair_count, length), implementation)


LARGE_EXACT_LENGTH = 100_000
LARGE_EXACT_JOB = Job(f"`dtw`, n = {LARGE_EXACT_LENGTH:,}", make_pair_loader(1, LARGE_EXACT_LENGTH), wrap_function(dtw))
LARGE_RADIUS_JOB = _create_fastdtw_job(1_000_000, 1, radius=100)
SCALING_JOBS = {
    length: _create_fastdtw_job(length, pair_count)
    for length, pair_count in ((10_000, 20), (100_000, 5), (1_000_000, 1))
}


def create_jobs(legacy_directory: Path) -> Iterator[Job]:
    yield from _create_univariate_jobs(legacy_directory)
    yield from _create_metric_jobs(legacy_directory)
    for length, pair_count in ((1000, 20), (4000, 3)):
        implementation = wrap_function(dtw, itemgetter(0), dist="sqeuclidean")
        load_cases = make_pair_loader(pair_count, length)
        yield Job(f"`dtw`, n = {length:,}", load_cases, implementation, [Comparison(PATH_PEERS)])


def _create_legacy_comparison(legacy_directory: Path, **options: Any) -> Comparison:
    return Comparison([peers.create_compiled_legacy_peer(legacy_directory, **options)])


def _create_univariate_jobs(legacy_directory: Path) -> Iterator[Job]:
    compiled = _create_legacy_comparison(legacy_directory)
    pure = Comparison([peers.create_pure_legacy_peer(legacy_directory)])
    for length, pair_count in ((10, 2000), (100, 500)):
        yield _create_fastdtw_job(length, pair_count)._replace(comparisons=[compiled])
    yield _create_fastdtw_job(1000, 40)._replace(comparisons=[compiled, pure])
    for length in (10_000, 100_000):
        yield SCALING_JOBS[length]._replace(comparisons=[compiled])

    compiled = _create_legacy_comparison(legacy_directory, radius=20)
    for length, pair_count in ((1000, 40), (10_000, 8), (100_000, 3)):
        yield _create_fastdtw_job(length, pair_count, radius=20)._replace(comparisons=[compiled])


def _create_metric_jobs(legacy_directory: Path) -> Iterator[Job]:
    for name, dist, pair_count in (
        ("SciPy's `euclidean`", euclidean, 8),
        ("`dist=2`", 2, 20),
        ("`lambda a, b: norm(a - b)`", lambda a, b: np.linalg.norm(a - b), 4),
        ("an unrecognized lambda", lambda a, b: 2 * np.linalg.norm(a - b), 4),
        ("`dist=1.5`", 1.5, 4),
    ):
        implementation = wrap_function(fastdtw, itemgetter(0), dist=dist)
        comparisons = [_create_legacy_comparison(legacy_directory, dist=dist)]
        load_cases = make_pair_loader(pair_count, 1000, channel_count=13)
        yield Job(f"`fastdtw`, 13 channels, n = 1,000, {name}", load_cases, implementation, comparisons)

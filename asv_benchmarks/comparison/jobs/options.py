"""Jobs that compare one fastdtw call with another, and jobs for the kernels without AVX2."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from operator import attrgetter, itemgetter

import numpy as np

from asv_benchmarks.comparison.job import Comparison, Job, wrap_function
from asv_benchmarks.inputs import generate_split, generate_warped_pair
from fastdtw import align, distance_matrix, nearest_neighbors
from fastdtw.windows import Band, Multiscale

_BASELINE_JOB_NAMES = (
    "`fastdtw`, 13 channels, n = 1,000, `dist=1.5`",
    "`dtw_distance`, n = 1,000",
    "`align`, n = 1,000",
)


def create_jobs() -> Iterator[Job]:
    yield from _create_window_jobs()
    yield from _create_neighbor_jobs()


def create_baseline_jobs(jobs: Iterable[Job]) -> Iterator[Job]:
    """Repeat a few of `jobs` with the baseline kernels."""
    for job in jobs:
        if job.name in _BASELINE_JOB_NAMES:
            yield job._replace(name=f"{job.name}, baseline kernels", instruction_sets=("baseline",))


def _is_lower_bound(distance: np.ndarray, exact_distance: np.ndarray) -> bool:
    return bool((exact_distance <= distance).all())


def _create_window_jobs() -> Iterator[Job]:
    exact = wrap_function(align, attrgetter("distance"), name="exact `align`")
    comparisons = [Comparison([replace(exact, check_output=_is_lower_bound)], is_internal=True)]
    for length in (2000, 50_000):
        for name, window in (("5% band", Band(fraction=0.05)), ("`Multiscale(10)`", Multiscale(10))):
            yield Job(
                f"`align`, {name}, warped copy, n = {length:,}",
                lambda length=length: [generate_warped_pair(length)],
                wrap_function(align, attrgetter("distance"), window=window),
                comparisons,
            )


def _create_neighbor_jobs() -> Iterator[Job]:
    X_train, _, X_test = generate_split(200, 150)
    matrix = wrap_function(distance_matrix, lambda distances: distances.min(axis=1), name="`distance_matrix`")
    for name, case in (
        ("4 classes", (X_test, X_train)),
        ("noise", np.random.default_rng(0).normal(size=(2, 200, 150))),
    ):
        yield Job(
            f"`nearest_neighbors`, 200 by 200 series of 150, {name}",
            lambda case=case: [tuple(case)],
            wrap_function(nearest_neighbors, itemgetter(0)),
            [Comparison([matrix], is_internal=True)],
        )

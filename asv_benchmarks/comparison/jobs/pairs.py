"""Jobs on one pair of series: distances, paths and step patterns."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from operator import attrgetter
from typing import Any

import numpy as np

from asv_benchmarks.comparison.job import (
    Case,
    Comparison,
    Job,
    make_pair_loader,
    make_tolerance_check,
    wrap_function,
)
from asv_benchmarks.comparison.peers import create_peers
from asv_benchmarks.comparison.peers import dtw as peers
from asv_benchmarks.inputs import generate_pairs
from fastdtw import accumulated_costs, align, align_costs, dtw_distance
from fastdtw.bounds import lb_keogh
from fastdtw.windows import Band

PATH_PEERS = create_peers(
    peers.prepare_aeon_path, peers.prepare_dtaidistance_path, peers.prepare_tslearn_path, peers.prepare_dtwpython_path
)

_wrap_distance = partial(wrap_function, dtw_distance, dist="sqeuclidean")
_wrap_align = partial(wrap_function, align, attrgetter("distance"), dist="sqeuclidean")


def create_jobs() -> Iterator[Job]:
    yield from _create_distance_jobs()
    yield from _create_path_jobs()
    yield from _create_point_cost_jobs()
    yield from _create_overhead_jobs()


def _create_distance_comparisons(**options: Any) -> list[Comparison]:
    """Create one comparison with the scalar peers, and one with tsdistances."""
    return [
        Comparison(create_peers(peers.prepare_aeon_distance, peers.prepare_dtaidistance_distance, **options)),
        Comparison(create_peers(peers.prepare_tsdistances_distance, **options)),
    ]


def _create_distance_jobs() -> Iterator[Job]:
    implementation = _wrap_distance()
    for length, pair_count in ((24, 1000), (150, 200), (1000, 20), (4000, 3), (20_000, 1)):
        comparisons = _create_distance_comparisons()
        yield Job(f"`dtw_distance`, n = {length:,}", make_pair_loader(pair_count, length), implementation, comparisons)
    for length, pair_count in ((1000, 40), (10_000, 3)):
        radius = length // 20
        yield Job(
            f"`dtw_distance`, 5% band, n = {length:,}",
            make_pair_loader(pair_count, length),
            _wrap_distance(window=Band(radius)),
            _create_distance_comparisons(radius=radius),
        )
    load_cases = make_pair_loader(8, 1000, channel_count=13)
    yield Job("`dtw_distance`, 13 channels, n = 1,000", load_cases, implementation, _create_distance_comparisons()[:1])


def _create_path_jobs() -> Iterator[Job]:
    implementation = _wrap_align()
    comparisons = [Comparison(PATH_PEERS)]
    yield Job("`align`, n = 1,000", make_pair_loader(20, 1000), implementation, comparisons)
    yield Job("`align`, n = 4,000", make_pair_loader(3, 4000), implementation, comparisons)
    for steps in ("symmetric2", "symmetricP1", "asymmetric", "asymmetricP1"):
        comparison = Comparison(create_peers(peers.prepare_dtwpython_path, steps=steps))
        yield Job(f"`align`, `{steps}`, n = 1,000", make_pair_loader(8, 1000), _wrap_align(steps=steps), [comparison])


def _create_point_cost_jobs() -> Iterator[Job]:
    yield Job(
        "`align_costs`, n = 1,000",
        lambda: [(np.subtract.outer(x, y) ** 2,) for x, y in generate_pairs(4, 1000)],
        wrap_function(align_costs, attrgetter("distance")),
        [Comparison(create_peers(peers.prepare_tslearn_cost_path, peers.prepare_dtwpython_cost_path))],
    )
    yield Job(
        "`align`, haversine, n = 1,000",
        lambda: [(0.1 * x, 0.1 * y) for x, y in generate_pairs(4, 1000, channel_count=2)],
        _wrap_align(dist="haversine"),
        [Comparison(create_peers(peers.prepare_tslearn_haversine_path))],
    )
    yield Job(
        "`align`, cosine, 768 channels, n = 1,000",
        make_pair_loader(2, 1000, channel_count=768),
        _wrap_align(dist="cosine"),
        [Comparison(create_peers(peers.prepare_tslearn_cosine_path))],
    )


def _load_positive_pairs() -> list[Case]:
    """Load pairs with positive values, because dtaidistance's bound is loose for negative ones."""
    return [(x + 1000, y + 1000) for x, y in generate_pairs(100, 1000)]


def _create_overhead_jobs() -> Iterator[Job]:
    """Create the jobs that are short enough for the per-call overhead to dominate."""
    yield Job("`align`, n = 3", make_pair_loader(500, 3), _wrap_align(), [Comparison(PATH_PEERS)])
    yield Job(
        "`accumulated_costs`, n = 10",
        make_pair_loader(500, 10),
        wrap_function(accumulated_costs, dist="sqeuclidean"),
        [Comparison(create_peers(peers.prepare_aeon_costs))],
    )
    (dtaidistance,) = create_peers(peers.prepare_dtaidistance_keogh, radius=5)
    yield Job(
        "`lb_keogh`, radius 5, n = 1,000",
        _load_positive_pairs,
        wrap_function(lb_keogh, dist="sqeuclidean", window=Band(5)),
        [Comparison([replace(dtaidistance, check_output=make_tolerance_check(0.1))])],
    )

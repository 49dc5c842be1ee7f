"""Jobs for the elastic measures, soft-DTW and the PyTorch loss."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from operator import attrgetter

import numpy as np

from asv_benchmarks.comparison.job import (
    Case,
    Comparison,
    Implementation,
    Job,
    OutputCheck,
    PreparedCall,
    flatten_result,
    is_close,
    make_collection_loader,
    make_pair_loader,
    make_tolerance_check,
    wrap_function,
)
from asv_benchmarks.comparison.peers import create_peers
from asv_benchmarks.comparison.peers import measures as peers
from asv_benchmarks.inputs import generate_walks
from fastdtw import align, barycenter, distance_matrix, dtw_distance
from fastdtw.soft import gradient
from fastdtw.steps import EDR, LCSS, WDTW, Independent, SoftDTW

# The point cost that the peers use for each measure.
_POINT_COSTS = {
    "ADTW": "sqeuclidean",
    "WDTW": "sqeuclidean",
    "MSM": "euclidean",
    "TWE": "euclidean",
    "ERP": "euclidean",
    "LCSS": "euclidean",
    "EDR": "euclidean",
}
# The peers' parameters are constants, whereas the defaults of these measures follow each pair's scale or length.
_PEER_STEPS = {"WDTW": WDTW(0.05), "LCSS": LCSS(1), "EDR": EDR(1)}


def create_jobs(wildboar_interpreter: str) -> Iterator[Job]:
    for measure in _POINT_COSTS:
        yield from _create_elastic_jobs(measure, wildboar_interpreter)
    yield Job(
        "Frechet, distance, n = 1,000",
        make_pair_loader(4, 1000),
        wrap_function(dtw_distance, steps="frechet"),
        [Comparison(create_peers(peers.prepare_tslearn_frechet))],
    )
    yield Job(
        "`Independent` MSM, 6 channels, n = 1,000",
        make_pair_loader(2, 1000, channel_count=6),
        wrap_function(dtw_distance, steps=Independent("msm")),
        [Comparison(create_peers(peers.prepare_aeon_independent_msm))],
    )
    yield from _create_soft_distance_jobs()
    yield from _create_soft_gradient_jobs()


def _is_median_close(actual: np.ndarray, expected: np.ndarray) -> bool:
    return actual.shape == expected.shape and np.median(abs(expected / actual - 1)) < 0.1


def _select_output_check(package: str, measure: str) -> OutputCheck:
    """Select the output check. It is looser where the peer's boundary conditions differ from the paper's."""
    if measure in ("ERP", "EDR"):
        return _is_median_close
    if package == "wildboar" and measure in ("ADTW", "WDTW"):
        return make_tolerance_check(1e-3)
    return make_tolerance_check(1e-6)


def _create_elastic_jobs(measure: str, wildboar_interpreter: str) -> Iterator[Job]:
    def create_comparison(*prepare_functions: Callable[..., PreparedCall]) -> Comparison:
        configured_peers = []
        for peer in create_peers(*prepare_functions, measure=measure):
            check_output = _select_output_check(peer.name, measure)
            interpreter = wildboar_interpreter if peer.name == "wildboar" else None
            configured_peers.append(replace(peer, check_output=check_output, interpreter=interpreter))
        return Comparison(configured_peers)

    options = {"steps": _PEER_STEPS.get(measure, measure.lower()), "dist": _POINT_COSTS[measure]}
    distance_functions = [peers.prepare_aeon_distance, peers.prepare_wildboar_distance]
    if measure != "EDR":
        distance_functions.append(peers.prepare_tsdistances_distance)
    yield Job(
        f"{measure}, distance, n = 1,000",
        make_pair_loader(4, 1000),
        wrap_function(dtw_distance, **options),
        [create_comparison(*distance_functions)],
    )
    yield Job(
        f"{measure}, path, n = 1,000",
        make_pair_loader(4, 1000),
        wrap_function(align, attrgetter("distance"), **options),
        [create_comparison(peers.prepare_aeon_path)],
    )
    multivariate_options = options | {"dist": "sqeuclidean"} if measure == "MSM" else options
    yield Job(
        f"{measure}, 6 channels, n = 1,000",
        make_pair_loader(2, 1000, channel_count=6),
        wrap_function(dtw_distance, **multivariate_options),
        [create_comparison(peers.prepare_aeon_distance)],
    )
    matrix_functions = [peers.prepare_aeon_matrix]
    if measure in ("LCSS", "EDR"):  # aeon is slower than wildboar on these
        matrix_functions.append(peers.prepare_wildboar_matrix)
    yield Job(
        f"{measure}, matrix, 100 series of 150",
        make_collection_loader(100, 150),
        wrap_function(distance_matrix, peers.extract_upper_triangle, **options),
        [create_comparison(*matrix_functions)],
    )


def _create_soft_distance_jobs() -> Iterator[Job]:
    """Create the soft-DTW distance jobs. They compare absolute values, because aeon returns those."""
    options = {"steps": "softdtw", "dist": "sqeuclidean"}
    aeon_distance, aeon_matrix = create_peers(peers.prepare_aeon_distance, peers.prepare_aeon_matrix, measure="SoftDTW")
    tslearn_distance, tslearn_matrix = create_peers(
        peers.prepare_tslearn_soft_distance, peers.prepare_tslearn_soft_matrix
    )
    yield Job(
        "SoftDTW, distance, n = 1,000",
        make_pair_loader(2, 1000),
        wrap_function(dtw_distance, abs, **options),
        [Comparison([tslearn_distance, aeon_distance])],
    )
    yield Job(
        "SoftDTW, matrix, 50 series of 150",
        make_collection_loader(50, 150),
        wrap_function(distance_matrix, lambda matrix: abs(peers.extract_upper_triangle(matrix)), **options),
        [Comparison([tslearn_matrix, aeon_matrix])],
    )


def _create_soft_gradient_jobs() -> Iterator[Job]:
    tslearn = Implementation("tslearn", peers.prepare_tslearn_gradient, partial(is_close, rtol=1e-6, atol=1e-6))
    for length, pair_count in ((256, 10), (1000, 2)):
        yield Job(
            f"SoftDTW, value and gradient, n = {length:,}",
            make_pair_loader(pair_count, length),
            wrap_function(gradient, flatten_result, steps=SoftDTW()),
            [Comparison([tslearn])],
        )

    pysdtw = Implementation("pysdtw", peers.prepare_pysdtw_loss, make_tolerance_check(1e-3))  # computes in float32
    yield Job(
        "`SoftDTWLoss`, forward and backward, 32 series of 256",
        _load_batches,
        Implementation("fastdtw", _prepare_loss),
        [Comparison([pysdtw])],
    )

    prepare_call = partial(peers.prepare_tslearn_soft_barycenter, compute_objective=_sum_soft_distances)
    yield Job(
        "SoftDTW, barycenter, 20 series of 150",
        make_collection_loader(20, 150),
        Implementation("fastdtw", _prepare_soft_barycenter),
        [Comparison([Implementation("tslearn", prepare_call, make_tolerance_check(0.05))])],
    )


def _load_batches() -> list[Case]:
    return [(generate_walks(32, 256, 1), generate_walks(32, 256, 1, seed=1))]


def _prepare_loss(X: np.ndarray, Y: np.ndarray) -> PreparedCall:
    from fastdtw.torch import SoftDTWLoss

    return peers.prepare_forward_backward(SoftDTWLoss(divergence=False), X, Y)


def _prepare_soft_barycenter(X: np.ndarray) -> PreparedCall:
    return PreparedCall(partial(barycenter, X, init=X[0], steps=SoftDTW()), partial(_sum_soft_distances, X))


def _sum_soft_distances(X: np.ndarray, center: np.ndarray) -> float:
    return distance_matrix([center.ravel()], X, steps=SoftDTW(), dist="sqeuclidean").sum()

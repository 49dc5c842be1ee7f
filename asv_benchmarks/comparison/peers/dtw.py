"""The peers' calls for standard DTW."""

from functools import partial
from math import ceil
from operator import attrgetter, itemgetter
from pathlib import Path
from typing import Any

import numpy as np

from asv_benchmarks.comparison import legacy
from asv_benchmarks.comparison.job import Implementation, PreparedCall, flatten_result
from asv_benchmarks.comparison.peers import add_warmup, convert_to_aeon_layout

_EARTH_RADIUS_KM = 6371.0088

# fastdtw 0.3.4


def create_pure_legacy_peer(directory: Path, **options: Any) -> Implementation:
    def prepare_call(x: np.ndarray, y: np.ndarray) -> PreparedCall:
        return PreparedCall(partial(legacy.load_build("pure", directory).fastdtw, x, y, **options), flatten_result)

    return Implementation("0.3.4, pure Python", prepare_call, np.array_equal)


def create_compiled_legacy_peer(directory: Path, **options: Any) -> Implementation:
    def prepare_call(x: np.ndarray, y: np.ndarray) -> PreparedCall:
        return PreparedCall(partial(legacy.load_build("compiled", directory).fastdtw, x, y, **options), itemgetter(0))

    return Implementation("0.3.4, compiled", prepare_call, _is_majority_close)


def create_legacy_loop_peer(directory: Path) -> Implementation:
    def prepare_call(X: np.ndarray) -> PreparedCall:
        fastdtw = legacy.load_build("compiled", directory).fastdtw
        return PreparedCall(lambda: [[fastdtw(x, y)[0] for y in X] for x in X])

    return Implementation("0.3.4, compiled, in a loop", prepare_call, _is_majority_close)


def _is_majority_close(actual: np.ndarray, expected: np.ndarray) -> bool:
    """Return whether at least half of the distances agree within 1%.

    The compiled build breaks ties differently and omits a move at the window's edge, so some distances differ.
    """
    return actual.shape == expected.shape and np.mean(np.isclose(expected, actual, rtol=0.01)) >= 0.5


# aeon: channels come first, and a band is a fraction that is rounded down


def _convert_to_aeon_window(radius: int | None, length: int) -> float | None:
    return None if radius is None else min(1.0, (radius + 0.5) / length)


@add_warmup
def prepare_aeon_distance(x, y, radius=None) -> PreparedCall:
    from aeon.distances import dtw_distance

    return PreparedCall(partial(dtw_distance, x.T.copy(), y.T.copy(), _convert_to_aeon_window(radius, len(x))))


@add_warmup
def prepare_aeon_path(x, y) -> PreparedCall:
    from aeon.distances import dtw_alignment_path

    return PreparedCall(partial(dtw_alignment_path, x, y), itemgetter(1))


@add_warmup
def prepare_aeon_costs(x, y) -> PreparedCall:
    from aeon.distances import dtw_cost_matrix

    return PreparedCall(partial(dtw_cost_matrix, x, y))


@add_warmup
def prepare_aeon_matrix(X, radius=None) -> PreparedCall:
    from aeon.distances import dtw_pairwise_distance

    return PreparedCall(
        partial(dtw_pairwise_distance, convert_to_aeon_layout(X), window=_convert_to_aeon_window(radius, len(X[0])))
    )


@add_warmup
def prepare_aeon_barycenter(X, iteration_count) -> PreparedCall:
    from aeon.clustering.averaging import petitjean_barycenter_average

    X = convert_to_aeon_layout(X)
    return PreparedCall(
        partial(petitjean_barycenter_average, X, max_iters=iteration_count, tol=0, init_barycenter=X[0])
    )


# dtaidistance: returns square roots. Its pruning is disabled, because it returns inf on some valid pairs.


def _convert_to_dtaidistance_window(radius: int | None) -> int | None:
    return None if radius is None else radius + 1


def prepare_dtaidistance_distance(x, y, radius=None) -> PreparedCall:
    from dtaidistance import dtw, dtw_ndim

    distance = (dtw if x.ndim == 1 else dtw_ndim).distance_fast
    return PreparedCall(
        partial(distance, x, y, window=_convert_to_dtaidistance_window(radius), use_pruning=False), np.square
    )


def prepare_dtaidistance_path(x, y) -> PreparedCall:
    from dtaidistance.dtw import warping_path_fast

    return PreparedCall(partial(warping_path_fast, x, y, include_distance=True), lambda result: result[1] ** 2)


def prepare_dtaidistance_keogh(x, y, radius) -> PreparedCall:
    from dtaidistance.dtw import lb_keogh

    return PreparedCall(partial(lb_keogh, x, y, window=_convert_to_dtaidistance_window(radius), use_c=True), np.square)


def prepare_dtaidistance_subsequence(query, series) -> PreparedCall:
    from dtaidistance.subsequence.dtw import subsequence_alignment

    def find_best_match() -> tuple[float, list[tuple[int, int]]]:
        best_match = subsequence_alignment(query, series, penalty=0, use_c=True).best_match()
        return best_match.value, best_match.path

    return PreparedCall(find_best_match, lambda result: (result[0] * len(query)) ** 2)


def prepare_dtaidistance_matrix(X, radius=None) -> PreparedCall:
    from dtaidistance import dtw, dtw_ndim

    compute_matrix = (dtw if X[0].ndim == 1 else dtw_ndim).distance_matrix_fast
    return PreparedCall(
        partial(compute_matrix, X, window=_convert_to_dtaidistance_window(radius), parallel=False), np.square
    )


def prepare_dtaidistance_barycenter(X, iteration_count) -> PreparedCall:
    from dtaidistance.dtw_barycenter import dba_loop

    return PreparedCall(partial(dba_loop, X, X[0], max_it=iteration_count, thr=None, use_c=True))


# tslearn: returns square roots


def _extract_tslearn_distance(result: tuple[list, float]) -> float:
    return result[1] ** 2


@add_warmup
def prepare_tslearn_path(x, y) -> PreparedCall:
    from tslearn.metrics import dtw_path

    return PreparedCall(partial(dtw_path, x, y), _extract_tslearn_distance)


def _prepare_tslearn_metric_path(metric: str, *arrays: np.ndarray, scale: float = 1.0) -> PreparedCall:
    from tslearn.metrics import dtw_path_from_metric

    return PreparedCall(partial(dtw_path_from_metric, *arrays, metric=metric), lambda result: scale * result[1])


def prepare_tslearn_cost_path(costs) -> PreparedCall:
    _prepare_tslearn_metric_path("precomputed", costs[:4, :4]).run()  # triggers Numba's compilation
    return _prepare_tslearn_metric_path("precomputed", costs)


@add_warmup
def prepare_tslearn_cosine_path(x, y) -> PreparedCall:
    return _prepare_tslearn_metric_path("cosine", x, y)


@add_warmup
def prepare_tslearn_haversine_path(x, y) -> PreparedCall:
    return _prepare_tslearn_metric_path("haversine", np.radians(x), np.radians(y), scale=_EARTH_RADIUS_KM)


@add_warmup
def prepare_tslearn_subsequence(query, series) -> PreparedCall:
    from tslearn.metrics import dtw_subsequence_path

    return PreparedCall(partial(dtw_subsequence_path, query, series), _extract_tslearn_distance)


@add_warmup
def prepare_tslearn_barycenter(X, iteration_count) -> PreparedCall:
    from tslearn.barycenters import dtw_barycenter_averaging

    X = X[:, :, None]
    return PreparedCall(partial(dtw_barycenter_averaging, X, init_barycenter=X[0], max_iter=iteration_count, tol=0))


# Other peers


def prepare_tsdistances_distance(x, y, radius=None) -> PreparedCall:
    from tsdistances import dtw_distance

    band = 1.0 if radius is None else (radius - 0.5) / len(x)  # tsdistances rounds up
    return PreparedCall(partial(dtw_distance, x, y, band=band, par=False))


def prepare_dtwpython_path(x, y, steps="symmetric1", **options) -> PreparedCall:
    from dtw import dtw

    return PreparedCall(
        partial(dtw, x, y, dist_method="sqeuclidean", step_pattern=steps, **options), attrgetter("distance")
    )


def prepare_dtwpython_cost_path(costs) -> PreparedCall:
    from dtw import dtw

    return PreparedCall(partial(dtw, costs, step_pattern="symmetric1"), attrgetter("distance"))


def prepare_wildboar_classification(X_train, y_train, X_test, window_percent=None) -> PreparedCall:
    from wildboar.distance import argmin_distance

    length = X_train.shape[1]
    band = {"r": 1.0 if window_percent is None else (ceil(window_percent * length / 100) + 1.5) / length}
    return PreparedCall(partial(argmin_distance, X_test, X_train, metric="dtw", metric_params=band), y_train.take)


def prepare_wildboar_znormalized_search(query, series, radius) -> PreparedCall:
    from wildboar.distance import pairwise_subsequence_distance

    band = {"r": (radius + 0.5) / query.shape[-1]}
    return PreparedCall(
        partial(pairwise_subsequence_distance, query, series, metric="scaled_dtw", metric_params=band), np.square
    )


def prepare_wildboar_matrix_profile(x, other, length, radius) -> PreparedCall:
    """Search for each subsequence of `x`, because wildboar's own matrix profile has no DTW."""
    subsequences = np.lib.stride_tricks.sliding_window_view(x, length).copy()
    return prepare_wildboar_znormalized_search(subsequences, other, radius)

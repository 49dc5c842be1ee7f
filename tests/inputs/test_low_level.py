"""A `scipy.LowLevelCallable` gives the same results as the equivalent Python function."""

import ctypes
import math
import pickle

import numpy as np
import pytest
from numpy.testing import assert_equal
from scipy import LowLevelCallable

from fastdtw import (
    accumulated_costs,
    align,
    distance_matrix,
    dtw_distance,
    fastdtw,
    find_subsequences,
    nearest_neighbors,
)
from fastdtw._inputs.metrics.parsing import parse_metric
from fastdtw.bounds import lb_keogh
from fastdtw.windows import Band, Multiscale

DoublePointer = ctypes.POINTER(ctypes.c_double)
CostFunction = ctypes.CFUNCTYPE(ctypes.c_double, DoublePointer, DoublePointer, ctypes.c_ssize_t, ctypes.c_void_p)


def compute_asymmetric_cost(a, b):
    """Compute a cost that is asymmetric, can be negative, and is defined for NaN."""
    return sum(1.0 if math.isnan(p - q) else abs(p - 2 * q) for p, q in zip(a, b, strict=True)) - 0.5


def to_low_level_callable(function):
    return LowLevelCallable(CostFunction(lambda a, b, size, _: function(a[:size], b[:size])))


def find_neighbors_with_clone(x, y, dist):
    clone = pytest.importorskip("sklearn.base").clone
    from fastdtw.estimators import DTWKNeighborsRegressor

    return clone(DTWKNeighborsRegressor(2, dist=dist)).fit([x, y], [0, 1]).kneighbors([y[1:]])


CALLS = {
    "fastdtw": fastdtw,
    "align": lambda x, y, dist: align(x, y, dist=dist, open_begin=True, steps="asymmetric").path,
    "accumulated_costs": accumulated_costs,
    "cutoff": lambda x, y, dist: dtw_distance(x, y, dist=dist, cutoff=1e3, window=Band(3)),
    "find_subsequences": lambda x, y, dist: [match.path for match in find_subsequences(x[:4], y, 2, dist=dist)],
    "fixed-length search": lambda x, y, dist: find_subsequences(x[:4], y, dist=dist, window=Band(1))[0].path,
    "distance_matrix": lambda x, y, dist: distance_matrix([x, y, y[2:]], dist=dist, n_jobs=2),
    "multiscale matrix": lambda x, y, dist: distance_matrix([x, y], dist=dist, window=Multiscale(1)),
    "nearest_neighbors": lambda x, y, dist: nearest_neighbors([x], [y, x, y[2:]], 2, dist=dist),
    "a cloned estimator": find_neighbors_with_clone,
    **{
        name: lambda x, y, dist, name=name: distance_matrix([x, y], dist=dist, steps=name)
        for name in ("adtw", "erp", "twe", "frechet", "softdivergence")
    },
}


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
@pytest.mark.parametrize("channel_count", [1, 3])
@pytest.mark.parametrize("last_value", [0, np.nan])
def test_low_level_callable_any_function_matches_python_callable(call, channel_count, last_value):
    x, y = np.split(np.random.default_rng(0).normal(size=(25, channel_count)), [11])
    y[-1] = last_value
    assert_equal(
        call(x, y, dist=to_low_level_callable(compute_asymmetric_cost)), call(x, y, dist=compute_asymmetric_cost)
    )


def test_low_level_callable_user_data_is_passed():
    weight = ctypes.c_double(10)
    cost = CostFunction(lambda a, b, _, data: ctypes.cast(data, DoublePointer)[0] * abs(a[0] - b[0]))
    dist = LowLevelCallable(cost, ctypes.cast(ctypes.pointer(weight), ctypes.c_void_p))
    assert dtw_distance([0, 1], [0, 3], dist=dist) == 20


def test_low_level_callable_numba_haversine_matches_scikit_learn():
    numba = pytest.importorskip("numba")
    pairwise = pytest.importorskip("sklearn.metrics.pairwise")
    from fastdtw import align_costs

    @numba.cfunc("float64(CPointer(float64), CPointer(float64), intp, voidptr)")
    def compute_haversine(a, b, channel_count, user_data):
        h = math.sin((a[0] - b[0]) / 2) ** 2 + math.cos(a[0]) * math.cos(b[0]) * math.sin((a[1] - b[1]) / 2) ** 2
        return 2 * math.asin(math.sqrt(h))

    x, y = np.random.default_rng(0).uniform(-1, 1, (2, 50, 2))
    expected = align_costs(pairwise.haversine_distances(x, y)).distance
    assert dtw_distance(x, y, dist=LowLevelCallable(compute_haversine.ctypes)) == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda dist: fastdtw(np.ones((3, 2)), np.ones(3), dist=dist), "same channels"),
        (lambda dist: align(np.ones((3, 2)), np.ones((3, 1)), dist=dist), "same channels"),
        (lambda dist: distance_matrix(np.ones((1, 3, 2)), np.ones((1, 3)), dist=dist), "same channels"),
        (lambda dist: find_subsequences(np.ones((3, 2)), np.ones(9), dist=dist, window=Band(1)), "same channels"),
        (lambda dist: lb_keogh([1], [2], dist=dist), "no lower bound"),
        (
            lambda _: dtw_distance([1, 2], [1], dist=to_low_level_callable(lambda a, b: np.nan)),
            r"nan for cell \(0, 0\)",
        ),
    ],
)
def test_low_level_callable_invalid_input_raises(call, message):
    with pytest.raises(ValueError, match=message):
        call(to_low_level_callable(compute_asymmetric_cost))


@pytest.mark.parametrize("call", [fastdtw, dtw_distance])
def test_low_level_callable_frames_with_several_axes_are_flattened(call):
    x, y = np.random.default_rng(0).normal(size=(2, 5, 3, 2))
    expected = call(x.reshape(5, 6), y.reshape(5, 6), dist=compute_asymmetric_cost)
    assert call(x, y, dist=to_low_level_callable(compute_asymmetric_cost)) == expected


def test_low_level_callable_wrong_signature_raises():
    dist = LowLevelCallable(ctypes.CFUNCTYPE(ctypes.c_double, DoublePointer)(id))
    with pytest.raises(TypeError, match=r"signature double \(double \*a, .*got double \(double \*\)"):
        dtw_distance([1], [2], dist=dist)


def test_low_level_callable_pickling_raises():
    with pytest.raises(TypeError, match="cannot be sent to another process"):
        pickle.dumps(parse_metric(to_low_level_callable(compute_asymmetric_cost)))

"""Tests of `barycenter` against its definition."""

from unittest.mock import Mock

import numpy as np
import pytest
from helpers import generators
from helpers.reference import compute_reference_dtw

from fastdtw import barycenter, distance_matrix
from fastdtw._engine import medoid
from fastdtw.soft import gradient
from fastdtw.steps import SoftDivergence, SoftDTW
from fastdtw.windows import Band, Multiscale

RNG = np.random.default_rng(0)
EQUAL_LENGTH = RNG.normal(size=(70, 30)).cumsum(axis=1)
RAGGED = [generators.draw_series(RNG, n, 2) for n in RNG.integers(5, 60, 45)]
OPTIONS = [
    *({"window": window} for window in (None, Multiscale(0), Band(2))),
    *({"steps": steps} for steps in ("symmetric2", "adtw", "wdtw", "msm", "twe", "erp", "softdtw", "softdivergence")),
]


def test_barycenter_one_iteration_equals_weighted_mean_of_aligned_frames():
    weights = np.arange(45.0)
    init = RAGGED[3]
    sums = np.zeros_like(init)
    weight_sums = np.zeros((len(init), 1))
    for series, weight in zip(RAGGED, weights, strict=True):
        for i, j in compute_reference_dtw(init, series, lambda a, b: ((a - b) ** 2).sum())[1]:
            sums[i] += weight * series[j]
            weight_sums[i] += weight
    np.testing.assert_allclose(barycenter(RAGGED, init=init, weights=weights, max_iter=1), sums / weight_sums)


def test_barycenter_zero_iterations_returns_weighted_medoid():
    weights = np.arange(70.0) ** 4
    medoid_index = (distance_matrix(EQUAL_LENGTH, EQUAL_LENGTH, dist="sqeuclidean") @ weights).argmin()
    initial_center = barycenter(EQUAL_LENGTH, weights=weights, max_iter=0)
    assert (initial_center == EQUAL_LENGTH[medoid_index]).all()
    assert not np.shares_memory(initial_center, EQUAL_LENGTH)


@pytest.mark.parametrize("options", OPTIONS)
def test_barycenter_more_iterations_never_increase_cost(options):
    centers = [barycenter(EQUAL_LENGTH, max_iter=max_iter, **options) for max_iter in range(12)]
    costs = distance_matrix(centers, EQUAL_LENGTH, dist="sqeuclidean", **options).sum(axis=1)
    assert (np.diff(costs) <= 0).all()
    # The mean does not minimize the MSM and ERP costs, and on this data no mean update reduces them.
    if options.get("steps") not in ("msm", "erp"):
        assert costs[-1] < costs[0]


@pytest.mark.parametrize("steps", ["msm", "twe", "erp"])
def test_barycenter_edit_measures_reduce_noise(steps):
    signal = np.sin(np.arange(30) / 3) * 5
    X = signal + np.random.default_rng(0).normal(0, 0.2, (40, 30))
    assert np.abs(barycenter(X, steps=steps) - signal).mean() < 0.06


def test_barycenter_identical_series_returns_that_series():
    assert (barycenter([EQUAL_LENGTH[0]] * 3, weights=[0.1, 1e300, 7]) == EQUAL_LENGTH[0]).all()


def test_barycenter_large_collection_approximates_medoid_in_linear_time(monkeypatch):
    X = np.random.default_rng(1).normal(size=(1500, 12)).cumsum(axis=1)
    spy = Mock(wraps=medoid.compute_matrix)
    monkeypatch.setattr(medoid, "compute_matrix", spy)
    initial_center = barycenter(X, max_iter=0)
    pair_count = sum(len(call.args[1]) * len(call.args[2]) for call in spy.call_args_list)
    assert 0 < pair_count < 40 * len(X)
    assert (initial_center == barycenter(X, max_iter=0, n_jobs=2)).all()
    min_cost = distance_matrix(X, dist="sqeuclidean").sum(axis=1).min()
    assert distance_matrix([initial_center], X, dist="sqeuclidean").sum() < 1.03 * min_cost


def test_barycenter_two_threads_is_bitwise_identical():
    X = np.random.default_rng(1).normal(size=(2500, 6))
    for steps in None, "softdivergence":
        assert (barycenter(X, steps=steps, max_iter=3) == barycenter(X, steps=steps, max_iter=3, n_jobs=2)).all()


@pytest.mark.parametrize("measure", [SoftDTW, SoftDivergence])
@pytest.mark.parametrize("scale", [1e-6, 1, 1e6])
def test_barycenter_soft_measure_is_stationary_at_any_scale(measure, scale):
    X = [scale * series for series in RAGGED[:8]]
    weights = np.arange(1.0, 9)
    steps = measure(10 * scale**2)

    def compute_gradient_norm(center):
        return np.linalg.norm(sum(w * gradient(center, y, steps=steps)[1] for w, y in zip(weights, X, strict=True)))

    center = barycenter(X, init=X[0], weights=weights, steps=steps, max_iter=200)
    assert compute_gradient_norm(center) < 0.01 * compute_gradient_norm(X[0])


def test_barycenter_soft_divergence_of_identical_series_returns_that_series():
    np.testing.assert_allclose(barycenter([EQUAL_LENGTH[0]] * 2, steps="softdivergence"), EQUAL_LENGTH[0])


@pytest.mark.parametrize("steps", ["lcss", "edr", "frechet"])
def test_barycenter_measure_without_average_raises(steps):
    with pytest.raises(ValueError, match=r"no average.*DTWKMedoids"):
        barycenter(EQUAL_LENGTH, steps=steps)

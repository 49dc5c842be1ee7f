"""Tests of soft-DTW against tslearn, path enumeration and closed forms. The property tests are in tests/kernels."""

import subprocess
import sys
from math import comb, log

import numpy as np
import pytest
from helpers.reference import compute_point_costs, enumerate_paths, make_window_mask
from scipy.special import logsumexp, softmax

from fastdtw import distance_matrix, dtw_distance
from fastdtw.metrics import PointMetric
from fastdtw.soft import expected_alignment, gradient
from fastdtw.steps import Independent, SoftDivergence, SoftDTW, StepPattern
from fastdtw.windows import Band, Itakura, Multiscale


def generate_walks(*shapes):
    rng = np.random.default_rng(0)
    return [rng.normal(size=shape).cumsum(axis=0) for shape in shapes]


def compute_log_delannoy(a, b):
    """Compute the log of the number of warping paths from cell (0, 0) to cell (a, b)."""
    return log(sum(comb(a, k) * comb(b, k) << k for k in range(min(a, b) + 1)))


@pytest.mark.parametrize("gamma", [1e-4, 1, 1e4])
@pytest.mark.parametrize(("n", "m"), [(1, 1), (1, 9), (2, 2), (4, 4), (17, 64), (1500, 1000)])
def test_soft_dtw_zero_costs_counts_paths(n, m, gamma, instruction_set):
    value = dtw_distance(np.zeros(n), np.zeros(m), steps=SoftDTW(gamma))
    assert value == pytest.approx(-gamma * compute_log_delannoy(n - 1, m - 1), rel=1e-13)


@pytest.mark.parametrize("window", [None, Band(1), Itakura(1.5)], ids=repr)
@pytest.mark.parametrize("gamma", [0.01, 1, 100])
def test_soft_dtw_small_grid_equals_path_enumeration(gamma, window):
    x, y = generate_walks((6, 2), (5, 2))
    symmetric1 = StepPattern.named("symmetric1")
    costs = compute_point_costs(x, y, "sqeuclidean")
    path_costs, paths = zip(*enumerate_paths(costs, symmetric1, make_window_mask(window, 6, 5)), strict=True)
    scores = -np.array(path_costs) / gamma
    expected = np.zeros((6, 5))
    for probability, path in zip(softmax(scores), paths, strict=True):
        expected[tuple(np.transpose(path))] += probability
    assert gradient(x, y, steps=SoftDTW(gamma), window=window)[0] == pytest.approx(-gamma * logsumexp(scores), 1e-12)
    np.testing.assert_allclose(expected_alignment(x, y, gamma=gamma, window=window), expected, atol=1e-11)


@pytest.mark.parametrize("gamma", [0.1, 1.0, 10.0])
def test_soft_dtw_multivariate_matches_tslearn(gamma):
    tslearn_metrics = pytest.importorskip("tslearn.metrics")
    x, y, X = generate_walks((40, 3), (27, 3), (4, 20, 3))
    probabilities, value = tslearn_metrics.soft_dtw_alignment(x, y, gamma)
    assert dtw_distance(x, y, steps=SoftDTW(gamma), dist="sqeuclidean") == pytest.approx(value, rel=1e-12)
    np.testing.assert_allclose(expected_alignment(x, y, gamma=gamma), probabilities, atol=1e-9)
    dx = gradient(x, y, steps=SoftDTW(gamma))[1]
    np.testing.assert_allclose(dx, tslearn_metrics.SquaredEuclidean(x, y).jacobian_product(probabilities), atol=1e-8)
    matrix = distance_matrix(X, steps=SoftDivergence(gamma), dist="sqeuclidean")
    np.testing.assert_allclose(
        matrix, tslearn_metrics.cdist_soft_dtw_normalized(X, gamma=gamma), rtol=1e-12, atol=1e-12
    )


@pytest.mark.parametrize("gamma", [1e-4, 1, 1e4])
def test_gradient_long_unequal_series_in_band_matches_finite_difference(gamma):
    x, y = generate_walks(60_000, 45_000)
    options = {"window": Band(20), "dist": "sqeuclidean"}
    value, dx, dy = gradient(x, y, steps=SoftDTW(gamma), **options)
    hard_distance = dtw_distance(x, y, **options)
    assert hard_distance - gamma * (len(x) + len(y)) * log(3) <= value <= hard_distance * (1 + 1e-13)
    assert dx.sum() == pytest.approx(-dy.sum(), rel=1e-10)
    upper_value, lower_value = (dtw_distance(x + h, y, steps=SoftDTW(gamma), **options) for h in (1e-5, -1e-5))
    assert dx.sum() == pytest.approx((upper_value - lower_value) / 2e-5, rel=1e-5)


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory from /proc")
def test_gradient_long_series_uses_under_one_byte_per_cell():
    script = """if True:
        import re, numpy as np, fastdtw.soft
        def read_peak_bytes():
            return int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) * 1024
        x, y = np.random.default_rng(0).normal(size=(2, 8000))
        initial_bytes = read_peak_bytes()
        fastdtw.soft.gradient(x, y, steps="softdtw")
        print(read_peak_bytes() - initial_bytes)
    """
    assert int(subprocess.check_output([sys.executable, "-c", script])) < 8000 * 8000


@pytest.mark.parametrize("gamma", [1e-4, 0.01, 1, 1e4])
def test_soft_divergence_nearly_equal_series_is_nonnegative(gamma):
    X = generate_walks(200)[0] + 1e-10 * np.random.default_rng(1).normal(size=(12, 200))
    assert distance_matrix(X, steps=SoftDivergence(gamma), dist="sqeuclidean").min() == 0
    assert min(gradient(X[0], y, steps=SoftDivergence(gamma))[0] for y in X) == 0


def test_gradient_identical_series_is_zero():
    [x] = generate_walks((50, 2))
    value, dx, dy = gradient(x, x)
    assert value == 0
    np.testing.assert_allclose([dx, dy], 0, atol=1e-13)


@pytest.mark.parametrize("dist", [None, "euclidean", "chebyshev", "cosine", 0.5, 3])
def test_gradient_nondifferentiable_cost_is_zero(dist):
    _, dx, dy = gradient(np.zeros((3, 2)), np.zeros((4, 2)), dist=dist)
    assert (dx.tolist(), dy.tolist()) == ([[0, 0]] * 3, [[0, 0]] * 4)


def test_gradient_padded_input_has_unpadded_shape():
    value, dx, dy = gradient([1.0, 3.0, 2.0], [0.0, 4.0])
    padded = gradient(np.array([[1], [3], [2]], np.int8), [0, 4, np.nan])
    assert (padded[0], padded[1].tolist(), padded[2].tolist()) == (value, dx[:, None].tolist(), dy.tolist())


@pytest.mark.parametrize(
    ("options", "error_type", "message"),
    [
        ({"steps": "msm"}, ValueError, "only SoftDTW and SoftDivergence have a gradient"),
        ({"dist": lambda a, b: abs(a - b) + 0}, ValueError, "no known derivative"),
        ({"window": Multiscale()}, ValueError, "compares each series with itself"),
        ({"y": [1, np.nan, 2]}, ValueError, r"y\[1\] is NaN"),
        ({"y": [1e200, 0]}, OverflowError, "scale both series down"),
    ],
)
def test_gradient_invalid_input_raises(options, error_type, message):
    with pytest.raises(error_type, match=message):
        gradient(**{"x": [0, 1], "y": [1, 2]} | options)


def test_expected_alignment_infinite_cost_has_zero_probability():
    probabilities = expected_alignment([0, 1], [0, 1], dist=lambda a, b: np.inf if a > b else 0)
    assert probabilities.tolist() == [[1, 0.5], [0, 1]]
    with pytest.raises(ValueError, match="no path"):
        expected_alignment([0, 1], [0, 1], dist=lambda a, b: np.inf)


@pytest.mark.parametrize("window", [None, Band(2)], ids=repr)
def test_gradient_constant_series_omits_only_its_self_term(window):
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(14, 2)), rng.normal(size=(6, 2))
    value, dx, dy = gradient(x, y, window=window)
    self_cost = dtw_distance(y, y, steps=SoftDTW(), dist="sqeuclidean", window=window)
    shifted_value, constant_dx, constant_dy = gradient(x, y, window=window, constant="y")
    assert shifted_value == pytest.approx(value + self_cost / 2)
    np.testing.assert_array_equal(constant_dx, dx)
    assert not constant_dy.any()
    np.testing.assert_array_equal(gradient(x, y, window=window, constant="x")[2], dy)


def test_gradient_independent_equals_finite_differences():
    x, y = np.random.default_rng(0).normal(size=(2, 6, 2))
    options = {"steps": Independent(SoftDivergence()), "dist": PointMetric("sqeuclidean", weights=[1, 3])}
    value, dx, _ = gradient(x, y, **options)
    assert value == dtw_distance(x, y, **options)
    shift = 1e-6 * np.random.default_rng(1).normal(size=x.shape)
    expected = (dtw_distance(x + shift, y, **options) - dtw_distance(x - shift, y, **options)) / 2
    assert (dx * shift).sum() == pytest.approx(expected, rel=1e-5)

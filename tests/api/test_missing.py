"""Tests of `missing` in the pair and collection functions."""

from math import isnan, nan

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fastdtw import (
    align,
    barycenter,
    distance_matrix,
    dtw_distance,
    nearest_neighbors,
    paired_distances,
    silhouette_samples,
)
from fastdtw.bounds import lb_keogh
from fastdtw.metrics import PointMetric
from fastdtw.steps import Independent
from fastdtw.windows import Band

MISSING_OPTIONS = ["ignore", "interpolate"]


def draw_gapped_walks(count, shape, seed=0):
    rng = np.random.default_rng(seed)
    walks = rng.normal(size=(count, *shape)).cumsum(axis=1)
    return np.where(rng.random(walks.shape) < 0.15, nan, walks)


def interpolate_series(series):
    indices = np.arange(len(series))
    return np.interp(indices, indices[~np.isnan(series)], series[~np.isnan(series)])


@pytest.mark.parametrize("function", [align, dtw_distance, lambda x, y: distance_matrix([x], [y])])
def test_gap_without_missing_raises_naming_both_options(function):
    with pytest.raises(ValueError, match=r"missing='ignore'.*missing='interpolate'"):
        function([1, nan, 3], [1, 2, 3])


def test_gap_in_function_without_missing_parameter_does_not_name_it():
    with pytest.raises(ValueError, match=r"x\[1\] is NaN(?!.*missing=)"):
        lb_keogh([1, nan, 3], [1, 2, 3])


@pytest.mark.parametrize("dist", [None, lambda a, b: float(np.abs(a - b))])
def test_pair_functions_ignore_rescale_observed_costs(dist):
    x = np.array([1, nan, 5, nan])
    y = [0, 0, 7, 8, 9]
    expected = (1 + 1 + 0 + 3 + 0) * 9 / 7  # x[0] matches both zeros, and 7 of 9 frames are observed.
    assert dtw_distance(x, y, dist=dist, missing="ignore") == pytest.approx(expected)
    assert align(np.ma.masked_invalid(x), y, dist=dist, missing="ignore").distance == pytest.approx(expected)


@pytest.mark.parametrize("steps", [None, "msm", "softdivergence"])
def test_interpolate_equals_distance_of_filled_series(steps):
    X = draw_gapped_walks(4, (15,))
    X[0, -3:] = X[1, :2] = nan
    expected = distance_matrix([interpolate_series(series) for series in X], steps=steps)
    assert_allclose(distance_matrix(X, steps=steps, missing="interpolate"), expected, atol=1e-12)
    assert dtw_distance(X[0], X[1], steps=steps, missing="interpolate") == pytest.approx(expected[0, 1])


def test_interpolate_periodic_channel_follows_shorter_arc():
    options = {"dist": PointMetric(period=360), "missing": "interpolate"}
    assert dtw_distance([350, nan, 10], [350, 0, 10], **options) == 0
    assert distance_matrix([[350, nan, 10]], [[350, 0, 10]], **options) == 0
    X = draw_gapped_walks(6, (30,)) % 360
    assert_array_equal(distance_matrix(X, **options), [[dtw_distance(x, y, **options) for y in X] for x in X])


@pytest.mark.parametrize("missing", MISSING_OPTIONS)
def test_pair_functions_unobserved_series_return_nan(missing):
    assert isnan(dtw_distance([nan, nan], [1, 2, 3], missing=missing, cutoff=1))
    assert isnan(dtw_distance(np.full(2, nan), np.ones(3), missing=missing, cutoff=1))
    alignment = align([1, 2, 3], [nan, nan], missing=missing)
    assert isnan(alignment.distance)
    assert alignment.path[[0, -1]].tolist() == [[0, 0], [2, 1]]


@pytest.mark.parametrize("missing", MISSING_OPTIONS)
@pytest.mark.parametrize("steps", [None, Independent()], ids=repr)
@pytest.mark.parametrize("window", [None, Band(3)], ids=repr)
def test_collection_functions_with_unobserved_series_equal_pair_function(missing, steps, window):
    X = draw_gapped_walks(24, (24, 2))
    X[[3, 20]] = X[5, :, 0] = X[6, :, 1] = nan
    options = {"missing": missing, "steps": steps, "window": window, "normalize": True}
    expected = np.array([[dtw_distance(x, y, **options) for y in X] for x in X[:8]])
    assert np.isnan(expected[3]).all()
    assert np.isfinite(expected[0, :3]).all()
    assert_array_equal(distance_matrix(X, **options)[:8], expected)
    assert_array_equal(paired_distances(X[:8], X[16:], **options), expected[:, 16:].diagonal())
    comparable = np.where(np.isnan(expected), np.inf, expected)
    for k in 2, 24:
        distances, indices = nearest_neighbors(X[:8], X, k, **options)
        expected_distances = np.sort(comparable)[:, :k]
        assert_array_equal(indices, np.where(expected_distances < np.inf, comparable.argsort(kind="stable")[:, :k], -1))
        expected_distances[np.isnan(expected).all(axis=1)] = nan
        assert_array_equal(distances, expected_distances)


def test_independent_unobserved_channel_counts_as_mean_of_others():
    x = [[0, 0, nan], [0, 0, nan]]
    assert dtw_distance(x, [[1, 3, 7], [1, 3, 7]], steps=Independent(), missing="ignore") == 12


@pytest.mark.parametrize("missing", MISSING_OPTIONS)
def test_silhouette_samples_unobserved_series_does_not_affect_others(missing):
    X = draw_gapped_walks(9, (12,))
    X[4] = nan
    labels = np.array([0, 0, 1, 1, -1, 0, 1, 1, 0])
    scores = silhouette_samples(X, labels, missing=missing)
    assert isnan(scores[4])
    assert_array_equal(np.delete(scores, 4), silhouette_samples(X[labels >= 0], labels[labels >= 0], missing=missing))


@pytest.mark.parametrize("dist", ["sqeuclidean", lambda a, b: float((a - b) ** 2)])
def test_barycenter_ignore_averages_observed_values(dist):
    X = [[0, nan, 20, 30], [2, 11, 22, nan], [nan] * 4]
    assert_allclose(barycenter(X, dist=dist, missing="ignore"), [1, 11, 21, 30])


@pytest.mark.parametrize("steps", [None, Independent()], ids=repr)
def test_barycenter_ignore_never_observed_channel_is_nan(steps):
    X = [[[0, nan, nan], [10, nan, nan]], [[2, 4, nan], [12, 6, nan]]]
    assert_allclose(barycenter(X, steps=steps, missing="ignore"), [[1, 4, nan], [11, 6, nan]])


@pytest.mark.parametrize("missing", MISSING_OPTIONS)
def test_collection_functions_do_not_modify_input(missing):
    X = draw_gapped_walks(5, (10, 2))
    X[..., 1] = nan if missing == "ignore" else X[..., 1]
    original = X.copy()
    average = barycenter(X, missing=missing, max_iter=0)
    distance_matrix(X, missing=missing)
    assert not np.shares_memory(average, X)
    assert_array_equal(X, original)


@pytest.mark.parametrize(
    ("x", "options", "message"),
    [
        ([1, 2], {"missing": "drop"}, "missing must be"),
        ([1, np.inf], {"missing": "ignore"}, r"x\[1\] is inf"),
        ([1, 2], {"missing": "ignore", "steps": "msm"}, "interpolate"),
        ([1, 2], {"missing": "ignore", "open_end": True}, "open ends.*interpolate"),
        ([nan, nan, 1, nan], {"missing": "ignore"}, "one to one.*interpolate"),
    ],
)
def test_align_unsupported_missing_raises(x, options, message):
    with pytest.raises(ValueError, match=message):
        align(x, [1, 2, 3], **options)

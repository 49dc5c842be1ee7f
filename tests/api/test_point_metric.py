"""`PointMetric` and "haversine": definitions, validation and use as immutable values."""

import copy
import pickle

import numpy as np
import pytest
from scipy.spatial import distance

from fastdtw import align, distance_matrix, dtw_distance, fastdtw, nearest_neighbors
from fastdtw._inputs.metrics.parsing import parse_metric
from fastdtw.metrics import PointMetric
from fastdtw.windows import Band, Multiscale

WEIGHTS = [0.5, 0, 3]
PAIR_CALLS = [
    dtw_distance,
    align,
    fastdtw,
    lambda x, y, dist: distance_matrix([x], [y], dist=dist),
    lambda x, y, dist: nearest_neighbors([x], [y], dist=dist),
]


@pytest.mark.parametrize("name", ["cityblock", "euclidean", "sqeuclidean", "chebyshev", "cosine", 1, 2, 3, 1.5, np.inf])
def test_point_metric_weights_match_scipy(name):
    x, y = np.random.default_rng(0).normal(size=(2, 5, 3))
    options = {"metric": name} if isinstance(name, str) else {"metric": "minkowski", "p": name}
    expected = distance.cdist(x, y, w=WEIGHTS, **options).trace()
    assert dtw_distance(x, y, dist=PointMetric(name, weights=WEIGHTS), window=Band(0)) == pytest.approx(expected)


def test_point_metric_weights_of_frame_shape_follow_row_major_order():
    weights = np.arange(6).reshape(3, 2)
    x = np.random.default_rng(0).normal(size=(4, 3, 2))
    assert dtw_distance(x, 0 * x, dist=PointMetric(weights=weights)) == pytest.approx((weights * abs(x)).sum())


@pytest.mark.parametrize("window", [None, Multiscale(1)])
def test_point_metric_period_ignores_whole_turns(window):
    x, y = 20 * np.random.default_rng(0).normal(size=(2, 200)).cumsum(axis=1)
    options = {"dist": PointMetric(period=360), "window": window}
    assert dtw_distance(x % 360, y - 720, **options) == pytest.approx(dtw_distance(x, y, **options))


def test_haversine_matches_scikit_learn():
    pairwise = pytest.importorskip("sklearn.metrics.pairwise")
    points = np.array([[48.8566, 2.3522], [-33.87, 151.21], [0, 179.9], [0, -179.9], [90, 0], [10, 350]])
    expected = 6371.0088 * pairwise.haversine_distances(np.radians(points))
    actual = distance_matrix(np.stack([points, points], axis=1), dist="haversine") / 2
    np.testing.assert_allclose(actual, expected, rtol=1e-9)


@pytest.mark.parametrize("call", PAIR_CALLS)
@pytest.mark.parametrize(
    ("dist", "x", "message"),
    [
        (PointMetric(weights=[1, 2]), np.zeros((4, 3)), "weights must .* got 2 entries for the 3 channels"),
        (PointMetric(period=[1, 2]), np.zeros(4), "period must .* got 2 entries for the 1 channels"),
        ("haversine", np.zeros((4, 3)), "needs 2 channels"),
        ("haversine", np.array([[151.2, -33.9]] * 4), "latitude 151.2, outside"),
    ],
)
def test_metric_incompatible_frames_raises(call, dist, x, message):
    with pytest.raises(ValueError, match=message):
        call(x, x, dist=dist)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"name": "manhatan"}, ValueError, "one of"),
        ({"name": max}, TypeError, "built-in metric"),
        ({"weights": [1, -1]}, ValueError, "each weight must be a number from 0"),
        ({"weights": [1, np.nan]}, ValueError, "each weight must be a number from 0"),
        ({"weights": ["a"]}, TypeError, "each weight must be a number"),
        ({"weights": [0, 0]}, ValueError, "positive entry"),
        ({"weights": []}, ValueError, "one entry per channel"),
        ({"weights": {"speed": 1}}, ValueError, "one entry per channel"),
        ({"period": 0}, ValueError, "each period"),
        ({"period": [360, np.nan]}, ValueError, "each period"),
        ({"name": "cosine", "period": 360}, ValueError, "no period"),
        ({"name": "haversine", "weights": 2}, ValueError, "neither weights nor a period"),
    ],
)
def test_point_metric_invalid_parameter_raises(options, error, message):
    with pytest.raises(error, match=message):
        PointMetric(**options)


def test_point_metric_copied_is_equal_and_immutable():
    weights = np.array([1.0, 2.0])
    dist = PointMetric("euclidean", weights=weights, period=[None, 360])
    weights[:] = 0
    for duplicate in pickle.loads(pickle.dumps(dist)), copy.deepcopy(dist), eval(repr(dist)):
        assert (duplicate, hash(duplicate)) == (dist, hash(dist))
        assert dtw_distance([[1, 359]] * 2, [[0, 1]] * 2, dist=duplicate) == pytest.approx(6)
    with pytest.raises(AttributeError):
        dist.weights = None


@pytest.mark.parametrize(
    ("reference", "expected"), [([0, 350], [355, 5]), ([-170, 170], [-5, 5]), ([-10, 700], [-5, 365])]
)
def test_wrap_values_follows_range_of_reference(reference, expected):
    metric = parse_metric(PointMetric(period=360))
    assert metric.wrap_values(np.c_[[-5.0, 365.0]], np.c_[reference]).ravel().tolist() == expected

"""Tests of frame shapes, periods, recorded costs and wide cosine costs in the public functions."""

import pickle

import numpy as np
import pytest
from helpers import reference
from numpy.testing import assert_allclose, assert_array_equal

from fastdtw import (
    Alignment,
    accumulated_costs,
    align,
    align_costs,
    barycenter,
    distance_matrix,
    dtw_distance,
    nearest_neighbors,
    soft,
)
from fastdtw._engine import cosine, warping
from fastdtw._engine.pairwise import blocks
from fastdtw.bounds import lb_keogh, lb_kim
from fastdtw.metrics import PointMetric
from fastdtw.steps import Independent, SoftDivergence, StepPattern
from fastdtw.windows import Band

POSES = np.random.default_rng(0).normal(size=(6, 14, 4, 3))
DEGREES = PointMetric("sqeuclidean", period=360)


def test_dtw_distance_frames_with_several_axes_sums_all_channels():
    x = np.zeros((5, 17, 3))
    assert dtw_distance(x, x + 1) == 255


@pytest.mark.parametrize("dist", [None, 2, "sqeuclidean", "cosine", PointMetric(weights=np.arange(12))], ids=repr)
@pytest.mark.parametrize(
    "function",
    [
        lambda X, dist: align(X[0], X[1], dist=dist).distance,
        lambda X, dist: accumulated_costs(X[0], X[1], dist=dist),
        lambda X, dist: dtw_distance(X[0], X[1], dist=dist, steps="softdivergence"),
        lambda X, dist: lb_kim(X[0], X[1], dist=dist) + lb_keogh(X[0], X[1], dist=dist, window=Band(1)),
        lambda X, dist: soft.gradient(X[0], X[1], dist=dist)[1].ravel(),
        lambda X, dist: soft.expected_alignment(X[0], X[1], dist=dist),
        lambda X, dist: distance_matrix(X, dist=dist),
        lambda X, dist: nearest_neighbors(X, list(X), 2, dist=dist),
        lambda X, dist: barycenter(X, dist=dist).ravel(),
    ],
)
def test_functions_frames_with_several_axes_equal_flattened_frames(function, dist):
    assert_array_equal(function(POSES, dist), function(POSES.reshape(6, 14, 12), dist))


def test_results_and_callables_keep_frame_shape():
    def compute_cost(a, b):
        assert a.shape == b.shape == (4, 3)
        return float(np.linalg.norm(a - b, axis=1).max())

    x, y = POSES[:2]
    alignment = align(x, y, dist=compute_cost)
    assert distance_matrix([x], [y], dist=compute_cost) == alignment.distance
    assert alignment.compute_costs(x, y).sum() == pytest.approx(alignment.distance)
    assert alignment.warp(y).shape == soft.gradient(x, y)[1].shape == x.shape
    assert barycenter(POSES[:3], dist=compute_cost, max_iter=2).shape == x.shape


@pytest.mark.parametrize(
    "dist", [None, 3, "euclidean", "cosine", "haversine", PointMetric(weights=[1, 4], period=[None, 20])], ids=repr
)
def test_compute_costs_equals_reference_after_pickling(dist):
    x, y = np.random.default_rng(1).uniform(-50, 50, size=(2, 12, 2))
    alignment = pickle.loads(pickle.dumps(align(x, y[:9], dist=dist, steps="symmetric2")))
    assert (alignment.dist, alignment.steps) == (dist, StepPattern.named("symmetric2"))
    expected = reference.compute_point_costs(x, y, dist)[tuple(alignment.path.T)]
    assert_allclose(alignment.compute_costs(x, y[:9]), expected)


def test_compute_costs_per_channel_has_frame_shape_and_sums_to_distance():
    x, y = POSES[:2]
    weights = np.arange(12)
    alignment = align(x, y, dist=PointMetric("sqeuclidean", weights=weights))
    rows, columns = alignment.path.T
    costs = alignment.compute_costs(x, y, per_channel=True)
    assert_allclose(costs, weights.reshape(4, 3) * (x[rows] - y[columns]) ** 2)
    assert costs.sum() == pytest.approx(alignment.distance)


def test_compute_costs_ignore_gives_missing_values_zero_cost():
    x = [[0, 0], [np.nan, np.nan], [20, np.nan]]
    y = [[1, 0], [10, 10], [23, 20]]
    alignment = align(x, y, missing="ignore")
    assert alignment.compute_costs(x, y).tolist() == [1, 0, 6]
    assert alignment.compute_costs(x, y, per_channel=True).tolist() == [[1, 0], [0, 0], [3, 0]]


@pytest.mark.parametrize(
    "make_alignment",
    [
        lambda: align_costs([[1, 2], [4, 3]]),
        lambda: pickle.loads(pickle.dumps(align([0, 5], [1, 2], dist=lambda a, b: abs(float(a - b))))),
        lambda: Alignment(4.0, np.array([[0, 0], [1, 1]]), (2, 2), None, None),  # the arguments in a version 1 pickle
    ],
)
def test_compute_costs_unrecorded_cost_requires_dist(make_alignment):
    alignment = pickle.loads(pickle.dumps(make_alignment()))
    with pytest.raises(ValueError, match="pass dist="):
        alignment.compute_costs([0, 5], [1, 2])
    assert alignment.compute_costs([0, 5], [1, 2], dist="cityblock").tolist() == [1, 3]


def test_compute_costs_invalid_arguments_raise():
    x, y = POSES[:2]
    with pytest.raises(ValueError, match=r"aligned lengths \(14, 14\), got \(14, 8\)"):
        align(x, y).compute_costs(x, y[:8])
    with pytest.raises(ValueError, match="whole frames"):
        align(x, y, dist="cosine").compute_costs(x, y, per_channel=True)


def test_warp_periodic_cost_averages_on_circle():
    y = [350, 20, 180]
    alignment = align([5, 180], y, dist=DEGREES)
    assert_allclose(alignment.warp(y), [5, 180])
    assert_allclose(alignment.warp([170, -160, 0]), [-175, 0])
    assert alignment.warp(np.ma.masked_equal(y, 180)).tolist() == [pytest.approx(5), None]
    assert_allclose(alignment.warp([0, 1000, 2000]), [500, 2000])  # These span several periods, so they are not angles.


def test_warp_and_barycenter_haversine_cross_antimeridian():
    y = [[10, 179], [12, -177], [50, 0]]
    assert_allclose(align([[11, 180], [50, 0]], y, dist="haversine").warp(y), [[11, -179], [50, 0]])
    assert_allclose(barycenter([[[0, 179]] * 2, [[0, -177]] * 2, [[3, -179]] * 2], dist="haversine")[0, 1], -179)


@pytest.mark.parametrize("dist", [DEGREES, PointMetric(period=360)], ids=repr)
def test_barycenter_periodic_cost_averages_on_circle(dist):
    assert_allclose(barycenter([[350, 100, 200], [20, 110, 210]], dist=dist), [5, 105, 205])


@pytest.mark.parametrize("steps", [None, SoftDivergence()], ids=repr)
def test_barycenter_independent_equals_channel_barycenters(steps):
    X = POSES[:, :, 0]
    average = barycenter(X, init=X[0], steps=Independent(steps), max_iter=3)
    for channel in range(3):
        expected = barycenter(X[..., channel], init=X[0, :, channel], steps=steps, max_iter=3)
        assert_array_equal(average[:, channel], expected)


@pytest.mark.parametrize(
    "dist", ["haversine", PointMetric(weights=[0.01, 3]), PointMetric("euclidean", period=[7, None])], ids=repr
)
@pytest.mark.parametrize("steps", [None, "symmetric2"])
def test_nearest_neighbors_channel_options_equal_sorted_matrix(dist, steps):
    rng = np.random.default_rng(2)
    X = rng.normal(size=(90, 40, 2)) + rng.uniform(-20, 20, size=(90, 1, 2))
    options = {"dist": dist, "window": Band(3), "steps": steps}
    distances, _ = nearest_neighbors(X[:20], X[20:], 2, **options)
    assert_array_equal(distances, np.sort(distance_matrix(X[:20], X[20:], **options))[:, :2])


@pytest.mark.thresholds("production")
@pytest.mark.parametrize(
    "dist", ["cosine", PointMetric("cosine", weights=np.arange(128))], ids=["unweighted", "weighted"]
)
@pytest.mark.parametrize("case", ["random", "equal", "parallel", "zero_frame", "huge"])
def test_wide_cosine_equals_kernel_within_tolerance(dist, case):
    x, y = np.random.default_rng(3).normal(size=(2, 500, 128))
    if case == "equal":
        y = x.copy()
    elif case == "parallel":
        x, y = x + 1e7, y + 1e7
    elif case == "zero_frame":
        x[7] = 0
    elif case == "huge":
        x *= 1e200
    expected = align(x, y, dist=dist, window=Band(500))  # A window selects the kernels' own costs.
    alignment = align(x, y, dist=dist)
    assert abs(alignment.distance - expected.distance) <= (cosine.TOLERANCE * 1000 if case == "random" else 0)
    assert_array_equal(alignment.path, expected.path)
    assert dtw_distance(x, y, dist=dist) == alignment.distance
    short_distance = dtw_distance(x, y[:9], dist=dist)
    assert distance_matrix([x], [y[:9], y], dist=dist).tolist() == [[short_distance, alignment.distance]]


@pytest.mark.thresholds("production")
def test_wide_cosine_result_is_independent_of_memory_sharing_and_layout():
    frames = np.random.default_rng(4).normal(size=(500, 200))
    x, y = frames[:100], frames[60:]
    distance = dtw_distance(x.copy(), y.copy(), dist="cosine")
    assert cosine.is_product_shape(len(x), len(y), 200)
    assert distance == pytest.approx(dtw_distance(x, y, dist="cosine", window=Band(500)), abs=cosine.TOLERANCE * 540)
    assert dtw_distance(x, y, dist="cosine") == dtw_distance(np.asfortranarray(x), y, dist="cosine") == distance
    assert dtw_distance(frames, frames, dist="cosine") == 0


@pytest.mark.parametrize("pairs_per_block", [1, 80, 1 << 14])
@pytest.mark.parametrize("missing", [None, "ignore", "interpolate"])
def test_independent_matrix_equals_pair_distances_for_any_block_size(monkeypatch, pairs_per_block, missing):
    monkeypatch.setattr(blocks, "_PAIRS_PER_BLOCK", pairs_per_block)
    monkeypatch.setattr(warping, "_VALUES_PER_BATCH", 2 * pairs_per_block)
    rng = np.random.default_rng(5)
    X = [rng.normal(size=(length, 5)) for length in (9, 12, 10, 14, 11, 9, 13)]
    if missing:
        for index, series in enumerate(X):
            series[index, : index + 1] = np.nan
    options = {"steps": Independent(), "missing": missing}
    expected = [[dtw_distance(x, y, **options) for y in X] for x in X[:4]]
    assert_array_equal(distance_matrix(X[:4], X, **options), expected)


@pytest.mark.thresholds("production")
@pytest.mark.parametrize("options", [{}, {"steps": "symmetric2", "normalize": True}], ids=repr)
def test_wide_cosine_early_abandoning_changes_no_distance(options):
    options = {"dist": "cosine", **options}
    rng = np.random.default_rng(6)
    X = rng.normal(size=(6, 128, 512))[np.arange(24) % 6] + 0.1 * rng.normal(size=(24, 128, 512))
    (matrix,) = distance_matrix(X[:1], X[1:], **options)
    assert_array_equal(nearest_neighbors(X[:1], X[1:], 2, **options)[0][0], np.sort(matrix)[:2])
    for y, distance in zip(X[1:9], matrix, strict=False):
        assert dtw_distance(X[0], y, cutoff=distance, **options) == distance
        assert dtw_distance(X[0], y, cutoff=np.nextafter(distance, 0), **options) == np.inf

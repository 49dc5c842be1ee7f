"""Tests of `silhouette_samples` against scikit-learn on the full distance matrix."""

import tracemalloc

import numpy as np
import pytest
from helpers import generators
from numpy.testing import assert_allclose, assert_array_equal

from fastdtw import distance_matrix, silhouette_samples
from fastdtw._engine.pairwise import scheduler
from fastdtw.windows import Band, Multiscale

metrics = pytest.importorskip("sklearn.metrics")

OPTIONS = [
    {},
    {"dist": "sqeuclidean", "window": Band(2)},
    {"window": Multiscale(0)},
    {"steps": "symmetric2", "normalize": True},
]


@pytest.mark.parametrize("options", OPTIONS)
@pytest.mark.parametrize("tile_size", [2, 30, 300, 10_000])
@pytest.mark.parametrize("cluster_count", [2, 7, 60])
def test_silhouette_any_tile_size_equals_sklearn(options, tile_size, cluster_count, monkeypatch):
    rng = np.random.default_rng(cluster_count)
    X = [generators.draw_series(rng, n, 2) for n in rng.integers(5, 20, 37)]
    labels = rng.integers(-1, cluster_count - 1, 37)
    expected = metrics.silhouette_samples(distance_matrix(X, **options), labels, metric="precomputed")
    monkeypatch.setattr(scheduler, "MAX_PAIRS_PER_TILE", tile_size)
    assert_allclose(silhouette_samples(X, labels, **options), expected, atol=1e-13)


def test_silhouette_two_threads_is_bitwise_identical():
    X = np.random.default_rng(0).normal(size=(300, 8))
    labels = np.array(["a", "b", "c"] * 100)
    assert_array_equal(silhouette_samples(X, labels, n_jobs=2), silhouette_samples(X, labels))


def test_silhouette_identical_series_scores_zero():
    assert silhouette_samples(np.ones((4, 3)), [0, 0, 1, 1]).tolist() == [0, 0, 0, 0]


def test_silhouette_nonzero_self_distance_is_excluded():
    scores = silhouette_samples([[0], [1], [10], [11]], [0, 0, 1, 1], dist=lambda a, b: 1 + abs(a - b))
    assert_allclose(scores, [1 - 2 / 11.5, 1 - 2 / 10.5, 1 - 2 / 10.5, 1 - 2 / 11.5])


def test_silhouette_many_clusters_uses_linear_memory():
    X = np.random.default_rng(0).normal(size=(3000, 2))
    tracemalloc.start()
    try:
        silhouette_samples(X, np.arange(3000) // 2)
        peak_bytes = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak_bytes < 3000 * 1500 * 8 / 5


@pytest.mark.parametrize(
    ("labels", "options", "message"),
    [
        ([0, 1, 1], {}, "one entry for each of the 4 series"),
        ([0, 0, 0, 0], {}, "at least 2 clusters"),
        ([0, 1, 2, 3], {}, "fewer than the 4 series"),
        ([0, 1, 1, np.nan], {}, "none missing"),
        (["a", "b", "b", None], {}, "none missing"),
        ([0, 0, 1, 1], {"steps": "symmetricP1"}, r"no path from X\[0\] to X\[3\]"),
        ([0, 0, 1, 1], {"dist": lambda a, b: -1}, "needs distances >= 0"),
    ],
)
def test_silhouette_invalid_input_raises(labels, options, message):
    with pytest.raises(ValueError, match=message):
        silhouette_samples([[0, 1], [1, 2], [2, 3], range(9)], labels, **options)


def test_silhouette_samples_fitted_clusterer_supplies_labels_and_distance():
    estimators = pytest.importorskip("fastdtw.estimators")
    X = np.random.default_rng(0).normal(size=(12, 10)).cumsum(axis=1)
    for model, options in [
        (estimators.DTWKMeans(2, window=Band(1), random_state=0), {"dist": "sqeuclidean", "window": Band(1)}),
        (estimators.DTWKMedoids(2, steps="msm", random_state=0), {"steps": "msm"}),
    ]:
        expected = silhouette_samples(X, model.fit(X).labels_, **options)
        np.testing.assert_array_equal(silhouette_samples(X, model), expected)
        np.testing.assert_allclose(silhouette_samples(X[::-1], model), expected[::-1])
    with pytest.raises(ValueError, match="dist must not be passed"):
        silhouette_samples(X, model, dist=2)

"""Nearly empty series under missing="ignore", which are close to every other series."""

import numpy as np
import pytest

from fastdtw import barycenter, distance_matrix
from fastdtw.estimators import (
    DTWKMeans,
    DTWKMedoids,
    DTWKNeighborsClassifier,
    DTWKNeighborsClassifierCV,
    DTWKNeighborsRegressor,
)
from fastdtw.windows import Band

LENGTH = 40
SPARSE_COUNT = 6


def make_series(seed, observed_counts=(2, 2, 3, 3, 4, 5)):
    """Return noisy series of three classes, of which the first ones have only `observed_counts` values."""
    rng = np.random.default_rng(seed)
    labels = np.arange(36) % 3
    X = np.sin(np.outer(labels + 1, np.linspace(0, 2 * np.pi, LENGTH))) + rng.normal(scale=0.3, size=(36, LENGTH))
    for series, observed_count in zip(X, observed_counts, strict=False):
        series[rng.permutation(LENGTH)[observed_count:]] = np.nan
    return X, labels


@pytest.mark.parametrize("sample_size", [None, 20])
def test_medoids_are_not_nearly_empty(sample_size):
    X, labels = make_series(0)
    model = DTWKMedoids(3, missing="ignore", sample_size=sample_size, random_state=0).fit(X)
    assert model.medoid_indices_.min() >= SPARSE_COUNT
    assert len(set(zip(labels[SPARSE_COUNT:], model.labels_[SPARSE_COUNT:], strict=True))) == 3


def test_inertia_has_no_penalty_if_a_sparse_series_is_a_medoid():
    X = np.array([[0.0] * 8, [0.1] * 8, [0.2] * 8, [900, 900] + [np.nan] * 6, [901] + [np.nan] * 7])
    model = DTWKMedoids(2, missing="ignore", random_state=0).fit(X)
    assert 3 in model.medoid_indices_
    assert model.inertia_ == pytest.approx(distance_matrix(model.cluster_centers_, X, missing="ignore").min(0).sum())


@pytest.mark.parametrize("estimator_type", [DTWKNeighborsClassifier, DTWKNeighborsRegressor])
def test_nearly_empty_training_series_do_not_determine_predictions(estimator_type):
    queries, expected = make_series(1, ())
    assert np.array_equal(estimator_type(missing="ignore").fit(*make_series(0)).predict(queries), expected)


@pytest.mark.parametrize("k", [1, 4, 36])
def test_kneighbors_matches_the_penalized_matrix(k):
    X, labels = make_series(0, (2, 2, 5, 19, 20, 30))
    queries, _ = make_series(1, (0, 3))
    penalties = np.ones(len(X))
    penalties[:4] = (LENGTH / np.array([2, 2, 5, 19])) ** 1.5
    matrix = distance_matrix(queries[1:], X, missing="ignore") * penalties
    distances, indices = DTWKNeighborsClassifier(k, missing="ignore").fit(X, labels).kneighbors(queries)
    assert np.isnan(distances[0]).all()
    assert (indices[0] == -1).all()
    np.testing.assert_allclose(distances[1:], np.sort(matrix)[:, :k])
    assert np.array_equal(indices[1:], matrix.argsort(kind="stable")[:, :k])


def test_window_scores_match_leave_one_out_predictions():
    X, labels = make_series(0)
    model = DTWKNeighborsClassifierCV(missing="ignore").fit(X, labels)
    for fraction, score in zip(model.candidates_[::10], model.scores_[::10], strict=True):
        fixed = DTWKNeighborsClassifier(dist="sqeuclidean", window=Band(fraction=fraction), missing="ignore")
        assert score == np.mean(fixed.fit(X, labels).predict(None) == labels)


def test_barycenter_starts_from_a_complete_series():
    X, _ = make_series(0)
    sparse_series = np.r_[X[SPARSE_COUNT, :2], np.full(LENGTH - 3, np.nan)]
    assert len(barycenter([sparse_series, *X[SPARSE_COUNT:]], missing="ignore")) == LENGTH


def test_kmeans_with_an_unobserved_channel_is_invariant_to_offsets():
    X = np.array([[[1, np.nan]] * 3, [[2, np.nan]] * 3, [[50, 7]] * 3, [[51, 8]] * 3])
    model, shifted = (DTWKMeans(2, missing="ignore", random_state=0).fit(X + offset) for offset in (0, 1000))
    np.testing.assert_allclose(shifted.cluster_centers_ - 1000, model.cluster_centers_)
    assert shifted.predict([[[1001, 1007]] * 3]) == shifted.labels_[0]

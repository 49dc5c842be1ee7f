"""Tests of `missing`, point metrics, `Independent` and grid keys in every DTW estimator, against `dtw_distance`."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

pytest.importorskip("sklearn")

from sklearn.base import clone
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline

from fastdtw import distance_matrix, dtw_distance
from fastdtw.estimators import (
    DTWKMeans,
    DTWKMedoids,
    DTWKNeighborsClassifier,
    DTWKNeighborsClassifierCV,
    DTWKNeighborsRegressor,
    DTWTransformer,
    SeriesScaler,
)
from fastdtw.metrics import PointMetric
from fastdtw.steps import LCSS, MSM, Independent
from fastdtw.windows import Band

CLUSTERERS = [DTWKMeans(2, n_init=1, random_state=0), DTWKMedoids(2, random_state=0)]
PREDICTORS = [DTWKNeighborsClassifier(), DTWKNeighborsClassifierCV(), DTWKNeighborsRegressor()]
ESTIMATORS = [*CLUSTERERS, *PREDICTORS, DTWTransformer()]
LABELS = np.arange(12) % 2
OPTIONS = [
    {"dist": "sqeuclidean", "missing": "ignore"},
    {"dist": "sqeuclidean", "missing": "interpolate"},
    {"dist": PointMetric("sqeuclidean", weights=[3, 0.5])},
    {"dist": PointMetric("sqeuclidean", period=[np.inf, 360]), "missing": "interpolate"},
    {"dist": "haversine"},
    {"dist": "haversine", "missing": "ignore"},
    {"dist": "sqeuclidean", "steps": Independent()},
    {"dist": "sqeuclidean", "steps": Independent(), "missing": "ignore"},
    {"dist": "cityblock", "steps": Independent("msm")},
]
parametrize_missing = pytest.mark.parametrize("missing", ["ignore", "interpolate"])


def make_tracks(seed, has_gaps=False):
    """Generate two groups of (latitude, longitude) series that are near the antimeridian."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(12, 10, 2)).cumsum(axis=1) + np.array([0, 180])
    X[:, :, 0] += 50 * LABELS[:, None]
    if has_gaps:
        X[rng.random(X.shape) < 0.1] = np.nan
        X[::3, -1] = np.nan
    return X


def compute_expected_matrix(X, Y, **options):
    return np.array([[dtw_distance(x, y, **options) for y in Y] for x in X])


@pytest.mark.parametrize("options", OPTIONS, ids=str)
@pytest.mark.parametrize("prototype", ESTIMATORS, ids=repr)
def test_estimator_distance_options_match_pairwise_distances(prototype, options):
    X, queries = (make_tracks(seed, "missing" in options) for seed in (0, 1))
    model = clone(prototype).set_params(**options).fit(X, LABELS)
    if hasattr(model, "cluster_centers_"):
        assert adjusted_rand_score(LABELS, model.labels_) == 1
        assert_allclose(model.transform(queries).T, compute_expected_matrix(model.cluster_centers_, queries, **options))
        assert_allclose(model.inertia_, compute_expected_matrix(model.cluster_centers_, X, **options).min(axis=0).sum())
        return
    expected = compute_expected_matrix(queries, X, window=getattr(model, "window_", None), **options)
    if hasattr(model, "kneighbors"):
        assert_allclose(model.kneighbors(queries, 3)[0], np.sort(expected)[:, :3])
        assert_array_equal(model.predict(queries), LABELS)
    else:
        assert_allclose(model.transform(queries), expected)


@pytest.mark.parametrize("options", OPTIONS, ids=str)
def test_classifier_cv_distance_options_match_exhaustive_search(options):
    X = make_tracks(0, "missing" in options)
    y = np.arange(12) // 4
    model = DTWKNeighborsClassifierCV(**options).fit(X, y)
    for percent in (0, 10, 11, 30, 100):
        matrix = distance_matrix(X, window=Band(fraction=percent / 100), **options) + np.diag([np.inf] * 12)
        assert model.scores_[percent] == (y[matrix.argmin(axis=1)] == y).mean()


@pytest.mark.parametrize("series_count", [10, 600])
def test_kmeans_periodic_center_is_circular_mean(series_count):
    X = np.random.default_rng(0).normal(0, 5, (series_count, 6)) % 360
    (center,) = (
        DTWKMeans(1, n_init=1, dist=PointMetric("sqeuclidean", period=360), random_state=0).fit(X).cluster_centers_
    )
    assert (((center >= 0) & (center < 15)) | ((center > 345) & (center < 360))).all()


@pytest.mark.parametrize("prototype", ESTIMATORS, ids=repr)
def test_estimator_invalid_missing_raises(prototype):
    X = make_tracks(0, has_gaps=True)
    with pytest.raises(ValueError, match=r"missing='ignore'.*missing='interpolate'"):
        clone(prototype).fit(X, LABELS)
    with pytest.raises(ValueError, match="missing must be one of"):
        clone(prototype).set_params(missing="drop").fit(X, LABELS)
    with pytest.raises(ValueError, match="interpolate"):
        clone(prototype).set_params(missing="ignore", steps="msm").fit(X, LABELS)
    with pytest.raises(ValueError, match=r"observed frame|n_samples=0"):
        clone(prototype).set_params(missing="ignore").fit(X * np.nan, LABELS)


def test_classifier_cv_penalty_with_ignored_gaps_raises():
    with pytest.raises(ValueError, match="missing='interpolate'"):
        DTWKNeighborsClassifierCV("penalty", missing="ignore").fit(make_tracks(0), LABELS)


@parametrize_missing
@pytest.mark.parametrize("prototype", CLUSTERERS, ids=repr)
def test_clusterer_unobserved_series_is_unlabeled(prototype, missing):
    X = make_tracks(0, has_gaps=True)
    padded = np.insert(X, 0, np.nan, axis=0)
    expected = clone(prototype).set_params(missing=missing).fit(X)
    model = clone(expected).fit(padded)
    assert model.labels_.tolist() == model.predict(padded).tolist() == [-1, *expected.labels_]
    assert_allclose([model.inertia_, -model.score(padded)], expected.inertia_)
    assert_allclose(model.transform(padded), np.insert(expected.transform(X), 0, np.nan, axis=0))


@parametrize_missing
@pytest.mark.parametrize("prototype", PREDICTORS, ids=repr)
def test_predictor_unobserved_series_has_no_vote_and_no_prediction(prototype, missing):
    X = make_tracks(0, has_gaps=True)
    X[0] = np.nan
    model = clone(prototype).set_params(missing=missing, n_neighbors=2).fit(X, LABELS)
    for queries in X, None:
        assert np.ma.masked_invalid(model.predict(queries)).tolist() == [None, *LABELS[1:]]
    assert np.ma.masked_invalid(model.predict(X[:1])).tolist() == [None]
    assert 0 not in model.kneighbors(X, 12, return_distance=False)
    assert model.score(X, np.r_[1, LABELS[1:]], sample_weight=np.arange(12) + 1) == 1
    if hasattr(model, "predict_proba"):
        assert_array_equal(model.predict_proba(X), np.vstack([[np.nan] * 2, np.eye(2)[LABELS[1:]]]))


@parametrize_missing
def test_pipeline_with_scaler_and_gaps_cross_validates(missing):
    X = make_tracks(0, has_gaps=True)
    X[0] = np.nan
    model = make_pipeline(SeriesScaler(per="channel"), DTWKNeighborsClassifier(dist=PointMetric(weights=[1, 0])))
    model.set_params(dtwkneighborsclassifier__missing=missing)
    assert cross_val_score(model, X, LABELS, cv=2, error_score="raise").tolist() == [1, 1]


@pytest.mark.parametrize("prototype", ESTIMATORS, ids=repr)
def test_set_params_nested_key_replaces_value(prototype):
    band = Band(5)
    model = clone(prototype).set_params(window=band, dist="sqeuclidean")
    model.set_params(window__radius=2, steps__c=0.5, steps="msm", dist__weights=[1, 2])
    assert (model.window, model.steps, model.dist) == (Band(2), MSM(0.5), PointMetric("sqeuclidean", weights=[1, 2]))
    assert band == Band(5)
    params = model.get_params()
    assert (params["window__radius"], params["steps__c"]) == (2, 0.5)
    assert clone(prototype).set_params(**params).get_params() == params
    with pytest.raises(ValueError, match="no parameter 'width'"):
        model.set_params(window__width=3)


def test_unpickle_version_1_keeps_default_of_named_measure():
    model = DTWTransformer(steps="lcss")
    assert pickle.loads(pickle.dumps(model)).steps == "lcss"
    del model.missing
    assert pickle.loads(pickle.dumps(model)).steps == LCSS(1)


def test_grid_search_nested_keys_match_explicit_values():
    X = np.random.default_rng(0).normal(size=(24, 12))
    y = X[:, 3]
    pipeline = make_pipeline(SeriesScaler(), DTWKNeighborsRegressor(steps="msm"))
    name = "dtwkneighborsregressor"
    nested, explicit = (
        GridSearchCV(pipeline, grid, cv=2).fit(X, y).cv_results_["mean_test_score"]
        for grid in (
            {f"{name}__window__radius": [0, 4], f"{name}__steps__c": [0.01, 0.5]},
            {f"{name}__window": [Band(0), Band(4)], f"{name}__steps": [MSM(0.01), MSM(0.5)]},
        )
    )
    assert len(set(explicit)) > 2
    assert_array_equal(nested, explicit)
